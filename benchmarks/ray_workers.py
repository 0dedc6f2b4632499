"""A Ray worker's rate against a local worker's, and the coordinator's ceiling.

    python benchmarks/ray_workers.py [--seconds 3] [--rounds 3]

It starts a cluster of two nodes on this machine's loopback address. The worker runs on one, and
the coordinator joins the other, so results cross between nodes as they would between machines.
"""

import argparse
import os
import random
import runpy
import statistics
import tempfile
import time
from array import array
from pathlib import Path

import psutil

from pacenote import api, atomic, scenario
from pacenote._core.records.rows import Rows
from pacenote._core.workers.messages import Progress

Cluster = runpy.run_path(str(Path(__file__).parents[1] / "tests/ray/cluster.py"))["Cluster"]

ROWS_PER_MESSAGE = 1000
"""What each of 100 workers sends at a time, when together they finish 2 million a second."""


@scenario.configure(name="Bench.nothing")
class Nothing(scenario.Scenario):
    def run(self) -> None:
        pass


@scenario.configure(name="Bench.work")
class Work(scenario.Scenario):
    def run(self) -> None:
        """About as much work as an HTTP request takes."""
        with atomic.ActionTimer(self, "work"):
            sum(range(2000))


@scenario.configure(name="Bench.feed")
class Feed(scenario.Scenario):
    def run(self, seconds: float, actions: int, failing: bool) -> None:
        """Stands in for many workers, by sending results as fast as they are taken."""
        channel, zero = self.ledger._writer()._channel, time.perf_counter()
        times, calls = array("d"), array("d")
        for row in range(ROWS_PER_MESSAGE):
            start, duration = zero + row * 5e-5, random.lognormvariate(-6, 1)
            times.extend((row + 1, start - 1e-4, start, 0, start + duration))
            calls.extend((row, 1e-6, duration / actions if actions else 0, 0))
        timed = {(f"action {n}",): calls.tobytes() for n in range(actions)}
        failed = range(ROWS_PER_MESSAGE) if failing else ()
        errors = [(row, "StatusError", "503", "") for row in failed]
        message = Progress(0, Rows(zero, times.tobytes(), b"", timed, errors, []))
        while time.perf_counter() < zero + seconds:
            channel.send(message)


class Meter(api.Observer):
    """The CPU seconds that the coordinator and its Ray driver spend in the load."""

    def __init__(self):
        self.readings = []

    def load_progress(self, workload, progress):
        drivers = [p for p in psutil.Process().children() if "ray_bridge" in str(p.cmdline())]
        self.readings.append(
            (progress.finished, time.perf_counter(), time.process_time(), _cpu(drivers))
        )

    def per_second(self):
        """Samples for each second of the clock, of the coordinator, and of the driver."""
        count, *spent = (b - a for a, b in zip(self.readings[0], self.readings[-1], strict=True))
        return [count / seconds if seconds else float("nan") for seconds in spent]


def _cpu(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def run(name, args, runner, address, observer=None):
    workload = {"title": name, "scenario": {name: args}, "runner": runner}
    task = {"version": 2, "title": "Ray workers", "subtasks": [workload]}
    result = api.run_task(task, workers=1, ray=address, observer=observer)
    workload = result.workloads[0]
    result.close()
    if workload.error or (workload.summary.failed and not args.get("failing")):
        raise SystemExit(f"{name} failed: {workload.error or workload.criteria}")
    return workload


def compare_workers(cluster, seconds, rounds):
    print("Iterations a second, by the clock and by the worker's CPU time")
    runner = {"constant_for_duration": {"duration": seconds}}
    for name in ("Bench.nothing", "Bench.work"):
        rates = {None: [], cluster.address: []}
        for _ in range(rounds):
            for address, found in rates.items():
                step = run(name, {}, runner, address).steps[0]
                found.append((step.finished / seconds, step.finished / seconds / step.cpu))
        local, on_ray = (map(statistics.median, zip(*each, strict=True)) for each in rates.values())
        for by, here, there in zip(("clock", "CPU"), local, on_ray, strict=True):
            print(f"  {name:14} {by:6} local {here:9,.0f}  Ray {there:9,.0f}  {there / here:.0%}")


def find_ceiling(cluster, seconds):
    print("Samples a second that are taken in, stored and judged")
    print(f"  {'':30}{'clock':>12}{'coordinator CPU':>18}{'driver CPU':>13}")
    for place, address in (("local", None), ("Ray", cluster.address)):
        for actions, failing in ((0, False), (1, False), (3, False), (1, True)):
            meter = Meter()
            args = {"seconds": seconds, "actions": actions, "failing": failing}
            run("Bench.feed", args, {"serial": {}}, address, meter)
            clock, coordinator, driver = meter.per_second()
            label = f"{place}, {actions} actions" + (", all failed" if failing else "")
            print(f"  {label:30}{clock:12,.0f}{coordinator:18,.0f}{driver:13,.0f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Cluster() as cluster:
        os.environ.update(cluster.variables, PACENOTE_HOME=home)
        cluster.add("head", cpus=0)
        cluster.add("second", cpus=1)
        if options.rounds:
            compare_workers(cluster, options.seconds, options.rounds)
        find_ceiling(cluster, options.seconds)


if __name__ == "__main__":
    main()
