"""A kind that hangs, or cannot reach its service, keeps its entries and holds up no others."""

import json
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PLUGINS = """
    import asyncio, os, threading
    from pathlib import Path
    from pacenote import ledger, scenario

    def step(name):
        if os.environ.get("HANG") == name:
            with open("hangs", "a") as log:
                print(name, file=log)
            threading.Event().wait()

    @ledger.configure(name="file", order=2)
    class Files(ledger.ResourceKind):
        def delete(self, entry):
            Path(entry.id).unlink(missing_ok=True)

    @ledger.configure(name="hanging", order=1)
    class Hanging(Files):
        def __init__(self, env, storage):
            step("__init__")

        def place(self):
            step("place")
            return "here"

        def settle_seconds(self, entry):
            step("settle_seconds")
            return 0

        def find(self, entry):
            step("find")
            yield entry.name

        def delete(self, entry):
            step("delete")
            super().delete(entry)

    @ledger.configure(name="async", order=3)
    class Async(ledger.ResourceKind):
        async def place(self):
            return "here"

        async def settle_seconds(self, entry):
            return 0

        async def waits_for(self, entry, leftover):
            return leftover.kind == "file"

        async def find(self, entry):
            yield entry.name

        async def delete(self, entry):
            os.unlink(entry.id)

    @scenario.configure(name="Files.make")
    class Make(scenario.Scenario):
        def run(self):
            self.ledger.intend("file", id="plain.made")
            self.ledger.intend("hanging", "hanging.made", place="here")
            self.ledger.intend("async", "async.made", place="here")
            for name in ("plain", "hanging", "async"):
                Path(f"{name}.made").touch()
"""
TASK = {"scenario": {"Files.make": {}}}


def made(pacenote):
    return sorted(path.stem for path in pacenote.folder.glob("*.made"))


@pytest.mark.parametrize("method", ["__init__", "place", "settle_seconds", "find", "delete"])
def test_a_call_that_hangs_ends_at_its_deadline_and_leaves_only_its_entry(pacenote, method):
    pacenote.plugin(PLUGINS)
    pacenote.write(pacenote.home / "pacenote.conf", "[DEFAULT]\nplugin_timeout = 2\n")
    pacenote.start(TASK, env={"HANG": method}, code=2)
    (left,) = pacenote.last_run().workloads[0].leftovers
    assert f"{method}() was given up on" in left.reason
    assert "plugin_timeout" in left.reason
    assert made(pacenote) == ["hanging"]
    assert (pacenote.folder / "hangs").read_text().split() == [method]
    pacenote("task", "cleanup")
    assert made(pacenote) == []


def put_entry(pacenote, **fields):
    """An ended task with one entry, in the fields of the first release."""
    pacenote.start({"scenario": {"Dummy.dummy": {}}})
    task = pacenote.last_run().uuid
    entry = dict.fromkeys(["workload", "made_by", "name", "id", "place"], "")
    entry |= {"key": "k", "task": task, "data": {}, "created_at": 1.0, **fields}
    with closing(sqlite3.connect(pacenote.home / "results.sqlite")) as database, database:
        row = ["k", task, entry["kind"], json.dumps(entry)]
        database.execute("INSERT INTO ledger VALUES (?, ?, ?, ?)", row)
    return task


def test_an_entry_stored_with_the_id_none_is_found_by_name(pacenote):
    pacenote.plugin(PLUGINS)
    pacenote.write("old.made", "")
    put_entry(pacenote, kind="hanging", name="old.made", id="None")
    pacenote("task", "cleanup")
    assert made(pacenote) == []


def test_an_entry_stored_with_masked_data_is_tried_but_not_taken_for_gone(pacenote):
    pacenote.plugin(PLUGINS)
    pacenote.write("old.made", "")
    task = put_entry(pacenote, kind="file", id="old.made", data={"secret": "***"})
    assert "--forget" in pacenote("task", "cleanup", code=1).stdout
    assert made(pacenote) == []
    pacenote("task", "cleanup", task, "--forget")
    pacenote("task", "delete", task)


@pytest.mark.parametrize("id_", ["", "7"])
def test_the_demo_does_not_take_an_unreachable_service_for_an_empty_one(pacenote, id_):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/tenant"
        put_entry(pacenote, kind="document", name="copy", id=id_, data={"url": url})
        demo = ROOT / "src/pacenote/starter/library.py"
        assert "1 left" in pacenote("--plugin-paths", demo, "task", "cleanup", code=1).stdout


def test_the_example_does_not_take_a_disk_that_is_away_for_an_empty_one(pacenote):
    example = ROOT / "examples/plugin-package/src/pacenote_notes/database.py"
    put_entry(pacenote, kind="notes_folder", id=str(pacenote.folder / "disk" / "notes"))
    pacenote("--plugin-paths", example, "task", "cleanup", code=1)
    (pacenote.folder / "disk").mkdir()
    pacenote("--plugin-paths", example, "task", "cleanup")


def test_an_imported_run_that_crashed_has_no_ledger(pacenote):
    pacenote.start({"scenario": {"Dummy.dummy": {}}})
    ran_as = pacenote.last_run().uuid
    report = json.loads(pacenote("task", "report", "--json").stdout)
    pacenote("task", "delete", pacenote.last_run().uuid)
    pacenote("task", "import", pacenote.write("whole.json", report))
    assert "Nothing is left" in pacenote("task", "cleanup", pacenote.last_run().uuid).stdout

    report["tasks"][0]["status"] = "running"
    pacenote("task", "delete", pacenote.last_run().uuid)
    pacenote("task", "import", pacenote.write("crashed.json", report))
    imported = pacenote.last_run().uuid
    for said in pacenote("task", "cleanup", imported, code=1), pacenote("task", "cleanup"):
        assert "no ledger" in said.stdout
        assert f"env sweep --task {ran_as}" in said.stdout
        assert "Nothing is left" not in said.stdout
