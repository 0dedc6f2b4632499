"""`env sweep` on a small platform: a folder whose files name their tasks."""

import json
import os
import time
from datetime import timedelta

import pytest

from pacenote import api
from pacenote.errors import PacenoteError

SHELF = """
    import os, pathlib, time
    from pacenote import ledger, platform, scenario

    @platform.configure("existing", "shelf")
    class Shelf(platform.Platform):
        def create(self):
            return self.spec, {}

        @classmethod
        def create_spec_from_sys_environ(cls, variables):
            return {"available": "SHELF" in variables, "spec": {"folder": variables.get("SHELF")}}

        async def find_leftovers(self):
            for file in sorted(pathlib.Path(self.spec["folder"]).iterdir()):
                if file.is_dir():
                    yield OSError(f"Cannot look into {file.name}.")
                    continue
                task, age = file.read_text(), file.stat().st_mtime
                yield platform.Found(task=task, created_at=age, kind="shelf.file", id=file.name)

    @ledger.configure("shelf.file", platform="shelf")
    class File(ledger.ResourceKind):
        def delete(self, entry):
            if entry.id == "stuck":
                raise OSError("It is glued on.")
            pathlib.Path(self.env["platforms"]["shelf"]["folder"], entry.id).unlink(missing_ok=True)

    @scenario.configure("Shelf.fill", platform="shelf")
    class Fill(scenario.Scenario):
        def run(self):
            self.ledger.confirm(self.ledger.intend("shelf.file", id="known"))
            for name in ("known", "unknown"):
                pathlib.Path(os.environ["SHELF"], name).write_text(self.context["task"]["uuid"])
            pathlib.Path("ready").touch()
            time.sleep(100)
"""
OLD, BUSY, TWIN = (
    "0a1b2c3d-0000-4000-a000-000000000001",
    "7e8f9a0b-0000-4000-a000-000000000002",
    "7e8f9a0b-0000-4000-a000-000000000003",
)


@pytest.fixture
def shelf(pacenote, monkeypatch):
    """One task ended a day ago. Another began then too, and made something a minute ago."""
    for name in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(name)
    pacenote.plugin(SHELF)
    (folder := pacenote.folder / "shelf").mkdir()
    monkeypatch.setenv("SHELF", str(folder))

    class Shelf:
        path = folder

        def put(self, name, task, minutes):
            (folder / name).write_text(task)
            os.utime(folder / name, (made := time.time() - 60 * minutes, made))

        def names(self):
            return {file.name for file in folder.iterdir()}

    shelf = Shelf()
    for file in (("old", OLD, 1440), ("first", BUSY, 1440), ("latest", BUSY, 1)):
        shelf.put(*file)
    return shelf


def test_nothing_is_deleted_without_yes_and_a_limit(pacenote, shelf):
    listed = pacenote("env", "sweep").stdout
    assert f"Task {OLD}: 1 resource" in listed
    assert f"Task {BUSY}: 2 resources" in listed
    assert "Nothing was deleted" in pacenote("env", "sweep", "--older-than", "1h").stdout
    assert "--task or --older-than" in pacenote("env", "sweep", "--yes", code=2).stderr
    assert len(shelf.names()) == 3


def test_a_task_is_as_old_as_its_newest_resource(pacenote, shelf):
    done = pacenote("env", "sweep", "--older-than", "6h", "--yes", "--json")
    assert shelf.names() == {"first", "latest"}
    old, busy = json.loads(done.stdout)["tasks"]
    assert (old["deleted"], old["left"]) == ([{"kind": "shelf.file", "name": "", "id": "old"}], [])
    assert (busy["spared"], len(busy["left"])) == ("recent", 2)


def test_one_task_is_swept_by_its_tag(pacenote, shelf, run_task):
    shelf.put("tagged", run_task({"scenario": {"Dummy.dummy": {}}}, tags="nightly").uuid, 5)
    pacenote("env", "sweep", "--task", "nightly", "--yes")
    assert shelf.names() == {"old", "first", "latest"}


def test_one_task_is_swept_by_the_start_of_its_id(pacenote, shelf):
    shelf.put("twin", TWIN, 5)
    ambiguous = pacenote("env", "sweep", "--task", BUSY[:8], "--yes", code=1)
    assert "Give the whole id" in ambiguous.stderr
    pacenote("env", "sweep", "--task", OLD[:8].upper(), "--yes")
    pacenote("env", "sweep", "--task", BUSY, "--yes")
    assert shelf.names() == {"twin"}


def test_what_stays_and_what_was_not_searched_fail_the_sweep(pacenote, shelf):
    shelf.put("stuck", OLD, 100)
    done = pacenote("env", "sweep", "--task", OLD, "--yes", code=1)
    assert "deleted 1 resource, 1 left" in done.stdout
    assert "It is glued on." in done.stdout

    (shelf.path / "drawer").mkdir()
    done = pacenote("env", "sweep", "--task", BUSY, "--yes", code=1)
    assert "Cannot look into drawer." in done.stdout
    assert shelf.names() == {"stuck", "drawer"}


def test_a_run_of_this_machine_is_spared_and_then_cleaned_up_by_its_ledger_too(pacenote, shelf):
    task = pacenote.write("task.json", {"scenario": {"Shelf.fill": {}}})
    pacenote("env", "create", "--name", "shelf", "--from-sysenv")
    run = pacenote.spawn("task", "start", task)
    pacenote.wait_until((pacenote.folder / "ready").exists)
    assert (
        "running on this machine" in pacenote("env", "sweep", "--older-than", "0s", "--yes").stdout
    )
    other_job = {"PACENOTE_HOME": str(pacenote.folder / "other"), "TMPDIR": str(pacenote.folder)}
    sweep = ("--plugin-paths", pacenote.home / "plugins", "env", "sweep", "--older-than", "0s")
    said = pacenote(*sweep, "--yes", env=other_job).stdout
    assert "running on this machine" in said
    assert shelf.names() == {"known", "unknown"}

    run.kill()
    run.wait()
    pacenote("env", "sweep", "--older-than", "0s", "--yes")
    assert shelf.names() == set()
    assert "Nothing is left" in pacenote("task", "cleanup").stdout


def test_an_env_that_cannot_be_swept_says_so(pacenote, shelf, monkeypatch):
    monkeypatch.delenv("SHELF")
    assert "no platform's variables are set" in pacenote("env", "sweep", code=1).stderr
    pacenote("env", "create", "--name", "bare")
    assert "'bare' has no platform that can be swept" in pacenote("env", "sweep", code=1).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "other machines"),
        *(({"task": task}, "not a task's id") for task in ("", " ", "0a1b", "s_rally_0a1b2c3d")),
        *(({"older_than": age}, "not an age") for age in ("", "6", "-6h", "6 hours", "1,5h", "6M")),
        *(({"older_than": age}, "not an age") for age in (-1, float("nan"), timedelta(hours=-1))),
    ],
)
def test_a_limit_that_limits_nothing_is_refused(options, message):
    with pytest.raises(PacenoteError, match=message):
        api.sweep(delete=True, **options)
