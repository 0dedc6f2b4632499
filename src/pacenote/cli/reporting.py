"""The ``task`` commands that turn results into reports, files and comparisons."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pacenote import api
from pacenote._core.printing import printable, unguarded
from pacenote._core.reports.files import Pieces, write_to
from pacenote.cli import layout, options
from pacenote.cli.parsing import Command, ListOption
from pacenote.cli.terminal import Line, Styled, echo, one_line, show
from pacenote.errors import PacenoteError
from pacenote.exporter import Results

if TYPE_CHECKING:
    from pacenote._core.reports.compare.comparison import Comparison
    from pacenote._core.reports.exporting import Exported

_EXIT_CODES = {"ok": 0, "regression": 2, "failed": 2, "inconclusive": 3}
_COLOURS = {
    **dict.fromkeys(("ok", "improvement"), "green"),
    **dict.fromkeys(("inconclusive", "within noise", "hiccup", "too noisy"), "yellow"),
    **dict.fromkeys(("regression", "failed"), "red"),
}

_out = click.option("--out", metavar="FILE", help="Write here, and not to standard output.")
_open = click.option("--open", "browse", is_flag=True, help="Open the file in a browser.")
_every_task = click.option(
    "--env",
    "--deployment",
    "env",
    metavar="NAME",
    help="Take every task that ran on this env, or look there for the tags that are named.",
)


@click.command(cls=Command)
@options.task_ids
@click.option("--tasks", "more", cls=ListOption, hidden=True)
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
    kind = _one_format({"html": html, "json": as_json, "junit-xml": junit}) or "html"
    deliver(kind, _runs([*uuids, *more], env), out, browse, env)


@click.command(cls=Command)
@options.task_ids
@click.option(
    "--type",
    "kind",
    required=True,
    metavar="NAME",
    help="html, json, junit-xml, csv, openmetrics, old-json-results, trends-html, or a plugin's.",
)
@click.option("--to", "--out", "to", metavar="WHERE", help="A file, or what the exporter takes.")
@_every_task
@options.labels
def export(
    uuids: list[str], kind: str, to: str | None, env: str | None, labels: dict[str, str]
) -> None:
    """Pass tasks, each given by id, tag or exported JSON file, to an exporter."""
    options.load_plugins()
    exported = api.export(*_runs(uuids, env), kind=kind, to=to, labels=labels, env=env)
    _hand_over(exported, browse=False)


@click.command(cls=Command)
@options.task_ids
@click.option("--tasks", "more", cls=ListOption, hidden=True)
@click.option(
    "--tag",
    "tags",
    cls=ListOption,
    metavar="TAG...",
    help="Take every task that has all of these tags.",
)
@_every_task
@options.since
@_out
@_open
@click.option("--html-static", "--html", is_flag=True, expose_value=False, help="As by default.")
def trends(
    uuids: list[str],
    more: tuple[str, ...],
    tags: tuple[str, ...],
    env: str | None,
    since: str | None,
    out: str | None,
    browse: bool,
) -> None:
    """Chart how each workload moved over the given tasks and files, or over all stored tasks."""
    _require_file(out, browse)
    _hand_over(api.trends(*uuids, *more, tags=tags, env=env, since=since, to=out), browse)


@click.command("import", cls=Command)
@click.argument("listed", required=False, metavar="[FILE]", type=click.Path())
@click.option("--file", "flagged", type=click.Path(), help="The same as FILE.")
@click.option("--tag", "tags", cls=ListOption, metavar="TAG...", help="Add these tags.")
@click.option("--env", "--deployment", "env", metavar="NAME", help="File the tasks under this env.")
def import_(listed: str | None, flagged: str | None, tags: Sequence[str], env: str | None) -> None:
    """Store the tasks of a JSON report that Rally or Pacenote wrote."""
    if not (name := options.one_of("file", listed, flagged)):
        raise click.UsageError("Name the file to import.")
    for task in api.import_tasks(name, tags=tags, env=env):
        echo(f"Task UUID: {task.uuid}.")


def _percentage(ctx: click.Context, param: click.Parameter, text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+ ?%?", text):
        raise click.BadParameter(f"{text!r} is not a percentage, such as 10 or 2.5%.")
    return float(text.removesuffix("%")) / 100


@click.command(cls=Command)
@click.argument("base")
@click.argument("new")
@click.option(
    "--threshold",
    default="10",
    metavar="PERCENT",
    callback=_percentage,
    help="The smallest change that counts as a regression. By default 10.",
)
@options.only
@click.option("--markdown", is_flag=True, help="Write Markdown.")
@click.option("--html", is_flag=True, help="Write one HTML file.")
@options.as_json
@click.option(
    "--out", metavar="FILE", help="Write here too: HTML, JSON or else Markdown, by its ending."
)
def compare(
    base: str,
    new: str,
    threshold: float,
    only: tuple[str, ...],
    out: str | None,
    as_json: bool,
    **formats: bool,
) -> None:
    """Tell whether NEW is worse than BASE. Each is an id, a tag or an exported JSON file.

    Exits with 0 if every workload of BASE was compared and held, with 2 on a regression or a new
    failure, and otherwise with 3.
    """
    kind = _one_format({**formats, "json": as_json})
    found = api.compare(base, new, threshold=threshold, only=only, to=out, kind=kind)
    if out:
        echo(f"Wrote {Path(out).expanduser().absolute()}", err=True)
    if out or not kind:
        show(_comparison_lines(found))
    else:
        _print([api.format_comparison(found, kind)])
    sys.exit(_EXIT_CODES[found.verdict])


def _comparison_lines(found: "Comparison") -> Iterator[Line]:
    """The verdict is last, where a log ends."""
    from pacenote._core.reports.compare import text

    yield "Base: ", one_line(text.described(found.base))
    yield "New:  ", one_line(text.described(found.new))
    for workload in found.workloads:
        yield ()
        verdict = Styled(workload.verdict, _COLOURS[workload.verdict])
        yield Styled(one_line(text.heading(workload)), "bold"), "  ", verdict
        rows = [
            (*cells, Styled(last, _COLOURS.get(last, "dim")))
            for *cells, last in text.rows(workload)
        ]
        head = [Styled(name, "dim") for name in text.HEADINGS]
        yield from layout.columns([head, *rows] if rows else [], indent=2, right=range(2, 6))
        for note in text.notes(workload):
            yield from layout.paragraph(["  ", Styled("Note: ", "yellow")], note)
    yield ()
    for note in found.notes:
        yield from layout.paragraph([Styled("Note: ", "yellow")], note)
    for reason in text.not_compared(found):
        yield from layout.paragraph([Styled("Not compared: ", "yellow")], reason)
    for failure in found.failures:
        yield from layout.paragraph([Styled("Failed: ", "red")], failure)
    yield from layout.paragraph([], text.headline(found), f"bold {_COLOURS[found.verdict]}")


def _one_format(flags: dict[str, bool]) -> str | None:
    chosen = [name for name, given in flags.items() if given]
    if len(chosen) > 1:
        raise click.UsageError(f"Choose one format, not {' and '.join(chosen)}.")
    return chosen[0] if chosen else None


def _runs(names: Sequence[str], env: str | None) -> Sequence[Results | str]:
    """The runs that are named; else all that ran on ``env``; else the current one."""
    return names or (api.find_runs(env=env) if env else [options.current_task()])


def deliver(
    kind: str,
    runs: Sequence[Results | str],
    to: str | None = None,
    browse: bool = False,
    env: str | None = None,
) -> None:
    """Export the runs, and print the result or where it went."""
    _require_file(to, browse)
    _hand_over(api.export(*runs, kind=kind, to=to, env=env), browse)


def _require_file(to: str | None, browse: bool) -> None:
    if browse and not to:
        raise click.UsageError("--open needs a file to open. Name one with --out.")


def _hand_over(made: "Exported", browse: bool) -> None:
    _print(made.printed)
    for path in made.files:
        echo(f"Wrote {path}", err=True)
    if browse and made.url:
        import webbrowser

        webbrowser.open_new_tab(made.url)


def _print(pieces: Pieces) -> None:
    if sys.stdout.isatty():
        for piece in pieces:
            text = piece if isinstance(piece, str) else piece.decode(errors="replace")
            unguarded(sys.stdout).write(printable(text))
        return
    try:
        write_to(sys.stdout.buffer, pieces)
    except OSError as error:
        raise PacenoteError(f"Cannot write to standard output: {error.strerror}.") from error
