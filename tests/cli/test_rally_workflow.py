import os
import re
import subprocess
import sys
from pathlib import Path

# What the same script prints with Rally 5.1.1 on the path.
EXPECTED = """\
deployments: name|status|active,existing|deploy->finished|*
start: 2
status: finished
list: Environment,existing; Status,finished; Tag(s),'nightly', 'smoke'
report: finished False [0, 1]
results: Dummy.dummy 4 4 ['foo'] [True]
results: Dummy.dummy_exception 1 1 [] [False]
sla-check: 1; benchmark,Dummy.dummy,Dummy.dummy_exception; \
criterion,failure_rate,failure_rate; status,PASS,FAIL
deployments: 0
"""


def test_a_script_for_rally_reads_the_same_through_a_link(cli):
    (cli.folder / "rally").symlink_to(cli.program)
    path = os.pathsep.join([str(cli.folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["sh", Path(__file__).with_name("rally_workflow.sh")],
        cwd=cli.folder,
        env={**os.environ, "PATH": path, "SHED_PASSWORD": "hunter2"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (0, EXPECTED), done.stderr


def test_a_refused_task_prints_its_id(pacenote):
    stdout = pacenote.start({"Dummy.nope": [{}]}, code=114).stdout
    assert stdout == f"Task {pacenote.last_run().task.uuid}: crashed\n"


def test_the_id_is_the_first_thing_called_task_even_after_a_slow_check(pacenote):
    pacenote.plugin("""
        import os, time
        from pacenote import scenario, validation

        @validation.configure(name="slow")
        class Slow(validation.Validator):
            def validate(self, *args):
                while not os.path.exists("go"):
                    time.sleep(0.05)

        @validation.add("slow")
        @scenario.configure(name="Slow.check")
        class Check(scenario.Scenario):
            def run(self):
                pass
    """)
    run = pacenote.spawn("task", "start", pacenote.write("task.json", {"Slow.check": [{}]}))
    progress = run.stdout.readline()
    pacenote.write("go", "")
    output = progress + run.stdout.read()
    assert "checking" in progress
    assert re.search("Task ([a-f0-9-]+)", output)[1] == pacenote.last_run().task.uuid
