"""Every kind of plugin may be async, has a deadline, and yields to an abort."""

import json
import signal

import pytest

PLUGINS = """
    import asyncio, os, time
    from pacenote import context, exporter, hook, platform, runner, scenario, sla, validation

    async def visit(place):
        await asyncio.sleep(0)
        with open("visits", "a") as file:
            print(place, file=file)
        if os.environ.get("FAIL") == place:
            raise RuntimeError(f"{place} failed")
        while os.environ.get("BLOCK") == place:
            time.sleep(0.05)

    @platform.configure(name="existing", platform="shed")
    class Shed(platform.Platform):
        async def create(self):
            await visit("create")
            return {"door": 1}, {}
        async def check_health(self):
            await visit("health")
            return {"available": True}
        async def destroy(self):
            await visit("destroy")
        @classmethod
        async def create_spec_from_sys_environ(cls, variables):
            return {"available": True, "spec": {}}

    @validation.configure(name="visiting")
    class Visiting(validation.Validator):
        async def validate(self, *args):
            await visit("validate")

    @context.configure(name="visiting", order=1)
    class Context(context.Context):
        async def setup(self):
            await visit("setup")
        async def cleanup(self):
            await visit("cleanup")

    @validation.add("visiting")
    @scenario.configure(name="Shed.wait", platform="shed")
    class Wait(scenario.Scenario):
        @classmethod
        async def prepare_worker(cls, context):
            await visit("prepare")
        def run(self, seconds=0.05, note=""):
            time.sleep(seconds)

    @runner.configure(name="plain")
    class Plain(runner.ScenarioRunner):
        CONFIG_SCHEMA = {"type": "object", "additionalProperties": False}
        async def schedule(self):
            await visit("schedule")
            return runner.Schedule(times=2)

    @runner.configure(name="twice")
    class Twice(runner.ScenarioRunner):
        async def schedules(self):
            step = yield runner.Schedule(times=1)
            await visit("next")
            yield runner.Schedule(times=step.finished)

    @sla.configure(name="visiting")
    class Criterion(sla.SLA):
        async def add_iteration(self, iteration):
            await visit("add")
        async def finish(self, samples):
            await visit("finish")
        async def details(self):
            return "fine"

    @hook.configure(name="visiting")
    class Action(hook.HookAction):
        async def run(self):
            await visit("action")

    @hook.configure(name="first")
    class First(hook.HookTrigger):
        async def get_listening_event(self):
            return "iteration"
        async def on_event(self, event_type, value=None):
            await visit("trigger")
            return value == 1 and super().on_event(event_type, value)

    @exporter.configure("whole")
    class Whole(exporter.TaskExporter):
        async def generate(self):
            await visit("export")
            return {"print": "whole"}

    @exporter.configure("pieces")
    class Pieces(exporter.StreamingExporter):
        async def stream(self, runs):
            await visit("export")
            yield "pieces"
"""
TASK = {
    "scenario": {"Shed.wait": {}},
    "contexts": {"visiting": None},
    "runner": {"twice": {}},
    "sla": {"visiting": None},
    "hooks": [{"action": {"visiting": None}, "trigger": {"first": None}}],
}
PLACES = [
    *("validate", "create", "health", "setup", "prepare", "trigger", "action", "add", "next"),
    *("cleanup", "finish", "destroy"),
]


@pytest.fixture
def visits(pacenote):
    pacenote.plugin(PLUGINS)
    (file := pacenote.folder / "visits").touch()
    return lambda: file.read_text().split()


def assert_undone(visits, place):
    assert ("destroy" in visits()) == (place not in ("validate", "create"))
    assert ("cleanup" in visits()) == ("setup" in visits())


def test_each_async_method_runs(pacenote, visits):
    pacenote.start(TASK)
    assert set(visits()) == set(PLACES)
    assert (visits().count("create"), visits().count("destroy"), visits()[-1]) == (1, 1, "destroy")
    for name in ("whole", "pieces"):
        assert pacenote("task", "export", "--type", name).stdout.strip() == name


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("how", ["FAIL", "BLOCK"])
def test_one_that_fails_or_passes_its_deadline_fails_the_task(pacenote, visits, how, place):
    seconds = 2 if how == "BLOCK" else 60
    limits = "".join(f"{name}_timeout = {seconds}\n" for name in ("plugin", "context", "hook"))
    pacenote.write(pacenote.home / "pacenote.conf", f"[DEFAULT]\n{limits}")
    done = pacenote.start(TASK, env={how: place}, code=None)
    assert done.returncode not in (0, None), done.output
    assert (f"{place} failed" if how == "FAIL" else "_timeout gives it longer") in done.output
    assert "Traceback" not in done.output
    assert not pacenote.last_run().passed
    assert_undone(visits, place)


