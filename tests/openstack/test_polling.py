"""The polling schedule, followed in virtual time."""

import itertools
import math

from hypothesis import given
from hypothesis import strategies as st

from pacenote.openstack.waiting import delay, polls

deadlines = st.floats(0, 3600)


def answer_times(longest):
    return st.lists(st.floats(0, longest), min_size=1, max_size=8)


def looks(deadline, latencies):
    """When each look is asked for and answered, for a resource that never gets ready."""
    asked = 0.0
    for latency in itertools.cycle(latencies):
        yield asked, asked + latency
        if asked >= deadline - 1e-9:
            return
        asked += latency + delay(asked, asked + latency, deadline)


def allowed(seconds):
    return max(0.1, seconds / 10)


@given(st.floats(0, 3600), answer_times(0.05))
def test_a_change_is_looked_for_within_a_tenth_of_its_time_or_of_a_second(ready, latencies):
    first = next(asked for asked, _ in looks(math.inf, latencies) if asked >= ready)
    assert first - ready <= allowed(ready)


@given(deadlines, answer_times(30))
def test_however_slow_the_service_no_rest_is_longer_than_that(deadline, latencies):
    for (asked, answered), (following, _) in itertools.pairwise(looks(deadline, latencies)):
        assert following - answered <= allowed(asked)


@given(deadlines, answer_times(30))
def test_the_service_is_never_hammered(deadline, latencies):
    *regular, _ = found = list(looks(deadline, latencies))
    # Twelve looks in the first second, and then under thirty for each tenfold of the time.
    assert len(found) <= 14 + 27 * math.log10(max(deadline, 1))
    for (asked, answered), (following, _) in itertools.pairwise(regular):
        assert following - asked >= 0.85 * allowed(asked)
        assert following - answered >= 0.4 * allowed(asked)


@given(deadlines, answer_times(30))
def test_the_last_look_is_at_the_deadline_or_as_soon_as_the_service_answers(deadline, latencies):
    *earlier, (last, _) = looks(deadline, latencies)
    assert math.isclose(last, max([deadline, *(end for _, end in earlier)]), abs_tol=1e-6)


def test_a_wait_with_no_time_still_looks_once():
    assert len(list(polls(0))) == 1
