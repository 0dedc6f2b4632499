"""How often the gate is wrong either way, on simulated runs."""

import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacenote._core.reports.compare import text
from pacenote._core.reports.compare.comparison import compare
from tests.reports import simulation as sim

briefly = functools.partial(sim.at_a_rate, count=2000, seconds=4)
LOADS = {
    "rate": sim.at_a_rate,
    "brief": briefly,
    "ramp": sim.on_a_ramp,
    "closed": sim.closed,
    "timed": functools.partial(sim.closed, count=2000, lanes=3, seconds=10),
}
every_load = pytest.mark.parametrize("load", LOADS.values(), ids=LOADS)
USUAL = sim.lognormal(0.3)


def verdicts(load, noise, fault, rounds, seed=0):
    rng = np.random.default_rng(seed)
    return [compare(load(rng, noise), load(rng, noise, fault)).verdict for _ in range(rounds)]


@every_load
@pytest.mark.parametrize("noise", [USUAL, sim.lognormal(1), sim.wandering, sim.cached])
def test_like_with_like_passes_19_times_in_20(load, noise):
    assert verdicts(load, noise, sim.healthy, 40).count("ok") >= 38


@pytest.mark.parametrize("count", [10, 30, 100])
def test_short_runs_pass_19_times_in_20(count):
    load = functools.partial(sim.closed, count=count, lanes=2)
    assert verdicts(load, sim.lognormal(0.2, 1), sim.healthy, 100).count("ok") >= 95


def test_a_steady_share_of_errors_is_no_alarm():
    rng = np.random.default_rng(0)
    runs = [sim.closed(rng, USUAL, lambda at, _, s: (s, rng.random() < 0.05)) for _ in range(80)]
    assert [each.verdict for each in map(compare, runs[::2], runs[1::2])].count("ok") >= 38


@every_load
@pytest.mark.parametrize(
    "fault",
    [sim.cold_start(0.5), sim.cold_start(8), sim.freeze(0.7, 0.1), sim.freeze(0.7, 0.4)],
    ids=["cold", "very cold", "hiccup", "long hiccup"],
)
def test_one_cold_start_or_hiccup_is_no_alarm(load, fault):
    assert verdicts(load, USUAL, fault, 3) == ["ok"] * 3


@every_load
@pytest.mark.parametrize("share", [0.05, 0.2, 0.5])
@pytest.mark.parametrize("where", [0, 0.5, 1], ids=["start", "middle", "end"])
def test_a_large_change_in_any_sustained_part_is_a_regression(load, share, where):
    if load is sim.on_a_ramp and not where:
        share = share**0.5  # that share of its iterations: the first 5% of its time hold three
    first = where * (1 - share)
    faults = [sim.slowdown(first, share, 10), sim.outage(first, share)]
    faults.append(sim.outage(first, share, times=0.3 if share < 0.2 else 10))
    for seed, fault in enumerate(faults):
        assert verdicts(load, USUAL, fault, 1, seed) == ["regression"]


@every_load
@pytest.mark.parametrize(
    "fault",
    [
        sim.drift(2),
        sim.drift(100),
        sim.slowdown(0, 1, 1.25),
        sim.slowdown(0.5, 0.5, 2),
        sim.freeze(0.7, 3),
    ],
    ids=["drift", "leak", "a quarter slower", "half twice as slow", "standstill"],
)
def test_other_regressions(load, fault):
    assert verdicts(load, USUAL, fault, 3) == ["regression"] * 3


def test_one_iteration_that_hangs_for_much_of_a_run():
    load = functools.partial(sim.closed, lanes=1)
    assert verdicts(load, USUAL, sim.freeze(2, 5), 1) == ["ok"]
    assert verdicts(load, USUAL, sim.freeze(2, 30), 1) == ["regression"]


def test_a_stretch_is_reported_with_its_place_and_its_true_times():
    rng = np.random.default_rng(0)
    steady = sim.lognormal(0.01)
    found = compare(briefly(rng, steady), briefly(rng, steady, sim.slowdown(0.7, 0.3, 100)))
    (stretch,) = (each for each in found.workloads[0].changes if each.during)
    assert (stretch.base, stretch.new, *stretch.during) == pytest.approx((0.01, 1, 2.8, 4), 0.02)


def test_a_bad_stretch_in_the_base_hides_only_its_like():
    def verdict(fault):
        rng = np.random.default_rng(0)
        base = sim.at_a_rate(rng, USUAL, sim.slowdown(0.2, 0.04, 10))
        return compare(base, sim.at_a_rate(rng, USUAL, fault)).verdict

    assert verdict(sim.slowdown(0.6, 0.04, 10)) == "ok"
    assert verdict(sim.slowdown(0.6, 0.04, 300)) == "regression"
    assert verdict(sim.slowdown(0.6, 0.2, 10)) == "regression"


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    load=st.sampled_from(["rate", "brief", "ramp", "closed"]),
    noise=st.sampled_from([USUAL, sim.wandering, sim.cached]),
    first=st.floats(0.1, 0.9),
    share=st.floats(0.05, 0.5),
    everywhere=st.sampled_from([1, 1.2, 1.5]),
    seed=st.integers(0, 1000),
)
def test_a_bigger_regression_is_never_less_detectable(load, noise, first, share, everywhere, seed):
    def caught(times):
        def fault(at, moment, seconds):
            return sim.slowdown(first, share, times)(at, moment, everywhere * seconds)

        return verdicts(LOADS[load], noise, fault, 1, seed) == ["regression"]

    found = [caught(times) for times in (1, 1.5, 3, 10, 30, 100, 1000)]
    assert found == sorted(found)
    assert found[-1]


def test_a_hiccup_does_not_push_a_small_change_past_the_threshold():
    def fault(at, moment, seconds):
        return sim.freeze(0.7, 0.4)(at, moment, 1.06 * seconds)

    assert verdicts(sim.closed, sim.lognormal(0.01), fault, 1) == ["ok"]


odd_runs = st.builds(
    lambda rows, paced, gap: sim.Simulated(
        np.arange(len(rows)) * gap, *np.array(rows).T, paced=paced
    ),
    st.lists(
        st.tuples(st.sampled_from([0, 1e-7, 0.01, 0.01, 30]), st.booleans()), min_size=1
    ).flatmap(lambda rows: st.sampled_from([rows, rows * 12, rows[:1] * 110 + rows])),
    st.booleans(),
    st.sampled_from([0, 1e-6, 0.01, 100]),
)


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(odd_runs, odd_runs, st.sampled_from([0, 0.1, 1e7]))
def test_any_two_runs_get_a_verdict_that_can_be_written(base, new, threshold):
    assert compare(base, base, threshold).verdict != "regression"
    found = compare(base, new, threshold)
    assert "nan" not in "".join(text.markdown(found))
    for estimate in filter(None, (each.estimate for each in found.workloads[0].changes)):
        assert estimate.low - 1e-9 <= estimate.change <= estimate.high + 1e-9


def test_a_run_that_has_grown_since_its_summary():
    rng = np.random.default_rng(0)
    base, grown = sim.closed(rng, USUAL), sim.closed(rng, USUAL)
    grown.workloads = sim.closed(rng, USUAL, count=550).workloads
    assert compare(base, grown).workloads[0].changes[0].finding == "below threshold"
