"""Shows what became of a workload, and of a task."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from pacenote._core.records.ledger import Leftover
from pacenote._core.records.results import (
    LIVE_STATUSES,
    Failure,
    LoadStep,
    Stats,
    Summary,
    TaskResult,
    WorkloadResult,
)
from pacenote._core.records.task import Workload
from pacenote._core.reports import figures, step_notes
from pacenote._core.reports.entry_figures import entry_figures
from pacenote._core.reports.figures import counted, inline, seconds
from pacenote.cli.layout import columns, failed_count, padded, paragraph, shortened
from pacenote.cli.mix_table import mix_lines
from pacenote.cli.request_table import request_lines
from pacenote.cli.resolutions import resolution_lines
from pacenote.cli.terminal import Line, Styled, one_line, program

_MOST_ERROR_KINDS = 8
_MOST_MESSAGES = 3
_MOST_LEFTOVERS = 10
_MOST_ACTIONS = 60
_FIGURES = ("Min", "Median", "p90", "p95", "p99", "Max", "Mean")


def heading(number: int, total: int, workload: Workload, title: str = "") -> Line:
    place = f"[{number}/{total}] " if total > 1 else ""
    title = f"  {one_line(title)}" if title not in ("", workload.scenario) else ""
    return place, Styled(one_line(workload.scenario), "bold"), Styled(title, "dim")


def workload_lines(
    task: TaskResult,
    result: WorkloadResult,
    number: int,
    total: int,
    *,
    whole: bool = False,
    tracebacks: bool = False,
) -> Iterator[Line]:
    """:param whole: add the workload's input, and shorten nothing"""
    title = task.subtasks[result.subtask].title if task.subtasks else ""
    yield ()
    yield heading(number, total, result.workload, title)
    summary = result.summary or Summary()
    sections = (
        _input(result.workload, whole),
        resolution_lines(result.resolutions, whole=whole),
        _search(result),
        _times(summary, whole),
        request_lines(summary, whole=whole),
        mix_lines(result, whole=whole),
        _load(result, summary),
        _errors(result, whole, tracebacks),
        *(_entry(each, tracebacks) for each in result.entries.values() if whole),
        _hook_errors_and_tracebacks(result, tracebacks),
        leftover_lines(task.uuid, result.leftovers, whole=whole),
        _criteria(result),
    )
    for position, section in enumerate(sections):
        if lines := list(section):
            yield from [(), *lines] if position else lines


def task_lines(task: TaskResult, results: Sequence[WorkloadResult]) -> Iterator[Line]:
    """The hints and the verdict. Scripts cut the id from a hint by spaces, so each has a tab."""
    yield ()
    yield (Styled("For a report to read, or for JSON:", "dim"),)
    yield (f"\t{program()} task report {task.uuid} --out output.html",)
    yield (f"\t{program()} task report {task.uuid} --json --out output.json",)
    yield ()
    yield (status_line(task),)
    yield from skipped_lines((task.name_of(each), each.reason) for each in task.skipped)
    if task.status in LIVE_STATUSES:
        return
    if task.error:
        yield from paragraph(["  "], task.error.message, "red")
    never_run = sum(each.status == "init" for each in results)
    passed = sum(each.passed for each in results)
    for number, each in enumerate(results, 1):
        if len(results) > 1 and not each.passed and each.status != "init":
            names = dict.fromkeys(found.name for found in each.criteria if not found.success)
            lead = heading(number, len(results), each.workload)
            yield from paragraph(["  ", *lead, ": "], ", ".join(names) or each.status, "red")
    facts = [counted(len(results), "workload")]
    if len(results) > 1 and passed < len(results):
        facts.append(f"{passed:,} passed")
    facts += [f"{never_run:,} not run"] if never_run else []
    facts += [f"{len(task.skipped):,} more skipped"] if task.skipped else []
    if task.updated_at > task.created_at:
        facts.append(seconds(task.updated_at - task.created_at))
    verdict = Styled("PASSED", "bold green") if task.passed else Styled("FAILED", "bold red")
    yield verdict, f"  {', '.join(facts)}, seed {task.seed}"


def skipped_lines(skipped: Iterable[tuple[str, str]]) -> Iterator[Line]:
    """:param skipped: the name of each workload, and the reason"""
    for name, reason in skipped:
        yield from paragraph(["  ", Styled("SKIP", "yellow"), f"  {name}: "], reason)


def status_line(task: TaskResult) -> str:
    return f"Task {task.uuid}: {task.status}"


def leftover_lines(task: str, leftovers: Sequence[Leftover], *, whole: bool) -> Iterator[Line]:
    if not leftovers:
        return
    yield "  ", Styled(f"Left behind: {counted(len(leftovers), 'resource')}", "bold red")
    shown = leftovers if whole else leftovers[:_MOST_LEFTOVERS]
    yield from entry_lines(shown)
    if len(shown) < len(leftovers):
        yield (f"    and {len(leftovers) - len(shown):,} more",)
    yield "  To finish: ", Styled(f"{program()} task cleanup {task}", "bold")


