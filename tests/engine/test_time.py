"""Recorded times and counts, against the record that a scenario keeps of itself."""

import asyncio
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from multiprocessing.pool import ThreadPool
from time import perf_counter

import pytest

from pacenote import atomic, context, ledger, scenario

LEAVES = ("work", "work", "pause", "untimed", "ledger")
SPAWNS = {
    False: ("threads", "pool", "parallel", "loop"),
    True: ("gather", "group", "wait", "await"),
}


def program(chance, is_async, depth=0):
    """Steps to take in turn. A spawn takes steps of its own beside those of its branches."""
    steps = []
    for _ in range(chance.randint(1, 3)):
        roll = chance.random() if depth < 3 else 1
        if roll < 0.25:
            steps.append(["action", program(chance, is_async, depth + 1)])
        elif roll < 0.5:
            how = chance.choice((*SPAWNS[is_async], *["to_thread"] * is_async))
            inner = is_async != (how in ("loop", "to_thread"))
            parts = [program(chance, inner, depth + 1) for _ in range(chance.randint(1, 3))]
            beside = chance.random() < 0.4 and how not in ("parallel", "loop")
            steps.append([how, parts, program(chance, is_async, 3) if beside else []])
        else:
            steps.append([chance.choice(LEAVES), chance.choice((0.01, 0.02, 0.04))])
    return steps


@ledger.configure(name="time_thing")
class Thing(ledger.ResourceKind):
    def delete(self, entry):
        pass


class Player(scenario.Scenario):
    """Each entry of its log is a kind, a start, an end, and the actions that it was within."""

    def begin(self, is_async):
        self.log, self.names = [], iter(range(10**6))
        chance = random.Random(self.context["iteration"])
        return program(chance, is_async), chance.random() < 0.2

    def end(self, fails):
        self.add_output(complete={"title": "", "chart_plugin": "Table", "data": self.log})
        if fails:
            raise RuntimeError("as planned")

    @contextmanager
    def logged(self, kind, within):
        start = perf_counter()
        yield
        self.log.append([kind, start, perf_counter(), within])

    @contextmanager
    def action(self, within):
        name = f"a{next(self.names)}"
        with self.logged("action", [*within, name]), atomic.ActionTimer(self, name):
            yield [*within, name]

    def play(self, steps, within):
        for kind, given, *beside in steps:
            if kind == "action":
                with self.action(within) as inner:
                    self.play(given, inner)
            elif beside:
                self.spawn(kind, given, beside[0], within)
            else:
                with self.logged(kind, within):
                    self.leaf(kind, given)

    def leaf(self, kind, seconds):
        if kind == "work":
            time.sleep(seconds)
        elif kind == "pause":
            self.sleep_between(seconds)
        elif kind == "ledger":
            self.ledger.forget(self.ledger.intend("time_thing", "x"))
        else:
            with atomic.untimed(self):
                time.sleep(seconds)

    def spawn(self, how, parts, beside, within):
        if how == "threads":
            threads = [threading.Thread(target=self.play, args=(each, within)) for each in parts]
            for thread in threads:
                thread.start()
            self.play(beside, within)
            for thread in threads:
                thread.join()
        elif how == "pool":
            with ThreadPoolExecutor(len(parts)) as pool:
                futures = [pool.submit(self.play, each, within) for each in parts]
                self.play(beside, within)
                for future in as_completed(futures):
                    future.result()
        elif how == "parallel":
            context.map_parallel(lambda each: self.play(each, within), parts)
        else:
            asyncio.run(self.spawn_async("gather", parts, [], within))

    async def play_async(self, steps, within):
        for kind, given, *beside in steps:
            if kind == "action":
                with self.action(within) as inner:
                    await self.play_async(given, inner)
            elif beside:
                await self.spawn_async(kind, given, beside[0], within)
            else:
                with self.logged(kind, within):
                    await self.leaf_async(kind, given)

    async def leaf_async(self, kind, seconds):
        if kind == "work":
            await asyncio.sleep(seconds)
        elif kind == "pause":
            await self.sleep_between_async(seconds)
        elif kind == "ledger":
            self.ledger.forget(await self.ledger.intend_async("time_thing", "x"))
        else:
            with atomic.untimed(self):
                await asyncio.sleep(seconds)

    async def spawn_async(self, how, parts, beside, within):
        if how == "to_thread":
            calls = [asyncio.to_thread(self.play, each, within) for each in parts]
        else:
            calls = [self.play_async(each, within) for each in parts]
        if how == "group":
            async with asyncio.TaskGroup() as group:
                for call in calls:
                    group.create_task(call)
                await self.play_async(beside, within)
            return
        tasks = [asyncio.create_task(call) for call in calls]
        await self.play_async(beside, within)
        if how == "wait":
            await asyncio.wait(tasks)
        elif how == "await":
            for task in tasks:
                await asyncio.wait_for(task, 60)
        else:
            await asyncio.gather(*tasks)


