"""Tells the run of the credentials that a request carried, or that its answer issued.

Every request passes here, inside the measured time. So this only looks for a sign of them, and
leaves a note; they are read if the iteration has something to report.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import filterfalse
from typing import Any
from urllib.parse import parse_qsl

import msgspec

from pacenote._core import masking
from pacenote._core.http.request import Request
from pacenote._core.http.urls import pairs

_LARGEST_LOGIN = 16 * 1024
"""No larger body is taken for a login or for its answer."""
_LARGEST_GET_ANSWER = 2 * 1024
"""Most answers to a GET are documents, but a few services issue their tokens so."""
_FULLY_SEARCHED = 512
"""So many bytes of a body are searched for every sign. Each sign costs a pass over them."""
_PLAIN_HEADERS = frozenset(
    {"host", "user-agent", "accept", "accept-encoding", "content-type", "content-length"}
)


def note_request(request: Request) -> None:
    if not _PLAIN_HEADERS.issuperset(request.lines):
        masking.note(_in_headers, request.header_text)
    if "?" in request.url and _has_sign(request.url):
        masking.note(_in_url, request.url)
    if (body := request.body) and type(body) is bytes:
        if len(body) <= _LARGEST_LOGIN:
            _note_body(_in_body, body)
        if "files" in request.options:
            _note_parts(request.options.get("data"), request.options["files"])


def note_answer(request: Request, head: str, lower: str, content: bytes) -> None:
    """:param lower: the head in lower case"""
    if "cookie" in lower or "token" in lower or "auth" in lower or "key" in lower:
        masking.note(_in_head, head)
    if request.body is not None:
        if len(content) <= _LARGEST_LOGIN:
            _note_body(in_answer, content)
    elif len(content) <= _LARGEST_GET_ANSWER and content[:1] == b"{":
        _note_body(in_answer, content)


def _note_parts(fields: Any, files: Any) -> None:
    """The fields of a multipart form, however large the files beside them are."""
    if not files:
        return
    parts = pairs(fields or ())
    for name, file in files.items() if isinstance(files, Mapping) else files:
        if not isinstance(file, list | tuple):
            parts.append((name, file))
        elif file[0] is None:
            parts.append((name, file[1]))
    for name, value in parts:
        is_short = isinstance(value, str | bytes) and len(value) <= _LARGEST_LOGIN
        if (is_short or type(value) is int) and _has_sign(name):
            masking.note(_in_field, (name, value))


def _note_body(read: Callable[[bytes], Iterator[str]], body: bytes) -> None:
    if _has_sign(body[:_FULLY_SEARCHED].decode("latin-1")) or (
        len(body) > _FULLY_SEARCHED and (b"oken" in body or b"assword" in body)  # in either case
    ):
        masking.note(read, body)


def _has_sign(text: str) -> bool:
    text = text.lower()  # a chain of "in" is quicker than a loop or a regular expression
    return (
        "token" in text
        or "key" in text
        or "auth" in text
        or "pass" in text
        or "pw" in text
        or "secret" in text
        or "jwt" in text
        or "sig" in text
    )


def _in_headers(text: str, *, from_task: bool = True) -> Iterator[str]:
    for line in text.split("\n"):
        name, _, value = line.partition(":")
        if name.lower() in _PLAIN_HEADERS:
            continue
        found = masking.secrets_in(value.strip(), ["headers", name], from_task=from_task)
        # A cookie that is sent is mostly one that a server set, be it to "deleted".
        set_by_server = not from_task or name.lower() == "cookie"
        yield from filterfalse(masking.is_plain_words, found) if set_by_server else found


def _in_head(head: str) -> Iterator[str]:
    return _in_headers(head.encode("latin-1").decode(errors="replace"), from_task=False)


def _in_url(url: str) -> Iterator[str]:
    return masking.secrets_in(url, from_task=False)


def _in_field(field: tuple[str, Any]) -> Iterator[str]:
    return masking.secrets_in(field[1], [field[0]], from_task=False)


def in_answer(body: bytes) -> Iterator[str]:
    """Under ``password``, an answer may also say what was wrong with the one that it got."""
    return filterfalse(masking.is_plain_words, _in_body(body))


def _in_body(body: bytes) -> Iterator[str]:
    value: object = body.decode(errors="replace")
    with suppress(ValueError, RecursionError):
        value = msgspec.json.decode(body)
    if isinstance(value, str) and "=" in value and " " not in value:
        value = {"data": parse_qsl(value)}
    return masking.secrets_in(value, from_task=False)
