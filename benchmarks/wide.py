"""Every command and the Python API, at a usual size and at ten times that.

    python benchmarks/wide.py [ROW...] [--scale 1]

It fails if a command's work grows faster than its input. The summary goes to standard output, and
each command's figures to standard error. Times are CPU seconds of the whole process tree.
"""

import json
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import table
from generators import OWN_PLUGINS, Pacenote, for_seconds, get, task, times, workload
from meter import Usage, measure
from table import Bench, Row, figure, megabytes

HEADER = ("Input", "Sizes", "Commands", "Steepest growth", "Slowest", "Peak memory")
MOST_GROWTH = 15
"""Linear work grows tenfold, and quadratic work a hundredfold. The rest is for noise and sorts."""
LEAST_WORK = 0.1
"""CPU seconds. Less work than this cannot be told from the noise in start-up."""
EXPORTS = ("html", "json", "junit-xml", "csv", "openmetrics", "old-json-results", "trends-html")

Steps = Iterator[tuple[str, Usage]]
Case = Callable[[Bench, Pacenote, int], Steps]


class Measured(NamedTuple):
    """One command on three sizes of input."""

    label: str
    tiny: Usage
    usual: Usage
    large: Usage

    @property
    def growth(self) -> float:
        """Of the work alone. Start-up is the same at each size, and would hide a steep growth."""
        start_up = self.tiny.cpu
        return max(self.large.cpu - start_up, 0) / max(self.usual.cpu - start_up, LEAST_WORK)


def commands(tool: Pacenote, *lines: str, exit_code: int = 0) -> Steps:
    for line in lines:
        yield f"`{line}`", tool.command(*line.split(), exit_code=exit_code)


def python(tool: Pacenote, *expressions: str) -> Steps:
    for expression in expressions:
        command = [sys.executable, "-c", f"from pacenote import api; {expression}"]
        yield f"`{expression}`", measure(command, tool.folder, tool.env)


def exports(tool: Pacenote, *types: str) -> Steps:
    for name in types:
        usage = tool.command("task", "export", "--type", name, "--to", f"export.{name}")
        yield f"export as {name}", usage


def twice_and_compared(tool: Pacenote) -> Steps:
    yield "`task restart`", tool.command("--plugin-paths", OWN_PLUGINS, "task", "restart")
    # No change counts as a regression, since only the cost is of interest.
    compared = ("task", "compare", "--threshold", 1e9, *tool.task_ids()[:2])
    yield "`task compare`", tool.command(*compared)


