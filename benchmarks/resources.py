"""What resource types cost: listings, values that differ by project, and datasets.

    python benchmarks/resources.py [ROW...] [--scale 1]

Its only requests go to a server that it starts on loopback.
"""

import json
import sys
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import table
from generators import OWN_PLUGINS, SHARED_PLUGINS, Pacenote, Task, for_seconds, task, workload
from table import Bench, Row, figure, megabytes

HEADER = ("Arguments", "Time to resolve", "CPU for an iteration", "Peak memory")
LATENCY = 0.020
NAMES = ("one", "two", "three")


class Service(ThreadingHTTPServer):
    request_queue_size = 128
    requests: list[str] = []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        Service.requests.append(self.path)
        time.sleep(LATENCY)
        body = json.dumps([{"id": f"{self.path}-{name}", "name": name} for name in NAMES]).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def bound(type_name: str, spec: Any) -> Task:
    return {"$resource": {type_name: spec}}


def costs(tool: Pacenote, args: Task, projects: int = 1) -> tuple[str, str, str]:
    """Run a scenario that takes ``args`` and does nothing, one iteration at a time."""
    one = workload("Bench.arguments", for_seconds(2, 1), args, contexts={"crowd": projects})
    load = tool.start(task(one), plugins=f"{SHARED_PLUGINS},{OWN_PLUGINS}")
    (result,) = tool.workloads
    each = result.steps[0].cpu * load.seconds / load.iterations
    seconds = f"{result.resolution_seconds:.2f} s"
    return seconds, f"{figure(each * 1e6)} µs", megabytes(load.usage.largest)


def constant(bench: Bench) -> Iterator[Row]:
    yield Row(("A constant, for comparison", *costs(bench.fresh(Pacenote), {"value": "id"})), None)


def listings(bench: Bench) -> Iterator[Row]:
    tool, projects = bench.fresh(Pacenote), bench.sized(100)
    with Service(("127.0.0.1", 0), Handler) as service:
        threading.Thread(target=service.serve_forever, daemon=True).start()
        tool.env["SERVICE"] = f"http://127.0.0.1:{service.server_port}"
        cells = costs(tool, {name: bound("remote_document", name) for name in NAMES}, projects)
        service.shutdown()
    requests = len(Service.requests)
    label = f"Three names in {projects:,} projects, found with {requests:,} requests of 20 ms"
    yield Row((label, *cells), None)


def projects(bench: Bench) -> Iterator[Row]:
    count = bench.sized(10_000)
    cells = costs(bench.fresh(Pacenote), {"value": bound("document", "handbook")}, count)
    yield Row((f"A value that differs in each of {count:,} projects", *cells), None)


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
        cells = costs(tool, {"row": bound("dataset", {"path": str(path), "order": "random"})})
        yield Row((f"A random row of {count:,}, from `.{form}` with three columns", *cells), None)


if __name__ == "__main__":
    groups = {group.__name__: group for group in (constant, listings, projects, datasets)}
    sys.exit(table.main(Bench, __doc__, HEADER, groups))
