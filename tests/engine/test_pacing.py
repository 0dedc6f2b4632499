"""Each shape of load on the real loop and pacers, in virtual time, where every moment is exact."""

import heapq
import itertools
import math
import types

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacenote import scenario
from pacenote._core import clock
from pacenote._core.engine.scheduling import Schedules
from pacenote._core.load.arrivals import Share, opening_count
from pacenote._core.load.leases import Leases
from pacenote._core.load.loop import Loop
from pacenote._core.load.pacers import ClosedPacer, OpenPacer
from pacenote._core.load.recorder import Recorder
from pacenote._core.load.request_names import RequestNamer
from pacenote._core.load.slots import Host, Slot
from pacenote._core.load.work import Stage, Work
from pacenote._core.mixing import Picker
from pacenote._core.samples import Batch
from pacenote._core.samples.packing import pack
from pacenote.runner import ScenarioRunner

ZERO = 1000.0
TICK = 0.05
"""How often the watchdog of a worker looks, unless it has asked to look sooner."""


class World(Host):
    """Runs slots one event at a time, and moves the clock only between events."""

    def __init__(self):
        self.now, self.events, self.order = ZERO, [], itertools.count()

    def at(self, moment, action):
        heapq.heappush(self.events, (moment, next(self.order), action))

    def start(self, body, register):
        slot = VirtualSlot(self, body)
        register(slot)
        return slot

    def run(self, loop):
        while (due := loop.supervise()) is not None:
            due = max(min(due, self.now + TICK), math.nextafter(self.now, math.inf))
            while self.events and self.events[0][0] <= due and not loop.changed.is_set():
                self.now, _, action = heapq.heappop(self.events)
                action()
            self.now = self.now if loop.changed.is_set() else due
        assert loop.fault is None


@types.coroutine
def wait(seconds):
    """With None, until the slot is woken."""
    yield seconds


class VirtualSlot(Slot):
    def __init__(self, world, body):
        super().__init__()
        self.world, self.steps = world, body(self)
        self.parked = self.woken = False
        world.at(world.now, self.step)

    def step(self):
        if self.given_up:
            return self.steps.close()
        try:
            seconds = self.steps.send(None)
        except StopIteration:
            return None
        self.parked = seconds is None
        return None if self.parked else self.world.at(self.world.now + seconds, self.step)

    async def park(self):
        if not self.woken:
            await wait(None)
        self.woken = False

    async def sleep(self, seconds):
        await wait(seconds and max(seconds, 1e-9))

    def wake(self):
        self.woken = True
        if self.parked:
            self.parked = False
            self.world.at(self.world.now, self.step)

    def interrupt(self):
        pass


class Takes(scenario.Scenario):
    async def run(self, seconds):
        await wait(seconds)


def schedules(runner):
    ((name, config),) = runner.items()
    return Schedules(ScenarioRunner.get(name), None, config)


def play(runner, seconds, workers=1):
    """What all workers recorded, if each iteration takes that long."""
    schedule, parts = schedules(runner).first, []
    numbers = iter(range(opening_count(schedule) + 1, (schedule.times or 10**9) + 1))
    for share in (Share(position, workers) for position in range(workers)):
        world = World()

        def claim(needed, wanted, tell, world=world):
            taken = list(itertools.islice(numbers, needed))
            world.at(world.now, lambda: tell(range(taken[0], taken[-1] + 1) if taken else None))

        recorder = Recorder(ZERO, lambda rows: rows and parts.append(rows), RequestNamer())
        stage = Stage([Work(Takes, {}, {"seconds": seconds})], Picker(), world, None)
        loop = Loop(stage, Leases(send=None), recorder, schedule.timeout)
        first = 1 + share.before(opening := opening_count(schedule))
        if schedule.rate:
            loop.pacer = OpenPacer(loop, schedule, share, ZERO, 1, seed=7)
        else:
            own = range(first, first + share.of(opening))
            loop.pacer = ClosedPacer(loop, schedule, share, ZERO, own, claim)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(clock, "perf_counter", lambda world=world: world.now)
            world.run(loop)
        recorder.flush()
    return Batch(pack(parts, 0, 0.0, {}), lambda number: "")


def exactly(values):
    return pytest.approx(list(values), abs=1e-5)


def under_way(batch, moment):
    return int(((batch.start <= moment) & (moment < batch.end)).sum())


