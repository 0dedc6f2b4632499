"""Connections: their reuse, their end, timeouts and interruptions."""

import asyncio
import ctypes
import gc
import os
import random
import select
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from ways import every_way, on_a_loop, over

from pacenote import http
from pacenote.errors import Interrupted


def port(response):
    return response.json()["port"]


@every_way
def test_clients_share_connections_unless_told_not_to(make_client, server):
    shared = port(make_client().get(server.url))
    assert port(make_client().post(server.url)) == shared
    single = make_client(keep_alive=False)
    own = make_client(pooled=False)
    ports = [port(client.get(server.url)) for client in (single, single, own, own)]
    assert ports[2] == ports[3]
    own.close()
    assert len({shared, *ports, port(own.get(server.url))}) == 5
    assert port(make_client().get(server.url)) == shared


@every_way
def test_a_change_is_never_sent_twice(client, server):
    for method in ("POST", "PUT", "PATCH", "DELETE"):
        for data in (None, b"body", [b"in", b"parts"]):
            warm = port(client.request(method, "/"))
            with pytest.raises(http.ConnectionFailed, match="not sent again"):
                client.request(method, "/drop", data=data)
            assert [seen["port"] for seen in server.seen if seen["target"] == "/drop"] == [warm]
            server.seen.clear()


@every_way
def test_a_look_up_that_the_server_drops_fails(client, server):
    client.get("/")
    with pytest.raises(http.ConnectionFailed, match="not sent again"):
        client.get("/drop_if_reused")
    assert len(server.seen) == 2


def test_repeats_are_counted_and_shown(pacenote, server):
    request = {"url": f"{server.url}/drop_if_reused", "method": "GET", "status_code": 200}
    task = {"scenario": {"HttpRequests.check_request": request}}
    task["runner"] = {"rps": {"rps": 0.5, "times": 2, "max_cpu_count": 1}}
    assert "1 request met an idle connection" in pacenote.start(task).stdout
    assert pacenote.last_run().workloads[0].steps[0].repeated_requests == 1


@over("direct-sync", "proxy-uvloop", "h2-sync")
def test_a_look_up_survives_a_connection_that_was_idle(client):
    stale = port(client.get("/"))
    time.sleep(1)
    fresh = port(client.get("/drop_if_reused"))
    assert stale != fresh == port(client.get("/"))


def test_a_look_up_is_repeated_only_once(server):
    async def main():
        client = http.AsyncClient(server.url)
        await asyncio.gather(*(client.get("/") for _ in range(8)))
        await asyncio.sleep(1)
        with pytest.raises(http.ConnectionFailed):
            await client.get("/drop")

    asyncio.run(main())
    assert [seen["target"] for seen in server.seen].count("/drop") == 2


@every_way
@pytest.mark.parametrize("goodbye", ["yes", ""], ids=["GOAWAY", "bare"])
def test_a_post_survives_a_connection_closed_while_idle(client, server, goodbye):
    client.get("/")
    client.get("/close_when_idle", params={"goodbye": goodbye})
    assert server.closed.wait(30)
    assert client.post("/", data=b"once").json()["body"] == "once"
    assert len(server.seen) == 3


@over(where=lambda way: not way.proxy)
def test_failures(client):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(http.ConnectionFailed):
            client.get(f"http://127.0.0.1:{unheard.getsockname()[1]}")
    with pytest.raises(http.ConnectionFailed):
        client.get("/cut")
    assert client.get("/").ok


@every_way
@pytest.mark.parametrize("path", ["/hang", "/stall"])
def test_silence_times_out(client, path):
    start = time.monotonic()
    with pytest.raises(http.Timeout, match=r"no answer for 0\.05 s"):
        client.get(path, timeout=[30, 0.05])
    assert time.monotonic() - start >= 0.05
    assert client.get("/").json()["target"] == "/"


@over("direct-sync", "tls-uvloop", "proxy-sync", "h2c-uvloop")
def test_the_timeout_is_not_on_the_total(client):
    assert client.get("/trickle?count=30&pause=0.02", timeout=0.5).content == b"." * 30


@over("direct-uvloop", "h2c-uvloop")
def test_a_blocked_loop_causes_no_timeout(async_client, runner, server):
    async def main():
        request = asyncio.create_task(async_client.get("/hang", timeout=0.6))
        await asyncio.to_thread(server.hanging.wait)
        await asyncio.sleep(0.1)
        server.release.set()
        time.sleep(0.7)
        return await request

    assert runner.run(main()).ok


@over("direct-sync", "h2-sync")
def test_threads_share_a_client(client, server):
    paths = [f"/{n}" for n in range(200)]
    with ThreadPoolExecutor(8) as threads:
        assert [r.json()["target"] for r in threads.map(client.get, paths)] == paths
    assert len({seen["port"] for seen in server.seen}) <= 8


@on_a_loop
def test_many_at_once_with_cancellations(async_client, runner):
    cancel_and_go_on(async_client, runner)


@over("proxy-uvloop", "h2c-asyncio")
def test_the_same_on_a_system_without_epoll(async_client, runner, monkeypatch):
    monkeypatch.delattr(select, "epoll", raising=False)
    cancel_and_go_on(async_client, runner)


def cancel_and_go_on(client, runner):
    async def user(number):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(client.get("/hang"), number / 2000)
        for step in range(2):
            path = f"/{number}/{step}"
            assert (await client.post(path, data=b"x" * 70_000)).json()["target"] == path

    async def main():
        await asyncio.gather(*map(user, range(70)))

    runner.run(main())


def inject(thread):
    ident = ctypes.c_ulong(thread.ident)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(Interrupted))


@over("direct-sync", "h2-sync")
def test_a_waiting_thread_can_be_interrupted(client, server):
    outcome = []

    def work():
        try:
            client.get("/hang", timeout=None)
        except Interrupted:
            outcome.append(client.get("/next").json()["target"])

    thread = threading.Thread(target=work)
    thread.start()
    assert server.hanging.wait(30)
    inject(thread)
    thread.join(30)
    assert outcome == ["/next"]


@over("direct-sync", "tls-sync", "proxy-sync", "h2c-sync")
def test_an_interruption_at_any_moment_arrives_and_spoils_nothing(client, capfd, stack):
    # Python drops an exception that lands in a callback of the collector.
    gc.disable()
    stack.callback(gc.enable)
    ready, outcomes = threading.Semaphore(0), []

    def work():
        for number in range(100):
            try:
                ready.release()
                deadline = time.monotonic() + 20
                while time.monotonic() < deadline:
                    client.put("/", data=iter([b"a", b"b"]), sink=lambda chunk: None)
                return
            except Interrupted:
                outcomes.append(client.get(f"/{number}").json()["target"])

    thread = threading.Thread(target=work)
    thread.start()
    pauses = random.Random(0)
    for _ in range(100):
        assert ready.acquire(timeout=30)
        time.sleep(pauses.random() / 500)
        inject(thread)
    thread.join(30)
    assert outcomes == [f"/{number}" for number in range(100)]
    assert capfd.readouterr().err == ""


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@over("tls-sync", "h2-sync")
def test_a_forked_child_opens_its_own_connection(client, server):
    client.get("/")
    if (child := os.fork()) == 0:
        try:
            client.get("/")
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    client.get("/")
    before, in_child, after = (seen["port"] for seen in server.seen)
    assert before == after != in_child
