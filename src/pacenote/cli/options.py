"""Options that several commands share.

Each decorator takes every spelling that Rally's scripts use, and passes the command one value.
A command that has a ``ListOption`` option must be made with ``cls=Command``.
"""

import functools
import os
from collections.abc import Callable
from typing import Any

import click

from pacenote import api
from pacenote.cli.parsing import ListOption
from pacenote.errors import PacenoteError

Function = Callable[..., Any]


def _complete_task(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    return [task.uuid for task in api.list_tasks() if task.uuid.startswith(typed)]


def _complete_env(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    return [env.name for env in api.list_envs() if env.name.startswith(typed)]


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
env = click.option(
    "--env",
    "--deployment",
    "env",
    metavar="NAME",
    shell_complete=_complete_env,
    help="The env's name or id, if not the current.",
)
since = click.option(
    "--since",
    metavar="WHEN",
    help="Only those that started within an age, such as 30d, or since a date in UTC.",
)
only = click.option(
    "--only",
    multiple=True,
    metavar="PATTERN",
    help="Only the workloads whose scenario, title or tag matches. May be repeated.",
)

skip_unavailable = click.option(
    "--skip-unavailable",
    is_flag=True,
    help="Leave out the workloads that need what the env or this installation lacks.",
)


def _labels(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for name, equals, value in (text.partition("=") for text in given):
        if not equals:
            raise click.BadParameter(f"{name!r} is not NAME=VALUE, such as probe=boot.")
        if labels.setdefault(name, value) != value:
            raise click.BadParameter(f"{name!r} is given two values.")
    return labels


labels = click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_labels,
    help="A label for every series of the run's metrics. May be repeated.",
)


def plugin_paths() -> list[str]:
    """Those of ``--plugin-paths``, and those of the environment variable."""
    given = click.get_current_context().find_root().params["plugin_paths"]
    variable = os.environ.get("PACENOTE_PLUGIN_PATHS") or os.environ.get("RALLY_PLUGIN_PATHS", "")
    paths = (path.strip() for joined in (*given, variable) for path in joined.split(","))
    return [path for path in paths if path]


def load_plugins() -> None:
    """Import the user's plugins. Commands that only read the store do without them."""
    api.load_plugins(*plugin_paths())


def _uuid_option(**settings: Any) -> Callable[[Function], Function]:
    text = "The same as UUID: an id, the start of one, or a tag for its latest run in the env."
    return click.option("--uuid", "flagged", shell_complete=_complete_task, help=text, **settings)


def task_ids(function: Function) -> Function:
    """Passes ``uuids``: the ids given by position or after ``--uuid``, which may be none."""

    @click.argument("listed", nargs=-1, metavar="[UUID]...", shell_complete=_complete_task)
    @_uuid_option(cls=ListOption, metavar="UUID...")
    @functools.wraps(function)
    def command(listed: tuple[str, ...], flagged: tuple[str, ...], **others: Any) -> Any:
        return function(uuids=list(dict.fromkeys([*listed, *flagged])), **others)

    return command


def task_id(function: Function) -> Function:
    """Passes ``uuid``: the id given by position or after ``--uuid``, or else the current task's."""

    @click.argument("listed", required=False, metavar="[UUID]", shell_complete=_complete_task)
    @_uuid_option(metavar="UUID")
    @functools.wraps(function)
    def command(listed: str | None, flagged: str | None, **others: Any) -> Any:
        uuid = one_of("task", listed, flagged)
        return function(uuid=current_task() if uuid is None else uuid, **others)

    return command


def env_name(function: Function) -> Function:
    """Passes ``name``: that of an env, given by position or after a flag, or else None."""

    @click.argument("listed", required=False, metavar="[NAME]", shell_complete=_complete_env)
    @env
    @functools.wraps(function)
    def command(listed: str | None, env: str | None, **others: Any) -> Any:
        return function(name=one_of("env", listed, env), **others)

    return command


def one_of(what: str, listed: str | None, flagged: str | None) -> str | None:
    """A value that may be given by position or after a flag."""
    if listed is not None and flagged is not None and listed != flagged:
        raise click.UsageError(f"Name one {what}, not both {listed!r} and {flagged!r}.")
    return flagged if listed is None else listed


def current_task() -> str:
    if uuid := api.current_task():
        return uuid
    raise PacenoteError(
        "No task is named, and there is no current one.",
        hint="Give its id, which 'task list' shows, or choose one with 'task use'.",
    )
