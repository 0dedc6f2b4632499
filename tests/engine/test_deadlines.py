"""A timeout holds whatever the scenario does. Stuck code would outlast the test's own limit."""

import asyncio
import contextlib
import re
import time

import pytest

from pacenote import atomic, scenario

FOREVER = 3600


@scenario.configure(name="Deadline.stuck")
class Stuck(scenario.Scenario):
    def run(self, how, stuck=(1, 2)):
        if self.context["iteration"] not in stuck:
            return
        with atomic.ActionTimer(self, "waiting"):
            if how == "blocks":
                time.sleep(FOREVER)
            if how == "keeps_the_interpreter":
                re.match(r"(a+)+$", "a" * 64 + "!")
            while True:
                with contextlib.suppress(BaseException):
                    time.sleep(0.01)


@scenario.configure(name="Deadline.stuck_async")
class StuckAsync(scenario.Scenario):
    async def run(self, how):
        if self.context["iteration"] > 2:
            return
        with atomic.ActionTimer(self, "waiting"):
            if how == "blocks":
                time.sleep(FOREVER)
            while True:
                with contextlib.suppress(BaseException):
                    await asyncio.sleep(FOREVER)


@pytest.mark.parametrize("name", ["stuck", "stuck_async"])
@pytest.mark.parametrize("how", ["blocks", "swallows"])
@pytest.mark.parametrize(
    "runner",
    [
        {"serial": {"times": 5, "timeout": 0.3}},
        {"constant": {"times": 5, "concurrency": 2, "timeout": 0.3}},
        {"rps": {"times": 5, "rps": 50, "max_concurrency": 2, "timeout": 0.3}},
    ],
    ids=lambda runner: next(iter(runner)),
)
def test_a_stuck_iteration_times_out_at_its_deadline_and_the_run_goes_on(
    run_task, name, how, runner
):
    run = run_task({"scenario": {f"Deadline.{name}": {"how": how}}, "runner": runner}, workers=1)
    rows = sorted(run.samples().iterations(), key=lambda row: row["iteration"])
    assert [row["error"][:1] for row in rows] == [["Timeout"]] * 2 + [[]] * 3
    assert [row["duration"] for row in rows[:2]] == pytest.approx([0.3, 0.3])
    assert rows[0]["atomic_actions"][0]["failed"]
    assert [c.name for c in run.workloads[0].criteria if not c.success] == ["failure_rate"]


def test_a_timed_run_ends_though_its_iterations_do_not(run_task):
    runner = {"constant_for_duration": {"duration": 0.2, "concurrency": 2, "timeout": 1}}
    run = run_task({"scenario": {"Deadline.stuck": {"how": "blocks"}}, "runner": runner})
    assert run.samples().column("duration").tolist() == pytest.approx([1, 1])


def test_a_worker_that_cannot_even_notice_the_deadline_is_ended(run_task):
    run = run_task(
        {
            "scenario": {"Deadline.stuck": {"how": "keeps_the_interpreter"}},
            "runner": {"serial": {"timeout": 0.1}},
        }
    )
    assert "blocked past the timeout" in run.workloads[0].error.message
    assert not run.passed
