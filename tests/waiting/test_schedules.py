"""When ``until``, ``polls`` and ``retry`` act, followed in virtual time."""

import asyncio
import itertools
import math
import time
import uuid
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pacenote import http, waiting
from pacenote.errors import PluginError
from pacenote.settings import Setting

reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(time=0.0, now=lambda: clock.time)

    def sleep(seconds):
        clock.time += seconds

    async def sleep_async(seconds):
        sleep(seconds)

    monkeypatch.setattr(waiting, "clock", clock)
    monkeypatch.setattr(waiting, "sleep", sleep)
    monkeypatch.setattr(waiting, "_sleep_async", sleep_async)
    return clock


@pytest.fixture(params=["sync", "async"])
def forms(request):
    """``until``, or its async form called in the same way."""

    def blocking(function):
        def call(plain, *args, **options):
            async def awaitable():
                return plain()

            return asyncio.run(function(awaitable, *args, **options))

        return call

    if request.param == "sync":
        return waiting
    return SimpleNamespace(until=blocking(waiting.until_async))


def answer(status, retry_after=None):
    head = f"HTTP/1.1 {status} \r\n" + (f"Retry-After: {retry_after}\r\n" if retry_after else "")
    return http.Response(None, status, head, None)


def refusal(status, retry_after=None):
    return http.StatusError(f"It answered {status}.", answer(status, retry_after))


class Script:
    """Returns or raises each outcome in turn, and the last for ever. Notes when it was called."""

    def __init__(self, clock, *outcomes):
        self.clock, self.outcomes, self.times = clock, outcomes, []

    def __call__(self):
        outcome = self.outcomes[min(len(self.times), len(self.outcomes) - 1)]
        self.times.append(round(self.clock.time, 6))
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


def looks(clock, ready_at, **options):
    clock.time, times = 0.0, []
    waiting.until(lambda: times.append(clock.time) or clock.time >= ready_at, limit=300, **options)
    return times


@given(st.lists(st.floats(0, 290), min_size=1, max_size=8))
@reusing_fixtures
def test_by_how_much_a_series_of_waits_overstates(clock, times):
    series = uuid.uuid4()
    for position, ready in enumerate(times):
        allowed = max(0.1, ready / 10, min(min(times[:position], default=0) / 10, 2))
        assert 0 <= looks(clock, ready, series=series)[-1] - ready <= allowed + 1e-9


def test_only_the_later_waits_of_a_series_take_fewer_looks(clock):
    series = uuid.uuid4()
    assert [len(looks(clock, 20, series=series)) for _ in range(4)] == [47, 13, 14, 14]
    assert [len(looks(clock, 20)) for _ in range(2)] == [47, 47]


@given(st.floats(0, 3600), st.lists(st.floats(0, 30), min_size=1, max_size=8))
@reusing_fixtures
def test_a_slow_service_gets_its_rest_and_the_last_look_is_at_the_limit(clock, limit, latencies):
    clock.time, found = 0.0, []
    for _, latency in zip(waiting.polls(limit), itertools.cycle(latencies)):
        found.append((clock.time, clock.time + latency))
        clock.time += latency
    # Twelve looks in the first second, and then under thirty for each tenfold of the time.
    assert len(found) <= 15 + 27 * math.log10(max(limit, 1))
    for (asked, answered), (following, _) in itertools.pairwise(found):
        allowed = max(0.1, asked / 10)
        assert following - answered <= allowed
        assert following - answered >= 0.4 * allowed or following >= limit - 1e-6
    *earlier, (last, _) = found
    assert math.isclose(last, max([limit, *(end for _, end in earlier)]), abs_tol=1e-6)


def test_a_delay_and_a_fixed_interval(clock, forms):
    look = Script(clock, "new")
    with pytest.raises(waiting.WaitTimeout, match=r"^Waited 5 s\.$"):
        forms.until(look, "ready".__eq__, limit=5, delay=1, interval=2)
    assert look.times == [1, 3, 5, 6]


