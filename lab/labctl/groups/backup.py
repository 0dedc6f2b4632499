"""cinder-backup, which writes into the group's folder."""

from .. import seed, services
from ..group import Group
from ..layout import NODE, url


def switch(action: str) -> None:
    """Cinder never takes a service of the lab for dead, so a stopped one is disabled."""
    service = {"host": NODE, "binary": "cinder-backup"}
    seed.Admin().put(url("cinder", f"/v3/os-services/{action}"), json=service)


GROUP = Group(
    "backup",
    [[services.worker("cinder-backup", f"cinder-backup.{NODE}")]],
    on_up=lambda: switch("enable"),
    on_down=lambda: switch("disable"),
)
