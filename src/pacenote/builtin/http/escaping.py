"""How a value is written into each kind of text, so that it stays a value there."""

import html
import re
from typing import Any
from urllib.parse import quote

import msgspec

from pacenote.builtin.http.templates import Encoder, Escaping, as_text, unescaped

_CLOSED_QUOTES = re.compile(r"""(?:[^"']|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')*+""")


def in_url(before: str) -> Encoder:
    return _percent_encoded


def in_regex(before: str) -> Encoder:
    return _literally


def in_json(before: str) -> Encoder:
    """Also for a JSONPath, whose text may be in single quotes."""
    closed = _CLOSED_QUOTES.match(before)
    opened = before[closed.end() if closed else 0 :][:1]
    return {'"': _in_double_quotes, "'": _in_single_quotes}.get(opened, _as_json)


def in_body(content_type: str, written: Any) -> Escaping:
    """Without a Content-Type, the text that the task wrote shows what it is."""
    kind = content_type.partition(";")[0].strip().lower()
    start = written.lstrip() if isinstance(written, str) and not kind else ""
    if kind == "application/x-www-form-urlencoded" or re.match(r"[\w.\[\]-]+=", start):
        return in_url
    if kind.endswith(("json", "graphql")) or start.startswith(("{", "[")):
        return in_json
    return _in_markup if kind.endswith(("xml", "html")) or start.startswith("<") else unescaped


def _in_markup(before: str) -> Encoder:
    return _as_markup


def _percent_encoded(value: Any) -> str:
    text = value if type(value) is str else as_text(value)
    return text if text.isalnum() and text.isascii() else quote(text, safe="")


def _literally(value: Any) -> str:
    return re.escape(as_text(value))


def _as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _in_double_quotes(value: Any) -> str:
    return _as_json(str.__str__(as_text(value)))[1:-1]


def _in_single_quotes(value: Any) -> str:
    return _in_double_quotes(value).replace('\\"', '"').replace("'", "\\'")


def _as_markup(value: Any) -> str:
    return html.escape(as_text(value))
