"""Turning results into reports, files and comparisons."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from pacenote._core import masking
from pacenote._core.records.ages import Since, moment_of
from pacenote._core.records.labels import checked_labels
from pacenote._core.reports.figures import moment
from pacenote._core.reports.files import write_file
from pacenote._core.store import Envs, Run, Store, naming
from pacenote._core.store.history import history
from pacenote.api._installation import PathLike, several
from pacenote.errors import NotFound, PacenoteError
from pacenote.exporter import Results, StreamingExporter

if TYPE_CHECKING:
    from pacenote._core.reports.compare.comparison import Comparison
    from pacenote._core.reports.exporting import Exported

_KINDS_BY_ENDING = {".html": "html", ".htm": "html", ".json": "json"}


def find_runs(
    *names: PathLike, tags: Iterable[str] = (), env: str | None = None, since: Since | None = None
) -> list[Results]:
    """The runs that are named by id, tag or file, then those stored with all ``tags`` on ``env``.

    With no argument, every stored run. Raises ``NotFound`` if a name or the filter finds none.

    :param since: only those that started within an age, such as "30d", or since a date
    """
    named, stored = _found(names, tags, env, since, None)
    if runs := [*named, *(run for run, _ in history(stored))]:
        return runs
    raise NotFound("No stored task can be read.")


def trends(
    *names: Results | PathLike,
    tags: Iterable[str] = (),
    env: str | None = None,
    since: Since | None = None,
    to: PathLike | None = None,
) -> "Exported":
    """Chart how each workload moved over the runs that ``find_runs`` would find."""
    named, stored = _found(names, tags, env, since, to)
    return export(*named, *stored, kind="trends-html", to=to)


def export(
    *runs: Results | PathLike,
    kind: str = "html",
    to: PathLike | None = None,
    labels: Mapping[str, object] | None = None,
    env: str | None = None,
) -> "Exported":
    """Pass runs, or what ``find_runs`` finds for names, to an exporter.

    :param kind: the exporter's name
    :param to: a file, or what the exporter takes. Without it, the result has ``printed``
    :param labels: for ``openmetrics``, more for every series than those that a run started with
    :param env: where to look for tags, in place of the current env
    """
    from pacenote._core.reports import exporting

    if not runs:
        raise PacenoteError("Name the runs to export.")
    cls = exporting.find_exporter(kind)
    # Nobody reads a probe's warnings, and alerts would go by the other run's verdict.
    found = _named(runs, to, env, strict=cls.get_name() == "openmetrics")
    if labels:
        if cls.get_name() != "openmetrics":
            raise PacenoteError(f"Only openmetrics takes labels, and {cls.get_name()} does not.")
        masking.collect_variables(os.environ)
        added = masking.mask_data(checked_labels(labels), names=True)
        found = [_Labelled(run, added) for run in found]
    destination = None if to is None else os.fspath(to)
    if issubclass(cls, StreamingExporter):
        return exporting.stream(cls, found, destination)
    from pacenote.compat.reports.generating import generate

    return generate(cls, found, destination)


def compare(
    base: Results | PathLike,
    new: Results | PathLike,
    *,
    threshold: float = 0.1,
    only: Iterable[str] = (),
    to: PathLike | None = None,
    kind: str | None = None,
) -> "Comparison":
    """Tell whether ``new`` is worse than ``base``. Each is a run, an id, a tag or a file.

    :param threshold: the smallest change that matters, as a fraction
    :param only: compare just the workloads that match one of these patterns
    :param to: also write the comparison to this file
    :param kind: the file's format, as for ``format_comparison``. By default its ending decides
    """
    from pacenote._core.reports.compare import comparison

    found = comparison.compare(_one_run(base, to), _one_run(new, to), threshold, several(only))
    if to:
        implied = _KINDS_BY_ENDING.get(os.path.splitext(to)[1].lower(), "markdown")
        write_file(to, [format_comparison(found, kind or implied)])
    return found


def format_comparison(comparison: "Comparison", kind: str = "markdown") -> str:
    """A comparison as ``markdown``, ``html`` or ``json``."""
    from pacenote._core.reports.compare import text

    if kind == "markdown":
        return "".join(text.markdown(comparison))
    if kind == "html":
        from pacenote._core.reports.html.page import render

        page = render("comparison.html", title="Comparison", comparison=comparison, text=text)
        return "".join(page)
    if kind == "json":
        return msgspec.json.format(msgspec.json.encode(comparison), indent=4).decode() + "\n"
    raise PacenoteError(f"A comparison has no format {kind!r}.", hint="Use markdown, html or json.")


class _Labelled:
    """A run with more labels."""

    def __init__(self, run: Results, labels: dict[str, str]) -> None:
        self.task = msgspec.structs.replace(run.task, labels=run.task.labels | labels)
        self._run = run

    def __getattr__(self, name: str) -> Any:
        return getattr(self._run, name)


def _one_run(given: Results | PathLike, to: PathLike | None) -> Results:
    runs = _named([given], to)
    if len(runs) > 1:
        raise PacenoteError(
            f"{given} holds {len(runs)} tasks, and a comparison takes one on each side.",
            hint="Import the file with 'task import', then name one of them by its id.",
        )
    return runs[0]


def _named(
    given: Iterable[Results | PathLike],
    to: PathLike | None,
    env: str | None = None,
    strict: bool = False,
) -> list[Results]:
    """:param to: the file that will be written, which must not be one of those that are read"""
    runs: list[Results] = []
    store = None
    for each in given:
        if not isinstance(each, str | os.PathLike):
            runs.append(each)
        elif os.path.isfile(file := os.path.expanduser(each)):
            from pacenote.compat.reports.reading import read_runs

            if to and os.path.isfile(out := os.path.expanduser(to)) and os.path.samefile(file, out):
                raise PacenoteError(f"Writing {to} would destroy the results that it holds.")
            runs += read_runs(os.fspath(each))
        else:
            store = store or Store()
            task = naming.named(store, os.fspath(each), env=env, strict=strict, tried="tag or file")
            runs.append(store.run(task.uuid))
    return runs


def _found(
    names: Sequence[Results | PathLike],
    tags: Iterable[str],
    env: str | None,
    since: Since | None,
    to: PathLike | None,
) -> tuple[list[Results], list[Run]]:
    """The runs that are named, and those that the filter finds, whose workloads are not read."""
    start, wanted = None if since is None else moment_of(since), set(several(tags))
    named = [run for run in _named(names, to, env) if start is None or run.task.created_at >= start]
    if names and not wanted and not env:
        if not named:
            raise NotFound(f"None of those tasks started since {moment(start or 0)} UTC.")
        return named, []
    store, env_uuid = Store(), Envs().get(env).uuid if env else None
    stored = [Run(store, task) for task in store.matching(wanted, env_uuid, start)]
    if not stored:
        found = "No stored task matches." if wanted or env or since else "No task has been run yet."
        hint = "'task list --all-envs' shows them all."
        if len(wanted) > 1:
            hint = f"Here a task needs all the tags, while 'task list' takes any of them. {hint}"
        raise NotFound(found, hint=hint)
    return named, stored
