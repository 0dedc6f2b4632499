"""Whatever a plugin hands over is stored so that it can be read, or is refused there and then."""

import json
import math
import tempfile
import uuid

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacenote import context, scenario, testing, types
from pacenote._core.records import results, task
from pacenote._core.records.schedule import Ramp, Schedule
from pacenote._core.store import Store
from pacenote.errors import PacenoteError, StoreError


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def circular():
    value = []
    value += [value, value]
    return value


class Unprintable:
    def __repr__(self):
        raise RuntimeError


class Text(str):
    pass


AWKWARD = {
    "nan": lambda: math.nan,
    "infinity": lambda: -math.inf,
    "huge": lambda: 10**5000,
    "wide": lambda: 2**70,
    "surrogate": lambda: "caf\udce9",
    "bytes": lambda: b"\xff",
    "keys": lambda: {1: 1, None: 2, (1, 2): 3, math.nan: 4, "\udcff": 5},
    "numpy": lambda: [np.float32("nan"), np.int64(3), np.True_, np.eye(2), np.longdouble(1)],
    "complex": lambda: np.complex64(1j),
    "deep": lambda: nested(5000),
    "circular": circular,
    "object": Unprintable,
    "subclass": lambda: Text("text"),
    "uuid": lambda: uuid.UUID(int=1),
    "set": lambda: {1},
    "none": lambda: None,
}
anything = st.recursive(
    st.one_of(
        st.sampled_from(list(AWKWARD)).map(lambda name: AWKWARD[name]()),
        *(st.booleans(), st.integers(), st.floats(), st.text(max_size=3)),
    ),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.integers(), inner, max_size=2),
    max_leaves=3,
)


def result(**fields):
    written = task.Workload(scenario="A.b")
    return results.WorkloadResult(uuid="w", subtask=0, position=0, workload=written, **fields)


def stored(**fields):
    with tempfile.TemporaryDirectory() as home, Store(home) as store:
        store.add_task(results.TaskResult(uuid="t", status="finished"), [result()])
        store.save_workload(result(status="finished", **fields))
        return store.run("t").workloads[0]


@given(st.data())
def test_any_value_in_a_field_that_a_plugin_fills_is_read_back(data):
    def filled(record, names, **more):
        return record(**{name: data.draw(st.builds(box, anything))() for name in names}, **more)

    def box(value):  # Hypothesis would print it
        return lambda: value

    match = filled(results.Match, ["id", "name", "checksum", "how", "projects"])
    ramp = filled(Ramp, ["seconds"], start=1, end=2)
    schedule = filled(Schedule, ["times", "duration", "timeout", "warmup"], rate=[ramp])
    run = filled(results.HookRun, ["status", "event_type", "value"], started_at=1, finished_at=2)
    hook = filled(task.Hook, ["action_config", "trigger_config"], action="a", trigger="t")
    read = stored(
        resolutions=[
            filled(results.Resolution, ["spec", "note"], argument="x", type="t", matches=[match])
        ],
        steps=[results.LoadStep(schedule=schedule, started_at=1)],
        hooks=[results.HookResult(hook=hook, runs=[run])],
        criteria=[filled(results.Criterion, ["name", "success", "detail"])],
    )
    assert all(isinstance(each, str) for each in read.resolutions[0].matches[0].projects)
    assert isinstance(read.steps[0].schedule.rate[0].start, float)
    assert isinstance(read.hooks[0].runs[0].status, str)


def test_values_keep_their_meaning():
    schedule = Schedule(times=np.int64(5), rate=(Ramp(np.float64(2), 1, np.int8(3)),))
    verdicts = [np.True_, np.False_, "no", None]
    read = stored(
        steps=[results.LoadStep(schedule=schedule, started_at=1)],
        criteria=[results.Criterion(name="c", success=each, detail=7) for each in verdicts],
        conclusion=np.float64(2.5),
    )
    (ramp,) = read.steps[0].schedule.rate
    assert (read.steps[0].schedule.times, ramp.seconds, ramp.start, ramp.end) == (5, 2, 1, 3)
    assert [each.success for each in read.criteria] == [True, False, False, False]
    assert (read.criteria[0].detail, read.conclusion) == ("7", "2.5")


@pytest.mark.parametrize(
    "fields", [{"criteria": ["passed"]}, {"started_at": math.nan}, {"cleanup_seconds": "long"}]
)
def test_a_record_that_could_not_be_read_is_not_written(home, fields):
    with Store(home) as store:
        store.add_task(results.TaskResult(uuid="t"), [result(conclusion="before")])
        with pytest.raises(StoreError, match=f"cannot be stored.*{next(iter(fields))}"):
            store.save_workload(result(**fields))
        assert store.run("t").workloads[0].conclusion == "before"


@context.configure(name="numbered_tenants", order=1)
class NumberedTenants(context.Context):
    def setup(self):
        self.context["tenants"] = {0: {"id": 0}, 1: {"id": 1, "name": 2024}}
        self.context["users"] = [{"tenant_id": 0}, {"tenant_id": 1}]
        self.context["user_choice_method"] = "round_robin"


@types.configure(name="numbered_room")
class Room(types.Lookup):
    def listing(self, view, query):
        return [{"id": np.int64(10 + owner), "name": 101, "owner": owner} for owner in (0, 1)]

    def candidate(self, record):
        return types.Candidate(id=record["id"], name=record["name"], owner=record["owner"])


