"""No false pass."""

import asyncio
import os
import signal
import sys
import threading
import time

import numpy as np
import pytest

from pacenote import atomic, context, runner, scenario, sla

RUNNERS = {
    "serial": {"serial": {"times": 4}},
    "constant": {"constant": {"times": 4, "concurrency": 2}},
    "constant_for_duration": {"constant_for_duration": {"duration": 0.1, "concurrency": 2}},
    "rps": {"rps": {"times": 4, "rps": 50}},
}


def failed(run, position=0):
    return {c.name: c.detail for c in run.workloads[position].criteria if not c.success}


@scenario.configure(name="Verdict.misbehave")
class Misbehave(scenario.Scenario):
    def run(self, how):
        time.sleep(0.01)
        if how == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        elif how == "_exit":
            os._exit(0)
        elif how == "exit":
            sys.exit(0)
        elif how == "unprintable":
            raise ValueError("half a pair: \ud83d")


@scenario.configure(name="Verdict.misbehave_async")
class MisbehaveAsync(scenario.Scenario):
    async def run(self, how):
        await asyncio.sleep(0.01)
        raise {
            "error": ValueError("no"),
            "exit": SystemExit(0),
            "cancel": asyncio.CancelledError(),
        }[how]


@scenario.configure(name="Verdict.generator")
class Generator(scenario.Scenario):
    def run(self):
        yield


@scenario.configure(name="Verdict.hidden_coroutine")
class HiddenCoroutine(scenario.Scenario):
    def run(self):
        return MisbehaveAsync().run("error")


@scenario.configure(name="Verdict.bad_constructor")
class BadConstructor(scenario.Scenario):
    def __init__(self, context):
        raise KeyError("credential")

    def run(self):
        pass


@pytest.mark.parametrize("name", RUNNERS)
def test_a_killed_worker_fails_the_workload_whatever_the_sla_allows(run_task, name):
    run = run_task(
        {
            "scenario": {"Verdict.misbehave": {"how": "kill"}},
            "runner": RUNNERS[name],
            "sla": {"failure_rate": {"max": 100}},
        }
    )
    assert not run.passed
    assert "killed by signal 9" in failed(run)["something_went_wrong"]
    assert "iterations" in failed(run)


def test_later_workloads_run_after_a_worker_is_lost(run_task):
    workloads = [{"args": {"how": how}} for how in ("_exit", "nothing")]
    run = run_task({"Verdict.misbehave": workloads})
    assert "exited with code 0" in failed(run)["something_went_wrong"]
    assert [workload.passed for workload in run.workloads] == [False, True]
    assert (run.task.status, run.passed) == ("finished", False)


@pytest.mark.parametrize(
    ("name", "args", "error"),
    [
        ("misbehave", {"how": "exit"}, "SystemExit"),
        ("misbehave", {"how": "unprintable"}, "ValueError"),
        ("misbehave_async", {"how": "error"}, "ValueError"),
        ("misbehave_async", {"how": "exit"}, "SystemExit"),
        ("misbehave_async", {"how": "cancel"}, "CancelledError"),
        ("generator", {}, "PluginError"),
        ("hidden_coroutine", {}, "ValueError"),
        ("bad_constructor", {}, "KeyError"),
    ],
)
def test_every_way_of_not_finishing_is_a_failed_iteration(run_task, name, args, error):
    run = run_task({"scenario": {f"Verdict.{name}": args}, "runner": RUNNERS["constant"]})
    assert list(failed(run)) == ["failure_rate"]
    assert [(group.type, group.count) for group in run.workloads[0].summary.errors] == [(error, 4)]


def test_another_sla_does_not_switch_off_the_failure_rate(run_task):
    task = {"scenario": {"Dummy.dummy_exception": {"sleep": 0}}}
    assert "failure_rate" in failed(run_task({**task, "sla": {"max_seconds_per_iteration": 60}}))
    assert run_task({**task, "sla": {"failure_rate": {"max": 100}}}).passed


@runner.configure(name="verdict_rally_style")
class RallyStyleRunner(runner.ScenarioRunner):
    def _run_scenario(self, cls, method_name, context, args):
        for index in range(self.config["times"]):
            own = runner._get_scenario_context(index, context)
            result = runner._run_scenario_once(cls, method_name, own, args, self.event_queue)
            self._send_result(result)
            if result["error"] or self.aborted.is_set():
                break


def test_a_runner_written_for_rally_drives_its_own_iterations(run_task):
    args = {"sleep": 0, "from_iteration": 3, "to_iteration": 9}
    run = run_task(
        {"scenario": {"Dummy.failure": args}, "runner": {"verdict_rally_style": {"times": 9}}}
    )
    assert run.samples().column("failed").tolist() == [False, False, True]


def test_zero_iterations_fail_every_criterion(run_task):
    run = run_task(
        {"scenario": {"Dummy.dummy": {}}, "runner": {"verdict_rally_style": {"times": 0}}}
    )
    assert failed(run) == {
        "failure_rate": "No data: there were no iterations to judge.",
        "iterations": "No iteration ran.",
    }


@sla.configure(name="verdict_broken")
class BrokenSla(sla.SLA):
    def add_iteration(self, iteration):
        return iteration["no such key"]


def test_an_sla_that_raises_fails(run_task):
    run = run_task({"scenario": {"Dummy.dummy": {}}, "sla": {"verdict_broken": None}})
    assert "KeyError" in failed(run)["verdict_broken"]


