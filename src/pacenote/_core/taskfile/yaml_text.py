"""YAML 1.1, with keys and dates kept as text.

Values are built from the parser's events. Its own composer recurses in C without a bound, and
would not stop at a limit until the whole text was in memory.
"""

import json
import math
import re
from typing import Any

import yaml

from pacenote._core.taskfile import json_text, limits
from pacenote._core.taskfile.tree import (
    InvalidYaml,
    ParseError,
    Position,
    repeated_key,
    too_deep,
    too_many,
)

_STANDARD = "tag:yaml.org,2002:"
_EXPONENT = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)[eE][-+]?[0-9]+")
_SURROGATE_PAIR = r"\\\\|(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})"
_LONGEST_NUMBER = 400
_QUOTE_IT = "If this is meant as text, put it in quotes."
_PASTED = ("\u00a0", "\u201c", "\u2018", "\u201e")
"""What word processors and web pages put in place of spaces and quotes."""
_RESOLVER = yaml.resolver.Resolver()
_CONSTRUCTOR = yaml.constructor.SafeConstructor()

_Built = tuple[Any, Position]


def parse(text: str) -> _Built:
    """The value, in which aliases still share what they name, and its positions."""
    try:
        return _Builder(text).document()
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        hint = "Save the file as plain UTF-8 text."
        raise ParseError("the text holds a control character", line, hint) from error
    except yaml.MarkedYAMLError as error:
        if "Unicode character escape" in str(error.problem) and (joined := _joined(text)) != text:
            return parse(joined)
        raise _syntax_fault(error, text) from error


def _joined(text: str) -> str:
    """The text with JSON's escape for an emoji, which has two parts, changed to YAML's."""

    def one_escape(match: re.Match[str]) -> str:
        return "\\U{:08X}".format(ord(json.loads(f'"{match[1]}"'))) if match[1] else match[0]

    return re.sub(json_text.STRING, lambda each: re.sub(_SURROGATE_PAIR, one_escape, each[0]), text)


def _syntax_fault(error: yaml.MarkedYAMLError, text: str) -> ParseError:
    lines = text.split("\n")
    mark, start = error.problem_mark, error.context_mark
    problem, context = str(error.problem), str(error.context)
    if start and ("quoted scalar" in context or "simple key" in context):
        # The parser notices these only some lines after the mistake.
        mark = start
    number = min(mark.line if mark else 0, len(lines) - 1)
    if "nesting depth" in problem:
        return too_deep(number + 1)
    if re.match(r" *\t", lines[number]) and "flow" not in context:
        return ParseError("the line is indented with a tab", number + 1, "YAML needs spaces.")
    if lines[number].startswith("```"):
        return ParseError("the line is a Markdown code fence", number + 1, "Remove the fences.")
    for near in (number, max(number - 1, 0)):
        if ":\u00a0" in lines[near]:
            return ParseError("a no-break space follows the colon", near + 1, "Type a plain space.")
    if "expected ','" in problem and mark and lines[number][mark.column :][:1] in ("{", "["):
        hint = 'Within {...} or [...], text with a bracket needs quotes: "/notes/${id}", "$[0]".'
        return InvalidYaml(f"not valid YAML: {problem}", number + 1, hint)
    hints = {
        "mapping values": "Check the indentation, and put text that holds ': ' in quotes.",
        "expected key": "Check that this line is indented like the others of its dict.",
        "expected '-'": "Check that this line is indented like the others of its list.",
        "expected ':'": "A key needs a colon and a space after it.",
        "expected ','": "Look for a missing comma or bracket, here or on the line before.",
        "end of stream": "Close the quote that opens here.",
        "escape": "Double each backslash, or use single quotes.",
        "cannot start": _QUOTE_IT,
    }
    hint = next((hint for sign, hint in hints.items() if sign in problem), "")
    return InvalidYaml(f"not valid YAML: {problem}", number + 1, hint)


