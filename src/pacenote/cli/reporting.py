"""The ``task`` commands that turn results into reports, files and comparisons."""

import gc
import os
import re
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from pacenote._core.printing import printable, unguarded
from pacenote.cli import layout, options
from pacenote.cli.terminal import Line, Styled, echo, one_line, show
from pacenote.errors import NotFound, PacenoteError

if TYPE_CHECKING:
    from pacenote._core.reports.compare.comparison import Comparison
    from pacenote._core.reports.files import Pieces
    from pacenote.exporter import Results

_EXIT_CODES = {"ok": 0, "regression": 2, "failed": 2, "inconclusive": 3}
_COLOURS = {
    **dict.fromkeys(("ok", "improvement"), "green"),
    **dict.fromkeys(("inconclusive", "within noise", "hiccup", "too noisy"), "yellow"),
    **dict.fromkeys(("regression", "failed"), "red"),
}
_COMPARISON_ENDINGS = {".html": "html", ".htm": "html", ".json": "json"}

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
    options.load_plugins()
    _export(kind, _runs(uuids, env, to), to)


@click.command(cls=options.Command)
@options.task_ids(current=False)
@click.option("--tasks", "more", cls=options.Several, hidden=True)
@click.option(
    "--tag", "tags", cls=options.Several, metavar="TAG...", help="Take every task with these tags."
)
@_every_task
@_out
@_open
@click.option("--html-static", "--html", is_flag=True, expose_value=False, help="As by default.")
def trends(
    uuids: list[str],
    more: tuple[str, ...],
    tags: tuple[str, ...],
    env: str | None,
    out: str | None,
    browse: bool,
) -> None:
    """Chart how each workload moved over the given tasks and files, or over all stored tasks."""
    names = [*uuids, *more]
    runs = _runs(names, None, out) if names else []
    if tags or env or not names:
        runs += _stored(tags, env)
    _export("trends-html", runs, out, browse)


@click.command("import", cls=options.Command)
@click.argument("listed", required=False, metavar="[FILE]", type=click.Path())
@click.option("--file", "flagged", type=click.Path(), help="The same as FILE.")
@click.option("--tag", "tags", cls=options.Several, metavar="TAG...", help="Add these tags.")
@click.option("--env", "--deployment", "env", metavar="NAME", help="File the tasks under this env.")
def import_(listed: str | None, flagged: str | None, tags: Sequence[str], env: str | None) -> None:
    """Store the tasks of a JSON report that Rally or Pacenote wrote."""
    from pacenote._core.reports.importing import read_runs
    from pacenote._core.store import Envs, Store

    if not (name := options.one_of("file", listed, flagged)):
        raise click.UsageError("Name the file to import.")
    found = Envs().get(env) if env else None
    place = {"env_uuid": found.uuid, "env_name": found.name} if found else {}
    with Store() as store:
        for run in read_runs(name):
            uuid = run.save(store, tags=tuple(dict.fromkeys([*run.task.tags, *tags])), **place)
            echo(f"Task UUID: {uuid}.")


