"""Which entry an iteration runs."""

from collections import Counter
from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacenote._core.mixing import Picker

weight_lists = st.lists(
    st.integers(1, 1000) | st.sampled_from([0.1, 0.25, 33.3, 1e-6, 1e12]), min_size=2, max_size=8
)
seeds = st.integers(0, 2**32)


@settings(max_examples=60)
@given(weight_lists, seeds, st.integers(0, 10**12))
def test_any_stretch_has_nearly_the_shares(weights, seed, before):
    picker = Picker(weights, seed)
    picked = [picker.entry_of(before + number) for number in range(1, 301)]
    for entry, weight in enumerate(weights):
        errors = [0, *accumulate((each == entry) - weight / sum(weights) for each in picked)]
        assert max(errors) - min(errors) < 6
        counted = picker.count({entry}, before + 300) - picker.count({entry}, before)
        assert counted == picked.count(entry)


@settings(max_examples=60)
@given(st.lists(st.integers(1, 60), min_size=1, max_size=8), seeds)
def test_whole_rounds_are_exact(weights, seed):
    picker, total = Picker(weights, seed), sum(weights)
    for first in (1, 1 + total, 1 + 7 * total):
        counts = Counter(map(picker.entry_of, range(first, first + total)))
        assert [counts[entry] for entry in range(len(weights))] == weights


@settings(max_examples=60)
@given(weight_lists, st.sets(st.integers(0, 7)), st.integers(1, 10**6))
def test_the_most_turns_are_the_same_for_all_seeds_and_none_has_more(weights, entries, number):
    pickers = [Picker(weights, seed) for seed in range(10)]
    (most,) = {picker.most(entries, number) for picker in pickers}
    assert all(0 <= most - picker.count(entries, number) < 8 for picker in pickers)


@pytest.mark.parametrize("weights", [[1, 2], [80, 15, 5], [7, 11, 13]])
def test_some_seed_has_the_most_turns(weights):
    pickers = [Picker(weights, seed) for seed in range(300)]
    for number in (1, 50, 91, sum(weights)):
        assert max(each.count({0}, number) for each in pickers) == pickers[0].most({0}, number)


@pytest.mark.parametrize("weights", [[1, 1], [80, 20], [60, 40], [501, 499], [33, 33, 34]])
@pytest.mark.parametrize("users", [2, 3, 5, 10])
def test_no_entry_favours_a_user_who_comes_in_turn(weights, users):
    picker, each = Picker(weights, 3), 600
    counts = Counter((picker.entry_of(n), n % users) for n in range(1, users * each + 1))
    for entry, weight in enumerate(weights):
        share = weight / sum(weights)
        sigma = (each * share * (1 - share)) ** 0.5
        assert all(abs(counts[entry, user] - each * share) < 4.5 * sigma for user in range(users))


def order_of(run):
    return [
        it["entry"] for it in sorted(run.samples().iterations(), key=lambda it: it["iteration"])
    ]


def test_the_seed_repeats_the_order_on_any_workers_and_under_any_runner(run_mix):
    entries = [(w, {"Dummy.dummy": {}}, {"name": n}) for w, n in ((50, "a"), (30, "b"), (20, "c"))]
    closed = {"constant": {"times": 200, "concurrency": 4}}
    first = order_of(run_mix(*entries, runner=closed, workers=1))
    assert Counter(first) == {"a": 100, "b": 60, "c": 40}
    rate = {"rps": {"times": 200, "rps": 2000}}
    assert order_of(run_mix(*entries, runner=rate, workers=2)) == first
    assert order_of(run_mix(*entries, runner=closed, workers=1, seed=2)) != first