def requests(bench: Bench, tool: Pacenote, count: int) -> Steps:
    server = bench.server
    (server.files / "large").write_bytes(bytes(100_000))
    secure = get(server.tls_url, verify=str(server.certificate))
    order = {"method": "POST", "json": {"items": [{"id": n, "count": 1} for n in range(10)]}}
    for label, share, args in (
        ("HTTPS", 1, secure),
        ("a twentieth as many, each on a new connection", 20, {**secure, "keep_alive": False}),
        ("100 KB answers", 1, get(f"{server.url}/files/large")),
        ("POSTs of JSON", 1, get(server.url, headers={"X-Trace": "1"}, **order)),
    ):
        one = workload("HttpRequests.check_request", times(max(count // share, 1)), args)
        before = server.counts()
        load = tool.start(task(one))
        server.confirm(before, load.iterations)
        yield label, load.usage


def scenario(name: str, failing: bool = False, **args: int) -> Case:
    def case(bench: Bench, tool: Pacenote, count: int) -> Steps:
        content = task(workload(name, times(count), args))
        yield "`task start`", tool.start(content, plugins=OWN_PLUGINS, failing=failing).usage
        yield from commands(tool, "task detailed")
        yield from exports(tool, "html", "json")

    return case


def iterations(bench: Bench, tool: Pacenote, count: int) -> Steps:
    content = task(workload("Bench.nested", times(count), {"depth": 1}))
    yield "`task start`", tool.start(content, plugins=OWN_PLUGINS).usage
    yield from commands(tool, "task detailed --iterations-data", "task results", "task sla-check")
    yield from exports(tool, *EXPORTS)
    yield from python(
        tool,
        "api.load_run().samples(0).column('duration')",
        "sum(1 for _ in api.load_run().samples(0).iterations())",
    )
    yield from twice_and_compared(tool)
    yield "`task delete`", tool.command("task", "delete", *tool.task_ids())
    yield from commands(tool, "task import export.json")


def workloads(bench: Bench, tool: Pacenote, count: int) -> Steps:
    each = workload("Dummy.dummy", times(10, 2))
    content = task(*({**each, "title": f"Workload {n}"} for n in range(count)))
    yield "`task start`", tool.start(content).usage
    yield from commands(tool, "task validate task.json", "task resolve task.json")
    yield from commands(tool, "task detailed", "task sla-check")
    yield from exports(tool, *EXPORTS)
    yield from twice_and_compared(tool)
    yield from python(tool, "api.check_task('task.json')", "api.run_task('task.json')")


def store(bench: Bench, tool: Pacenote, count: int) -> Steps:
    content = task(workload("Dummy.dummy", times(20, 2)))
    tool.start(content)
    tool.command("task", "report", "--json")
    report = json.loads(tool.output)
    report["tasks"] = [{**report["tasks"][0], "uuid": str(uuid.uuid4())} for _ in range(count)]
    (tool.folder / "runs.json").write_text(json.dumps(report))
    yield from commands(tool, "task import runs.json")
    yield "`task start`", tool.start(content).usage
    yield from commands(tool, "task list", "task status", "task detailed", "task cleanup")
    yield from commands(tool, "task trends --out trends.html")
    yield from python(tool, "api.list_tasks()", "api.load_run()", "api.clean_up()")
    yield "`task delete`, one", tool.command("task", "delete", tool.task_ids()[0])
    yield from commands(tool, "db recreate")


def growth(subject: str, usual: int, case: Case, bench: Bench) -> Iterator[Row]:
    size = bench.sized(usual)
    sizes = (max(size // 100, 2), size, 10 * size)
    found = []
    for steps in zip(*(case(bench, bench.fresh(Pacenote), each) for each in sizes), strict=True):
        labels, usages = zip(*steps, strict=True)
        found.append(Measured(labels[0], *usages))
        seconds = ", ".join(figure(usage.cpu) for usage in usages)
        print(f"  {subject}, {labels[0]}: {seconds} s; {found[-1].growth:.1f}x", file=sys.stderr)
    yield summary(subject, size, found)


def summary(subject: str, size: int, found: list[Measured]) -> Row:
    steepest = max(found, key=lambda each: each.growth)
    cells = (subject, f"{size:,} and {10 * size:,}", str(len(found)))
    cells += (f"{steepest.growth:.1f}x: {steepest.label}",)
    cells += costliest([(each.label, each.large) for each in found])
    return Row(cells, steepest.growth < MOST_GROWTH)


def costliest(steps: list[tuple[str, Usage]]) -> tuple[str, str]:
    label, slowest = max(steps, key=lambda step: step[1].cpu)
    return f"{figure(slowest.cpu)} s: {label}", megabytes(max(usage.largest for _, usage in steps))


def abort(tool: Pacenote) -> Steps:
    endless = tool.write(task(workload("Dummy.dummy", for_seconds(60, 1), {"sleep": 0.01})))
    start = [tool.program, "task", "start", endless]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(start, env=tool.env, stdout=quiet, stderr=quiet) as running:
        while not (started := tool.task_ids()) and running.poll() is None:
            time.sleep(0.5)
        yield "`task abort`", tool.command("task", "abort", *started)
        yield "`task use`", tool.command("task", "use", *started)


def fixed(bench: Bench) -> Iterator[Row]:
    """The commands whose work has no size."""
    tool = bench.fresh(Pacenote)
    rest = commands(
        tool,
        *("--help", "init demo", "completion bash", "task schema"),
        *("plugin list", "plugin show constant", "plugin settings", "plugin reference"),
        *("db create", "db show", "db revision", "db upgrade", "env create --name bench"),
        *("env list", "env show", "env check", "env info", "env use bench", "deployment list"),
        *("env cleanup", "env destroy bench", "env delete bench"),
    )
    steps = [*abort(tool), *rest]
    for label, usage in steps:
        print(f"  {label}: {figure(usage.cpu)} s", file=sys.stderr)
    yield Row(("Commands whose work has no size", "", str(len(steps)), "", *costliest(steps)), None)


GROUPS = {
    name: partial(growth, *rest)
    for name, *rest in (
        ("requests", "Requests of `check_request`", 10_000, requests),
        ("nested", "Iterations with 20 nested actions", 10_000, scenario("Bench.nested", depth=20)),
        ("errors", "Iterations that all fail differently", 40_000, scenario("Bench.fail", True)),
        ("output", "Iterations with `add_output`", 30_000, scenario("Bench.output")),
        ("iterations", "Iterations with one action", 100_000, iterations),
        ("workloads", "Workloads in a task", 150, workloads),
        ("store", "Runs in the store", 1000, store),
    )
} | {"fixed": fixed}


if __name__ == "__main__":
    sys.exit(table.main(Bench, __doc__, HEADER, GROUPS))
