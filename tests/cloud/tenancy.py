"""A project and a user that exist before a run, and that no other test shares."""

import uuid
from contextlib import contextmanager
from types import SimpleNamespace

QUOTAS = {
    "nova": ("compute", "/os-quota-sets", "quota_set"),
    "cinder": ("block-storage", "/os-quota-sets", "quota_set"),
    "neutron": ("network", "/quotas", "quota"),
    "designate": ("dns", "/quotas", None),
}


def overridden(env, project):
    """The env, with the URLs that hold a project's id fixed to this one."""
    urls = {"swift": "15080/v1/AUTH_", "heat": "15004/v1/"}
    api_info = {
        name: {"endpoint": f"http://127.0.0.1:{url}{project}"} for name, url in urls.items()
    }
    return {"openstack": {**env["openstack"], "api_info": api_info}}


@contextmanager
def broad_roles(cloud):
    """The names of the roles with which a user reaches beyond their project."""
    role = cloud.call("POST", "identity", "/roles", {"role": {"name": "ResellerAdmin"}})["role"]
    try:
        yield ["admin", "service", "ResellerAdmin"]
    finally:
        cloud.call("DELETE", "identity", f"/roles/{role['id']}")


@contextmanager
def existing_project(cloud, admin_env):
    """Its ``env`` has the user alone, and ``env_with_admin`` the admin too."""
    name = f"existing-{uuid.uuid4().hex}"
    project = cloud.call("POST", "identity", "/projects", {"project": {"name": name}})["project"]
    id, body = project["id"], {"user": {"name": name, "password": f"secret-{name}"}}
    user = cloud.call("POST", "identity", "/users", body)["user"]["id"]
    (role,) = cloud.records("identity", "/roles?name=member", "roles")
    cloud.call("PUT", "identity", f"/projects/{id}/users/{user}/roles/{role['id']}")
    account = {"username": name, "password": f"secret-{name}", "project_name": name}
    account |= {"user_domain_name": "Default", "project_domain_name": "Default"}
    both = {**admin_env["openstack"], "users": [account]}
    alone = {key: value for key, value in both.items() if key != "admin"}
    try:
        yield SimpleNamespace(
            id=id, user=user, env={"openstack": alone}, env_with_admin={"openstack": both}
        )
    finally:
        for key in ("networks", "security_groups"):
            path = "/" + key.replace("_", "-")
            for each in cloud.records("network", f"{path}?project_id={id}", key):
                if each["project_id"] == id:
                    cloud.call("DELETE", "network", f"{path}/{each['id']}")
        for service, path, _ in QUOTAS.values():
            cloud.call("DELETE", service, f"{path}/{id}", raise_exc=False)
        cloud.call("DELETE", "identity", f"/users/{user}")
        cloud.call("DELETE", "identity", f"/projects/{id}")
