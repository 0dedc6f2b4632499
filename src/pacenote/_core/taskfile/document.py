"""A JSON or YAML text as plain data that still knows where each value was written."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator
from typing import Any

from pacenote._core.taskfile import json_text, limits
from pacenote._core.taskfile.tree import Fault, Place, plain
from pacenote.errors import KeyPath, Problem, UnreadableFile, format_path, suggest

STDIN = "-"


class Source:
    """A text, and what to call its lines."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text

    def line(self, number: int) -> str:
        return f"{self.name}:{number}"


class Document:
    """``value`` is made of dicts with text keys, lists, text, finite numbers, bools and None."""

    def __init__(self, value: Any, source: Source | None = None, places: Place | None = None):
        self.value = value
        self._source = source
        self._places = places

    def locate(self, path: KeyPath) -> str:
        """``file:line`` and the path, of ``path`` or of its nearest parent that is written."""
        if self._source is None:
            return format_path(path)
        place, written = self._nearest(path)
        return f"{self._source.line(place.line)}: {format_path(written)}".removesuffix(": ")

    def line(self, path: KeyPath) -> int:
        """The line of the parsed text, by which mistakes are put in order."""
        return self._nearest(path)[0].line

    def spelling(self, path: KeyPath) -> str | None:
        """The text of an unquoted scalar that YAML read as a number or a bool."""
        place, written = self._nearest(path)
        return place.spelling if len(written) == len(path) else None

    def _nearest(self, path: KeyPath) -> tuple[Place, KeyPath]:
        if self._places is None:
            # JSON is scanned for places only once one is asked for.
            self._places = json_text.places(self._source.text) if self._source else Place(0)
        place = self._places
        for depth, key in enumerate(path):
            if not place.children or key not in place.children:
                return place, path[:depth]
            place = place.children[key]
        return place, path


def read_document(path: str | os.PathLike[str]) -> Document:
    """Read a JSON or YAML file, such as an environment spec. It is not a template."""
    return parse_document(read_source(path))


def read_source(path: str | os.PathLike[str]) -> Source:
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
    return Source(name, text.replace("\r\n", "\n").replace("\r", "\n"))


def _similar_file(name: str) -> str:
    folder = os.path.dirname(name)
    with contextlib.suppress(OSError, ValueError):
        others = [each for each in os.listdir(folder or ".") if each != os.path.basename(name)]
        return suggest(os.path.basename(name), others)
    return ""


def parse_document(source: Source) -> Document:
    with _reporting(source):
        document = Document(*_parse(source))
    with _reporting(source, document):
        document.value = plain(document.value)
    return document


def document_of(data: Any, name: str) -> Document:
    """A document for data that has no text."""
    with _reporting(Source(name, "")):
        return Document(plain(data))


def _parse(source: Source) -> tuple[Any, Source, Place | None]:
    not_json = None
    if source.text.lstrip().startswith(("{", "[", "//", "/*")):
        try:
            return json_text.parse(source.text), source, None
        except json.JSONDecodeError as error:
            not_json = error

    from pacenote._core.taskfile import yaml_text

    try:
        value, places = yaml_text.parse(source.text)
    except Fault as fault:
        # Of the two parsers, the one that read further has understood the writer better.
        if (
            not_json
            and not_json.lineno >= fault.line
            and fault.message.startswith(yaml_text.INVALID)
        ):
            message = f"not valid JSON, column {not_json.colno}: {not_json.msg.removesuffix(' at')}"
            raise Fault(message, not_json.lineno, fault.hint) from not_json
        raise
    return value, source, places


@contextlib.contextmanager
def _reporting(source: Source, document: Document | None = None) -> Iterator[None]:
    def where(fault: Fault) -> str:
        if fault.line:
            return source.line(fault.line)
        if document and fault.path:
            return document.locate(fault.path)
        return f"{source.name}: {format_path(fault.path)}".removesuffix(": ")

    try:
        yield
    except (Fault, ExceptionGroup) as error:
        faults: Any = getattr(error, "exceptions", [error])
        problems = [Problem(each.message, each.path, each.hint, where(each)) for each in faults]
        raise UnreadableFile(problems) from error
