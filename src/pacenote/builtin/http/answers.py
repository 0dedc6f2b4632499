"""What a step expects of an answer, and what it saves from it."""

import html
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from pacenote import http, masking
from pacenote.builtin.http import escaping
from pacenote.builtin.http.json_paths import JsonPath
from pacenote.builtin.http.templates import (
    PLACEHOLDER,
    Constant,
    Scope,
    Template,
    Values,
    called,
    is_resource,
    whole_name,
)
from pacenote.errors import KeyPath, PacenoteError

CONDITIONS = ("status", "headers", "json", "text", "regex")
REDIRECTS = (301, 302, 303, 307, 308)

_LONGEST_QUOTE = 300
_LONGEST_SEARCHED = 16 * 1024
_PASSWORD_FIELD = re.compile(rb"<input\b[^<>]{,500}?\btype\s*=\s*[\"']?password", re.IGNORECASE)
_LINK = re.compile(r'<([^<>]*)>((?:"[^"]*"|[^<"])*)')
_REL = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))', re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,32};")
_STATE = re.compile(r"[A-Za-z _-]{1,24}")
_UNREAD = object()


class Unexpected(PacenoteError):
    """An answer is not what its step expects."""


class Absent(Unexpected):
    """An answer lacks what its step saves."""

    response: http.Response


class Answer:
    """A response, whose JSON is decoded at most once."""

    __slots__ = ("_json", "response")

    def __init__(self, response: http.Response) -> None:
        self.response, self._json = response, _UNREAD

    def json(self) -> Any:
        if self._json is _UNREAD:
            try:
                self._json = self.response.json()
            except http.InvalidResponse:
                raise Unexpected(f"expected JSON, but {described(self.response)}") from None
        return self._json


class Expectation:
    def __init__(self, written: Mapping[str, Any], scope: Scope, path: KeyPath) -> None:
        def part(key: str) -> Any:
            return scope.text(written[key], (*path, key)) if key in written else None

        self.status: Template | None = part("status")
        self._text: Template | None = part("text")
        self._headers = [
            (name, scope.text(value, (*path, "headers", name)))
            for name, value in written.get("headers", {}).items()
        ]
        self._json = [
            (_json_path(key, scope, (*path, "json", key)), scope.value(it, (*path, "json", key)))
            for key, it in written.get("json", {}).items()
        ]
        self._regex = None
        if "regex" in written:
            self._regex = _regex(written["regex"], scope, (*path, "regex"))
        self.reads_body = bool(self._json or self._text or self._regex)

    def names(self, status: int, values: Values) -> bool:
        """Whether the task has written that status."""
        wanted = self.status and self.status.of(values)
        return status == wanted or (isinstance(wanted, list | tuple) and status in wanted)

    def state(self, answer: Answer, values: Values) -> str:
        """For a wait's story: the word at its first JSONPath, or else the status."""
        for path, _ in self._json[:1]:
            with suppress(Unexpected):
                for found in path.of(values).find(answer.json())[:1]:
                    if isinstance(found, str) and _STATE.fullmatch(found):
                        return found
        return str(answer.response.status_code)

    def check(self, answer: Answer, values: Values) -> None:
        response = answer.response
        status = response.status_code
        if status >= 400 if self.status is None else not self.names(status, values):
            wanted = self.status.of(values) if self.status else "below 400"
            wanted = " or ".join(map(str, wanted)) if isinstance(wanted, list | tuple) else wanted
            raise Unexpected(f"expected the status {wanted}, but {described(response)}")
        for name, template in self._headers:
            _check_header(response, name, template.of(values))
        for path, template in self._json:
            _check_json(answer, path.of(values), template.of(values))
        if self._text and (text := self._text.of(values)) not in response.text:
            raise Unexpected(f"expected the text {shown(text)}, but {described(response)}")
        if self._regex and not (regex := self._regex.of(values)).search(response.text):
            wanted = shown(regex.pattern)
            raise Unexpected(f"expected a match for {wanted}, but {described(response)}")


class Saving:
    """One name under ``save``."""

    def __init__(self, name: str, written: Any, scope: Scope, path: KeyPath) -> None:
        self.name, self.is_secret = name, masking.is_secret_key(name)
        source: Mapping[str, str] = {"": written} if isinstance(written, str) else written
        ((self._kind, text),) = source.items()
        read = {"": _json_path, "regex": _regex}.get(self._kind)
        self._source = read(text, scope, path) if read else scope.text(text, path)
        self.reads_body = read is not None
        self.must_be_one = False
        """It says what a cleanup is to delete."""

    def value(self, answer: Answer, values: Values, client: http.AsyncClient) -> Any:
        source, response = self._source.of(values), answer.response
        if not self._kind:
            if found := source.find(answer.json()):
                if self.must_be_one and found.count(found[0]) < len(found):
                    raise Unexpected(
                        f"{source.text} finds several values, and a cleanup deletes one."
                    )
                return found[0]
            lacking = f"a value at {source.text}"
        elif self._kind == "regex":
            if (match := source.search(response.text)) and match[min(source.groups, 1)] is not None:
                return _without_entities(match[min(source.groups, 1)], response)
            lacking = f"a match for {shown(source.pattern)}"
        elif self._kind == "link":
            if link := link_named(source, response):
                return link
            lacking = f"a Link header with rel={source}"
        elif self._kind == "header":
            # A form's Location is on the redirect, and not on the page that it leads to.
            for each in (response, *reversed(response.history)):
                if source in each.headers:
                    return each.headers[source]
            lacking = f"the header {source}"
        else:
            kept = {
                each["name"]: each["value"] for each in client.kept_cookies()
            } | response.cookies
            if source in kept:
                return kept[source]
            lacking = f"the cookie {source}"
        error = Absent(f"expected {lacking} to save as {self.name!r}, but {described(response)}")
        error.response = response
        raise error


