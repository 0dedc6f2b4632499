"""The exporters, and what ``task import`` makes of their files."""

import codecs
import csv
import io
import json
import os
import re
from xml.etree import ElementTree

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pacenote import api, exporter
from pacenote.compat.reports.reading import MAX_BYTES, read_runs
from pacenote.errors import PacenoteError

HOOK = {"action": {"sys_call": "true"}, "trigger": {"event": {"unit": "iteration", "at": [1]}}}
TASK = {
    "version": 2,
    "title": "exported",
    "subtasks": [
        {
            "title": "paced",
            "scenario": {"Dummy.dummy_random_fail_in_atomic": {"exception_probability": 0}},
            "runner": {"rps": {"rps": 1000, "times": 30, "warmup": {"times": 5}}},
            "contexts": {"dummy_context": {}},
            "hooks": [HOOK],
        },
        {
            "title": "failing",
            "scenario": {"Dummy.failure": {"sleep": 0, "from_iteration": 2, "to_iteration": 2}},
            "runner": {"serial": {"times": 4}},
        },
    ],
}


def text_of(kind, *runs):
    pieces = api.export(*runs, kind=kind).printed
    return "".join(each if isinstance(each, str) else each.decode() for each in pieces)


def workloads_of(text):
    return [w for t in json.loads(text)["tasks"] for s in t["subtasks"] for w in s["workloads"]]


def test_the_shapes_that_scripts_read(pacenote):
    pacenote.start(TASK, code=2)
    text = pacenote("task", "report", "--json").stdout
    (task,) = json.loads(text)["tasks"]
    paced, failing = workloads_of(text)
    assert (task["status"], task["pass_sla"], task["title"]) == ("finished", False, "exported")
    assert (paced["pass_sla"], paced["total_iteration_count"], len(paced["data"])) == (True, 30, 30)
    assert paced["full_duration"] >= paced["load_duration"] > 0
    assert paced["hooks"][0]["summary"] == {"success": 1}
    assert paced["contexts_results"][0]["plugin_name"] == "dummy_context@default"
    (outer,) = paced["statistics"]["durations"]["atomics"]
    assert outer["display_name"] == "dummy_fail_test (x2)"
    assert outer["children"][0]["data"]["iteration_count"] == 30
    assert failing["statistics"]["durations"]["total"]["data"]["success"] == "75.0%"
    assert [len(each["error"]) for each in failing["data"]] == [0, 3, 0, 0]

    first, second = json.loads(pacenote("task", "results").stdout)
    assert first["key"]["kw"]["runner"]["type"] == "rps"
    assert first["key"]["kw"]["hooks"][0]["trigger"]["name"] == "event"
    assert list(first["result"][0]["atomic_actions"]) == ["dummy_fail_test", "dummy_fail_test (2)"]
    assert (second["key"]["name"], second["sla"][0]["success"]) == ("Dummy.failure", False)

    (suite,) = ElementTree.fromstring(pacenote("task", "export", "--type", "JUnit-XML").stdout)
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert [(case.get("classname"), len(case)) for case in suite] == [("Dummy", 0), ("Dummy", 1)]

    rows = list(csv.DictReader(io.StringIO(pacenote("task", "export", "--type", "csv").stdout)))
    assert [row["failed"] for row in rows[30:]] == ["0", "1", "0", "0"]
    assert float(rows[0]["latency"]) == pytest.approx(paced["data"][0]["latency"], abs=1e-9)
    assert float(rows[0]["action:dummy_fail_test > dummy_fail_inner_test"]) > 0

    metrics = pacenote("task", "export", "--type", "openmetrics").stdout
    assert re.findall(r"^pacenote_failed_iterations_total.* (\d+)$", metrics, re.M) == ["0", "1"]
    assert metrics.endswith("\n# EOF\n")


