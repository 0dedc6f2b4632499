"""Plugins that do what the engine does not expect must neither pass falsely nor hang it."""

import os
import signal

import psutil
import pytest

TRIGGER = {"event": {"unit": "iteration", "at": [1]}}


def scenario_of(body):
    lines = "".join(f"\n        {line}" for line in body.splitlines())
    return (
        "import logging, multiprocessing, os, subprocess, sys, threading, time\n"
        "from pacenote import atomic, scenario\n"
        '@scenario.configure(name="Test.run")\n'
        f"class Run(scenario.Scenario):\n    def run(self):{lines}\n"
    )


def workload(times=3, **more):
    return {"scenario": {"Test.run": {}}, "runner": {"constant": {"times": times}}, **more}


@pytest.mark.parametrize(
    ("ending", "code"), [("sys.exit(7)", 7), ("return", 0), ("raise ValueError", 1)]
)
def test_a_forked_child_ends_with_its_iteration(pacenote, ending, code):
    body = f"""\
with open("ran", "a") as file:
    file.write("x")
if not (child := os.fork()):
    logging.warning("in the child")
    {ending}
assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == {code}"""
    pacenote.plugin(scenario_of(body))
    assert pacenote.start(workload()).output.count("in the child") == 3
    assert (pacenote.folder / "ran").read_text() == "xxx"


def test_threads_and_processes_that_a_scenario_leaves_do_not_outlive_the_run(pacenote):
    body = """\
threading.Thread(target=time.sleep, args=[300]).start()
child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[300])
child.start()
print("pid", child.pid, subprocess.Popen(["sleep", "300"]).pid)"""
    pacenote.plugin(scenario_of(body))
    lines = pacenote.start(workload(1)).stdout.splitlines()
    (pids,) = [line.split()[1:] for line in lines if line.startswith("pid")]
    pacenote.wait_until(lambda: all(has_ended(int(pid)) for pid in pids))


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_context_may_leave_the_process_in_a_folder_that_is_gone(pacenote):
    pacenote.plugin(
        """
        import os, tempfile
        from pacenote import context

        @context.configure(name="away", order=1)
        class Away(context.Context):
            def setup(self):
                os.chdir(tempfile.mkdtemp())

            def cleanup(self):
                os.rmdir(os.getcwd())
        """
    )
    task = {"Dummy.dummy": [{"context": {"away": None}}, {}]}
    pacenote.start(task, env={"PACENOTE_HOME": os.path.relpath(pacenote.home, pacenote.folder)})


EXITING = """
import sys
from pacenote import context, scenario, sla, validation

@context.configure(name="setup", order=1)
class Setup(context.Context):
    def setup(self):
        sys.exit(0)

@context.configure(name="teardown", order=1)
class Teardown(context.Context):
    def setup(self):
        pass

    def cleanup(self):
        sys.exit(0)

@sla.configure(name="leaving")
class Leaving(sla.SLA):
    CONFIG_SCHEMA = {}

    def __init__(self, config):
        sys.exit(0)

@validation.configure(name="leaving")
class Validator(validation.Validator):
    def validate(self, *args):
        sys.exit(0)

@validation.add("leaving")
@scenario.configure(name="Test.run")
class Run(scenario.Scenario):
    def run(self):
        pass
"""


@pytest.mark.parametrize(
    ("task", "code"),
    [
        ({"Dummy.dummy": [{"context": {"setup": None}}]}, 2),
        ({"Dummy.dummy": [{"context": {"teardown": None}}]}, 2),
        ({"Dummy.dummy": [{"sla": {"leaving": 1}}]}, 2),
        ({"Test.run": [{}]}, 114),
    ],
)
def test_a_plugin_that_exits_with_0_is_no_pass(pacenote, task, code):
    pacenote.plugin(EXITING)
    assert "SystemExit" in pacenote.start(task, code=code).output


def test_nor_is_a_platform_that_exits_with_0(pacenote):
    pacenote.plugin(
        """
        import sys
        from pacenote import platform, scenario

        @platform.configure(name="existing", platform="shop")
        class Shop(platform.Platform):
            @classmethod
            def create_spec_from_sys_environ(cls, environ):
                sys.exit(0)

        @scenario.configure(name="Test.run", platform="shop")
        class Run(scenario.Scenario):
            def run(self):
                pass
        """
    )
    assert "sys.exit(0)" in pacenote.start(workload(), code=1).stderr


