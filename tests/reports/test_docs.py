"""The examples in docs/results.md, run in order."""

import os
import re
import subprocess
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "results.md"


def test_the_examples_run(pacenote):
    env = {**os.environ, "PATH": f"{Path(pacenote.program).parent}:{os.environ['PATH']}"}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", PAGE.read_text(), re.M | re.S):
        if language != "sh":
            pacenote.write(code.split()[1], code)  # its first line names the file
            continue
        for line in code.splitlines():
            done = subprocess.run(
                ["sh", "-c", line], cwd=pacenote.folder, env=env, capture_output=True, text=True
            )
            # On a machine that is busy enough, the second run really is the slower.
            slower = "Regression in" in done.stdout or "too noisy" in done.stdout
            assert done.returncode == 0 or slower, line + done.stderr
    assert "| iteration (duration) | median |" in (pacenote.folder / "comparison.md").read_text()
    assert (pacenote.folder / "slowest.txt").read_text().startswith("Dummy.dummy ")
    assert len((pacenote.folder / "iterations.csv").read_text().splitlines()) == 101
