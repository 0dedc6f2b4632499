"""A service on loopback that answers as each request tells it to, and a way to load it."""

import gzip
import itertools
import textwrap
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

import pytest

SCENARIO = """\
import asyncio, time
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated
from pacenote import atomic, errors, http, masking, scenario, waiting
from pacenote.typeutils import Field

URL = {url!r}
web, aweb = http.Client(URL), http.AsyncClient(URL)

@scenario.configure(name="Shop.visit")
class Visit(scenario.Scenario):
    {kind} run(self{parameters}):
        n = self.context["iteration"]
{body}
"""


class Shop(BaseHTTPRequestHandler):
    """The query has the ``status``, the seconds to ``wait``, and the name of one of ``bodies``."""

    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def answer(self):
        server, query = self.server, dict(parse_qsl(urlsplit(self.path).query))
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.seen[request_id := f"req-{next(server.numbers)}"] = self.path, self.headers
        server.closing.wait(float(query.get("wait", 0)))
        body = server.bodies.get(query.get("body"), sent)
        self.send_response_only(int(query.get("status", 200)))
        self.send_header(query.get("header", "X-Request-Id"), request_id)
        if "gzip" in query:
            body = gzip.compress(body)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = answer

    def handle(self):
        with suppress(ConnectionError):
            super().handle()


@pytest.fixture
def shop(serve_http):
    return serve_http(Shop, numbers=itertools.count(1), seen={}, bodies={})


@pytest.fixture
def visit(pacenote, shop):
    """Runs a scenario with that body, in which ``n`` is the iteration. Gives its stories."""

    def run(body, *options, code=0, times=1, parameters="", args=None, before=(), **workload):
        source = SCENARIO.format(
            url=shop.url,
            kind="async def" if "await " in body else "def",
            parameters=parameters and f", {parameters}",
            body=textwrap.indent(textwrap.dedent(body).strip("\n"), " " * 8),
        )
        pacenote.plugin(source)
        run.line_of = lambda text: source[: source.index(text)].count("\n") + 1
        task = {"scenario": {"Shop.visit": args or {}}, "runner": {"serial": {"times": times}}}
        file = pacenote.write("task.json", task | workload)
        run.output = pacenote(*before, "task", "start", file, *options, code=code).output
        return pacenote.last_run().stories(0)

    return run


@pytest.fixture
def everything(pacenote):
    """All that the last run can be made to say."""

    def read():
        pacenote("task", "report", "--out", "report.html")
        pacenote("task", "report", "--json", "--out", "report.json")
        files = [(pacenote.folder / name).read_text() for name in ("report.html", "report.json")]
        return pacenote("task", "detailed").output, *files

    return read
