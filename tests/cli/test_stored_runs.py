"""The commands that read and change stored runs."""

import json

import pytest
from msgspec.structs import replace

DUMMY = {"scenario": {"Dummy.dummy": {}}}
FAILING = {"scenario": {"Test.say": {}}}


def task_of(*workloads):
    return {"version": 2, "title": "t", "subtasks": [{"title": "s", **each} for each in workloads]}


def test_tasks_are_listed_chosen_and_deleted(cli, rows):
    cli.start(DUMMY, "--tag", "old|er")
    cli("env", "create", "--name", "lab")
    cli.start(FAILING, "--tag", "a", "b", code=2)
    first, second = rows(cli("task", "list", "--all-envs").stdout)
    assert (second["Environment"], second["Tag(s)"]) == ("lab", "'a', 'b'")
    assert rows(cli("task", "list").stdout) == [second]
    tagged = cli("task", "list", "--all-envs", "--tag", "x", "old|er", "--uuids-only")
    assert tagged.stdout.split() == [first["UUID"]]
    assert json.loads(cli("task", "list", "--status", "crashed", "--json").stdout) == []

    cli("task", "use", first["UUID"][:8])
    assert cli("task", "status").stdout == f"Task {first['UUID']}: finished\n"
    cli("task", "delete", code=2)
    cli("task", "delete", "--uuid", first["UUID"], "nope", code=203)
    cli("task", "delete", "--uuid", first["UUID"], second["UUID"])
    cli("task", "status", first["UUID"], code=203)


def test_sla_check_counts_failures_and_detailed_filters(cli, rows):
    cli.start(task_of(FAILING, DUMMY, FAILING), code=2)
    found = json.loads(cli("task", "sla_check", "--json", code=2).stdout)
    assert [row["status"] for row in found] == ["FAIL", "PASS", "FAIL"]
    assert "Dummy" not in cli("task", "detailed", "--filter-by", "sla-failures").stdout
    words = ("--filter-by", "scenario=Test.say", "--iterations-data")
    assert list(rows(cli("task", "detailed", *words).stdout)[0]) == ["iteration", "duration", "say"]


def test_256_failures_are_no_success(cli, run_task):
    run = run_task(task_of(*[{"scenario": {"Dummy.dummy_exception": {}}}] * 2))
    [result, _] = run.workloads
    run.store.save_workload(replace(result, criteria=result.criteria * 255))
    cli("task", "sla-check", run.uuid, code=255)


@pytest.mark.parametrize("soft", [False, True])
def test_a_running_task_is_guarded_until_it_is_aborted(cli, running, soft):
    process = running(workloads=2)
    uuid = cli.last_run().uuid
    if soft:
        stopping = cli.spawn("task", "abort", "--soft")
        cli.wait_until(lambda: cli.last_run().task.status == "soft_aborting")
        cli.write("go", "")
        assert stopping.communicate()[0] == f"Task {uuid}: aborted\n"
    else:
        assert "Still running" in cli("task", "detailed").stdout
        assert "left alone" in cli("task", "cleanup").stdout
        cli("task", "sla-check", code=2)
        cli("task", "delete", uuid, code=1)
        cli("db", "recreate", code=1)
        assert (cli.folder / "crate-1").exists()
        cli("task", "abort")
    assert not (cli.folder / "crate-1").exists()
    assert "1 not run" in process.communicate()[0]
    assert process.returncode == 2
    assert cli.last_run().workloads[0].passed == soft
    assert "not running" in cli("task", "abort", code=1).stderr


def test_a_ledger_outlives_every_attempt_to_discard_it(cli):
    nailed = cli.write("nailed", "")
    cli("env", "create", "--name", "lab")
    out = cli.start({**DUMMY, "contexts": {"crates": {}}}, code=2).stdout
    uuid = cli.last_run().uuid
    assert f"To finish: pacenote task cleanup {uuid}" in out
    for words in (
        f"task delete --force {uuid}",
        "db recreate",
        "env delete --force",
        "deployment destroy",
    ):
        assert f"task cleanup {uuid}" in cli(*words.split(), code=1).stderr
    assert "nailed down" in cli("task", "cleanup", code=1).stdout
    nailed.unlink()
    [planned] = json.loads(cli("task", "cleanup", "--dry-run", "--json").stdout)
    assert planned["left"][0]["id"] == "crate-1"
    assert (cli.folder / "crate-1").exists()
    cli("env", "cleanup")
    assert not (cli.folder / "crate-1").exists()
    cli("db", "recreate")
    assert cli("task", "list", "--json").stdout == cli("env", "list", "--json").stdout == "[]\n"


def test_what_cannot_be_deleted_is_forgotten_only_on_request(cli):
    cli.write("nailed", "")
    cli.start({**DUMMY, "contexts": {"crates": {}}}, code=2)
    uuid = cli.last_run().uuid
    cli("env", "cleanup", code=1)
    cli("task", "cleanup", "--forget", code=2)
    assert "crate-1" in cli("task", "cleanup", "--forget", uuid).stdout
    cli("task", "delete", uuid)


def test_restart_runs_the_same_workloads_but_never_with_a_masked_secret(cli):
    secret = {"scenario": {"Test.say": {"password": "hunter2", "fail": False}}}
    cli.start(task_of({**DUMMY, "runner": {"serial": {"times": 3}}}, secret), "--tag", "a")
    first = cli.last_run()
    assert "args.password held a secret" in cli("task", "restart", code=1).stderr
    assert "Dummy.dummy" in cli("task", "restart", "--scenario", "Dummy.dumy", code=1).stderr
    cli("task", "restart", "--scenario", "Dummy.dummy", "--tag", "b")
    again = cli.last_run()
    assert again.task.tags == ("b",)
    assert [each.workload for each in again.workloads] == [first.workloads[0].workload]


def test_a_status_that_only_rally_has_matches_nothing(cli):
    assert "no tasks that match" in cli("task", "list", "--status", "validation_failed").stdout
