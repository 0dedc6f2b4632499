"""Each shape of load through real workers, against a server's own log of arrivals.

A busy machine delays arrivals, so their exact moments are held to account in virtual time instead.
"""

import re

import numpy as np
import pytest

from pacenote import api
from pacenote.errors import InvalidWorkload


@pytest.fixture
def drive(run_task, target):
    """The workload's result, and the seconds from the start of the load to each arrival."""

    def drive(runner, sla=None, **options):
        run = run_task({"scenario": target.scenario, "runner": runner, "sla": sla or {}}, **options)
        (workload,) = run.workloads
        assert workload.passed, workload.criteria
        return workload, np.array(target.arrivals) - workload.steps[0].started_at

    return drive


def assert_none_early(arrivals, due):
    """A busy machine can delay some arrivals, but can neither add any nor hasten one."""
    assert len(arrivals) == len(due)
    assert (arrivals - due).min() > -0.01


def test_serial_never_overlaps(drive, target):
    target.seconds = 0.02
    _, arrivals = drive({"serial": {"times": 8, "concurrency": 4}})
    assert (len(arrivals), max(target.levels)) == (8, 1)


def test_constant_reaches_its_concurrency_and_no_more(drive, target):
    target.seconds = 0.3
    _, arrivals = drive({"constant": {"times": 13, "concurrency": 5}}, workers=2)
    assert (len(arrivals), max(target.levels)) == (13, 5)


def test_constant_for_duration_starts_nothing_after_its_end(drive, target):
    target.seconds = 0.2
    workload, arrivals = drive({"constant_for_duration": {"duration": 0.9, "concurrency": 3}})
    assert 3 < len(arrivals) <= 15
    assert (workload.summary.iterations, max(target.levels)) == (len(arrivals), 3)


def test_a_duration_of_zero_runs_each_lane_once(drive):
    _, arrivals = drive({"constant_for_duration": {"duration": 0, "concurrency": 3}})
    assert len(arrivals) == 3


@pytest.mark.parametrize("end", [{"times": 40, "duration": 9}, {"duration": 0.8}])
def test_a_rate_does_not_wait_for_a_slow_target(drive, target, end):
    target.seconds = 0.4
    _, arrivals = drive({"rps": {"rps": 50, **end}}, workers=2)
    assert_none_early(arrivals, np.arange(40) / 50)


def test_a_rising_rate_is_followed_in_total(drive):
    ramp = {"start": 20, "end": 50, "step": 20, "duration": 0.5}
    _, arrivals = drive({"rps": {"rps": ramp, "duration": 2}}, workers=2)
    due = [np.arange(10) / 20, 0.5 + np.arange(20) / 40, 1 + np.arange(50) / 50]
    assert_none_early(arrivals, np.concatenate(due))


def test_poisson_arrivals_are_irregular_and_follow_the_seed(drive, target):
    runner = {"rps": {"rps": 50, "duration": 1.5, "poisson": True}}
    _, first = drive(runner, seed=7)
    target.arrivals.clear()
    _, second = drive(runner, seed=7)
    assert 45 < len(first) == len(second) < 105
    gaps = np.diff(first)
    assert gaps.std() / gaps.mean() > 0.6


def test_stages_of_rate(drive):
    stages = [
        {"duration": 1, "rps": {"end": 60}},
        {"duration": 0.25},
        {"duration": 0.25, "rps": 0},
        {"duration": 0.5, "rps": 20},
    ]
    _, arrivals = drive({"stages": {"stages": stages}}, workers=2)
    # The arrival that completes the second stage's count may fall on either side of the pause.
    due = [np.sqrt(np.arange(30) / 30), 1 + np.arange(16) / 60, 1.5 + np.arange(1, 10) / 20]
    assert_none_early(arrivals, np.concatenate(due))


def test_stages_of_concurrency(drive, target):
    target.seconds = 0.1
    stages = [{"duration": 0.7, "concurrency": level} for level in (2, 6, 1)]
    _, arrivals = drive({"stages": {"stages": stages}}, workers=2)
    levels = np.array(target.levels)
    assert levels[arrivals < 0.69].max() == 2
    assert levels.max() == 6
    assert levels[-1] == 1


