"""The Dummy scenarios, and the verdicts that SLAs give on them."""

import pytest


def workload(name, args=None, times=1, **keys):
    return {
        "scenario": {f"Dummy.{name}": args or {}},
        "runner": {"serial": {"times": times}},
        **keys,
    }


def criteria(result):
    return {each.name: each for each in result.criteria}


def test_actions(run_each):
    run = run_each(
        workload("dummy", {"anything": [1]}),
        workload("dummy", {"sleep": 0.01}),
        workload("dummy_random_action", {"actions_num": 2}),
        workload("dummy_timed_atomic_actions", {"number_of_actions": 3, "sleep_factor": 0.02}),
        workload("dummy_random_fail_in_atomic", {"exception_probability": 0}),
    )
    assert run.passed
    actions = [result.summary.actions for result in run.workloads]
    assert [[("/".join(each.path), each.calls) for each in own] for own in actions] == [
        [("foo", 1), ("foo/bar", 1)],
        [("foo", 1), ("foo/bar", 1)],
        [("action_0", 1), ("action_1", 1)],
        [("action_0", 1), ("action_1", 1), ("action_2", 1)],
        [("dummy_fail_test", 2), ("dummy_fail_test/dummy_fail_inner_test", 2)],
    ]
    assert actions[3][2].stats.min >= 0.0399


def test_failures(run_each):
    run = run_each(
        workload("failure", {"sleep": 0, "from_iteration": 3, "to_iteration": 8, "each": 2}, 10),
        workload("dummy_exception", {"sleep": 0, "size_of_message": 4}),
        workload("dummy_exception_probability", {"exception_probability": 0.5}, 200),
        workload("dummy_random_fail_in_atomic", {"exception_probability": 1}, 5),
    )
    assert [each["iteration"] for each in run.samples(0).iterations() if each["error"]] == [4, 6, 8]
    (error,) = run.workloads[1].summary.errors
    assert (error.type, error.messages) == ("DummyScenarioException", (("MMMM", 1),))
    assert 50 < run.workloads[2].summary.failed < 150
    assert run.workloads[3].summary.actions[0].stats.failed == 5


def test_output(run_task):
    (iteration,) = run_task(workload("dummy_output")).samples(0).iterations()
    kinds = {key: [c["chart_plugin"] for c in own] for key, own in iteration["output"].items()}
    assert kinds == {
        "additive": ["StatsTable", "StackedArea", "Lines", "Pie"],
        "complete": ["Lines", "StackedArea", "TextArea", "Pie", "Table"],
    }


def test_context(run_each):
    configs = [{}, {"fail_setup": True}, {"fail_cleanup": True}]
    run = run_each(*(workload("dummy", contexts={"dummy_context": each}) for each in configs))
    assert [result.passed for result in run.workloads] == [True, False, False]


def test_serial_honours_a_timeout(run_task):
    run = run_task(
        {"scenario": {"Dummy.dummy": {"sleep": 600}}, "runner": {"serial": {"timeout": 0.2}}}
    )
    assert run.workloads[0].summary.failed == 1


def test_every_sla_can_pass_and_fail(run_each):
    def slas(seconds, percent, rate):
        return {
            "failure_rate": {"max": percent},
            "max_seconds_per_iteration": seconds,
            "max_avg_duration": seconds,
            "max_avg_duration_per_atomic": {"bar": seconds},
            "max_percentiles": {"p99.9": 60, "actions": {"bar": {"p50": seconds}}},
            "min_throughput": rate,
            "performance_degradation": {"max_degradation": percent * 1e6},
            "outliers": {"max": 5},
        }

    easy, hard = run_each(
        workload("dummy", {"sleep": 0.01}, 5, sla=slas(60, 100, 0.01)),
        workload(
            "dummy", {"sleep": 0.01}, 5, sla={**slas(0.005, 0, 200), "failure_rate": {"min": 1}}
        ),
    ).workloads
    assert easy.passed
    assert [each.name for each in hard.criteria if each.success] == ["outliers"]


def test_without_a_success_there_is_no_pass(run_task):
    sla = {
        "max_avg_duration": 60,
        "max_avg_duration_per_atomic": {"dummy_fail_test": 60},
        "max_percentiles": {"p50": 60},
        "min_throughput": 0.001,
        "outliers": {},
        "performance_degradation": {"max_degradation": 1e9},
        "failure_rate": {"max": 100},
    }
    run = run_task(
        workload("dummy_random_fail_in_atomic", {"exception_probability": 1}, 3, sla=sla)
    )
    assert [each.name for each in run.workloads[0].criteria if each.success] == ["failure_rate"]


@pytest.mark.parametrize(
    "sla",
    [
        {"max_avg_duration_per_atomic": {"barr": 60}},
        {"max_percentiles": {"actions": {"barr": {"p95": 60}}}},
    ],
)
def test_an_action_that_never_ran_fails_and_suggests(run_task, sla):
    (result,) = run_task(workload("dummy", {"sleep": 0.001}, sla=sla)).workloads
    (failed,) = (each for each in result.criteria if not each.success)
    assert "Did you mean 'bar'?" in failed.detail


def test_only_what_is_known_early_aborts_a_run(run_task):
    at_the_end = {
        "failure_rate": {"min": 50},
        "max_avg_duration_per_atomic": {"never": 1},
        "max_percentiles": {"p50": 0.001},
        "min_throughput": 1000,
    }

    def run(times, sla):
        slow = workload("dummy", {"sleep": 0.1}, times, sla=sla)
        return run_task(slow, abort_on_sla_failure=True).workloads[0]

    whole = run(10, at_the_end)
    assert whole.summary.iterations == 10
    assert not any(each.success for each in whole.criteria)
    assert run(600, {"max_avg_duration": 0.01}).summary.iterations < 600
