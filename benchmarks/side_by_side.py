"""Pacenote beside Rally, k6, Locust and wrk, against its speed targets.

    python benchmarks/side_by_side.py [ROW...] [--rounds 3] [--scale 1] [--without Locust,Rally]

A name such as "journey" stands for all the rows that begin with it.
docs/performance.md has the method.
"""

import sys
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import http_rows
import monitoring
import numpy as np
import table
from generators import (
    K6,
    OWN_PLUGINS,
    SHARED_PLUGINS,
    Load,
    Locust,
    Pacenote,
    Rally,
    Task,
    TaskRunner,
    for_seconds,
    get,
    task,
    times,
    workload,
)
from http_rows import PLACES
from meter import Unsound, Usage
from table import Row, against, figure, megabytes, unless_missing

BOTH_PLUGINS = f"{SHARED_PLUGINS},{OWN_PLUGINS}"
RATE = 10_000


class Stored(NamedTuple):
    """A run that is alone in its store."""

    runner: TaskRunner
    load: Load
    bytes_each: float


class Bench(table.Bench):
    def ours(self, one: Task, *words: object, **options: Any) -> Load:
        return self.tool(Pacenote).start(task(one), *words, plugins=BOTH_PLUGINS, **options)

    def rally(self, one: Task, **options: Any) -> Load:
        return self.tool(Rally).start(task(one), plugins=SHARED_PLUGINS, **options)

    def served(self, run: Callable[[], Load]) -> Load:
        """Run HTTP load, and hold its count to nginx's."""
        before = self.server.counts()
        load = run()
        self.server.confirm(before, load.iterations)
        return load

    def stored(self, kind: type[TaskRunner], one: Task) -> Stored:
        runner = self.fresh(kind)
        runner.command("db", "ensure")
        empty = runner.stored_bytes()
        if kind is Rally:
            load = runner.start(task(one), plugins=SHARED_PLUGINS)
        else:
            load = runner.start(task(one), plugins=BOTH_PLUGINS, pinned=True)
        return Stored(runner, load, (runner.stored_bytes() - empty) / load.iterations)

    @cached_property
    def rally_long(self) -> Stored | None:
        """It takes over a minute, so one run serves every row that needs it."""
        one = workload("Bench.nothing", times(self.sized(100_000)))
        return unless_missing(lambda: self.stored(Rally, one))

    @cached_property
    def ours_long(self) -> Stored:
        return self.stored(Pacenote, workload("Bench.nothing", times(self.sized(100_000))))

    @cached_property
    def ours_huge(self) -> Stored:
        return self.stored(Pacenote, workload("Bench.action", times(self.sized(10_000_000))))


def with_documents(scenario: str, runner: Task) -> Task:
    return workload(scenario, runner, {"document": "handbook"}, contexts={"crowd": 10})


def of_rally(text: str | None) -> str:
    return f"Rally {text or 'missing'}"


def noop(bench: Bench, pinned: bool) -> Iterator[Row]:
    seconds = bench.sized(3)

    def ours(name: str) -> float:
        return bench.ours(workload(name, for_seconds(seconds)), pinned=pinned).per_cpu_second

    def theirs(kind: type[K6 | Locust], script: str) -> float:
        return bench.tool(kind).run(script, seconds, pinned=pinned).per_cpu_second

    rates = bench.medians(
        {
            "sync": partial(ours, "Bench.nothing"),
            "k6": partial(theirs, K6, "nothing"),
            "async": partial(ours, "Bench.nothing_async"),
            "Locust": partial(theirs, Locust, "Nothing"),
        }
    )
    peers, goals = {name: rates.get(name) for name in ("k6", "Locust")}, {"k6": 1.9}
    if not pinned:
        peers["Rally"] = bench.rally_long and bench.rally_long.load.per_cpu_second
        goals["Rally"] = 100
    for form in ("sync", "async"):
        work = f"No-op iterations for each CPU second: {form}, {PLACES[pinned]}"
        yield against(work, rates[form], peers, goals)


