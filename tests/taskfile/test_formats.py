import io
import json
import pickle
import re
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacenote._core import taskfile
from pacenote._core.records.task import Hook, Workload
from pacenote._core.schema import check, conform
from pacenote.errors import UnreadableFile

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT.parent / "shared/rally/tasks"

V1 = """\
Dummy.dummy:
  - description: A nap
    args:
      label: 007
    runner:
      type: constant
      times: 4
    context:
      users: {tenants: 2}
    sla:
      max_avg_duration: 1
    hooks:
      - name: sys_call
        args: true
        trigger:
          name: event
          args:
            unit: time
"""
V2 = """\
version: 2
title: 2024
tags: [nightly]
subtasks:
  - title: Naps
    workloads:
      - description: A nap
        scenario:
          Dummy.dummy:
            label: 007
        runner:
          constant:
            times: 4
        contexts:
          users: {tenants: 2}
        sla:
          max_avg_duration: 1
        hooks:
          - action:
              sys_call: true
            trigger:
              event:
                unit: time
"""


@pytest.mark.parametrize("text", [V1, V2], ids=["v1", "v2"])
def test_both_formats_give_the_same_workload(load_text, tmp_path, text):
    task = load_text(text)
    assert (task.source, task.folder, task.problems) == ("task.yaml", str(tmp_path), ())
    assert task.subtasks[0].workloads == (
        Workload(
            scenario="Dummy.dummy",
            description="A nap",
            args={"label": 7},
            runner="constant",
            runner_config={"times": 4},
            contexts={"users": {"tenants": 2}},
            sla={"max_avg_duration": 1},
            hooks=(
                Hook(
                    action="sys_call",
                    action_config=True,
                    trigger="event",
                    trigger_config={"unit": "time"},
                ),
            ),
        ),
    )
    origin = pickle.loads(pickle.dumps(task)).subtasks[0].origins[0]
    assert origin.spelling(("args", "label")) == "007"
    assert origin.spelling(("args", "label", "deeper")) is None
    assert origin.spelling(("hooks", 0, "action")) == "true"


@pytest.mark.parametrize(
    ("path", "in_v1", "in_v2"),
    [
        (("scenario",), "1: Dummy.dummy", "9: W.scenario.Dummy.dummy"),
        (("args", "label"), "4: W.args.label", "10: W.scenario.Dummy.dummy.label"),
        (("args", "absent"), "3: W.args", "9: W.scenario.Dummy.dummy"),
        (("runner", "times"), "7: W.runner.times", "13: W.runner.constant.times"),
        (("contexts", "users"), "9: W.context.users", "15: W.contexts.users"),
        (("sla", "max_avg_duration"), "11: W.sla.max_avg_duration", "17: W.sla.max_avg_duration"),
        (
            ("hooks", 0, "trigger", "unit"),
            "18: W.hooks[0].trigger.args.unit",
            "23: W.hooks[0].trigger.event.unit",
        ),
    ],
)
def test_a_path_leads_to_where_each_format_writes_it(load_text, path, in_v1, in_v2):
    for text, base, place in (
        (V1, "Dummy.dummy[0]", in_v1),
        (V2, "subtasks[0].workloads[0]", in_v2),
    ):
        origin = load_text(text).subtasks[0].origins[0]
        assert origin.locate(path) == "task.yaml:" + place.replace("W", base)


def test_a_title_is_text_even_if_it_looks_like_a_number(load_text):
    task = load_text(V2)
    assert (task.title, task.tags) == ("2024", ("nightly",))


def test_the_short_form_of_a_subtask():
    subtask = {"title": "a", "description": "b", "scenario": {"A.b": None}}
    task = taskfile.from_mapping({"version": 2, "title": "t", "subtasks": [subtask]})
    assert task.subtasks[0].description == "b"
    assert task.subtasks[0].workloads == (Workload(scenario="A.b"),)


def test_an_sla_may_be_left_out_in_any_way():
    task = taskfile.from_mapping({"A.b": [{}, {"sla": None}, {"sla": {}}]})
    assert [workload.sla for workload in task.subtasks[0].workloads] == [{}, {}, {}]