def _percentage(ctx: click.Context, param: click.Parameter, text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+ ?%?", text):
        raise click.BadParameter(f"{text!r} is not a percentage, such as 10 or 2.5%.")
    return float(text.removesuffix("%")) / 100


@click.command(cls=options.Command)
@click.argument("base")
@click.argument("new")
@click.option(
    "--threshold",
    default="10",
    metavar="PERCENT",
    callback=_percentage,
    help="The smallest change that counts as a regression. By default 10.",
)
@click.option(
    "--only",
    multiple=True,
    metavar="PATTERN",
    help="Only the workloads whose scenario, title or tag matches. May be repeated.",
)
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
    from pacenote._core.reports.compare import comparison
    from pacenote._core.reports.files import write_file

    implied = _COMPARISON_ENDINGS.get(os.path.splitext(out or "")[1].lower(), "markdown")
    kind = _one_format({**formats, "json": as_json}, implied if out else "")
    found = comparison.compare(_one_run(base, out), _one_run(new, out), threshold, only)
    if out:
        echo(f"Wrote {write_file(out, _written(found, kind))}", err=True)
    if out or not kind:
        show(_comparison_lines(found))
    else:
        _print(_written(found, kind))
    sys.exit(_EXIT_CODES[found.verdict])


def _written(found: "Comparison", kind: str) -> "Pieces":
    import msgspec

    from pacenote._core.reports.compare import text

    if kind == "html":
        from pacenote._core.reports.html.comparison import comparison_page

        return comparison_page(found)
    if kind == "json":
        return [msgspec.json.format(msgspec.json.encode(found), indent=4), "\n"]
    return text.markdown(found)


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
        for note in workload.notes:
            yield from layout.paragraph(["  ", Styled("Note: ", "yellow")], note)
    yield ()
    for note in found.notes:
        yield from layout.paragraph([Styled("Note: ", "yellow")], note)
    for doubt in text.doubts(found):
        yield from layout.paragraph([Styled("Not compared: ", "yellow")], doubt)
    for failure in found.failures:
        yield from layout.paragraph([Styled("Failed: ", "red")], failure)
    yield from layout.paragraph([], text.headline(found), f"bold {_COLOURS[found.verdict]}")


def _one_run(name: str, out: str | None) -> "Results":
    runs = _runs([name], None, out)
    if len(runs) > 1:
        raise PacenoteError(
            f"{name} holds {len(runs)} tasks, and a comparison takes one on each side.",
            hint="Import the file with 'task import', then name one of them by its id.",
        )
    return runs[0]


def _one_format(flags: dict[str, bool], default: str) -> str:
    chosen = [name for name, given in flags.items() if given]
    if len(chosen) > 1:
        raise click.UsageError(f"Choose one format, not {' and '.join(chosen)}.")
    return chosen[0] if chosen else default


def _runs(names: Sequence[str], env: str | None, out: str | None) -> "list[Results]":
    """The runs that are named; else all that ran on ``env``; else the current one."""
    from pacenote._core.reports.sources import find_runs
    from pacenote._core.store import Store

    if env and not names:
        return _stored((), env)
    store = Store()
    for name in names:
        if out and os.path.isfile(name) and os.path.isfile(out) and os.path.samefile(name, out):
            raise PacenoteError(f"Writing {out} would destroy the results that it holds.")
    return [run for name in names or [options.current_task()] for run in find_runs(store, name)]


def _stored(tags: Sequence[str], env: str | None) -> "list[Results]":
    from pacenote._core.reports.sources import with_tags
    from pacenote._core.store import Envs, Store

    if runs := with_tags(Store(), tags, Envs().get(env).uuid if env else None):
        return runs
    found = "No stored task matches." if tags or env else "No task has been run yet."
    raise NotFound(found, hint="'task list' shows them all.")


def _export(kind: str, runs: "list[Results]", to: str | None, browse: bool = False) -> None:
    from pacenote._core.reports import exporting

    if browse and not to:
        raise click.UsageError("--open needs a file to open. Name one with --out.")
    # Iterations unpack into many small objects with no cycles, and scanning them doubles the time.
    gc.set_threshold(1_000_000)
    made = exporting.export(exporting.find_exporter(kind), runs, to)
    _print(made.printed)
    for path in made.files:
        echo(f"Wrote {path}", err=True)
    if browse and made.url:
        import webbrowser

        webbrowser.open_new_tab(made.url)


def _print(pieces: "Pieces") -> None:
    from pacenote._core.reports.files import write_to

    if sys.stdout.isatty():
        for piece in pieces:
            text = piece if isinstance(piece, str) else piece.decode(errors="replace")
            unguarded(sys.stdout).write(printable(text))
        return
    try:
        write_to(sys.stdout.buffer, pieces)
    except OSError as error:
        raise PacenoteError(f"Cannot write to standard output: {error.strerror}.") from error


COMMANDS = {each.name: each for each in (report, results, export, import_, trends, compare)}
