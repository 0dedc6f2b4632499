"""Creates the accounts, the catalog and the resources that a new lab has."""

import time
from collections.abc import Sequence
from typing import Any

from keystoneauth1 import session
from keystoneauth1.identity import v3

from . import database, process
from .layout import (
    ADMIN,
    BIN,
    DATA,
    ETC,
    FLOATING,
    HOST,
    IMAGE_FILE,
    IMAGE_NAME,
    NODE,
    PORTS,
    REGION,
    RUNTIME,
    SERVICE,
    SWIFT_STORES,
    USER,
    VOLUME_TYPE,
    LabError,
    url,
)

CATALOG = (  # name, service type, path
    ("glance", "image", ""),
    ("placement", "placement", ""),
    ("nova", "compute", "/v2.1"),
    ("neutron", "network", ""),
    ("cinder", "block-storage", "/v3"),
    ("watcher", "infra-optim", ""),
    ("ec2", "ec2", ""),
    ("heat", "orchestration", "/v1/$(project_id)s"),
    ("barbican", "key-manager", ""),
    ("designate", "dns", ""),
    ("swift", "object-store", "/v1/AUTH_$(project_id)s"),
)
FLAVORS = (
    {"id": "1", "name": "m1.tiny", "vcpus": 1, "ram": 512, "disk": 1},
    {"id": "2", "name": "m1.small", "vcpus": 1, "ram": 2048, "disk": 20},
)
UNLIMITED = {
    "nova": ("instances", "cores", "ram"),
    "cinder": ("volumes", "snapshots", "gigabytes"),
    "neutron": (
        "network",
        "subnet",
        "port",
        "router",
        "floatingip",
        "security_group",
        "security_group_rule",
    ),
}


class Admin(session.Session):
    def __init__(self) -> None:
        super().__init__(auth=v3.Password(**ADMIN.auth()), timeout=120)
        self.session.trust_env = False  # never go through a proxy

    def create(self, service: str, path: str, kind: str, /, **fields: Any) -> str:
        return str(self.post(url(service, path), json={kind: fields}).json()[kind]["id"])

    def id_of(self, collection: str, name: str) -> str:
        found = self.get(url("keystone", f"/v3/{collection}"), params={"name": name}).json()
        return str(found[collection][0]["id"])

    def services(self, service_type: str) -> Any:
        found = self.get(url("keystone", "/v3/services"), params={"type": service_type})
        return found.json()["services"]


def swift_rings() -> None:
    process.run(
        "setup-swift",
        BIN / "python",
        RUNTIME / "lab_swift_rings.py",
        DATA / "rings",
        HOST,
        *(f"{store}:{PORTS[f'swift-{store}']}" for store in SWIFT_STORES),
    )


def identity() -> None:
    admin = Admin()
    for account, roles in ((SERVICE, ("admin", "service")), (USER, ("member",))):
        project = admin.create(
            "keystone", "/v3/projects", "project", name=account.project, domain_id="default"
        )
        user = admin.create(
            "keystone",
            "/v3/users",
            "user",
            name=account.user,
            password=account.password,
            domain_id="default",
        )
        for role in roles:
            role_id = admin.id_of("roles", role)
            admin.put(url("keystone", f"/v3/projects/{project}/users/{user}/roles/{role_id}"))

    domain = admin.create("keystone", "/v3/domains", "domain", name="heat")
    user = admin.create(
        "keystone",
        "/v3/users",
        "user",
        name="heat-admin",
        password=SERVICE.password,
        domain_id=domain,
    )
    role_id = admin.id_of("roles", "admin")
    admin.put(url("keystone", f"/v3/domains/{domain}/users/{user}/roles/{role_id}"))
    admin.create("keystone", "/v3/roles", "role", name="heat_stack_user")
    publish(CATALOG)


def publish(catalog: Sequence[tuple[str, str, str]]) -> None:
    admin = Admin()
    for name, service_type, path in catalog:
        if admin.services(service_type):
            continue
        service = admin.create("keystone", "/v3/services", "service", name=name, type=service_type)
        for interface in ("public", "internal", "admin"):
            admin.create(
                "keystone",
                "/v3/endpoints",
                "endpoint",
                service_id=service,
                interface=interface,
                region_id=REGION,
                url=url(name, path),
            )


