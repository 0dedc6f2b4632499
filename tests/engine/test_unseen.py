"""Work that never ran, was left running, or failed with nobody looking."""

# ruff: noqa: E501 - each case is one line of a table

import textwrap

import pytest

PLUGIN = """
import asyncio, concurrent.futures as futures, subprocess, threading, time, warnings
from pathlib import Path
from pacenote import atomic, context, scenario

warnings.simplefilter("ignore")
POOL, KEPT = futures.ThreadPoolExecutor(2), []

def boom(after=0):
    time.sleep(after)
    raise KeyError("boom")

async def boom_async():
    boom()

def wrapped(function):
    return lambda self: function(self)

def beat():
    while True:
        with open("beats", "a") as file:
            file.write(".")
        time.sleep(0.01)

@context.configure(name="watch", order=1)
class Watch(context.Context):
    def setup(self):
        Path("beats").touch()

    def cleanup(self):
        before = Path("beats").read_text()
        time.sleep(0.3)
        assert before, "it never began"
        assert Path("beats").read_text() == before, "it still runs"

@scenario.configure(name="Test.it")
class It(scenario.Scenario):
"""


@pytest.fixture
def play(pacenote):
    def play(method, code, **workload):
        pacenote.plugin(PLUGIN + textwrap.indent(method.replace("; ", "\n    "), "    "))
        runner = {"constant": {"times": 4, "concurrency": 2}}
        pacenote.start({"scenario": {"Test.it": {}}, "runner": runner, **workload}, code=code)
        return pacenote.last_run().workloads[0]

    return play


SYNC, ASYNC = "def run(self):; ", "async def run(self):; "


@pytest.mark.parametrize(
    ("method", "error"),
    [
        (SYNC + "boom_async()", "NeverAwaited"),
        (ASYNC + "boom_async()", "NeverAwaited"),
        (ASYNC + "return boom_async()", "NeverAwaited"),
        (ASYNC + "self.later = [boom_async()]", "NeverAwaited"),
        (ASYNC + "self.sleep_between_async(1)", "NeverAwaited"),
        (ASYNC + "return (n for n in range(3))", "PluginError"),
        (ASYNC + "asyncio.create_task(boom_async())", "LeftRunning"),
        (ASYNC + "asyncio.gather(asyncio.sleep(9)); await asyncio.sleep(0.01)", "LeftRunning"),
        (ASYNC + "await asyncio.wait([asyncio.create_task(boom_async())])", "KeyError"),
        (ASYNC + "await asyncio.wait([asyncio.get_running_loop().run_in_executor(None, boom)])", "KeyError"),
        (ASYNC + "t = asyncio.create_task(boom_async()); await asyncio.sleep(0.01); t.cancel()", "KeyError"),
        (ASYNC + "asyncio.gather(boom_async(), boom_async()); await asyncio.sleep(0.01)", "KeyError"),
        (ASYNC + "asyncio.shield(boom_async()); await asyncio.sleep(0.01)", "KeyError"),
        (SYNC + "t = threading.Thread(target=boom); t.start(); t.join()", "KeyError"),
        (SYNC + "t = threading.Thread(target=boom_async); t.start(); t.join()", "NeverAwaited"),
        (SYNC + "begun = threading.Event(); def go():;     with atomic.ActionTimer(self, 'a'): begun.set() or time.sleep(9); threading.Thread(target=go).start(); begun.wait()", "LeftRunning"),
        (SYNC + "with futures.ThreadPoolExecutor() as pool: pool.submit(boom)", "KeyError"),
        (SYNC + "async def go(): await asyncio.wait([asyncio.create_task(boom_async())]); asyncio.run(go())", "KeyError"),
        ("@wrapped\n" + ASYNC + "await asyncio.wait([asyncio.create_task(boom_async())])", "KeyError"),
    ],
)  # fmt: skip
def test_it_fails_each_iteration(play, method, error):
    workload = play(method, 2)
    assert [(group.type, group.count) for group in workload.summary.errors] == [(error, 4)]
    assert [each.name for each in workload.criteria] == ["failure_rate"]


