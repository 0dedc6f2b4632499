"""How many workers a load gets."""

import math

from pacenote._core.records.schedule import Schedule
from pacenote._core.workers.pool import Pool
from pacenote.scenario import Scenario

_SLOTS_PER_WORKER = 16
"""Under a rate, a limit split more finely would hold back one worker while another has room."""


def workers_for(scenario: type[Scenario], schedule: Schedule, pool: Pool) -> int:
    limits = [schedule.concurrency, schedule.planned, schedule.max_workers]
    limits.append(pool.workers or pool.backend.capacity())
    if not pool.workers:
        each = 1 if pool.backend.SPREADS else max(scenario.concurrency_per_worker(), 1)
        limits.append(math.ceil(schedule.concurrency / each))
        if schedule.rate and schedule.concurrency != schedule.planned:
            limits.append(schedule.concurrency // _SLOTS_PER_WORKER)
    return max(1, min(limit for limit in limits if limit is not None))
