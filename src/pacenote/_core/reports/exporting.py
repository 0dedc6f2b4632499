"""Finds an exporter, runs one that streams, and delivers what it made."""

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


def find_exporter(name: str) -> type[TaskExporter]:
    """The exporter of that name, in any letter case."""
    try:
        return TaskExporter.get(name.lower())
    except PluginNotFound as error:
        known = {cls.get_name().lower(): cls for cls in TaskExporter.get_all()}
        if found := known.get(name.lower().partition("@")[0]):
            return found
        raise PluginNotFound(error.message, hint=f"The types are {', '.join(known)}.") from None


def stream(cls: type[StreamingExporter], runs: Sequence[Results], to: str | None) -> Exported:
    pieces = _pieces(cls, runs, to)
    if to is None or to == "-":
        return Exported(printed=pieces)
    path = write_file(to, pieces)
    return Exported(files=(str(path),), url=path.as_uri())


@contextmanager
def reporting_failure(cls: type[TaskExporter], destination: str | None) -> Iterator[None]:
    try:
        yield
    except PacenoteError:
        raise
    except (Exception, SystemExit) as error:
        masking.collect(destination)
        message = masking.mask(describe(error))
        raise PluginError(f"The exporter {cls.get_name()!r} failed: {message}") from error


def _pieces(
    cls: type[StreamingExporter], runs: Sequence[Results], to: str | None
) -> Iterator[str | bytes]:
    def next_pieces() -> list[str | bytes]:
        taken, size = [], 0
        for piece in pieces:
            if not isinstance(piece, str | bytes):
                raise TypeError(f"stream() gave a {type(piece).__name__}, and not text or bytes")
            taken.append(piece)
            if (size := size + len(piece) + 1) >= _PIECES_SIZE:
                break
        return taken

    with reporting_failure(cls, to):
        pieces = call(lambda: iterate(cls([], to).stream(runs)))
        while taken := call(next_pieces, deadline=LENGTHY):
            yield from taken
