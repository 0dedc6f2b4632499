"""Two platforms use the same names, and each workload gets those of its own scenario."""

from typing import Annotated

import pytest

from pacenote import api, context, ledger, scenario, sla, testing, types, validation
from pacenote.errors import InvalidWorkload, PluginError

events = []


def make_platform(platform):
    @context.configure(name="harbour", platform=platform, order=1)
    class Harbour(context.Context):
        PROVIDES = ()

        def setup(self):
            self.context["harbour"] = platform
            self.ledger.confirm(self.ledger.intend("berth"), "1")

    @ledger.configure(name="berth", platform=platform)
    class Berth(ledger.ResourceKind):
        def delete(self, entry):
            events.append(f"{platform} deletes {entry.kind} {entry.id}")

    @types.configure(name="vessel", platform=platform)
    class Vessel(types.ResourceType):
        def pre_process(self, *, resource_spec: str, config, output_type):
            return self._cache.setdefault(resource_spec, platform)

    @validation.configure(name="seaworthy", platform=platform)
    class Seaworthy(validation.Validator):
        def validate(self, context, config, plugin_cls, plugin_cfg):
            events.append(f"{platform} validates")

    @validation.add("seaworthy")
    @validation.add("required_contexts", contexts=["harbour"])
    @scenario.configure(name=f"Sail.{platform}", platform=platform)
    class Sail(scenario.Scenario):
        def run(self, bound: Annotated[str, types.Convert("vessel")], free: str, theirs=None):
            assert bound == free == self.context["harbour"] == platform
            assert theirs != platform
            self.ledger.confirm(self.ledger.intend("berth"), "2")
            self.ledger.confirm(self.ledger.intend("berth"), "3")
            self.ledger.forget_id("berth", "3")

    return Harbour, Berth, Vessel, Seaworthy, Sail


@pytest.fixture(autouse=True)
def two_platforms():
    events.clear()
    made = [*make_platform("north"), *make_platform("south")]
    yield
    for cls in made:
        cls.unregister()


def workload(platform, contexts=("harbour",), **more):
    args = {"bound": "a", "free": {"$resource": {"vessel": "a"}}, **more}
    return {"scenario": {f"Sail.{platform}": args}, "contexts": dict.fromkeys(contexts)}


@pytest.mark.parametrize(("platform", "other"), [("north", "south"), ("south", "north")])
def test_bare_names_mean_the_scenarios_platform(run_task, platform, other):
    run = run_task(workload(platform, theirs={"$resource": {f"vessel@{other}": "a"}}))
    assert run.passed, run.workloads[0].criteria
    assert events == [
        f"{platform} validates",
        f"{platform} deletes berth 2",
        f"{platform} deletes berth 1",
    ]


def test_a_context_of_another_platform_keeps_its_own_kinds():
    with testing.contexts({"harbour": {}, "harbour@south": {}}, scenario="Sail.north"):
        pass
    assert sorted(events) == ["north deletes berth 1", "south deletes berth 1"]


def test_another_platforms_context_does_not_meet_a_requirement(run_task):
    with pytest.raises(InvalidWorkload, match="Required contexts are missing: 'harbour'"):
        run_task(workload("north", ["harbour@south"]))


def test_a_scenario_of_neither_platform_must_say_which(run_task):
    with pytest.raises(InvalidWorkload, match="harbour@north, harbour@south"):
        run_task({"scenario": {"Dummy.dummy": {}}, "contexts": {"harbour": {}}})


def test_a_later_cleanup_uses_the_kind_that_made_the_entry(run_task, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ledger.ResourceKind.get("berth@south"), "delete", lambda *_: 1 / 0)
        assert not run_task(workload("south")).passed
    events.clear()
    (cleanup,) = api.clean_up()
    assert not cleanup.leftovers
    assert events == ["south deletes berth 2", "south deletes berth 1"]


def test_a_kind_is_never_guessed_for_a_plugin_of_two_platforms():
    @validation.add("required_platform", platform="north")
    @scenario.configure(name="Sail.between", platform="south")
    class Between(scenario.Scenario):
        def run(self, kind):
            self.ledger.confirm(self.ledger.intend(kind), "7")

    with pytest.raises(PluginError, match="berth@north, berth@south"):
        testing.run_iteration(Between, {"kind": "berth"})
    testing.run_iteration(Between, {"kind": "berth@north"})
    assert events == ["north deletes berth 7"]


def test_a_platforms_own_sla_does_not_replace_the_implicit_one(run_task):
    @sla.configure(name="failure_rate", platform="north")
    class Lenient(sla.SLA):
        config: dict

    try:
        (result,) = run_task(workload("north", free="wrong")).workloads
    finally:
        Lenient.unregister()
    assert [each.detail.partition(":")[0] for each in result.criteria] == [
        "1 of 1 iterations failed"
    ]
    assert not result.passed


def test_one_sla_under_two_names_is_refused(run_task):
    limits = {"max_avg_duration": 0.001, "max_avg_duration@default": 10}
    with pytest.raises(InvalidWorkload, match="the same SLA"):
        run_task({"scenario": {"Dummy.dummy": {}}, "sla": limits})


def test_a_context_provides_only_its_own_platforms_type(monkeypatch):
    monkeypatch.setattr(context.Context.get("harbour@north"), "PROVIDES", ("vessel",))
    for platform, expected in ("north", True), ("south", False):
        found = types.ResourceType.get("vessel", platform)()
        assert found.provides("harbour@north", {}, types.Matcher("a")) is expected


def test_a_network_of_another_platform_leaves_openstack_tasks_alone(pacenote):
    pacenote.plugin("""
        from pacenote import context

        @context.configure(name="network", platform="boats", order=1)
        class Network(context.Context):
            config: int
    """)
    task = {"scenario": {"NeutronNetworks.create_and_list_ports": {}}, "contexts": {"network": {}}}
    said = pacenote.start(task, code=114).output
    assert "no platform 'openstack'" in said
    assert "ambiguous" not in said
