import os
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
