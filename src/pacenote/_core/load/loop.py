"""The one loop that runs and measures iterations, and the watchdog over their deadlines."""

import functools
import math
import threading
from collections.abc import Sequence
from typing import cast

from pacenote._core import branches, clock
from pacenote._core.counters import totals
from pacenote._core.load import unseen
from pacenote._core.load.arrivals import LATE_SECONDS
from pacenote._core.load.endings import NO_DETAILS, awaited, details_of, leave_child, refuse_lazy
from pacenote._core.load.failures import Error, ErrorCount, describe_error, is_generator_error
from pacenote._core.load.leases import Leased, Leases
from pacenote._core.load.pacing import NextIteration, Once, Pacer
from pacenote._core.load.recorder import Recorder
from pacenote._core.load.slots import Slot
from pacenote._core.load.story_keeper import StoryKeeper
from pacenote._core.load.work import Stage
from pacenote._core.records.rows import ABORTED

_YIELD_SECONDS = 0.001
"""How long one async slot may keep the event loop, if its iterations never wait."""


class Loop:
    """Runs one schedule's iterations in one worker."""

    pacer: Pacer

    def __init__(
        self, stage: Stage, leases: Leases, recorder: Recorder, timeout: float | None
    ) -> None:
        self.recorder = recorder
        self.stories = StoryKeeper(stage, recorder)
        self.leases = leases
        self.slots: set[Slot] = set()
        self.changed = threading.Event()
        """Set when the last slot ends, or the loop is told to stop."""
        self.stopped = threading.Event()
        self.abandoned = 0
        """Iterations that were given up on, and whose code may still be running."""
        self.generator_errors = ErrorCount()
        """Iterations that failed because of the generator, and not of the target."""
        self.fault: BaseException | None = None
        self.stage = stage
        self._host = stage.host
        self._timeout = timeout or math.inf
        # An iteration is recorded by whichever pops it from here first: its slot or the watchdog.
        self._running: dict[int, Slot] = {}
        self._awaiting_leases: dict[Slot, NextIteration] = {}
        self._senders: dict[Slot, Slot] = {}
        """For each slot that runs an iteration in place of another, that other."""
        self._latest: Slot | None = None
        self._forked = False

    @property
    def started(self) -> int:
        return self.recorder.count + len(self._running) - self.pacer.pacing.not_started

    @property
    def busy(self) -> bool:
        return bool(self._running) or self.leases.releasing

    def add_slot(self) -> Slot:
        return self._host.start(self._slot, self.slots.add)

    def retire(self, slot: Slot) -> None:
        slot.retired = True
        slot.wake()

    def stop(self) -> None:
        """Start no more iterations."""
        self.stopped.set()
        for slot in self.slots.copy():
            self.retire(slot)
        self.changed.set()

    def disown(self) -> None:
        """In a child that a scenario forked: it ends with its iteration, and starts no other."""
        self._forked = True
        self._running.clear()

    def supervise(self) -> float | None:
        """The watchdog's round. Returns when the next is due, or None once the load has ended."""
        self.changed.clear()
        deadline = self._enforce_deadlines()
        if self._awaiting_leases and (self.stopped.is_set() or clock.now() >= self.pacer.until):
            self.leases.cancel_waits()
        elif self._awaiting_leases and clock.now() >= self.pacer.last_start:
            for upcoming in self._end_waits():
                self.pacer.miss(*upcoming, "the wait for a leased value")
        if not self.pacer.adjust_slots() and not self.slots and not self._running:
            return None
        return min(deadline, self.pacer.next_change())

    def longest_latencies(self) -> dict[int, float]:
        """By entry: the most that an iteration under way has taken so far, as it is recorded."""
        now, longest, settled = clock.now(), dict[int, float](), set()
        for number, slot in self._running.copy().items():  # the oldest come first
            if (entry := self.stage.picker.entry_of(number)) in settled:
                continue
            start, iteration = clock.running(slot.start), slot.branch.iteration
            paused = sum(branches.left_out(iteration.changes, start, now)) if iteration else 0.0
            longest[entry] = max(longest.get(entry, 0.0), now - (slot.due or start) - paused)
            if not paused:
                settled.add(entry)
                if len(settled) == len(self.stage.works):
                    break
        return longest

    def cut_short(self) -> int:
        """Record the iterations under way as aborted, and give up on them. Returns how many."""
        now = clock.perf_counter()
        error = ABORTED, "The iteration was still running when the load was stopped.", ""
        running = self._running.copy().items()
        return sum(self._give_up(number, slot, now, error) for number, slot in running)

    def _enforce_deadlines(self) -> float:
        """Give up on iterations that are past their deadline. Returns the next deadline."""
        now = clock.now()
        earliest = now + self._timeout
        if earliest == math.inf:
            return earliest
        for number, slot in self._running.copy().items():
            deadline = clock.running(slot.start) + self._timeout
            if deadline > now:
                earliest = min(earliest, deadline)
            else:
                self._give_up(number, slot, clock.raw(deadline), self._timed_out())
        if self._host.stalled():
            # Their slots are on an event loop that is blocked, and each has taken a number.
            message = "An iteration that timed out blocked the event loop."
            for upcoming in self._end_waits():
                self.recorder.add_unstarted(*upcoming, clock.perf_counter(), "Timeout", message)
            for slot in self.slots - set(self._running.copy().values()):
                self.retire(slot)
                self._drop(slot, None)
        return earliest

    def _end_waits(self) -> list[NextIteration]:
        """Gives the iterations that were waiting for a lease, which now will not run."""
        waiting = [self._awaiting_leases.pop(slot, None) for slot in list(self._awaiting_leases)]
        self.leases.cancel_waits()
        return list(filter(None, waiting))

    def _give_up(self, number: int, slot: Slot, end: float, error: Error) -> bool:
        start, due, scenario, iteration = slot.start, slot.due, slot.scenario, slot.branch.iteration
        if not self._running.pop(number, None):
            return False
        if iteration:
            iteration.failed = True
        details = details_of(scenario, iteration, error)
        self.recorder.requests.take(number, slot.branch, iteration, end)
        slot.branch.requests = None
        self.stories.offer(slot, number, (due, start, end), details, iteration, stuck=True)
        self.recorder.pending.extend((number, due, start, 0.0, end, details))
        self.abandoned += 1
        slot.retired = slot.given_up = True
        self._drop(slot, error)
        slot.interrupt()
        if slot.leased:
            self.leases.give_back_later(slot.leased, slot.has_ended)
        return True

    async def _slot(self, slot: Slot, sent: NextIteration | None = None) -> None:
        try:
            slot.retired |= self.stopped.is_set()
            await self._iterate(slot, Once(sent) if sent else self.pacer)
        except Exception as error:
            self.fault = error
            self.stop()
        finally:
            slot.ended = True
            self._drop(slot, None)

    async def _iterate(self, slot: Slot, pacer: Pacer) -> None:
        # This runs up to a million times a second: names are local, and rare cases are elsewhere.
        stage, running, timeout, leases = self.stage, self._running, self._timeout, self.leases
        record, read, branch = self.recorder.pending.extend, clock.perf_counter, slot.branch
        works, pick = stage.works, stage.pick
        on_loop = pacer is self.pacer and stage.host is not stage.threads
        cls, is_async, make_context, arguments, constant, deferred, keys = works[0].parts
        slowest = self.stories.slowest[0]
        leased: Leased | None = None
        yielded = 0.0
        while not slot.retired:
            due = ready = 0.0
            number = next(pacer.numbers, 0)
            if not number:
                upcoming = await pacer.wait(slot)
                if upcoming is None:
                    return
                number, due = upcoming
                slot.due = due
            if pick:
                work, slowest = works[entry := pick(number)], self.stories.slowest[entry]
                cls, is_async, make_context, arguments, constant, deferred, keys = work.parts
                slot.leased = leased = None
                if on_loop and not is_async:
                    await self._on_a_thread(slot, number, due)
                    if clock.now() >= pacer.until:
                        return
                    continue
            if keys:
                slot.leased = leased = {}
                if not leases.take(leased, keys) and not await self._wait(slot, keys, number, due):
                    return
            scenario = error = None
            slot.start = start = called = read()
            running[number] = self._latest = slot
            try:
                kwargs = arguments.shared if constant else arguments.copied(number, leased)
                slot.scenario = scenario = cls(context := make_context(number, leased))
                slot.start = start = read()
                if deferred:
                    scenario._given, slot.resolved = context, (number, [])
                    if arguments.awaited and is_async:
                        await arguments.resolve_awaited(scenario)
                    elif arguments.awaited:
                        awaited(arguments.resolve_awaited(scenario), branch)
                    arguments.finish(kwargs, scenario, slot.resolved[1])
                    ready = read()
                if is_async:
                    if (returned := await scenario.run(**kwargs)) is not None:
                        refuse_lazy(returned)
                elif (returned := scenario.run(**kwargs)) is not None:
                    refuse_lazy(awaited(returned, branch))
                end = read()
            except BaseException as raised:
                end = read()
                error = self._failed(slot, number, raised, resolving=bool(deferred and not ready))
            if not constant:
                totals["copying_seconds"] += start - called
            if due:  # making its copies does not make an iteration late
                due += clock.running(start) - clock.running(called)
            details = None
            if error or scenario is None or scenario._atomic_actions or scenario._output:
                details = details_of(scenario, None, error)
            # Dropped now, so that a never-awaited coroutine in them fails this iteration.
            slot.scenario = scenario = returned = kwargs = context = None  # type: ignore[assignment]
            iteration = branch.iteration
            if iteration or branch.actions:
                slot.last_iteration = iteration
                if overlooked := unseen.conclude(branch, bool(error) or slot.given_up):
                    error = error or self._failed(slot, number, overlooked)
                actions, _, output, _ = details or NO_DETAILS
                details = actions, iteration.changes if iteration else None, output, error
            if not running.pop(number, None):
                if self._forked:
                    leave_child(None)
                return
            took = end - start
            if took > timeout and end > (last := clock.raw(clock.running(start) + timeout)):
                actions, changes, output, _ = details or NO_DETAILS
                end, details = last, (actions, changes, output, error := self._timed_out())
            if (iteration and iteration.branches) or branch.requests:
                self.recorder.requests.take(number, branch, iteration, end)
            if took > slowest.bar or error:
                self.stories.offer(slot, number, (due, start, end), details, iteration)
            record((number, due, start, ready, end, details))
            if iteration and iteration.branches:
                await slot.wait_for([each.task for each in iteration.branches.copy() if each.task])
            if leased:
                if iteration and iteration.is_at_work():
                    leases.give_back_later(leased, functools.partial(_has_ended, iteration))
                elif leases.have_release:
                    await slot.run_blocking(functools.partial(leases.release_and_give_back, leased))
                else:
                    leases.give_back(leased)
            if end >= pacer.until and clock.running(end) >= pacer.until:
                return
            if is_async and end - yielded > _YIELD_SECONDS and self._latest is slot:
                await slot.sleep(0)
                yielded = read()

    async def _on_a_thread(self, slot: Slot, number: int, due: float) -> None:
        """Have a plain ``run`` made and timed on a thread, where it holds up no async one."""
        slot.start, sent = clock.perf_counter(), functools.partial(self._slot, sent=(number, due))
        try:
            other = self.stage.threads.start(sent, lambda new: self._senders.update({new: slot}))
        except RuntimeError as error:  # the system gives no more threads
            self.generator_errors.add(str(error))
            self.recorder.add_unstarted(number, due, slot.start, "RuntimeError", str(error))
            await slot.sleep(0)
            return
        await slot.park()
        while other in self._senders:
            await slot.park()

    async def _wait(self, slot: Slot, keys: Sequence[str], number: int, due: float) -> bool:
        """Wait until the iteration has all that it leases. Returns False if it is not to run."""
        start, leased = clock.now(), cast("Leased", slot.leased)
        self._awaiting_leases[slot] = number, due
        complete = await self.leases.wait(slot, leased, keys)
        seconds = clock.now() - start
        totals["lease_wait_seconds"] += seconds
        if due and seconds > LATE_SECONDS >= start - due:  # the pacer counts one that was late
            self.pacer.pacing.late_for_lease += 1
        over = self.stopped.is_set() or clock.now() >= self.pacer.until
        if self._awaiting_leases.pop(slot, None) and complete and not over:
            return True
        self.leases.give_back(leased)
        return False

    def _failed(
        self, slot: Slot, number: int, raised: BaseException, resolving: bool = False
    ) -> Error:
        if self._forked:
            leave_child(raised)
        slot.error = error = describe_error(raised, self.stage.picker.entry_of(number))
        if not slot.given_up and (resolving or is_generator_error(raised)):
            self.generator_errors.add(error[1])
        unseen.release_frames(raised)
        return error

    def _timed_out(self) -> Error:
        return "Timeout", f"The iteration did not finish within {self._timeout:g} s.", ""

    def _drop(self, slot: Slot, error: Error | None) -> None:
        if sender := self._senders.pop(slot, None):
            sender.error = error or slot.error
            sender.wake()
        try:
            self.slots.remove(slot)
        except KeyError:
            return
        self.pacer.lost(slot, error)
        if not self.slots:
            self.changed.set()


def _has_ended(iteration: branches.Iteration) -> bool:
    return not iteration.is_at_work()
