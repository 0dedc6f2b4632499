"""What the commands do, done from Python through public names alone."""

import json
import threading
from contextlib import closing
from pathlib import Path

import pytest

from pacenote import api, context, ledger, platform
from pacenote.errors import NotFound, PacenoteError

SECRET = "opensesame-opensesame"
DUMMY = {"scenario": {"Dummy.dummy": {}}}


@platform.configure(name="existing", platform="cellar")
class Cellar(platform.Platform):
    def create(self):
        return {"admin": self.spec}, {}

    def destroy(self):
        Path("destroyed").touch()

    def check_health(self):
        return {"available": False, "message": f"refused {self.spec['password']}"}

    def info(self):
        return {"info": {"racks": 3}}


@ledger.configure(name="barrel")
class Barrel(ledger.ResourceKind):
    def delete(self, entry):
        if Path("stuck").exists():
            raise OSError("it is stuck")


@context.configure(name="barrels", order=1)
class Barrels(context.Context):
    def setup(self):
        self.ledger.intend("barrel", "barrel-1", id="barrel-1")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def leave_a_barrel(run_task):
    def leave(**options):
        Path("stuck").touch()
        return run_task({**DUMMY, "contexts": {"barrels": None}}, **options).uuid

    return leave


def test_an_env_from_its_creation_to_its_deletion():
    made = api.create_env("lab", {"cellar": {"user": "ann", "password": SECRET}}, extras={"a": 1})
    assert made.spec == {"existing@cellar": {"user": "ann", "password": "***"}}
    assert SECRET not in repr(made)
    assert (api.list_envs(), api.current_env()) == ([made], None)
    api.use_env("lab")
    assert api.get_env() == made
    assert api.check_env() == {"cellar": {"available": False, "message": "refused ***"}}
    assert api.inspect_env() == {"cellar": {"info": {"racks": 3}}}
    with pytest.raises(PacenoteError, match="has not been destroyed"):
        api.delete_env()
    again = api.recreate_env()
    assert Path("destroyed").exists()
    assert (again.uuid, again.status, again.extras) == (made.uuid, "READY", {"a": 1})
    assert api.destroy_env().status == "DESTROYED"
    api.delete_env()
    assert (api.list_envs(), api.current_env()) == ([], None)


def test_an_env_stays_until_its_tasks_have_left_nothing(leave_a_barrel):
    api.create_env("lab")
    leave_a_barrel(env="lab")
    assert not api.clean_up_env("lab").complete
    for remove in (api.destroy_env, lambda name: api.delete_env(name, force=True)):
        with pytest.raises(PacenoteError, match="left resources"):
            remove("lab")
    Path("stuck").unlink()
    seen, observer = [], api.Observer()
    observer.cleanup_finished = seen.append
    api.destroy_env("lab", observer=observer)
    assert [entry.name for each in seen for entry in each.deleted] == ["barrel-1"]


def test_what_cannot_be_deleted_is_forgotten_only_on_request(leave_a_barrel):
    uuid = leave_a_barrel()
    with pytest.raises(PacenoteError, match="name the tasks"):
        api.clean_up(forget=True)
    with pytest.raises(PacenoteError, match="no dry run"):
        api.clean_up(uuid, forget=True, dry_run=True)
    with pytest.raises(NotFound):
        api.clean_up(uuid, forget=True, env="nowhere")
    with pytest.raises(PacenoteError, match="left in its ledger"):
        api.delete_task(uuid)
    (cleanup,) = api.clean_up(uuid=uuid[:8], forget=True)
    assert "it is stuck" in cleanup.leftovers[0].reason
    api.use_task(uuid[:8])
    assert api.current_task() == uuid
    api.delete_task(uuid)
    assert (api.list_tasks(), api.current_task()) == ([], None)


def test_a_refused_restart_stands_for_the_task_that_it_named(run_task):
    first = run_task({"Dummy.dummy": [{}], "Dummy.dummy_output": [{}]})
    with pytest.raises(PacenoteError, match="has no scenario"):
        api.restart_task(first.uuid, scenarios=["Other.one"])
    (refused,) = api.list_tasks(status="crashed")
    with closing(api.restart_task(refused.uuid, scenarios=["Dummy.dummy"], seed=7)) as again:
        assert [each.workload.scenario for each in again.workloads] == ["Dummy.dummy"]
        assert (again.passed, again.task.seed) == (True, 7)


def test_a_running_task_is_aborted(run_task):
    aborted = []

    class Aborts(api.Observer):
        def task_started(self, task, workloads):
            self.thread = threading.Thread(target=lambda: aborted.append(api.abort_task(task.uuid)))
            self.thread.start()

    observer = Aborts()
    run = run_task({"scenario": {"Dummy.dummy": {"sleep": 60}}}, observer=observer)
    observer.thread.join()
    assert [task.status for task in aborted] == ["aborted"]
    with pytest.raises(PacenoteError, match="is not running"):
        api.abort_task(run.uuid)


def test_runs_are_given_as_themselves_or_by_id_tag_or_file(run_task):
    run, file = run_task(DUMMY, tags=["nightly"]), Path("run.json")
    assert api.export(run, kind="json", to=file).files == (str(file.absolute()),)
    found = api.find_runs(run.uuid[:8], "nightly", file, tags="nightly")
    assert [each.task.uuid for each in found] == [run.uuid] * 4
    with pytest.raises(NotFound):
        api.find_runs(tags=["nightly", "weekly"])
    with pytest.raises(PacenoteError, match="would destroy"):
        api.compare(file, run, to=file)
    comparison = api.compare(file, run, to="comparison.json")
    assert json.loads(Path("comparison.json").read_text())["verdict"] == comparison.verdict == "ok"
    api.delete_task(run.uuid)
    (imported,) = api.import_tasks(file, tags="old")
    assert (imported.tags, imported.imported_from) == (("nightly", "old"), run.uuid)
    assert api.get_task(imported.uuid) == imported


def test_text_alone_is_one_tag_or_pattern(run_task):
    task = {"Dummy.dummy": [{}], "Dummy.failure": [{"args": {"sleep": 0}}]}
    run = run_task(task, tags="nightly", only="Dummy.failure")
    assert (run.task.tags, len(run.workloads)) == (("nightly",), 1)
    assert [each.uuid for each in api.list_tasks(tags="nightly")] == [run.uuid]
    with pytest.raises(PacenoteError, match="Did you mean 'finished'"):
        api.list_tasks(status="finishd")
