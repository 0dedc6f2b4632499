"""Octavia, with its real controller and drivers that start no amphora."""

from .. import config, database, process, seed, services
from ..group import Group, folder
from ..layout import conf, url

CERTIFICATE, KEY = folder("octavia") / "ca.crt", folder("octavia") / "ca.key"
TOPIC = "octavia_provisioning_v2"


def settings() -> config.Sections:
    drivers = ("amphora", "compute", "network", "image", "volume", "distributor")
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


def on_up() -> None:
    seed.Admin().get(url("octavia", "/v2/lbaas/loadbalancers"))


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
    setup=setup,
    on_up=on_up,
)
