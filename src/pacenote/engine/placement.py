"""How many workers a load gets, and whether it needs a process at all."""

import inspect
import math

from pacenote.engine.plan import Plan
from pacenote.plugins import discovery, registry
from pacenote.records.schedule import Schedule
from pacenote.scenario import Scenario
from pacenote.workers.pool import Pool

_LANES_PER_WORKER = 16
"""Under a rate, a limit split more finely would hold back one worker while another has room."""


def workers_for(scenario: type[Scenario], schedule: Schedule, pool: Pool) -> int:
    if schedule.driven:
        return 1
    limits = [schedule.concurrency, schedule.planned, schedule.max_workers]
    limits.append(pool.workers or pool.backend.capacity())
    if not pool.workers:
        each = 1 if pool.backend.SPREADS else max(scenario.concurrency_per_worker(), 1)
        limits.append(math.ceil(schedule.concurrency / each))
        if schedule.rate and schedule.concurrency != schedule.planned:
            limits.append(schedule.concurrency // _LANES_PER_WORKER)
    return max(1, min(limit for limit in limits if limit is not None))


def runs_inline(together: list[Plan], pool: Pool) -> bool:
    """Whether workloads that run at the same time can do without worker processes.

    A process keeps others' code off the load's clock, and can be killed. So only a light load
    goes without: one that waits far more than it computes, where all the code is our own.
    """
    if not pool.may_inline or len(together) > 1:
        return False
    scenario, schedule = together[0].scenario, together[0].schedule
    light = scenario.concurrency_per_worker()
    return (
        light > 1
        and schedule.concurrency <= light
        and not (schedule.timeout or schedule.probe)
        and not inspect.iscoroutinefunction(scenario.run)
        and not (discovery.importers_installed() or registry.user_modules())
    )
