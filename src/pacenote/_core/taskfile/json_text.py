"""JSON, with the comments and trailing commas that people leave in it."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from pacenote._core.taskfile import limits
from pacenote._core.taskfile.tree import ParseError, Position, repeated_key, too_deep, too_many

# The closing quote is optional so that a broken string is passed over once, not once per quote.
STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_COMMENT = rf"({STRING})|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_TRAILING_COMMA = rf"({STRING})|,(?=\s*+[\]}}])"
_TOKEN = rf'{STRING}|[\[\]{{}}\n]|[^\s\[\]{{}},:"]+'


def parse(text: str) -> Any:
    """Raises ``JSONDecodeError`` if the text is not JSON, and ``ParseError`` if it is bad JSON."""
    # The decoder cannot be stopped halfway, so a text with too many values never reaches it.
    if (
        _least_values(text) > limits.VALUES
        and _least_values(re.sub(STRING, "", text)) > limits.VALUES
    ):
        raise too_many()
    try:
        return _decode(text)
    except json.JSONDecodeError:
        return _decode(_strict(text))


def positions(text: str) -> Position:
    """Where each value is in a text that ``parse`` has accepted."""
    holder = Position(1, {})
    for _ in _scan(text, holder):
        pass
    return (holder.children or {})[0]


def _least_values(text: str) -> int:
    return max(text.count(","), text.count("[") + text.count("{"))


def _decode(text: str) -> Any:
    repeats = False

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal repeats
        mapping = dict(pairs)
        repeats |= len(mapping) < len(pairs)
        return mapping

    try:
        value = json.loads(text, object_pairs_hook=unique, parse_float=_number, parse_constant=str)
    except RecursionError:
        raise too_deep() from None
    except json.JSONDecodeError:
        raise
    except ValueError:
        raise ParseError("a number has too many digits") from None
    if repeats:
        raise ExceptionGroup("repeated keys", list(_scan(text, Position(1, {}))))
    return value


def _number(text: str) -> float | str:
    number = float(text)
    return number if math.isfinite(number) else text


def _strict(text: str) -> str:
    """The text without comments and trailing commas, and with everything else where it was."""
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = re.sub(pattern, lambda match: match[1] or re.sub(".", " ", match[0]), text)
    return text


def _scan(text: str, holder: Position) -> Iterator[ParseError]:
    """Fill ``holder`` with the positions of valid JSON, and yield a fault for each repeated key."""
    line = 1
    open_ones: list[tuple[Any, bool]] = [(holder.children, False)]
    keyed: Position | None = None
    for match in re.finditer(_TOKEN, _strict(text)):
        token = match[0]
        children, is_dict = open_ones[-1]
        if token == "\n":
            line += 1
        elif token in ("]", "}"):
            open_ones.pop()
        elif is_dict and keyed is None:
            key = json.loads(token)
            if key in children:
                yield repeated_key(key, line)
            keyed = children[key] = Position(line)
        else:
            position = keyed or children.setdefault(len(children), Position(line))
            keyed = None
            if token in ("[", "{"):
                if len(open_ones) > limits.DEPTH:
                    raise too_deep(line)
                position.children = {}
                open_ones.append((position.children, token == "{"))
            elif not token.startswith('"'):
                position.spelling = token
