"""Runs an exporter of either form, and delivers what it made."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec

from pacenote._core import masking
from pacenote._core.calling import LENGTHY, call, iterate
from pacenote._core.reports.files import Pieces, write_file
from pacenote.errors import PacenoteError, PluginError, PluginNotFound, describe
from pacenote.exporter import Results, StreamingExporter, TaskExporter

_PIECES_SIZE = 1 << 18
"""About this much of a stream is made in one call."""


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
    if not issubclass(cls, StreamingExporter):
        with _explained(cls, destination):
            return _generate(cls, runs, destination)
    pieces = _streamed(cls, runs, destination)
    if destination in (None, "-"):
        return Exported(printed=pieces)
    path = write_file(str(destination), pieces)
    return Exported(files=(str(path),), url=path.as_uri())


@contextmanager
def _explained(cls: type[TaskExporter], destination: str | None) -> Iterator[None]:
    try:
        yield
    except PacenoteError:
        raise
    except (Exception, SystemExit) as error:
        masking.collect(destination)
        message = masking.mask(describe(error))
        raise PluginError(f"The exporter {cls.get_name()!r} failed: {message}") from error


def _streamed(
    cls: type[StreamingExporter], runs: Sequence[Results], to: str | None
) -> Iterator[str | bytes]:
    def some() -> list[str | bytes]:
        taken, size = [], 0
        for piece in pieces:
            if not isinstance(piece, str | bytes):
                raise TypeError(f"stream() gave a {type(piece).__name__}, and not text or bytes")
            taken.append(piece)
            if (size := size + len(piece) + 1) >= _PIECES_SIZE:
                break
        return taken

    with _explained(cls, to):
        pieces = call(lambda: iterate(cls([], to).stream(runs)))
        while taken := call(some, deadline=LENGTHY):
            yield from taken


def _generate(cls: type[TaskExporter], runs: Sequence[Results], to: str | None) -> Exported:
    from pacenote._core.reports.rally_shapes import for_exporters

    answer = call(call(cls, [for_exporters(run) for run in runs], to).generate, deadline=LENGTHY)
    try:
        made = msgspec.convert(answer or {}, _Generated)
    except msgspec.ValidationError as error:
        raise PluginError(
            f"The exporter {cls.get_name()!r} returned what cannot be used: {error}.",
            hint="generate() returns a dict with any of 'files', 'print' and 'open'.",
        ) from None
    files = tuple(str(write_file(path, [text])) for path, text in made.files.items())
    return Exported([made.print + "\n"] if made.print else (), files, made.open)