@scenario.configure(name="Numbered.enter")
class Enter(scenario.Scenario):
    def run(self, room):
        assert (type(room), room) == (int, 10 + self.context["tenant"]["id"])


def test_projects_and_records_may_have_numbers_for_ids_and_names(run_task, pacenote):
    args = {"room": {"$resource": {"numbered_room": "101"}}}
    runner = {"serial": {"times": 2}}
    contexts = {"numbered_tenants": None}
    run = run_task({"scenario": {"Numbered.enter": args}, "contexts": contexts, "runner": runner})
    assert run.passed
    assert [(m.id, m.name, m.projects) for m in run.workloads[0].resolutions[0].matches] == [
        ("10", "101", ("0",)),
        ("11", "101", ("2024",)),
    ]
    pacenote("task", "trends", "--out", "trends.html")


def test_a_failure_names_projects_that_have_numbers_for_ids():
    with pytest.raises(PacenoteError, match="For the projects 0, 1: No resource matches"):
        testing.resolve(Room, "102", context=testing.projects(0, 1))


def test_what_is_reported_must_be_a_match():
    @types.configure(name="reports_text")
    class ReportsText(types.ResourceType):
        def pre_process(self, *, resource_spec, config, output_type):
            self.report("found it")

    with pytest.raises(PacenoteError, match="takes Match records, not a str"):
        testing.resolve(ReportsText, "x")


def chart(value):
    return {"title": "t", "chart_plugin": "Lines", "data": [["series", value]]}


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("huge", r"data\[0\]\[1\] is an integer of more than 308 digits"),
        ("deep", "nested more than 100 deep"),
        ("circular", "holds itself"),
        ("object", r"data\[0\]\[1\] is a Unprintable"),
        ("complex", "is a complex"),
    ],
)
def test_an_output_that_no_report_could_show_is_refused_when_added(name, said):
    with pytest.raises(PacenoteError, match=said):
        scenario.Scenario().add_output(additive=chart(AWKWARD[name]()))


@types.configure(name="awkward")
class Awkward(types.ResourceType):
    def pre_process(self, *, resource_spec, config, output_type):
        for make in AWKWARD.values():
            fields = ("id", "name", "checksum", "how", "projects")
            self.report(types.Match(**{field: make() for field in fields}), note=make())
        return 1


@scenario.configure(name="Awkward.charts")
class Charts(scenario.Scenario):
    def run(self, x):
        for name in AWKWARD.keys() - {"huge", "deep", "circular", "object", "complex"}:
            self.add_output(additive=chart(AWKWARD[name]()), complete=chart(AWKWARD[name]()))


@context.configure(name="awkward_actions", order=1)
class AwkwardActions(context.Context):
    def setup(self):
        # Plugins written for Rally add to this list themselves.
        times = {"started_at": np.float64(1), "finished_at": np.float64(3)}
        self._atomic_actions.append({"name": "by hand", "children": [], **times})
        for make in AWKWARD.values():
            self._atomic_actions += [make(), dict.fromkeys([*times, "name", "children"], make())]


def test_a_run_full_of_awkward_values_passes_and_every_command_reads_it(run_task, pacenote):
    args = {"x": {"$resource": {"awkward": "x"}}}
    run = run_task({"scenario": {"Awkward.charts": args}, "contexts": {"awkward_actions": None}})
    assert run.passed, run.workloads[0].criteria
    assert run.workloads[0].contexts[0].setup.actions[0]["finished_at"] == 3
    for command in ("detailed", "results", "sla-check", "report"):
        pacenote("task", command, run.uuid)
    pacenote("task", "report", run.uuid, "--json", "--out", "run.json")
    pacenote("task", "delete", pacenote.last_run().uuid)
    pacenote("task", "import", "run.json")
    pacenote("task", "trends", "--out", "trends.html")


def test_a_time_that_is_no_number_stops_its_task_and_spoils_no_report(pacenote):
    pacenote.plugin("""
        import time
        from pacenote import scenario

        @scenario.configure(name="Endless.action")
        class Endless(scenario.Scenario):
            def run(self):
                times = {"started_at": float("-inf"), "finished_at": time.time() - 1}
                self._atomic_actions.append({"name": "by hand", "children": [], **times})
    """)
    assert pacenote.start({"scenario": {"Endless.action": {}}}, code=None).returncode
    assert not pacenote.last_run().passed
    pacenote("task", "report")
    pacenote("task", "trends")


@pytest.mark.parametrize("value", ["object()", "10**5000", r"'\udcff'"])
def test_platform_data_that_cannot_be_stored_is_refused_and_the_platform_destroyed(pacenote, value):
    pacenote.plugin(f"""
        from pathlib import Path
        from pacenote import platform

        @platform.configure("existing", "odd")
        class Odd(platform.Platform):
            def create(self):
                return {{"session": {value}}}, None

            def destroy(self):
                Path("destroyed").touch()
    """)
    spec = pacenote.write("spec.json", {"odd": {}})
    refused = pacenote("env", "create", "--name", "odd", "--spec", spec, code=1)
    assert "platforms.odd.data.session" in refused.stderr
    assert (pacenote.folder / "destroyed").exists()
    assert json.loads(pacenote("env", "list", "--json").stdout) == []
