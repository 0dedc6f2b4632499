"""What is refused before a run gets as far as a cluster."""

import re
import sys
from pathlib import Path

import pytest

from pacenote import scenario
from pacenote.errors import InvalidWorkload, WorkerError

TASK = {"scenario": {"Dummy.dummy": {}}}


def test_without_the_extra_it_says_what_to_install(run_task, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(WorkerError, match=r"pip install 'ray>=2\.52'"):
        run_task(TASK, ray="127.0.0.1:1")


def test_a_ray_without_tokens_is_refused(run_task, monkeypatch, tmp_path):
    (tmp_path / "ray").mkdir()
    (tmp_path / "ray/__init__.py").touch()
    (tmp_path / "ray-2.51.1.dist-info").mkdir()
    (tmp_path / "ray-2.51.1.dist-info/METADATA").write_text("Name: ray\nVersion: 2.51.1\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(WorkerError, match=r"Ray 2\.51\.1 is too old"):
        run_task(TASK, ray="127.0.0.1:1")


@pytest.mark.parametrize("address", ["", "local", "127.0.0.1", "ray://127.0.0.1:1"])
def test_an_address_needs_a_host_and_a_port(run_task, address):
    with pytest.raises(WorkerError, match="HOST:PORT"):
        run_task(TASK, ray=address)


@pytest.mark.parametrize("declared", ["absent.json", ["data/*.json"], [None], [""]])
def test_a_declared_file_that_is_missing_is_refused_with_or_without_ray(run_task, declared):
    @scenario.configure(name="Files.missing")
    class Missing(scenario.Scenario):
        WORKER_FILES = declared

        def run(self):
            pass

    folder = re.escape(str(Path(__file__).parent))
    with pytest.raises(InvalidWorkload, match=f"WORKER_FILES, which matches nothing in {folder}"):
        run_task({"scenario": {"Files.missing": {}}})
    Missing.unregister()
