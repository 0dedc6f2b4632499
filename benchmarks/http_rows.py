"""The rows of ``make bench`` that send HTTP requests, each beside k6 doing the same work."""

import gzip
import json
import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import nginx
from generators import (
    CONCURRENCY,
    K6,
    SCRIPTS,
    Load,
    Locust,
    Pacenote,
    Rally,
    Task,
    Wrk,
    for_seconds,
    get,
    task,
    times,
    workload,
)
from table import Bench, Row, against, unless_missing

PLACES = {False: "by default", True: "pinned to one core"}
"""Where the generators run. Pinning keeps them off nginx's core, and hides threads' contention."""

_CHECK = "HttpRequests.check_request"
_HEADING = "Requests for each CPU second"


class Work(NamedTuple):
    """The same work, as a scenario of ours and as a k6 script."""

    scenario: str
    args: Task
    script: str
    variables: dict[str, str]
    """The environment of the script."""
    k6_options: tuple[str, ...] = ()
    requests: int = 1
    """In each iteration."""
    users: int = CONCURRENCY
    reconnects: bool = False
    """Each request has a connection of its own, where otherwise each user has one."""


def _one_get(url: str, **options: object) -> Work:
    return Work(_CHECK, get(url, **options), "request", {"URL": url})


def _rate(bench: Bench, work: Work, run: Callable[[], Load], unfinished: int = 0) -> float:
    """Requests for each CPU second, once nginx has confirmed the requests and connections."""
    before = bench.server.counts()
    load = run()
    requests = load.iterations * work.requests
    bench.server.confirm(before, requests, unfinished, requests if work.reconnects else work.users)
    return requests / load.usage.cpu


def _trials(bench: Bench, work: Work, seconds: int, pinned: bool) -> dict[str, Callable[[], float]]:
    content = task(workload(work.scenario, for_seconds(seconds, work.users), work.args))
    plugins = None if work.scenario == _CHECK else SCRIPTS / "http_plugins.py"
    variables = {"SSL_CERT_FILE": str(bench.server.certificate), **work.variables}

    def ours() -> Load:
        return bench.tool(Pacenote).start(content, plugins=plugins, pinned=pinned)

    def k6() -> Load:
        script = (work.script, seconds, *work.k6_options)
        return bench.tool(K6).run(*script, users=work.users, variables=variables, pinned=pinned)

    return {"ours": partial(_rate, bench, work, ours), "k6": partial(_rate, bench, work, k6)}


def check_request(bench: Bench, pinned: bool) -> Iterator[Row]:
    url, seconds = bench.server.url, bench.sized(6)
    work = _one_get(url)
    trials = _trials(bench, work, seconds, pinned)
    # These two stop at once, without counting the requests that are under way.
    others = {"Locust": lambda: bench.tool(Locust).run("Request", seconds, url, pinned=pinned)}
    if pinned:
        others["wrk"] = lambda: bench.tool(Wrk).run(1, url)
    trials |= {name: partial(_rate, bench, work, run, CONCURRENCY) for name, run in others.items()}
    rates = bench.medians(trials)
    peers = {name: rates.get(name) for name in trials if name != "ours"}
    if not pinned:
        content = task(workload(_CHECK, times(bench.sized(10_000)), work.args))
        by_rally = partial(_rate, bench, work, lambda: bench.tool(Rally).start(content))
        peers["Rally"] = unless_missing(by_rally)
    title = f"{_HEADING}: `check_request`, {PLACES[pinned]}"
    yield against(title, rates["ours"], peers, {"k6": 3})


def journey(bench: Bench, form: str, goal: float, pinned: bool = False) -> Iterator[Row]:
    server, http2 = bench.server, "HTTP/2" in form
    url = server.http2_url if http2 else server.tls_url
    args = {"url": url, "token": nginx.TOKEN, "ca": str(server.certificate)}
    work = Work(
        "Shop.journey" if form == "sync" else "Shop.journey_async",
        args | ({"http2": True} if http2 else {}),
        "journey",
        {"URL": url, "TOKEN": nginx.TOKEN},
        requests=3,
    )
    rates = bench.medians(_trials(bench, work, bench.sized(6), pinned))
    title = f"{_HEADING}: the TLS journey, {form}, {PLACES[pinned]}"
    yield against(title, rates["ours"], {"k6": rates.get("k6")}, {"k6": goal})


