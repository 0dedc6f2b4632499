"""Every way in which a request can travel, behind the one interface of ``http.Client``."""

import contextlib
import os
import random
from typing import NamedTuple

import pytest

from pacenote import http

TRANSPORTS = {
    "direct": {},
    "tls": {"tls": True},
    "proxy": {"proxy": True},
    "tunnel": {"proxy": True, "tls": True},
    "h2": {"http2": True, "tls": True},
    "h2c": {"http2": True},
    "shared": {"http2": "shared", "tls": True},
}


class Way(NamedTuple):
    transport: str
    loop: str
    """The event loop, or "sync" for none."""
    tls: bool = False
    proxy: bool = False
    http2: bool | str = False

    def __str__(self):
        return f"{self.transport}-{self.loop}"

    @property
    def by_curl(self):
        return bool(self.proxy or self.http2)


WAYS = [
    Way(transport, loop, **traits)
    for transport, traits in TRANSPORTS.items()
    for loop in ("sync", "uvloop", "asyncio")
    if (loop != "asyncio" or transport in ("tls", "h2c"))
    and (loop != "sync" or transport != "shared")
]


def over(*names, where=lambda way: True):
    """Run a test over the ways with these names, transports or loops; by default over all."""
    chosen = [
        way
        for way in WAYS
        if where(way) and (not names or {str(way), way.transport, way.loop} & set(names))
    ]
    assert chosen
    return pytest.mark.parametrize("way", chosen, ids=str, indirect=True)


every_way = over()
http1 = over(where=lambda way: not way.http2)
http2 = over(where=lambda way: way.http2)
on_a_loop = over("uvloop", "asyncio")
each_engine = over("direct", "tunnel-sync", "h2c", "shared")


def seeded(rounds, salt=""):
    """A generator for each round. FUZZ_TIMES multiplies the rounds, and FUZZ_SEED varies them."""
    for number in range(rounds * int(os.environ.get("FUZZ_TIMES", 1))):
        yield random.Random(f"{os.environ.get('FUZZ_SEED', '')}/{salt}/{number}")


def awaited(runner):
    """An ``AsyncClient`` whose calls are awaited for the test."""

    class Body:
        def __init__(self, download):
            self.download = download

        def __getattr__(self, name):
            return getattr(self.download, name)

        def __iter__(self):
            pieces = aiter(self.download)
            while piece := run(anext(pieces, None)):
                yield piece

    class Awaited(http.AsyncClient):
        def request(self, *args, **options):
            return run(super().request(*args, **options))

        @contextlib.contextmanager
        def stream(self, *args, **options):
            manager = super().stream(*args, **options)
            download = run(manager.__aenter__())
            try:
                yield Body(download)
            finally:
                run(manager.__aexit__(None, None, None))

    def run(work):
        return runner.get_loop().run_until_complete(work)

    return Awaited
