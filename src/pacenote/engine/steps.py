"""What can be said of a step once it has run: its rates, its limits and its losses."""

from msgspec.structs import replace

from pacenote.engine.crew import Crew
from pacenote.load.arrivals import span
from pacenote.load.pacers import LATE_SECONDS
from pacenote.records.results import Criterion, LoadStep

_BUSY = 0.9
"""A worker that uses this much of a core has no more to give."""
_LATE_SHARE = 0.05


def concluded(step: LoadStep, crew: Crew, now: float, aborted: bool) -> LoadStep:
    seconds = max(now - step.started_at, 1e-9)
    cpu = max((ended.cpu_seconds for ended in crew.ended), default=0.0) / seconds
    step = replace(step, finished_at=now, started=max(crew.started, step.finished), cpu=cpu)
    advice = "Add cores or machines."
    if not step.schedule.rate:
        if cpu < _BUSY or seconds < 1:
            return step
        found = f"A worker used {cpu:.0%} of a core, so the generator set the pace. {advice}"
        return replace(step, bottleneck=found)

    asked_for = span(step.schedule)
    if aborted or crew.failure:
        asked_for = min(asked_for, seconds)
    if not asked_for:
        return step
    last_start = max((ended.last_start for ended in crew.ended), default=0.0)
    late = sum(ended.late_otherwise for ended in crew.ended)
    found = ""
    if late > max(_LATE_SHARE * step.started, 1):
        found = (
            f"The generator fell behind: {late} of {step.started} iterations started over "
            f"{LATE_SECONDS * 1000:g} ms late, with room under the concurrency limit. {advice}"
        )
    return replace(
        step,
        asked_rate=step.schedule.arrivals_by(asked_for) / asked_for,
        achieved_rate=step.started / max(asked_for, last_start),
        held_back=sum(ended.late_at_limit for ended in crew.ended),
        bottleneck=found,
    )


def shortfall(step: LoadStep) -> Criterion | None:
    """A failed criterion, unless every planned iteration started and every started one finished."""
    planned = None if step.schedule.probe else step.schedule.planned
    if step.finished == step.started and planned in (None, step.started):
        if step.finished or step.schedule.warmup:
            return None
        detail = "No iteration ran."
    else:
        counts = f"{step.started} started and {step.finished} finished."
        detail = counts if planned is None else f"{planned} were planned, {counts}"
        detail = f"Iterations went missing: {detail}"
    return Criterion(name="iterations", success=False, detail=detail)
