"""Every kind of plugin declares its config by annotation, and takes ``$resource`` in it."""

from typing import Annotated, TypedDict

import pytest

from pacenote import api, context, hook, platform, runner, scenario, sla, testing, types
from pacenote.errors import InvalidInput, InvalidWorkload, PacenoteError
from pacenote.typeutils import Field

seen = {}


class Size(TypedDict):
    """:param size: how large it is"""

    size: Annotated[int, Field(ge=1)]
    colour: str


@types.configure(name="configs_value")
class Value(types.ResourceType):
    def pre_process(self, *, resource_spec, config, output_type):
        return self._context.get("stored", 0) if resource_spec == "stored" else resource_spec

    def preview(self, *, resource_spec, config, output_type):
        return None if resource_spec == "stored" else resource_spec


@types.configure(name="configs_each")
class Each(types.ResourceType):
    def pre_process(self, *, resource_spec, config, output_type):
        return types.DeferredResource()


@context.configure(name="configs_store", order=1)
class Store(context.Context):
    def setup(self):
        seen["set up"] = self.context["stored"] = 4


class Sized:
    config: Size
    DEFAULT_CONFIG = {"colour": "red"}

    @classmethod
    def check_config(cls, config):
        if config["size"] == 13:
            raise PacenoteError("That is unlucky.")


@runner.configure(name="configs_runner")
class Runner(Sized, runner.ScenarioRunner):
    def schedule(self):
        seen["runner"] = self.config
        return runner.Schedule(times=self.config["size"])


@sla.configure(name="configs_sla")
class Criterion(Sized, sla.SLA):
    def add_batch(self, batch):
        seen["sla"] = self.config

    def details(self):
        return ""


@hook.configure(name="configs_action")
class Action(Sized, hook.HookAction):
    def run(self):
        seen["action"] = self.config


@hook.configure(name="configs_trigger")
class Trigger(Sized, hook.HookTrigger):
    def get_listening_event(self):
        seen["trigger"] = self.config
        return "iteration"


@platform.configure(name="existing", platform="configs")
class Place(Sized, platform.Platform):
    def create(self):
        return self.config, None


@scenario.configure(name="Configs.planned")
class Planned(scenario.Scenario):
    def run(self, planned: int | None = None):
        assert planned in (None, self.context["planned_iterations"])


def value(spec):
    return {"$resource": {"configs_value": spec}}


def workload(planned=None, **sizes):
    runner, sla, action, trigger = ({"size": sizes.get(name, 1)} for name in PLACES)
    return {
        "scenario": {"Configs.planned": {"planned": planned}},
        "contexts": {"configs_store": {}},
        "runner": {"configs_runner": runner},
        "sla": {"configs_sla": sla},
        "hooks": [{"action": {"configs_action": action}, "trigger": {"configs_trigger": trigger}}],
    }


PLACES = ("runner", "sla", "action", "trigger")


@pytest.fixture(autouse=True)
def nothing_seen():
    seen.clear()


@pytest.mark.parametrize("size", [4, value(4), value("stored")])
def test_each_gets_its_value_and_its_defaults(run_task, size):
    run = run_task(workload(4, **dict.fromkeys(PLACES, size)))
    assert run.passed, run.workloads[0].criteria
    assert run.workloads[0].summary.iterations == 4
    assert [seen[place] for place in PLACES] == [{"size": 4, "colour": "red"}] * 4
    assert {each.argument for each in run.workloads[0].resolutions} == (
        set()
        if size == 4
        else {"runner.size", "sla.configs_sla.size"}
        | {"hooks[0].action.size", "hooks[0].trigger.size"}
    )


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("size", "message"),
    [(0, "found 0"), (value(0), "does not fit"), (13, "unlucky"), (value(13), "unlucky")],
)
def test_a_mistake_is_refused_before_anything_is_set_up(run_task, place, size, message):
    with pytest.raises(InvalidWorkload, match=f"(?s){place}.*{message}"):
        run_task(workload(**{place: size}))
    assert "set up" not in seen


