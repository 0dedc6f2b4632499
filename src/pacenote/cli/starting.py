"""The ``task`` commands that check or run a task: start, validate, resolve, restart and schema."""

import functools
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import click

from pacenote import api
from pacenote._core import masking
from pacenote._core.records.results import Skipped
from pacenote._core.reports.figures import counted
from pacenote.cli import logs, options, outcome, terminal
from pacenote.cli.attempt import attempt
from pacenote.cli.options import Function
from pacenote.cli.parsing import Command, ListOption
from pacenote.cli.progress import Activity, ProgressDisplay
from pacenote.cli.resolutions import resolution_lines
from pacenote.cli.terminal import Line, Styled, echo, echo_json, program, show
from pacenote.errors import PacenoteError, StoreError

_FILE = click.Path(readable=False, allow_dash=True)


def _task_file(function: Function) -> Function:
    """Passes ``task``, the file's name, and ``args``, the variables of its template."""

    @click.argument("listed", required=False, metavar="FILE", type=_FILE)
    @click.option("--task", "--filename", "flagged", type=_FILE, help="The same as FILE.")
    @click.option("--task-args", metavar="TEXT", help="Template variables: JSON, YAML or a=1,b=x.")
    @click.option("--task-args-file", type=_FILE, help="A file of those. --task-args wins over it.")
    @options.env
    @options.only
    @options.skip_unavailable
    @functools.wraps(function)
    def command(
        listed: str | None,
        flagged: str | None,
        task_args: str | None,
        task_args_file: str | None,
        **others: Any,
    ) -> None:
        file = options.one_of("task file", listed, flagged)
        tags = others.get("tags", ())
        if file is None and len(tags) > 1 and os.path.isfile(tags[-1]):
            *others["tags"], file = tags  # "--tag nightly task.yaml"
        if file is None:
            raise click.UsageError("Name a task file, or - for standard input.")
        attempt.source, attempt.tags, attempt.env = file, others.get("tags", ()), others["env"]
        attempt.labels = others.get("labels")
        if others.get("no_use") is False:
            attempt.use(None)  # even a kill from here on leaves no earlier task current
        args = api.template_args(task_args, task_args_file)
        options.load_plugins()
        function(task=file, args=args, **others)

    return command


def _run_options(function: Function) -> Function:
    for option in (
        click.option("--no-use", is_flag=True, help="Do not make it the current task."),
        options.labels,
        click.option(
            "--metrics", metavar="HOST:PORT", help="Serve Prometheus metrics there while it runs."
        ),
        click.option("--ray", metavar="ADDRESS", help="Run the workers on this Ray cluster."),
        click.option(
            "--workers",
            type=click.IntRange(1),
            metavar="N",
            help="How many worker processes. By default, up to one for each core.",
        ),
        click.option(
            "--seed",
            type=click.IntRange(0),
            metavar="N",
            help="Repeat a run's choice of users, rows and arrivals.",
        ),
        click.option("--trace", is_flag=True, help="Send a W3C traceparent for each iteration."),
        click.option("--abort-on-sla-failure", is_flag=True, help="Stop at the first failed SLA."),
        click.option("--tag", "tags", cls=ListOption, metavar="TAG...", help="Tags for the run."),
    ):
        function = option(function)
    return function


@click.command(cls=Command)
@_task_file
@_run_options
def start(**arguments: Any) -> None:
    """Run a task file. Exits with 0 if it passed and 2 if it failed."""
    _run(api.run_task, **arguments)


@click.command(cls=Command)
@options.task_id
@click.option("--scenario", "scenarios", cls=ListOption, metavar="NAME...", help="Only these.")
@options.env
@options.only
@options.skip_unavailable
@_run_options
def restart(uuid: str, scenarios: tuple[str, ...], **arguments: Any) -> None:
    """Run a stored task again, as a new task."""
    attempt.restart_of, attempt.tags, attempt.env = uuid, arguments["tags"], arguments["env"]
    attempt.labels = arguments["labels"]
    attempt.use(None)
    options.load_plugins()
    same_plugins = not options.plugin_paths()
    _run(api.restart_task, uuid=uuid, scenarios=scenarios, same_plugins=same_plugins, **arguments)


@click.command(cls=Command)
@_task_file
def validate(**arguments: Any) -> None:
    """Check a task file and its resources. Creates nothing."""
    with _CheckDisplay():
        checked = api.check_task(**arguments)
    inexact = [
        resolution
        for previews in checked.previews
        for resolution in previews
        if any(match.how != "exact" for match in resolution.matches)
    ]
    show(resolution_lines(list({repr(each.spec): each for each in inexact}.values())))
    show(_skipped_lines(checked.skipped))
    counts = counted(len(checked.plans), "workload")
    counts += f", and {len(checked.skipped):,} skipped" if checked.skipped else ""
    echo(Styled("The task is valid", "green"), f": {counts}.")


