"""Aborts, kills and a full disk, with real processes. The "cloud" is a folder of files."""

import os
import resource
import signal
import time
from pathlib import Path

import pytest

from pacenote._core.store import Store
from pacenote.errors import NotFound

PLUGINS = """
    import os, time
    from pathlib import Path
    from pacenote import context, ledger, scenario, types

    def make(owner, then=lambda: None):
        name = owner.generate_random_name()
        entry = owner.ledger.intend("file", name, place=os.environ["CLOUD"])
        Path(os.environ["CLOUD"], name).touch()
        then()
        return owner.ledger.confirm(entry, name)

    def hang(phase):
        if os.environ.get("HANG") == phase:
            Path("hanging").touch()
            time.sleep(3600)

    @ledger.configure(name="file")
    class Files(ledger.ResourceKind):
        SETTLE_SECONDS = 0.1

        def place(self):
            return os.environ["CLOUD"]

        def find(self, entry):
            return [entry.name] if Path(self.place(), entry.name).exists() else []

        def delete(self, entry):
            hang("cleanup")
            if os.environ.get("REFUSE"):
                raise PermissionError("refused")
            Path(self.place(), entry.id).unlink(missing_ok=True)

    @context.configure(name="files", order=1)
    class FilesContext(context.Context):
        def setup(self):
            make(self, lambda: hang("setup"))

    @types.configure(name="slow")
    class Slow(types.ResourceType):
        def pre_process(self, *, resource_spec, config, output_type):
            hang("resolution")

    @types.convert(pause={"type": "slow"})
    @scenario.configure(name="Files.make", context={"files": None})
    class Make(scenario.Scenario):
        def run(self, pause):
            Path(f"worker-{os.getpid()}").touch()
            make(self, lambda: hang("load"))
            with open("finished", "a") as log:
                print(time.time(), file=log)
            time.sleep(pause)
"""


def workload(**runner):
    runner = runner or {"constant_for_duration": {"duration": 3600, "concurrency": 2}}
    return {"scenario": {"Files.make": {"pause": 0.02}}, "runner": runner}


@pytest.fixture
def cloud(pacenote, tmp_path, monkeypatch):
    """Returns the names of what is in the cloud, other than one bystander that must stay."""
    folder = tmp_path / "cloud"
    folder.mkdir()
    (folder / "s_rally_bystander").touch()
    monkeypatch.setenv("CLOUD", str(folder))
    pacenote.plugin(PLUGINS)
    yield lambda: [path.name for path in folder.iterdir() if "bystander" not in path.name]
    assert (folder / "s_rally_bystander").exists()


def spawn(pacenote, task, hang=""):
    """Start a task, and wait until it hangs in that phase or has stored some iterations."""
    path = pacenote.write("task.json", task)
    process = pacenote.spawn(
        *("task", "start", path),
        env={**os.environ, "HANG": hang},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # even under nohup
    )

    def under_way():
        assert process.poll() is None, process.stdout.read()
        if hang:
            return (pacenote.folder / "hanging").exists()
        with Store(pacenote.home) as store:
            live = [task for task in store.tasks() if task.status == "running"]
            return live and store.run(live[-1].uuid).workloads[0].summary.iterations > 5

    pacenote.wait_until(under_way)
    return process


def alive(pid):
    stat = Path(f"/proc/{pid}/stat")
    try:
        return stat.read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def workers(pacenote):
    return [int(path.name.partition("-")[2]) for path in pacenote.folder.glob("worker-*")]


def test_a_normal_run_leaves_nothing(pacenote, cloud):
    pacenote.start(workload(constant={"times": 10, "concurrency": 3}))
    assert cloud() == []
    assert pacenote.last_run().store.ledger.counts() == {}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_the_load_keeps_the_results_and_cleans_up(pacenote, cloud, number):
    process = spawn(pacenote, workload())
    process.send_signal(number)
    assert process.wait(60) == 128 + number
    run = pacenote.last_run()
    assert (run.task.status, run.passed) == ("aborted", False)
    finished = (pacenote.folder / "finished").read_text().split()
    assert run.workloads[0].summary.iterations == len(finished)
    assert cloud() == []


@pytest.mark.parametrize("phase", ["setup", "resolution", "load"])
@pytest.mark.parametrize("means", ["ctrl-c", "command"])
def test_an_abort_works_in_every_phase(pacenote, cloud, phase, means):
    process = spawn(pacenote, workload(), hang=phase)
    assert cloud()
    if means == "ctrl-c":
        process.send_signal(signal.SIGINT)
    else:
        pacenote("task", "abort", pacenote.last_run().uuid)
    assert process.wait(60) == (130 if means == "ctrl-c" else 2)
    run = pacenote.last_run()
    assert run.task.status == "aborted"
    assert "aborted_manually" in [criterion.name for criterion in run.workloads[0].criteria]
    assert cloud() == []
    assert not any(map(alive, workers(pacenote)))


