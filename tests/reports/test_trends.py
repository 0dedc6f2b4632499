"""The trends page: what belongs together, what it flags, and how large it gets."""

import html
import json
import re
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from pacenote._core.records.results import (
    ActionStats,
    ErrorGroup,
    Failure,
    Stats,
    SubtaskInfo,
    Summary,
    TaskResult,
    WorkloadResult,
    failed_criterion,
)
from pacenote._core.records.task import Workload
from pacenote._core.reports.html import slowdowns
from pacenote._core.reports.html.trends_page import trends

EPOCH = 1_800_000_000
SUBTASKS = (SubtaskInfo(uuid="s", title=""),)


def stats(seconds):
    figures = dict.fromkeys(("min", "median", "p90", "p95", "p99", "max", "mean"), float(seconds))
    return Stats(count=10, failed=0, **figures)


def result(seconds=1.0, *, actions=None, error="", status="finished", **args):
    errors = [
        ErrorGroup(type="Fault", count=1, first_iteration=1, messages=((error, 1),), traceback="")
    ]
    summary = Summary(
        iterations=10,
        failed=bool(error),
        seconds=10,
        duration=stats(seconds),
        actions=[
            ActionStats(path=tuple(name.split(" > ")), calls=10, stats=stats(took))
            for name, took in (actions or {}).items()
        ],
        errors=errors if error else (),
    )
    return WorkloadResult(
        uuid="w",
        subtask=0,
        position=0,
        workload=Workload(scenario="Shop.buy", args=args),
        status=status,
        summary=summary,
        criteria=[failed_criterion("failure_rate", "1 of 10 failed")] if error else (),
    )


def run(*workloads, region="", **task):
    """Without workloads, it was refused."""
    given = {"status": "finished", "source": "t.yaml", "subtasks": SUBTASKS}
    if not workloads:
        given |= {"status": "crashed", "error": Failure(type="Refused", message="No such image.")}
    targets = {"openstack": {"region": region}} if region else {}
    return TaskResult(uuid="", targets=targets, **given | task), workloads


class Page:
    """Of runs that are five minutes apart, unless they have a time of their own."""

    def __init__(self, runs):
        dated = [
            SimpleNamespace(
                task=replace(task, uuid=f"{n:08x}", created_at=task.created_at or EPOCH + 300 * n),
                workloads=workloads,
            )
            for n, (task, workloads) in enumerate(runs)
        ]
        self.source = "".join(trends(dated))
        head, *sections = self.source.split("<main>")[1].split('<details class="card workload"')
        self.head, self.sections = self._text(head), list(map(self._text, sections))
        found = (re.findall(r'application/json">(.*?)</script>', each) for each in sections)
        self.charts = [{c["title"]: c for c in map(json.loads, each)} for each in found]

    def line(self, section=0, title="Duration"):
        return self.charts[section][title]["series"][0]["y"]

    @staticmethod
    def _text(markup):
        markup = re.sub("<script.*?</script>", "", markup, flags=re.S)
        return " ".join(html.unescape(re.sub("<.*?>", " ", markup)).split())


def test_envs_and_regions_have_trends_of_their_own_and_each_is_named():
    places = [{"region": "one"}, {"region": "two"}, {"region": "one", "env_name": "staging"}, {}]
    page = Page(run(result(n + 1), **place) for _ in range(3) for n, place in enumerate(places))
    assert "went to 4 different envs, clouds or regions" in page.head
    assert "slower" not in page.head.lower()
    names = ["region one", "region two", "env staging, region one", "no recorded env or cloud"]
    for place, section in enumerate(page.sections):
        seconds = page.line(place)[0]
        assert page.line(place) == [seconds] * 3
        assert f"Shop.buy {names[int(seconds) - 1]} 3 of 3 runs" in section

    refused = run(env_name="gone", source="other.yaml")
    two = [run(result(), region="one"), run(result(), region="two")]
    assert "went to 2 different" in Page([*two, refused]).head
    assert "All ran against region one." in Page([run(result(), region="one")]).head


