"""Plugins that were written for Rally load and run unchanged."""

from pathlib import Path

import pytest


@pytest.fixture
def warehouse(pacenote):
    """Starts a task in an env of the plugins' own platform."""
    pacenote.plugin((Path(__file__).parent / "rally_plugins/warehouse.py").read_text())
    pacenote.write(pacenote.home.parent / ".rally/rally.conf", "[warehouse]\nshelves = 3\n")
    spec = pacenote.write("env.json", {"warehouse": {"town": "Ypres"}})
    pacenote("env", "create", "--name", "depot", "--spec", spec)

    def start(boxes=2, code=0, **keys):
        args = {"boxes": boxes, "shelf": {"name": "shelf-2"}, "spare": {"name": "attic"}}
        return pacenote.start({"Warehouse.store": [{"args": args, **keys}]}, code=code).output

    return start


def test_every_kind(pacenote, warehouse):
    output = warehouse(
        runner={"type": "constant", "times": 5, "concurrency": 2},
        sla={"max_spread": 60},
        hooks=[{"name": "alarm", "args": "ring", "trigger": {"name": "squares", "args": {}}}],
        code=2,  # the alarm fails
    )
    (result,) = pacenote.last_run().workloads
    assert result.criteria[0].detail == "Passed on 5"
    assert [(run.value, run.status) for run in result.hooks[0].runs] == [
        (1, "failed"),
        (4, "failed"),
    ]
    assert [action.path for action in result.summary.actions] == [("warehouse.wait",)]
    assert "Completed: Put up shelves" in output
    assert "A shelf is stuck" in output

    pacenote("task", "export", "--type", "tally", "--to", "tally.json")
    assert (pacenote.folder / "tally.json").read_text() == "[5]"


def test_a_runner_with_its_own_loop(pacenote, warehouse):
    warehouse(runner={"type": "dozens", "count": 1})
    assert pacenote.last_run().workloads[0].summary.iterations == 12


def test_refusals(pacenote, warehouse):
    assert "Boxes come in pairs." in warehouse(boxes=3, code=114)
    assert "height" in warehouse(context={"shelves": {"height": 0}}, code=114)
    pacenote.write(pacenote.home / "pacenote.conf", "[warehouse]\nshelves = 1\n")
    assert "The context shelves could not be set up: too few" in warehouse(code=2)


def test_an_installed_rally_is_passed_over(pacenote):
    pacenote.write("site/rally/__init__.py", "raise SystemExit('the real one')")
    pacenote.plugin("""
        from rally.task import scenario

        @scenario.configure(name="Mine.own")
        class Own(scenario.Scenario):
            def run(self):
                import rally.task.atomic
    """)
    pacenote.start({"Mine.own": [{}]}, env={"PYTHONPATH": str(pacenote.folder / "site")})


def test_what_is_missing_is_named(pacenote):
    pacenote.plugin("""
        from rally.task import scenario
        from rally_openstack.task.scenarios.nova import utils

        @scenario.configure(name="Mine.boot")
        class Boot(utils.NovaScenario):
            pass
    """)
    output = pacenote.start({"Mine.boot": [{}]}, code=114).output
    assert "does not provide rally_openstack.task.scenarios" in output
    assert "pip install rally rally-openstack" in output


def test_options_of_a_package_and_our_own(pacenote):
    pacenote.write("site/old-1.dist-info/METADATA", "Name: old\nVersion: 1\n")
    pacenote.write("site/old-1.dist-info/entry_points.txt", "[rally_plugins]\noptions = old:opts")
    pacenote.write(
        "site/old.py",
        """
        from rally.common import cfg

        def opts():
            return {"old": [cfg.ListOpt("zones"), cfg.BoolOpt("on"), cfg.StrOpt("unset")]}
    """,
    )
    pacenote.write(pacenote.home / "pacenote.conf", "[old]\nzones = a, b\non = yes\n")
    pacenote.plugin("""
        from rally.common.cfg import CONF
        from rally.task import scenario

        @scenario.configure(name="Mine.options")
        class Options(scenario.Scenario):
            def run(self):
                assert (CONF.old.zones, CONF.old.on, CONF["old"].unset) == (["a", "b"], True, None)
                assert CONF.openstack.nova_server_boot_timeout > 0
                assert not hasattr(CONF.old, "other")
    """)
    pacenote.start({"Mine.options": [{}]}, env={"PYTHONPATH": str(pacenote.folder / "site")})
