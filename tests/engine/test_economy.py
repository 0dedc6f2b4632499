"""What a run spares itself must not change what it does."""

import contextvars
import os
import shutil
import threading

import pytest

from pacenote import scenario
from pacenote._core.store import Store
from pacenote.context import map_parallel

CORES = len(os.sched_getaffinity(0))


@scenario.configure(name="Economy.waits")
class Waits(scenario.Scenario):
    @classmethod
    def concurrency_per_worker(cls):
        return 4

    def run(self):
        self.sleep_between(0.01)


@pytest.mark.parametrize(
    ("concurrency", "asked", "workers"), [(4, None, 1), (5, None, min(2, CORES)), (4, 3, 3)]
)
def test_a_scenario_that_waits_gets_fewer_workers(run_task, concurrency, asked, workers):
    runner = {"constant": {"times": 130, "concurrency": concurrency}}
    run = run_task({"scenario": {"Economy.waits": {}}, "runner": runner}, workers=asked)
    assert [step.workers for step in run.workloads[0].steps] == [workers]
    assert sorted(run.samples(0).column("number")) == list(range(1, 131))


def test_the_one_file_holds_a_run_once_its_command_has_ended(pacenote, tmp_path):
    pacenote.start({"scenario": {"Dummy.dummy": {}}})
    (tmp_path / "copy").mkdir()
    shutil.copy(pacenote.home / "results.sqlite", tmp_path / "copy")
    with Store(tmp_path / "copy") as store:
        assert [task.passed for task in store.tasks()] == [True]


def test_a_forked_child_makes_other_names_than_its_parent(pacenote):
    pacenote.plugin("""
        import os
        from pacenote import scenario

        @scenario.configure(name="Test.names")
        class Names(scenario.Scenario):
            def run(self):
                child = os.fork()
                with open("names", "a") as file:
                    print(self.generate_random_name(), file=file)
                if child:
                    os.waitpid(child, 0)
    """)
    pacenote.start({"scenario": {"Test.names": {}}})
    assert len(set((pacenote.folder / "names").read_text().split())) == 2


def test_parallel_calls_reuse_threads_but_not_their_variables():
    variable = contextvars.ContextVar("variable", default="caller's")
    together = threading.Barrier(3)

    def call(_):
        together.wait(30)
        found = variable.get()
        variable.set("a call's")
        return threading.current_thread(), found

    first, second = (dict(map_parallel(call, range(3))) for _ in range(2))
    assert first.keys() == second.keys()
    assert set(second.values()) == {"caller's"}


def test_parallel_calls_nest():
    def table(row):
        return map_parallel(lambda column: row * column, range(5), 2)

    assert map_parallel(table, range(30), 4) == [[r * c for c in range(5)] for r in range(30)]
