"""Fixtures that run the product as its users do, each test in a home of its own."""

import json
import os
import re
import signal
import subprocess
import sys
import textwrap
import threading
import time
from contextlib import ExitStack, suppress
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import settings

from pacenote import api
from pacenote._core.store import Store

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def pytest_configure():
    # These files are read whatever the home is, and some tests empty the store that they use.
    for file in Path(sys.prefix, "etc/rally/rally.conf"), Path("/etc/rally/rally.conf"):
        if os.access(file, os.R_OK) and re.search(
            rb"(?m)^\w*connection.*sqlite", file.read_bytes()
        ):
            raise pytest.UsageError(f"The tests would use the store that {file} names.")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Keeps every test away from the user's own store, plugins and settings."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PACENOTE_HOME", str(folder / "pacenote"))
    for name in ("ENV", "TASK", "DEPLOYMENT", "PLUGIN_PATHS"):
        monkeypatch.delenv(f"PACENOTE_{name}", raising=False)
        monkeypatch.delenv(f"RALLY_{name}", raising=False)
    return folder / "pacenote"


class Server(ThreadingHTTPServer):
    request_queue_size = 128


@pytest.fixture
def serve_http(monkeypatch):
    """Starts a server on loopback, with a handler class and any attributes that it reads.

    The server has a ``url``, and an event ``closing`` that frees the handlers which wait for it.
    """
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ExitStack() as stack:

        def start(handler, **attributes):
            server = stack.enter_context(Server(("127.0.0.1", 0), handler))
            server.url, server.closing = f"http://127.0.0.1:{server.server_port}", threading.Event()
            vars(server).update(attributes)
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            stack.callback(server.shutdown)
            stack.callback(server.closing.set)
            return server

        yield start


def as_task(task):
    """One workload in the keys of format v2 becomes a whole task; anything else is kept."""
    if "scenario" not in task:
        return task
    return {"version": 2, "title": "test", "subtasks": [{"title": "test", **task}]}


@pytest.fixture
def run_task():
    """Runs a task, or one workload, through the Python API in this process.

    Plugins defined in the test's own module work, and reach the workers by value.
    """
    runs = []

    def run(task, **options):
        runs.append(api.run_task(as_task(task) if isinstance(task, dict) else task, **options))
        return runs[-1]

    yield run
    for each in runs:
        each.store.close()


class Command:
    """The real ``pacenote`` command, in a scratch folder."""

    program = str(Path(sys.executable).with_name("pacenote"))

    def __init__(self, folder, home):
        self.folder = folder
        self.home = home
        self.processes = []
        self.stores = []

    def __call__(self, *args, code=0, input=None, env=None, timeout=100):
        """Run to the end, and require the exit ``code`` unless it is None."""
        done = subprocess.run(
            [self.program, *map(str, args)],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            input=input or "",
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        done.output = done.stdout + done.stderr
        assert code is None or done.returncode == code, f"exit {done.returncode}\n{done.output}"
        return done

    def spawn(self, *args, **options):
        """Start in the background, with both streams on ``stdout``."""
        process = subprocess.Popen(
            [self.program, *map(str, args)],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )
        self.processes.append(process)
        return process

    def write(self, name, content):
        """Write text, or a task or one workload as JSON. Returns the path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = (
            textwrap.dedent(content) if isinstance(content, str) else json.dumps(as_task(content))
        )
        path.write_text(text, encoding="utf-8")
        return path

    def plugin(self, source, name="plugins.py"):
        """Put a file in the user's plugin folder."""
        return self.write(self.home / "plugins" / name, source)

    def start(self, task, *args, **options):
        """``task start`` on a task, or one workload, given as data."""
        return self("task", "start", self.write("task.json", task), *args, **options)

    def last_run(self):
        store = Store(self.home)
        self.stores.append(store)
        return store.run(store.tasks()[-1].uuid)

    @staticmethod
    def wait_until(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.02)
        return found


@pytest.fixture
def pacenote(tmp_path, home):
    command = Command(tmp_path, home)
    yield command
    for process in command.processes:
        with suppress(ProcessLookupError):
            process.send_signal(signal.SIGKILL)
        with process:  # closes its pipes and waits, even if the test has done so
            pass
    for store in command.stores:
        store.close()
