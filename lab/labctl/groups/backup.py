"""cinder-backup, which writes into the group's folder."""

from .. import database, services
from ..group import Group
from ..layout import NODE


def set_disabled(disabled: bool) -> None:
    """Cinder never takes a service of the lab for dead, so a stopped one is disabled.

    Cinder 29 answers a request for that with 200, and changes nothing.
    """
    with database.connect() as connection, connection.cursor() as sql:
        statement = "UPDATE cinder.services SET disabled = %s WHERE `binary` = 'cinder-backup'"
        sql.execute(statement, (disabled,))


GROUP = Group(
    "backup",
    [[services.worker("cinder-backup", f"cinder-backup.{NODE}")]],
    on_up=lambda: set_disabled(False),
    on_down=lambda: set_disabled(True),
)
