"""One request of a step: its method, its address and its options, as templates."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

from pacenote import http
from pacenote.builtin.http import escaping
from pacenote.builtin.http.options import RequestOptions
from pacenote.builtin.http.syntax import METHODS
from pacenote.builtin.http.templates import (
    PLACEHOLDER,
    Constant,
    Scope,
    Template,
    Unusable,
    Values,
    called,
    container,
    is_resource,
    names_in,
    whole_name,
)
from pacenote.errors import KeyPath

CREDENTIALS = ("headers", "params", "auth", "cookies", "cert")
"""The options that may say who asks. As defaults, they go only to the journey's own server."""

_OPTIONS = RequestOptions.__optional_keys__ - {"stream", "name"}
_SERVER = re.compile(r"\s*https?://[^/?#]*", re.IGNORECASE)
_MISSPELT_NAME = re.compile(r"(?<!\$)\{([\w.-]+)\}|(?<=[/=])\$(\w+)")
_AFTER_PATH = re.compile(r"[?#].*", re.DOTALL)


@dataclass
class RequestTemplate:
    method: str
    url: Template
    own: Template
    """The options for the journey's own server."""
    foreign: Template
    relative: bool = False
    """It is known to be below ``base_url``."""
    link: bool | str = False
    takes_401: bool = False
    judges_body: bool = False
    sure_options: Any = None
    """Those that are the same in each iteration."""


@dataclass
class Defaults:
    """The options that all steps begin with, as they are written."""

    options: Mapping[str, Any]
    has_base_url: bool

    def at(self, scope: Scope) -> dict[str, Any]:
        """Without what needs a name that is yet to be saved, such as a login's token."""

        def usable(written: Any) -> bool:
            items = written if isinstance(written, list | tuple) else [written]
            lacking = (name for item in items for name in names_in(item) if name not in scope)
            return scope.saved_later.isdisjoint(lacking)

        return {
            key: {k: v for k, v in it.items() if usable(v)} if isinstance(it, Mapping) else it
            for key, it in self.options.items()
            if key in _OPTIONS and usable(it)
        }


def server_of(url: str) -> str:
    """Scheme, host and port, as the client reads them. Empty for a path."""
    found = _SERVER.match(url)
    return _origin(found[0]) if found else ""


@functools.lru_cache(1024)
def _origin(start: str) -> str:
    return http.Client().check("GET", start, verify=False, proxies={"all": None}).origin


def address_of(written: Mapping[str, Any]) -> tuple[str, str] | None:
    """The method, and the key that has the address."""
    keys = [key for key in (*METHODS, "url") if key in written]
    if len(keys) != 1 or (keys == ["url"]) != ("method" in written):
        return None
    return str(written.get("method", keys[0])).upper(), keys[0]


def default_name(method: str, url: str) -> str | None:
    """As the client would fold it. None leaves the naming to the client."""
    if is_resource(whole_name(url) or ""):
        return None
    path = PLACEHOLDER.sub(lambda found: found[0][1:], _AFTER_PATH.sub("", url))
    return f"{method} {_SERVER.sub('', path, count=1) or '/'}"


def read_request(
    written: Mapping[str, Any], defaults: Defaults, scope: Scope, path: KeyPath, **fixed: Any
) -> RequestTemplate:
    """:param fixed: more options"""
    nothing = Constant({})
    if (address := address_of(written)) is None:
        hint = f"Give one of {', '.join(METHODS)}, or else both 'method' and 'url'."
        message = "A step sends one request, and this does not say which."
        return RequestTemplate("GET", scope.refuse(path, message, hint), nothing, nothing)
    (method, key), link = address, written.get("link", False)
    url, at = written[key], (*path, key)
    relative = not (link or is_resource(whole_name(url) or "") or _SERVER.match(url))
    is_path = relative and not url.lstrip().startswith("${")
    if is_resource(name := whole_name(url) or ""):
        known = [scope.constants[name]] if name in scope.constants else scope.examples.get(name, ())
        is_path = not all(_SERVER.match(str(each)) for each in known)
    if is_path and not defaults.has_base_url:
        scope.refuse(at, "This is a path, but there is no base_url.", "Give one, or a whole URL.")
    if written.get("json") is not None and (written.get("data") or written.get("files")):
        scope.refuse((*path, "json"), "A request has one body.", "Give 'json' or a form.")
    shared = defaults.at(scope)
    own = {key: written[key] for key in written if key in _OPTIONS}
    kind = _content_type(shared) if _content_type(own) is None else _content_type(own)
    parts = _options(own, scope, path, kind or "")
    last = container(parts | {key: Constant(it) for key, it in fixed.items() if it is not None})
    first = _options(shared, scope, (), "")
    harmless = {key: each for key, each in first.items() if key not in CREDENTIALS}
    return RequestTemplate(
        method=method,
        url=_link(url, scope, at) if link else read_url(url, scope, at),
        own=called(http.merge_options, container(first), last),
        foreign=called(http.merge_options, container(harmless), last),
        relative=relative,
        link=link,
        sure_options={k: it.value for k, it in (first | parts).items() if isinstance(it, Constant)},
    )