def users(bench: Bench) -> Iterator[Row]:
    def our_cost(name: str, count: int) -> float:
        """The worker's CPU time during the load, which leaves out making the users."""
        load = bench.ours(workload(name, for_seconds(1, 1), contexts={"crowd": count}))
        return bench.tool(Pacenote).workloads[0].steps[0].cpu * load.seconds / load.iterations

    def rally_cost(count: int, iterations: int) -> float:
        load = bench.rally(
            workload("Bench.nothing", times(iterations, 1), contexts={"crowd": count})
        )
        return load.seconds / load.iterations

    theirs = unless_missing(lambda: f"{figure(rally_cost(10_000, 10) / rally_cost(10, 500))}x")
    for name, work, peers in (
        ("Bench.nothing", "A no-op iteration with 10,000 users, against 10", of_rally(theirs)),
        ("Bench.identity", "The same, reading its user and project", ""),
    ):
        costs = bench.medians({str(n): partial(our_cost, name, n) for n in (10_000, 10)})
        many, few = costs.values()
        ours = f"{figure(many * 1e6)} µs against {figure(few * 1e6)}"
        yield Row((work, ours, peers, f"{figure(many / few)}x", "under 1.5x"), many < 1.5 * few)


def rate(bench: Bench) -> Iterator[Row]:
    def paced(count: int) -> Task:
        return {"rps": {"rps": RATE, "times": bench.sized(count)}}

    def row(work: str, peers: str) -> Row:
        result = bench.tool(Pacenote).workloads[0]
        achieved, late = result.steps[0].achieved_rate, result.summary.lateness.p99 * 1000
        ours = f"{achieved:,.0f} a second; p99 lateness {figure(late)} ms"
        cells = (work, ours, peers, f"{achieved / RATE:.1%}", "within 1%; under 2 ms")
        return Row(cells, abs(achieved / RATE - 1) <= 0.01 and late < 2)

    theirs = unless_missing(lambda: bench.rally(workload("Bench.nothing", paced(5000))))
    bench.ours(workload("Bench.nothing", paced(5 * RATE)))
    peers = of_rally(theirs and f"{figure(theirs.iterations / theirs.seconds)} a second")
    yield row("`rps` at 10,000 a second, sync no-op", peers)
    check = workload("HttpRequests.check_request", paced(5 * RATE), get(bench.server.url))
    bench.served(partial(bench.ours, check, pinned=True))
    yield row("`rps` at 10,000 a second, `check_request`, pinned", "")


def concurrency(bench: Bench) -> Iterator[Row]:
    for name, form, lanes in (("Bench.wait_async", "async", 10_000), ("Bench.wait", "sync", 1000)):
        one = workload(name, times(4 * lanes, lanes), {"url": bench.server.url})
        memory = bench.served(partial(bench.ours, one, pinned=True)).usage.memory
        with bench.tool(Pacenote).last_run() as run:
            samples = run.samples(0)
            starts, durations = samples.column("start"), samples.column("duration")
        ended = np.searchsorted(np.sort(starts + durations), np.sort(starts))
        most = int((np.arange(1, len(starts) + 1) - ended).max())
        work = f"{lanes:,} concurrent {form} iterations, each a request and a 1 s wait"
        cells = (work, f"{most:,} at once; {megabytes(memory)}", "", "", "holds; under 500 MB")
        yield Row(cells, most >= lanes and memory < 500e6)


def memory(bench: Bench) -> Iterator[Row]:
    runner, load, _ = bench.ours_huge
    step = runner.workloads[0].steps[0]
    during = [rss for at, rss in load.usage.timeline if step.started_at < at < step.finished_at]
    quarter = len(during) // 4
    if not quarter:
        raise Unsound("the load was too short to follow its memory")
    early, late = (np.median(during[part * quarter :][:quarter]) for part in (1, 3))
    theirs = bench.rally_long and bench.rally_long.load
    peers = of_rally(theirs and f"{megabytes(theirs.usage.largest)} at {theirs.iterations:,}")
    work = f"Peak memory of a process, {load.iterations:,} iterations with an action"
    largest = load.usage.largest
    yield Row((work, megabytes(largest), peers, "", "under 300 MB"), largest < 300e6)
    work = "Memory of all processes in that load's last quarter, against its second"
    ours = f"{megabytes(late)} against {megabytes(early)}"
    yield Row((work, ours, "", f"{figure(late / early)}x", "flat: under 1.1x"), late < 1.1 * early)


