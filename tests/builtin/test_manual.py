"""The examples of the manual, the example package, and Rally's own sample tasks."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from pacenote import api

ROOT = Path(__file__).parents[2]
RALLY_SAMPLES = sorted((ROOT.parent / "shared/rally/tasks/rally").rglob("*.*"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_load_and_slas(run_each):
    def shortened(block):
        return re.sub(r"(duration|warmup): (\d+)(?=[,}\n])", r"\1: \2.0e-3", block)

    # The shop's needs a server, and is run in tests/requests.
    examples = [each for each in blocks("load-and-slas.md", "yaml") if "# A shop" not in each]
    run = run_each(
        *(
            {"scenario": {"Dummy.dummy": {"sleep": 0.001}}}
            | yaml.safe_load(shortened(block) if block.startswith("runner") else block)
            for block in examples
        )
    )
    assert len(run.workloads) == len(examples) > 5
    for result in run.workloads:
        assert result.passed or result.conclusion, result.criteria
        assert result.summary.iterations


def test_writing_plugins(pacenote):
    pacenote.write("plugins/words.py", "\n\n".join(blocks("writing-plugins.md", "python")))
    pacenote.write("task.yaml", *blocks("writing-plugins.md", "yaml"))
    pacenote("--plugin-paths", "plugins", "task", "start", "task.yaml")
    sort, _ = pacenote.last_run().workloads
    assert (sort.summary.iterations, sort.hooks[0].runs[0].status) == (20, "success")


def test_writing_platforms(pacenote, tmp_path):
    source = pacenote.write(
        "plugins/drive.py", "\n\n".join(blocks("writing-platforms.md", "python"))
    )
    (task,) = blocks("writing-platforms.md", "yaml")
    (root := tmp_path / "drive").mkdir()
    start, env = ("--plugin-paths", "plugins", "task", "start"), {"DRIVE_ROOT": str(root)}
    pacenote(*start, pacenote.write("task.yaml", task), env=env)
    assert pacenote.last_run().workloads[0].summary.iterations == 10
    assert not list(root.iterdir())
    misspelt = pacenote.write("task.yaml", task.replace("source: letters", "source: leters"))
    assert "No folder matches" in pacenote(*start, misspelt, env=env, code=114).output
    subprocess.run([sys.executable, "-m", "pytest", source], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    "example", sorted(ROOT.glob("examples/*-package")), ids=lambda path: path.name
)
def test_an_example_package_installs_and_passes_its_tests(tmp_path, example):
    def python(*args):
        env = {**os.environ, "PYTHONPATH": str(tmp_path / "site"), "PYTEST_ADDOPTS": ""}
        done = subprocess.run(
            [sys.executable, "-m", *args], cwd=example, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    offline = ("--no-deps", "--no-index", "--no-build-isolation")
    python("pip", "install", *offline, "--target", tmp_path / "site", ".")
    python("pytest", "-p", "no:cacheprovider", "--basetemp", tmp_path / "tests")


@pytest.mark.parametrize("path", RALLY_SAMPLES, ids=lambda path: path.name)
def test_a_sample_of_rallys_is_valid(path):
    assert api.check_task(path).plans