def withdraw(catalog: Sequence[tuple[str, str, str]]) -> None:
    admin = Admin()
    for _, service_type, _ in catalog:
        for service in admin.services(service_type):
            admin.delete(url("keystone", f"/v3/services/{service['id']}"))


def public_subnet() -> None:
    """Make FLOATING the only range of the external network, so that no packet leaves the host."""
    admin, api = Admin(), url("neutron", "/v2.0")
    network = admin.get(f"{api}/networks?name=public&router:external=true").json()["networks"][0]
    subnets = admin.get(f"{api}/subnets?network_id={network['id']}").json()["subnets"]
    if [each["cidr"] for each in subnets] == [FLOATING]:
        return
    for each in subnets:
        admin.delete(f"{api}/subnets/{each['id']}")
    admin.create(
        "neutron",
        "/v2.0/subnets",
        "subnet",
        name="public-subnet",
        network_id=network["id"],
        ip_version=4,
        cidr=FLOATING,
        enable_dhcp=False,  # Neutron refuses a loopback range with DHCP
    )


def resources() -> None:
    admin = Admin()
    database.manage("nova-manage", "cell_v2", "discover_hosts", "--strict")
    database.manage("designate-manage", "pool", "update", "--file", ETC / "designate/pools.yaml")
    database.add_agent(NODE)
    for flavor in FLAVORS:
        admin.create("nova", "/v2.1/flavors", "flavor", **flavor)

    image = admin.post(
        url("glance", "/v2/images"),
        json={
            "name": IMAGE_NAME,
            "visibility": "public",
            "disk_format": "raw",
            "container_format": "bare",
        },
    ).json()
    admin.put(
        url("glance", image["file"]),
        data=IMAGE_FILE.read_bytes(),
        headers={"Content-Type": "application/octet-stream"},
    )

    admin.create("cinder", "/v3/types", "volume_type", name=VOLUME_TYPE)

    admin.create(
        "neutron",
        "/v2.0/networks",
        "network",
        name="public",
        **{
            "router:external": True,
            "provider:network_type": "flat",
            "provider:physical_network": "public",
        },
    )
    public_subnet()

    for account in (ADMIN, USER):
        project = admin.id_of("projects", account.project)
        for service, path, key in (
            ("nova", "/v2.1/os-quota-sets", "quota_set"),
            ("cinder", "/v3/os-quota-sets", "quota_set"),
            ("neutron", "/v2.0/quotas", "quota"),
        ):
            admin.put(
                url(service, f"{path}/{project}"), json={key: dict.fromkeys(UNLIMITED[service], -1)}
            )


def service_security_group() -> None:
    """Neutron makes it when a service first uses its own project, which would look like a leak."""
    admin = Admin()
    query = {"project_id": admin.id_of("projects", SERVICE.project)}
    admin.get(url("neutron", "/v2.0/security-groups"), params=query)


def wait_until_schedulable() -> None:
    """A worker takes messages a moment before its scheduler knows of its capacity."""
    admin = Admin()
    deadline = time.monotonic() + 120
    for service, path, key in (
        ("placement", "/allocation_candidates?resources=VCPU:1", "allocation_requests"),
        ("cinder", "/v3/scheduler-stats/get_pools", "pools"),
    ):
        headers = {"OpenStack-API-Version": "placement 1.10"} if service == "placement" else {}
        while not admin.get(url(service, path), headers=headers).json()[key]:
            if time.monotonic() > deadline:
                raise LabError(f"{service} reports no capacity")
            time.sleep(0.3)


def load_policies(*only: str) -> None:
    """A service reads its policy at its first request, and answers concurrent ones wrongly."""
    admin = Admin()
    for service, path in (
        ("keystone", "/v3/projects"),
        ("glance", "/v2/images"),
        ("nova", "/v2.1/servers"),
        ("neutron", "/v2.0/networks"),
        ("cinder", "/v3/volumes"),
        ("watcher", "/v1/audits"),
        ("heat", f"/v1/{admin.get_project_id()}/stacks"),
        ("barbican", "/v1/secrets"),
        ("designate", "/v2/zones"),
    ):
        if not only or service in only:
            admin.get(url(service, path))