@pytest.mark.parametrize("place", [each for each in PLACES if each not in ("cleanup", "destroy")])
def test_one_that_blocks_yields_to_an_abort(pacenote, visits, monkeypatch, place):
    monkeypatch.setenv("BLOCK", place)
    run = pacenote.spawn("task", "start", pacenote.write("task.json", TASK))
    pacenote.wait_until(lambda: place in visits())
    run.terminate()
    assert run.wait(60) == 128 + signal.SIGTERM, run.stdout.read()
    assert not pacenote.last_run().passed
    assert_undone(visits, place)


@pytest.mark.parametrize("command", ["validate", "resolve"])
def test_a_check_creates_no_platform(pacenote, visits, command):
    done = pacenote("task", command, pacenote.write("task.json", TASK))
    assert "not checked against the platform 'shed'" in done.stderr
    missing = {"scenario": {"Shed.wait": {"note": {"$resource": {"file": "gone.txt"}}}}}
    done = pacenote("task", command, pacenote.write("task.json", missing), code=114)
    assert "gone.txt" in done.stderr
    assert "create" not in visits()


def test_a_stored_env_outlives_its_tasks(pacenote, visits):
    pacenote("env", "create", "--name", "shed", "--spec", pacenote.write("env.json", {"shed": {}}))
    pacenote.start(TASK)
    assert (visits().count("create"), visits().count("destroy")) == (1, 0)


@pytest.mark.parametrize("name", ["plain", "twice"])
def test_timeout_and_warmup_work_under_any_runner(pacenote, visits, name):
    runner = {name: {"timeout": 0.2, "warmup": {"times": 1}}}
    pacenote.start({"scenario": {"Shed.wait": {"seconds": 30}}, "runner": runner}, code=2)
    (workload,) = pacenote.last_run().workloads
    assert [(group.type, group.count) for group in workload.summary.errors] == [("Timeout", 2)]
    assert (workload.steps[0].schedule.warmup, workload.steps[0].failed) == (True, 1)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("{'times': 1}", "not a Schedule"),
        ("runner.Schedule(times=1.5)", "times"),
        ("runner.Schedule(duration=float('nan'))", "nan"),
        ("runner.Schedule(times=1, concurrency=0)", "below 1"),
    ],
)
def test_a_schedule_is_checked_when_the_runner_gives_it(pacenote, given, said):
    pacenote.plugin(f"""
        from pacenote import runner

        @runner.configure(name="odd")
        class Odd(runner.ScenarioRunner):
            def schedule(self):
                return {given}
    """)
    done = pacenote.start({"scenario": {"Dummy.dummy": {}}, "runner": {"odd": {}}}, code=114)
    assert said in done.stderr


@pytest.mark.parametrize(
    ("body", "said"), [("yield", "setup() contains 'yield'"), ("asyncio.sleep(0)", "never awaited")]
)
def test_a_call_that_does_not_do_its_work_fails(pacenote, body, said):
    pacenote.plugin(f"""
        import asyncio
        from pacenote import context

        @context.configure(name="fixture", order=1)
        class Fixture(context.Context):
            def setup(self):
                {body}
    """)
    done = pacenote.start({"scenario": {"Dummy.dummy": {}}, "contexts": {"fixture": None}}, code=2)
    assert said in done.stdout


@pytest.mark.parametrize("required", [True, False])
@pytest.mark.parametrize(
    ("command", "at", "said"), [("false", 1, "failed in 1 of 1 runs"), ("true", 99, "never fired")]
)
def test_a_hook_must_fire_and_succeed_unless_it_is_optional(pacenote, command, at, said, required):
    trigger = {"name": "event", "args": {"unit": "iteration", "at": [at]}}
    hook = {"name": "sys_call", "args": command, "trigger": trigger}
    task = {"Dummy.dummy": [{"hooks": [hook if required else {**hook, "required": False}]}]}
    assert (said in pacenote.start(task, code=2 * required).stdout) == required
    pacenote("task", "restart", code=2 * required)
    (stored,) = json.loads(pacenote("task", "report", "--json").stdout)["tasks"]
    assert stored["pass_sla"] != required
