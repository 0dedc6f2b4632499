"""``pacenote task results``."""

import click

from pacenote import api
from pacenote.cli import options
from pacenote.cli.parsing import Command
from pacenote.cli.reporting import deliver
from pacenote.errors import PacenoteError


@click.command(cls=Command)
@options.task_id
def results(uuid: str) -> None:
    """Print a task's workloads and iterations in Rally's old JSON shape."""
    runs = api.find_runs(uuid)
    for run in runs:
        if run.task.status not in ("finished", "aborted"):
            raise PacenoteError(
                f"Task {run.task.uuid} is {run.task.status}, which this shape cannot say.",
                hint="'task report --json' gives what it has stored, with its status.",
            )
    deliver("old-json-results", runs)
