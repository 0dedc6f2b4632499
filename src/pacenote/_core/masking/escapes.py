"""Reads a text as it was before Python, JSON, a URL, HTML or a shell escaped it.

Searching these readings is cheaper than keeping every spelling of every secret, and also finds a
secret that was escaped twice.
"""

import bisect
import re
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import unquote_plus

from pacenote._core.masking.text import Span

Search = Callable[[str], Iterable[Span]]
_Escaping = tuple[re.Pattern[str], Callable[[str], str]]

_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_DEPTH = 3


def _from_backslashes(escape: str) -> str:
    kind = escape[1]
    if kind not in "xu":
        return _CONTROLS.get(kind, kind)
    digits = bytes.fromhex(escape.replace(f"\\{kind}", ""))
    return digits.decode("utf-8" if kind == "x" else "utf-16-be", "replace")


def _from_entity(escape: str) -> str:
    import html

    return html.unescape(escape)


# One match is one character, so that a secret's ends are never inside a match.
_BACKSLASHES: _Escaping = (
    re.compile(
        r"""\\(?:[nrtbf"'/\\]|x[c-f][0-9a-f](?:\\x[89ab][0-9a-f]){1,3}|x[0-9a-f]{2}"""
        r"""|u[dD][89abAB][0-9a-fA-F]{2}\\u[0-9a-fA-F]{4}|u[0-9a-fA-F]{4})"""
    ),
    _from_backslashes,
)
_PERCENT = r"(?i:%[c-f][0-9a-f](?:%[89ab][0-9a-f]){1,3}|%[0-9a-f]{2})"
# A command as a list, which Python's errors about a subprocess show.
_ARGUMENTS: _Escaping = (re.compile(r"""["'], ?["']"""), lambda _: " ")
_IN_SHELL: _Escaping = (re.compile(r"""'(?:"'"|\\')'"""), lambda _: "'")
_OTHERS: tuple[tuple[str, _Escaping], ...] = (
    ("%", (re.compile(_PERCENT), unquote_plus)),
    ("+", (re.compile(rf"{_PERCENT}|\+"), unquote_plus)),
    ("&", (re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});"), _from_entity)),
    *((sign, _IN_SHELL) for sign in ("'\"'\"'", "'\\''")),
    *((sign, _ARGUMENTS) for sign in (", '-", ', "-', ',"-')),
)


def in_any_reading(text: str, search: Search, depth: int = _DEPTH) -> Iterator[Span]:
    """Where in ``text`` stands what ``search`` finds in it, or in one of its readings."""
    yield from search(text)
    for sign, escaping in _OTHERS:
        if sign in text:
            yield from _unescaped(text, escaping, search)
    if depth and "\\" in text:
        yield from _unescaped(
            text, _BACKSLASHES, lambda plain: in_any_reading(plain, search, depth - 1)
        )


def _unescaped(text: str, escaping: _Escaping, search: Search) -> Iterator[Span]:
    pattern, decode = escaping
    plain, count = pattern.subn(lambda found: decode(found[0]), text)
    if not count or not (spans := list(search(plain))):
        return
    # From each of these positions in the plain text on, the escaped text is that much longer.
    positions, shifts = [0], [0]
    for found in pattern.finditer(text):
        shifts.append(shifts[-1] + len(found[0]) - len(decode(found[0])))
        positions.append(found.end() - shifts[-1])
    for start, end in spans:
        yield (
            start + shifts[bisect.bisect_right(positions, start) - 1],
            end + shifts[bisect.bisect_right(positions, end) - 1],
        )
