"""Resources that no run made, with names that a careless cleanup would take for a run's."""

import time
from contextlib import ExitStack
from typing import NamedTuple

import yaml
from keystoneauth1.exceptions import NotFound


class Recipe(NamedTuple):
    service: str
    path: str
    envelope: str = ""
    fields: dict = {}
    name: str = "name"
    id: str = "id"


_TEMPLATE = {"heat_template_version": "2018-08-31"}
_EACH_MINUTE = {"granularity": 60, "points": 10}
_CLUSTER_TEMPLATE = {"coe": "kubernetes", "image_id": "cirros-0.6.2-x86_64-disk"}
_CLUSTER_TEMPLATE |= {"external_network_id": "public"}
_HEADERS = {"dns": {"X-Auth-All-Projects": "false"}}
_HEADERS["baremetal"] = {"X-OpenStack-Ironic-API-Version": "1.11"}
_HEADERS["compute"] = {"OpenStack-API-Version": "compute 2.37"}
_MANILA = "shared-file-system"

# By the ledger's name for the kind. Fields that are None are filled in from the cloud.
OF_PROJECTS = {
    "neutron.network": Recipe("network", "/networks", "network"),
    "neutron.router": Recipe("network", "/routers", "router"),
    "neutron.security_group": Recipe("network", "/security-groups", "security_group"),
    "neutron.floating_ip": Recipe(
        "network", "/floatingips", "floatingip", {"floating_network_id": None}, "description"
    ),
    "nova.server": Recipe(
        "compute", "/servers", "server", {"imageRef": None, "flavorRef": "1", "networks": "none"}
    ),
    "nova.keypair": Recipe("compute", "/os-keypairs", "keypair", id="name"),
    "nova.server_group": Recipe(
        "compute", "/os-server-groups", "server_group", {"policies": ["affinity"]}
    ),
    "cinder.volume": Recipe("block-storage", "/volumes", "volume", {"size": 1}),
    "glance.image": Recipe("image", "/images"),
    "octavia.load_balancer": Recipe(
        "load-balancer", "/v2/lbaas/loadbalancers", "loadbalancer", {"vip_subnet_id": None}
    ),
    "manila.share": Recipe(_MANILA, "/shares", "share", {"share_proto": "NFS", "size": 1}),
    "manila.share_network": Recipe(_MANILA, "/share-networks", "share_network"),
    "manila.security_service": Recipe(
        _MANILA, "/security-services", "security_service", {"type": "ldap"}
    ),
    "heat.stack": Recipe("orchestration", "/stacks", "", {"template": _TEMPLATE}, "stack_name"),
    "designate.zone": Recipe("dns", "/zones", "", {"email": "hostmaster@example.com"}),
    "swift.container": Recipe("object-store", ""),
    "barbican.secret": Recipe("key-manager", "/secrets", id="secret_ref"),
    "barbican.container": Recipe(
        "key-manager", "/containers", "", {"type": "generic"}, id="container_ref"
    ),
    "gnocchi.metric": Recipe("metric", "/v1/metric", "", {"archive_policy_name": "low"}),
    "gnocchi.resource": Recipe("metric", "/v1/resource/generic", name="id"),
    "magnum.cluster_template": Recipe(
        "container-infra", "/clustertemplates", "", _CLUSTER_TEMPLATE, id="uuid"
    ),
    "mistral.workbook": Recipe("workflowv2", "/workbooks"),
}
OF_THE_CLOUD = {
    "keystone.project": Recipe("identity", "/projects", "project"),
    "keystone.user": Recipe("identity", "/users", "user", {"password": "Bystander#1234"}),
    "keystone.role": Recipe("identity", "/roles", "role"),
    "nova.flavor": Recipe("compute", "/flavors", "flavor", {"ram": 64, "vcpus": 1, "disk": 1}),
    "cinder.volume_type": Recipe("block-storage", "/types", "volume_type"),
    "watcher.audit_template": Recipe(
        "infra-optim", "/audit_templates", "", {"goal": "dummy"}, id="uuid"
    ),
    "gnocchi.archive_policy": Recipe(
        "metric", "/v1/archive_policy", "", {"definition": [_EACH_MINUTE]}, id="name"
    ),
    "ironic.node": Recipe("baremetal", "/v1/nodes", "", {"driver": "fake-hardware"}, id="uuid"),
}
RECIPES = OF_PROJECTS | OF_THE_CLOUD


class Bystanders(ExitStack):
    """Deletes them on leaving."""

    def __init__(self, cloud):
        super().__init__()
        self._made = []
        image = cloud.records("image", "/images?name=cirros-0.6.2-x86_64-disk", "images")[0]
        network = cloud.records("network", "/networks?name=public", "networks")[0]
        self._found = {"imageRef": image["id"], "floating_network_id": network["id"]}
        self._found["vip_subnet_id"] = network["subnets"][0]

    def __len__(self):
        return len(self._made)

    def add(self, account, kind, name, **fields):
        recipe = RECIPES[kind]
        if kind == "swift.container":
            _call(account, "PUT", recipe.service, f"/{name}")
            self.callback(_delete, account, recipe.service, f"/{name}")
            _call(
                account, "PUT", recipe.service, path := f"/{name}/data", {"kept": True, "in": name}
            )
        elif kind == "mistral.workbook":
            workflows = {"kept": {"tasks": {"rest": {"action": "std.noop"}}}}
            text = yaml.safe_dump({"version": "2.0", "name": name, "workflows": workflows})
            headers = {"Content-Type": "text/plain"}
            account.call("POST", recipe.service, recipe.path, data=text, headers=headers)
            self.callback(_delete, account, recipe.service, f"/workbooks/{name}")
            path = f"/workflows/{name}.kept"  # which a workbook's cleanup deletes by name
        else:
            body = {key: value or self._found[key] for key, value in recipe.fields.items()}
            body |= {recipe.name: name, **fields}
            body = {recipe.envelope: body} if recipe.envelope else body
            answer = _call(account, "POST", recipe.service, recipe.path, body)
            id = answer.get(recipe.envelope or "stack", answer)[recipe.id].rpartition("/")[2]
            path = f"{recipe.path}/{name}/{id}" if kind == "heat.stack" else f"{recipe.path}/{id}"
        self._made.append((account, recipe.service, path))
        self.callback(_delete, account, recipe.service, path)

    def records(self):
        """What each one's service says of it, once it is at rest. None for one that is gone."""
        return {path: _at_rest(account, service, path) for account, service, path in self._made}


def _call(account, method, service, path, body=None):
    return account.call(method, service, path, body, headers=_HEADERS.get(service, {}))


def _at_rest(account, service, path):
    busy = ("BUILD", "creating", "deleting", "DELETE", "PENDING", "_IN_PROGRESS")
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        try:
            record = _call(account, "GET", service, path) or {}
        except NotFound:
            return None
        facts = next(iter(record.values())) if len(record) == 1 else record
        state = " ".join(str(facts[key]) for key in facts if key.endswith(("status", "task_state")))
        if facts.get("deletion_time"):  # Heat keeps the record
            return None
        if not any(word in state for word in busy):
            return record
        time.sleep(0.1)
    raise TimeoutError(f"{path} is still {state}.")


def _delete(account, service, path):
    if _at_rest(account, service, path) is not None:
        _call(account, "DELETE", service, path)
        assert _at_rest(account, service, path) is None, f"{path} is still there."
