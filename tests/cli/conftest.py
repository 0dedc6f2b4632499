"""A plugin file whose resources are files in a folder, so that tests can see them come and go."""

import pytest

PLUGINS = '''
import logging
import time
from pathlib import Path
from typing import Annotated

from pacenote import atomic, context, ledger, platform, scenario, types
from pacenote._core.records.results import Match


@ledger.configure(name="crate")
class Crate(ledger.ResourceKind):
    def find(self, entry):
        return []

    def delete(self, entry):
        if Path("nailed").exists():
            raise OSError("nailed down")
        Path("deleting").touch()
        while Path("slow").exists():
            time.sleep(0.02)
        Path(entry.id).unlink(missing_ok=True)


@context.configure(name="crates", order=1)
class Crates(context.Context):
    CONFIG_SCHEMA = {"type": "object"}

    def setup(self):
        self.ledger.intend("crate", "crate-1", id="crate-1")
        Path("crate-1").touch()

    def cleanup(self):
        print("a plugin's own words", flush=True)


@types.configure(name="colour")
class Colour(types.ResourceType):
    """A colour, by the start of its name."""

    def pre_process(self, *, resource_spec: str, config, output_type):
        for number in range(9):
            how = "the start of the name" if number == 8 else "exact"
            projects = tuple(f"p{number}-{each}" for each in range(5))
            self.report(Match(id=f"id-{number}", name="green", how=how, projects=projects))
        return "green"

    preview = pre_process


@scenario.configure(name="Test.paint")
class Paint(scenario.Scenario):
    def run(self, colour: Annotated[str, types.Convert("colour")], coats: int = 2):
        """Paint a wall.

        :param coats: how often to go over it
        """
        with atomic.ActionTimer(self, "wall"):
            for _ in range(coats):
                with atomic.ActionTimer(self, "coat"):
                    pass


@scenario.configure(name="Test.wait")
class Wait(scenario.Scenario):
    def run(self):
        Path("waiting").touch()
        while not Path("go").exists():
            time.sleep(0.02)


@scenario.configure(name="Test.say")
class Say(scenario.Scenario):
    def run(self, text: str = "", password: str = "", fail: bool = True):
        logging.getLogger(__name__).warning("logged %s %s", text, password)
        with atomic.ActionTimer(self, text or "say"):
            if fail:
                raise ValueError(f"{text} {password}")


@platform.configure(name="existing", platform="shed")
class Shed(platform.Platform):
    def create(self):
        return {"admin": self.spec}, {}

    def destroy(self):
        Path("destroyed").touch()

    def check_health(self):
        if Path("down").exists():
            raise OSError(f"refused {self.spec['password']}")
        return {"available": True}

    def info(self):
        return {"info": {"services": [{"type": "storage", "name": "shelf"}]}}

    @classmethod
    def create_spec_from_sys_environ(cls, sys_environ):
        password = sys_environ.get("SHED_PASSWORD")
        if password in (None, "wrong"):
            return {"available": False, "message": "Refused." if password else "Not set."}
        return {"available": True, "spec": {"username": "ann", "password": password}}
'''


@pytest.fixture
def cli(pacenote, monkeypatch):
    """The command with those plugins, and with no cloud in its environment."""
    for name in ("OS_CLOUD", "OS_AUTH_URL"):
        monkeypatch.delenv(name, raising=False)
    pacenote.plugin(PLUGINS)
    return pacenote


@pytest.fixture
def rows():
    """Cuts a listing on "|" as scripts do, into a dict for each row."""

    def cut(text):
        lines = [line.split("|")[1:-1] for line in text.splitlines() if line.startswith("|")]
        header, *body = ([cell.strip() for cell in line] for line in lines)
        return [dict(zip(header, row, strict=True)) for row in body]

    return cut


@pytest.fixture
def running(cli):
    """Starts a task that has made a crate, and returns once its iteration waits for "go"."""

    def start(workloads=1):
        subtask = {"title": "w", "scenario": {"Test.wait": {}}, "contexts": {"crates": {}}}
        task = {"version": 2, "title": "t", "subtasks": [subtask] * workloads}
        process = cli.spawn("task", "start", cli.write("waits.json", task))
        cli.wait_until(lambda: (cli.folder / "waiting").exists() or process.poll() is not None)
        assert process.poll() is None, process.communicate()[0]
        return process

    return start
