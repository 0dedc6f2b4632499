"""A request that has been checked, as a transport is given it."""

import msgspec

from pacenote._core.http.bodies import Upload
from pacenote._core.http.options import Options
from pacenote._core.http.route import Route


class Request(msgspec.Struct, frozen=True):
    method: str
    url: str
    """Without credentials."""
    origin: str
    header_lines: tuple[bytes, ...]
    body: bytes | Upload | None
    route: Route
    options: Options

    def __repr__(self) -> str:
        address, mark, _ = self.url.partition("?")
        return f"{self.method} {address}{'?...' if mark else ''}"
