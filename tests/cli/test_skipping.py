"""--skip-unavailable runs what it can, and no output hides what it left out."""

import json
from xml.etree import ElementTree

import pytest

from pacenote import api
from pacenote.errors import InvalidWorkload

PLUGIN = """
    import os
    from pacenote import scenario, validation

    @validation.configure(name="has_kiln")
    class HasKiln(validation.Validator):
        PHASE = "env"

        def validate(self, context, config, plugin_cls, plugin_cfg):
            if not os.path.exists("kiln"):
                self.fail(f"There is no <kiln> for {plugin_cfg}.", unavailable=True)

    @validation.add("has_kiln")
    @scenario.configure(name="Pottery.fire")
    class Fire(scenario.Scenario):
        def run(self, password: str = ""):
            pass
"""
FINE = {"scenario": {"Dummy.dummy": {}}}
ZAQAR = {"scenario": {"ZaqarBasic.create_queue": {}}}
FIRE = {"scenario": {"Pottery.fire": {}}}


def task(*workloads):
    subtasks = [{"title": f"part {n}", **each} for n, each in enumerate(workloads)]
    return {"version": 2, "title": "suite", "subtasks": subtasks}


def test_every_output_lists_what_was_skipped(pacenote):
    pacenote.plugin(PLUGIN)
    secret = {"scenario": {"Pottery.fire": {"password": "s3cret-glaze"}}}
    file = pacenote.write("suite.json", task(secret, FINE, ZAQAR))
    assert "--skip-unavailable" in pacenote("task", "start", file, code=114).stderr
    texts = [pacenote("task", "start", file, "--skip-unavailable").stdout]
    assert "PASSED  1 workload, 2 more skipped" in texts[0]
    uuid = pacenote.last_run().task.uuid
    texts += [pacenote("task", each).stdout for each in ("detailed", "sla-check")]
    texts.append(pacenote("task", "resolve", file, "--skip-unavailable").stdout)
    assert [text.count("SKIP") for text in texts] == [2] * 4
    (status,) = json.loads(pacenote("task", "list", "--json", "--status", "finished").stdout)
    texts.append(json.dumps(status["skipped"]))

    def exported(kind):
        return "".join(
            piece if isinstance(piece, str) else piece.decode()
            for piece in api.export(uuid, kind=kind).printed
        )

    texts += [exported("html").replace("&lt;kiln&gt;", "KILN"), exported("json")]
    assert "<kiln>" not in texts[-2]
    for text in texts:
        assert "Pottery.fire" in text and "does not cover Zaqar" in " ".join(text.split())
        assert "s3cret-glaze" not in text
    (suite,) = ElementTree.fromstring(exported("junit-xml"))
    assert [suite.get(key) for key in ("tests", "skipped", "failures")] == ["3", "2", "0"]
    skipped = [case.get("name") for case in suite if case.find("skipped") is not None]
    assert skipped == ["fire (part 0)", "create_queue (part 2)"]
    assert "pacenote_task_skipped_workloads 2\n" in exported("openmetrics")
    assert "ZaqarBasic.create_queue (part 2)" in pacenote("task", "results").stderr

    pacenote.write("run.json", texts[-1])
    before = api.get_task(uuid).skipped
    pacenote("task", "delete", uuid)
    pacenote("task", "import", "--file", "run.json")
    assert pacenote.last_run().task.skipped == before


def test_a_restart_tries_again_and_a_comparison_misses_the_skipped(pacenote):
    pacenote.plugin(PLUGIN)
    pacenote(
        "task", "start", pacenote.write("t.json", task(FIRE, FINE, ZAQAR)), "--skip-unavailable"
    )
    without = pacenote.last_run().task.uuid
    pacenote.write("kiln", "")
    pacenote("task", "restart")
    run = pacenote.last_run()
    assert [each.workload.scenario for each in run.workloads] == ["Pottery.fire", "Dummy.dummy"]
    assert [each.workload.scenario for each in run.task.skipped] == ["ZaqarBasic.create_queue"]
    comparison = api.compare(run.task.uuid, without)
    assert any("Pottery.fire" in gap for gap in comparison.gaps)
    assert any("new run skipped Pottery.fire" in note for note in comparison.notes)


@pytest.mark.parametrize(
    "lacking",
    [
        {"scenario": {"Observatory.count_stars": {}}},
        {**FINE, "contexts": {"lbaas": {}}},
        {"mix": [{"name": "a", "weight": 1, **FINE}, {"name": "b", "weight": 1, **ZAQAR}]},
    ],
)
def test_what_is_not_installed_is_skipped(lacking):
    checked = api.check_task(task(lacking, FINE), skip_unavailable=True)
    assert [each.subtask for each in checked.skipped] == [0]
    assert [each.subtask for each in checked.plans] == [1]


@pytest.mark.parametrize(
    "mistake",
    [
        {"scenario": {"Dumy.dummy": {}}},
        {"scenario": {"Dummy.dummy": {"sleep": "long"}}},
        {**FINE, "sla": {"failure_rat": {"max": 0}}},
        {**FINE, "sla": {"p95": 1}},
        {**FINE, "contexts": {"tenants": 2}},
        {"scenario": {"Dummy.count_stars": {}}},
    ],
)
def test_a_mistake_is_not_skipped(mistake):
    with pytest.raises(InvalidWorkload) as refusal:
        api.check_task(task(mistake, FINE, ZAQAR), skip_unavailable=True)
    assert len(refusal.value.problems) == 1
    assert "skip-unavailable" not in str(refusal.value)


def test_a_task_with_nothing_left_fails():
    with pytest.raises(InvalidWorkload, match=r"(?s)Zaqar.*nothing is left to run") as refusal:
        api.run_task(task(ZAQAR, ZAQAR), skip_unavailable=True)
    assert "skip-unavailable" not in str(refusal.value)
    assert [(each.status, each.passed) for each in api.list_tasks()] == [("crashed", False)]


def test_a_mistake_in_a_mix_is_not_skipped_with_another_entry():
    mix = [{"weight": 1, **ZAQAR}, {"weight": 1, "scenario": {"Dummy.dumy": {}}}]
    with pytest.raises(InvalidWorkload, match="dumy"):
        api.check_task(task({"mix": mix}, FINE), skip_unavailable=True)


def test_what_a_broken_file_might_hold_is_not_skipped(pacenote):
    pacenote.plugin("from a_missing_package import *")
    pacenote.start(task(FIRE, FINE), "--skip-unavailable", code=114)
