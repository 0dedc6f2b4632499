"""What a reader must know of a step beside its figures, for the terminal and for the page."""

from collections.abc import Iterator

from pacenote._core.records.results import LoadStep
from pacenote._core.reports.figures import counted, seconds


def warnings(step: LoadStep) -> Iterator[tuple[str, str]]:
    """A heading and a sentence for each way in which the load was not as it was asked for."""
    if step.not_started:
        text = f"{counted(step.not_started, 'arrival')} could not start before the end, and failed"
        yield "Not started", text
    if step.cut_short:
        text = f"{counted(step.cut_short, 'iteration')} still ran when the load was stopped"
        yield "Cut short", text
    if step.held_back:
        limit = f"the limit of {step.schedule.concurrency:,} at once"
        yield "Held back", f"{counted(step.held_back, 'iteration')} waited for {limit}"
    if step.repeated_requests:
        text = f"{counted(step.repeated_requests, 'request')} met an idle connection that the "
        yield "Repeated", text + "server had closed, and went out again"
    if step.unrecorded_requests:
        text = f"{counted(step.unrecorded_requests, 'request')} came from no running iteration, "
        yield "Not recorded", text + "but from a release or a thread that is kept between them"
    if step.bottleneck:
        yield "Bottleneck", step.bottleneck


def pause(steps: tuple[LoadStep, ...]) -> str:
    if not (suspended := sum(step.suspended for step in steps)):
        return ""
    return f"Ctrl-Z stopped the load for {seconds(suspended)}, which is left out of all its times"


def reasons(step: LoadStep) -> Iterator[str]:
    """Why a probe did not hold, or what failed in a warm-up."""
    yield from (f"{each.name}: {each.detail}" for each in step.criteria if not each.success)
    if step.summary and step.summary.errors and (step.schedule.warmup or step.broken):
        group = step.summary.errors[0]
        yield f"{group.count:,} x {group.type}: {group.messages[0][0] if group.messages else ''}"
    if step.bottleneck and step.broken and not step.generator_errors:
        yield step.bottleneck
