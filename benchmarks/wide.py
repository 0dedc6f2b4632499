"""Every command and the Python API, at a usual size and at ten times that.

    python benchmarks/wide.py [ROW...] [--scale 1]

It shows what grows faster than its job. Times are CPU seconds of the whole process tree.
"""

import json
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from functools import partial

import table
from generators import OWN_PLUGINS, Pacenote, for_seconds, get, task, times, workload
from meter import Usage, measure
from table import Bench, Row, figure, megabytes

from pacenote._core.store import Store

HEADER = ("Work", "Usual size", "CPU seconds", "At ten times", "Growth", "Peak memory")
MOST_GROWTH = 12
"""Ten, and room for noise and for sorting."""
EXPORTS = ("html", "json", "junit-xml", "csv", "openmetrics", "old-json-results", "trends-html")

Steps = Iterator[tuple[str, Usage]]
Case = Callable[[Bench, Pacenote, int], Steps]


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


def task_ids(tool: Pacenote) -> list[str]:
    with Store(tool.folder) as store:
        return [each.uuid for each in store.tasks()]


def twice_and_compared(tool: Pacenote) -> Steps:
    yield "`task restart`", tool.command("--plugin-paths", OWN_PLUGINS, "task", "restart")
    # No change counts as a regression, since only the cost is of interest.
    compared = ("task", "compare", "--threshold", 1e9, *task_ids(tool)[:2])
    yield "`task compare`", tool.command(*compared)


def requests(bench: Bench, tool: Pacenote, count: int) -> Steps:
    server = bench.server
    (server.files / "large").write_bytes(bytes(100_000))
    secure = get(server.tls_url, verify=str(server.certificate))
    order = {"method": "POST", "json": {"items": [{"id": n, "count": 1} for n in range(10)]}}
    for label, share, args in (
        ("HTTPS", 1, secure),
        ("HTTPS, a new connection each, a twentieth as many", 20, {**secure, "keep_alive": False}),
        ("100 KB answers", 1, get(f"{server.url}/files/large")),
        ("POSTs of JSON", 1, get(server.url, headers={"X-Trace": "1"}, **order)),
    ):
        one = workload("HttpRequests.check_request", times(count // share), args)
        before = server.served()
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
    yield "`task delete`", tool.command("task", "delete", *task_ids(tool))
    yield from commands(tool, "task import export.json")


def workloads(bench: Bench, tool: Pacenote, count: int) -> Steps:
    each = workload("Dummy.dummy", times(10, 2))
    content = task(*({**each, "title": f"Workload {n}"} for n in range(count)))
    yield "`task start`", tool.start(content, pinned=False).usage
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
    yield "`task delete`, one", tool.command("task", "delete", task_ids(tool)[0])
    yield from commands(tool, "db recreate")


def growth(subject: str, unit: str, usual: int, case: Case, bench: Bench) -> Iterator[Row]:
    size = bench.sized(usual)
    small, large = (case(bench, bench.fresh(Pacenote), count) for count in (size, 10 * size))
    for (label, few), (_, many) in zip(small, large, strict=True):
        cells = (f"{subject}: {label}", f"{size:,} {unit}", figure(few.cpu), figure(many.cpu))
        memory = f"{megabytes(few.largest)}, then {megabytes(many.largest)}"
        ratio = many.cpu / few.cpu
        yield Row((*cells, f"{ratio:.1f}x", memory), ratio < MOST_GROWTH)


def abort(tool: Pacenote) -> Steps:
    endless = tool.write(task(workload("Dummy.dummy", for_seconds(60, 1), {"sleep": 0.01})))
    start = [tool.program, "task", "start", endless]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(start, env=tool.env, stdout=quiet, stderr=quiet) as running:
        while not (started := task_ids(tool)) and running.poll() is None:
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
    for label, usage in (*abort(tool), *rest):
        yield Row((label, "", figure(usage.cpu), "", "", megabytes(usage.largest)), None)


GROUPS = {
    name: partial(growth, *rest)
    for name, *rest in (
        ("requests", "`check_request`", "requests", 20_000, requests),
        ("nested", "20 nested actions", "iterations", 10_000, scenario("Bench.nested", depth=20)),
        ("errors", "All fail differently", "iterations", 20_000, scenario("Bench.fail", True)),
        ("output", "`add_output` in each", "iterations", 20_000, scenario("Bench.output")),
        ("iterations", "One action", "iterations", 50_000, iterations),
        ("workloads", "Many workloads", "workloads", 50, workloads),
        ("store", "A full store", "runs", 500, store),
    )
} | {"fixed": fixed}


if __name__ == "__main__":
    sys.exit(table.main(Bench, __doc__, HEADER, GROUPS))
