"""What a released version stored must keep opening, whole. Never regenerate these folders."""

import itertools
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from pacenote._core.store.database import FORMAT

RELEASED = sorted(Path(__file__).parent.glob("format-*"))


@pytest.fixture(params=RELEASED, ids=lambda folder: folder.name)
def run(request, pacenote):
    shutil.copytree(request.param, pacenote.home)
    return pacenote.last_run()


def test_every_part_of_a_stored_run_is_read_back(run, pacenote):
    failing, charts, actions = run.workloads
    assert (run.task.status, run.passed, run.task.tags) == ("finished", False, ("kept",))

    rows = sorted(run.samples(failing).iterations(), key=lambda row: row["iteration"])
    assert [row["iteration"] for row in rows] == [3, 4, 5, 6, 7, 8]
    assert [row["iteration"] for row in rows if row["error"]] == [4, 5]
    assert "Traceback" in rows[1]["error"][2]
    assert all(0.01 <= row["duration"] < row["latency"] for row in rows)
    assert len(run.samples(failing, everything=True)) == 8
    assert failing.summary.duration.max == max(row["duration"] for row in rows)
    assert [hook.runs[0].status for hook in failing.hooks] == ["success"]
    assert [context.name for context in failing.contexts] == ["dummy_context@default"]

    assert [bool(row["output"]["additive"]) for row in run.samples(charts).iterations()] == [
        True
    ] * 3
    assert run.samples(actions).action_paths == [("foo",), ("foo", "bar")]
    assert actions.resolutions[0].matches[0].checksum.startswith("sha256:")

    assert [entry.name for entry in run.store.ledger.of_task(run.uuid)] == ["s_rally_left"]
    assert [env["name"] for env in json.loads(pacenote("env", "list", "--json").stdout)] == ["kept"]


def test_it_can_be_reported_and_added_to(run, pacenote):
    pacenote("task", "report", run.uuid, "--out", "report.html")
    assert "Stored in format 1" in (pacenote.folder / "report.html").read_text()
    pacenote.start({"scenario": {"Dummy.dummy": {}}})
    assert len(run.store.tasks()) == 2


def format_of(pacenote):
    with closing(sqlite3.connect(pacenote.home / "results.sqlite")) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def exported(pacenote, run):
    return json.loads(pacenote("task", "report", run.uuid, "--json").stdout)["tasks"]


def test_its_format_changes_only_with_a_new_task_and_nothing_is_lost(run, pacenote):
    released, before = format_of(pacenote), exported(pacenote, run)
    assert format_of(pacenote) == released < FORMAT
    assert [each.summary.requests for each in run.workloads] == [()] * 3
    pacenote.start({"scenario": {"Dummy.dummy": {}}})
    assert format_of(pacenote) == FORMAT
    assert exported(pacenote, run) == before


KILLED_AT = """
import os, signal, sys
from pacenote._core.records.results import TaskResult
from pacenote._core.store import Store

store, statements = Store(), []

def count(statement):
    statements.append(statement)
    if len(statements) == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)

store.database._connection.set_trace_callback(count)
store.add_task(TaskResult(uuid="new"), [])
"""


def test_an_upgrade_that_is_killed_at_any_statement_loses_nothing(run, pacenote):
    before, formats = exported(pacenote, run), set()
    for place in itertools.count(1):
        if not subprocess.run([sys.executable, "-c", KILLED_AT, str(place)]).returncode:
            break
        formats.add(format_of(pacenote))
        assert exported(pacenote, run) == before
    assert formats == {1, FORMAT}
    assert [entry.name for entry in run.store.ledger.of_task(run.uuid)] == ["s_rally_left"]


def test_a_store_from_a_later_version_is_refused(run, pacenote):
    with closing(sqlite3.connect(pacenote.home / "results.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 1000")
    assert "Upgrade Pacenote" in pacenote("task", "list", code=1).stderr


def test_values_of_other_types_that_plugins_once_stored_are_read(run, pacenote):
    def put(table, row, path, value):
        sql = f"UPDATE {table} SET record = json_set(CAST(record AS TEXT), ?, json(?))"
        sql += f" WHERE rowid = {row}"
        connection.execute(sql, [path, json.dumps(value)])

    with closing(sqlite3.connect(pacenote.home / "results.sqlite")) as connection, connection:
        put("workloads", 3, "$.resolutions[0].matches[0].projects", [1, 2])
        put("workloads", 1, "$.steps[0].schedule.duration", "np.float64(2.5)")
        put("workloads", 1, "$.conclusion", 120)
        put("ledger", 1, "$.name", 7)
    failing, _, actions = pacenote.last_run().workloads
    assert actions.resolutions[0].matches[0].projects == ("1", "2")
    assert (failing.steps[0].schedule.duration, failing.conclusion) == (2.5, "120")
    assert failing.summary.iterations == 6
    assert [entry.name for entry in run.store.ledger.of_task(run.uuid)] == ["7"]