def entry_lines(leftovers: Sequence[Leftover]) -> Iterator[Line]:
    """A line for each resource, and each reason once, below those that share it."""
    by_reason: dict[str, list[list[str]]] = {}
    for leftover in leftovers:
        entry = leftover.entry
        row = [entry.kind, entry.name, Styled(entry.id if entry.id != entry.name else "", "dim")]
        by_reason.setdefault(leftover.reason, []).append(row)
    for reason, rows in by_reason.items():
        yield from columns(rows, indent=4)
        if reason:
            yield from paragraph(["      "], reason, "red")


def _input(workload: Workload, whole: bool) -> Iterator[Line]:
    config = workload.runner_config
    runner = f"{workload.runner} {inline(config)}" if config else workload.runner
    if not whole:
        yield from paragraph(["  "], shortened(runner, 200), "dim")
        return
    parts = {"args": workload.args, "contexts": workload.contexts, "sla": workload.sla}
    hooks = [
        {hook.action: hook.action_config, hook.trigger: hook.trigger_config}
        for hook in workload.hooks
    ]
    for name, value in {"runner": runner, **parts, "hooks": hooks}.items():
        yield from _input_part(name, value)


def _entry(result: WorkloadResult, tracebacks: bool) -> Iterator[Line]:
    """One entry of a mix in full, but for its criteria, which are among the workload's."""
    written, summary = result.workload, result.summary or Summary()
    yield "  Entry ", Styled(one_line(result.entry), "bold")
    for name, value in {
        "scenario": written.scenario,
        "args": written.args,
        "sla": written.sla,
    }.items():
        yield from _input_part(name, value)
    yield from _times(summary, True)
    yield from request_lines(summary, whole=True)
    yield from _errors(result, True, tracebacks)


def _input_part(name: str, value: object) -> Iterator[Line]:
    if value:
        yield from paragraph([Styled(f"  {name:9} ", "dim")], inline(value), "dim")


def _times(summary: Summary, whole: bool) -> Iterator[Line]:
    if not summary.iterations:
        return
    actions = summary.actions if whole else summary.actions[:_MOST_ACTIONS]
    named: list[tuple[str, Stats | None]] = [(Styled("total", "bold"), summary.duration)]
    for action in actions:
        each = action.calls / max(action.stats.count, 1)
        calls = f" (x{each:.3g})" if each > 1 else ""
        named.append(("  " * len(action.path) + action.path[-1] + calls, action.stats))
    named += [
        ("  resolve()", summary.resolve),
        ("lateness", summary.lateness),
        (Styled("latency", "bold"), summary.latency),
        ("idle", summary.idle),
    ]
    names = ("Action", *_FIGURES, "Count", "Failed")
    rows: list[list[str]] = [[Styled(name, "dim") for name in names]]
    for name, stats in named:
        if stats:
            times = (getattr(stats, figure.lower()) for figure in _FIGURES)
            rows.append(
                [name, *map(seconds, times), f"{stats.count:,}", failed_count(stats.failed)]
            )
    yield from columns(rows, indent=2, right=range(1, 10), spare=(3, 7, 1, 5, 6))
    if hidden := len(summary.actions) - len(actions):
        yield (f"    and {counted(hidden, 'more action')}, which 'task detailed' shows",)


def _load(result: WorkloadResult, summary: Summary) -> Iterator[Line]:
    for step in result.steps:
        if step.schedule.warmup:
            failed = f", {step.failed:,} failed" if step.failed else ""
            text = f"{counted(step.finished, 'iteration')}{failed}, left out of the verdict"
            yield from _fact("Warm-up", text)
            for reason in step_notes.reasons(step):
                yield from _fact("", shortened(reason, 600), "yellow")
    steps = [step for step in result.steps if step.counted]
    if summary.iterations:
        text = f"{counted(summary.iterations, 'iteration')} in {seconds(summary.seconds)}"
        text += f", {figures.rate(summary.throughput)}{' successful' if summary.failed else ''}"
        workers = max((step.workers for step in steps), default=0)
        yield from _fact("Load", f"{text}, on {counted(workers, 'worker')}" if workers else text)
    for step in steps:
        yield from _rate(step)
    if pause := step_notes.pause(result.steps):
        yield from _fact("Paused", pause, "yellow")
    if summary.resolve and summary.duration:
        part, total = summary.resolve, summary.duration
        share = figures.share(part.mean * part.count, total.mean * total.count)
        yield from _fact("resolve()", f"{share} of the total went to deferred values")
    set_up = sum(each.setup.finished_at - each.setup.started_at for each in result.contexts)
    spent = {"set-up": set_up, "resolution": result.resolution_seconds}
    spent["cleanup"] = result.cleanup_seconds
    if notable := [f"{name} {seconds(time)}" for name, time in spent.items() if time >= 0.05]:
        yield from _fact("Untimed", ", ".join(notable))
    for hook in result.hooks:
        statuses = Counter(run.status for run in hook.runs)
        tally = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
        yield from _fact("Hook", f"{hook.hook.action}: {tally or 'never triggered'}")


