"""Runs of a mix are compared and followed entry by entry."""

import itertools
import json
import re

import numpy as np
import pytest

from pacenote import api
from pacenote._core.mixing import Picker


@pytest.fixture
def made_up(tmp_path):
    """Writes a run. Each entry is a name, a weight, its usual seconds, and perhaps arguments."""
    seeds = itertools.count()

    def write(*entries, count=1001, title="t"):
        seed, data = next(seeds), []
        picker, random = Picker([it[1] for it in entries], seed), np.random.default_rng(seed)
        for number in range(1, count + 1):
            name, _, usual, *_ = entries[picker.entry_of(number)]
            start, took = 1.8e9 + 60 * seed + number / 50, usual * random.lognormal(0, 0.05)
            actions = [{"name": "call", "started_at": start, "finished_at": start + took / 2}]
            row = {"timestamp": start, "duration": took, "error": [], "atomic_actions": actions}
            data.append({**row, "entry": name})
        mix = [
            {"name": name, "weight": weight, "scenario": {"Shop.do": {"what": (*more, name)[0]}}}
            for name, weight, _, *more in entries
        ]
        workload = {"scenario": {"Pacenote.mix": {"entries": mix}}, "runner": {"rps": {"rps": 50}}}
        workload |= {"data": data, "sla_results": {}}
        subtasks = [{"title": title, "workloads": [workload]}]
        path = tmp_path / f"{seed}.json"
        path.write_text(json.dumps({"tasks": [{"status": "finished", "subtasks": subtasks}]}))
        return str(path)

    return write


def regressions(comparison):
    return {(each.entry, *each.action) for each in comparison.workloads[0].having("regression")}


def test_a_rare_entry_that_slows_is_named(made_up):
    base = made_up(("read", 97, 0.1), ("pay", 3, 0.01))
    found = api.compare(base, made_up(("read", 97, 0.1), ("pay", 3, 0.03)))
    assert regressions(found) == {("pay",), ("pay", "call")}
    assert "entry pay median +" in api.format_comparison(found, "markdown")


def test_a_median_that_jumps_between_entries_is_no_regression(made_up):
    runs = [made_up(("quick", 1, 0.01), ("slow", 1, 0.2), count=401) for _ in range(6)]
    found = [api.compare(*pair) for pair in itertools.pairwise(runs)]
    medians = [each.workloads[0].changes[0] for each in found]
    assert any(each.new > 5 * each.base for each in medians)
    assert {each.verdict for each in found} == {"ok"}


def test_entries_are_paired_by_their_arguments_before_their_names(made_up):
    base = made_up(("a", 1, 0.01, "quick"), ("b", 1, 0.2, "slow"))
    new = made_up(("a", 1, 0.5, "added"), ("b", 1, 0.01, "quick"), ("c", 1, 0.2, "slow"))
    found = api.compare(base, new)
    assert found.verdict == "ok"
    assert "The base has no figures for these entries: a." in found.workloads[0].notes


@pytest.mark.parametrize(
    ("other", "gap"),
    [(("new", 1, 0.01), "no longer has these entries: pay"), (("pay", 1e-9, 0.01), "no iteration")],
)
def test_an_entry_that_is_gone_was_not_compared(made_up, other, gap):
    base = made_up(("read", 1, 0.01), ("pay", 1, 0.01))
    found = api.compare(base, made_up(("read", 1, 0.01), other))
    assert found.verdict == "inconclusive"
    assert gap in found.gaps[0]


def test_mixes_with_nothing_in_common_are_no_pair(made_up):
    base, new = made_up(("a", 1, 0.01), title="one"), made_up(("b", 1, 0.01), title="two")
    assert not api.compare(base, new).workloads


def test_a_trend_names_the_entry_that_slowed_and_no_other(made_up, tmp_path):
    runs = [
        made_up(("quick", 10, 0.01), ("slow", 10, 0.2), ("pay", 1, pay), count=120)
        for pay in [0.3] * 8 + [0.6] * 4
    ]
    api.trends(*runs, to=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert set(re.findall(r"(?:Slower|Was slower) \w+ runs? (\d+).*?: (\w+)", page)) == {
        ("9", "pay")
    }
    assert "Median of each entry" in page
