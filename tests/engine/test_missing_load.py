"""Load that never arrived, was cut short or was paused, and what the verdict makes of it."""

import os
import resource
import signal
import time

import psutil
import pytest

from pacenote import scenario

HANG = """
    import time
    from pathlib import Path
    from pacenote import atomic, scenario

    @scenario.configure(name="Test.hang")
    class Hang(scenario.Scenario):
        def run(self):
            with atomic.ActionTimer(self, "call"):
                if self.context["iteration"] == 4:
                    Path("hung").touch()
                    time.sleep(60)

    @scenario.configure(name="Test.tick")
    class Tick(scenario.Scenario):
        def run(self):
            with atomic.ActionTimer(self, "call"):
                for _ in range(10):
                    with open("ticks", "a") as file:
                        file.write(".")
                    time.sleep(0.02)
"""


def failed(workload):
    return {each.name for each in workload.criteria if not each.success}


def test_arrivals_that_never_started_fail_and_have_no_duration(pacenote):
    runner = {"rps": {"rps": 40, "duration": 1, "max_concurrency": 1}}
    done = pacenote.start({"scenario": {"Dummy.dummy": {"sleep": 1.5}}, "runner": runner}, code=2)
    assert "39 arrivals could not start" in done.stdout
    (workload,) = pacenote.last_run().workloads
    summary = workload.summary
    assert (summary.iterations, summary.failed, summary.duration.count) == (40, 39, 1)
    assert summary.duration.min >= 1.5
    assert [(group.type, group.count) for group in summary.errors] == [("NotStarted", 39)]
    assert failed(workload) == {"failure_rate"}
    pacenote("task", "report", "--json", "--out", "run.json")
    pacenote("task", "delete", pacenote.last_run().uuid)
    pacenote("task", "import", "run.json")
    assert pacenote.last_run().workloads[0].summary.duration.count == 1
    assert (
        "39 arrivals could not start" in pacenote("task", "report", pacenote.last_run().uuid).stdout
    )


def test_no_time_criterion_passes_without_the_iterations_that_an_abort_cut_short(pacenote):
    pacenote.plugin(HANG)
    sla = {
        "max_avg_duration": 30,
        "max_seconds_per_iteration": 30,
        "max_percentiles": {"p50": 30},
        "max_avg_duration_per_atomic": {"call": 30},
    }
    task = {"scenario": {"Test.hang": {}}, "runner": {"serial": {"times": 9}}}
    task["sla"] = {**sla, "failure_rate": {"max": 50}}
    run = pacenote.spawn("task", "start", pacenote.write("task.json", task))
    pacenote.wait_until((pacenote.folder / "hung").exists)
    run.terminate()
    assert "1 iteration still ran" in run.communicate(timeout=60)[0]
    (workload,) = pacenote.last_run().workloads
    assert failed(workload) == {*sla, "aborted_manually"}
    assert [(group.type, group.count) for group in workload.summary.errors] == [("Aborted", 1)]
    assert workload.summary.duration.max >= 1


def test_an_iteration_that_is_past_its_limit_aborts_the_run_before_it_ends(pacenote):
    pacenote.plugin(HANG)
    task = {"scenario": {"Test.hang": {}}, "runner": {"serial": {"times": 9}}}
    task["sla"] = {"max_seconds_per_iteration": 0.5}
    pacenote.start(task, "--abort-on-sla-failure", code=2, timeout=50)
    assert "aborted_on_sla" in failed(pacenote.last_run().workloads[0])


@scenario.configure(name="Missing.thinks")
class Thinks(scenario.Scenario):
    def run(self):
        self.sleep_between(2)


def test_a_long_pause_aborts_nothing(run_task):
    task = {"scenario": {"Missing.thinks": {}}, "sla": {"max_seconds_per_iteration": 1}}
    assert run_task(task, abort_on_sla_failure=True).passed


@pytest.mark.parametrize(("first", "last", "code"), [(1, 20, 0), (27, 30, 2)])
def test_a_warmup_neither_fails_a_workload_nor_dilutes_its_failures(pacenote, first, last, code):
    args = {"sleep": 0, "from_iteration": first, "to_iteration": last}
    task = {"scenario": {"Dummy.failure": args}, "sla": {"failure_rate": {"max": 15}}}
    task["runner"] = {"serial": {"times": 10, "warmup": {"times": 20}}}
    done = pacenote.start(task, "--abort-on-sla-failure", code=code)
    assert ("20 x DummyScenarioException: Expected failure" in done.stdout) == (code == 0)