def test_a_warmup_reaches_the_target_but_not_the_statistics(drive):
    workload, arrivals = drive({"rps": {"rps": 50, "times": 10, "warmup": {"times": 5}}})
    assert (len(arrivals), workload.summary.iterations) == (15, 10)


def test_the_wait_for_a_slot_counts_as_latency(run_task, target):
    target.seconds = 0.1
    runner = {"rps": {"rps": 1000, "times": 8, "max_concurrency": 1}}
    sla = {"max_seconds_per_iteration": 0.7, "max_avg_duration": 0.4}
    run = run_task({"scenario": target.scenario, "runner": runner, "sla": sla})
    assert max(target.levels) == 1
    assert {each.name for each in run.workloads[0].criteria if not each.success} == set(sla)


def counted_rate(workload):
    (step,) = (step for step in workload.steps if step.counted)
    return step.schedule.rate[0].start


def test_find_limit_lands_near_the_capacity(drive, target):
    target.capacity = 50
    search = {"start": 30, "max_rps": 500, "duration": 3, "precision": 8}
    workload, _ = drive({"find_limit": search}, {"max_percentiles": {"p50": 0.14}})
    assert 45 <= counted_rate(workload) <= 55, workload.conclusion
    assert f"{counted_rate(workload):.4g}/s" in workload.conclusion


def test_find_limit_keeps_to_its_bound(drive):
    search = {"start": 2, "step": 3, "max_rps": 6, "duration": 0.5}
    workload, _ = drive({"find_limit": search})
    assert [step.schedule.rate[0].start for step in workload.steps] == [2, 5, 6]
    assert workload.conclusion.startswith("The limit is at least 6/s")


def test_find_limit_fails_if_no_rate_holds(run_task):
    runner = {"find_limit": {"max_rps": 160, "duration": 0.1}}
    run = run_task({"scenario": {"Dummy.dummy_exception": {"sleep": 0}}, "runner": runner})
    assert not run.passed
    assert run.workloads[0].conclusion == "No rate held: even 1.25/s broke failure_rate."


def test_find_limit_says_when_the_generator_gave_out(pacenote):
    pacenote.plugin("""
        import time
        from pacenote import scenario

        @scenario.configure(name="Shapes.burn")
        class Burn(scenario.Scenario):
            async def run(self):
                end = time.thread_time() + 0.005
                while time.thread_time() < end:
                    pass
    """)
    search = {"start": 2, "step": 1000, "max_rps": 9000, "duration": 0.5, "max_cpu_count": 1}
    sla = {"max_seconds_per_iteration": 1}
    pacenote.start({"scenario": {"Shapes.burn": {}}, "runner": {"find_limit": search}, "sla": sla})
    conclusion = pacenote.last_run().workloads[0].conclusion
    assert "at least 2/s: the load generator gave out first, at 1002/s" in conclusion


@pytest.mark.parametrize(
    ("runner", "message"),
    [
        ({"constant": {"times": 2, "concurrency": 3}}, "cannot be reached"),
        ({"constant": {"tims": 2}}, "'times'"),
        ({"rps": {"rps": 5}}, "no end"),
        ({"rps": {"rps": {"start": 5, "end": 2, "step": 1}, "times": 1}}, "below its start"),
        ({"stages": {"stages": [{"duration": 1}]}}, "no load"),
        ({"stages": {"stages": [{"duration": 1, "rps": 1, "concurrency": 1}]}}, "mix"),
        ({"stages": {"stages": [{"duration": 1, "concurrency": 1}], "poisson": True}}, "poisson"),
        ({"find_limit": {"start": 1}}, "max_rps"),
        ({"find_limit": {"start": 9, "max_rps": 2}}, "above its max_rps"),
    ],
)
def test_impossible_load_is_refused(runner, message):
    subtask = {"title": "t", "scenario": {"Dummy.dummy": {}}, "runner": runner}
    with pytest.raises(InvalidWorkload, match=re.escape(message)):
        api.check_task({"version": 2, "title": "t", "subtasks": [subtask]})
