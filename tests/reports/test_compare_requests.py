"""How often the gate is wrong about requests, on simulated runs whose iterations are steady."""

import numpy as np
import pytest

from pacenote._core.reports.compare import text
from pacenote._core.reports.compare.comparison import compare
from tests.reports.simulation import Simulated


def run(count, requests_of):
    requests = [requests_of() for _ in range(count)]
    due, took = np.arange(count) * 2.0, np.full(count, 2.0)
    return Simulated(due, took, np.zeros(count), paced=False, requests=requests)


def many(rng, sigma=0.3, slower=1, failing=0.0):
    """Thirty names. The first may be slower, or fail more."""

    def requests():
        took = (0.01 * rng.lognormal(0, sigma, 30)).tolist()
        first = ("pay", took[0] * slower, 503 if rng.random() < failing else 200)
        return [first, *((f"read {n}", took[n], 200) for n in range(1, 30))]

    return requests


def polls(rng, most, slower=1):
    """The polls of one iteration are alike, and now and then all of them fail."""

    def requests():
        level, status = 0.01 * rng.lognormal(0, 0.3) * slower, 503 if rng.random() < 0.03 else 200
        return [("poll", level, status)] * int(rng.integers(1, most))

    return requests


@pytest.mark.parametrize("count", [1, 3, 9, 12, 100])
@pytest.mark.parametrize("sigma", [0.3, 1])
def test_many_names_raise_no_alarm(count, sigma):
    like = many(np.random.default_rng(0), sigma)
    verdicts = [compare(run(count, like), run(count, like)).verdict for _ in range(20)]
    assert verdicts.count("ok") >= 19


@pytest.mark.parametrize("count", [2, 20, 200])
def test_nor_do_more_polls(count):
    rng = np.random.default_rng(0)
    pairs = [(run(count, polls(rng, 10)), run(count, polls(rng, 60))) for _ in range(20)]
    assert [compare(*pair).verdict for pair in pairs].count("ok") >= 19


@pytest.mark.parametrize(
    ("fault", "figure"), [({"slower": 2}, "median"), ({"failing": 0.3}, "errors")]
)
def test_one_worse_request_among_many_is_named(fault, figure):
    rng = np.random.default_rng(0)
    found = compare(run(200, many(rng)), run(200, many(rng, **fault)))
    assert found.verdict == "regression"
    assert f"request pay {figure} +" in text.headline(found)
    (workload,) = found.workloads
    assert [row[0] for row in text.rows(workload) if row[0]][1:] == ["request pay"]
    assert "no change was found: 29 requests" in text.notes(workload)[-1]


def test_fewer_but_slower_polls_are_a_regression():
    rng = np.random.default_rng(0)
    found = compare(run(100, polls(rng, 30)), run(100, polls(rng, 10, slower=3)))
    assert "request poll median +" in text.headline(found)


def test_a_base_without_requests_still_serves():
    found = compare(run(20, list), run(20, many(np.random.default_rng(0))))
    assert (found.verdict, found.workloads[0].notes) == ("ok", [])
