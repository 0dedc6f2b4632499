"""Two projects whose servers, volumes, networks and key pairs have the same names.

Ann and Amy are plain users of the project ``a``. Bob, in ``b``, has the role admin, so that Neutron
lists every project's resources for him.
"""

import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

from inventory import Cloud
from tenancy import existing_project

from pacenote.openstack.service.nova import new_key

GONE = object()


@contextmanager
def estate(cloud, admin_env):
    """Each project has its resources' ``ids`` by name, and each user a ``cloud`` to call."""
    with ExitStack() as undo:
        a, b = (undo.enter_context(existing_project(cloud, admin_env)) for _ in "ab")
        shared = {key: admin_env["openstack"][key] for key in ("auth_url", "region_name")}
        users = {
            name: _user(cloud, undo, name, project, role)
            for name, project, role in (
                ("ann", a, "member"),
                ("amy", a, "member"),
                ("bob", b, "admin"),
            )
        }
        for project, user in (a, users["ann"]), (b, users["bob"]):
            project.ids = {}
            _fill(user.cloud, undo, project.ids)
        _lend(users["ann"].cloud, undo, a.ids, b.id)

        def env(*names):
            return {"openstack": {**shared, "users": [users[name].account for name in names]}}

        yield SimpleNamespace(a=a, b=b, users=users, env=env)


def _user(cloud, undo, name, project, role):
    username, password = f"{name}-{project.id}", f"secret-{project.id}"
    body = {"user": {"name": username, "password": password}}
    id = cloud.call("POST", "identity", "/users", body)["user"]["id"]
    undo.callback(cloud.call, "DELETE", "identity", f"/users/{id}")
    (found,) = cloud.records("identity", f"/roles?name={role}", "roles")
    cloud.call("PUT", "identity", f"/projects/{project.id}/users/{id}/roles/{found['id']}")
    account = {**project.env["openstack"]["users"][0], "username": username, "password": password}
    own = Cloud(auth={**account, "auth_url": cloud.auth["auth_url"]})
    public_key = new_key({"task": {"uuid": id}})["public_key"].rpartition(" ")[0]
    for key in ("laptop", f"of-{name}"):
        body = {"keypair": {"name": key, "public_key": public_key}}
        own.call("POST", "compute", "/os-keypairs", body)
        undo.callback(own.call, "DELETE", "compute", f"/os-keypairs/{key}")
    return SimpleNamespace(id=id, name=username, project=project, account=account, cloud=own)


def create(cloud, undo, service, one, name, **fields):
    """The id of a new resource, once it is ready."""
    path = f"/{one.replace('_', '-')}s"
    id = cloud.call("POST", service, path, {one: {"name": name, **fields}})[one]["id"]

    def wait_for(*states):
        for _ in range(600):
            answer = cloud.call("GET", service, f"{path}/{id}", raise_exc=False)
            if (answer[one].get("status", "ACTIVE") if one in answer else GONE) in states:
                return
            time.sleep(0.1)
        raise TimeoutError(answer)

    undo.callback(wait_for, GONE)
    undo.callback(cloud.call, "DELETE", service, f"{path}/{id}")
    wait_for("ACTIVE", "available", "ERROR", "error")
    return id


def _fill(cloud, undo, ids):
    def add(service, one, name, **fields):
        ids[name] = create(cloud, undo, service, one, name, **fields)

    (image,) = cloud.records("image", "/images?name=cirros-0.6.2-x86_64-disk", "images")
    add("network", "network", "inside")
    add("network", "subnet", "front", network_id=ids["inside"], cidr="10.9.0.0/24", ip_version=4)
    add("network", "router", "gateway")
    add("network", "security_group", "web")
    add("block-storage", "volume", "data", size=1)
    nics = [{"uuid": ids["inside"]}]
    add("compute", "server", "db", imageRef=image["id"], flavorRef="1", networks=nics)


def _lend(cloud, undo, ids, borrower):
    """Gives ``a`` more: what is ``lent`` to the other project, and what is ``kept`` from it."""

    def add(one, name, **fields):
        ids[name] = create(cloud, undo, "network", one, name, **fields)

    add("router", "kept-router")
    add("security_group", "kept-group")
    add("subnet", "kept-subnet", network_id=ids["inside"], cidr="10.9.1.0/24", ip_version=4)
    add("security_group", "lent-group")
    add("network", "lent-network")
    add("subnet", "lent-subnet", network_id=ids["lent-network"], cidr="10.9.2.0/24", ip_version=4)
    for kind, name in ("network", "lent-network"), ("security_group", "lent-group"):
        policy = {"object_type": kind, "object_id": ids[name], "action": "access_as_shared"}
        body = {"rbac_policy": {**policy, "target_tenant": borrower}}
        cloud.call("POST", "network", "/rbac-policies", body)
    ids["kept-volume"] = create(cloud, undo, "block-storage", "volume", "kept-volume", size=1)
