"""A whole platform's pack needs no more of Rally than Pacenote has."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacenote.compat import common_utils, service
from pacenote.context import Context
from pacenote.errors import RallyException
from pacenote.scenario import Scenario

PACK = """
    from rally.common import cfg, validation, version
    from rally.env import platform
    from rally.task import atomic, context, scenario, service

    assert version.version_info.semantic_version().version_tuple() > (1, 2)

    def list_opts():
        return {"kiln": [cfg.IntOpt("heat", default=900)]}.items()

    @platform.configure(name="existing", platform="kiln")
    class Kiln(platform.Platform):
        def create(self):
            return self.spec, {}

    @validation.configure(name="required_kiln", platform="kiln")
    class RequiredKiln(validation.RequiredPlatformValidator):
        def __init__(self):
            super().__init__(platform="kiln", door=True)

    class Oven(service.Service):
        @atomic.action_timer("kiln.fire")
        def fire(self):
            return self.generate_random_name()

    @context.configure(name="shelves", platform="kiln", order=1)
    class Shelves(context.Context):
        CONFIG_SCHEMA = {"type": "object"}

        def setup(self):
            with self.config.unlocked():
                self.config["count"] = 2
            self.assertEqual(2, self.config["count"])
            self.context["shelves"] = self.config["count"]

    @validation.add("required_kiln")
    @scenario.configure(name="Kiln.fire", platform="kiln", context={"shelves": {}})
    class Fire(scenario.Scenario):
        def run(self):
            oven = Oven(None, self.generate_random_name, self.atomic_actions())
            assert oven.fire().startswith("s_rally_")
            assert (cfg.CONF.kiln.heat, self.context["shelves"]) == (900, 2)
"""


def test_an_installed_pack(pacenote):
    pacenote.write("site/kiln-1.dist-info/METADATA", "Name: kiln\nVersion: 1\n")
    entries = "[rally_plugins]\npath = kiln\noptions = kiln"
    pacenote.write("site/kiln-1.dist-info/entry_points.txt", entries)
    pacenote.write("site/kiln/__init__.py", PACK)
    env = {"PYTHONPATH": str(pacenote.folder / "site")}
    for door, code in ((False, 114), (True, 0)):
        spec = pacenote.write("env.json", {"kiln": {"door": door}})
        pacenote("env", "create", "--name", door, "--spec", spec, env=env)
        assert (
            "no 'door'" in pacenote.start({"Kiln.fire": [{}]}, env=env, code=code).output
        ) != door
    (result,) = pacenote.last_run().workloads
    assert [action.path for action in result.summary.actions] == [("kiln.fire",)]


def test_a_unified_service_takes_the_version_that_the_clients_have():
    class Post(service.UnifiedService):
        @service.should_be_overridden
        def send(self):
            return self._impl.send()

    def layer(version):
        @service.service("mail", "post", version)
        class Version(service.Service):
            pass

        @service.compat_layer(Version)
        class Layer(Post):
            def send(self):
                return self.version

        return Layer

    def clients(version):
        return SimpleNamespace(mail=SimpleNamespace(choose_version=lambda: version))

    _kept = layer(1), layer(2)
    assert [Post(clients(version)).send() for version in "12"] == ["1", "2"]
    with pytest.raises(RallyException, match="No version"):
        Post(clients("3"))
    with pytest.raises(RallyException, match="has to define send"):
        type("Lazy", (Post,), {})


@given(st.uuids().map(str), st.uuids().map(str), st.sampled_from([None, "a.XXXX+XXXXX(b"]))
def test_a_random_name_matches_only_its_own_workload(own, other, name_format):
    cls = type("Named", (Scenario,), {"RESOURCE_NAME_FORMAT": name_format})
    name, matches = cls({"owner_id": own}).generate_random_name(), common_utils.name_matches_object
    assert matches(name, cls) and matches(name, cls, task_id=own)
    assert own[:4] == other[:4] or not matches(name, cls, task_id=other)
    assert matches(f"{name}-1", cls, exact=False) and not matches(f"{name}-1", cls)
    assert not matches(f"x{name}", cls, exact=False)
    assert matches(name, common_utils.make_name_matcher(name))
    assert not matches(name, common_utils.make_name_matcher("other"))


@pytest.mark.parametrize(("base", "letter"), [(Context, "c"), (Scenario, "s")])
def test_a_plugin_knows_its_format_and_its_names(base, letter):
    plugin = base.__new__(base)  # only a registered context can be initialised
    plugin.context = {"owner_id": "1f3a9c2e-0"}
    name = plugin.generate_random_name()
    assert f"{letter}_rally_XXXXXXXX_XXXXXXXX" == plugin.RESOURCE_NAME_FORMAT
    assert base.RESOURCE_NAME_FORMAT == plugin.RESOURCE_NAME_FORMAT
    assert plugin.name_matches_object(name, task_id=plugin.get_owner_id())
    assert not base.name_matches_object(name, task_id="1f3a9c2f-0")
