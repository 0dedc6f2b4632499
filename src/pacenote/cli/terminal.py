"""Everything that the command line prints passes through here, and stays text."""

import errno
import io
import os
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, TextIO

import click

from pacenote._core.printing import guard_streams, printable, unguarded

Line = Sequence[str]
"""The parts of one line, each plain or ``Styled``."""

# From the second column, since tmux takes an erasure from the top corner for a page to keep.
_ERASE_BELOW = "\r \x1b[J\r"

_screen = threading.RLock()
_live = ""
"""What draws the live lines and then returns to their start."""


class Styled(str):
    """Text that a terminal shows in a style: "bold", "dim", a colour, or several of those."""

    style: str

    def __new__(cls, text: str, style: str) -> Self:
        self = super().__new__(cls, text)
        self.style = style
        return self


class _UnfailingFile(io.FileIO):
    failure: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            # A reader that has had enough, or a terminal that has closed, is no failure.
            if error.errno not in (errno.EPIPE, errno.EIO):
                self.failure = error
            return len(data)


def shield_streams() -> Callable[[], OSError | None]:
    """Let no print fail, ours or a plugin's, since it may be in the middle of a cleanup.

    Returns a function that flushes standard output and tells if any of it was lost.
    """
    files = {}
    for name in ("stdout", "stderr"):
        old = getattr(sys, name)
        raw = (
            _UnfailingFile(old.fileno(), "w", closefd=False)
            if old
            else _UnfailingFile(os.devnull, "w")
        )
        new = io.TextIOWrapper(
            io.BufferedWriter(raw),
            encoding=old.encoding if old else "utf-8",
            errors="backslashreplace",
            line_buffering=name == "stderr" or raw.isatty(),
        )
        setattr(sys, name, new)
        files[name] = raw
    guard_streams()

    def flush() -> OSError | None:
        sys.stdout.flush()
        return files["stdout"].failure

    return flush


def program() -> str:
    """The command as it was invoked, for hints."""
    name = os.path.basename(sys.argv[0])
    return "python -m pacenote" if name == "__main__.py" else name


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def size() -> os.terminal_size:
    """Of the terminal. A file or a pipe has room for anything."""
    try:
        found = os.get_terminal_size(sys.stdout.fileno())
    except OSError:
        return os.terminal_size((sys.maxsize, sys.maxsize))
    return found if all(found) else os.terminal_size((80, 24))


def one_line(text: str) -> str:
    """Printable, and with no line break by which it could pass for a line of ours."""
    if text.isprintable():
        return text
    flat = printable(text).replace("\n", "\\n").replace("\t", " ")
    return Styled(flat, text.style) if isinstance(text, Styled) else flat


def echo(*parts: str, err: bool = False) -> None:
    """Print the parts as one line."""
    show([parts], err=err)


def show(lines: Iterable[Line], *, err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    coloured = _has_colour(stream)
    text = "".join(f"{_rendered(line, coloured)}\n" for line in lines)
    if not stream.isatty():
        write(stream, text)  # outside the lock, where a full pipe holds up no other stream
        return
    with _screen:
        write(stream, f"{_ERASE_BELOW}{text}{_live}" if _live else text)


def echo_json(value: Any) -> None:
    import json

    import msgspec

    # Every character past ASCII is escaped, and with them all that could drive a terminal.
    text = json.dumps(msgspec.to_builtins(value, enc_hook=repr), indent=4)
    write(sys.stdout, text + "\n")


def set_live(lines: Sequence[Line]) -> None:
    """Replace the lines that stay below all other output. No lines erase them."""
    global _live
    coloured = _has_colour(sys.stdout)
    text = "\n".join(_rendered([one_line(part) for part in line], coloured) for line in lines)
    up = f"\x1b[{len(lines) - 1}A" if len(lines) > 1 else ""
    with _screen:
        if lines or _live:
            # Wrapping is off meanwhile, so that the way back is known. With the cursor at their
            # start, a plugin's own print replaces the lines and is not erased with them.
            _live = f"\x1b[?7l{text}\x1b[?7h{up}\r" if lines else ""
            write(sys.stdout, _ERASE_BELOW + _live)


def print_from_signal_handler(text: str) -> None:
    """Takes no lock, since the signal may have interrupted a write that holds one."""
    os.write(2, f"{_ERASE_BELOW if _live else ''}{text}\n".encode())


def _has_colour(stream: TextIO) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def _rendered(line: Line, coloured: bool) -> str:
    return "".join(
        _painted(part) if coloured and isinstance(part, Styled) else printable(part)
        for part in line
    ).rstrip(" ")


def _painted(part: Styled) -> str:
    words = part.style.split()
    colour = next((word for word in words if word not in ("bold", "dim")), None)
    weights: dict[str, Any] = {word: True for word in words if word in ("bold", "dim")}
    return click.style(printable(part), fg=colour, **weights)


def write(stream: TextIO, text: str) -> None:
    unguarded(stream).write(text)
    stream.flush()