def _rate(step: LoadStep) -> Iterator[Line]:
    if step.asked_rate is not None and step.achieved_rate is not None:
        asked, achieved = figures.rate(step.asked_rate), figures.rate(step.achieved_rate)
        short = step.achieved_rate < 0.95 * step.asked_rate and not step.schedule.poisson
        yield from _fact("Rate", f"{asked} asked, {achieved} achieved", "yellow" if short else "")
    for name, text in step_notes.warnings(step):
        yield from _fact(name, text, "yellow")


def _search(result: WorkloadResult) -> Iterator[Line]:
    names = ("Step", "Asked", "Achieved", "Median", "p95", "Count", "Failed", "SLA")
    rows: list[list[str]] = [[Styled(name, "dim") for name in names]]
    probes = [step for step in result.steps if step.schedule.probe]
    for step in probes:
        stats = step.summary and (step.summary.latency or step.summary.duration)
        times = [seconds(stats.median), seconds(stats.p95)] if stats else ["", ""]
        rates = [
            figures.rate(rate) if rate else "" for rate in (step.asked_rate, step.achieved_rate)
        ]
        verdict = Styled("held", "green") if step.passed else Styled("lacked data", "yellow")
        if step.broken:
            verdict = Styled(f"broke {', '.join(step.broken)}", "red")
        number = f"{len(rows)}{'*' if step.counted else ' '}"
        counts = [f"{step.finished:,}", failed_count(step.failed)]
        rows.append([number, *rates, *times, *counts, verdict if step.criteria else "cut short"])
    if len(rows) > 1:
        yield from columns(rows, indent=2, right=range(7), spare=(3, 5))
        yield (Styled("  * The figures below and the verdict are this step's.", "dim"),)
    for position, step in enumerate(probes, 1):
        for reason in step_notes.reasons(step):
            yield from paragraph([Styled(f"  Step {position}: ", "dim")], shortened(reason, 600))
    if result.conclusion:
        yield from paragraph(["  "], result.conclusion, "bold")


def _errors(result: WorkloadResult, whole: bool, tracebacks: bool) -> Iterator[Line]:
    summary = result.summary or Summary()
    if not summary.failed:
        return
    entry_of = {
        group.first_iteration: f" ({one_line(entry.name)})"
        for entry in entry_figures(result)
        for group in entry.summary.errors
    }
    share = figures.share(summary.failed, summary.iterations)
    yield "  ", Styled(f"Errors: {counted(summary.failed, 'iteration')} ({share})", "bold red")
    groups = summary.errors
    shown = groups if whole else groups[:_MOST_ERROR_KINDS]
    for group in shown:
        where = f"  first in iteration {group.first_iteration:,}"
        where += entry_of.get(group.first_iteration, "")
        if group.where:
            where += f", at {one_line(group.where)}"
        yield f"    {group.count:,} x ", Styled(one_line(group.type), "red"), Styled(where, "dim")
        messages = group.messages if whole else group.messages[:_MOST_MESSAGES]
        for message, count in messages:
            lead = "      " + (f"{count:,} x " if count < group.count else "")
            if message or count < group.count:
                yield from paragraph([lead], message if whole else shortened(message, 600))
        if others := group.count - sum(count for _, count in messages):
            yield (Styled(f"      and {others:,} with other messages", "dim"),)
        if tracebacks and group.traceback:
            yield from paragraph(["      "], group.traceback, "dim")
    if hidden := len(groups) - len(shown):
        yield (f"    and {counted(hidden, 'more kind')}, which 'task detailed' shows",)


def _hook_errors_and_tracebacks(result: WorkloadResult, tracebacks: bool) -> Iterator[Line]:
    """Other errors are among the criteria already, so they are repeated only with a traceback."""
    failures: dict[tuple[str, str], Failure] = {}
    for hook in result.hooks:
        if hook.error:
            failures[f"The trigger {hook.hook.trigger} failed", hook.error.message] = hook.error
        for run in hook.runs:
            if run.error:
                what = f"The hook {hook.hook.action} failed"
                failures.setdefault((what, run.error.message), run.error)
    if tracebacks:
        errors = [result.error, *(each.cleanup and each.cleanup.error for each in result.contexts)]
        failures |= {(error.type, error.message): error for error in errors if error}
    for (what, message), failure in failures.items():
        yield "  ", Styled(one_line(what), "bold red")
        yield from paragraph(["    "], message)
        if tracebacks and failure.traceback:
            yield from paragraph(["    "], failure.traceback, "dim")


def _criteria(result: WorkloadResult) -> Iterator[Line]:
    width = max((len(criterion.name) for criterion in result.criteria), default=0)
    for criterion in result.criteria:
        mark = Styled("PASS", "green") if criterion.success else Styled("FAIL", "bold red")
        yield from paragraph(
            ["  ", mark, "  ", padded(criterion.name, width + 2)], criterion.detail
        )
    if not result.criteria and result.status in LIVE_STATUSES:
        yield ("  Not started yet." if result.status == "init" else "  Still running.",)


def _fact(name: str, text: str, style: str = "") -> Iterator[Line]:
    return paragraph(["  ", Styled(padded(name, 12), "dim")], text, style)
