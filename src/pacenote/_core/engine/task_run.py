"""What the workloads of one running task share."""

import msgspec

from pacenote._core.engine.control import Control
from pacenote._core.engine.observer import Observer
from pacenote._core.records.env import Env
from pacenote._core.store import Store
from pacenote._core.workers.pool import Pool


class TaskRun(msgspec.Struct, frozen=True, kw_only=True):
    uuid: str
    folder: str
    seed: int
    env: Env
    store: Store
    pool: Pool
    control: Control
    observer: Observer
    abort_on_sla_failure: bool
