"""A search for the limit, where a criterion judges something that few iterations do."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacenote import atomic, runner, scenario
from pacenote._core.records.results import Criterion


@scenario.configure(name="Rare.pay")
class Pay(scenario.Scenario):
    async def run(self, since: int, fail: bool = False):
        assert not fail
        if self.context["iteration"] >= since:
            with atomic.ActionTimer(self, "pay"):
                pass


def search(run_task, sla, **args):
    load = {"find_limit": {"start": 20, "max_rps": 40, "duration": 0.1}}
    return run_task({"scenario": {"Rare.pay": args}, "runner": load, "sla": sla}).workloads[0]


@pytest.mark.parametrize(
    "sla",
    [
        {"max_avg_duration_per_atomic": {"pay": 60}},
        {"max_percentiles": {"p95": 60, "actions": {"pay": {"p95": 60}}}},
        {"failure_rate": {"actions": {"pay": {"max": 0}}}},
    ],
)
def test_a_probe_is_lengthened_until_it_has_data(run_task, sla):
    result = search(run_task, sla, since=8)
    assert [(it.schedule.duration, it.passed) for it in result.steps] == [
        (0.1, False),
        (0.1, False),
        (0.2, True),
    ]
    assert result.conclusion.startswith("The limit is at least 40/s")
    assert result.passed


def test_a_criterion_that_never_gets_data_fails_the_workload(run_task):
    result = search(run_task, {"max_percentiles": {"requests": {"gone": {"p95": 60}}}}, since=1)
    assert result.conclusion == (
        "No limit was found: 0.4 s at 40/s gave no data for max_percentiles."
    )
    assert not result.passed


@pytest.mark.parametrize(("limits", "fail"), [({"p95": 1e-12}, False), ({}, True)])
def test_a_lack_of_data_excuses_nothing_that_was_measured(run_task, limits, fail):
    sla = {"max_percentiles": {**limits, "actions": {"pay": {"p95": 60}}}}
    result = search(run_task, {**sla, "failure_rate": {"max": 100}}, since=1000, fail=fail)
    assert result.conclusion == "No rate held: even 2.5/s broke max_percentiles."


@given(st.floats(0.1, 200), st.randoms(use_true_random=False), st.floats(0, 1))
def test_a_search_ends_and_claims_only_what_a_whole_verdict_showed(capacity, random, rarity):
    steps = runner.ScenarioRunner.get("find_limit")(None, {"max_rps": 160}).schedules()
    step, held = None, []
    with pytest.raises(StopIteration) as end:
        for _ in range(200):
            schedule = steps.send(step)
            rate, lacks = schedule.rate[0].start, random.random() < rarity
            passed = rate <= capacity and not lacks
            held += [rate] * passed
            verdict = Criterion(name="c", success=passed, detail="", lacks_data=lacks)
            step = runner.LoadStep(schedule=schedule, started_at=0, criteria=(verdict,))
    conclusion = end.value.value
    assert held == sorted(held)
    assert conclusion.startswith("No ") == (not held)
    if held:
        assert f" {held[-1]:.4g}/s" in conclusion.partition(":")[0].partition(";")[0]
    if conclusion.startswith("The highest rate"):
        assert held[-1] <= capacity < held[-1] * 1.051
