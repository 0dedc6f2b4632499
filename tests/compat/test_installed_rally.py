"""With Rally installed, here as a few stand-in modules, plugins get what Pacenote lacks from it."""

import pytest

SITE = {
    "ro-1.dist-info/METADATA": "Name: ro\nVersion: 1\n",
    "ro-1.dist-info/entry_points.txt": """
        [rally_plugins]
        path = rally_openstack
        options = rally_openstack.opts
    """,
    "rally/__init__.py": "",
    "rally/common/__init__.py": "",
    "rally/common/utils.py": "RAMInt = 'theirs'\nTimer = 'theirs'",
    "rally/utils/__init__.py": "",
    "rally/utils/sshutils.py": "SSH = 'theirs'",
    "rally/task/__init__.py": "",
    "rally/task/scenario.py": "raise SystemExit('their engine')",
    "rally_openstack/__init__.py": "open('imported', 'w').close()",
    "rally_openstack/opts.py": """
        from rally.common import cfg

        def list_opts():
            return [("openstack", [cfg.IntOpt("their_retries", default=7)])]
    """,
    "rally_openstack/dummy.py": """
        from rally.common import cfg
        from rally.task import scenario

        RETRIES = cfg.CONF.openstack.their_retries

        @scenario.configure(name="Dummy.dummy")
        class Same(scenario.Scenario):
            def run(self):
                raise SystemExit("their plugin")

        @scenario.configure(name="Theirs.only")
        class Only(scenario.Scenario):
            def run(self):
                assert RETRIES == 7
    """,
}


@pytest.fixture
def start(pacenote):
    for name, text in SITE.items():
        pacenote.write(f"site/{name}", text)
    env = {"PYTHONPATH": str(pacenote.folder / "site")}
    return lambda *names, **more: pacenote.start({name: [{}] for name in names}, env=env, **more)


def test_a_task_that_does_not_need_it_does_not_import_it(pacenote, start):
    start("Dummy.dummy")
    start("Dummy.dumy", code=114)
    assert not (pacenote.folder / "imported").exists()


def test_its_modules_and_plugins_fill_the_gaps_and_replace_nothing(pacenote, start):
    pacenote.plugin("""
        from rally.common import utils
        from rally.task import scenario
        from rally.utils import sshutils

        @scenario.configure(name="Mine.own")
        class Own(scenario.Scenario):
            def run(self):
                assert sshutils.SSH == utils.RAMInt == "theirs" != utils.Timer
    """)
    assert "WARNING" not in start("Theirs.only", "Dummy.dummy", "Mine.own").output
    assert (pacenote.folder / "imported").exists()
