"""What the workloads of one running task share."""

from uuid import uuid4

import msgspec

from pacenote._core.engine.control import Control
from pacenote._core.engine.lender import Lender
from pacenote._core.engine.observer import Observer
from pacenote._core.engine.preflight import CheckedTask
from pacenote._core.store import Store
from pacenote._core.workers.pool import Pool


class TaskRun(msgspec.Struct, frozen=True, kw_only=True):
    uuid: str = msgspec.field(default_factory=lambda: str(uuid4()))
    checked: CheckedTask
    seed: int
    store: Store
    pool: Pool
    lender: Lender = msgspec.field(default_factory=Lender)
    control: Control
    observer: Observer
    abort_on_sla_failure: bool
    trace: bool = False
