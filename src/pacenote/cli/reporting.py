"""The ``task`` commands that turn results into reports, files and comparisons."""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from pacenote.cli import options
from pacenote.cli.terminal import echo, printable, write
from pacenote.errors import NotFound, PacenoteError

if TYPE_CHECKING:
    from pacenote.exporter import Results
    from pacenote.reports.files import Pieces

_out = click.option("--out", metavar="FILE", help="Write here, and not to standard output.")
_open = click.option("--open", "browse", is_flag=True, help="Open the file in a browser.")
_every_task = click.option(
    "--env", "--deployment", "env", metavar="NAME", help="Take every task that ran on this env."
)


@click.command(cls=options.Command)
@options.task_ids(current=False)
@click.option("--tasks", "more", cls=options.Several, hidden=True)
@_out
@_open
@click.option("--html", "--html-static", is_flag=True, help="One HTML file. This is the default.")
@click.option("--json", "as_json", is_flag=True, help="Rally's JSON report, format 1.2.")
@click.option("--junit", is_flag=True, help="JUnit XML.")
@_every_task
def report(
    uuids: list[str],
    more: tuple[str, ...],
    out: str | None,
    browse: bool,
    html: bool,
    as_json: bool,
    junit: bool,
    env: str | None,
) -> None:
    """Write the report of tasks, each given by id, tag or exported JSON file."""
    kind = _one_format({"html": html, "json": as_json, "junit-xml": junit}, "html")
    _export(kind, _runs([*uuids, *more], env, out), out, browse)


@click.command(cls=options.Command)
@options.task_id
def results(uuid: str) -> None:
    """Print a task's workloads and iterations in Rally's old JSON shape."""
    runs = _runs([uuid], None, None)
    for run in runs:
        if run.task.status not in ("finished", "aborted"):
            raise PacenoteError(
                f"Task {run.task.uuid} is {run.task.status}, which this shape cannot say.",
                hint="'task report --json' gives what it has stored, with its status.",
            )
    _export("old-json-results", runs, None)


@click.command(cls=options.Command)
@options.task_ids(current=False)
@click.option(
    "--type",
    "kind",
    required=True,
    metavar="NAME",
    help="html, json, junit-xml, csv, openmetrics, old-json-results, trends-html, or a plugin's.",
)
@click.option("--to", "--out", "to", metavar="WHERE", help="A file, or what the exporter takes.")
@_every_task
def export(uuids: list[str], kind: str, to: str | None, env: str | None) -> None:
    """Pass tasks, each given by id, tag or exported JSON file, to an exporter."""
    _export(kind, _runs(uuids, env, to), to)


def _one_format(flags: dict[str, bool], default: str) -> str:
    chosen = [name for name, given in flags.items() if given]
    if len(chosen) > 1:
        raise click.UsageError(f"Choose one format, not {' and '.join(chosen)}.")
    return chosen[0] if chosen else default


def _runs(names: Sequence[str], env: str | None, out: str | None) -> "list[Results]":
    """The runs that are named; else all that ran on ``env``; else the current one."""
    from pacenote.reports.sources import find_runs, with_tags
    from pacenote.store import Envs, Store

    store = Store()
    if env and not names:
        if runs := with_tags(store, (), Envs().get(env).uuid):
            return runs
        raise NotFound(f"No task has run on the env {env!r}.")
    for name in names:
        if out and os.path.isfile(name) and os.path.isfile(out) and os.path.samefile(name, out):
            raise PacenoteError(f"Writing {out} would destroy the results that it holds.")
    return [run for name in names or [options.current_task()] for run in find_runs(store, name)]


def _export(kind: str, runs: "list[Results]", to: str | None, browse: bool = False) -> None:
    from pacenote.reports import exporting

    if browse and not to:
        raise click.UsageError("--open needs a file to open. Name one with --out.")
    made = exporting.export(exporting.find_exporter(kind), runs, to)
    _print(made.printed)
    for path in made.files:
        echo(f"Wrote {path}", err=True)
    if browse and made.url:
        import webbrowser

        webbrowser.open_new_tab(made.url)


def _print(pieces: "Pieces") -> None:
    from pacenote.reports.files import write_to

    if sys.stdout.isatty():
        for piece in pieces:
            text = piece if isinstance(piece, str) else piece.decode(errors="replace")
            write(sys.stdout, printable(text))
        return
    try:
        write_to(sys.stdout.buffer, pieces)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
    except OSError as error:
        raise PacenoteError(f"Cannot write to standard output: {error.strerror}.") from error


COMMANDS = {"report": report, "results": results, "export": export}
