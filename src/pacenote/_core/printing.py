"""Makes what plugins print as safe as what they log."""

import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from time import perf_counter
from typing import Any, TextIO

from pacenote._core import branches, masking

# Control characters other than tab and newline, and those that reorder the text around them.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """With each control character spelled out, so that none can drive the terminal."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def masked(text: str) -> str:
    """``masking.mask``, whose time is not charged to the iteration that prints or logs."""
    start = perf_counter()
    text = masking.mask(text)
    branches.leave_out(start)
    return text


class _Guarded:
    def __init__(self, stream: TextIO) -> None:
        self.unguarded = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unguarded, name)

    def write(self, text: str) -> int:
        with suppress(OSError):  # a reader that has left must not fail an iteration
            self.unguarded.write(printable(masked(text)))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def flush(self) -> None:
        with suppress(OSError):
            self.unguarded.flush()


def guard_streams() -> None:
    """From now on, mask and spell out all text that this process prints."""
    for name in ("stdout", "stderr"):
        if stream := getattr(sys, name):
            setattr(sys, name, _Guarded(stream))


def unguarded(stream: TextIO) -> TextIO:
    """For our own output, whose names and figures must stay as they are."""
    return getattr(stream, "unguarded", stream)


def flush_output() -> None:
    """A worker is ended without notice, so what scenarios printed must not wait in a buffer."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
