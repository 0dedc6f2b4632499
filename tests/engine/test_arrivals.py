"""Schedules as pure functions: no clock is involved."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacenote._core.load.arrivals import Share, arrivals, concurrency_at
from pacenote.runner import Ramp, Schedule

levels = st.integers(0, 200).map(float)
ramps = st.lists(st.builds(Ramp, st.floats(0.1, 5), levels, levels), min_size=1, max_size=4)


def schedule_of(ramps, **more):
    return Schedule(rate=tuple(ramps), duration=sum(ramp.seconds for ramp in ramps), **more)


@given(ramps, st.integers(1, 5), st.booleans())
def test_shares_add_up_to_the_whole_schedule(ramps, workers, poisson):
    schedule = schedule_of(ramps, poisson=poisson)
    whole = list(arrivals(schedule, Share(0, 1), seed=7))
    shares = [each for n in range(workers) for each in arrivals(schedule, Share(n, workers), 7)]
    assert sorted(shares) == whole
    assert [index for index, _ in whole] == list(range(len(whole)))
    assert [at for _, at in whole] == sorted(at for _, at in whole)


@given(ramps)
def test_each_arrival_is_due_when_the_rate_has_added_up_to_it(ramps):
    schedule = schedule_of(ramps)
    found = list(arrivals(schedule, Share(0, 1), seed=0))
    assert len(found) == schedule.planned
    for index, seconds in found:
        assert schedule.arrivals_by(seconds) == pytest.approx(index, abs=1e-6)


@given(st.integers(0, 100), st.integers(1, 8))
def test_shares_of_a_count_neither_overlap_nor_leave_gaps(total, workers):
    shares = [Share(position, workers) for position in range(workers)]
    taken = [share.before(total) + n for share in shares for n in range(share.of(total))]
    assert taken == list(range(total))


def test_concurrency_follows_its_levels():
    schedule = Schedule(concurrency=10, levels=(Ramp(10, 0, 10), Ramp(5, 10, 10), Ramp(5, 10, 0)))
    seconds = (0, 1, 5, 9.5, 12, 17.5, 30)
    assert [concurrency_at(schedule, each) for each in seconds] == [0, 1, 5, 10, 10, 5, 0]


@given(st.integers(0, 30), st.integers(0, 30))
def test_each_level_of_a_ramp_gets_an_equal_time(start, end):
    count = abs(end - start) + 1
    schedule = Schedule(concurrency=30, levels=(Ramp(count, start, end),))
    levels = [concurrency_at(schedule, n + part) for n in range(count) for part in (0.01, 0.99)]
    step = 1 if end >= start else -1
    assert levels == [level for level in range(start, end + step, step) for _ in range(2)]