@scenario.configure(name="Time.sync")
class Sync(Player):
    def run(self):
        steps, fails = self.begin(False)
        with self.logged("iteration", []):
            self.play(steps, [])
        self.end(fails)


@scenario.configure(name="Time.async")
class Async(Player):
    async def run(self):
        steps, fails = self.begin(True)
        with self.logged("iteration", []):
            await self.play_async(steps, [])
        self.end(fails)


def covered(log, kinds, action=None):
    """The seconds in which an entry of one of these kinds was under way."""
    spans = [(s, e) for kind, s, e, within in log if kind in kinds and action in (None, *within)]
    total = reached = 0
    for start, end in sorted(spans):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total


def flattened(actions):
    return [each for action in actions for each in (action, *flattened(action["children"]))]


@pytest.mark.parametrize("name", ["Time.sync", "Time.async"])
def test_random_scenarios_are_timed_and_counted_as_they_ran(run_task, name):
    runner = {"constant": {"times": 80, "concurrency": 4}}
    run = run_task({"scenario": {name: {}}, "runner": runner}, workers=2)
    rows = list(run.samples().iterations())
    assert sorted(row["iteration"] for row in rows) == list(range(1, 81))
    assert not any(each.name != "failure_rate" for each in run.workloads[0].criteria)
    excesses = []
    for row in rows:
        chance, log = random.Random(row["iteration"]), row["output"]["complete"][0]["data"]
        program(chance, name == "Time.async")
        assert row["error"][:2] == (["RuntimeError", "as planned"] if chance.random() < 0.2 else [])
        actions = flattened(row["atomic_actions"])
        logged = {entry[3][-1]: entry for entry in log if entry[0] == "action"}
        assert Counter(each["name"] for each in actions) == Counter(logged.keys())
        whole = next(entry for entry in log if entry[0] == "iteration")
        # A pause is a part of an action, as in Rally, but not of the iteration's duration.
        spans = [(None, row["duration"], whole, {"work"})] + [
            (a["name"], a["finished_at"] - a["started_at"], logged[a["name"]], {"work", "pause"})
            for a in actions
        ]
        for action, recorded, (_, start, end, _), counted in spans:
            only_paused = covered(log, LEAVES, action) - covered(log, counted, action)
            true = end - start - only_paused
            if action is None or "pause" not in {e[0] for e in log if action in e[3]}:
                assert recorded >= covered(log, {"work"}, action) - 1e-4, (row["iteration"], action)
            excesses.append(recorded - true)
    # A busy machine can hold up the odd hand-over between branches, but not most of them.
    assert sum(abs(excess) > 0.008 for excess in excesses) < len(excesses) / 10


class Pages(scenario.Scenario):
    @atomic.action_timer("pages")
    def pages(self):
        for number in range(3):
            with atomic.ActionTimer(self, "fetch"):
                time.sleep(0.03)
            yield number

    @atomic.action_timer("pages")
    async def pages_async(self):
        for number in range(3):
            with atomic.ActionTimer(self, "fetch"):
                await asyncio.sleep(0.03)
            yield number

    @atomic.action_timer("pages")
    def handed_back(self):
        return self.fetch()

    @atomic.action_timer("pages")
    def gathered(self):
        return asyncio.gather(self.fetch())

    @atomic.action_timer("fetch")
    async def fetch(self):
        await asyncio.sleep(0.03)

    def use(self):
        with atomic.ActionTimer(self, "use"):
            pass


@scenario.configure(name="Time.pages")
class ListPages(Pages):
    async def run(self, how: str, taken: int):
        if how in ("coroutine", "future"):
            await (self.handed_back() if how == "coroutine" else self.gathered())
            self.use()
        elif how == "sync":
            for number in self.pages():
                self.use()
                if number + 1 == taken:
                    break
        else:
            async for number in self.pages_async():
                self.use()
                if number + 1 == taken:
                    break