def without_python(bench: Bench) -> Iterator[Row]:
    url, ca = bench.server.tls_url, str(bench.server.certificate)
    steps = [
        {"post": "/orders", "json": {"item": 7, "quantity": 2}, "save": {"id": "$.id"}},
        {"get": "/orders/${id}", "expect": {"json": {"$.id": "${id}"}}},
        {"delete": "/orders/${id}"},
    ]
    headers = {"Authorization": f"Bearer {nginx.TOKEN}"}
    forms = {
        "Http.journey": {"base_url": url, "headers": headers, "verify": ca, "steps": steps},
        "Shop.journey_async": {"url": url, "token": nginx.TOKEN, "ca": ca},
    }
    works = (Work(name, args, "", {}, requests=3) for name, args in forms.items())
    trials = {each.scenario: _trials(bench, each, bench.sized(6), False)["ours"] for each in works}
    ours, twin = bench.medians(trials).values()
    title = f"{_HEADING}: the TLS journey, as `Http.journey`, by default"
    yield against(title, ours, {"its async twin": twin}, {"its async twin": 1})


def untuned(
    bench: Bench, title: str, prepare: Callable[[Bench], Work], seconds: int
) -> Iterator[Row]:
    rates = bench.medians(_trials(bench, prepare(bench), bench.sized(seconds), False), rounds=1)
    yield against(f"{_HEADING}: {title}", rates["ours"], {"k6": rates.get("k6")}, {})


def _handshakes(bench: Bench) -> Work:
    work = _one_get(bench.server.tls_url, verify=str(bench.server.certificate), keep_alive=False)
    return work._replace(k6_options=("--no-connection-reuse",), reconnects=True)


def _body(size: int, bench: Bench) -> Work:
    (bench.server.files / str(size)).write_bytes(random.Random(0).randbytes(size))
    return _one_get(f"{bench.server.url}/files/{size}")


def _gzip(bench: Bench) -> Work:
    numbers = random.Random(0)
    records = [{"id": numbers.randbytes(8).hex(), "item": n, "status": "new"} for n in range(1760)]
    content = json.dumps(records).encode()
    (bench.server.files / "orders.gz").write_bytes(gzip.compress(content))
    url, size = f"{bench.server.url}/files/orders", len(content)
    return Work(
        "Shop.download", {"url": url, "size": size}, "download", {"URL": url, "SIZE": str(size)}
    )


def _headers(bench: Bench) -> Work:
    work = _one_get(f"{bench.server.url}/headers", headers=nginx.HEADERS)
    return work._replace(variables=work.variables | {"HEADERS": json.dumps(nginx.HEADERS)})


def _cookies(bench: Bench) -> Work:
    url = bench.server.url
    return Work("Shop.visit", {"url": url}, "cookies", {"URL": url}, requests=3)


def _proxy(bench: Bench) -> Work:
    # k6 uses no proxy for an address on loopback, so the server gets a name.
    url = f"{bench.server.url.replace('127.0.0.1', 'shop.localhost')}/proxied"
    work = _one_get(url, proxies={"http": bench.server.proxy_url})
    return work._replace(variables=work.variables | {"HTTP_PROXY": bench.server.proxy_url})


def _crowd(bench: Bench) -> Work:
    # With instant answers, a pool could serve that many users through far fewer connections.
    (bench.server.files / "slow").write_text('{"status": "ok"}')
    return _one_get(f"{bench.server.url}/files/slow")._replace(users=10_000)


GROUPS = {
    "http-default": partial(check_request, pinned=False),
    "http-pinned": partial(check_request, pinned=True),
    "journey-async": partial(journey, form="async", goal=2.5),
    "journey-yaml": without_python,
    "journey-pinned": partial(journey, form="sync", goal=1.5, pinned=True),
    "journey-sync": partial(journey, form="sync", goal=1),
    "journey-http2": partial(journey, form="async over HTTP/2", goal=1.2),
}
UNTUNED = {
    f"untuned-{name}": partial(untuned, title=title, prepare=prepare, seconds=seconds)
    for name, title, prepare, seconds in (
        ("tls", "a new TLS connection each time", _handshakes, 4),
        ("100kb", "a body of 100 KB, dropped", partial(_body, 100_000), 4),
        ("10mb", "a body of 10 MB, dropped", partial(_body, 10_000_000), 4),
        ("gzip", "100 KB of JSON in gzip, decoded", _gzip, 4),
        ("headers", "30 more headers each way", _headers, 4),
        ("cookies", "five cookies, set once and sent twice", _cookies, 4),
        ("proxy", "through a proxy", _proxy, 4),
        ("connections", "10,000 connections, each answered every 3 s", _crowd, 12),
    )
}
