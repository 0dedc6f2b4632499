"""Starting a task, and what it prints."""

import json
import os
import pty
import re
import signal
import subprocess
import termios
from contextlib import suppress

import pytest

DUMMY = {"scenario": {"Dummy.dummy": {}}}
PAINT = {"scenario": {"Test.paint": {"colour": "gr"}}, "runner": {"serial": {"times": 3}}}


def test_a_run_shows_its_resources_times_and_verdict(cli):
    out = cli.start(PAINT, "--seed", 7).stdout
    assert re.search(r"^  total( +[\d.]+ [nµm]?s){7} +3 +0$", out, re.MULTILINE)
    assert re.search(r"^    wall .*\n      coat \(x2\) ", out, re.MULTILINE)
    assert "id-8  for p8-0, p8-1 and 3 more\n      inexact match: the start of the name" in out
    assert "and 6 more, for 30 projects" in out
    assert re.fullmatch("PASSED .* seed 7", out.splitlines()[-1])
    assert "\x1b" not in out
    assert "p5-4" in cli("task", "detailed").stdout


def test_resolve_previews_and_stores_nothing(cli):
    file = cli.write("task.json", PAINT)
    assert "inexact match" in cli("task", "validate", "--task", file).stdout
    assert "p5-4" in cli("task", "resolve", file).stdout
    [workload] = json.loads(cli("task", "resolve", "--json", file).stdout)
    assert workload["resolutions"][0]["matches"][8]["id"] == "id-8"
    assert cli("task", "list", "--uuids-only").stdout == ""


def test_a_rate_shows_what_was_asked_and_what_held_it_back(cli):
    runner = {"rps": {"rps": 200, "times": 6, "max_concurrency": 1, "warmup": {"times": 1}}}
    out = cli.start({"scenario": {"Dummy.dummy": {"sleep": 0.05}}, "runner": runner}).stdout
    for words in ("200/s asked", "limit of 1 at once", "  lateness ", "  latency ", "Warm-up"):
        assert words in out


def test_a_search_shows_its_steps(cli):
    runner = {"find_limit": {"start": 10, "max_rps": 20, "duration": 0.3}}
    out = cli.start({**DUMMY, "runner": runner}, code=None).stdout
    assert re.search(r"^ +1\*? +10/s ", out, re.MULTILINE)
    assert cli.last_run().workloads[0].conclusion in out


def test_errors_and_failed_hooks_are_explained(cli):
    hook = {"action": {"sys_call": "false"}, "trigger": {"event": {"unit": "iteration", "at": [1]}}}
    task = {"scenario": {"Test.say": {"text": "oops"}}, "runner": {"serial": {"times": 4}}}
    out = cli.start({**task, "hooks": [hook]}, code=2).stdout
    assert "4 x ValueError  first in iteration 1, at plugins.py:" in out
    assert "The hook sys_call failed" in out
    assert "FAIL  failure_rate" in out
    assert "raise ValueError" not in out
    assert "raise ValueError" in cli("task", "detailed", "--tracebacks").stdout


def test_text_stays_text_and_secrets_stay_out(cli):
    text = "a\x1b[2J\x9b\r\nTask 0: finished\u202e"
    workload = {"scenario": {"Test.say": {"text": text, "password": "hunter2-hunter2"}}}
    runs = [
        cli("--debug", "task", "start", cli.write("t.json", {**workload, "title": text}), code=2)
    ]
    cli.start(workload, "--tag", text, code=2)
    runs += [cli("task", *words) for words in (["detailed"], ["detailed", "--json"], ["list"])]
    assert "logged a\\x1b[2J" in runs[0].stderr
    for done in runs:
        assert not re.search("[\x1b\x9b\u202e]|hunter2|^Task 0:", done.output, re.MULTILINE)


@pytest.mark.parametrize(
    "words",
    [
        ["t.json", "--tag", "a", "b"],
        ["--tag", "a", "b", "t.json"],
        ["--tag=a", "--tag", "b", "--filename", "t.json"],
    ],
)
def test_tags_and_the_file_come_in_any_order(cli, words):
    cli.write("t.json", DUMMY)
    cli("task", "start", *words)
    assert cli.last_run().task.tags == ("a", "b")


def test_a_template_from_standard_input_takes_its_arguments(cli):
    text = "Dummy.dummy: [{runner: {type: serial, times: {{ a + b|int }} }}]"
    cli.write("args.yaml", "{a: 2, b: 9}")
    flags = ("--task-args-file", "args.yaml", "--task-args", "b=3", "--no-use")
    cli("task", "start", "-", *flags, input=text)
    assert cli.last_run().workloads[0].summary.iterations == 5
    assert "no current one" in cli("task", "status", code=1).stderr


@pytest.mark.parametrize(
    ("text", "code"), [("{", 117), ("{version: 2}", 113), ("Dummy.dumy: [{}]", 114)]
)
def test_bad_input_has_its_exit_code_and_no_traceback(pacenote, text, code):
    pacenote.write("t.yaml", text)
    error = pacenote("task", "start", "t.yaml", code=code).stderr
    assert error.startswith("t.yaml:1")
    assert "Traceback" not in error
    assert "Traceback" in pacenote("-d", "task", "validate", "t.yaml", code=code).stderr


def test_a_signal_aborts_and_cleans_up(cli, running):
    process = running()
    process.send_signal(signal.SIGTERM)
    out = process.communicate()[0]
    assert process.returncode == 143
    assert f"Task {cli.last_run().uuid}: aborted" in out
    assert not (cli.folder / "crate-1").exists()


def test_a_second_ctrl_c_leaves_at_once_and_says_how_to_finish(cli, running):
    slow = cli.write("slow", "")
    process = running()
    process.send_signal(signal.SIGINT)
    cli.wait_until((cli.folder / "deleting").exists)
    process.send_signal(signal.SIGINT)
    command = re.search(r"pacenote (task cleanup \S+)", process.communicate()[0])[1]
    assert process.returncode == 130
    assert (cli.folder / "crate-1").exists()
    slow.unlink()
    assert "deleted 1 resource, 0 left" in cli(*command.split()).stdout
    assert not (cli.folder / "crate-1").exists()


def test_a_reader_that_leaves_changes_nothing(cli, running):
    process = running()
    process.stdout.close()
    cli.write("go", "")
    assert process.wait() == 0
    assert not (cli.folder / "crate-1").exists()


def test_output_that_cannot_be_written_is_a_failure(pacenote):
    if not os.path.exists("/dev/full"):
        pytest.skip("needs /dev/full")
    with open("/dev/full", "w") as full:
        done = subprocess.run([pacenote.program, "db", "show"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode != 0
    assert b"No space" in done.stderr
    assert b"Traceback" not in done.stderr


def test_a_terminal_gets_a_live_line_and_tables_that_fit(cli):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 60))
    file = cli.write("t.json", {"scenario": {"Test.wait": {}}})
    streams = {"stdout": theirs, "stderr": theirs}
    environ = {**os.environ, "TERM": "xterm", "NO_COLOR": "1"}
    command = [cli.program, "task", "start", file]
    cli.processes.append(subprocess.Popen(command, cwd=cli.folder, env=environ, **streams))
    os.close(theirs)
    seen = b""
    with open(ours, "rb", buffering=0) as screen, suppress(OSError):
        while data := screen.read(4096):
            seen += data
            if b"0/1  0 failed" in seen:
                cli.write("go", "")
    assert cli.processes[0].wait() == 0
    [total] = re.findall(r"  total .*\d", seen.decode())
    assert len(total) <= 60
    assert not re.search(rb"\x1b\[\d*m", seen)
