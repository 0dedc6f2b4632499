"""What cannot be read blocks nothing else, and is never a reason to discard a ledger."""

import json
import sqlite3
from contextlib import closing

import pytest

from pacenote import api
from pacenote.errors import StoreError

PLUGINS = """
    import os
    from pacenote import ledger, scenario

    @ledger.configure(name="file")
    class Files(ledger.ResourceKind):
        def delete(self, entry):
            if "REFUSE" in os.environ:
                raise PermissionError
            os.unlink(entry.id)

    @scenario.configure(name="Files.make")
    class Make(scenario.Scenario):
        def run(self, name):
            entry = self.ledger.intend("file", name)
            open(name, "w").close()
            self.ledger.confirm(entry, name)
"""


@pytest.fixture
def tasks(pacenote):
    """The ids of two tasks with one tag, which have left the files "first" and "second"."""
    pacenote.plugin(PLUGINS)
    for name in ("first", "second"):
        task = {"scenario": {"Files.make": {"name": name}}}
        pacenote.start(task, "--tag", "nightly", env={"REFUSE": "1"}, code=2)
    return [task.uuid for task in api.list_tasks()]


def spoil(home, table, where="rowid = 2", column="record"):
    with closing(sqlite3.connect(home / "results.sqlite")) as database, database:
        database.execute(f"UPDATE {table} SET {column} = x'7bff' WHERE {where}")


@pytest.mark.parametrize("table", ["tasks", "workloads"])
def test_an_unreadable_task_blocks_no_other_and_can_be_cleaned_and_deleted(pacenote, tasks, table):
    good, bad = tasks
    spoil(pacenote.home, table)
    assert pacenote("task", "list", "--uuids-only").stdout.split() == tasks
    assert bad in pacenote("task", "trends", "--out", "trends.html").stderr
    assert "Files.make" in pacenote("task", "detailed", good).stdout
    assert f"task {bad} cannot be read" in pacenote("task", "detailed", bad, code=1).stderr
    with pytest.raises(StoreError, match=bad):
        _ = api.load_run().workloads  # the latest, and not the one before

    pacenote("task", "cleanup")
    assert not (pacenote.folder / "first").exists()
    assert not (pacenote.folder / "second").exists()
    pacenote("task", "delete", bad)
    assert pacenote("task", "list", "--uuids-only").output.split() == [good]


def test_a_tag_does_not_fall_back_on_an_earlier_run(pacenote, tasks):
    spoil(pacenote.home, "workloads")
    assert tasks[1] in pacenote("task", "report", "nightly", code=1).stderr


def test_unreadable_samples_name_their_task(pacenote, tasks):
    spoil(pacenote.home, "batches", column="data")
    pacenote("task", "results", tasks[0])
    assert tasks[1] in pacenote("task", "results", tasks[1], code=1).stderr


def test_a_task_whose_env_is_unknown_is_not_cleaned_in_just_any(pacenote, tasks):
    pacenote("env", "create", "--name", "other")
    spoil(pacenote.home, "tasks")
    assert "--env" in pacenote("task", "cleanup", code=1).stdout
    assert (pacenote.folder / "second").exists()
    pacenote("task", "cleanup", "--env", "other")


def test_an_unreadable_entry_stays_until_it_is_given_up(pacenote, tasks):
    spoil(pacenote.home, "ledger", "rowid = 1")
    first, second = json.loads(pacenote("task", "cleanup", *tasks, "--json", code=1).stdout)
    assert "cannot be read" in first["left"][0]["reason"]
    assert (len(second["deleted"]), second["left"]) == (1, [])
    pacenote("task", "cleanup", tasks[0], "--forget")
    pacenote("task", "delete", *tasks)


def test_an_unreadable_env_blocks_no_other(pacenote):
    pacenote("env", "create", "--name", "good")
    (pacenote.home / "envs" / "bad.json").write_text("{")
    assert "bad.json" in pacenote.start({"scenario": {"Dummy.dummy": {}}}).stderr


def test_a_damaged_file_is_to_be_kept(pacenote):
    pacenote("db", "create")
    (pacenote.home / "results.sqlite").write_text("not a database" * 100)
    said = " ".join(pacenote("task", "list", code=1).stderr.split())
    assert "is damaged" in said
    assert "Keep the file" in said
