"""Where a connection goes: a name's addresses, ``resolve``, and proxies."""

import asyncio
import itertools
import socket
import threading
from collections import Counter

import loopback
import pytest
import requests.utils
from ways import over

from pacenote import http

BOTH = ("127.0.0.1", "127.0.0.2")
unproxied = over(where=lambda way: not way.proxy)
_numbers = itertools.count()


def new_name():
    """The client remembers what it has learnt of a name."""
    return f"n{next(_numbers)}.shop.test"


@pytest.fixture
def dns(monkeypatch):
    """Addresses by name, or a function that gives them. No other name is looked up."""
    table, real = {}, socket.getaddrinfo

    def look_up(host, port, *args, **options):
        name = host.decode() if isinstance(host, bytes) else host
        if not (found := [name] if name in BOTH else table.get(name)):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        addresses = found() if callable(found) else found
        return [entry for each in addresses for entry in real(each, port, *args, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return table


@unproxied
def test_new_connections_take_turns(make_client, start_server, dns):
    dns[name := new_name()] = BOTH
    client = make_client(start_server(addresses=BOTH).at(name), keep_alive=False)
    assert Counter(client.get("/").json()["address"] for _ in range(8)) == dict.fromkeys(BOTH, 4)


@over("direct-uvloop", "h2-uvloop", "h2c-asyncio")
def test_concurrent_users_are_spread(async_client, runner, start_server, dns):
    dns[name := new_name()] = BOTH
    url = start_server(addresses=BOTH).at(name)

    async def main():
        return await asyncio.gather(*(async_client.get(f"{url}/meet?count=20") for _ in range(20)))

    assert Counter(each.json()["address"] for each in runner.run(main())) == dict.fromkeys(BOTH, 10)


@over("direct-sync", "h2c-sync")
def test_kept_connections_use_up_no_turns(make_client, start_server, dns):
    dns[name := new_name()] = BOTH
    url, found = start_server(addresses=BOTH).at(name), []
    for _ in range(4):
        with make_client(url, pooled=False) as client:
            found += {client.get("/").json()["address"] for _ in range(2)}
    assert Counter(found) == dict.fromkeys(BOTH, 2)


@unproxied
def test_a_refusing_address_is_passed_over(make_client, start_server, dns):
    server = start_server(addresses=BOTH)
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.3", server.port))
        dns[name := new_name()] = ["127.0.0.3", *BOTH]
        client = make_client(server.at(name), keep_alive=False)
        found = [client.post("/").json()["address"] for _ in range(11)]
        assert Counter(found[3:]) == dict.fromkeys(BOTH, 4)
        dns[name := new_name()] = ["127.0.0.3"]
        with pytest.raises(http.ConnectionFailed):
            client.get(server.at(name))


@over("direct", "h2c-sync", "h2c-uvloop")
def test_a_silent_address_is_passed_over(make_client, server, dns, stack):
    # With its queue full, a listener leaves further attempts unanswered.
    stack.enter_context(socket.create_server(("127.0.0.2", server.port), backlog=0))
    stack.enter_context(socket.create_connection(("127.0.0.2", server.port)))
    dns[name := new_name()] = BOTH
    client = make_client(server.at(name), keep_alive=False)
    assert [client.get("/").json()["address"] for _ in range(3)] == ["127.0.0.1"] * 3
    with pytest.raises(http.Timeout):
        client.get(server.at("127.0.0.2"), timeout=(0.05, 10))


@over("direct", "h2c")
def test_a_name_that_is_unknown_or_slow(client, server, dns):
    with pytest.raises(http.ConnectionFailed, match="cannot find the host"):
        client.get(server.at(name := new_name()))
    answered = threading.Event()
    dns[name] = lambda: answered.wait(20) and ["127.0.0.1"]
    with pytest.raises(http.Timeout, match="no address"):
        client.get(server.at(name), timeout=0.05)
    answered.set()
    assert client.get(server.at(name)).ok


@unproxied
def test_resolve_picks_the_address_and_keeps_the_name(client, start_server, way, dns):
    server = start_server(addresses=BOTH)
    for address in (*BOTH, *BOTH):
        seen = client.get(server.at("www.shop.test"), resolve={"WWW.shop.test": address}).json()
        assert seen["address"] == address
        assert seen["headers"]["host"] == f"www.shop.test:{server.port}"
        assert seen.get("sni") == ("www.shop.test" if way.tls else None)
    with pytest.raises(http.ConnectionFailed, match="cannot find the host"):
        client.get(server.at("www.shop.test"))


@over("proxy-sync", "tunnel-sync")
def test_resolve_holds_through_a_proxy(client, server, proxy):
    seen = client.get(server.at("www.shop.test"), resolve={"www.shop.test": "127.0.0.1"}).json()
    assert seen["headers"]["host"] == f"www.shop.test:{server.port}"
    assert proxy.seen[0].startswith(f"CONNECT 127.0.0.1:{server.port} ")


@pytest.mark.parametrize("resolve", [{"a": "b"}, {"a:80": "127.0.0.1"}, {"a": "127.0.0.1:80"}])
def test_resolve_takes_names_and_addresses_alone(client, resolve):
    with pytest.raises(http.InvalidRequest, match="resolve has"):
        client.check("GET", "/", resolve=resolve)


@unproxied
def test_names_under_localhost_need_no_look_up(client, server, way, dns):
    for host in ("a.shop.localhost", "B.Shop.LocalHost."):
        seen = client.get(server.at(host)).json()
        assert seen["headers"]["host"] == f"{host.lower()}:{server.port}"
        assert seen.get("sni") == (host.lower().rstrip(".") if way.tls else None)


@over("tls-sync", "h2-sync")
def test_ipv6(client, start_server, dns):
    try:
        server = start_server(addresses=["::1"])
    except OSError:
        pytest.skip("this machine has no IPv6")
    assert client.get(server.at("[::1]")).json()["headers"]["host"] == f"[::1]:{server.port}"
    assert client.get(server.at("a.shop.test"), resolve={"a.shop.test": "::1"}).ok


@over("proxy", "tunnel")
def test_a_proxys_affairs_stay_with_it(client, server, proxy, way):
    proxies = {"all": proxy.url.replace("//", "//u:p@")}
    response = client.get("/status?code=404", sink=http.DISCARD, proxies=proxies)
    assert (response.reason, response.text) == ("Not Found", "the details")
    assert "x-proxy" not in response.headers
    assert proxy.seen[0].startswith("CONNECT " if way.tls else f"GET {server.url}/status")
    assert "Proxy-Authorization: Basic dTpw" in proxy.seen[0]
    assert "proxy-authorization" not in server.seen[0]["headers"]


@unproxied
def test_a_socks_proxy_looks_the_name_up(client, server, stack):
    stack.callback((socks := loopback.SocksProxy()).stop)
    proxies = {"all": socks.url.replace("http://", "socks5h://u:p@")}
    for _ in range(2):
        seen = client.post(server.at("www.shop.test"), data=b"x", proxies=proxies).json()
    assert seen["headers"]["host"] == f"www.shop.test:{server.port}"
    assert socks.seen == [(b"u", b"p", b"www.shop.test")]


@over("proxy", "tunnel")
def test_a_proxy_over_tls_is_verified(client, server, server_context, stack):
    stack.callback((secure := loopback.Proxy(server_context(alpn=("http/1.1",)))).stop)
    with pytest.raises(http.TLSError):
        client.get("/", proxies={"all": secure.url}, verify=True)
    assert secure.seen == []
    assert client.get("/", proxies={"all": secure.url}).ok
    assert len(secure.seen) == 1


@over("tunnel")
def test_a_proxy_that_refuses(client, server):
    loopback.own_ports.remove(server.port)
    with pytest.raises(http.ConnectionFailed, match="403"):
        client.get("/")


def test_which_proxy_is_taken(server, proxy, monkeypatch):
    def is_proxied(host, **proxies):
        before = len(proxy.seen)
        assert http.get(server.at(f"{host}.localhost"), proxies=proxies).ok
        return len(proxy.seen) > before

    assert is_proxied("a", http=proxy.url)
    assert not is_proxied("a", https=proxy.url)
    assert not is_proxied("a", **{"all": proxy.url, "http://a.localhost": None})
    assert not is_proxied("a", all=proxy.url, no_proxy="a.localhost")
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert is_proxied(name := new_name())
    assert not is_proxied(name, http=None)


@pytest.mark.parametrize(
    ("no_proxy", "host", "proxied"),
    [
        ("*", "a.shop.localhost", False),
        ("shop.localhost", "b.shop.localhost", False),
        ("other.test, .shop.localhost", "c.shop.localhost", False),
        ("other.test", "d.shop.localhost", True),
        ("e.shop.localhost:{port}", "e.shop.localhost", False),
        ("f.shop.localhost:1", "f.shop.localhost", True),
        ("G.SHOP.localhost", "g.shop.localhost", False),
        ("127.0.0.0/8", "127.0.0.11", False),
        ("127.0.0.12", "127.0.0.12", False),
        ("127.0.1.0/24", "127.0.0.13", True),
    ],
)
def test_no_proxy_is_read_as_requests_reads_it(
    start_server, proxy, monkeypatch, no_proxy, host, proxied
):
    server = start_server(addresses=["127.0.0.1", *([host] if host[0].isdigit() else [])])
    monkeypatch.setenv("all_proxy", proxy.url)
    monkeypatch.setenv("NO_PROXY", no_proxy.format(port=server.port))
    assert http.get(url := server.at(host)).ok
    assert bool(proxy.seen) == bool(requests.utils.get_environ_proxies(url)) == proxied