def test_workloads_are_told_apart_by_what_differs():
    page = Page([run(result(size=1, image="cirros"), result(size=2, image="cirros"))])
    assert re.findall(r"Shop.buy (.*?) 1 of 1", page.head) == ["size: 1", "size: 2"]


def test_a_run_that_never_started_is_a_gap_with_its_reason():
    page = Page([run(), run(result(1)), run(), run(), run(result(2))])
    assert page.line() == [None, 1, None, None, 2]
    marks = page.charts[0]["Duration"]["marks"]
    assert [(each["x"], each["to"]) for each in marks] == [(0.5, 1.5), (2.5, 4.5)]
    (section,) = page.sections
    assert "2 of 5 runs passed" in section
    assert re.search(r"not run 3 runs from .* in task 00000003 No such image\.", section)


def test_a_refusal_is_not_charged_to_a_place_that_it_may_not_have_meant():
    both = [run(result(1), region="one"), run(result(2), region="two")]
    page = Page([*both, run(region="two"), run(), run(source="other.yaml"), *both])
    assert "other.yaml, which did not start" in page.sections[0]
    assert "t.yaml, which did not start" in page.sections[1]
    assert (page.line(2), page.line(3)) == ([2, None, 2], [1, 1])


def test_a_probe_that_stopped_for_a_day_leaves_a_gap():
    times = [EPOCH + 300 * n + 86_400 * (n >= 6) for n in range(12)]
    chart = Page(run(result(), created_at=each) for each in times).charts[0]["Duration"]
    assert chart["breaks"] == [6]
    assert [each["label"] for each in chart["marks"]] == ["no run for 24h 05m"]


def test_what_is_still_running_is_neither_a_failure_nor_a_slowdown():
    done = [run(result(1, size=1), result(1, size=2))] * 10
    live = run(result(1, size=1), result(50, size=2, status="running"), status="running")
    page = Page([*done, live, run(status="init")])
    assert "At their last run: 2 passed. 2 tasks had not ended" in page.head
    assert (page.line(0), page.line(1)) == ([1] * 11, [1] * 10)


def test_failures_are_grouped_by_their_cause_whatever_the_ids():
    errors = ["Server 3f2b failed in 450 ms.", "", "Got 503.", "Got 401.", "Got 503."]
    errors.append("Server 77aa failed in 1.20 s.")
    page = Page(run(result(size=1), result(error=each)) for each in errors)
    assert f"failure_rate: 1 of 10 failed 1 x Fault: {errors[-1]}" in page.head
    why = page.sections[0].split("Why runs did not pass")[1].split(" Runs ")[0]
    found = re.findall(r"failed (\d) runs? .*? Fault: (\w+ \w+)", why)
    assert found == [("2", "Server 77aa"), ("2", "Got 503"), ("1", "Got 401")]


def test_a_slowdown_comes_first_and_names_the_innermost_action():
    def workloads(pay):
        actions = {"order": 0.5 + pay, "order > reserve": 0.5, "order > pay": pay}
        return result(size=1), result(0.5 + pay, actions=actions, size=2)

    page = Page(run(*workloads(pay)) for pay in [0.5] * 12 + [1.5] * 4)
    assert "At their last run: 1 slower, 1 passed." in page.head
    finding = "Slower since run 13, of 2027-01-15 09:00:00: median +100% (1.00 s to 2.00 s)"
    assert f"{finding}, most of all in order > pay." in page.sections[0]

    page = Page(run(*workloads(pay)) for pay in [0.5] * 12 + [1.5] * 4 + [0.5] * 8)
    assert "At their last run: 2 passed." in page.head
    assert "Was slower in runs 13 to 16" in page.sections[0]


