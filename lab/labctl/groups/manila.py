"""Manila, with one back end that has share servers and one that has none."""

import time

from .. import config, database, seed, services
from ..group import Group, folder
from ..layout import HOST, NODE, LabError, conf, url

TYPES = {"default": False, "dhss_true": True}  # whether the driver handles share servers


def settings() -> config.Sections:
    backends = {
        name: {
            "share_driver": "lab_manila.Driver",
            "share_backend_name": name,
            "driver_handles_share_servers": handles,
            "dummy_driver_default_driver_method_delay": 0,
            "dummy_driver_driver_methods_delays": "create_share:0",
        }
        for name, handles in (("plain", False), ("servers", True))
    }
    return {
        "DEFAULT": {
            **config.NEVER_DOWN,
            "my_ip": HOST,
            "state_path": folder("manila"),
            "api_paste_config": config.PACKAGED / "manila/api-paste.ini",
            "enabled_share_backends": ",".join(backends),
            "default_share_type": "default",
        },
        **backends,
        "coordination": config.cinder()["coordination"],
        "neutron": config.SERVICE_CLIENT,
    }


def setup() -> None:
    database.manage("manila-manage", "db", "sync")


def share_types() -> None:
    for name, handles in TYPES.items():
        specs = {"driver_handles_share_servers": handles}
        seed.Admin().create("manila", "/v2/types", "share_type", name=name, extra_specs=specs)


def on_up() -> None:
    seed.service_security_group()
    admin, deadline = seed.Admin(), time.monotonic() + 120
    while True:
        pools = admin.get(url("manila", "/v2/scheduler-stats/pools")).json()["pools"]
        if len({pool["backend"] for pool in pools}) == len(TYPES):
            return
        if time.monotonic() > deadline:
            raise LabError("manila reports no capacity")
        time.sleep(0.3)


GROUP = Group(
    "manila",
    [
        [
            services.api("manila", "manila.wsgi.api", "--config-file", conf("manila")),
            services.worker("manila-scheduler", "manila-scheduler"),
        ],
        [services.worker("manila-share", f"manila-share.{NODE}@servers")],
    ],
    projects={"manila": settings},
    catalog=[("manila", "shared-file-system", "/v2")],
    setup=setup,
    seed=share_types,
    on_up=on_up,
)