@pytest.mark.parametrize("place", PLACES)
def test_a_value_for_each_iteration_is_refused(run_task, place):
    run = run_task(workload(**{place: {"$resource": {"configs_each": None}}}))
    assert not run.passed
    assert "is set up only once" in run.workloads[0].error.message


def test_the_built_in_ones_take_resources_too(run_task):
    run = run_task(
        {
            "scenario": {"Dummy.dummy": {"sleep": 0.01}},
            "runner": {"constant": {"times": value(3), "timeout": value(30)}},
            "sla": {"max_avg_duration": value(0.001), "max_percentiles": {"p97": value(60)}},
        }
    )
    (result,) = run.workloads
    assert (result.summary.iterations, result.steps[0].schedule.timeout) == (3, 30)
    assert [each.name for each in result.criteria if not each.success] == ["max_avg_duration"]


@pytest.mark.parametrize(
    ("config", "message"),
    [({"times": value(1), "concurrency": 2}, "cannot be reached"), ({"timeout": value(-1)}, "fit")],
)
def test_a_runner_refuses_a_resolved_config_in_the_preview(config, message):
    subtask = {"title": "t", "scenario": {"Dummy.dummy": {}}, "runner": {"constant": config}}
    with pytest.raises(InvalidWorkload, match=message):
        api.check_task({"version": 2, "title": "t", "subtasks": [subtask]})


def test_a_platforms_spec():
    with testing.contexts(env={"configs": {"size": value(2)}}) as found:
        assert found["env"]["platforms"] == {"configs": {"size": 2, "colour": "red"}}
    refused = pytest.raises(InvalidInput, match=r"configs\.size.*does not fit")
    with refused, testing.contexts(env={"configs": {"size": value(0)}}):
        pass


def test_a_json_schema_still_holds_beside_a_vague_annotation(run_task):
    @sla.configure(name="configs_old")
    class Old(Criterion):
        config: dict
        CONFIG_SCHEMA = {"type": "object", "properties": {"size": {"maximum": 2}}}

    for size in (3, value(3)):
        with pytest.raises(InvalidWorkload, match="found 3"):
            run_task({"scenario": {"Dummy.dummy": {}}, "sla": {"configs_old": {"size": size}}})


def test_the_reference_shows_an_annotated_config(pacenote):
    pacenote.plugin('''
        from typing import TypedDict
        from pacenote import sla

        class Config(TypedDict):
            """:param most: how many there may be"""
            most: int

        @sla.configure(name="few")
        class Few(sla.SLA):
            config: Config
            DEFAULT_CONFIG = {"most": 77}
    ''')
    shown = pacenote("plugin", "show", "few").stdout
    assert "how many there may be" in shown
    assert "77" in shown


def test_a_stored_env_keeps_its_declared_secrets_and_its_resolved_values(pacenote):
    pacenote.plugin("""
        from typing import Annotated, TypedDict
        from pacenote import platform, types
        from pacenote.typeutils import Field

        class Spec(TypedDict):
            word: Annotated[str, Field(secret=True)]
            phrase: str
            motto: Annotated[str, types.Convert("file")]

        @platform.configure(name="existing", platform="vault")
        class Vault(platform.Platform):
            config: Spec

            def create(self):
                return self.config, None

            def check_health(self):
                return {"available": False, "message": f"Refused {list(self.config.values())}"}
    """)
    pacenote.write("specs/motto.txt", "flat out")
    spec = pacenote.write(
        "specs/env.yaml",
        "vault: {word: quince-81, phrase: {$resource: {secret: {env: PHRASE}}}, motto: motto.txt}",
    )
    pacenote("env", "create", "--name", "v", "--spec", spec, env={"PHRASE": "medlar-27"})
    for _ in range(2):
        for shown in (pacenote("env", "show", "--json"), pacenote("env", "check", code=1)):
            assert "flat out" in shown.output
            assert "quince-81" not in shown.output
            assert "medlar-27" not in shown.output
        pacenote("deployment", "recreate")