def test_a_small_action_that_slowed_is_flagged_and_drawn_among_many():
    steady = {f"step {n}": 1 for n in range(40)}
    runs = (run(result(41, actions=steady | {"step 30 > dns": t})) for t in [0.01] * 9 + [0.05] * 4)
    page = Page(runs)
    assert "step 30 > dns median +400% (10.0 ms to 50.0 ms)" in page.sections[0]
    names = [each["name"] for each in page.charts[0]["Medians of actions"]["series"]]
    assert "step 30 > dns" in names
    assert len(names) == 12


def test_100_000_runs_fit_in_2_mb_and_keep_their_spike_and_their_counts():
    usual, failing = run(result(1)), run(result(1, error="No valid host."))
    runs = [failing if n % 100 == 7 else usual for n in range(100_000)]
    runs[54_321], runs[60_000] = run(result(9)), run()
    page = Page(runs)
    assert len(page.source.encode()) < 2_000_000
    assert "98,999 of 100,000 runs passed" in page.sections[0]
    assert max(page.charts[0]["Duration"]["series"][1]["y"]) == 9
    bars = page.charts[0]["Runs that did not pass"]["series"]
    assert {each["name"]: sum(each["y"]) for each in bars} == {"failed": 1000, "not run": 1}


def test_too_many_workloads_fit_too_and_the_page_says_what_it_left_out():
    runs = [run(result(note=f"{n} {'é' * 500}", error="Down." * (n == 3))) for n in range(1500)]
    page = Page(runs)
    assert len(page.source.encode()) < 2_000_000
    assert f"only the first {len(page.sections)} have charts" in page.head
    assert "The overview leaves out the last" in page.head
    assert [re.search(r"note: (\d+)", each)[1] for each in page.sections[:2]] == ["3", "1499"]
    links = re.findall(r'href="#(\w+)"', page.source)
    assert links == re.findall(r'<details class="card workload" id="(\w+)"', page.source)


NOISES = {
    "normal": lambda rng, count: rng.normal(0, 0.1, count),
    "heavy tails": lambda rng, count: 0.06 * rng.standard_t(3, count),
    "spikes": lambda rng, count: rng.normal(0, 0.05, count) + (rng.random(count) < 0.03),
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("count", [30, 1000])
def test_noise_is_seldom_a_slowdown_and_a_doubling_nearly_always_is(noise, count):
    rng, first, alarms, located = np.random.default_rng(count), count * 2 // 3, 0, 0
    for _ in range(40):
        seconds = np.exp(NOISES[noise](rng, count))
        alarms += bool(slowdowns.find(seconds, 0.1, 0, 0.002, alone=True))
        seconds[first:] *= 2
        found = slowdowns.find(seconds, 0.1, 0, 0.002, alone=True)
        located += any(abs(each.first - first) <= 2 and each.last == count - 1 for each in found)
        assert not any(each.first == first for each in slowdowns.find(1 / seconds, 0.1, 0, 0.002))
    assert alarms <= 2
    assert located >= 38


@pytest.mark.parametrize("usual", [2, 3, 5, 20])
def test_a_doubling_stays_flagged_from_its_first_run_on(usual):
    for slow in range(1, 12):
        seconds = np.array([1.0] * usual + [2.0] * slow)
        (found,) = slowdowns.find(seconds, 0.1, 0, 0.002, alone=True)
        assert found[:2] == (usual, usual + slow - 1)


@pytest.mark.parametrize("seconds", [[1] + [2] * 30, [1] * 20 + [1.3] * 2, [1] * 9 + [1.09] * 9])
def test_one_quick_run_or_a_small_rise_is_no_slowdown(seconds):
    assert slowdowns.find(np.array(seconds, float), 0.1, 0, 0.002, alone=True) == []


def test_a_creep_without_a_step_is_found():
    seconds = np.geomspace(1, 2.5, 300) * np.random.default_rng(1).lognormal(0, 0.03, 300)
    assert any(each.last == 299 for each in slowdowns.find(seconds, 0.1, 0, 0.002))
