"""'task prune', and finding runs by their time."""

import json
import os
import time
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacenote import api
from pacenote._core.records.ledger import Entry
from pacenote._core.store import Store
from pacenote.errors import NotFound, PacenoteError

DAY = 86400
PRUNE = ("task", "prune", "--older-than", "30d")


def add(store, days, *, left=False, **fields):
    """Store a task that started so many days ago, and give its id."""
    fields = {"status": "finished", "created_at": time.time() - days * DAY, **fields}
    task = api.TaskResult(uuid=str(uuid.uuid4()), **fields)
    store.add_task(task, [])
    if left:
        store.ledger.write(Entry(key=task.uuid, task=task.uuid, kind="crate"), durable=False)
    return task.uuid


def stored():
    return [task.uuid for task in api.list_tasks()]


@pytest.fixture
def store():
    with Store() as opened:
        yield opened


@settings(max_examples=40)
@given(
    runs=st.dictionaries(st.integers(0, 20), st.booleans(), max_size=8),
    keep=st.none() | st.integers(0, 9),
    days=st.integers(0, 20),
)
def test_a_task_goes_only_if_no_rule_spares_it(tmp_path_factory, runs, keep, days):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PACENOTE_HOME", str(tmp_path_factory.mktemp("home")))
        with Store() as store:
            ids = {age: add(store, age + 0.5, left=left) for age, left in runs.items()}
        old = [age for age in sorted(runs)[keep:] if age >= days][::-1]
        rules = {"keep": keep, "older_than": f"{days}d"}
        planned = api.prune_tasks(**rules, dry_run=True)
        assert stored() == list(ids.values())
        pruned = api.prune_tasks(**rules)
        assert pruned.deleted == planned.deleted == tuple(ids[age] for age in old if not runs[age])
        assert pruned.unfinished == tuple(ids[age] for age in old if runs[age])
        assert stored() == [each for each in ids.values() if each not in pruned.deleted]
        assert pruned.kept == len(stored())


def test_running_and_damaged_tasks_stay_and_a_crashed_one_goes(store, home):
    live, crashed = (add(store, 9, status="running") for _ in range(2))
    damaged, latest = add(store, 8), add(store, 7)
    store.database.write(("UPDATE tasks SET record = '{' WHERE uuid = ?", (damaged,)))
    with store.running(live):
        (home / "running" / crashed).touch()
        assert api.prune_tasks(keep=1).deleted == (crashed,)
        assert os.listdir(home / "running") == [live]
    assert stored() == [live, damaged, latest]


def test_tags_and_an_env_narrow_what_is_counted_and_deleted(pacenote, store):
    env = api.create_env("east", {}).uuid
    others = [add(store, 9, tags=("probe",), env_uuid=env), add(store, 9, tags=("probe", "boot"))]
    old, new = (add(store, days, tags=("boot", "probe"), env_uuid=env) for days in (5, 4))
    others.append(add(store, 1))
    words = ("task", "prune", "--keep", 1, "--tag", "probe", "boot", "--env", "east", "--json")
    assert json.loads(pacenote(*words).stdout)["deleted"] == [old]
    assert set(stored()) == {*others, new}


def test_the_command_frees_the_disk_and_says_what_it_spared(pacenote, store):
    for _ in range(40):
        current = add(store, 40, description="x" * 100_000)
    kept = [add(store, 50, left=True), add(store, 29)]
    api.use_task(current)
    store.close()
    file = pacenote.home / "results.sqlite"
    assert file.stat().st_size > 4_000_000
    assert "Would delete 40 tasks, and keep 2." in pacenote(*PRUNE, "--dry-run").stdout
    assert api.current_task() == current
    first, second = pacenote(*PRUNE).stdout.splitlines()
    assert first.startswith("Deleted 40 tasks, kept 2, and freed 4.")
    assert second == "Spared 1 old task with resources left. To finish: pacenote task cleanup"
    assert sum(each.stat().st_size for each in pacenote.home.glob("results.*")) < 200_000
    assert (stored(), api.current_task()) == (kept, None)


@pytest.mark.parametrize(
    "rules",
    [
        *({}, {"keep": -1}, {"keep": "3"}, {"keep": False}, {"keep": 0, "env": ""}),
        *({"older_than": age} for age in ("", "30", "-1d", "1y", -1, float("nan"))),
    ],
    ids=str,
)
def test_an_unclear_request_deletes_nothing(store, rules):
    kept = add(store, 400)
    with pytest.raises(PacenoteError):
        api.prune_tasks(**rules)
    assert stored() == [kept]


def test_many_unfinished_cleanups_are_one_warning(store, run_task, caplog):
    for days in range(5):
        add(store, days, left=True)
    run_task({"scenario": {"Dummy.dummy": {}}})
    [warning] = caplog.messages
    assert "did not finish its cleanup (1 left), and neither did 4 more." in warning


def test_since_takes_an_age_or_a_date(pacenote, store):
    _, middle, new = (add(store, days) for days in (40, 20, 1))
    then = datetime.now(UTC) - timedelta(days=30)
    for since in ("30d", "4w 2d", timedelta(30), 30 * DAY, then, then.date(), then.isoformat()):
        assert [task.uuid for task in api.list_tasks(since=since)] == [middle, new]
        assert [run.task.uuid for run in api.find_runs(since=since)] == [middle, new]
    assert pacenote("task", "list", "--since", "2d", "--uuids-only").stdout.split() == [new]
    assert "not an age or a date" in pacenote("task", "trends", "--since", "May", code=1).stderr
    with pytest.raises(NotFound):
        api.trends(since="1h")