def test_our_json_imports_with_nothing_lost(pacenote, monkeypatch):
    pacenote.start(TASK, code=2)
    before = pacenote.last_run()
    pacenote("task", "report", "--json", "--out", "r.json")
    pacenote.write("old.json", pacenote("task", "results").stdout)
    pacenote.home = pacenote.folder / "another"
    monkeypatch.setenv("PACENOTE_HOME", str(pacenote.home))
    printed = pacenote("task", "import", "--file", "r.json", "--tag", "a", "b").stdout
    after = pacenote.last_run()
    assert printed == f"Task UUID: {after.uuid}.\n"
    assert after.uuid == after.task.imported_from == before.uuid
    assert (after.task.tags, after.task.seed, after.passed) == (("a", "b"), before.task.seed, False)
    for old, new in zip(before.workloads, after.workloads, strict=True):
        for field in ("workload", "criteria", "steps", "hooks", "contexts", "status"):
            assert getattr(new, field) == getattr(old, field)
        assert new.summary.errors == old.summary.errors
        assert [each.calls for each in new.summary.actions] == [
            each.calls for each in old.summary.actions
        ]
        for column in ("latency", "duration", "number"):
            expected = sorted(before.samples(old).column(column))
            assert sorted(after.samples(new).column(column)) == pytest.approx(expected, abs=1e-8)

    pacenote("task", "import", "old.json")
    paced, failing = pacenote.last_run().workloads
    assert (paced.passed, paced.summary.actions[0].calls, failing.summary.failed) == (True, 60, 1)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(0, 50), max_size=40), st.integers(1, 7))
def test_iterations_come_out_in_order_of_start(files, monkeypatch, starts, rows):
    monkeypatch.setattr("pacenote.compat.reports.iterations._BATCH_ROWS", rows)
    workload = files.workload([1] * len(starts))
    for iteration, start in zip(workload["data"], starts, strict=True):
        iteration.update(timestamp=1e9 + start, atomic_actions=[])
    (found,) = workloads_of(text_of("json", files.run(workload)))
    assert [each["timestamp"] - 1e9 for each in found["data"]] == sorted(starts)


@pytest.mark.parametrize("planted", ["=1+1", "@SUM(A1)", " -2", "\t+3", ']]></a>&"\n\\\0\x1b[2J'])
def test_text_stays_text(files, planted):
    workload = files.workload([1], name=planted)
    workload["data"][0]["error"] = [planted, planted, ""]
    workload["data"][0]["atomic_actions"][0]["name"] = planted
    workload["sla_results"]["sla"][0].update(success=False, detail=planted)
    run = files.run(workload)
    visible = planted.replace("\0", "\\x00").replace("\x1b", "\\x1b")

    head, row = csv.reader(io.StringIO(text_of("csv", run)))
    assert not any(cell.lstrip()[:1] in "=+-@" for cell in head + row)
    assert row[head.index("error_message")].removeprefix("'") == visible
    assert ElementTree.fromstring(text_of("junit-xml", run)).findtext(".//failure") == visible
    sample = r'pacenote_\w+(\{(\w+="([^"\\]|\\["\\n])*",?)+\})? [-+.\de]+'
    for line in text_of("openmetrics", run).splitlines():
        assert line.startswith("# ") or re.fullmatch(sample, line)


def test_what_is_imported_is_masked(pacenote, files):
    secret = "hunter2-imported-secret"
    chart = {"title": "t", "chart_plugin": "TextArea", "data": [f"sent {secret}"]}
    output = {"additive": [], "complete": [chart]}
    hook_run = {"status": "failed", "started_at": 1, "finished_at": 2, "output": output}
    hook_run["error"] = {"etype": "E", "msg": secret, "details": secret}
    setup = {"started_at": 1, "finished_at": 2, "error": ["E", secret, secret]}
    workload = files.workload(
        [1] * 12,
        outputs=lambda place: output,
        scenario={"Shop.admin": {"url": "https://me:in-the-url-too@shop/", "password": "admin"}},
        contexts={"users": {"user_password": secret}},
        contexts_results=[
            {"plugin_name": "users", "plugin_cfg": {"token": secret}, "setup": setup}
        ],
        hooks=[
            {"config": {**HOOK, "action": {"sys_call": f"login {secret}"}}, "results": [hook_run]}
        ],
    )
    workload["data"][0]["error"] = ["E", f"refused {secret} in-the-url-too", f"raise E({secret!r})"]
    workload["data"][0]["atomic_actions"][0]["name"] = "admin"
    workload["sla_results"]["sla"][0].update(success=False, detail=secret)
    path = files.write(workload, description=secret)

    pacenote("task", "import", path, "--tag", "in")
    run = pacenote.last_run()
    texts = [text_of(kind, run) for kind in ("json", "html", "csv", "junit-xml")]
    texts += [
        pacenote(
            "task",
            "compare",
            files.write(files.workload([1] * 12, name="Shop.admin")),
            path,
            code=2,
        ).output
    ]
    texts += [file.read_text("latin-1") for file in pacenote.home.glob("results.*")]
    assert not [text for text in texts if secret in text or "in-the-url-too" in text]
    assert run.workloads[0].workload.scenario == "Shop.admin"
    assert run.workloads[0].summary.actions[0].path == ("admin",)


