"""A request that has been checked, as a transport is given it."""

import msgspec

from pacenote._core.http.bodies import Upload
from pacenote._core.http.headers import HeaderLines, Headers, on_the_wire
from pacenote._core.http.options import Options
from pacenote._core.http.route import Route


class Request(msgspec.Struct, frozen=True):
    """An ``auth`` hook may read its ``method``, ``url``, ``headers`` and ``body``."""

    method: str
    url: str
    """With its query, and without credentials."""
    origin: str
    lines: HeaderLines
    header_text: str
    """The lines, joined."""
    body: bytes | Upload | None
    route: Route
    options: Options

    def __repr__(self) -> str:
        address, mark, _ = self.url.partition("?")
        return f"{self.method} {address}{'?...' if mark else ''}"

    @property
    def headers(self) -> Headers:
        return Headers(on_the_wire(self.header_text).decode("latin-1").split("\n"))
