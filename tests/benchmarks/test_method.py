"""The benchmarks count all of a command's cost, and refuse a run that did not do its work."""

import os
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the meter is a subreaper")

ORPHAN = """
import os, time
if os.fork() == 0:
    held = b"x" * 100_000_000
    while time.process_time() < 0.4:
        pass
"""


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")


def test_a_process_that_outlives_its_parent_is_counted(tmp_path):
    from meter import measure

    usage = measure([sys.executable, "-c", ORPHAN], tmp_path, os.environ)
    assert usage.cpu >= 0.39
    assert usage.largest >= 100_000_000


def test_failed_iterations_give_no_figure(tmp_path):
    from generators import Pacenote, task, times, workload
    from meter import Unsound

    tool = Pacenote(tmp_path)
    assert tool.start(task(workload("Dummy.dummy", times(7)))).iterations == 7
    tolerant = {"failure_rate": {"max": 100}}
    with pytest.raises(Unsound, match="7 of Pacenote's 7 iterations failed"):
        tool.start(task(workload("Dummy.dummy_exception", times(7), sla=tolerant)))


def test_a_missing_peer_is_shown_and_decides_nothing():
    from table import against

    row = against("work", 300, {"k6": None, "Locust": 50}, {"k6": 2, "Locust": 3})
    assert "k6 missing" in row.cells[2]
    assert row.met is None
    assert against("work", 100, {"k6": None, "Locust": 50}, {"k6": 2, "Locust": 3}).met is False
    assert against("work", 1, {"Rally": 7}, {"Rally": 6}, " s").met is True


@pytest.mark.parametrize(
    ("cpu_seconds", "met"),
    [
        ((0.40, 0.60, 2.40), True),  # linear
        ((0.40, 0.41, 0.45), True),  # all start-up
        ((0.40, 0.38, 0.90), True),  # noise
        ((0.40, 0.43, 3.40), False),  # quadratic, though the total grows only eightfold
        ((0.40, 2.60, 40.4), False),  # half linear, half quadratic
    ],
)
def test_start_up_does_not_hide_quadratic_growth(cpu_seconds, met):
    from meter import Usage
    from wide import Measured, summary

    steady = Measured("steady", *[Usage(0, 1, 1, 0, [])] * 3)
    command = Measured("command", *(Usage(0, 1, cpu, 0, []) for cpu in cpu_seconds))
    assert summary("Things", 100, [steady, command]).met is met


def test_rows_are_chosen_by_name_or_by_their_first_word(monkeypatch, capsys):
    import table

    names = ("a-one", "a-two", "ab", "c-one", "c-two")
    groups = {name: lambda bench, name=name: [table.Row([name], None)] for name in names}
    monkeypatch.setattr(sys, "argv", ["bench", "c-two", "a"])
    assert table.main(table.Bench, "Rows", ["Work"], groups) == 0
    printed = capsys.readouterr().out.split()
    assert [word for word in printed if word in names] == ["c-two", "a-one", "a-two"]
