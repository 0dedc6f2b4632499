"""``pacenote task``."""

import sys
from typing import Any

import click

from pacenote import api, taskfile
from pacenote.cli import options
from pacenote.cli.parsing import Group
from pacenote.cli.terminal import echo
from pacenote.store import Envs

_REPORTING = ("report", "results", "export", "import", "trends", "compare")

task = Group("task", lazy=dict.fromkeys(_REPORTING, "pacenote.cli.reporting"))
COMMANDS = {"task": task}


def task_file(function: Any) -> Any:
    for option in (
        click.argument("listed", required=False),
        click.option("--task", "--filename", "flagged"),
        click.option("--task-args"),
        click.option("--task-args-file"),
        click.option("--only", multiple=True),
        options.env,
    ):
        function = option(function)
    return function


@task.command()
@task_file
def validate(listed: str, flagged: str, task_args: str, task_args_file: str, **rest: Any) -> None:
    args = taskfile.template_args(task_args, task_args_file)
    api.check_task(listed or flagged, args=args, **rest)
    echo("Input Task is valid :)")


@task.command()
@task_file
@click.option("--tag", "tags", cls=options.Several)
@click.option("--seed", type=int)
@click.option("--workers", type=int)
@click.option("--ray")
@click.option("--abort-on-sla-failure", is_flag=True)
def start(listed: str, flagged: str, task_args: str, task_args_file: str, **rest: Any) -> None:
    args = taskfile.template_args(task_args, task_args_file)
    run = api.run_task(listed or flagged, args=args, **rest)
    Envs().set_default("task", run.uuid)
    for each in run.workloads:
        echo(f"{each.workload.scenario}: {each.status} {each.error or ''}")
        for line in (*each.resolutions, each.summary, *each.leftovers, *each.criteria):
            echo(f"  {line}")
    echo(f"Task {run.uuid}: {run.task.status}")
    sys.exit(0 if run.passed else 2)
