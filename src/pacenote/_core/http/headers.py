"""Header lines: those that a request is to send, and those of any message, for reading."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from pacenote._core.http.errors import InvalidRequest

TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)

HeaderLines = dict[str, str]
"""Whole lines with their ends, by the lower-case name. "" stands for one that is left out."""


class Received(str):
    """A server's bytes, read as Latin-1. In a request they go back as they came, not as UTF-8."""

    __slots__ = ()


def received(text: str) -> str:
    return text if text.isascii() else Received(text)


def add_headers(lines: HeaderLines, headers: Mapping[str, Any]) -> None:
    """No name or value can add a line of its own."""
    for name, value in headers.items():
        if type(value) is not str:
            if value is None:
                lines[_key(name)] = ""
                continue
            value = as_text(value, f"header {_key(name)}")
        key = _key(name)
        if "\n" in value or "\r" in value or "\0" in value:
            raise InvalidRequest(f"The value of the header {name} holds a line break or a NUL.")
        lines[key] = f"{name}: {value}\r\n"


def value_of(line: str) -> str:
    return line.partition(":")[2].strip()


def as_text(value: Any, place: str) -> str:
    """Bytes become text that ``on_the_wire`` turns back into them."""
    if isinstance(value, Received):
        value = value.encode("latin-1")
    if isinstance(value, str):
        return str.__str__(value)  # that of an Enum would give its name
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, Mapping | list | tuple | set):
        raise InvalidRequest(
            f"The value of the {place} is a {type(value).__name__}, which it cannot carry.",
            hint="Give it text, or send the value in a json body.",
        )
    return str(value)


def on_the_wire(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


@lru_cache(maxsize=1024)
def _key(name: str) -> str:
    if not isinstance(name, str) or not TOKEN.fullmatch(name):
        raise InvalidRequest(
            f"The header name that begins {str(name).partition(':')[0]!r} is not valid."
        )
    return name.lower()


class Headers(Mapping[str, str]):
    """Look-up ignores case. The values of a repeated header are joined with ", "."""

    def __init__(self, lines: list[str]) -> None:
        self._fields: dict[str, tuple[str, list[str]]] = {}
        for line in lines:
            name, colon, value = line.partition(":")
            if colon:
                self._fields.setdefault(name.lower(), (name, []))[1].append(value.strip(" \t\r"))

    def __getitem__(self, name: str) -> str:
        return received(", ".join(self._fields[name.lower()][1]))

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self._fields.values())

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return f"<Headers {', '.join(self)}>"

    def get_all(self, name: str, default: list[str] | None = None) -> list[str]:
        """Each value of a repeated header, such as Set-Cookie."""
        field = self._fields.get(name.lower())
        return list(map(received, field[1])) if field else default or []
