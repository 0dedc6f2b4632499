"""Where plugins are found, and what happens when they clash or break."""

import pytest


def source(name, body="pass", platform="default", head="from pacenote import scenario"):
    return (
        f"{head}\n\n@scenario.configure(name={name!r}, platform={platform!r})\n"
        f"class Mine(scenario.Scenario):\n    def run(self):\n        {body}\n"
    )


def using(name, **keys):
    return {"scenario": {name: {}}, **keys}


@pytest.fixture
def validate(pacenote):
    def validate(name, *flags, **options):
        task = pacenote.write("task.json", using(name) if isinstance(name, str) else name)
        return pacenote(*flags, "task", "validate", task, **options).output

    return validate


@pytest.fixture
def install(pacenote):
    """Lay a package out as pip does. Returns the environment in which it is installed."""

    def install(entry_points, **modules):
        pacenote.write("site/mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
        pacenote.write("site/mine-1.dist-info/entry_points.txt", entry_points)
        for module, text in {"__init__": "", **modules}.items():
            pacenote.write(f"site/mine/{module}.py", text)
        return {"PYTHONPATH": str(pacenote.folder / "site")}

    return install


def test_paths_and_folders_reach_the_workers(pacenote, home):
    pacenote.write("one.py", source("From.file"))
    pacenote.write("some plugins/deep/er/two.py", source("From.folder"))
    pacenote.write("some plugins/neighbour.py", "ANSWER = 42")
    pacenote.write(
        "some plugins/json.py", source("From.odd_name", "import neighbour, json; json.loads")
    )
    pacenote.plugin(source("From.home"))
    pacenote.write(home.parent / ".rally/plugins/old.py", source("From.rally_home"))
    names = ["From.file", "From.folder", "From.odd_name", "From.home", "From.rally_home"]
    task = pacenote.write("task.json", {name: [{}] for name in names})

    pacenote("--plugin-paths", "one.py,some plugins", "task", "start", task)
    assert [each.summary.iterations for each in pacenote.last_run().workloads] == [1] * 5


def test_paths_from_the_environment(pacenote, validate):
    pacenote.write("one.py", source("From.file"))
    validate("From.file", env={"RALLY_PLUGIN_PATHS": "one.py"})
    assert "no scenario named 'From.file'" in validate("From.file", code=114)


def test_a_path_that_is_not_there(validate):
    assert "'nowhere' does not exist" in validate(
        "Dummy.dummy", "--plugin-paths", "nowhere", code=1
    )


def test_a_file_given_twice_is_loaded_once(pacenote, validate):
    path = pacenote.plugin(source("Once.only"))
    (pacenote.folder / "link.py").symlink_to(path)
    validate("Once.only", "--plugin-paths", f"{path.parent},link.py")


def test_a_file_as_an_editor_on_windows_saves_it(pacenote, validate):
    text = source("Saved.oddly", "'é'").replace("\n", "\r\n")
    pacenote.plugin("").write_bytes(text.encode("utf-8-sig"))
    validate("Saved.oddly")


@pytest.mark.parametrize(
    "entry", ["[pacenote.plugins]\nmine = mine", "[rally_plugins]\npath = mine"]
)
def test_an_entry_point_loads_only_what_is_named(pacenote, install, entry):
    unused = source("Packaged.unused", head="raise SystemExit('imported')")
    used = source("Packaged.used", head="from rally.task import scenario")
    env = install(entry, used=used, unused=unused)
    assert "imported" not in pacenote.start(using("Packaged.used"), env=env).output
    listed = pacenote("plugin", "list", env=env)
    assert "Packaged.used" in listed.stdout
    assert "unused.py" in listed.stderr


def test_a_package_may_compute_its_names(install, validate):
    computed = source("NAME").replace("'NAME'", "'Made.' + 'up'")
    validate("Made.up", env=install("[pacenote.plugins]\nmine = mine", computed=computed))


def test_a_users_plugin_replaces_a_built_in_and_says_so(pacenote):
    path = pacenote.plugin(source("Dummy.dummy_exception"))
    output = pacenote.start(using("Dummy.dummy_exception")).output
    assert output.count("replaces the built-in") == 1
    assert str(path) in output


def test_two_users_plugins_of_one_name(pacenote, validate):
    paths = [pacenote.plugin(source("Same.name"), name) for name in ("a.py", "b.py")]
    output = validate("Dummy.dummy", code=1)
    assert all(str(path) in output for path in paths)
    assert "Traceback" not in output


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("import absent_library", "absent_library"), ("def (", "SyntaxError"), ("exit(3)", "Exit")],
)
def test_a_broken_file_matters_once_it_is_needed(pacenote, validate, fault, cause):
    text = source("Broken.one") + source("Dummy.failure")
    path = pacenote.plugin(f"{text}\n{fault}\n")
    warning = validate("Dummy.dummy")
    assert str(path) in warning
    assert cause in warning
    for needed in ("Broken.one", "Dummy.failure"):
        assert "which failed to load" in validate(needed, code=114)


@pytest.mark.parametrize(
    ("line", "blocked"),
    [
        ('scenario.configure(context={"mine": ["Dummy.dummy"]}, name="Other.name")', False),
        ('scenario.configure(name=PREFIX + ".one"); x = "Dummy.dummy"', False),
        ('# scenario.configure(name="Dummy.dummy")', False),
        ('context.configure(name="Dummy.dummy", order=1)', False),
        ('scenario.configure(name="Dummy.dummy", platform="elsewhere")', False),
        ('scenario.configure(context={}, name="Dummy.dummy")', True),
        ('NAME = "Dummy.dummy"; configure(NAME, platform="default")', True),
    ],
)
def test_a_broken_file_blocks_only_what_it_declares(pacenote, validate, line, blocked):
    pacenote.plugin(f"import absent_library\n{line}\n")
    assert "absent_library" in validate("Dummy.dummy", code=114 if blocked else 0)


def test_platforms_tell_names_apart(pacenote, validate):
    for platform in ("red", "blue"):
        pacenote.plugin(source("Two.colours", platform=platform), f"{platform}.py")
    assert "Two.colours@blue, Two.colours@red" in validate("Two.colours", code=114)
    validate("Two.colours@red")
    pacenote.plugin(source("Two.colours"), "default.py")
    validate("Two.colours")


def test_hidden_and_deprecated(pacenote, validate):
    pacenote.plugin("""
        from pacenote import context, plugin, scenario

        @context.configure(name="backstage", order=1, hidden=True)
        class Backstage(context.Context):
            def setup(self):
                self.context["ready"] = True

        @plugin.deprecated("Use New.way.", rally_version="1.0")
        @scenario.configure(name="Old.way", context={"backstage": None})
        class Old(scenario.Scenario):
            def run(self):
                assert self.context["ready"]
    """)
    assert "deprecated: Use New.way." in pacenote.start(using("Old.way")).output
    assert "backstage" not in pacenote("plugin", "list").stdout
    named = using("Old.way", contexts={"backstage": None})
    assert "no context named 'backstage'" in validate(named, code=114)


def test_an_unknown_name_suggests_the_nearest(validate):
    assert "Did you mean 'Dummy.dummy'?" in validate("Dummy.dumy", code=114)
