import json
import shlex
import signal
import sys

import psutil
import pytest

from pacenote.errors import InvalidWorkload

AT_FIRST = {"event": {"unit": "iteration", "at": [1]}}


def hooked(*hooks, times=1, sleep=0):
    return {
        "scenario": {"Dummy.dummy": {"sleep": sleep}},
        "runner": {"serial": {"times": times}},
        "hooks": [{"action": {"sys_call": command}, "trigger": when} for command, when in hooks],
    }


def test_triggers(run_task):
    triggers = [
        {"event": {"unit": "iteration", "at": [7, 2, 99]}},
        {"periodic": {"unit": "iteration", "step": 4}},
        {"periodic": {"unit": "iteration", "step": 3, "start": 2, "end": 8}},
        {"event": {"unit": "time", "at": [1, 500]}},
        {"periodic": {"unit": "time", "step": 1, "end": 1}},
    ]
    run = run_task(hooked(*(("true", each) for each in triggers), times=12, sleep=0.12))
    fired = [[each.value for each in hook.runs] for hook in run.workloads[0].hooks]
    assert fired == [[2, 7], [1, 5, 9], [2, 5, 8], [1], [0, 1]]


def test_what_a_command_prints_and_returns(run_task):
    chart = {"title": "Load", "chart_plugin": "Pie", "data": [["a", 1]]}
    commands = [
        "echo '$HOME; two  words'",
        shlex.join(["echo", json.dumps({"complete": [chart]})]),
        "sh -c 'echo broken >&2; exit 3'",
        "/no/such/program",
        shlex.join([sys.executable, "-c", "import os; os.write(1, b'\\xff' * 5_000_000)"]),
        "echo 12",
    ]
    run = run_task(hooked(*((command, AT_FIRST) for command in commands)))
    text, charts, broken, missing, flood, number = (h.runs[0] for h in run.workloads[0].hooks)

    def stdout(hook_run):
        return hook_run.output["complete"][0]["data"][1]

    assert [each.name for each in run.workloads[0].criteria if not each.success] == ["hooks"] * 2
    assert (text.status, stdout(text)) == ("success", "StdOut: $HOME; two  words\n")
    assert charts.output["complete"] == [chart]
    assert (broken.status, broken.error.traceback) == ("failed", "broken\n")
    assert "/no/such/program" in missing.error.message
    assert flood.status == "success"
    assert len(stdout(flood)) < 1_100_000
    assert stdout(number) == "StdOut: 12\n"


@pytest.mark.parametrize(
    ("command", "trigger", "message"),
    [
        ("echo 'open", AT_FIRST, "cannot be split"),
        (" ", AT_FIRST, "empty"),
        ("true", {"event": {"unit": "iteration", "at": [0]}}, "at"),
        ("true", {"periodic": {"unit": "iteration", "step": 1, "start": 0}}, "start"),
    ],
)
def test_a_hook_that_cannot_work_is_refused(run_task, command, trigger, message):
    with pytest.raises(InvalidWorkload, match=message):
        run_task(hooked((command, trigger)))


@pytest.mark.parametrize("sleep", [0, 100], ids=["after the load", "during the load"])
def test_nothing_of_a_command_outlives_an_abort(pacenote, sleep):
    stubborn = "sh -c 'trap \"\" TERM; sleep 100 & echo $! > pid; wait'"
    task = pacenote.write("task.json", hooked((stubborn, AT_FIRST), sleep=sleep))
    process = pacenote.spawn("task", "start", task)
    pid = pacenote.folder / "pid"
    grandchild = psutil.Process(int(pacenote.wait_until(lambda: pid.exists() and pid.read_text())))

    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)

    def has_ended():
        try:
            return grandchild.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert pacenote.wait_until(has_ended, seconds=10)
