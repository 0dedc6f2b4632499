"""Drives each load generator through its own command, and reads back what it did."""

import compileall
import contextlib
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import peers
from meter import Unsound, Usage, measure

import pacenote
from pacenote import api

SCRIPTS = Path(__file__).resolve().parent / "scripts"
SHARED_PLUGINS = SCRIPTS / "rally_plugins.py"
"""Written for Rally, and run unchanged by both."""
OWN_PLUGINS = SCRIPTS / "pacenote_plugins.py"
CONCURRENCY = 50

Task = dict[str, Any]


class Load(NamedTuple):
    """A run in which every iteration did what was expected."""

    usage: Usage
    iterations: int
    seconds: float
    """The length of the load alone."""

    @property
    def per_cpu_second(self) -> float:
        return self.iterations / self.usage.cpu


def workload(scenario: str, runner: Task, args: Task | None = None, **more: Any) -> Task:
    return {"title": scenario, "scenario": {scenario: args or {}}, "runner": runner, **more}


def task(*workloads: Task) -> Task:
    return {"version": 2, "title": "Benchmark", "subtasks": list(workloads)}


def for_seconds(seconds: float, concurrency: int = CONCURRENCY) -> Task:
    return {"constant_for_duration": {"duration": seconds, "concurrency": concurrency}}


def times(count: int, concurrency: int = CONCURRENCY) -> Task:
    return {"constant": {"times": count, "concurrency": min(concurrency, count)}}


def get(url: str, **options: Any) -> Task:
    """The arguments of ``HttpRequests.check_request``."""
    return {"url": url, "method": "GET", "status_code": 200, **options}


class Generator:
    """One program with a fresh home folder, so with no settings but its defaults."""

    NAME: str
    VERSION_OPTION = "--version"

    def __init__(self, scratch: Path, **variables: str) -> None:
        self.program = self.locate()
        self.folder = Path(tempfile.mkdtemp(prefix=f"{self.NAME}-", dir=scratch))
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "LANG": "C.UTF-8"}
        self.env.update(variables, LD_LIBRARY_PATH=peers.library_path(self.NAME.lower()))

    def locate(self) -> Path:
        return peers.require(self.NAME.lower())

    def command(self, *words: object, **options: Any) -> Usage:
        return measure([self.program, *words], self.folder, self.env, **options)

    @property
    def output(self) -> str:
        """What the last command printed."""
        return (self.folder / "stdout").read_text()

    def version(self) -> str:
        command = [self.program, self.VERSION_OPTION]
        said = subprocess.run(command, env=self.env, capture_output=True, text=True)
        return f"{self.NAME} {re.findall(r'[0-9]+(?:[.][0-9]+)+', said.stdout + said.stderr)[0]}"

    def _load(self, usage: Usage, iterations: int, failed: int, seconds: float) -> Load:
        if failed or not iterations:
            raise Unsound(f"{failed:,} of {self.NAME}'s {iterations:,} iterations failed")
        return Load(usage, iterations, seconds)


class TaskRunner(Generator):
    """Pacenote or Rally, which take the same commands and task files."""

    store: Path

    def write(self, content: Task) -> Path:
        path = self.folder / "task.json"
        path.write_text(json.dumps(content))
        return path

    def start(
        self,
        content: Task,
        *words: object,
        plugins: Path | None = None,
        pinned: bool = False,
        failing: bool = False,
    ) -> Load:
        """Run a task, and check that its iterations were all stored.

        :param pinned: keep the program to one core, apart from nginx's
        :param failing: every iteration is meant to fail
        """
        paths = ("--plugin-paths", plugins) if plugins else ()
        command = (*paths, "task", "start", self.write(content), *words)
        usage = self.command(*command, pinned=pinned, exit_code=2 if failing else 0)
        stored, failed, seconds = self.last_task()
        runners = [next(iter(each["runner"].values())) for each in content["subtasks"]]
        asked = sum(runner.get("times", 0) for runner in runners)
        if asked and stored != asked:
            raise Unsound(f"{self.NAME} stored {stored:,} of {asked:,} iterations")
        return self._load(usage, stored, stored - failed if failing else failed, seconds)

    def last_task(self) -> tuple[int, int, float]:
        """How many iterations it stored, how many of them failed, and how long the load took."""
        raise NotImplementedError

    def stored_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.store.parent.glob(f"{self.store.name}*"))

    def report(self) -> Usage:
        page = self.folder / "report.html"
        page.unlink(missing_ok=True)
        usage = self.command("task", "report", "--out", page)
        if "Bench." not in page.read_text():
            raise Unsound(f"{self.NAME}'s report lacks the workload")
        return usage


