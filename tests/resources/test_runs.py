"""Resource types in real runs: worker processes, every runner, the starter and the guide."""

import gzip
import importlib.resources
import json
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from pacenote import ledger, scenario, testing, types
from pacenote.errors import InvalidInput, PacenoteError

ROOT = Path(__file__).parents[2]
RALLY_GUIDE = next(ROOT.parent.glob("shared/*/resource-type-guide.txt"), None)
STARTER = importlib.resources.files("pacenote") / "starter"
RUNNERS = [
    {"serial": {"times": 6}},
    {"constant": {"times": 6, "concurrency": 3}},
    {"constant_for_duration": {"duration": 0.1, "concurrency": 3}},
    {"rps": {"times": 6, "rps": 200}},
]
PROJECTS = """
from pacenote import context, testing

@context.configure(name="projects", order=1)
class Projects(context.Context):
    def setup(self):
        self.context.update(testing.projects("red", "blue"))
"""


def under_every_runner(*scenarios):
    workloads = [
        {"scenario": each, "runner": runner, "contexts": {"projects": None}}
        for each in scenarios
        for runner in RUNNERS
    ]
    return {"version": 2, "title": "t", "subtasks": [{"title": "t", "workloads": workloads}]}


def test_the_starter_gives_each_tenant_its_own_document(pacenote):
    dead_proxy = {"http_proxy": "http://proxy.invalid", "no_proxy": ""}
    pacenote("--plugin-paths", STARTER, "task", "start", STARTER / "task.yaml", env=dead_proxy)
    (workload,) = pacenote.last_run().workloads
    assert (workload.summary.iterations, workload.summary.failed) == (300, 0)
    (resolution,) = workload.resolutions
    assert [each.projects for each in resolution.matches] == [("acme",), ("globex",), ("initech",)]
    assert workload.leftovers == ()


def test_the_guides_examples_run(pacenote):
    guide = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("inputs", "resource-types"))
    plugins = pacenote.write("test_guide.py", "\n\n".join(blocks(guide, "python")))
    pacenote.write("notes.txt", "one\ntwo\nthree\n")
    pacenote.write("users.csv", "name,pin\nann,007\nbob,008\ncat,009\n")
    pacenote.write("photo.png", "stands for a picture")
    (pacenote.folder / "orders.csv.gz").write_bytes(gzip.compress(b'007,5,"[1, 2]"\n'))
    # Those that need a server are run in test_http_lookup.py and test_sessions.py.
    tasks = [task for task in blocks(guide, "yaml") if "example.com" not in task]
    assert tasks
    for task in tasks:
        path = pacenote.write("task.yaml", task)
        pacenote("--plugin-paths", plugins, "task", "start", path, env={"API_TOKEN": "t0ken"})
    subprocess.run([sys.executable, "-m", "pytest", "-q", plugins], cwd=plugins.parent, check=True)


def blocks(markdown, language):
    return re.findall(rf"^```{language}\n(.*?)^```", markdown, re.MULTILINE | re.DOTALL)


@pytest.mark.skipif(not RALLY_GUIDE, reason="needs Rally's guide to resource types")
@pytest.mark.parametrize("binding", ["inline", "decorator"])
def test_the_code_in_rallys_guide_runs_unchanged(pacenote, binding):
    # Code is whatever lies between the paragraphs of prose.
    code = r"(?:(?:import |from |@|class |def | {4}).*\n+)+"
    found = re.findall(rf"^{code}", RALLY_GUIDE.read_text(), re.MULTILINE)
    text_file, inline, decorated, image, by_project, legacy = found[:6]
    imports = inline[: inline.index("@")]
    pacenote.write("guide/text_file.py", text_file)
    pacenote.write("guide/example.py", inline if binding == "inline" else imports + decorated)
    left_to_the_reader = """
        GlanceImage._list_matching = lambda self, name: [
            {"owner": owner, "id": f"{owner}-{name}"} for owner in self._context["tenants"]
        ]

        @plugin.configure(name="legacy")
        class Legacy(types.ResourceType):
    """
    rest = textwrap.dedent(left_to_the_reader) + textwrap.indent(legacy, "    ")
    pacenote.write("guide/image.py", image + by_project + rest)
    check = """
        from rally.task import scenario

        @scenario.configure(name="Guide.check")
        class Check(scenario.Scenario):
            def run(self, content, image: str, record: dict, kept):
                assert (content, kept) == ("hello", "as written")
                assert image == record["id"] == self.context["project"]["id"] + "-cirros"
    """
    pacenote.write("guide/check.py", PROJECTS + textwrap.dedent(check))
    pacenote.write("a.txt", "hello")
    bound = {
        "content": {"$resource": {"text_file": "a.txt"}},
        "image": {"$resource": {"glance_image": "cirros"}},
        "record": {"$resource": {"glance_image": "cirros"}},
        "kept": {"$resource": {"legacy": "as written"}},
    }
    example = {"ScenarioPlugin.example": {"content": "a.txt", "image": "cirros"}}
    task = pacenote.write("task.json", under_every_runner(example, {"Guide.check": bound}))
    assert "deprecated" in pacenote("--plugin-paths", "guide", "task", "start", task).output
    workloads = pacenote.last_run().workloads
    assert len(workloads) == 8
    for workload in workloads:
        assert workload.summary.iterations > 0 == workload.summary.failed
        assert [each.deferred for each in workload.resolutions[:2]] == [False, True]


