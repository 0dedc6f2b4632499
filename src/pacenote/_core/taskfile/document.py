"""A JSON or YAML text as plain data that still knows where each value was written."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator
from typing import Any

from pacenote._core.taskfile import json_text, limits
from pacenote._core.taskfile.tree import InvalidYaml, ParseError, Position, plain
from pacenote.errors import KeyPath, Problem, UnreadableFile, format_path, suggest

STDIN = "-"


class SourceText:
    """A text, and what to call its lines."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text

    def line(self, number: int) -> str:
        return f"{self.name}:{number}"


class ParsedDocument:
    """``value`` is made of dicts with text keys, lists, text, finite numbers, bools and None."""

    def __init__(
        self, value: Any, source: SourceText | None = None, positions: Position | None = None
    ):
        self.value = value
        self._source = source
        self._positions = positions
        self.as_typed: ParsedDocument | None = None
        """The same data, from a text with spellings that this one's has lost."""

    def locate(self, path: KeyPath) -> str:
        """``file:line`` and the path, of ``path`` or of its nearest parent that is written."""
        if self._source is None:
            return format_path(path)
        position, written = self._nearest(path)
        return f"{self._source.line(position.line)}: {format_path(written)}".removesuffix(": ")

    def line_of(self, path: KeyPath) -> str:
        return self._source.line(self.line(path)) if self._source else format_path(path)

    def line(self, path: KeyPath) -> int:
        """The line of the parsed text, by which mistakes are put in order."""
        return self._nearest(path)[0].line

    def spelling(self, path: KeyPath) -> str | None:
        """The text of an unquoted scalar that was read as a number or a bool."""
        if self.as_typed and _same_at(path, self.value, self.as_typed.value):
            return self.as_typed.spelling(path)
        position, written = self._nearest(path)
        return position.spelling if len(written) == len(path) else None

    def _nearest(self, path: KeyPath) -> tuple[Position, KeyPath]:
        if self._positions is None:
            # JSON is scanned for positions only once one is asked for.
            self._positions = (
                json_text.positions(self._source.text) if self._source else Position(0)
            )
        position = self._positions
        for depth, key in enumerate(path):
            if not position.children or key not in position.children:
                return position, path[:depth]
            position = position.children[key]
        return position, path


def _same_at(path: KeyPath, one: Any, other: Any) -> bool:
    try:
        for key in path:
            one, other = one[key], other[key]
    except (LookupError, TypeError):
        return False
    return bool(one == other)


def read_document(path: str | os.PathLike[str]) -> ParsedDocument:
    """Read a JSON or YAML file, such as an environment spec. It is not a template."""
    return parse_document(read_source(path))


def read_source(path: str | os.PathLike[str]) -> SourceText:
    """The text of a file, or of standard input for "-", with "\\n" ending its lines."""
    name = os.fspath(path)
    try:
        if name == STDIN:
            name = "<stdin>"
            data = sys.stdin.buffer.read(limits.TEXT_BYTES + 1)
        else:
            with open(os.path.expanduser(name), "rb") as file:
                data = file.read(limits.TEXT_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        problem = Problem(f"cannot read the file: {reason}", hint=_similar_file(name), where=name)
        raise UnreadableFile([problem]) from error
    if len(data) > limits.TEXT_BYTES:
        message = f"the file is larger than the limit of {limits.TEXT_BYTES // 2**20} MiB"
        raise UnreadableFile([Problem(message, where=name)])
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        hint = "Save it as UTF-8, not as UTF-16 or in a Windows code page."
        problem = Problem("the file is not UTF-8 text", hint=hint, where=f"{name}:{line}")
        raise UnreadableFile([problem]) from None
    return SourceText(name, text.replace("\r\n", "\n").replace("\r", "\n"))


def _similar_file(name: str) -> str:
    folder = os.path.dirname(name)
    with contextlib.suppress(OSError, ValueError):
        others = [each for each in os.listdir(folder or ".") if each != os.path.basename(name)]
        return suggest(os.path.basename(name), others)
    return ""


def parse_document(source: SourceText) -> ParsedDocument:
    with _reporting(source):
        document = ParsedDocument(*_parse(source))
    with _reporting(source, document):
        document.value = plain(document.value)
    return document


def document_of(data: Any, name: str) -> ParsedDocument:
    """A document for data that has no text."""
    with _reporting(SourceText(name, "")):
        return ParsedDocument(plain(data))


def _parse(source: SourceText) -> tuple[Any, SourceText, Position | None]:
    not_json = None
    if source.text.lstrip().startswith(("{", "[", "//", "/*")):
        try:
            return json_text.parse(source.text), source, None
        except json.JSONDecodeError as error:
            not_json = error

    from pacenote._core.taskfile import yaml_text

    try:
        value, positions = yaml_text.parse(source.text)
    except InvalidYaml as fault:
        # Of the two parsers, the one that read further has understood the writer better.
        if not_json and not_json.lineno >= fault.line:
            message = f"not valid JSON, column {not_json.colno}: {not_json.msg.removesuffix(' at')}"
            raise ParseError(message, not_json.lineno, fault.hint) from not_json
        raise
    return value, source, positions


@contextlib.contextmanager
def _reporting(source: SourceText, document: ParsedDocument | None = None) -> Iterator[None]:
    def where(fault: ParseError) -> str:
        if fault.line:
            return source.line(fault.line)
        if document and fault.path:
            return document.locate(fault.path)
        return f"{source.name}: {format_path(fault.path)}".removesuffix(": ")

    try:
        yield
    except (ParseError, ExceptionGroup) as error:
        faults: Any = getattr(error, "exceptions", [error])
        problems = [Problem(each.message, each.path, each.hint, where(each)) for each in faults]
        raise UnreadableFile(problems) from error