class Pacenote(TaskRunner):
    NAME = "Pacenote"
    workloads: list[api.WorkloadResult]
    """Those of the last task."""

    def __init__(self, scratch: Path) -> None:
        super().__init__(scratch)
        self.env["PACENOTE_HOME"] = str(self.folder)
        self.store = self.folder / "results.sqlite"

    def locate(self) -> Path:
        # pip has done this for the peers, but does not for an editable install.
        compileall.compile_dir(Path(pacenote.__file__).parent, quiet=1)
        return Path(sys.executable).with_name("pacenote")

    def task_ids(self) -> list[str]:
        with mock.patch.dict(os.environ, PACENOTE_HOME=str(self.folder)):
            return [each.uuid for each in api.list_tasks()]

    @contextlib.contextmanager
    def last_run(self) -> Iterator[api.Run]:
        with mock.patch.dict(os.environ, PACENOTE_HOME=str(self.folder)):
            run = api.load_run()
        with contextlib.closing(run):
            yield run

    def last_task(self) -> tuple[int, int, float]:
        with self.last_run() as run:
            self.workloads = run.workloads
            stored = sum(len(run.samples(each)) for each in run.workloads)
        summaries = [each.summary for each in self.workloads]
        return stored, sum(s.failed for s in summaries), sum(s.seconds for s in summaries)


class Rally(TaskRunner):
    NAME = "Rally"
    SETTINGS = ""
    """More lines for rally.conf."""

    def __init__(self, scratch: Path) -> None:
        super().__init__(scratch)
        self.store = self.folder / "rally.sqlite"
        (self.folder / ".rally").mkdir()
        settings = f"[database]\nconnection = sqlite:///{self.store}\n{self.SETTINGS}"
        (self.folder / ".rally/rally.conf").write_text(settings)
        self.command("db", "create")
        self.command("env", "create", "--name", "bench")

    def version(self) -> str:
        return self.NAME + " " + next(peers.FOLDER.glob("rally/lib/*/*/rally-*")).stem[6:]

    def last_task(self) -> tuple[int, int, float]:
        query = """
            SELECT total(total_iteration_count), total(failed_iteration_count), total(load_duration)
            FROM workloads WHERE task_uuid = (SELECT uuid FROM tasks ORDER BY id DESC)"""
        with contextlib.closing(sqlite3.connect(self.store)) as database:
            stored, failed, seconds = database.execute(query).fetchone()
        return int(stored), int(failed), seconds


class K6(Generator):
    NAME = "k6"

    def __init__(self, scratch: Path) -> None:
        super().__init__(scratch, K6_NO_USAGE_REPORT="true")

    def run(
        self,
        script: str,
        seconds: int,
        *options: str,
        pinned: bool,
        users: int = CONCURRENCY,
        variables: Mapping[str, str] | None = None,
    ) -> Load:
        load = ("--vus", users, "--duration", f"{seconds}s", *options)
        # No progress bar and no server for its API.
        lean = ("--quiet", "--address=", "--no-usage-report")
        command = [self.program, "run", *lean, "--summary-export", "summary.json", *load]
        env = {**self.env, **(variables or {})}
        usage = measure([*command, SCRIPTS / f"k6_{script}.js"], self.folder, env, pinned=pinned)
        metrics = json.loads((self.folder / "summary.json").read_text())["metrics"]
        failed = metrics.get("wrong", {}).get("count", 0)
        return self._load(usage, metrics["iterations"]["count"], failed, seconds)


class Locust(Generator):
    NAME = "Locust"

    def run(self, user: str, seconds: int, url: str = "", *, pinned: bool) -> Load:
        load = ("--users", CONCURRENCY, "--spawn-rate", CONCURRENCY, "--run-time", seconds)
        host = ("--host", url) if url else ()
        script = ("--locustfile", SCRIPTS / "locustfile.py", user, *host)
        reporting = ("--headless", "--only-summary", "--json")
        usage = self.command(*reporting, *load, *script, pinned=pinned)
        (stats,) = json.loads(self.output)
        return self._load(usage, stats["num_requests"], stats["num_failures"], seconds)


class Wrk(Generator):
    NAME = "wrk"

    def run(self, seconds: int, url: str) -> Load:
        usage = self.command("-t1", f"-c{CONCURRENCY}", f"-d{seconds}s", url, pinned=True)
        count = int(re.findall(r"(\d+) requests in", self.output)[0])
        failed = sum(map(int, re.findall(r"Non-2xx or 3xx responses: (\d+)", self.output)))
        return self._load(usage, count, failed, seconds)
