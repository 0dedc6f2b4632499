"""What live metrics cost a run, and what a year of a probe's runs costs the commands.

    python benchmarks/monitoring.py [ROW...] [--rounds 5] [--scale 1]

``make bench`` has the rows on live metrics too. docs/performance.md has the method.
"""

import json
import socket
import sqlite3
import statistics
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

import table
from generators import SHARED_PLUGINS, Pacenote, Task, get, task, times, workload
from meter import Unsound, Usage, measure
from table import Bench, Row, figure, megabytes

from pacenote import http

PROBE = task(workload("Dummy.dummy", times(20, 2)))
PROBE_SECONDS = 300


@contextmanager
def scraped() -> Iterator[str]:
    """Gives an address, whose metrics are read once a second."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    done, answers = threading.Event(), []

    def scrape() -> None:
        while not done.wait(1):
            with suppress(http.HttpError), http.Client() as client:
                answers.append(client.get(f"http://{address}/metrics").text)

    scraper = threading.Thread(target=scrape)
    scraper.start()
    try:
        yield address
    finally:
        done.set()
        scraper.join()
    if not any("pacenote_live_iterations_total" in answer for answer in answers):
        raise Unsound("the run ended before its metrics were read")


class Coordinator(Pacenote):
    """Also notes the CPU time of the command's own process, without its workers."""

    SCRIPT = """
import atexit, pathlib, runpy, time
atexit.register(lambda: pathlib.Path("cpu").write_text(str(time.process_time())))
runpy.run_module("pacenote", run_name="__main__")
"""

    def command(self, *words: object, **options: Any) -> Usage:
        command = [sys.executable, "-c", self.SCRIPT, *words]
        usage = measure(command, self.folder, self.env, **options)
        self.own_cpu = float((self.folder / "cpu").read_text())
        (self.folder / "cpu").unlink()
        return usage


def metrics(bench: Bench) -> Iterator[Row]:
    """Only the coordinator keeps metrics. The noise in the workers' time would hide their cost."""
    tool = bench.fresh(Coordinator)
    # To wait for a last scrape takes time, but next to no CPU.
    (tool.folder / "pacenote.conf").write_text("[DEFAULT]\nmetrics_linger = 0\n")

    def plain(content: Task, wholes: list[float]) -> float:
        wholes.append(tool.start(content, plugins=SHARED_PLUGINS).usage.cpu)
        return tool.own_cpu

    def watched(content: Task) -> float:
        with scraped() as address:
            tool.start(content, "--metrics", address, plugins=SHARED_PLUGINS)
        return tool.own_cpu

    for work, name, count, args in (
        ("no-op iterations", "Bench.nothing", 3_000_000, None),
        (
            "iterations of `check_request`",
            "HttpRequests.check_request",
            150_000,
            get(bench.server.url),
        ),
    ):
        content, wholes = task(workload(name, times(bench.sized(count)), args)), []
        trials = {"with": partial(watched, content), "without": partial(plain, content, wholes)}
        on, off = bench.medians(trials).values()
        added, whole = on - off, statistics.median(wholes)
        work = f"CPU time that live metrics add to {bench.sized(count):,} {work}"
        cells = (work, f"{added:.2f} s to {figure(whole)} s", "", f"{added / whole:.1%}")
        yield Row((*cells, "under 5%"), added < 0.05 * whole)


def repeat_last_run(tool: Pacenote, count: int) -> None:
    """Fill the store with copies of its one run, one for every five minutes up to now."""
    with closing(sqlite3.connect(tool.store)) as store, store:
        [(status, record)] = store.execute("SELECT status, record FROM tasks")
        [(result,)] = store.execute("SELECT record FROM workloads")
        batches = store.execute("SELECT step, count, data FROM batches").fetchall()
        stories = store.execute("SELECT data FROM stories").fetchall()
        record, result, now = json.loads(record), json.loads(result), time.time()
        for age in range(count - 1, 0, -1):
            id_, own, at = str(uuid.uuid4()), str(uuid.uuid4()), now - age * PROBE_SECONDS
            copy = json.dumps(record | {"uuid": id_, "created_at": at, "updated_at": at + 1})
            store.execute("INSERT INTO tasks VALUES (?, ?, ?)", (id_, status, copy.encode()))
            values = own, json.dumps(result | {"uuid": own}).encode(), id_
            row = store.execute("INSERT INTO workloads VALUES (NULL, ?, ?, ?)", values).lastrowid
            rows = [(row, *batch) for batch in batches]
            store.executemany("INSERT INTO batches VALUES (NULL, ?, ?, ?, ?)", rows)
            store.executemany("INSERT INTO stories VALUES (?, ?)", [(row, *it) for it in stories])


def store(bench: Bench) -> Iterator[Row]:
    count, full, empty = bench.sized(100_000), bench.fresh(Pacenote), bench.fresh(Pacenote)
    for tool in full, empty:
        tool.start(PROBE, "--tag", "boot")
    repeat_last_run(full, count)

    def start(tool: Pacenote) -> float:
        return tool.command("task", "start", "task.json", "--tag", "boot").cpu

    def row(line: str, usage: Usage, more: str = "") -> Row:
        ours = f"{figure(usage.cpu)} s; {megabytes(usage.largest)}{more}"
        return Row((f"`{line}`", ours, "", "", ""), None)

    trials = {"full": partial(start, full), "empty": partial(start, empty)}
    many, few = bench.medians(trials, 15).values()
    work = f"`task start` with {count:,} runs in the store, against a new store"
    ours = f"{figure(many)} s against {figure(few)}"
    yield Row((work, ours, "", f"{figure(many / few)}x", "under 1.05x"), many < 1.05 * few)
    for line in ("task export boot --type openmetrics", "task list --since 1d", "task list"):
        yield row(line, full.command(*line.split()))
    line = "task trends --out trends.html"
    usage, size = full.command(*line.split()), (full.folder / "trends.html").stat().st_size
    cells = row(line, usage, f"; a page of {size / 1e3:,.0f} kB").cells
    yield Row((*cells[:-1], "under 2 MB"), size < 2e6)
    for line in (f"task prune --keep {count}", "task prune --older-than 30d"):
        before, usage = full.stored_bytes(), full.command(*line.split())
        sizes = f"{megabytes(before)} to {megabytes(full.stored_bytes())}"
        yield row(line, usage, f"; {figure(usage.seconds)} s in all; the store from {sizes}")


if __name__ == "__main__":
    groups = {"metrics": metrics, "store": store}
    sys.exit(table.main(Bench, __doc__, table.COMPARISON, groups, rounds=5))
