"""A shop on loopback, and a way to load it with a few lines of a scenario."""

import textwrap
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

import pytest

SCENARIO = """
import asyncio, threading, time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from pacenote import atomic, http, masking, scenario

URL = {url!r}
web, aweb = http.Client(URL), http.AsyncClient(URL)


@scenario.configure(name="Shop.visit")
class Visit(scenario.Scenario):
    {kind} run(self):
        n = self.context["iteration"]
{body}
"""


class Shop(BaseHTTPRequestHandler):
    """The query says how to answer: ``status``, ``size``, and ``wait`` seconds before."""

    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def answer(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        self.server.seen.append(self.path)
        self.server.closing.wait(float(query.get("wait", 0)))
        body = b"x" * int(query.get("size", 0))
        self.send_response_only(int(query.get("status", 200)))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = answer

    def handle(self):
        with suppress(ConnectionError):
            super().handle()


@pytest.fixture
def shop(serve_http):
    return serve_http(Shop, seen=[])


@pytest.fixture
def write_visit(pacenote, shop):
    """Writes a scenario with that body, in which ``n`` is the iteration. Returns its workload."""

    def write(body, times=1, **workload):
        source = SCENARIO.format(
            url=shop.url,
            kind="async def" if "await " in body else "def",
            body=textwrap.indent(textwrap.dedent(body), " " * 8),
        )
        pacenote.plugin(source)
        return {"scenario": {"Shop.visit": {}}, "runner": {"serial": {"times": times}}, **workload}

    return write


class Visited:
    def __init__(self, output, run):
        self.output, self.run, self.result = output, run, run.workloads[0]
        self.requests = {each.name: each for each in self.result.summary.requests}
        self.counts = {name: each.stats.count for name, each in self.requests.items()}
        self.details = {each.name: each.detail for each in self.result.criteria}

    def by_iteration(self):
        found = self.run.samples(0).iterations()
        return {each["iteration"]: each["requests"] for each in found}


@pytest.fixture
def visit(pacenote, write_visit):
    def run(body, *options, code=0, **workload):
        output = pacenote.start(write_visit(body, **workload), *options, code=code).output
        return Visited(output, pacenote.last_run())

    return run
