"""What both parsers produce: plain values, and a tree of the positions where they were written."""

import math
import os
from collections.abc import Mapping
from typing import Any

import msgspec

from pacenote._core.taskfile import limits
from pacenote.errors import KeyPath


class Position(msgspec.Struct):
    line: int
    """From 1. For a value in a dict, the line of its key."""
    children: "dict[str | int, Position] | None" = None
    spelling: str | None = None


class ParseError(Exception):
    """Why a text cannot be parsed. It never quotes a value, which may be a secret."""

    def __init__(self, message: str, line: int = 0, hint: str = "", path: KeyPath = ()) -> None:
        super().__init__(message)
        self.message = message
        self.line = line
        self.hint = hint
        self.path = path


class InvalidYaml(ParseError):
    """The YAML parser itself gave up, so the text may have been meant as JSON."""


def repeated_key(key: str, line: int) -> ParseError:
    return ParseError(
        f"the key {key[:60]!r} is given twice in one dict",
        line,
        "Merge the two, or remove one. Several workloads of a scenario go in one list.",
    )


def too_deep(line: int = 0) -> ParseError:
    return ParseError(f"lists and dicts are nested deeper than the limit of {limits.DEPTH}", line)


def too_many(line: int = 0) -> ParseError:
    return ParseError(
        f"the data exceeds the limit of {limits.VALUES:,} values or "
        f"{limits.TEXT_BYTES // 2**20} MiB of text, counting what YAML aliases repeat",
        line,
        "Put bulk data in a file of its own, and bind it as a dataset or a file.",
    )


def plain(data: Any) -> Any:
    """A copy that holds only what JSON can, shares no list or dict, and is within the limits."""
    values, characters = limits.VALUES, limits.TEXT_BYTES

    def copy(value: Any, path: KeyPath) -> Any:
        nonlocal values, characters
        values -= 1
        if values < 0 or characters < 0:
            raise too_many()
        if isinstance(value, str):
            characters -= len(value)
            return _text(value, path)
        if value is None or type(value) in (int, bool):
            return value
        if isinstance(value, float) and math.isfinite(value):
            return float(value)
        if isinstance(value, os.PathLike):
            return copy(os.fspath(value), path)
        if not isinstance(value, dict | list | tuple | Mapping):
            kind = value if isinstance(value, float) else f"a {type(value).__name__}"
            raise ParseError(f"found {kind}, which JSON cannot hold", path=path)
        if len(path) >= limits.DEPTH:
            raise too_deep()
        if isinstance(value, list | tuple):
            return [copy(item, (*path, at)) for at, item in enumerate(value)]
        keys = [_text(str(key), path) for key in value]
        characters -= sum(map(len, keys))
        result = {
            key: copy(item, (*path, key)) for key, item in zip(keys, value.values(), strict=True)
        }
        if len(result) < len(keys):
            raise ParseError("two keys are the same once they are read as text", path=path)
        return result

    return copy(data, ())


def _text(text: str, path: KeyPath) -> str:
    try:
        return text if type(text) is str and text.isascii() else text.encode().decode()
    except UnicodeEncodeError:
        raise ParseError(
            "the text holds half of a surrogate pair, or is not UTF-8", path=path
        ) from None
