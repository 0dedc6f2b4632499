"""Octavia, with its real controller and drivers that start no amphora."""

import contextlib

from keystoneauth1.exceptions import Conflict

from .. import config, database, process, seed, services
from ..group import Group, folder
from ..layout import conf, url

CERTIFICATE, KEY = folder("octavia") / "ca.crt", folder("octavia") / "ca.key"
ROLE = "load-balancer_member"  # tasks grant it, as older policies needed
TOPIC = "octavia_provisioning_v2"


def settings() -> config.Sections:
    drivers = ("amphora", "compute", "image", "volume", "distributor")
    return {
        "api_settings": {
            "api_base_uri": url("octavia"),
            "enabled_provider_drivers": "amphora:The amphora driver,amphorav2:The same",
        },
        "oslo_messaging": {"topic": TOPIC},
        "certificates": {
            "cert_manager": "noop_cert_manager",
            "ca_certificate": CERTIFICATE,
            "ca_private_key": KEY,
        },
        "controller_worker": {
            **{f"{name}_driver": f"{name}_noop_driver" for name in drivers},
            "network_driver": "lab",
            "workers": 1,
            "client_ca": CERTIFICATE,
            "amp_active_wait_sec": 1,
        },
        "service_auth": config.SERVICE_CLIENT,
        "neutron": config.SERVICE_CLIENT,
    }


def setup() -> None:
    process.run(
        "setup-octavia",
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", 3650),
        *("-subj", "/CN=lab", "-keyout", KEY, "-out", CERTIFICATE),
    )
    database.manage("octavia-db-manage", "upgrade", "head")


def flavors() -> None:
    admin = seed.Admin()
    profile = admin.create(
        "octavia",
        "/v2/lbaas/flavorprofiles",
        "flavorprofile",
        name="single",
        provider_name="amphora",
        flavor_data='{"loadbalancer_topology": "SINGLE"}',
    )
    for name, enabled in (("single", True), ("retired", False)):
        fields = {"name": name, "enabled": enabled, "flavor_profile_id": profile}
        admin.create("octavia", "/v2/lbaas/flavors", "flavor", **fields)


def on_up() -> None:
    admin = seed.Admin()
    admin.get(url("octavia", "/v2/lbaas/loadbalancers"))
    seed.service_security_group()
    with contextlib.suppress(Conflict):
        admin.create("keystone", "/v3/roles", "role", name=ROLE)


def on_down() -> None:
    admin = seed.Admin()
    with contextlib.suppress(IndexError):
        admin.delete(url("keystone", f"/v3/roles/{admin.id_of('roles', ROLE)}"))


GROUP = Group(
    "octavia",
    [
        [
            services.api("octavia", "octavia.wsgi.api", "--config-file", conf("octavia")),
            services.worker("octavia-worker", TOPIC),
        ]
    ],
    projects={"octavia": settings},
    catalog=[("octavia", "load-balancer", "")],
    entry_points={"octavia.network.drivers": {"lab": "lab_octavia:Network"}},
    setup=setup,
    seed=flavors,
    on_up=on_up,
    on_down=on_down,
)
