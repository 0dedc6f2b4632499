"""The whole and each entry, in the terminal, in exports, and after an import or a restart."""

import csv
import io
import json
import re
from collections import Counter
from xml.etree import ElementTree

import pytest

from pacenote import api
from pacenote.errors import PacenoteError

FAILING = {"Dummy.failure": {"sleep": 0, "from_iteration": 1, "to_iteration": 99}}
ENTRIES = (
    (3, {"Dummy.dummy": {}}, {"name": "=read"}),
    (1, FAILING, {"name": "pay (card)", "sla": {"failure_rate": {"max": 50}}}),
)


@pytest.fixture
def run(run_mix):
    return run_mix(*ENTRIES, runner={"constant": {"times": 20, "concurrency": 2}}, workers=1)


@pytest.fixture
def export(run, tmp_path):
    def text(kind):
        api.export(run.uuid, kind=kind, to=str(tmp_path / kind))
        return (tmp_path / kind).read_text()

    return text


def test_the_terminal_has_a_row_and_a_section_for_each_entry(run, pacenote):
    shown = pacenote("task", "detailed", run.uuid, "--filter-by", "scenario=Dummy.failure").stdout
    rows = [line.split() for line in shown.splitlines()]
    assert ["=read", "75%", "75%", "15", "0"] in [[*row[:3], *row[-2:]] for row in rows]
    assert ["(card)", "25%", "25%", "5", "5"] in [[*row[1:4], *row[-2:]] for row in rows]
    whole, read, pay = shown.split("\n  Entry ")[1:]
    assert " (pay (card)), at " in whole
    assert "Errors" not in read and "Errors: 5 iterations (100%)" in pay
    assert "FAIL  failure_rate (pay (card))" in pay


def test_csv_and_junit_tell_the_entries_apart(export):
    rows = csv.DictReader(io.StringIO(export("csv")))
    assert Counter((row["scenario"], row["entry"], row["failed"]) for row in rows) == {
        ("Dummy.dummy", "'=read", "0"): 15,
        ("Dummy.failure", "pay (card)", "1"): 5,
    }

    cases = ElementTree.fromstring(export("junit-xml")).iter("testcase")
    assert {it.get("name"): it.find("failure").text.split(" of ")[0] for it in cases} == {
        "mix (t)": "pay (card): 5",
        "failure (t: pay (card))": "5",
    }


def test_the_report_has_a_row_a_line_and_a_section_for_each_entry(run_mix, tmp_path):
    rare = 0.02, {"Dummy.dummy": {}}, {"name": "<b>rare"}
    never = 1e-9, {"Dummy.dummy": {}}, {"name": "never"}
    run = run_mix(*ENTRIES, rare, never, runner={"rps": {"times": 402, "rps": 400}}, workers=1)
    api.export(run, to=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    table = page.split('class="figures entries"')[1].split("</table>")[0]
    counts = re.findall(r"<b>(.*?)</b>.*?/s<td>(\d+)", table, re.DOTALL)
    assert counts == [
        ("=read", "300"),
        ("pay (card)", "100"),
        ("&lt;b&gt;rare", "2"),
        ("never", "0"),
    ]
    charts = map(json.loads, re.findall(r'application/json">(.*?)</script>', page))
    (lines,) = (each["series"] for each in charts if each["title"] == "p95 of each entry")
    assert [each["name"] for each in lines] == ["=read", "pay (card)", "<b>rare"]
    assert sum(value is not None for value in lines[2]["y"]) in (1, 2)
    assert "which never ran: never." in page
    sections = [each.split("</details>")[0] for each in page.split('class="fold entry"')[1:]]
    assert ["Errors" in each for each in sections] == [False, True, False]


def test_an_import_keeps_the_entries_or_says_nothing_of_them(run, export, tmp_path, monkeypatch):
    def facts(run):
        return [
            (it.workload, it.criteria, it.summary.failed, set(run.samples(it).column("number")))
            for it in run.workloads[0].entries.values()
        ]

    report, old = json.loads(export("json")), json.loads(export("old-json-results"))
    assert all("entry" not in each for each in old[0]["result"])
    assert old[0]["key"]["name"].count(".") == 1  # Rally's report splits it there
    monkeypatch.setenv("PACENOTE_HOME", str(tmp_path / "other"))
    (task,) = api.import_tasks(str(tmp_path / "json"))
    assert facts(api.load_run(task.uuid)) == facts(run) != []
    (task,) = api.import_tasks(str(tmp_path / "old-json-results"))
    (result,) = api.load_run(task.uuid).workloads
    assert (result.workload.mix, result.entries) == (run.workloads[0].workload.mix, {})

    report["tasks"][0]["subtasks"][0]["workloads"][0]["data"][3]["entry"] = "other"
    (tmp_path / "wrong").write_text(json.dumps(report))
    with pytest.raises(PacenoteError, match="iteration 4: the mix has no such entry"):
        api.import_tasks(str(tmp_path / "wrong"))


def test_a_restart_runs_the_whole_mix_again(run):
    again = api.restart_task(run.uuid, scenarios=["=read"], workers=1)
    (before,), (after,) = run.workloads, again.workloads
    assert after.workload == before.workload
    assert [each.iterations for each in after.entry_summaries] == [15, 5]
    again.close()


def test_secrets_in_entries_are_not_stored(run_mix):
    secrets = "first-hunter2-Zq81", "second-hunter2-Lm4x"
    entries = [(1, {"Dummy.dummy": {"password": each}}, {"name": f"as {each}"}) for each in secrets]
    run = run_mix(*entries, runner={"serial": {"times": 2}})
    (result,) = run.workloads
    assert "hunter2" not in repr((result, [*run.samples().iterations()]))
    counts = {name: each.summary.iterations for name, each in result.entries.items()}
    assert counts == {"as ***": 1, "as *** #2": 1}
