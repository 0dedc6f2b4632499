"""A scenario runs a runner itself, and reads its queues."""

import json

import pytest

PLUGINS = """
    import asyncio, json, pathlib, threading, time
    from rally.task import atomic, runner, scenario, types

    @types.convert(text={"type": "file"})
    @scenario.configure(name="Inner.work")
    class Work(scenario.Scenario):
        def run(self, seen, text="abc", hang=0):
            seen.append(text)
            assert seen == ["abc"]
            with atomic.ActionTimer(self, "work"):
                time.sleep(hang)
            self.sleep_between(0.01)
            assert self.context["iteration"] != 2, "the second"

    @scenario.configure(name="Inner.awaited")
    class Awaited(scenario.Scenario):
        async def run(self):
            await asyncio.sleep(0.01)

    @runner.configure(name="thrice")
    class Thrice(runner.ScenarioRunner):
        def _run_scenario(self, cls, method_name, context, args):
            for index in range(3):
                own = runner._get_scenario_context(index, context)
                self._send_result(runner._run_scenario_once(cls, method_name, own, args, None))
            self._flush_results()

    @scenario.configure(name="Outer.run")
    class Outer(scenario.Scenario):
        def run(self, config, name, args, stop_at=0):
            inner = runner.ScenarioRunner.get(config["type"])(task=self.task, config=config)

            def watch():
                while len(inner.event_queue) < stop_at:
                    time.sleep(0.005)
                inner.abort()

            if stop_at:
                threading.Thread(target=watch).start()
            inner.run(name, self.context, args)
            results = [each for batch in inner.result_queue for each in batch]
            with open("seen.jsonl", "a") as file:
                print(json.dumps([results, list(inner.event_queue)]), file=file)
"""


def outer(config, name="Inner.work", stop_at=0, **args):
    args = {"seen": [], **args} if name == "Inner.work" else args
    return {"args": {"config": config, "name": name, "args": args, "stop_at": stop_at}}


@pytest.fixture
def run(pacenote):
    pacenote.plugin(PLUGINS)

    def run(*workloads):
        pacenote.start({"Outer.run": workloads})
        return [json.loads(line) for line in (pacenote.folder / "seen.jsonl").open()]

    return run


def test_each_kind_of_runner_gives_results_and_events(pacenote, run):
    pacenote.write("text.txt", "abc")
    configs = [
        {"type": "serial", "times": 3},
        {"type": "constant", "times": 3, "concurrency": 2},
        {"type": "rps", "times": 3, "rps": 100},
        {"type": "thrice"},
    ]
    workloads = [outer(config, text="text.txt") for config in configs]
    seen = run(*workloads, {**workloads[-1], "runner": {"type": "thrice"}})
    assert [each.summary.iterations for each in pacenote.last_run().workloads] == [1, 1, 1, 1, 3]
    assert len(seen) == 7
    for results, events in seen:
        assert sorted(each["value"] for each in events) == [1, 2, 3]
        errors = sorted(each["error"][:2] for each in results)
        assert errors == [[], [], ["AssertionError", "the second"]]
        assert all(each["atomic_actions"][0]["name"] == "work" for each in results)
        assert all(each["idle_duration"] >= 0.01 and each["duration"] > 0 for each in results)


def test_a_timeout_an_abort_and_an_async_scenario(run):
    (timed_out, _), (aborted, started), (awaited, _) = run(
        outer({"type": "constant", "times": 1, "timeout": 0.05}, hang=600),
        outer({"type": "constant_for_duration", "duration": 600}, stop_at=2),
        outer({"type": "constant", "times": 4, "concurrency": 2}, "Inner.awaited"),
    )
    assert [each["error"][0] for each in timed_out] == ["Timeout"]
    assert len(aborted) == len(started) >= 2
    assert [each["error"] for each in awaited] == [[]] * 4