@pytest.mark.parametrize(
    ("config", "criterion", "iterations"),
    [({"fail_setup": True}, "something_went_wrong", 0), ({"fail_cleanup": True}, "cleanup", 1)],
)
def test_a_failed_context_fails_the_run(run_task, config, criterion, iterations):
    run = run_task({"scenario": {"Dummy.dummy": {}}, "contexts": {"dummy_context": config}})
    assert "dummy_context" in failed(run)[criterion]
    assert run.workloads[0].summary.iterations == iterations
    assert run.workloads[0].contexts[0].cleanup is not None


@context.configure(name="verdict_live_object", order=1)
class LiveObject(context.Context):
    def setup(self):
        self.context["things"] = [{"lock": threading.Lock()}]


def test_what_cannot_reach_the_workers_is_named_before_the_load(run_task):
    run = run_task({"scenario": {"Dummy.dummy": {}}, "contexts": {"verdict_live_object": None}})
    assert "context.things[0].lock cannot be sent" in failed(run)["something_went_wrong"]


@scenario.configure(name="Verdict.stall")
class Stall(scenario.Scenario):
    def run(self):
        if self.context["iteration"] == 3:
            time.sleep(1)


def test_under_a_rate_a_stall_counts_against_the_iterations_that_waited(run_task):
    run = run_task(
        {
            "scenario": {"Verdict.stall": {}},
            "runner": {"rps": {"times": 50, "rps": 100, "max_concurrency": 1}},
            "sla": {"max_avg_duration": 0.3},
        }
    )
    workload = run.workloads[0]
    assert list(failed(run)) == ["max_avg_duration"]
    assert workload.summary.latency.median > 0.5 > workload.summary.duration.median
    assert workload.steps[0].asked_rate == pytest.approx(100)
    assert workload.steps[0].achieved_rate < 50
    assert workload.steps[0].held_back >= 40
    assert not workload.steps[0].bottleneck


@scenario.configure(name="Verdict.hog")
class Hog(scenario.Scenario):
    async def run(self):
        pass


def test_it_says_when_the_generator_was_the_bottleneck(run_task):
    run = run_task(
        {"scenario": {"Verdict.hog": {}}, "runner": {"rps": {"times": 50_000, "rps": 10**8}}},
        workers=1,
    )
    assert "generator fell behind" in run.workloads[0].steps[0].bottleneck


@scenario.configure(name="Verdict.parts")
class Parts(scenario.Scenario):
    async def run(self):
        with atomic.ActionTimer(self, "outer"):
            await asyncio.gather(self.part("left"), self.part("right"), self.part("right"))
        await self.sleep_between_async(0.3)

    async def part(self, name):
        with atomic.ActionTimer(self, name):
            await asyncio.sleep(0.01)


def test_concurrent_actions_nest_under_their_own_parent_and_idle_time_is_left_out(run_task):
    run = run_task({"scenario": {"Verdict.parts": {}}})
    summary = run.workloads[0].summary
    assert [(action.path, action.calls) for action in summary.actions] == [
        (("outer",), 1),
        (("outer", "left"), 1),
        (("outer", "right"), 2),
    ]
    assert summary.idle.min >= 0.29
    assert summary.with_idle.max == pytest.approx(summary.duration.max + summary.idle.max)
    ((outer,),) = (row["atomic_actions"] for row in run.samples().iterations())
    assert [child["name"] for child in outer["children"]] == ["left", "right", "right"]


@pytest.mark.parametrize("workers", [1, 3])
def test_every_planned_iteration_runs_exactly_once(run_task, workers):
    run = run_task(
        {
            "scenario": {"Dummy.dummy": {}},
            "runner": {"constant": {"times": 50_001, "concurrency": 7}},
        },
        workers=workers,
    )
    assert run.passed
    assert np.array_equal(np.sort(run.samples().column("number")), np.arange(1, 50_002))


def test_a_warm_up_is_stored_but_not_judged(run_task):
    warmed = {"serial": {"times": 3, "warmup": {"times": 3}}}
    slow_start = {"scenario": {"Verdict.stall": {}}, "sla": {"max_seconds_per_iteration": 0.9}}
    run = run_task({**slow_start, "runner": warmed})
    assert run.passed
    assert run.samples().column("number").tolist() == [4, 5, 6]
    assert run.samples(everything=True).column("duration").max() >= 1


@context.configure(name="verdict_slow", order=1)
class Slow(context.Context):
    async def setup(self):
        await asyncio.sleep(0.5)


def test_parallel_workloads_start_at_one_moment_even_if_one_never_gets_there(run_task):
    dummy = {"scenario": {"Dummy.dummy": {"sleep": 0.1}}}
    workloads = [
        dummy,
        {**dummy, "contexts": {"verdict_slow": None}},
        {**dummy, "contexts": {"dummy_context": {"fail_setup": True}}},
    ]
    subtask = {"title": "mix", "run_in_parallel": True, "workloads": workloads}
    quick, slow, broken = run_task({"version": 2, "title": "t", "subtasks": [subtask]}).workloads
    assert quick.steps[0].started_at == slow.steps[0].started_at
    assert (quick.passed, slow.passed, broken.passed) == (True, True, False)


def test_only_runs_the_matching_workloads(run_task):
    task = {"Dummy.dummy": [{}], "Dummy.dummy_exception": [{}], "Dummy.dummy_output": [{}]}
    run = run_task(task, only=["*OUTPUT"])
    assert [each.workload.scenario for each in run.workloads] == ["Dummy.dummy_output"]
