"""Runs an exporter of either form, and delivers what it made."""

from collections.abc import Sequence

import msgspec

from pacenote import masking
from pacenote.errors import PacenoteError, PluginError, PluginNotFound, describe
from pacenote.exporter import Results, StreamingExporter, TaskExporter
from pacenote.reports.files import Pieces, write_file


class Exported(msgspec.Struct, frozen=True):
    printed: Pieces = ()
    """What belongs on standard output. It may be made only as it is read."""
    files: tuple[str, ...] = ()
    url: str = ""
    """What a browser can open."""


class _Generated(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    files: dict[str, str] = {}
    print: str = ""
    open: str = ""


def find_exporter(name: str) -> type[TaskExporter]:
    """The exporter of that name, in any letter case."""
    try:
        return TaskExporter.get(name.lower())
    except PluginNotFound as error:
        known = {cls.get_name().lower(): cls for cls in TaskExporter.get_all()}
        if found := known.get(name.lower().partition("@")[0]):
            return found
        raise PluginNotFound(error.message, hint=f"The types are {', '.join(known)}.") from None


def export(cls: type[TaskExporter], runs: Sequence[Results], destination: str | None) -> Exported:
    try:
        if not issubclass(cls, StreamingExporter):
            return _generate(cls, runs, destination)
        pieces = cls([], destination).stream(runs)
        if destination in (None, "-"):
            return Exported(printed=pieces)
        path = write_file(str(destination), pieces)
        return Exported(files=(str(path),), url=path.as_uri())
    except PacenoteError:
        raise
    except Exception as error:
        masking.collect(destination)
        message = masking.mask(describe(error))
        raise PluginError(f"The exporter {cls.get_name()!r} failed: {message}") from error


def _generate(cls: type[TaskExporter], runs: Sequence[Results], to: str | None) -> Exported:
    from pacenote.reports.rally_shapes import for_exporters

    answer = cls([for_exporters(run) for run in runs], to).generate()
    try:
        made = msgspec.convert(answer or {}, _Generated)
    except msgspec.ValidationError as error:
        raise PluginError(
            f"The exporter {cls.get_name()!r} returned what cannot be used: {error}.",
            hint="generate() returns a dict with any of 'files', 'print' and 'open'.",
        ) from None
    files = tuple(str(write_file(path, [text])) for path, text in made.files.items())
    return Exported([made.print + "\n"] if made.print else (), files, made.open)