@pytest.mark.parametrize("lacking", ["rows", "descriptors"])
def test_a_search_does_not_blame_the_target_for_what_the_generator_lacks(pacenote, lacking):
    pacenote.plugin("""
        import socket
        from pacenote import scenario
        from pacenote import http

        held = []

        @scenario.configure(name="Test.use")
        class PluginUse(scenario.Scenario):
            def run(self, row=None):
                if row is None and self.context["iteration"] > 15:
                    try:
                        while True:
                            held.append(socket.socket())
                    except OSError:
                        pass
                    http.get("http://127.0.0.1:1/")
    """)
    pacenote.write("rows.csv", "name\n" + "ann\n" * 15)
    row = {"$resource": {"dataset": {"path": "rows.csv", "order": "unique"}}}
    task = {"scenario": {"Test.use": {"row": row} if lacking == "rows" else {}}}
    task["runner"] = {"find_limit": {"start": 10, "max_rps": 80, "duration": 1}}
    run = pacenote.spawn(
        *("task", "start", pacenote.write("task.json", task)),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200)),
    )
    said = run.communicate(timeout=100)[0]
    conclusion = pacenote.last_run().workloads[0].conclusion
    assert conclusion.startswith("The limit is at least 10/s: the load generator gave out"), said
    assert {"rows": "have been used", "descriptors": "descriptors"}[lacking] in conclusion
    assert "Step 2: failure_rate: 15 of 20" in said


def test_a_search_does_not_blame_the_target_for_its_own_limit_on_concurrency(run_task):
    search = {"start": 4, "max_rps": 16, "duration": 1.5, "precision": 300, "step": 12}
    task = {"scenario": {"Dummy.dummy": {"sleep": 0.2}}}
    run = run_task({**task, "runner": {"find_limit": {**search, "max_concurrency": 1}}})
    assert "max_concurrency held the load back" in run.workloads[0].conclusion


def stopped(process):
    return psutil.Process(process.pid).status() == psutil.STATUS_STOPPED


def suspend(pacenote, runner, **workload):
    pacenote.plugin(HANG)
    task = {"scenario": {"Test.tick": {}}, "runner": runner, **workload}
    run = pacenote.spawn("task", "start", pacenote.write("task.json", task), process_group=0)
    pacenote.wait_until((pacenote.folder / "ticks").exists)
    os.killpg(run.pid, signal.SIGTSTP)
    workers = psutil.Process(run.pid).children()
    pacenote.wait_until(lambda: all(map(stopped, [run, *workers])))
    return run, workers


@pytest.mark.parametrize(
    "runner",
    [
        {"rps": {"rps": 20, "duration": 2, "timeout": 3}},
        {"constant_for_duration": {"duration": 2, "concurrency": 2, "timeout": 3}},
    ],
)
def test_ctrl_z_stops_the_load_and_is_not_charged_to_the_target(pacenote, runner):
    sla = {"max_seconds_per_iteration": 3, "max_percentiles": {"actions": {"call": {"p100": 3}}}}
    run, _ = suspend(pacenote, runner, sla=sla)
    before = (pacenote.folder / "ticks").read_text()
    time.sleep(4)
    assert (pacenote.folder / "ticks").read_text() == before
    os.killpg(run.pid, signal.SIGCONT)
    said = run.communicate(timeout=60)[0]
    assert run.returncode == 0, said
    assert "Ctrl-Z stopped the load" in said
    (workload,) = pacenote.last_run().workloads
    assert workload.steps[0].suspended >= 4
    assert 2 <= workload.summary.seconds < 4
    assert workload.summary.duration.min > 0.17


def test_workers_end_with_a_command_that_is_killed_while_it_is_stopped(pacenote):
    run, workers = suspend(pacenote, {"constant_for_duration": {"duration": 30}})
    run.kill()

    def ended(worker):
        return not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE

    pacenote.wait_until(lambda: all(map(ended, workers)), 20)
