"""After a run was refused, no command answers for the run before it."""

import json

import pytest

from pacenote import api
from pacenote.errors import InvalidWorkload

GOOD = {"scenario": {"Dummy.dummy": {}}}
BAD = {"scenario": {"Dummy.dummy": {"sleep": {"$resource": {"file": "gone.txt"}}}}}


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("task start bad.json", "gone.txt"),
        ("task start missing.json", "missing.json"),
        ("task start good.json --task-args-file missing.yaml", "missing.yaml"),
        ("task start good.json --env nowhere", "nowhere"),
        ("task start good.json --only nothing", "nothing"),
        ("task start good.json --workers none", "--workers"),
        ("task restart --scenario Other.one", "Other.one"),
        ("--config-file missing.conf task start good.json", "missing.conf"),
        ("--plugin-paths missing.py task start good.json", "missing.py"),
    ],
)
def test_the_refusal_is_the_current_task(pacenote, words, reason):
    pacenote.write("bad.json", BAD)
    pacenote("task", "start", pacenote.write("good.json", GOOD))
    assert pacenote(*words.split(), code=None).returncode
    assert [task.status for task in api.list_tasks()] == ["finished", "crashed"]
    assert reason in pacenote("task", "sla-check", code=1).stdout


def test_every_command_tells_of_the_refusal(pacenote):
    pacenote("env", "create", "--name", "ours")
    pacenote.start(GOOD, "--tag", "nightly")
    earlier = pacenote.last_run().uuid
    pacenote.start(BAD, "--tag", "nightly", code=114)
    uuid = pacenote.last_run().uuid
    assert pacenote("task", "list", "--uuids-only").stdout.split() == [earlier, uuid]
    assert pacenote("task", "status").stdout.strip().endswith("crashed")
    for words in ("detailed", "report", "report nightly", "report --json", "report --junit"):
        assert "gone.txt" in pacenote("task", *words.split()).stdout, words
    metrics = pacenote("task", "export", "--type", "openmetrics").stdout
    assert 'pacenote_task_passed{env="ours"} 0' in metrics
    pacenote("task", "results", code=1)
    pacenote("task", "restart", "--no-use", code=1)
    pacenote("task", "compare", earlier, uuid, code=2)
    pacenote("task", "trends")
    pacenote("task", "report", "--json", "--out", "refused.json")
    pacenote("task", "delete", uuid)
    pacenote("task", "import", "refused.json")
    assert "gone.txt" in pacenote.last_run().task.error.message


def test_no_use_and_a_check_leave_the_current_task_alone(pacenote):
    pacenote.start(GOOD)
    pacenote.start(BAD, "--no-use", code=114)
    pacenote("task", "validate", "task.json", code=114)
    assert json.loads(pacenote("task", "status", "--json").stdout)["passed"]
    assert len(api.list_tasks()) == 2


def test_a_run_that_is_killed_while_it_is_checked_leaves_no_current_task(pacenote):
    pacenote.start(GOOD)
    pacenote.plugin("import os; os.kill(os.getpid(), 9)")
    pacenote.start(GOOD, code=-9)
    assert "no current one" in pacenote("task", "sla-check", code=1).stderr


def test_the_api_stores_a_refusal_too(run_task):
    run_task(GOOD)
    with pytest.raises(InvalidWorkload):
        run_task(BAD)
    latest = api.load_run()
    assert (latest.passed, latest.task.status, latest.workloads) == (False, "crashed", [])
    latest.store.close()