@pytest.mark.parametrize(
    ("how", "taken"),
    [("sync", 3), ("sync", 2), ("async", 3), ("async", 2), ("coroutine", 1), ("future", 1)],
)
def test_what_a_timed_method_hands_back_is_timed_over_its_use(run_task, how, taken):
    args = {"how": how, "taken": taken}
    run = run_task({"scenario": {"Time.pages": args}, "runner": {"serial": {"times": 2}}})
    assert run.passed, run.workloads[0].summary.errors
    found = {each.path: each for each in run.workloads[0].summary.actions}
    assert {path: each.calls for path, each in found.items()} == {
        ("pages",): 2,
        ("pages", "fetch"): 2 * taken,
        ("use",): 2 * taken,
    }
    assert found["pages",].stats.min >= 0.029 * taken
    assert not found["pages",].stats.failed


class SlowToCopy:
    def __deepcopy__(self, memo):
        time.sleep(0.5)
        return SlowToCopy()


@context.configure(name="time_slow", order=1)
class Slow(context.Context):
    def setup(self):
        self.context["slow"] = SlowToCopy()


@scenario.configure(name="Time.reach")
class Reach(scenario.Scenario):
    def run(self):
        with atomic.ActionTimer(self, "reach"):
            self.context["slow"]


def test_a_copy_is_left_out_of_the_time_and_named_if_it_sets_the_pace(run_task):
    runner = {"serial": {"times": 2}}
    run = run_task(
        {"scenario": {"Time.reach": {}}, "contexts": {"time_slow": None}, "runner": runner}
    )
    (workload,) = run.workloads
    assert workload.summary.duration.max < 0.5
    assert workload.summary.actions[0].stats.max < 0.5
    assert "SHARED_KEYS" in workload.steps[0].bottleneck


@scenario.configure(name="Time.block")
class Block(scenario.Scenario):
    async def run(self, how: str):
        {"pause": self.sleep_between, "sleep": time.sleep}[how](0.02)


def test_the_blocking_pause_is_refused_in_async_code(run_task):
    (error,) = run_task({"scenario": {"Time.block": {"how": "pause"}}}).workloads[0].summary.errors
    assert "await self.sleep_between_async" in error.messages[0][0]


@pytest.mark.parametrize(
    "runner", [{"rps": {"rps": 200, "times": 40}}, {"constant": {"times": 40, "concurrency": 4}}]
)
def test_a_blocked_event_loop_is_named(run_task, runner):
    run = run_task({"scenario": {"Time.block": {"how": "sleep"}}, "runner": runner}, workers=1)
    assert "blocks the event loop" in run.workloads[0].steps[0].bottleneck


@scenario.configure(name="Time.threads")
class ManyThreads(scenario.Scenario):
    async def run(self):
        together = threading.Barrier(100)
        await asyncio.gather(*(asyncio.to_thread(together.wait, 30) for _ in range(100)))


def test_calls_on_threads_do_not_queue_in_the_worker(run_task):
    assert run_task({"scenario": {"Time.threads": {}}}).passed


@scenario.configure(name="Time.client")
class KeepsClient(scenario.Scenario):
    def run(self):
        with ThreadPool(1) as client:  # as many clients do, it keeps daemon threads
            client.apply(abs, [1])
            self.sleep_between(1)


def test_the_idle_threads_of_a_library_do_not_make_a_pause_work(run_task):
    assert run_task({"scenario": {"Time.client": {}}}).workloads[0].summary.idle.min >= 0.99


def test_no_request_has_to_import_anything(pacenote):
    pacenote.plugin("""
        import contextlib, sys
        from pacenote import scenario
        from pacenote import http

        @scenario.configure(name="Test.imports")
        class Imports(scenario.Scenario):
            async def run(self):
                before = set(sys.modules)
                for url in ("http://127.0.0.1:1/", "https://127.0.0.1:1/"):
                    with contextlib.suppress(http.ConnectionFailed):
                        await http.AsyncClient(cookie_jar=True).post(url, json={})
                await self.sleep_between_async(0.001)
                self.assertEqual(set(sys.modules) - before, set())
    """)
    pacenote.start({"scenario": {"Test.imports": {}}})
