"""The OpenStack code passes its tests as a package of another name, so it has no privilege.

With PACENOTE_ALL_COPIED_TESTS=1 the copy runs all of tests/openstack, and not only a quick part.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
QUICK = (
    "test_a_server_is_booted or test_a_create_without_an_answer or test_a_stamp_travels "
    "or test_is_called_in_workers or test_is_swept or test_a_context_is_asked"
)

# Each process that runs a function of the original, other than while importing it, says so.
TRAP = """
import os, sys, threading

def trace(frame, event, argument):
    if frame.f_globals.get("__name__", "").startswith("pacenote.openstack"):
        caller = frame
        while caller and caller.f_code.co_name != "_find_and_load":
            caller = caller.f_back
        if not caller:
            with open(os.environ["ORIGINAL_CALLS"], "a") as file:
                print(frame.f_code.co_filename, frame.f_code.co_name, file=file)

sys.settrace(trace)
threading.settrace(trace)
"""


def copy_out(folder, *, keep_original):
    """Install the copy as ``othercloud``, with tests that import it. Returns their variables."""
    site, no_caches = folder / "site", shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "src/pacenote", site / "pacenote", ignore=no_caches)
    shutil.copytree(site / "pacenote/openstack", site / "othercloud")
    if keep_original:
        with (site / "pacenote/openstack/__init__.py").open("a") as file:
            file.write(TRAP)
    else:
        shutil.rmtree(site / "pacenote/openstack")
    (info := site / "othercloud-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: othercloud\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[pacenote.plugins]\nothercloud = othercloud\n")

    for name in ("tests/openstack", "tests/cloud", "docs"):
        shutil.copytree(ROOT / name, folder / name, ignore=no_caches)
    for name in ("tests/conftest.py", "pyproject.toml"):
        shutil.copy(ROOT / name, folder / name)
    (folder / "tests/openstack" / Path(__file__).name).unlink()
    for file in (*folder.glob("tests/**/*.py"), *folder.glob("docs/*.md")):
        file.write_text(file.read_text().replace("pacenote.openstack", "othercloud"))
    (calls := folder / "calls").touch()
    variables = {**os.environ, "PYTHONPATH": str(site), "ORIGINAL_CALLS": str(calls)}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    return variables


def run_python(folder, variables, *arguments):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.timeout(900)
@pytest.mark.parametrize("keep_original", [True, False], ids=["beside ours", "in place of ours"])
def test_a_copy_passes_the_tests(tmp_path, keep_original):
    variables = copy_out(tmp_path, keep_original=keep_original)
    chosen = "" if os.environ.get("PACENOTE_ALL_COPIED_TESTS") else QUICK
    output = run_python(tmp_path, variables, "-m", "pytest", "-q", "tests/openstack", "-k", chosen)
    assert int(re.search(r"(\d+) passed", output)[1]) >= 8
    assert (tmp_path / "calls").read_text() == ""
    if keep_original:  # the trap does see a call
        program = "from pacenote.openstack.service import given; given()"
        run_python(tmp_path, variables, "-c", program)
        assert "given" in (tmp_path / "calls").read_text()