STAIRS = {"start": 20, "end": 50, "step": 20, "duration": 0.5}
STAGES = [
    {"duration": 1, "rps": {"end": 60}},
    {"duration": 0.25},
    {"duration": 0.25, "rps": 0},
    {"duration": 0.5, "rps": 20},
]


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("seconds", [0.001, 3])
@pytest.mark.parametrize(
    ("runner", "due"),
    [
        ({"rps": {"rps": 50, "times": 40, "duration": 9}}, [np.arange(40) / 50]),
        ({"rps": {"rps": 50, "duration": 0.8}}, [np.arange(40) / 50]),
        ({"rps": {"rps": 0.01, "duration": 250}}, [[0, 100, 200]]),
        (
            {"rps": {"rps": STAIRS, "duration": 2}},
            [np.arange(10) / 20, 0.5 + np.arange(20) / 40, 1 + np.arange(50) / 50],
        ),
        (
            {"stages": {"stages": STAGES}},
            [np.sqrt(np.arange(30) / 30), 1 + np.arange(15) / 60, 1.5 + np.arange(10) / 20],
        ),
    ],
)
def test_every_arrival_starts_when_it_is_due_however_slow_the_target(runner, due, seconds, workers):
    batch = play(runner, seconds, workers)
    assert sorted(batch.start) == pytest.approx(list(np.concatenate(due)), abs=1e-4)
    assert sorted(batch.number) == list(range(1, len(batch) + 1))
    assert list(batch.latency) == exactly([seconds] * len(batch))
    assert not batch.failed.any()


def test_the_wait_for_a_slot_is_lateness():
    batch = play({"rps": {"rps": 10, "times": 4, "max_concurrency": 1}}, 0.5)
    assert list(batch.start) == exactly([0, 0.5, 1, 1.5])
    assert list(batch.latency) == exactly([0.5, 0.9, 1.3, 1.7])


def test_arrivals_that_cannot_start_by_the_end_fail():
    batch = play({"rps": {"rps": 40, "duration": 1, "max_concurrency": 2}}, 0.45)
    assert list(batch.start[batch.ran]) == exactly([0, 0.025, 0.45, 0.475, 0.9, 0.925])
    assert [error.type for error in batch.errors] == ["NotStarted"]
    assert list(batch.latency[batch.failed]) == exactly(1 - np.arange(6, 40) / 40)


@given(st.integers(1, 60), st.floats(0.2, 3), st.integers(1, 6), st.floats(0.001, 2), st.booleans())
def test_a_duration_ends_on_time_and_loses_no_arrival(rps, duration, limit, seconds, poisson):
    config = {"rps": rps + 30 * poisson, "duration": duration, "poisson": poisson}
    batch = play({"rps": {**config, "max_concurrency": limit}}, seconds)
    unhindered = play({"rps": config}, seconds)
    assert sorted(batch.number) == sorted(unhindered.number)
    assert sorted(batch.start - batch.lateness) == exactly(sorted(unhindered.start))
    assert list(batch.failed) == list(~batch.ran)
    assert batch.start.max() <= duration + 0.25 + 1e-5
    assert max(under_way(batch, start + 1e-4) for start in batch.start) <= limit


def test_a_set_concurrency_starts_one_as_another_ends():
    batch = play({"constant": {"times": 13, "concurrency": 5}}, 0.3)
    assert sorted(batch.start) == exactly([0] * 5 + [0.3] * 5 + [0.6] * 3)


def test_a_set_concurrency_starts_nothing_after_its_duration():
    batch = play({"constant_for_duration": {"duration": 0.9, "concurrency": 3}}, 0.2, workers=2)
    assert sorted(batch.start) == exactly(np.repeat(np.arange(5) * 0.2, 3))


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("levels", [[1, 2], [2, 1], [0, 1, 2, 3], [4, 3, 2, 1, 0]])
def test_a_ramp_of_concurrency_runs_both_of_its_ends(levels, workers):
    stage = {"duration": len(levels), "concurrency": {"start": levels[0], "end": levels[-1]}}
    batch = play({"stages": {"stages": [stage]}}, 0.07, workers)
    for part in (0.1, 0.503, 0.97):
        assert [under_way(batch, n + part + 1e-3) for n in range(len(levels))] == levels


def test_an_iteration_that_times_out_is_replaced_at_its_deadline():
    batch = play({"constant": {"times": 3, "timeout": 2}}, 100)
    assert (list(batch.start), list(batch.duration)) == (exactly([0, 2, 4]), exactly([2] * 3))


@pytest.mark.parametrize(
    ("stages", "level"),
    [
        ([{"rps": 50}], 50),
        ([{"rps": {"start": 5, "end": 200}}], 5),
        ([{"rps": {"end": 200}}], 20),
        ([{"rps": {"start": 200, "end": 50}}], 20),
        ([{"rps": 0}, {"rps": 30}, {"rps": 900}], 3),
        ([{"concurrency": {"end": 40}}], 4),
        ([{"concurrency": {"end": 2}}], 1),
    ],
)
def test_a_warmup_is_never_at_the_peak_of_a_ramp(stages, level):
    config = {"stages": [{"duration": 1, **stage} for stage in stages], "warmup": 1}
    warmup = schedules({"stages": config}).warmup
    assert (warmup.rate[0].start if warmup.rate else warmup.concurrency) == pytest.approx(level)