@click.command(cls=Command)
@_task_file
@options.as_json
def resolve(as_json: bool, **arguments: Any) -> None:
    """Show what each argument would resolve to. Creates nothing."""
    with _CheckDisplay():
        checked = api.check_task(**arguments)
    pairs = list(zip(checked.plans, checked.previews, strict=True))
    if as_json:
        echo_json(
            [
                {
                    "scenario": plan.workload.scenario,
                    "subtask": plan.subtask,
                    "position": plan.position,
                    "resolutions": previews,
                }
                for plan, previews in pairs
            ]
            + [
                {
                    "scenario": each.workload.scenario,
                    "subtask": each.subtask,
                    "position": each.position,
                    "resolutions": [],
                    "skipped": masking.mask(each.reason),
                }
                for each in checked.skipped
            ]
        )
        return
    for number, (plan, previews) in enumerate(pairs, 1):
        title = masking.mask(checked.task.subtasks[plan.subtask].title)
        show([outcome.heading(number, len(pairs), plan.workload, title)])
        nothing = [[Styled("  No argument names a resource.", "dim")]]
        show(resolution_lines(previews, whole=True) if previews else nothing)
    show(_skipped_lines(checked.skipped))


def _skipped_lines(skipped: Sequence[Skipped]) -> Iterator[Line]:
    return outcome.skipped_lines(
        (each.workload.scenario, masking.mask(each.reason)) for each in skipped
    )


@click.command()
def schema() -> None:
    """Print a JSON Schema of task files, for editors."""
    options.load_plugins()
    echo_json(api.task_schema())


def _run(function: Callable[..., api.Run], no_use: bool, **arguments: Any) -> None:
    control = api.Control()

    def leave_at_once() -> None:
        with suppress(OSError):
            finish = f"To finish the cleanup:\n  {program()} task cleanup {control.task}"
            terminal.print_from_signal_handler(f"Stopped at once. {finish if control.task else ''}")
        os._exit(128 + signal.SIGINT)

    try:
        with (
            _TaskDisplay(control, use=not no_use) as display,
            control.catching_signals(leave_at_once),
        ):
            run = function(**arguments, observer=display, control=control)
    except PacenoteError as error:
        if control.signal:
            error.exit_code = 128 + control.signal
        raise
    show(outcome.task_lines(run.task, run.workloads))
    run.close()
    sys.exit(128 + control.signal if control.signal else 0 if run.passed else 2)


class _CheckDisplay(ProgressDisplay):
    def __init__(self) -> None:
        super().__init__()
        self.activities[""] = Activity("Check")  # scripts take what follows "Task" for the id
        self.phase("", "checking")


class _TaskDisplay(_CheckDisplay):
    """Follows a task, and prints each workload's outcome as soon as it is known."""

    _task: api.TaskResult

    def __init__(self, control: api.Control, *, use: bool) -> None:
        super().__init__()
        self._control, self._use = control, use
        self._numbers: dict[str, int] = {}

    def metrics_served(self, url: str) -> None:
        self.later(lambda: echo(Styled(f"Metrics: {url}", "dim")))

    def task_refused(self, task: api.TaskResult) -> None:
        attempt.stored = True
        attempt.use(task.uuid)
        self.later(lambda: echo(outcome.status_line(task)))  # scripts look for its id

    def task_started(self, task: api.TaskResult, workloads: list[api.WorkloadResult]) -> None:
        attempt.stored = True
        self.activities.clear()
        self._task = task
        self._numbers = {each.uuid: number for number, each in enumerate(workloads, 1)}
        lines = [f"Task {task.uuid}: started"]
        if self._use:
            try:
                api.use_task(task.uuid)
                lines.append(Styled(f"Using task: {task.uuid}", "dim"))
            except StoreError as error:
                lines.append(f"It is not the current task. {error}")
        if task.env_name:
            lines.append(Styled(f"Env: {terminal.one_line(task.env_name)}", "dim"))
        if task.skipped:
            count = counted(len(task.skipped), "workload")
            lines.append(Styled(f"Skipping {count} that cannot run here.", "yellow"))
        self.later(lambda: show([line] for line in lines))

    def workload_started(self, workload: api.WorkloadResult) -> None:
        number, total = self._numbers[workload.uuid], len(self._numbers)
        name = "".join(outcome.heading(number, total, workload.workload))
        self.activities[workload.uuid] = Activity(name)

    def workload_finished(self, workload: api.WorkloadResult) -> None:
        del self.activities[workload.uuid]
        number, total = self._numbers[workload.uuid], len(self._numbers)
        lines = outcome.workload_lines(
            self._task, workload, number, total, tracebacks=logs.debugging()
        )
        self.later(lambda: show(lines))

    def task_finished(self, task: api.TaskResult) -> None:
        self.activities[""] = Activity("Task")  # its metrics may wait for a last scrape

    def aborting(self, reason: str) -> None:
        again = " A second Ctrl-C leaves at once." if self._control.signal == signal.SIGINT else ""
        self.later(lambda: echo(Styled(f"{reason} Cleaning up.{again}", "yellow"), err=True))
