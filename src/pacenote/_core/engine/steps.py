"""What can be said of a step once it has run: its rates, its limits and its losses."""

from collections.abc import Iterator

from msgspec.structs import replace

from pacenote._core.engine.worker_group import WorkerGroup
from pacenote._core.load.arrivals import LATE_SECONDS, span
from pacenote._core.records.results import Criterion, LoadStep, failed_criterion
from pacenote._core.workers.messages import Ended

_BUSY = 0.9
"""A worker that uses this much of a core has no more to give."""
_LATE_SHARE = 0.05
_NOTABLE_SHARE = 0.2
"""Of a load's time, which blocking or copying must take to be what held it back."""
_BLOCKING_SECONDS = 0.05
"""No wait for a core makes steps take this long on average."""


def concluded(
    step: LoadStep, workers: WorkerGroup, zero: float, now: float, aborted: bool
) -> LoadStep:
    """:param zero: with ``now``, its start and its end on ``clock.now()``"""
    seconds, ended = max(now - zero, 1e-9), workers.ended
    not_started = sum(each.pacing.not_started for each in ended)
    started = max(workers.started, step.finished - not_started)
    lost = started + not_started - step.finished if aborted else 0  # with a worker that hung
    step = replace(
        step,
        finished_at=step.started_at + seconds,
        started=started,
        not_started=not_started,
        cut_short=sum(each.cut_short for each in ended) + lost,
        generator_errors=sum(each.generator_errors.count for each in ended),
        repeated_requests=int(sum(each.counters.get("repeated_requests", 0) for each in ended)),
        unrecorded_requests=int(sum(each.counters.get("unrecorded_requests", 0) for each in ended)),
        cpu=max((each.cpu_seconds for each in ended), default=0.0) / seconds,
    )
    step = replace(step, bottleneck=next(_bottlenecks(step, workers, seconds), ""))
    asked_for = span(step.schedule) if step.schedule.rate else 0.0
    if workers.stopped_at is not None:
        asked_for = min(asked_for, workers.stopped_at - zero)
    if asked_for <= 0:
        return step
    last_start = max((each.pacing.last_start for each in ended), default=0.0)
    return replace(
        step,
        asked_rate=step.schedule.arrivals_by(asked_for) / asked_for,
        achieved_rate=step.started / max(asked_for, last_start),
        held_back=sum(each.pacing.late_at_limit for each in ended),
    )


def faults(step: LoadStep, ended: list[Ended]) -> Iterator[Criterion]:
    """Failed criteria for iterations that went missing, and for errors that none was failed for."""
    planned, due = step.schedule.planned, step.started + step.not_started
    if step.finished != due or planned not in (None, due):
        counts = f"{step.started} started and {step.finished - step.not_started} finished."
        detail = counts if planned is None else f"{planned} were planned, {counts}"
        yield failed_criterion("iterations", f"Iterations went missing: {detail}")
    elif not step.finished:
        yield Criterion(
            name="iterations", success=False, detail="No iteration ran.", lacks_data=True
        )
    if late_errors := sum(each.late_errors.count for each in ended):
        first = next(each.late_errors.first for each in ended if each.late_errors.count)
        yield failed_criterion(
            "unseen_errors",
            f"Work that iterations left behind them went wrong ({late_errors:,} in all). {first}",
        )


def _bottlenecks(step: LoadStep, workers: WorkerGroup, seconds: float) -> Iterator[str]:
    """How the generator held the load back, from the likeliest cause to the most general."""
    ended = workers.ended
    if step.generator_errors:
        first = next(each.generator_errors.first for each in ended if each.generator_errors.count)
        yield (
            f"{step.generator_errors:,} failed as the generator ran out of inputs, descriptors, "
            f"ports or memory: {first}"
        )
    schedule = step.schedule
    if late := sum(each.pacing.late_for_lease for each in ended):
        yield f"{late:,} were late because none of the {workers.leased} was free. Add more."
    waited = sum(each.counters.get("lease_wait_seconds", 0.0) for each in ended)
    if not schedule.rate and (share := waited / seconds / schedule.concurrency) > _LATE_SHARE:
        yield (
            f"The concurrency was {share:.0%} lower than asked, because none of the "
            f"{workers.leased} was free. An iteration that times out keeps its own until its "
            "code ends. Add more."
        )
    late = sum(each.pacing.late_otherwise for each in ended)
    behind = late > max(_LATE_SHARE * (step.started + step.not_started), 1)
    for each in ended:
        copying = each.counters.get("copying_seconds", 0.0)
        blocked = each.counters.get("blocked_seconds", 0.0) - copying
        count = each.counters.get("blocking_steps", 0)
        if (
            (behind or (not schedule.rate and schedule.concurrency > step.workers))
            and blocked > _NOTABLE_SHARE * seconds
            and (count >= each.started / 2 or blocked > _BLOCKING_SECONDS * count)
        ):
            yield (
                f"The scenario blocks the event loop: for {min(blocked / seconds, 1):.0%} of the "
                "load, it held up the other iterations and added to their times. "
                "Await what takes time, or make it a plain 'def run'."
            )
        if (behind or not schedule.rate) and copying > max(2 * _NOTABLE_SHARE * seconds, 0.5):
            yield (
                "Much of the load's time went to copying the context and the arguments for each "
                "iteration. SHARED_KEYS and SHARED_ARGS name those that need no copy."
            )
    advice = "Add cores or machines."
    if behind:
        yield (
            f"The generator fell behind: {late} of {step.started + step.not_started} iterations "
            f"were over {LATE_SECONDS * 1000:g} ms late, with room under the concurrency limit. "
            f"{advice}"
        )
    if not schedule.rate and step.cpu >= _BUSY and seconds >= 1:
        yield f"A worker used {step.cpu:.0%} of a core, so the generator set the pace. {advice}"