def read_options(written: Mapping[str, Any], scope: Scope) -> Template:
    return container(_options(written, scope, (), ""))


def _options(
    written: Mapping[str, Any], scope: Scope, path: KeyPath, content_type: str
) -> dict[str, Template]:
    escapes = {
        "params": escaping.in_url,
        "data": escaping.in_body(content_type, written.get("data")),
    }
    parts = {}
    for key, value in written.items():
        if key == "json":
            parts[key] = scope.value(value, (*path, key))
        elif key == "params" and isinstance(value, str) and whole_name(value) is not None:
            read = scope.text if is_resource(whole_name(value) or "") else scope.escaped
            parts[key] = read(value, (*path, key), escaping.in_url)
        elif key in escapes:
            parts[key] = scope.text(value, (*path, key), escapes[key])
        else:
            parts[key] = scope.text(value, (*path, key))
        if key == "headers" and isinstance(value, Mapping) and any("${" in it for it in value):
            scope.refuse((*path, key), "The name of a header cannot come from a value.")
    return parts


def _content_type(options: Mapping[str, Any]) -> str | None:
    headers = options.get("headers")
    items = headers.items() if isinstance(headers, Mapping) else ()
    return next((value or "" for name, value in items if name.lower() == "content-type"), None)


def read_url(written: str, scope: Scope, path: KeyPath) -> Template:
    if is_resource(whole_name(written) or ""):
        return scope.text(written, path)
    shape = PLACEHOLDER.sub(lambda found: "\0" if found[1] else "${", written.strip())
    server = _SERVER.match(shape)
    if "\0" in (server[0] if server else shape.partition("/")[0].partition("?")[0]):
        return scope.refuse(
            path,
            "A value cannot choose the server.",
            "Begin with /. If the value is a whole path or a link, add 'link: true'.",
        )
    for found in _MISSPELT_NAME.finditer(shape):
        if (name := found[1] or found[2]).partition(".")[0] in scope:
            return scope.refuse(path, f"{found[0]} would be sent as it is.", f"Write ${{{name}}}.")
    text = scope.escaped(written.strip(), path, escaping.in_url)
    segments = _AFTER_PATH.sub("", shape).split("/")
    filled = [position for position, segment in enumerate(segments) if "\0" in segment]
    if not filled:
        return text
    url = _Path(text, filled, written)
    try:
        return Constant(url.of({})) if isinstance(text, Constant) else url
    except Unusable as error:
        return scope.refuse(path, error.message)


class _Path(Template):
    """No encoding protects "..", and an empty id would make DELETE take the whole collection."""

    def __init__(self, text: Template, filled: list[int], written: str) -> None:
        self._text, self._filled, self._written = text, filled, written

    def of(self, values: Values) -> str:
        url: str = self._text.of(values)
        segments = url.partition("?")[0].partition("#")[0].split("/")
        for position in self._filled:
            if segments[position] in ("", ".", ".."):
                address = self._written.partition("?")[0]
                raise Unusable(f"a value makes a segment of {address} {segments[position]!r}.")
        return url


def source_of(name: str) -> str:
    """The name under which an iteration keeps the URL of the answer that a link came in."""
    return f"#url of {name.partition('.')[0]}"


def _link(written: str, scope: Scope, path: KeyPath) -> Template:
    if (name := whole_name(written)) is None:
        return scope.refuse(path, "With 'link', the address is one ${name} and nothing else.")
    source = source_of(name)
    page = scope.name(source, path) if source in scope else Constant("")
    return called(_followed, page, scope.name(name, path), Constant(name))


def _followed(page: str, link: Any, name: str) -> str:
    if not isinstance(link, str) or not link.strip():
        raise Unusable(f"${{{name}}} holds no link.")
    try:
        url = urljoin(page, link.strip())
    except ValueError:
        url = ""
    if not _SERVER.match(url) and (page or not url.startswith("/")):
        raise Unusable(f"${{{name}}} holds no link to an HTTP server.")
    return url