def test_all_mistakes_come_at_once_and_sound_workloads_remain(load_text):
    task = load_text("A.b:\n- runner: {times: 1}\n- contexts:\n    users: {}\n- 5\n- {}\nC.d: {}\n")
    assert [(problem.where, problem.hint) for problem in task.problems] == [
        ("task.yaml:2: A.b[0].runner", ""),
        ("task.yaml:3: A.b[1].contexts", "Did you mean 'context'?"),
        ("task.yaml:5: A.b[2]", ""),
        ("task.yaml:7: C.d", ""),
    ]
    (subtask,) = task.subtasks
    assert [workload.contexts for workload in subtask.workloads] == [{"users": {}}, {}]
    assert subtask.origins[0].locate(("contexts", "users")) == "task.yaml:4: A.b[1].contexts.users"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "the task is empty"),
        ("[]", "expected dict"),
        ("title: a\nsubtasks: []", "missing the key 'version'"),
        ("version: 3\ntitle: a\nsubtasks: []", "found 3, expected 2"),
        (
            V2.replace("constant:", "serial: {}\n          rps:"),
            "'serial', 'rps', expected dict (1 key)",
        ),
    ],
)
def test_a_mistake_of_structure(load_text, text, message):
    (problem,) = load_text(text).problems
    assert message in problem.message


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"A.b: [{arg: {}}]")))
    task = taskfile.load("-")
    assert (task.source, task.folder) == ("-", "")
    assert task.problems[0].where == "<stdin>:1: A.b[0].arg"


def test_python_data_must_be_plain():
    with pytest.raises(UnreadableFile, match=r"A.b\[0\].args.x: found a set"):
        taskfile.from_mapping({"A.b": [{"args": {"x": {1}}}]})


@pytest.mark.parametrize("text", [V1, V2], ids=["v1", "v2"])
def test_plugins_schemas_apply_in_both_formats(tmp_path, text):
    def keys(**properties):
        return {"type": "object", "properties": properties, "additionalProperties": False}

    def schema(limit):
        number = {"type": "integer", "maximum": limit, "exclusiveMaximum": True}
        draft_4 = {
            "$schema": "http://json-schema.org/draft-04/schema",
            "definitions": {"n": number},
        }
        reference = {"$ref": "#/definitions/n"}
        return taskfile.structure_schema(
            scenarios={"Dummy.dummy": keys(label=reference) | draft_4},
            runners={"constant": keys(times=reference) | draft_4},
            contexts={"users": keys(tenants=reference) | draft_4},
            slas={"max_avg_duration": number},
            actions={"sys_call": {"const": limit > 1}},
            triggers={"event": keys(unit={"maxLength": limit})},
        )

    (tmp_path / "task.yaml").write_text(text.replace("2024", "a"))
    data = taskfile.read_document(tmp_path / "task.yaml").value
    assert check(data, schema(10)) == []
    assert len(check(data, schema(1))) == 6


def test_the_manuals_examples_load(load_text):
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/task-files.md").read_text(), re.S)
    tasks = [load_text(example, {"sleeps": [0, 1]}) for example in examples]
    assert [task.problems for task in tasks] == [()] * 4
    assert [len(task.subtasks) for task in tasks] == [1, 2, 1, 1]


@pytest.mark.skipif(not SAMPLES.exists(), reason="Rally's samples are not here")
def test_rallys_samples_load():
    files = [file for file in (SAMPLES / "rally").rglob("*.*") if file.suffix in (".json", ".yaml")]
    tasks = [taskfile.load(file) for file in files]
    args = taskfile.template_args("netid=1", str(SAMPLES / "functest/lab-args.yaml"))
    tasks.append(taskfile.load(SAMPLES / "functest/task.yaml", args))
    assert len(tasks) > 10
    assert [task.source for task in tasks if task.problems or not task.subtasks] == []


WORDS = st.sampled_from(
    [
        "version",
        "title",
        "subtasks",
        "workloads",
        "scenario",
        "runner",
        "type",
        "args",
        "context",
        "contexts",
        "sla",
        "hooks",
        "name",
        "action",
        "trigger",
        "tags",
        "description",
        "group",
        "A.b",
    ]
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def sound_tasks(tmp_path_factory):
    file = tmp_path_factory.mktemp("formats") / "task.yaml"
    texts = []
    for text in (V1, V2.replace("2024", "a")):
        file.write_text(text)
        texts.append(json.dumps(taskfile.read_document(file).value))
    return texts


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(draws=st.data())
def test_a_damaged_task_has_problems_exactly_when_it_breaks_the_schema(sound_tasks, draws):
    data = json.loads(draws.draw(st.sampled_from(sound_tasks)))
    containers = [data]
    for container in containers:
        inside = container.values() if isinstance(container, dict) else container
        containers += [each for each in inside if isinstance(each, dict | list)]
    for target in draws.draw(st.lists(st.sampled_from(containers), min_size=1, max_size=2)):
        if isinstance(target, list):
            target.append(draws.draw(JUNK))
        elif (key := draws.draw(st.sampled_from([*target, "x"]) | WORDS)) in target and draws.draw(
            st.booleans()
        ):
            del target[key]
        else:
            target[key] = draws.draw(JUNK)
    task = taskfile.from_mapping(data)
    _, problems = conform(data, taskfile.structure_schema(), lambda path: None)
    assert bool(task.problems) == bool(problems)
    assert all(len(subtask.origins) == len(subtask.workloads) for subtask in task.subtasks)
