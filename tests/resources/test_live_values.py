"""Objects that are opened once in each worker, shared by its iterations, and closed."""

import signal

import pytest

PLUGINS = """
    import asyncio, os, sqlite3, threading, time
    from pacenote import context, scenario, types

    def log(event, thing=None):
        with open("log", "a") as file:
            file.write(f"{os.getpid()} {event} {id(thing)}\\n")

    def place():
        return asyncio._get_running_loop()

    class Link:
        def __init__(self, fault=""):
            self.place, self.fault = place(), fault
            log("open", self)

        def __await__(self):  # as asyncpg's pools have it
            yield from asyncio.sleep(0).__await__()
            return self

        def close(self):
            assert self.place is place()
            log("close", self)
            if self.fault == "close":
                raise OSError("it is stuck")

    class Plain(types.PerWorker):
        def __init__(self, fault):
            self.fault = fault

        def open(self):
            if self.fault == "open":
                try:
                    os.mkdir("first")
                except FileExistsError:
                    raise OSError("too many clients") from None
            return None if self.fault == "nothing" else Link(self.fault)

    class Async(types.PerWorker):
        async def open(self):
            await asyncio.sleep(0.3)
            return Link()

        async def close(self, value):
            value.close()

    @types.configure(name="link")
    class Links(types.ResourceType):
        def pre_process(self, *, resource_spec: str, config, output_type):
            return Async() if resource_spec == "async" else Plain(resource_spec)

    @context.configure(name="service", order=1)
    class Service(context.Context):
        def setup(self): ...

        def cleanup(self):
            log("cleanup")

    @scenario.configure(name="Link.use")
    class Use(scenario.Scenario):
        def run(self, link, sleep: float = 0):
            log("use", link)
            time.sleep(sleep)

    @scenario.configure(name="Link.use_async")
    class UseAsync(scenario.Scenario):
        async def run(self, link):
            assert link.place is place()
            log("use", link)

    @context.configure(name="linked_user", order=2)
    class LinkedUser(context.Context):
        def setup(self):
            self.context["users"] = [{"id": 1, "links": (Plain(""),)}]

    @scenario.configure(name="Link.of_user")
    class OfUser(scenario.Scenario):
        def run(self):
            log("use", self.context["user"]["links"][0])

    @scenario.configure(name="Link.prepared")
    class Prepared(scenario.Scenario):
        @classmethod
        def prepare_worker(cls, context):
            database = sqlite3.connect(":memory:", check_same_thread=False)
            context["own"] = {"links": [Link()], "database": database}

        def run(self):
            log("use", self.context["own"]["links"].pop())
            self.context["own"]["database"].execute("select 1")

    @scenario.configure(name="Link.prepared_async")
    class PreparedAsync(scenario.Scenario):
        link = None

        @classmethod
        async def prepare_worker(cls, context):
            cls.link = cls.link or Link()

        async def run(self):
            assert self.link.place is place()
            log("use", self.link)
"""


@pytest.fixture(autouse=True)
def plugins(pacenote):
    pacenote.plugin(PLUGINS)


def workload(name, spec=None, runner=None, **args):
    if spec is not None:
        args["link"] = {"$resource": {"link": spec}}
    runner = runner or {"times": 20, "concurrency": 4, "warmup": {"times": 4}}
    return {"scenario": {name: args}, "runner": {"constant": runner}, "contexts": {"service": {}}}


def lives(pacenote):
    """What happened to each object, without repeats; and the last event of all."""
    lines = [line.split() for line in (pacenote.folder / "log").read_text().splitlines()]
    events = {}
    for worker, event, thing in lines:
        if event != "cleanup" and events.setdefault((worker, thing), [])[-1:] != [event]:
            events[worker, thing].append(event)
    return sorted(events.values()), lines[-1][1]


@pytest.mark.parametrize(
    ("name", "spec"),
    [
        ("Link.use", ""),
        ("Link.use", "async"),
        ("Link.use_async", ""),
        ("Link.use_async", "async"),
        ("Link.prepared", None),
        ("Link.prepared_async", None),
    ],
)
def test_each_worker_opens_one_and_closes_it_before_the_cleanup(pacenote, name, spec):
    subtask = {"title": "t", "workloads": [workload(name, spec)] * 2}
    pacenote.start({"version": 2, "title": "t", "subtasks": [subtask]}, "--workers", 2)
    assert lives(pacenote) == ([["open", "use", "close"]] * 4, "cleanup")


def test_a_context_may_store_one(pacenote):
    task = workload("Link.of_user")
    task["contexts"]["linked_user"] = {}
    pacenote.start(task, "--workers", 2)
    assert lives(pacenote) == ([["open", "use", "close"]] * 2, "cleanup")


def test_it_is_closed_though_an_iteration_hangs(pacenote):
    pacenote.start(workload("Link.use", "", {"times": 1, "timeout": 0.1}, sleep=600), code=2)
    assert lives(pacenote) == ([["open", "use", "close"]], "cleanup")


def test_it_is_closed_after_an_abort(pacenote):
    task = pacenote.write("task.json", workload("Link.use", "", {"times": 10**6}, sleep=0.01))
    process = pacenote.spawn("task", "start", task)
    log = pacenote.folder / "log"
    pacenote.wait_until(lambda: log.exists() and " use " in log.read_text())
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    assert lives(pacenote) == ([["open", "use", "close"]], "cleanup")


def test_one_worker_closes_its_own_if_another_cannot_open(pacenote):
    pacenote.start(workload("Link.use", "open"), "--workers", 2, code=None)
    error = pacenote.last_run().workloads[0].error
    assert "Plain.open() failed: OSError: too many clients" in error.message
    assert lives(pacenote) == ([["open", "close"]], "cleanup")


@pytest.mark.parametrize(
    ("spec", "answer"),
    [
        ("close", "Cannot close the worker's Link: OSError: it is stuck"),
        ("nothing", "Plain.open() returned nothing"),
    ],
)
def test_a_fault_fails_the_workload(pacenote, spec, answer):
    assert pacenote.start(workload("Link.use", spec), code=None).returncode
    assert answer in pacenote.last_run().workloads[0].error.message