def link_named(relation: str, response: http.Response) -> str | None:
    for link in _LINK.finditer(", ".join(response.headers.get_all("link"))):
        if (rel := _REL.search(link[2])) and relation in (rel[1] or rel[2] or "").lower().split():
            return link[1]
    return None


def _without_entities(text: str, response: http.Response) -> str:
    """Only whole ones, since the "&copy=1" of a link is none."""
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind.endswith(("html", "xml")):
        return _ENTITY.sub(lambda found: html.unescape(found[0]), text)
    return text


def described(response: http.Response) -> str:
    """What came, as the end of a sentence."""
    status = f"{response.status_code} {response.reason}".rstrip()
    start = response.content[:_LONGEST_SEARCHED]
    text = response.text if start == response.content else start.decode(errors="replace")
    body = _shortened(" ".join(masking.mask(text).split()))
    return f"{response.request} answered {status}" + (f": {body}" if body else ".")


def asks_for_password(page: bytes | bytearray) -> bool:
    return _PASSWORD_FIELD.search(page) is not None


def page_text(response: http.Response) -> str:
    """The start of what a browser would show."""
    text = re.sub(r"(?is)<(script|style|head)\b.*?</\1>|<[^<>]*>", " ", response.text[:65536])
    return _shortened(" ".join(masking.mask(text).split()))


def shown(value: Any, key: str = "") -> str:
    """As JSON, so that 5 and "5" can be told apart."""
    if masking.is_secret_key(key):
        masking.collect(value, [key])
    text = msgspec.json.encode(str.__str__(value) if isinstance(value, str) else value).decode()
    return _shortened(masking.mask(text[:_LONGEST_SEARCHED]))


def _shortened(masked: str) -> str:
    """A secret that was cut first would not be recognized."""
    return masked if len(masked) <= _LONGEST_QUOTE else f"{masked[:_LONGEST_QUOTE]}…"


def _check_header(response: http.Response, name: str, wanted: str | None) -> None:
    found = response.headers.get(name)
    if found is not None and name.lower() == "content-type" and ";" not in (wanted or ";"):
        found = found.partition(";")[0].strip()
    if found is not None and wanted is not None and found != wanted and not found.isascii():
        found = found.encode("latin-1").decode(errors="replace")
    if found != wanted:
        expected = f"no header {name}" if wanted is None else f"{name}: {shown(wanted, name)}"
        came = "none" if found is None else shown(found, name)
        raise Unexpected(f"expected {expected}, but {response.request} answered with {came}.")


def _check_json(answer: Answer, path: JsonPath, wanted: Any) -> None:
    found = path.find(answer.json())
    if len(found) == 1 and _same(found[0], wanted):
        return
    if not path.is_singular and (
        _same(found, wanted) or (found and all(_same(each, wanted) for each in found))
    ):
        return
    key = re.split(r"[^\w-]+", path.text.rstrip("]'\""))[-1]
    expected = f"expected {shown(wanted, key)} at {path.text}"
    if not found:
        raise Unexpected(f"{expected}, but found nothing there. {described(answer.response)}")
    came = shown(found[0] if len(found) == 1 else found, key)
    raise Unexpected(f"{expected}, but {answer.response.request} answered with {came}.")


def _same(one: Any, other: Any) -> bool:
    """To Python, true is 1."""
    if one != other:
        return False
    if type(one) is dict:
        return all(_same(item, other[key]) for key, item in one.items())
    if type(one) is list:
        return all(map(_same, one, other))
    return (type(one) is bool) is (type(other) is bool)


def _json_path(written: str, scope: Scope, path: KeyPath) -> Template:
    return _compiled(JsonPath, scope.escaped(written, path, escaping.in_json), written, scope, path)


def _regex(written: str, scope: Scope, path: KeyPath) -> Template:
    if is_resource(whole_name(written) or ""):
        return _compiled(_pattern, scope.text(written, path), "", scope, path)
    return _compiled(
        _pattern, scope.escaped(written, path, escaping.in_regex), written, scope, path
    )


def _compiled(
    make: Callable[[str], Any], text: Template, written: str, scope: Scope, path: KeyPath
) -> Template:
    try:
        if not isinstance(text, Constant):
            make(PLACEHOLDER.sub("0", written))
        return called(make, text)
    except PacenoteError as error:
        return scope.refuse(path, error.message, error.hint)


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise PacenoteError(f"{text!r} is not a regular expression: {error}.") from None
