"""Runs that repeat: their series, their tags, and where each went."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from pacenote import api, platform, scenario
from pacenote.errors import PacenoteError

PAGE = (Path(__file__).parents[2] / "docs/monitoring.md").read_text()
DUMMY = {"scenario": {"Dummy.dummy": {}}}


def series(text):
    samples = (each for family in text_string_to_metric_families(text) for each in family.samples)
    return {(each.name, *sorted(each.labels.items())): each.value for each in samples}


def exported(*runs, **options):
    return series("".join(api.export(*runs, kind="openmetrics", **options).printed))


@platform.configure(name="existing", platform="depot")
class Depot(platform.Platform):
    def create(self):
        return self.spec, {}

    def target(self):
        return {"region": self.spec["region"]}


@scenario.configure(name="Depot.count", platform="depot")
class Count(scenario.Scenario):
    def run(self):
        pass


def test_the_manuals_probe_continues_its_series_even_when_it_is_refused(pacenote):
    script = re.search(r"^```sh\n(# probe.sh\n.*?)^```", PAGE, re.M | re.S)[1]
    path = f"{Path(pacenote.program).parent}:{os.environ['PATH']}"
    api.use_env(api.create_env("east", {}).name)

    def probe(task):
        pacenote.write("task.yaml", task)
        env = {**os.environ, "PATH": path, "TEXTFILE_DIRECTORY": "textfile"}
        subprocess.run(["sh", "-ec", script], cwd=pacenote.folder, env=env, check=True)
        return series((pacenote.folder / "textfile/boot.prom").read_text())

    good, refused = probe(DUMMY), probe("{")
    labels = ("env", "east"), ("probe", "boot")
    assert [each["pacenote_task_passed", *labels] for each in (good, refused)] == [1, 0]
    ends = [each["pacenote_task_end_seconds", *labels] for each in (good, refused)]
    assert ends == [task.updated_at for task in api.list_tasks()]
    assert exported(api.restart_task(api.list_tasks()[0].uuid)).keys() == good.keys()


def test_runs_that_went_to_different_places_are_told_apart(run_task):
    east, west = (
        run_task({"scenario": {"Depot.count": {}}}, env={"existing@depot": {"region": region}})
        for region in ("east", "west")
    )
    assert east.task.targets == {"depot": {"region": "east"}}
    both = exported(east, west, labels={"team": 'a"\n\\'})
    for region in ("east", "west"):
        assert both["pacenote_task_passed", ("region", region), ("team", 'a"\n\\')] == 1
    said = api.format_comparison(api.compare(east, west))
    assert "The base ran against region east; the new run against region west." in said
    assert "ran against" not in api.format_comparison(api.compare(east, east))


@pytest.mark.parametrize("name", ["", "1st", "a-b", "__name__", "le", "entry", "é", 7])
def test_a_label_that_prometheus_would_refuse_is_refused_before_the_run(run_task, name):
    with pytest.raises(PacenoteError, match="label"):
        run_task(DUMMY, labels={name: "x"})
    assert api.load_run().workloads == []


def test_a_restart_keeps_tags_and_labels_even_if_it_is_refused(pacenote, run_task):
    first = run_task(DUMMY, tags=["nightly", "a"], labels={"probe": "boot", "try": 1})
    pacenote("task", "restart", "nightly", "--label", "try=2")
    pacenote("task", "restart", "nightly", "--env", "nowhere", code=203)
    with pytest.raises(PacenoteError):
        api.restart_task("nightly", scenarios="Dummy.other")
    _, *later = api.list_tasks()
    assert [task.status for task in later] == ["finished", "crashed", "crashed"]
    for task in later:
        assert (task.tags, task.labels) == (first.task.tags, {"probe": "boot", "try": "2"})


def test_every_command_that_takes_a_run_takes_a_tag(pacenote, run_task):
    old = run_task(DUMMY, tags=["nightly"]).uuid
    tag = old[:2]  # it wins over the start of an id
    new = run_task(DUMMY, tags=["nightly", tag]).uuid
    run_task(DUMMY, tags=["nightly-2"])
    assert api.get_task(tag).uuid == api.load_run("nightly").uuid == new
    assert [each.task.uuid for each in api.clean_up("nightly")] == [new]
    for words in ("status", "detailed", "use", "report --json", "export --type json", "abort"):
        done = pacenote("task", *words.split(), "--uuid", "nightly", code=int(words == "abort"))
        assert new in done.output
    for words in ("sla-check", "results", "trends", "cleanup", "compare nightly"):
        pacenote("task", *words.split(), "nightly")
    assert "Did you mean 'nightly'" in pacenote("task", "status", "nighty", code=203).stderr
    assert pacenote("task", "delete", "nightly").stdout == f"Deleted task {new}\n"
    assert api.get_task("nightly").uuid == old


def test_a_tag_stays_within_the_env_wherever_another_run_would_do_harm(pacenote, run_task, caplog):
    for name in ("stage", "prod"):
        api.create_env(name, {})
    prod = run_task(DUMMY, env="prod", tags=["both"]).uuid
    stage = run_task(DUMMY, env="stage", tags=["both", "theirs"]).uuid
    api.use_env("prod")
    assert api.get_task("both").uuid == prod
    assert ("pacenote_task_passed", ("env", "prod")) in exported("both")
    assert ("pacenote_task_passed", ("env", "stage")) in exported("both", env="stage")
    assert not caplog.text
    assert "the new run against env stage" in api.format_comparison(api.compare("both", "theirs"))
    assert f"taken for task {stage}, of the env 'stage'" in caplog.text
    for harmful in (api.delete_task, api.abort_task, api.clean_up, api.restart_task, exported):
        with pytest.raises(PacenoteError, match="No task of the env 'prod' has the tag"):
            harmful("theirs")
        with pytest.raises(PacenoteError, match="too short"):
            harmful(prod[:7])
    pacenote("task", "sla-check", "theirs", code=203)
    pacenote("task", "delete", prod[:7], code=203)
    assert api.get_task(prod[:7]).uuid == prod
    assert prod in pacenote("task", "delete", "both").stdout
    pacenote("task", "delete", "both", code=203)
    api.delete_task(stage[:8])
    assert api.list_tasks() == []


def test_a_workload_keeps_its_label_when_others_are_left_out(run_task, tmp_path):
    def numbers(run):
        found = exported(run)
        return [dict(key[1:])["workload"] for key in found if key[0] == "pacenote_workload_passed"]

    gone = {"scenario": {"Nope.gone": {}}}
    subtasks = [{"title": "first", "workloads": [gone, DUMMY]}, {"title": "second", **gone}]
    task = {"version": 2, "title": "t", "subtasks": [*subtasks, {"title": "third", **DUMMY}]}
    whole = run_task(task, skip_unavailable=True)
    assert numbers(whole) == ["2", "4"]
    assert numbers(api.restart_task(whole.uuid, only="third")) == ["4"]
    part = run_task(task, only=["second", "third"], skip_unavailable=True)
    assert [each.number for each in part.task.skipped] == [3]
    api.export(part, kind="json", to=tmp_path / "part.json")
    for run in (part, tmp_path / "part.json", api.restart_task(part.uuid)):
        assert numbers(run) == ["4"]


def test_a_refusal_keeps_the_labels_of_a_platform_or_env_that_is_gone(
    pacenote, run_task, monkeypatch
):
    api.create_env("east", {"existing@depot": {"region": "one"}})
    monkeypatch.setenv("PACENOTE_ENV", "east")
    run_task({"scenario": {"Depot.count": {}}}, tags=["boot"])
    verdict = "pacenote_task_passed", ("env", "east"), ("region", "one")
    assert exported("boot")[verdict] == 1
    pacenote.write("task.yaml", DUMMY)
    start = "task", "start", "task.yaml", "--tag", "boot"
    pacenote("--plugin-paths", "missing.py", *start, code=1)
    assert exported("boot")[verdict] == 0
    api.delete_env("east", force=True)
    pacenote(*start, code=203)
    assert "no env 'east'" in api.get_task("boot").error.message
    assert exported("boot")[verdict] == 0