class _Builder:
    def __init__(self, text: str) -> None:
        self._next: Any = yaml.CSafeLoader(text).get_event
        self._anchors: dict[str, _Built] = {}
        self._scalars: dict[str, Any] = {}
        self._faults: list[ParseError] = []
        self._values = 0

    def document(self) -> _Built:
        found: _Built = None, Position(1)
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                value, position = self._node(self._next(), 0)
                if value is not None and found[0] is not None:
                    line = _line(event)
                    raise ParseError(
                        "a second YAML document starts here", line, "Remove the '---'."
                    )
                found = found if value is None else (value, position)
        if self._faults:
            raise ExceptionGroup("faults", self._faults)
        return found

    def _node(self, event: Any, depth: int) -> _Built:
        line, kind = _line(event), type(event)
        self._count(1, line)
        if kind is yaml.AliasEvent:
            if event.anchor not in self._anchors:
                message = "this '*' names no anchor that is complete above it"
                raise ParseError(message, line, f"Define it first, with '&'. {_QUOTE_IT}")
            value, position = self._anchors[event.anchor]
            return value, Position(line, position.children, position.spelling)
        if kind is yaml.ScalarEvent:
            built = self._scalar(event, line)
        elif depth >= limits.DEPTH:
            raise too_deep(line)
        elif event.tag not in (None, "!", f"{_STANDARD}map", f"{_STANDARD}seq"):
            raise _unknown_tag(line)
        elif kind is yaml.MappingStartEvent:
            built = self._mapping(line, depth + 1)
        else:
            built = self._sequence(line, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = built
        return built

    def _count(self, values: int, line: int) -> None:
        self._values += values
        if self._values > limits.VALUES:
            raise too_many(line)

    def _scalar(self, event: Any, line: int) -> _Built:
        text = event.value
        if event.tag is None and not event.style:
            if text not in self._scalars:
                self._scalars[text] = _unquoted(text)
            value = self._scalars[text]
            return value, Position(line, None, text if isinstance(value, int | float) else None)
        if event.tag in (None, "!", f"{_STANDARD}str", f"{_STANDARD}timestamp"):
            return text, Position(line)
        try:
            return _constructed(event.tag, text), Position(line)
        except (LookupError, ValueError):
            raise _unknown_tag(line) from None

    def _sequence(self, line: int, depth: int) -> _Built:
        items: list[Any] = []
        positions: dict[str | int, Position] = {}
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            item, positions[len(items)] = self._node(event, depth)
            items.append(item)
        return items, Position(line, positions)

    def _mapping(self, line: int, depth: int) -> _Built:
        values: dict[str, Any] = {}
        positions: dict[str | int, Position] = {}
        written = set()
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._key(event, depth)
            value, position = self._node(self._next(), depth)
            position.line = _line(event)
            if key == "<<" and not getattr(event, "style", None):
                self._merge(value, position, values, positions)
                continue
            if key in written:
                self._faults.append(repeated_key(key, position.line))
            written.add(key)
            values[key], positions[key] = value, position
        return values, Position(line, positions)

    def _key(self, event: Any, depth: int) -> str:
        line = _line(event)
        if type(event) is yaml.ScalarEvent and not (event.anchor or event.tag):
            key: str = event.value
            if not event.style and key.startswith(_PASTED):
                message = "the key starts with a no-break space or a curly quote"
                self._faults.append(
                    ParseError(message, line, "Type plain spaces and straight quotes.")
                )
            return key
        value, position = self._node(event, depth)
        if isinstance(value, dict | list):
            raise ParseError("a key must be text, not a list or a dict", line, _QUOTE_IT)
        return position.spelling or str(value)

    def _merge(
        self,
        value: Any,
        position: Position,
        values: dict[str, Any],
        positions: dict[str | int, Position],
    ) -> None:
        """Add the keys that a dict lacks so far: its own keys win, then the earlier sources."""
        sources = [(value, position)]
        if isinstance(value, list):
            sources = list(zip(value, (position.children or {}).values(), strict=True))
        for source, its_position in sources:
            if not isinstance(source, dict):
                raise ParseError("'<<' takes a dict or a list of dicts", position.line)
            self._count(len(source) + 1, position.line)
            for key, key_position in (its_position.children or {}).items():
                if key not in positions:
                    values[str(key)], positions[key] = source[key], key_position


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _unknown_tag(line: int) -> ParseError:
    return ParseError("this '!' starts a YAML tag that is unknown or misused", line, _QUOTE_IT)


def _unquoted(text: str) -> Any:
    """What YAML makes of an unquoted scalar, or its text if JSON could not hold that."""
    if len(text) > _LONGEST_NUMBER:
        return text
    # YAML 1.1 has no 1e-05, but JSON, Python and so templates print numbers that way.
    tag = (
        f"{_STANDARD}float"
        if _EXPONENT.fullmatch(text)
        else _RESOLVER.resolve(yaml.ScalarNode, text, (True, False))
    )
    try:
        return _constructed(tag, text)
    except (LookupError, ValueError):
        return text


def _constructed(tag: str, text: str) -> Any:
    if tag.removeprefix(_STANDARD) not in ("null", "bool", "int", "float"):
        raise LookupError(tag)
    if len(text) > _LONGEST_NUMBER:
        raise ValueError("too long")
    try:
        value = _CONSTRUCTOR.yaml_constructors[tag](_CONSTRUCTOR, yaml.ScalarNode(tag, text))
    except OverflowError as error:
        raise ValueError("too large") from error
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("not finite")
    return value
