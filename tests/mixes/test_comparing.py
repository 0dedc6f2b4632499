"""Runs of a mix are compared and followed entry by entry."""

import itertools
import json
import re

import numpy as np
import pytest

from pacenote import api, atomic, scenario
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


def test_entries_without_names_are_paired_by_their_arguments(made_up):
    a, b, c = "Shop.do", "Shop.do #2", "Shop.do #3"
    base = made_up((a, 1, 0.01, "quick"), (b, 1, 0.2, "slow"))
    found = api.compare(
        base, made_up((a, 1, 0.5, "added"), (b, 1, 0.01, "quick"), (c, 1, 0.2, "slow"))
    )
    assert found.verdict == "ok"
    added, alone = found.workloads[0].notes
    assert "was not set and is now" in added and "added" in added
    assert alone == "The base has no figures for these entries: Shop.do."


def test_given_names_pair_entries_before_their_arguments_do(made_up):
    base = made_up(("a", 1, 0.01, "quick"), ("b", 1, 0.2, "slow"))
    new = made_up(("a", 1, 0.2, "slow"), ("b", 1, 0.01, "quick"))
    assert regressions(api.compare(base, new)) == {("a",), ("a", "call")}


def test_a_renamed_entry_is_found_by_its_arguments(made_up):
    base, new = (made_up((name, 1, took, "same")) for name, took in (("a", 0.01), ("b", 0.2)))
    assert ("b",) in regressions(api.compare(base, new))


def test_criteria_follow_entries_that_change_places(run_mix):
    def entry(sleep, limit):
        return 1, {"Dummy.dummy": {"sleep": sleep}}, {"sla": {"max_avg_duration": limit}}

    base = run_mix(entry(0, 60), entry(0.002, 0.001), runner={"serial": {"times": 2}})
    moved = run_mix(entry(0.002, 0.001), entry(0, 60), runner={"serial": {"times": 2}})
    found = api.compare(base, moved)
    assert not found.failures
    assert found.workloads[0].notes == ["Both runs fail max_avg_duration (Dummy.dummy)."]
    other = run_mix(entry(0.002, 60), entry(0, 1e-12), runner={"serial": {"times": 2}})
    (failure,) = api.compare(base, other).failures
    assert "newly fails max_avg_duration (Dummy.dummy #2)" in failure


@pytest.mark.parametrize(
    ("other", "gap"),
    [(("new", 1, 0.01), "no longer has these entries: pay"), (("pay", 1e-9, 0.01), "no iteration")],
)
def test_an_entry_that_is_gone_was_not_compared(made_up, other, gap):
    base = made_up(("read", 1, 0.01), ("pay", 1, 0.01))
    found = api.compare(base, made_up(("read", 1, 0.01), other))
    assert found.verdict == "inconclusive"
    assert gap in found.gaps[0]


@scenario.configure(name="Compared.nested")
class Nested(scenario.Scenario):
    def run(self):
        with atomic.ActionTimer(self, "outer"), atomic.ActionTimer(self, "inner"):
            assert self.context["iteration"] % 3


@pytest.mark.parametrize("mixed", [True, False])
def test_a_run_is_no_different_from_its_export_in_the_old_shape(run_mix, run_task, tmp_path, mixed):
    own, load = {"Compared.nested": {}}, {"runner": {"serial": {"times": 60}}}
    run = run_mix((1, own), (1, own), **load) if mixed else run_task({"scenario": own, **load})
    old, again = str(tmp_path / "old.json"), str(tmp_path / "again.json")
    api.export(run, kind="old-json-results", to=old)
    api.export(old, kind="json", to=again)
    for pair in ((old, run), (run, old), (again, run)):
        (found,) = api.compare(*pair).workloads
        assert (found.verdict, found.gaps) == ("ok", [])
        assert [each.action for each in found.changes if each.figure == "errors"] == [()]
        assert {each.action for each in found.changes} == {(), ("outer",)}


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
