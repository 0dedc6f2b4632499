"""The keywords of a request, which are also the defaults of a client."""

import os
from collections.abc import AsyncIterable, Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypedDict, cast

from pacenote._core.http.errors import InvalidRequest
from pacenote.errors import suggest

DEFAULT_TIMEOUT = 60.0


class Readable(Protocol):
    def read(self, size: int, /) -> bytes | str: ...


class Writable(Protocol):
    def write(self, chunk: bytes, /) -> object: ...


Pem = str | bytes | os.PathLike[str]
"""The path of a file of certificates or keys, or its contents."""
Fields = Mapping[str, Any] | Sequence[Sequence[Any]]
Sink = Writable | Callable[[bytes], object]

DISCARD: Sink = len
"""A sink that drops what it is given. A built-in function is the cheapest to call."""


class Options(TypedDict, total=False):
    """Those that ``requests`` also has mean the same here."""

    headers: Mapping[str, str | bytes | int | float | None] | None
    params: Fields | str | bytes | None
    data: Fields | str | bytes | Readable | Iterable[bytes] | AsyncIterable[bytes] | None
    json: Any
    files: Fields | None
    auth: Sequence[str] | Callable[[Any], Any] | None
    """A user name and a password, or a hook that is given the request and returns headers."""
    cookies: Mapping[str, str | None] | None
    timeout: float | Sequence[float | None] | None
    verify: bool | Pem | None
    cert: Pem | Sequence[Pem | None] | None
    proxies: Mapping[str, str | None] | None
    allow_redirects: bool
    resolve: Mapping[str, str] | None
    """The IP address to connect to, by a host's name."""
    http2: bool | Literal["shared"] | None
    keep_alive: bool
    """False opens a connection for this request alone."""
    sink: Sink | None
    """Where the body of a 2xx response goes, in place of ``Response.content``."""
    name: str | None
    """What the results call the request."""
    timings: bool
    """Fill ``Response.timings``."""


_KNOWN = Options.__optional_keys__
_MERGED_BY_KEY = frozenset({"headers", "params", "cookies", "proxies", "resolve"})


def check_names(options: Options) -> None:
    if not _KNOWN.issuperset(options):
        name = min(options.keys() - _KNOWN)
        hint = suggest(name, _KNOWN) or f"The options are {', '.join(sorted(_KNOWN))}."
        raise InvalidRequest(f"A request has no option {name!r}.", hint=hint)


def merge_options(defaults: Options, options: Options) -> Options:
    """A request's options over its client's. None means "not given", except as a timeout."""
    merged: dict[str, Any] = dict(defaults)
    for name, value in options.items():
        if value is None and name != "timeout":
            continue
        default = merged.get(name)
        if default and isinstance(default, Mapping) and name in _MERGED_BY_KEY:
            value = {**default, **value} if isinstance(value, Mapping) else value
        merged[name] = value
    if "auth" in defaults and options.get("auth") is None:
        headers = options.get("headers")
        if isinstance(headers, Mapping) and "authorization" in map(str.lower, map(str, headers)):
            del merged["auth"]
    return cast("Options", merged)
