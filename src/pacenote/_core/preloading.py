"""Work that a module puts off so that commands start quickly, but that no iteration may pay for."""

from collections.abc import Callable

_pending: list[Callable[[], object]] = []


def before_load(function: Callable[[], object]) -> None:
    """Have each worker that imports the calling module run ``function`` before its clock starts."""
    _pending.append(function)


def preload() -> None:
    while _pending:
        _pending.pop()()
