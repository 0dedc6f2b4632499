"""An iteration's error as it is recorded."""

import errno
import functools
import os
import sys
import time
import traceback
from collections.abc import Iterable
from types import FrameType
from typing import Any

import msgspec

import pacenote
from pacenote._core import masking
from pacenote._core.records.places import with_place
from pacenote.errors import KeyPath, PacenoteError, describe

Error = tuple[str, str, str]
"""The type, the message and the traceback."""
Stack = Iterable[tuple[FrameType, int]]
"""Frames with their lines, the innermost first."""

_EXHAUSTED = frozenset(
    (errno.EMFILE, errno.ENFILE, errno.EADDRNOTAVAIL, errno.ENOBUFS, errno.ENOMEM, errno.ENOSPC)
)
"""This machine has no more descriptors, ports, buffers, memory or disk."""

_OWN_FOLDER = os.path.dirname(pacenote.__file__) + os.sep
_MOST_PATHS = 200
"""Each makes a traceback of its own, and a plugin might give every iteration another."""

_tracebacks: dict[tuple[Any, ...], str] = {}
_paths: set[KeyPath] = set()

own_packages: set[str] = set()
"""Those of the scenario, which are no libraries even if they are installed."""


class ErrorCount(msgspec.Struct):
    """How many errors of some sort there were, and the message of the first."""

    count: int = 0
    first: str = ""

    def add(self, message: str) -> None:
        self.count += 1
        self.first = self.first or masking.mask(message)  # now, while its secrets are known


def describe_error(error: BaseException, entry: int) -> Error:
    """The traceback leaves out the messages, so that it is formatted and stored only once.

    :param entry: the position of the entry whose iteration raised it
    """
    chain = _chain(error)
    path = _path_of(error) if isinstance(error, PacenoteError) and error.path else ()
    key = entry, path, *[(type(each), *_frames(each)) for each in chain]
    if key not in _tracebacks:
        line = "" if path else line_in_plugin(_stack_of(chain))
        place = line or (entry, ("args", *path) if path else ("scenario",))
        _tracebacks[key] = with_place(masking.mask(_format(chain)), place)
    try:
        message = str(error)
        if error.__cause__ is not None and str(error.__cause__) not in message:
            message += f" (caused by {describe(error.__cause__)})"
    except Exception:
        message = "(its message cannot be printed)"
    if isinstance(error, SystemExit):
        message = f"The scenario called sys.exit({message})."
    return type(error).__name__, message, _tracebacks[key]


def is_generator_error(error: BaseException) -> bool:
    """Whether the generator's machine has run out of something, which may have caused it."""
    return _lacks_descriptors(int(time.monotonic() * 1000)) or any(
        isinstance(each, MemoryError)
        or (isinstance(each, OSError) and each.errno in _EXHAUSTED)
        or (type(each) is RuntimeError and each.args == ("can't start new thread",))
        for each in _chain(error)
    )


@functools.lru_cache(1)
def _lacks_descriptors(millisecond: int) -> bool:
    """Many libraries fail for want of one without saying so. It looks once in a millisecond."""
    try:
        for descriptor in os.pipe():
            os.close(descriptor)
    except OSError:
        return True
    return False


def is_library(frame: FrameType) -> bool:
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    if package in sys.stdlib_module_names:
        return True
    return package not in own_packages and "-packages" in frame.f_code.co_filename


def line_in_plugin(stack: Stack) -> str:
    """The innermost that the user wrote, if there is any."""
    for frame, line in stack:
        file = frame.f_code.co_filename
        if not (is_library(frame) or file.startswith(_OWN_FOLDER)) and file.endswith(".py"):
            return masking.mask_name(f"{os.path.basename(file)}:{line}")
    return ""


def _path_of(error: PacenoteError) -> KeyPath:
    """A plugin's own exception may use that name for something else, such as a file."""
    given = error.path if isinstance(error.path, tuple | list) else ()
    path = tuple([key if type(key) is int else str(key) for key in given])
    if len(_paths) < _MOST_PATHS:
        _paths.add(path)
    return path if path in _paths else ()


def _stack_of(chain: list[BaseException]) -> Stack:
    for error in chain:
        yield from reversed(list(traceback.walk_tb(error.__traceback__)))


def _chain(error: BaseException) -> list[BaseException]:
    chain = [error]
    while (cause := _cause(chain[-1])) and len(chain) < 5 and cause not in chain:
        chain.append(cause)
    return chain


def _cause(error: BaseException) -> BaseException | None:
    return error.__cause__ if error.__suppress_context__ else error.__context__


def _frames(error: BaseException) -> list[tuple[str, int]]:
    """By hand, since ``traceback.walk_tb`` slows a load whose iterations all fail."""
    frames = []
    entry = error.__traceback__
    while entry is not None:
        frames.append((entry.tb_frame.f_code.co_filename, entry.tb_lineno))
        entry = entry.tb_next
    return frames


def _format(chain: list[BaseException]) -> str:
    header = "Traceback (most recent call last):\n"
    text = ""
    for cause in reversed(chain[1:]):
        frames = "".join(traceback.format_tb(cause.__traceback__))
        text += f"{header}{frames}{type(cause).__name__}\n\nThat led to this error:\n\n"
    own = traceback.format_tb(chain[0].__traceback__)
    return text + header + "".join(own[1:] or own)  # the first frame is the loop's
