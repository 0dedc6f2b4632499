"""However a request or its owner ends, its connection is closed, and not by the collector."""

import asyncio
import contextlib
import gc
import threading
import warnings

import psutil
import pytest
import uvloop
from loopback import wait_until
from ways import every_way, on_a_loop, over

from pacenote import http


def descriptors():
    return psutil.Process().num_fds()


@pytest.fixture
def no_leak(server, options):
    """Around it, work in a thread of its own, whose pools end with it."""

    def check(work):
        failures = []

        def guarded():
            try:
                work()
            except BaseException as error:
                failures.append(error)

        before = descriptors()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ResourceWarning)
            gc.disable()
            try:
                (thread := threading.Thread(target=guarded)).start()
                thread.join()
                if failures:
                    raise failures[0]
                assert server.accepted
                wait_until(lambda: not server.connections and descriptors() <= before)
            finally:
                gc.enable()
            gc.collect(1)
        assert [str(each.message) for each in caught] == []

    return check


def run(way, work):
    return (uvloop.run if way.loop == "uvloop" else asyncio.run)(work)


@over("sync")
def test_a_thread_that_ends(no_leak, client):
    def work():
        for path in ("/drop", "/cut", "/loop", "/"):
            with contextlib.suppress(http.HttpError):
                client.get(path)
        with pytest.raises(http.Timeout):
            client.get("/stall", timeout=(10, 0.02))
        with client.stream("GET", "/stall"):
            client.get("/")

    no_leak(work)


@on_a_loop
def test_loops_that_end(no_leak, async_client, way):
    async def main():
        paths = ("/drop", "/cut", "/", "/")
        await asyncio.gather(*map(async_client.get, paths), return_exceptions=True)
        for turns in range(12):  # so at each stage of connecting
            task = asyncio.create_task(async_client.get("/hang", keep_alive=False))
            for _ in range(turns):
                await asyncio.sleep(0)
            task.cancel()
        left = asyncio.create_task(async_client.get("/hang"))
        async with async_client.stream("GET", "/stall"):
            await async_client.get("/")
        assert not left.done()

    no_leak(lambda: [run(way, main()) for _ in range(2)])


@every_way
def test_a_client_with_its_own_connections(make_client, server):
    client = make_client(server.url, pooled=False)
    client.get("/")
    client.close()
    wait_until(lambda: not server.connections)
    with client.stream("GET", "/") as download:
        client.close()
        assert b"".join(download)
    wait_until(lambda: not server.connections)
    make_client(server.url, pooled=False).get("/")
    wait_until(lambda: not server.connections)
    assert server.accepted == 3


@on_a_loop
def test_a_client_for_each_iteration(runner, options, server):
    async def iterations(count):
        for _ in range(count):
            async with http.AsyncClient(server.url, pooled=False, **options) as client:
                await client.get("/")

    runner.run(iterations(1))
    before = descriptors()
    runner.run(iterations(10))
    wait_until(lambda: descriptors() <= before)


@every_way
def test_a_connection_for_one_request(client, server):
    for _ in range(3):
        client.get("/", keep_alive=False)
        client.get("/", headers={"Connection": "close"})
    wait_until(lambda: not server.connections)
    assert server.accepted == 6


@over("tls", "h2")
def test_handshakes_that_fail(no_leak, options, server, way):
    options = {**options, "verify": True}

    async def main():
        await http.AsyncClient(**options).get(server.url, verify=False)
        with pytest.raises(http.TLSError):
            await http.AsyncClient(**options).get(server.url)

    def work():
        http.get(server.url, **options | {"verify": False})
        with pytest.raises(http.TLSError):
            http.get(server.url, **options)

    no_leak(work if way.loop == "sync" else lambda: run(way, main()))
