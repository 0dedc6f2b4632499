"""The ``task`` commands that read or change stored runs."""

import sys
from typing import Any

import click
from msgspec.structs import asdict

from pacenote import api
from pacenote._core.records.results import LIVE_STATUSES, STATUSES, TaskResult, WorkloadResult
from pacenote._core.reports import figures
from pacenote.cli import cleanup_output, logs, options, outcome
from pacenote.cli.layout import boxed
from pacenote.cli.parsing import Command, ListOption
from pacenote.cli.story_output import story_lines
from pacenote.cli.terminal import Styled, echo, echo_json, program, show
from pacenote.errors import PacenoteError

_HIGHEST_EXIT_CODE = 255


@click.command("list", cls=Command)
@options.env
@click.option("--all-envs", "--all-deployments", is_flag=True, help="Not only the current env's.")
@click.option(
    "--status",
    type=click.Choice(STATUSES, case_sensitive=False),
    metavar="STATUS",
    help="Only those that are running, finished, aborted or crashed.",
)
@click.option(
    "--tag", "tags", cls=ListOption, metavar="TAG...", help="Only those with any of these tags."
)
@options.since
@click.option("--uuids-only", is_flag=True, help="Print one id on each line.")
@options.as_json
def list_(
    env: str | None,
    all_envs: bool,
    status: str | None,
    tags: tuple[str, ...],
    since: str | None,
    uuids_only: bool,
    as_json: bool,
) -> None:
    """List the stored tasks, oldest first."""
    matching = api.list_tasks(status=status, tags=tags, since=since)
    name = None if all_envs else env or api.current_env()
    chosen = api.get_env(name).uuid if name else None
    tasks = [task for task in matching if chosen in (None, task.env_uuid)]
    if as_json:
        echo_json([_task_data(task) for task in tasks])
    elif uuids_only:
        show([task.uuid] for task in tasks)
    else:
        if tasks:
            header = ("UUID", "Environment", "Created at", "Load duration", "Status", "Tag(s)")
            boxed(header, map(_task_row, tasks))
        elif status or tags or since:
            echo("There are no tasks that match.")
        else:
            echo(f"There are no tasks. Run one with '{program()} task start FILE'.")
        if others := len(matching) - len(tasks):
            echo(Styled(f"--all-envs shows {others:,} more.", "dim"), err=True)


@click.command()
@options.task_id
@options.as_json
def status(uuid: str, as_json: bool) -> None:
    """Print a task's status."""
    task = api.load_run(uuid).task
    if as_json:
        echo_json(_task_data(task))
    else:
        echo(outcome.status_line(task))


@click.command(cls=Command)
@options.task_id
@click.option(
    "--filter-by",
    "filters",
    cls=ListOption,
    metavar="FILTER...",
    help="sla-failures, or scenario=NAME[,NAME].",
)
@click.option("--iterations-data", is_flag=True, help="Add the times of every iteration.")
@click.option("--tracebacks", is_flag=True, help="Add a traceback for each kind of error.")
@options.as_json
def detailed(
    uuid: str, filters: tuple[str, ...], iterations_data: bool, tracebacks: bool, as_json: bool
) -> None:
    """Show a task's input and results in full, even while it runs."""
    run = api.load_run(uuid)
    numbered = _filtered(run.workloads, filters)
    if as_json:
        workloads = [{**asdict(it), "stories": run.stories(it)} for _, it in numbered]
        echo_json({"task": run.task, "workloads": workloads})
        return
    echo(outcome.status_line(run.task))
    total, tracebacks = len(run.workloads), tracebacks or logs.debugging()
    for number, result in numbered:
        show(
            outcome.workload_lines(
                run.task, result, number, total, whole=True, tracebacks=tracebacks
            )
        )
        show(story_lines(run.stories(result), result))
        if iterations_data:
            _show_iterations(run, result)
    show(outcome.task_lines(run.task, run.workloads))