def test_a_hook_that_hangs_is_ended(pacenote):
    pacenote.write(pacenote.home / "pacenote.conf", "[DEFAULT]\nhook_timeout = 0.2\n")
    hooks = [{"action": {"sys_call": "sleep 300"}, "trigger": TRIGGER}]
    pacenote.start({"scenario": {"Dummy.dummy": {}}, "hooks": hooks}, code=2)
    (run,) = pacenote.last_run().workloads[0].hooks[0].runs
    assert (run.status, run.error.type) == ("failed", "Timeout")


def test_a_command_ends_with_a_killed_coordinator_but_a_daemon_outlives_a_finished_one(pacenote):
    def start(script):
        hooks = [{"action": {"sys_call": f"sh -c '{script}'"}, "trigger": TRIGGER}]
        task = pacenote.write("task.json", {"scenario": {"Dummy.dummy": {}}, "hooks": hooks})
        file = pacenote.write("pid", "")
        process = pacenote.spawn("task", "start", task)
        return process, int(pacenote.wait_until(file.read_text))

    process, pid = start("sleep 100 & sleep 0.5; echo $! > pid; wait")
    process.kill()
    pacenote.wait_until(lambda: has_ended(pid))

    process, pid = start("sleep 100 & echo $! > pid")
    assert process.wait(60) == 0
    assert not has_ended(pid)
    os.kill(pid, signal.SIGKILL)


def test_huge_errors_and_thousands_of_action_names_are_reported(pacenote):
    body = """\
with atomic.ActionTimer(self, f"step {self.context['iteration']}"):
    if self.context["iteration"] <= 3:
        raise ValueError("x=" * 1_000_000)"""
    pacenote.plugin(scenario_of(body))
    assert len(pacenote.start(workload(2000), code=2).stdout) < 50_000
    assert len(pacenote.last_run().workloads[0].summary.actions) == 2000
    assert "step 1" in pacenote("task", "report").stdout


def test_an_output_may_hold_what_json_cannot(pacenote):
    chart = r'{"title": "t", "chart_plugin": "Lines", "data": [["\udcff", float("nan")]]}'
    pacenote.plugin(scenario_of(f"self.add_output(additive={chart})"))
    pacenote.start(workload())


def test_errors_in_a_warm_up_fail_no_search_for_the_limit(pacenote):
    pacenote.plugin(scenario_of('assert self.context["iteration"] > 2'))
    search = {"max_rps": 10, "start": 10, "duration": 0.3, "warmup": {"times": 2}}
    pacenote.start(workload(runner={"find_limit": search}))
    assert pacenote.last_run().workloads[0].steps[0].failed == 2


def test_a_thread_that_a_context_leaves_does_not_keep_the_command_alive(pacenote):
    pacenote.plugin(
        """
        import threading, time
        from pacenote import context

        @context.configure(name="busy", order=1)
        class Busy(context.Context):
            def setup(self):
                threading.Thread(target=time.sleep, args=[300], daemon=False).start()
        """
    )
    pacenote.start({"Dummy.dummy_exception": [{"context": {"busy": None}}]}, code=2)


def test_a_failing_sla_aborts_the_workloads_beside_it(pacenote):
    runner = {"constant_for_duration": {"duration": 300}}
    workloads = [
        {"scenario": {name: {"sleep": 0.01}}, "runner": runner}
        for name in ("Dummy.dummy", "Dummy.dummy_exception")
    ]
    subtask = {"title": "both", "run_in_parallel": True, "workloads": workloads}
    task = {"version": 2, "title": "test", "subtasks": [subtask]}
    pacenote.start(task, "--abort-on-sla-failure", code=2)
    assert [each.status for each in pacenote.last_run().workloads] == ["aborted"] * 2


def test_a_plugin_written_for_rally_catches_what_it_would_there(pacenote):
    body = """\
from rally import exceptions
for attempt in (lambda: self.assertEqual(1, 2), lambda: scenario.Scenario.get("No.such")):
    try:
        attempt()
    except exceptions.RallyException as error:
        print("caught", error.format_message())
assert issubclass(exceptions.InvalidScenarioArgument, exceptions.RallyException)"""
    pacenote.plugin(scenario_of(body))
    assert pacenote.start(workload(1)).stdout.count("caught") == 2
