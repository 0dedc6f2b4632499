"""Measures resource resolution: listings, deferred values and datasets.

Run it with ``python benchmarks/resources.py``. All requests go to a server that it starts on
loopback.
"""

import json
import pickle
import tempfile
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from pacenote import http, scenario, testing, types
from pacenote._core import resources
from pacenote._core.load.arguments import Arguments
from pacenote._core.load.context_views import context_maker
from pacenote._core.load.isolation import Copier

LATENCY = 0.020
ITERATIONS = 50_000
NAMES = ("one", "two", "three")

web = http.Client(proxies={"all": None})


class Service(ThreadingHTTPServer):
    request_queue_size = 128
    requests: list[str] = []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        Service.requests.append(self.path)
        time.sleep(LATENCY)
        body = json.dumps(records_of(self.path[1:])).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def records_of(project: str) -> list[dict[str, str]]:
    return [{"id": f"{project}-{name}", "name": name} for name in NAMES]


@types.configure(name="thing")
class Thing(types.Lookup):
    def listing(self, view: types.View, query: types.Query) -> Any:
        if url := self._context.get("url"):
            return web.get(f"{url}/{view.project_id}").json()
        return records_of(view.project_id)


class Anything(scenario.Scenario):
    def run(self, **arguments: Any) -> None: ...


def projects(count: int) -> dict[str, Any]:
    return testing.projects(*(f"project{number}" for number in range(count)))


def resolve(context: dict[str, Any], type_name: str, **specs: Any) -> dict[str, Any]:
    written = {name: {"$resource": {type_name: spec}} for name, spec in specs.items()}
    return dict(resources.Resolver(context, Anything).resolve(Anything, written).value)


def timed(clock: Callable[[], float], function: Callable[[], Any]) -> tuple[float, Any]:
    start = clock()
    result = function()
    return clock() - start, result


def microseconds_each(context: dict[str, Any], values: dict[str, Any]) -> float:
    """The CPU time to build one iteration's context, scenario and arguments: the best of five."""
    copier = Copier()
    arguments, context_for = Arguments(values, copier), context_maker(context, copier)

    def iterate() -> None:
        for number in range(1, 19 * ITERATIONS, 19):  # strides through a large dataset
            instance = Anything(context_for(number))
            own = arguments.shared
            if not arguments.constant:
                own = arguments.finish(arguments.copied(), instance)
            instance.run(**own)

    return min(timed(time.thread_time, iterate)[0] for _ in range(5)) / ITERATIONS * 1e6


def listings() -> None:
    with Service(("127.0.0.1", 0), Handler) as service:
        threading.Thread(target=service.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{service.server_port}"
        context = {**projects(100), "url": url}
        serial, _ = timed(
            time.perf_counter, lambda: [web.get(f"{url}/{each}") for each in context["tenants"]]
        )
        Service.requests.clear()
        specs = {name: name for name in NAMES}
        ours, _ = timed(time.perf_counter, lambda: resolve(context, "thing", **specs))
        service.shutdown()
    print(
        f"100 projects, 3 arguments, 20 ms latency: {ours:.2f} s and {len(Service.requests)} "
        f"requests; a serial loop takes {serial:.2f} s ({serial / ours:.1f}x)"
    )


def deferred_values() -> None:
    context = projects(10_000)
    seconds, values = timed(time.process_time, lambda: resolve(context, "thing", value="one"))
    extra = microseconds_each(context, values) - microseconds_each(context, {"value": "id"})
    print(f"10,000 projects: {seconds:.2f} s of CPU, then {extra:.2f} µs more than a constant")


def dataset(folder: Path, suffix: str, count: int) -> None:
    path = folder / f"{count}{suffix}"
    row = "{0},user{0},user{0}@example.org\n"
    if suffix != ".csv":
        row = '{{"id": "{0}", "name": "user{0}", "email": "user{0}@example.org"}}\n'
    rows = map(row.format, range(count))
    text = f"[{','.join(rows)}]" if suffix == ".json" else "".join(rows)
    path.write_text("id,name,email\n" * (suffix == ".csv") + text)
    spec = {"path": str(path), "order": "random"}
    seconds, values = timed(time.process_time, lambda: resolve({}, "dataset", row=spec))
    column, _ = timed(time.process_time, lambda: resolve({}, "dataset", x={**spec, "column": "id"}))
    extra = microseconds_each({}, values) - microseconds_each({}, {"row": "id"})
    print(
        f"{count:,} rows of {suffix}: {seconds:.2f} s of CPU ({column:.2f} s more for a column), "
        f"{len(pickle.dumps(values)) / 1e6:.1f} MB to a worker, {extra:.2f} µs an iteration"
    )


def main() -> None:
    listings()
    deferred_values()
    with tempfile.TemporaryDirectory() as folder:
        dataset(Path(folder), ".csv", 100)
        for suffix in (".csv", ".json", ".jsonl"):
            dataset(Path(folder), suffix, 1_000_000)


if __name__ == "__main__":
    main()
