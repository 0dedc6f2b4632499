"""What the workloads of one running task share."""

import msgspec

from pacenote.engine.control import Control
from pacenote.engine.observer import Observer
from pacenote.records.env import Env
from pacenote.store import Store
from pacenote.workers.pool import Pool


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
