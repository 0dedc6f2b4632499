"""Everything that the command line prints passes through here, and stays text."""

import os
import re
import sys
import threading
from contextlib import suppress
from typing import Any, TextIO

# Control characters other than tab and newline, and those that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}

_lock = threading.RLock()


class Styled(str):
    """Text that a terminal shows in a colour or weight."""

    style: str

    def __new__(cls, text: str, style: str) -> "Styled":
        self = super().__new__(cls, text)
        self.style = style
        return self


def program() -> str:
    """The command as it was invoked, for hints."""
    name = os.path.basename(sys.argv[0])
    return "python -m pacenote" if name == "__main__.py" else name


def printable(text: str) -> str:
    """With each control character spelled out, so that none can drive the terminal."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def echo(*parts: str, err: bool = False) -> None:
    """Print the parts as one line. A reader that has gone away is no error."""
    stream = sys.stderr if err else sys.stdout
    write(stream, "".join(map(printable, parts)) + "\n")


def echo_json(value: Any) -> None:
    import json

    import msgspec

    write(sys.stdout, json.dumps(msgspec.to_builtins(value, enc_hook=repr), indent=4) + "\n")


def write(stream: TextIO, text: str) -> None:
    with _lock, suppress(OSError):
        stream.write(text)
        stream.flush()
