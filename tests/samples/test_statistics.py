"""Statistics and verdicts against NumPy, however the iterations are split into batches."""

from collections import Counter
from itertools import chain

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from pacenote._core.samples import percentiles, summarize
from pacenote.sla import SLA

quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)

PATHS = [("outer",), ("outer", "inner"), ("inner",)]
seconds = st.floats(1e-4, 100)
calls = st.lists(seconds, min_size=1, max_size=3).map(lambda s: list(zip(PATHS, s, strict=False)))
iteration = st.fixed_dictionaries(
    {
        "duration": seconds,
        "late": st.just(0) | seconds,
        "idle": st.just(0) | seconds,
        "error": st.sampled_from([None, None, None, "KeyError", "OSError"]),
        "actions": st.lists(calls, max_size=2).map(lambda groups: list(chain(*groups))),
    }
)
workloads = given(st.lists(iteration, min_size=1, max_size=30), st.integers(1, 12))


def close(value):
    return pytest.approx(value, rel=1e-5, abs=1e-9)


def latencies(iterations, *, successes=False):
    return np.array(
        [i["duration"] + i["late"] for i in iterations if not (successes and i["error"])]
    )


def judge(name, config, samples):
    criterion = SLA.get(name)(config)
    for batch in samples.batches():
        criterion.add_batch(batch)
    criterion.finish(samples)
    assert "\n" not in criterion.details()
    return criterion


def assert_turns_at(value, name, config_for, samples):
    assert judge(name, config_for(value * 1.001 + 1e-3), samples).success is True
    assert judge(name, config_for(value * 0.999 - 1e-3), samples).success is False


def assert_stats(stats, values):
    found = (stats.min, stats.median, stats.p90, stats.p95, stats.p99, stats.max)
    assert list(found) == close(np.percentile(values, [0, 50, 90, 95, 99, 100]).tolist())
    assert (stats.count, stats.mean) == (len(values), close(np.mean(values)))


@quick
@given(st.lists(seconds, min_size=1), st.lists(st.floats(0, 100), min_size=1))
def test_percentiles(values, percents):
    assert percentiles(np.array(values), percents) == close(
        np.percentile(values, percents).tolist()
    )


@quick
@workloads
def test_summary(record, iterations, batch_size):
    summary = summarize(record(iterations, batch_size))

    errors = Counter(each["error"] for each in iterations if each["error"])
    assert (summary.iterations, summary.failed) == (len(iterations), errors.total())
    assert {group.type: group.count for group in summary.errors} == errors
    assert_stats(summary.duration, [each["duration"] for each in iterations])
    assert_stats(summary.latency or summary.duration, latencies(iterations))
    busy = [each["duration"] + each["idle"] for each in iterations]
    assert_stats(summary.with_idle or summary.duration, busy)
    span = max(np.arange(len(busy)) + busy)
    assert summary.seconds == pytest.approx(span, rel=1e-5, abs=1e-5)

    stats = {action.path: action.stats for action in summary.actions}
    for path in PATHS:
        calls = [[s for p, s in each["actions"] if p == path] for each in iterations]
        if sums := [sum(own) for own in calls if own]:
            assert_stats(stats.pop(path), sums)
    assert not stats


@quick
@workloads
def test_columns_keep_each_iteration_together(record, iterations, batch_size):
    samples = record(iterations, batch_size)
    assert samples.column("number").tolist() == list(range(1, len(iterations) + 1))
    assert samples.column("latency").tolist() == close(latencies(iterations).tolist())
    assert samples.column("failed").tolist() == [bool(each["error"]) for each in iterations]
    assert [each["error"][:1] for each in samples.iterations()] == [
        [each["error"]] if each["error"] else [] for each in iterations
    ]


@quick
@workloads
def test_slas_turn_at_the_true_value(record, iterations, batch_size):
    samples = record(iterations, batch_size)
    everything, good = latencies(iterations), latencies(iterations, successes=True)
    assume(len(good))

    assert_turns_at(everything.max(), "max_seconds_per_iteration", float, samples)
    assert_turns_at(good.mean(), "max_avg_duration", float, samples)
    failed = 100 * (1 - len(good) / len(everything))
    assert_turns_at(failed, "failure_rate", lambda x: {"max": x}, samples)
    spread = 100 * (good.max() / good.min() - 1)
    assert_turns_at(spread, "performance_degradation", lambda x: {"max_degradation": x}, samples)
    p90 = max(np.percentile(good, 90), np.percentile(everything, 90))
    assert_turns_at(p90, "max_percentiles", lambda x: {"p90": x, "100": 1000}, samples)

    throughput = summarize(samples).throughput
    assert judge("min_throughput", throughput * 0.99, samples).success
    assert not judge("min_throughput", throughput * 1.01, samples).success


@quick
@workloads
def test_action_slas_see_a_name_at_every_depth(record, iterations, batch_size):
    samples = record(iterations, batch_size)
    calls = [([s for p, s in i["actions"] if p[-1] == "inner"], i["error"]) for i in iterations]
    good = [own for own, error in calls if own and not error]
    assume(good)

    mean = np.concatenate(good).mean()
    assert_turns_at(mean, "max_avg_duration_per_atomic", lambda x: {"inner": x}, samples)
    groups = (good, [own for own, _ in calls if own])
    median = max(np.median([sum(own) for own in group]) for group in groups)
    assert_turns_at(
        median, "max_percentiles", lambda x: {"actions": {"inner": {"p50": x}}}, samples
    )


@quick
@given(st.integers(0, 1000), st.integers(1, 50), st.integers(3, 20), st.floats(0.5, 3))
def test_outliers_are_judged_against_the_iterations_before(record, seed, batch_size, first, sigmas):
    values = np.random.default_rng(seed).lognormal(size=60)
    expected = sum(
        values[n] > values[:n].mean() + sigmas * values[:n].std(ddof=1)
        for n in range(first - 1, len(values))
    )
    samples = record([{"duration": value} for value in values], batch_size)
    config = {"min_iterations": first, "sigmas": sigmas}
    assert_turns_at(expected, "outliers", lambda x: {**config, "max": x}, samples)


def test_equal_times_have_no_outliers(record):
    assert judge("outliers", {}, record([{"duration": 0.25}] * 500, 64)).success


@pytest.mark.parametrize("failure_seconds", [0.001, 60], ids=["quick errors", "timeouts"])
def test_failures_cannot_improve_a_percentile(record, failure_seconds):
    success_seconds = 2 if failure_seconds < 1 else 0.5
    failures = [{"duration": failure_seconds, "error": "OSError"}] * 99
    samples = record([{"duration": success_seconds}, *failures])
    assert not judge("max_percentiles", {"p50": 1}, samples).success


def test_details_tell_a_near_miss_from_its_limit(record):
    criterion = judge("max_seconds_per_iteration", 0.5, record([{"duration": 0.50004}]))
    assert criterion.details() == "The slowest iteration took 0.50004 s, at most 0.5 s allowed"