def test_a_timeout_says_what_was_seen_and_which_setting_to_raise(clock, forms, monkeypatch):
    monkeypatch.setattr("pacenote.settings.declared", {})
    limit = Setting("disks", "disk_timeout", 2.0, "Seconds to wait for a disk.")
    with pytest.raises(waiting.WaitTimeout) as caught:
        forms.until(lambda: 0, limit=limit, goal="a disk", describe="There are {}.".format)
    assert caught.value.message == "There are 0. Waited 2 s for a disk."
    assert "disk_timeout" in caught.value.hint


def test_a_wait_rests_as_long_as_it_is_told(clock, forms):
    look = Script(clock, refusal(429, "7"), "ready")
    assert forms.until(look, limit=60) == "ready"
    assert look.times == [0, 7]


def test_a_busy_service_is_waited_out_ever_more_slowly(clock, forms):
    look = Script(clock, refusal(503))
    with pytest.raises(waiting.WaitTimeout, match=r"It answered 503\. Waited 300 s for an answer"):
        forms.until(look, limit=300)
    assert (look.times[:4], look.times[-1], len(look.times)) == ([0, 0.25, 0.75, 1.75], 300, 43)


@pytest.mark.parametrize("fault", [refusal(502), http.ConnectionFailed(), http.Timeout()])
def test_the_fourth_fault_in_a_row_fails_a_wait(clock, forms, fault):
    look = Script(clock, fault, fault, fault, False, fault)
    with pytest.raises(type(fault)):
        forms.until(look, limit=60)
    assert len(look.times) == 8


@pytest.mark.parametrize("error", [refusal(404), refusal(500), http.TLSError(), KeyError()])
def test_any_other_error_ends_a_wait_or_a_retry_at_once(clock, forms, error):
    with pytest.raises(type(error)):
        forms.until(Script(clock, error, True), limit=60)
    with pytest.raises(type(error)):
        waiting.retry(Script(clock, error, True), repeatable=True)


def test_a_coroutine_never_passes_for_success():
    async def never():
        return False

    for call in (
        lambda: waiting.until(never, limit=1),
        lambda: waiting.retry(never),
        lambda: asyncio.run(waiting.until_async(never, lambda found: never(), limit=1)),
    ):
        with pytest.raises(PluginError, match=r"never\(\) is async"):
            call()


@pytest.mark.parametrize("limited", [answer, refusal])
def test_retry_backs_off_and_heeds_retry_after(clock, limited):
    send = Script(clock, limited(429), limited(429), limited(429, "7"), "done")
    assert waiting.retry(send) == "done"
    assert send.times == [0, 0.5, 1.5, 8.5]


def test_retry_after_may_be_a_date(clock):
    waiting.retry(Script(clock, answer(429, formatdate(time.time() + 100, usegmt=True)), "done"))
    assert 50 < clock.time <= 100


@pytest.mark.parametrize("value", ["soon", "-5", "Mon, 01 Jan 99999 00:00:00 GMT"])
def test_a_retry_after_that_means_nothing_is_ignored(clock, value):
    waiting.retry(Script(clock, answer(429, value), "done"))
    assert clock.time == 0.5


def test_retry_does_not_rest_past_its_limit(clock):
    assert waiting.retry(Script(clock, answer(429, "61"), "done"), limit=60).status_code == 429
    assert clock.time == 0


@pytest.mark.parametrize("fault", [refusal(503), http.ConnectionFailed()])
@pytest.mark.parametrize(("repeatable", "times"), [(False, [0]), (True, [0, 0.2, 1.2, 4.2])])
def test_only_a_repeatable_request_is_sent_after_a_fault(clock, fault, repeatable, times):
    send = Script(clock, fault)
    with pytest.raises(type(fault)):
        waiting.retry(send, repeatable=repeatable)
    assert send.times == times