def test_the_two_step_form_keeps_each_arguments_state_apart(pacenote):
    plugins = """
        from rally.task import scenario, types

        @types.configure(name="two_step")
        class TwoStep(types.ResourceType):
            def __init__(self):
                self._ids = {}

            def preprocess(self, resource_config, context=None, clients=None):
                assert clients is None
                for key in context["tenants"]:
                    self._ids[key] = f"{key}-{resource_config['name']}"

            def map_for_scenario(self, scenario_context, resource_config):
                assert not hasattr(self, "used")
                self.used = True
                return self._ids[scenario_context["tenant"]["id"]], resource_config.pop("name")

        @types.convert(a={"type": "two_step"}, b={"type": "two_step"})
        @scenario.configure(name="Two.step")
        class Step(scenario.Scenario):
            def run(self, a, b):
                own = self.context["tenant"]["id"]
                assert (a, b) == ((f"{own}-x", "x"), (f"{own}-y", "y"))
    """
    pacenote.plugin(PROJECTS + textwrap.dedent(plugins))
    pacenote.start(under_every_runner({"Two.step": {"a": {"name": "x"}, "b": {"name": "y"}}}))
    assert all(each.summary.iterations for each in pacenote.last_run().workloads)


def test_unique_rows_are_unique_across_workers(pacenote):
    pacenote.plugin("""
        from pacenote import scenario

        @scenario.configure(name="Rows.claim")
        class Claim(scenario.Scenario):
            def run(self, name: str, twice: int):
                assert twice == 2 * int(name)
                open(f"claimed/{name}", "x").close()
    """)
    (pacenote.folder / "claimed").mkdir()
    pacenote.write("a.csv", "name,twice\n" + "".join(f"{n:03},{2 * n}\n" for n in range(200)))
    args = {
        column: {"$resource": {"dataset": {"path": "a.csv", "column": column, "order": "unique"}}}
        for column in ("name", "twice")
    }
    runner = {"constant": {"times": 200, "concurrency": 4}}
    pacenote.start({"scenario": {"Rows.claim": args}, "runner": runner}, "--workers", 2)
    assert len(list((pacenote.folder / "claimed").iterdir())) == 200


def test_a_secret_reaches_the_scenario_and_nothing_else(pacenote):
    pacenote.plugin("""
        from pacenote import scenario

        @scenario.configure(name="Secret.tell")
        class Tell(scenario.Scenario):
            def run(self, word: str, size: int = 0):
                chart = {"title": word, "chart_plugin": "TextArea", "data": [word]}
                self.add_output(complete=chart)
                raise ValueError(f"{word} is {word[::-1]} backwards")
    """)
    env = {"THE_WORD": "whiskey-x-ray"}
    secret = {"$resource": {"secret": {"env": "THE_WORD"}}}
    said = pacenote.start({"scenario": {"Secret.tell": {"word": secret}}}, env=env, code=2).output
    run = pacenote.last_run()
    assert run.workloads[0].workload.args == {"word": secret}
    assert run.workloads[0].summary.errors[0].messages[0][0] == "*** is yar-x-yeksihw backwards"
    for size in (secret, {"$resource": {"secret": "whiskey-x-ray"}}):
        task = {"scenario": {"Secret.tell": {"word": "", "size": size}}}
        said += pacenote.start(task, env=env, code=114).output
    assert "does not fit size" in said
    said += pacenote("task", "report", "--json").output
    stored = b"".join(file.read_bytes() for file in pacenote.home.glob("results*"))
    assert "whiskey" not in said + stored.decode("latin-1")


def test_mistakes_are_reported_together_before_anything_is_set_up(pacenote):
    first = {"a": {"$resource": {"file": "absent.txt"}}, "b": {"$resource": {"fiel": "x"}}}
    second = {"c": {"$resource": {"dataset": {"path": "x", "colunm": "y"}}}}
    task = {"Dummy.dummy": [{"args": first}, {"args": second}]}
    path = pacenote.write("task.json", json.dumps(task, indent=1))
    output = pacenote("task", "validate", path, code=114).output
    for said in ("no file 'absent.txt'", "Did you mean 'file'?", "Did you mean 'column'?"):
        assert said in output


def test_testing_reports_a_value_that_cannot_be_pickled():
    @types.configure(name="runs_live")
    class Live(types.ResourceType):
        def pre_process(self, *, resource_spec, config, output_type):
            return types.ByProject({"a": (each for each in ())})

    with pytest.raises(InvalidInput, match="cannot be sent to a worker"):
        testing.resolve(Live, None)


def test_testing_runs_an_async_iteration_and_sweeps_its_ledger(tmp_path):
    @ledger.configure(name="runs_folder")
    class Folder(ledger.ResourceKind):
        def delete(self, entry):
            Path(entry.id).rmdir()

    class Make(scenario.Scenario):
        async def run(self, path: str, fill: bool = False):
            self.ledger.intend("runs_folder", id=path)
            Path(path, "inner" if fill else "").mkdir(parents=True)
            self.made = Path(path).exists()

    assert testing.run_iteration(Make, {"path": str(tmp_path / "a")}).made
    assert not (tmp_path / "a").exists()
    with pytest.raises(PacenoteError, match="was left behind"):
        testing.run_iteration(Make, {"path": str(tmp_path / "b"), "fill": True})
