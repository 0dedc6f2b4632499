import asyncio
import ctypes
import os
import random
import select
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import uvloop

from pacenote import http
from pacenote.errors import Interrupted


def port(response):
    return response.json()["port"]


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


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
@pytest.mark.parametrize("data", [None, b"body"])
def test_a_change_is_never_sent_twice(client, server, method, data):
    warm = port(client.get("/"))
    with pytest.raises(http.ConnectionFailed, match="not sent again"):
        client.request(method, "/drop", data=data)
    assert client.request(method, "/").ok
    assert [seen["port"] for seen in server.seen if seen["target"] == "/drop"] == [warm]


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


@pytest.mark.parametrize("tls", [False, True])
def test_a_post_survives_a_connection_closed_while_idle(make_client, start_server, pki, tls):
    server = start_server(tls)
    client = make_client(server.url, verify=pki.ca)
    client.get("/")
    client.get("/close_when_idle")
    assert server.closed.wait(30)
    assert client.post("/", data=b"once").json()["body"] == "once"
    assert len(server.seen) == 3


def test_failures(client):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(http.ConnectionFailed):
            client.get(f"http://127.0.0.1:{unheard.getsockname()[1]}")
    with pytest.raises(http.ConnectionFailed):
        client.get("/cut")
    assert client.get("/").ok


def test_a_host_name_is_resolved(client, server):
    assert client.get(f"http://localhost:{server.server_port}").ok


@pytest.mark.parametrize("path", ["/hang", "/stall"])
def test_silence_times_out(client, path):
    start = time.monotonic()
    with pytest.raises(http.Timeout, match=r"no answer for 0\.2 s"):
        client.get(path, timeout=[30, 0.2])
    assert time.monotonic() - start >= 0.2
    assert client.get("/").json()["target"] == "/"


def test_a_handshake_times_out(client):
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(http.Timeout):
        client.get(f"https://127.0.0.1:{mute.getsockname()[1]}", timeout=(0.1, None))


def test_the_timeout_is_not_on_the_total(client):
    assert client.get("/trickle?count=30&pause=0.05", timeout=1.2).content == b"." * 30


def test_a_blocked_loop_causes_no_timeout(server):
    async def main():
        request = asyncio.create_task(http.AsyncClient().get(f"{server.url}/hang", timeout=1))
        await asyncio.to_thread(server.hanging.wait)
        await asyncio.sleep(0.1)
        server.release.set()
        time.sleep(1.2)
        return await request

    assert uvloop.run(main()).ok


def test_tls_is_verified(make_client, start_server, pki, monkeypatch):
    server = start_server(tls=True)
    client = make_client(server.url)
    # Each refusal follows a success, whose connection it must not inherit.
    for verify in (False, pki.ca):
        assert client.get("/", verify=verify).ok
        with pytest.raises(http.TLSError, match="private CA"):
            client.get("/")
    with pytest.raises(http.TLSError):
        client.get(f"https://localhost:{server.server_port}", verify=pki.ca)
    for variable in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
        with monkeypatch.context() as patch:
            patch.setenv(variable, pki.ca)
            assert client.get(start_server(tls=True).url).ok


def test_client_certificate(make_client, start_server, pki):
    client = make_client(start_server(True, ssl.CERT_REQUIRED).url, verify=pki.ca)
    assert client.get("/", cert=list(pki.pair)).json()["certificate"]
    with pytest.raises(http.ConnectionFailed):
        client.get("/")


def test_proxies(make_client, start_server, pki, monkeypatch):
    proxy, plain, secure = start_server(), start_server(), start_server(tls=True)
    client = make_client(proxies={"all": proxy.url.replace("//", "//u:p@")}, verify=pki.ca)
    seen = client.get(plain.url).json()
    assert seen["target"] == f"{plain.url}/"
    assert seen["headers"]["proxy-authorization"] == "Basic dTpw"

    tunnelled = client.get(f"{secure.url}/status?code=404", sink=http.DISCARD)
    assert proxy.seen[-1]["method"] == "CONNECT"
    assert (tunnelled.reason, tunnelled.text) == ("Not Found", "the details")
    assert "x-proxy" not in tunnelled.headers
    assert "proxy-authorization" not in secure.seen[0]["headers"]

    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert make_client().get(plain.url).json()["target"] == f"{plain.url}/"
    assert make_client().get(plain.url, proxies={"http": None}).json()["target"] == "/"
    monkeypatch.setenv("no_proxy", "example.invalid,127.0.0.0/8")
    assert make_client().get(start_server().url).json()["target"] == "/"


def test_threads_share_a_client(server):
    client = http.Client(server.url)
    paths = [f"/{n}" for n in range(200)]
    with ThreadPoolExecutor(8) as threads:
        assert [r.json()["target"] for r in threads.map(client.get, paths)] == paths
    assert len({seen["port"] for seen in server.seen}) <= 8


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
@pytest.mark.parametrize("epoll", [True, False])
def test_many_at_once_with_cancellations(server, monkeypatch, run, epoll):
    if not epoll:
        monkeypatch.delattr(select, "epoll", raising=False)
    client = http.AsyncClient(server.url)

    async def user(number):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(client.get("/hang"), number / 2000)
        for step in range(2):
            path = f"/{number}/{step}"
            assert (await client.post(path, data=b"x" * 200_000)).json()["target"] == path

    async def main():
        await asyncio.gather(*map(user, range(80)))

    run(main())


def inject(thread):
    ident = ctypes.c_ulong(thread.ident)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(Interrupted))


def test_a_waiting_thread_can_be_interrupted(server):
    outcome = []

    def work():
        try:
            http.get(f"{server.url}/hang", timeout=None)
        except Interrupted:
            outcome.append(http.get(f"{server.url}/next").json()["target"])

    thread = threading.Thread(target=work)
    thread.start()
    assert server.hanging.wait(30)
    inject(thread)
    thread.join(30)
    assert outcome == ["/next"]


def test_an_interruption_at_any_moment_arrives_and_spoils_nothing(server, capfd):
    ready, outcomes = threading.Semaphore(0), []

    def work():
        for number in range(100):
            try:
                ready.release()
                deadline = time.monotonic() + 20
                while time.monotonic() < deadline:
                    http.put(server.url, data=iter([b"a", b"b"]), sink=lambda chunk: None)
                return
            except Interrupted:
                outcomes.append(http.get(f"{server.url}/{number}").json()["target"])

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
def test_a_forked_child_opens_its_own_connection(server):
    http.get(server.url)
    if (child := os.fork()) == 0:
        try:
            http.get(server.url)
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    http.get(server.url)
    before, in_child, after = (seen["port"] for seen in server.seen)
    assert before == after != in_child