@pytest.mark.parametrize(
    ("method", "said"),
    [
        (SYNC + "threading.Thread(target=boom, args=[0.3]).start()", "boom"),
        (SYNC + "POOL.submit(boom, 0.3)", "boom"),
        (SYNC + "POOL.submit(time.sleep, 60)", "had not finished"),
        (ASYNC + "KEPT.append(boom_async())", "never awaited"),
        (ASYNC + "self.me, self.later = self, boom_async()", "never awaited"),
    ],
)
def test_what_shows_only_later_fails_the_workload(play, method, said):
    workload = play(method, 2, sla={"failure_rate": {"max": 100}})
    (failed,) = (each for each in workload.criteria if not each.success)
    assert failed.name == "unseen_errors"
    assert said in failed.detail


@pytest.mark.parametrize(
    "method",
    [
        ASYNC + "await asyncio.gather(boom_async(), return_exceptions=True)",
        ASYNC + "t = asyncio.create_task(boom_async()); await asyncio.wait([t]); t.exception()",
        ASYNC + "asyncio.create_task(asyncio.sleep(9)).cancel()",
        ASYNC + "boom_async().close()",
        ASYNC + "await asyncio.gather(asyncio.to_thread(boom), return_exceptions=True)",
        SYNC + "POOL.submit(boom).exception()",
        SYNC + "try: list(POOL.map(boom, [0.05, 0, 0])); except KeyError: pass",
        ASYNC + "asyncio.gather(asyncio.sleep(9)).cancel(); await asyncio.sleep(0.01)",
        SYNC + "threading.Thread(target=time.sleep, args=[60], daemon=True).start()",
        SYNC + "with futures.ProcessPoolExecutor(1) as pool: pool.submit(abs, 1).result()",
    ],
)
def test_what_was_seen_or_meant_is_no_failure(play, method):
    assert play(method, 0).summary.iterations == 4


def test_what_a_failed_iteration_leaves_is_not_counted_again(play):
    method = ASYNC + "later = boom_async(); await asyncio.gather(boom_async(), asyncio.sleep(9))"
    workload = play(method, 0, sla={"failure_rate": {"max": 100}})
    assert [(group.type, group.count) for group in workload.summary.errors] == [("KeyError", 4)]


@pytest.mark.parametrize(
    "method",
    [
        SYNC + "threading.Thread(target=beat, daemon=True).start(); time.sleep(0.2)",
        SYNC + "POOL.submit(beat); time.sleep(0.2); boom()",
        ASYNC + "await asyncio.gather(asyncio.to_thread(beat), asyncio.to_thread(boom, 0.2))",
        SYNC + "subprocess.Popen('while echo . >>beats\\ndo sleep 0.01\\ndone', shell=True); time.sleep(0.2)",
        "prepare_worker = lambda context: threading.Thread(target=beat).start()\n" + SYNC + "time.sleep(0.2)",
    ],
)  # fmt: skip
def test_nothing_that_the_load_started_runs_during_the_cleanup(play, method):
    play(method, 0, contexts={"watch": None}, sla={"failure_rate": {"max": 100}})


@pytest.mark.parametrize("ending", ["boom()", "await asyncio.sleep(9)"], ids=["error", "timeout"])
def test_the_tasks_of_an_iteration_end_with_it(play, pacenote, ending):
    method = (
        ASYNC + "async def go():;     await asyncio.sleep(0.5);     Path('late').touch(); "
        "if self.context['iteration'] > 1: return await asyncio.sleep(0.25); "
        f"asyncio.create_task(go()); await asyncio.sleep(0); {ending}"
    )
    runner = {"serial": {"times": 5, "timeout": 0.4}}
    play(method, 0, runner=runner, sla={"failure_rate": {"min": 20}})
    assert not (pacenote.folder / "late").exists()


def test_what_prepare_worker_opens_serves_the_iterations(play):
    method = (
        "@classmethod\nasync def prepare_worker(cls, context):; cls.asked = asyncio.Queue(); "
        "async def serve():;     while True: (await cls.asked.get()).set_result(1); "
        "cls.server = asyncio.create_task(serve())\n"
        + ASYNC
        + "self.asked.put_nowait(answer := asyncio.Future()); await asyncio.wait_for(answer, 30)"
    )
    play(method, 0)
