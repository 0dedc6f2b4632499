"""Ironic in one process, with fake hardware."""

from .. import config, database, seed, services
from ..group import Group, folder
from ..layout import BIN, HOST, PORTS, conf, url

FAKES = ("bios", "boot", "deploy", "inspect", "management", "power", "raid", "vendor")


def settings() -> config.Sections:
    return {
        "DEFAULT": {
            "my_ip": HOST,
            "state_path": folder("ironic"),
            "rpc_transport": "none",
            "enabled_hardware_types": "fake-hardware",
            **{f"enabled_{name}_interfaces": "fake" for name in FAKES},
            "enabled_network_interfaces": "noop",
            "default_network_interface": "noop",
        },
        "api": {"host_ip": HOST, "port": PORTS["ironic"], "api_workers": 1, "max_limit": 10},
        "conductor": {"automated_clean": False},
        "dhcp": {"dhcp_provider": "none"},
    }


def lists_nodes() -> bool:
    if not services.answers("ironic", "/"):
        return False
    return bool(seed.Admin().get(url("ironic", "/v1/nodes"), raise_exc=False).ok)


GROUP = Group(
    "ironic",
    [[services.Service("ironic", [BIN / "ironic", "--config-file", conf("ironic")], lists_nodes)]],
    projects={"ironic": settings},
    catalog=[("ironic", "baremetal", "")],
    setup=lambda: database.manage("ironic-dbsync", "create_schema"),
)
