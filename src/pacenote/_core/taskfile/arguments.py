"""The values that a template is rendered with."""

import contextlib
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any

from pacenote._core.taskfile.document import (
    ParsedDocument,
    SourceText,
    document_of,
    parse_document,
    read_source,
)
from pacenote.errors import KeyPath, Problem, UnreadableFile

_OPTION = "--task-args"
_ASSIGNMENT = r"[ \t]*+[\w.-]++[ \t]*+="
_LONGEST_PYTHON_TEXT = 2**18


class TemplateVariables(dict[str, Any]):
    """Template arguments that remember how they were typed, so ``22.10`` prints as ``22.10``."""

    def __init__(self) -> None:
        super().__init__()
        self.spellings: dict[KeyPath, str] = {}


def template_args(inline: str | None = None, file: str | None = None) -> dict[str, Any]:
    """The arguments of ``--task-args-file``, with those of ``--task-args`` replacing them by name.

    Either may be JSON, YAML, a Python dict's text, or ``a=1,b=x``, whose values stay text.
    """
    sources = [read_source(file)] if file else []
    if inline:
        sources.append(SourceText(_OPTION, inline))
    arguments = TemplateVariables()
    for source in sources:
        document = _parse(source)
        given = {} if document.value is None else document.value
        if not isinstance(given, dict):
            hint = """Write them as '{"a": 1, "b": "x"}', as 'a: 1' or as a=1,b=x."""
            problem = Problem("expected names with their values", hint=hint, where=source.name)
            raise UnreadableFile([problem])
        arguments.update(given)
        kept = {path: text for path, text in arguments.spellings.items() if path[0] not in given}
        arguments.spellings = kept | dict(_spellings(document, given, ()))
    return arguments


def _parse(source: SourceText) -> ParsedDocument:
    text = source.text.strip()
    if re.match(_ASSIGNMENT, text):
        # A comma belongs to the value unless another assignment follows it.
        pairs = re.split(rf"(?:,\n?|\n)(?={_ASSIGNMENT})", text.removesuffix(","))
        halves = (pair.partition("=") for pair in pairs)
        return document_of({name.strip(): value.strip() for name, _, value in halves}, source.name)
    if (literal := _python_dict(text)) is not None:
        document = document_of(literal, source.name)
        with contextlib.suppress(UnreadableFile):
            document.as_typed = parse_document(source)
        return document
    # Text from the command line holds surrogates where its bytes were not UTF-8.
    document_of(text, source.name)
    return parse_document(source)


def _python_dict(text: str) -> dict[Any, Any] | None:
    """What ``str(a_dict)`` stands for. As YAML, its ``None`` and its escapes would be text."""
    # Two quotes inside a word are YAML's apostrophe.
    if (
        not re.match(r"\{\s*u?'", text)
        or len(text) > _LONGEST_PYTHON_TEXT
        or re.search(r"\w''", text)
    ):
        return None
    import ast

    try:
        with warnings.catch_warnings(action="error"):
            literal = ast.literal_eval(text)
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return None
    return literal if isinstance(literal, dict) else None


def _spellings(
    document: ParsedDocument, value: Any, path: KeyPath
) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _spellings(document, item, (*path, key))
    elif isinstance(value, int | float):
        text = document.spelling(path)
        if text and text != json.dumps(value):
            yield path, text
