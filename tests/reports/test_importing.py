"""A run is stored once, however often it is imported, and no other run is taken for it."""

import json
import sqlite3
from contextlib import closing

import pytest

from pacenote import api

ID = "0a1b2c3d-0000-4000-8000-000000000001"


def iterations(uuid):
    with closing(api.load_run(uuid)) as run:
        return len(run.samples(0))


@pytest.mark.parametrize("given", [{"uuid": ID}, {}, {"uuid": "no id"}])
def test_a_second_import_only_adds_its_tags(files, given):
    path = files.write([1, 2], **given)
    (first,) = api.import_tasks(path, tags="a")
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2))
    (second,) = api.import_tasks(path, tags="b")
    assert api.list_tasks() == [second]
    assert (second.uuid, second.tags, iterations("b")) == (first.uuid, ("a", "b"), 2)


def test_a_run_is_not_added_to_the_store_that_it_came_from(pacenote):
    pacenote.start({"scenario": {"Dummy.dummy": {}}, "runner": {"constant": {"times": 50}}})
    (task,) = api.list_tasks()
    api.export(task.uuid, kind="json", to=pacenote.folder / "new.json")
    assert "in the store already" in pacenote("task", "import", "new.json").stderr
    assert api.list_tasks() == [task]


def test_imports_side_by_side_keep_one(pacenote, files):
    path = files.write([1] * 3000)
    importers = [pacenote.spawn("task", "import", path) for _ in range(3)]
    assert [each.wait() for each in importers] == [0] * 3
    (task,) = api.list_tasks()
    assert (task.status, iterations(task.uuid)) == ("finished", 3000)


def test_other_results_under_the_same_id_are_another_run(files):
    paths = [files.write([seconds], uuid=ID) for seconds in (1, 2, 3)]
    ids = [api.import_tasks(path)[0].uuid for path in paths * 2]
    assert ids[:3] == ids[3:] == [task.uuid for task in api.list_tasks()]


def test_the_fullest_export_of_a_run_is_the_one_that_stays(files):
    early, later = (files.write([1] * count, uuid=ID, status="running") for count in (1, 2))
    whole = files.write([1] * 3, uuid=ID)
    kept = []
    for path in (early, later, early, whole, later):
        api.import_tasks(path, tags=path.stem)
        kept.append(iterations(ID))
    assert kept == [1, 2, 2, 3, 3]
    (task,) = api.list_tasks()
    assert (task.status, len(task.tags)) == ("finished", 3)


def test_an_import_that_was_killed_is_done_again(files, home):
    path = files.write([1, 2], uuid=ID)
    api.import_tasks(path)
    with closing(sqlite3.connect(home / "results.sqlite")) as database, database:
        database.execute("DELETE FROM batches")
        record = "json_set(CAST(record AS TEXT), '$.status', 'running')"
        database.execute(f"UPDATE tasks SET status = 'running', record = {record}")
    assert api.get_task(ID).status == "crashed"
    api.import_tasks(path)
    assert (api.get_task(ID).status, iterations(ID), len(api.list_tasks())) == ("finished", 2, 1)


def test_a_run_of_this_store_keeps_its_env_and_a_copy_keeps_its_resolve_time(
    run_task, tmp_path, caplog
):
    deferred = {"$resource": {"generate": {"choice": [0, 0.001]}}}
    run = run_task({"scenario": {"Dummy.dummy": {"sleep": deferred}}})
    api.export(run, kind="json", to=(path := tmp_path / "run.json"))
    api.create_env("prod", {})
    assert api.import_tasks(path, env="prod") == [run.task]
    assert "not moved to the env 'prod'" in caplog.text
    seconds = run.workloads[0].summary.resolve.max
    api.delete_task(run.uuid)
    assert api.import_tasks(path, env="prod")[0].env_name == "prod"
    assert api.load_run().workloads[0].summary.resolve.max == pytest.approx(seconds, abs=1e-8)
