"""What resource types cost: listings, values for each user, leases, sessions and datasets.

    python benchmarks/resources.py [ROW...] [--scale 1]

Its only requests go to a server that it starts on loopback.
"""

import json
import sys
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

import table
from generators import OWN_PLUGINS, Pacenote, Task, for_seconds, task, workload
from table import Bench, Row, figure, megabytes

HEADER = ("Arguments", "Time to resolve", "CPU for an iteration", "Peak memory", "Target")
LATENCY = 0.020
NAMES = ("one", "two", "three")
MOST_ADDED = 5e-6
MOST_AT_ONCE = 20


class Service(ThreadingHTTPServer):
    request_queue_size = 128
    requests: list[str] = []
    under_way: set[str] = set()
    most_at_once = 0


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        Service.requests.append(self.path)
        Service.under_way.add(self.path)
        Service.most_at_once = max(Service.most_at_once, len(Service.under_way))
        time.sleep(LATENCY)
        Service.under_way.remove(self.path)
        body = json.dumps([{"id": f"{self.path}-{name}", "name": name} for name in NAMES]).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def bound(type_name: str, spec: Any) -> Task:
    return {"$resource": {type_name: spec}}


class Cost(NamedTuple):
    resolving: float
    iteration: float
    memory: float

    def row(self, label: str, target: str = "", met: bool | None = None) -> Row:
        each = f"{figure(self.iteration * 1e6)} µs"
        return Row((label, f"{self.resolving:.2f} s", each, megabytes(self.memory), target), met)

    def beside(self, base: "Cost", label: str) -> Row:
        met = self.iteration - base.iteration < MOST_ADDED
        return self.row(label, f"under {MOST_ADDED * 1e6:g} µs above the constant", met)


def cost(tool: Pacenote, args: Task, scenario: str = "Bench.arguments", **team: Any) -> Cost:
    """Run a scenario that takes ``args`` and does nothing, one iteration at a time."""
    one = workload(scenario, for_seconds(2, 1), args, contexts={"team": {"size": 1, **team}})
    load = tool.start(task(one), plugins=OWN_PLUGINS)
    (result,) = tool.workloads
    each = result.steps[0].cpu * load.seconds / load.iterations
    return Cost(result.resolution_seconds, each, load.usage.largest)


def users(bench: Bench) -> Iterator[Row]:
    tool, size = bench.fresh(Pacenote), bench.sized(10_000)
    base = cost(tool, {"value": "id"}, size=size)
    yield base.row(f"A constant, with {size:,} users")
    path = tool.folder / "accounts.csv"
    path.write_text(dataset_text("csv", size))
    leased = bound("dataset", {"path": str(path), "order": "exclusive", "column": "name"})
    yield cost(tool, {"value": leased}, size=size).beside(base, f"A leased row of {size:,}")
    yield cost(tool, {"value": "id"}, size=size, choice="exclusive").beside(base, "A leased user")
    yield cost(tool, {}, "Bench.token", size=size, sessions=True).row("The user's session")

    with Service(("127.0.0.1", 0), Handler) as service:
        threading.Thread(target=service.serve_forever, daemon=True).start()
        tool.env["SERVICE"] = f"http://127.0.0.1:{service.server_port}"
        own = cost(tool, {"value": bound("remote_document", "one")}, size=size)
        yield own.beside(base, "A value for each user, found with a request of 20 ms")
        few = max(size // 10, 1)
        Service.requests.clear()
        names = {name: bound("remote_document", name) for name in NAMES}
        small = cost(tool, names, size=few)
        yield small.row(f"Three such values for {few:,} users: {len(Service.requests):,} requests")
        Service.requests.clear()
        large = cost(tool, names, size=size)
        service.shutdown()
    yield large.row(
        f"The same for {size:,} users: {len(Service.requests):,} requests, "
        f"{Service.most_at_once} at once",
        f"under 12 times as long; {MOST_AT_ONCE} at once",
        large.resolving < 12 * small.resolving and Service.most_at_once <= MOST_AT_ONCE,
    )


def dataset_text(form: str, count: int) -> str:
    rows = [(str(n), f"user{n}", f"user{n}@example.org") for n in range(count)]
    columns = ("id", "name", "email")
    if form == "csv":
        return "\n".join(",".join(row) for row in [columns, *rows])
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    return json.dumps(records) if form == "json" else "\n".join(map(json.dumps, records))


def datasets(bench: Bench) -> Iterator[Row]:
    many = bench.sized(1_000_000)
    for form, count in (("csv", 100), ("csv", many), ("json", many), ("jsonl", many)):
        tool = bench.fresh(Pacenote)
        path = tool.folder / f"users.{form}"
        path.write_text(dataset_text(form, count))
        spent = cost(tool, {"row": bound("dataset", {"path": str(path), "order": "random"})})
        yield spent.row(f"A random row of {count:,}, from `.{form}` with three columns")


if __name__ == "__main__":
    groups = {group.__name__: group for group in (users, datasets)}
    sys.exit(table.main(Bench, __doc__, HEADER, groups))