@click.command("sla-check")
@options.task_id
@options.as_json
def sla_check(uuid: str, as_json: bool) -> None:
    """List a task's criteria. Exits with the number that failed."""
    run = api.load_run(api.get_task(uuid, strict=True).uuid)
    rows = [
        [result.workload.scenario, result.position, each.name, each.success, each.detail]
        for result in run.workloads
        for each in sorted(result.criteria, key=lambda criterion: criterion.name)
    ]
    if error := run.task.error:
        rows.append(["", 0, "something_went_wrong", False, error.message])
    if rows and not run.passed and all(row[3] for row in rows):
        # What has been judged so far is no verdict on a task that is running or was cut short.
        rows.append(["", 0, "task_status", False, f"The task's status is {run.task.status}."])
    failed = sum(not row[3] for row in rows)
    for row in rows:
        row[3] = Styled("PASS", "green") if row[3] else Styled("FAIL", "bold red")
    judged = bool(rows)
    rows += [
        [each.workload.scenario, each.position, "available", Styled("SKIP", "yellow"), each.reason]
        for each in run.task.skipped
    ]
    header = ("benchmark", "pos", "criterion", "status", "detail")
    if as_json:
        plain = ([str(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
        echo_json([dict(zip(header, row, strict=True)) for row in plain])
    else:
        boxed(header, rows)
    sys.exit(min(failed, _HIGHEST_EXIT_CODE) if judged else 2)


@click.command()
@options.task_id
def use(uuid: str) -> None:
    """Make a task the current one. Commands take it when none is named."""
    uuid = api.get_task(uuid).uuid
    api.use_task(uuid)
    echo(f"Using task: {uuid}")


@click.command()
@options.task_id
@click.option("--soft", is_flag=True, help="Let the workloads under way finish first.")
def abort(uuid: str, soft: bool) -> None:
    """Stop a running task, and wait for its cleanup."""
    echo(outcome.status_line(api.abort_task(uuid, soft=soft)))


@click.command(cls=Command)
@options.task_ids
@click.option("--env", "--deployment", "env", metavar="NAME", help="Use this env's credentials.")
@click.option("--dry-run", is_flag=True, help="List what is left, and delete nothing.")
@click.option("--forget", is_flag=True, help="Give up on what still cannot be deleted.")
@options.as_json
def cleanup(uuids: list[str], env: str | None, dry_run: bool, forget: bool, as_json: bool) -> None:
    """Delete the resources that tasks left behind.

    With no id, those of every task that has ended. Exits with 1 if anything is still left, or if
    a task that is named was imported without finishing its cleanup.
    """
    if forget and (dry_run or not uuids):
        raise click.UsageError("--forget needs a task's id, and no --dry-run.")
    options.load_plugins()
    with cleanup_output.CleanupDisplay() as display:
        done = api.clean_up(*uuids, env=env, dry_run=dry_run, forget=forget, observer=display)
    if as_json:
        echo_json(cleanup_output.cleanup_data(done))
    else:
        show(cleanup_output.cleanup_lines(done, dry_run=dry_run))
    left = any(each.leftovers for each in done)
    if forget and left:
        echo("The ledger has forgotten those. Delete by hand any that exist.", err=True)
    elif not dry_run and (left or (uuids and any(each.no_ledger for each in done))):
        sys.exit(1)


@click.command(cls=Command)
@options.task_ids
@click.option("--force", is_flag=True, help="Abort a running task first.")
def delete(uuids: list[str], force: bool) -> None:
    """Delete tasks and their results. One that left resources behind is kept."""
    if not uuids:
        raise click.UsageError("Name the tasks to delete.")
    errors = []
    for uuid in dict.fromkeys([api.get_task(uuid, strict=True).uuid for uuid in uuids]):
        try:
            api.delete_task(uuid, force=force)
            echo(f"Deleted task {uuid}")
        except PacenoteError as error:
            errors.append(str(error))
    if errors:
        raise PacenoteError("\n".join(errors))


@click.command(cls=Command)
@click.option("--keep", type=click.IntRange(0), metavar="N", help="Spare the latest N.")
@click.option("--older-than", metavar="AGE", help="Spare those that are younger, such as 30d.")
@click.option(
    "--tag", "tags", cls=ListOption, metavar="TAG...", help="Only tasks with all of these tags."
)
@click.option("--env", "--deployment", "env", metavar="NAME", help="Only this env's tasks.")
@click.option("--dry-run", is_flag=True, help="Count them, and delete nothing.")
@options.as_json
def prune(as_json: bool, **arguments: Any) -> None:
    """Delete old tasks of every env, and give their room back to the disk.

    A task that is running, or that left resources behind, is kept.
    """
    if arguments["keep"] is None and arguments["older_than"] is None:
        raise click.UsageError("Give --keep N, --older-than AGE, or both.")
    pruned = api.prune_tasks(**arguments)
    if as_json:
        echo_json(pruned)
        return
    tasks = figures.counted(len(pruned.deleted), "task")
    if arguments["dry_run"]:
        echo(f"Would delete {tasks}, and keep {pruned.kept:,}.")
    else:
        echo(f"Deleted {tasks}, kept {pruned.kept:,}, and freed {figures.size(pruned.freed)}.")
    if pruned.unfinished:
        tasks = figures.counted(len(pruned.unfinished), "old task")
        echo(f"Spared {tasks} with resources left. To finish: {program()} task cleanup")


def _task_row(task: TaskResult) -> list[str]:
    live = task.status in LIVE_STATUSES
    return [
        task.uuid,
        task.env_name,
        figures.moment(task.created_at),
        f"{task.load_seconds:.3f}",
        Styled(task.status, "cyan" if live else "green" if task.passed else "red"),
        ", ".join(f"'{tag}'" for tag in task.tags),
    ]


def _task_data(task: TaskResult) -> dict[str, Any]:
    return {
        "uuid": task.uuid,
        "title": task.title,
        "source": task.source,
        "env_name": task.env_name,
        "env_uuid": task.env_uuid,
        "targets": task.targets,
        "created_at": figures.moment(task.created_at, "T"),
        "load_duration": task.load_seconds,
        "status": task.status,
        "passed": task.passed,
        "skipped": [
            {"scenario": each.workload.scenario, "reason": each.reason} for each in task.skipped
        ],
        "tags": task.tags,
        "seed": task.seed,
    }


def _filtered(
    results: list[WorkloadResult], filters: tuple[str, ...]
) -> list[tuple[int, WorkloadResult]]:
    scenarios: set[str] = set()
    for text in filters:
        key, _, names = text.partition("=")
        if key in ("scenario", "scenarios") and names:
            scenarios.update(name.strip() for name in names.split(","))
        elif text != "sla-failures":
            raise click.UsageError(
                f"--filter-by takes sla-failures or scenario=NAME, not {text!r}."
            )
    return [
        (number, result)
        for number, result in enumerate(results, 1)
        if (not scenarios or scenarios.intersection(result.workload.names))
        and not (result.passed and "sla-failures" in filters)
    ]


def _show_iterations(run: api.Run, result: WorkloadResult) -> None:
    from pacenote._core.reports import action_columns

    samples, ran = run.samples(result), result.summary.actions if result.summary else ()
    paths, others = action_columns.split((each for each in ran if len(each.path) == 1), most=50)
    rows = []
    for batch in samples.batches():
        actions, rest = [], action_columns.by_row(batch, others)
        for path in paths:
            calls = batch.action(path).per_iteration()
            actions.append(dict(zip(calls.row.tolist(), calls.duration.tolist(), strict=True)))
        for row, (number, total) in enumerate(
            zip(batch.number.tolist(), batch.duration, strict=True)
        ):
            times = [f"{each[row]:.6f}" if row in each else "" for each in actions]
            if others:
                times.append(", ".join(f"{k} {v:.6f}" for k, v in rest.get(row, {}).items()))
            entry = [batch.entries[batch.entry[row]]] if batch.entries else []
            rows.append([number, *entry, f"{total:.6f}", *times])
    rows.sort(key=lambda row: row[0])
    echo()
    entry = ["entry"] if result.entries else []
    header = ["iteration", *entry, "duration", *(path[0] for path in paths)]
    boxed([*header, "others"] if others else header, rows)