def size(bench: Bench) -> Iterator[Row]:
    paced = with_documents("Bench.action", {"rps": {"rps": RATE, "times": bench.sized(30_000)}})
    theirs = bench.rally_long and bench.rally_long.bytes_each
    for work, ours, peers in (
        ("a no-op", bench.ours_long, of_rally(theirs and figure(theirs))),
        ("with an action, a deferred argument and a rate", bench.stored(Pacenote, paced), ""),
    ):
        cells = (f"Stored bytes for an iteration: {work}", figure(ours.bytes_each), peers)
        yield Row((*cells, "", "under 30"), ours.bytes_each < 30)


def report(bench: Bench) -> Iterator[Row]:
    ours = bench.medians({"seconds": lambda: bench.ours_long.runner.report().seconds})["seconds"]
    theirs: Usage | None = bench.rally_long and bench.rally_long.runner.report()
    work = f"The HTML report of {bench.ours_long.load.iterations:,} iterations"
    yield against(work, ours, {"Rally": theirs and theirs.seconds}, {"Rally": 20}, " s")
    huge = bench.ours_huge.runner.report()
    work = f"The HTML report of {bench.ours_huge.load.iterations:,} iterations with an action"
    cells = (work, f"{figure(huge.seconds)} s; {megabytes(huge.memory)}", "", "")
    yield Row((*cells, "under 10 s; 600 MB"), huge.seconds < 10 and huge.memory < 600e6)


def startup(bench: Bench) -> Iterator[Row]:
    once = task(workload("Dummy.dummy", times(1)))

    def start(runner: TaskRunner) -> Usage:
        return runner.start(once).usage

    def list_plugins(runner: TaskRunner) -> Usage:
        usage = runner.command("plugin", "list")
        if "NovaServers.boot_and_delete_server" not in runner.output:
            raise Unsound(f"{runner.NAME} did not list the OpenStack plugins")
        return usage

    def validate(runner: TaskRunner) -> Usage:
        return runner.command("task", "validate", runner.write(once))

    def seconds(command: Callable[[TaskRunner], Usage], kind: type[TaskRunner]) -> float:
        return command(bench.tool(kind)).seconds

    for work, command, goal in (
        ("A one-iteration task, end to end", start, 6),
        ("`plugin list`, with the OpenStack plugins", list_plugins, 8),
        ("`task validate` of the one-iteration task", validate, 8),
    ):
        took = bench.medians({k.NAME: partial(seconds, command, k) for k in (Pacenote, Rally)})
        yield against(work, took["Pacenote"], {"Rally": took.get("Rally")}, {"Rally": goal}, " s")


def workers(bench: Bench) -> Iterator[Row]:
    def throughput(count: int) -> float:
        one = workload("Bench.compute", for_seconds(bench.sized(2), 2))
        load = bench.ours(one, "--workers", count)
        return load.iterations / load.seconds

    two, one = bench.medians({str(n): partial(throughput, n) for n in (2, 1)}).values()
    ours = f"{figure(two)} a second against {figure(one)}"
    cells = ("Two workers against one, CPU-bound", ours, "", f"{figure(two / one)}x", "1.8x")
    yield Row(cells, two >= 1.8 * one)


GROUPS = {
    **http_rows.GROUPS,
    "noop-default": partial(noop, pinned=False),
    "noop-pinned": partial(noop, pinned=True),
    **http_rows.UNTUNED,
    **{
        group.__name__: group
        for group in (users, rate, concurrency, memory, size, report, startup, workers)
    },
    "metrics": monitoring.metrics,
}


if __name__ == "__main__":
    sys.exit(table.main(Bench, __doc__, table.COMPARISON, GROUPS, rounds=3))