def test_rallys_infinity_and_a_file_saved_on_windows(files):
    hook = {"config": {**HOOK, "trigger": {"periodic": {"end": float("inf")}}}}
    path = files.write(files.workload([1, 2], hooks=[hook]))
    text = path.read_text()
    assert "Infinity" in text
    for data in (text.encode(), codecs.BOM_UTF8 + text.encode(), text.encode("utf-16")):
        path.write_bytes(data)
        (run,) = read_runs(str(path))
        assert run.workloads[0].summary.duration.max == 2
        assert "Infinity" not in text_of("json", run)


def test_an_import_does_not_turn_into_a_pass(files):
    assert files.run([1]).task.passed
    assert not files.run([]).task.passed
    assert not files.run(files.workload([1], pass_sla=False)).task.passed
    unfinished = files.run([1], status="running", pass_sla=True, uuid="../../x")
    assert (unfinished.task.status, unfinished.task.passed) == ("crashed", False)
    assert len(unfinished.task.uuid) == 36
    assert "<failure>The task is crashed." in text_of("junit-xml", unfinished)


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda text: text[:-9], "is not JSON: .*line 1"),
        (lambda text: "", "is not JSON"),
        (lambda text: "[]", "holds no task"),
        (lambda text: '{"version": 2, "subtasks": []}', "missing required field `tasks`"),
        (lambda text: '{"x": ' + "[" * 100_000, "nested too deeply"),
        (lambda text: text.replace('"duration": 2.0', '"duration": "2"'), "Shop.buy, iteration 2"),
        (lambda text: text.replace('"data"', '"total_iteration_count": 9, "data"'), "2 of its 9"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(files, spoil, said):
    path = files.write([1, 2])
    path.write_text(spoil(path.read_text()))
    with pytest.raises(PacenoteError, match=said):
        read_runs(str(path))


def test_a_file_past_the_limit_is_not_read(files):
    path = files.write([1])
    os.truncate(path, MAX_BYTES + 1)
    with pytest.raises(PacenoteError, match="over the limit"):
        read_runs(str(path))


def test_an_exporter_written_for_rally(pacenote):
    pacenote.plugin("""
        from rally.task import exporter

        @exporter.configure("tally")
        class Tally(exporter.TaskExporter):
            def generate(self):
                (task,) = self.tasks_results
                each = task["subtasks"][0]["workloads"][0]
                facts = (each["name"], each["runner_type"], each["runner"]["times"],
                         len(each["data"]), each["hooks"][0]["config"]["action"][0])
                return {"files": {self.output_destination: repr(facts)}, "print": task["status"]}
    """)
    pacenote.start(TASK, code=2)
    assert pacenote("task", "export", "--type", "tally", "--to", "t.txt").stdout == "finished\n"
    expected = ("Dummy.dummy_random_fail_in_atomic", "rps", 30, 30, "sys_call")
    assert (pacenote.folder / "t.txt").read_text() == repr(expected)
    assert "tally" in pacenote("task", "export", "--type", "elastic", code=1).stderr


def test_a_failure_half_way_leaves_the_old_file(files, tmp_path):
    @exporter.configure("breaks")
    class Breaks(exporter.StreamingExporter):
        def stream(self, runs):
            yield "x" * 100_000
            raise ValueError("half way")

    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "real").write_text("old")
    (folder / "real").chmod(0o600)
    (folder / "link").symlink_to("real")
    run = files.run([1])
    with pytest.raises(PacenoteError, match="'breaks' failed: ValueError: half way"):
        api.export(run, kind="breaks", to=folder / "link")
    Breaks.unregister()
    assert {path.name: path.read_text() for path in folder.iterdir()} == {
        "real": "old",
        "link": "old",
    }

    api.export(run, kind="csv", to=folder / "link")
    assert (folder / "real").read_text().startswith("task,")
    assert (folder / "real").stat().st_mode & 0o777 == 0o600
    with pytest.raises(PacenoteError, match="Cannot write"):
        api.export(run, kind="csv", to=folder)


def test_mistakes_on_the_command_line(pacenote, files):
    path = files.write([1])
    assert "would destroy" in pacenote("task", "report", path, "--out", path, code=1).stderr
    assert "one format" in pacenote("task", "report", path, "--json", "--junit", code=2).stderr
    assert "no tag or file" in pacenote("task", "report", "absent.json", code=203).stderr
    assert workloads_of(pacenote("task", "report", path, "--json", "--out", "/dev/stdout").stdout)