def test_a_soft_abort_lets_the_workload_finish(pacenote, cloud):
    first = workload(constant_for_duration={"duration": 4})
    subtask = {"title": "two", "workloads": [first, workload()]}
    process = spawn(pacenote, {"version": 2, "title": "t", "subtasks": [subtask]})
    run = pacenote.last_run()
    run.store.request_abort(run.uuid, soft=True)
    assert process.wait(60) == 2
    run = pacenote.last_run()
    assert [(each.status, each.passed) for each in run.workloads] == [
        ("finished", True),
        ("init", False),
    ]
    assert run.task.status == "aborted"


def test_a_failing_sla_can_abort(pacenote, cloud):
    task = {**workload(), "sla": {"max_seconds_per_iteration": 0.001}}
    pacenote.start(task, "--abort-on-sla-failure", code=2)
    assert "aborted_on_sla" in [c.name for c in pacenote.last_run().workloads[0].criteria]
    assert cloud() == []


def test_a_second_ctrl_c_leaves_at_once_and_says_how_to_finish(pacenote, cloud):
    process = spawn(pacenote, workload(serial={}), hang="cleanup")
    pacenote.wait_until(lambda: process.send_signal(signal.SIGINT) or process.poll())
    assert process.returncode == 130
    assert f"task cleanup {pacenote.last_run().uuid}" in process.stdout.read()
    pacenote("task", "cleanup")
    assert cloud() == []


def test_after_kill_9_the_workers_stop_and_the_results_and_ledger_remain(pacenote, cloud):
    process = spawn(pacenote, workload())
    process.kill()
    killed_at = time.time()
    process.wait()
    pacenote.wait_until(lambda: not any(map(alive, workers(pacenote))))
    finished = list(map(float, (pacenote.folder / "finished").read_text().split()))
    assert max(finished) < killed_at + 2

    run = pacenote.last_run()
    assert (run.task.status, run.workloads[0].status, run.passed) == ("crashed", "crashed", False)
    assert run.workloads[0].summary.iterations >= sum(at < killed_at - 1 for at in finished)
    assert pacenote("task", "status", run.uuid).stdout.split()[-1] == "crashed"

    assert "task cleanup" in pacenote.start({"scenario": {"Dummy.dummy": {}}}).output
    assert (
        "task cleanup" in pacenote("task", "delete", "--force", "--uuid", run.uuid, code=1).output
    )
    left = cloud()
    assert left[0] in pacenote("task", "cleanup", "--dry-run", code=None).output
    assert cloud() == left
    pacenote("task", "cleanup", run.uuid)
    assert cloud() == []
    pacenote("task", "cleanup", run.uuid)
    pacenote("task", "delete", "--force", "--uuid", run.uuid)
    with pytest.raises(NotFound):
        run.store.run(run.uuid)


def test_what_never_got_its_id_is_found_but_only_in_the_right_place(pacenote, cloud):
    process = spawn(pacenote, workload(), hang="load")
    left = cloud()
    pacenote("task", "cleanup", code=None)
    assert set(cloud()) >= set(left), "a live run must be left alone"
    process.kill()
    process.wait()

    elsewhere = pacenote("task", "cleanup", env={"CLOUD": str(pacenote.folder)}, code=None)
    assert elsewhere.returncode != 0
    assert "It was made on" in elsewhere.output
    pacenote("task", "cleanup")
    assert cloud() == []


def test_a_leftover_fails_the_run_and_stays_in_the_ledger(pacenote, cloud):
    done = pacenote.start(workload(serial={}), env={"REFUSE": "1"}, code=2)
    assert "refused" in done.output
    leftovers = pacenote.last_run().workloads[0].leftovers
    assert sorted(leftover.entry.name for leftover in leftovers) == sorted(cloud())
    assert len(leftovers) == 2
    pacenote("task", "cleanup")
    assert cloud() == []


def test_a_full_disk_stops_the_run_cleans_up_and_harms_no_earlier_run(pacenote, cloud):
    pacenote.start(workload(serial={"times": 3}))
    earlier = pacenote.last_run().uuid

    def no_room():  # Python ignores SIGXFSZ, so writes past the limit fail as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    process = pacenote.spawn(
        "task", "start", pacenote.write("t.json", workload()), preexec_fn=no_room
    )
    output, _ = process.communicate(timeout=100)
    assert process.returncode == 1
    assert "Check that its disk has room" in output
    assert "Traceback" not in output
    assert cloud() == []
    run = pacenote.last_run()
    assert not run.passed
    assert run.store.run(earlier).passed
    assert len(run.store.run(earlier).samples()) == 3
    pacenote("task", "cleanup")


def test_several_tasks_can_start_at_once_on_a_new_store(pacenote, cloud):
    path = pacenote.write("task.json", workload(constant={"times": 40, "concurrency": 2}))
    processes = [pacenote.spawn("task", "start", path) for _ in range(3)]
    assert [process.wait(100) for process in processes] == [0, 0, 0]
    store = pacenote.last_run().store
    assert [len(store.run(task.uuid).samples()) for task in store.tasks()] == [40, 40, 40]
    assert cloud() == []
