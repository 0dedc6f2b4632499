"""What a service and its kinds of resource are written with. Each module here is one service."""

from ..api.base import Api, StillInUse
from ..api.facts import Parents, Record, given
from ..api.timeouts import WaitSetting
from ..cleanup.kind import Kind
from ..connection.catalog import configure
from ..connection.transport import CloudError, ignoring, untimed

__all__ = [
    "Api",
    "CloudError",
    "Kind",
    "Parents",
    "Record",
    "StillInUse",
    "WaitSetting",
    "configure",
    "given",
    "ignoring",
    "untimed",
]
