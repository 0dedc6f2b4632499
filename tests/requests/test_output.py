"""Requests on the terminal, in the report and in the exports."""

import csv
import io
import json
import re

import pytest

ODD = '=<b>"pay"\\\x1b'
BODY = f"""
    web.get(f"/items/{{n}}?size=500")
    web.post(f"/pay?status={{503 if n == 2 else 200}}", name={ODD!r})
"""


@pytest.fixture
def visited(visit):
    return visit(BODY, times=4)


def exported(pacenote, kind):
    return pacenote("task", "export", "--type", kind).stdout


def test_every_output_has_them_and_names_stay_text(visited, pacenote):
    assert re.search(r"GET /items/\{id\} .* 2\.00 kB +\d +4 +0 +200\s", visited.output)
    assert re.search(r'=<b>"pay".* 4 +1 +200 x3, 503 x1', visited.output)
    assert "\x1b" not in visited.output

    page = exported(pacenote, "html")
    assert "=&lt;b&gt;&#34;pay&#34;" in page and '<b>"pay' not in page
    assert '<span class="bad">503 x1</span>' in page

    rows = list(csv.DictReader(io.StringIO(exported(pacenote, "requests-csv"))))
    assert [row["request"] for row in rows] == ["GET /items/{id}", '\'=<b>"pay"\\\\x1b'] * 4
    assert [(r["iteration"], r["status"]) for r in rows if r["failed"] == "1"] == [("2", "503")]

    metrics = exported(pacenote, "openmetrics")
    assert r'request="=<b>\"pay\"\\\\x1b",status="503"} 1' in metrics
    assert re.search(r'received_bytes_total\{.*"GET /items/\{id\}"\} 2000\n', metrics)


def test_they_survive_an_export_and_an_import(visited, pacenote):
    pacenote("task", "report", "--json", "--out", "out.json")
    old_shape = json.loads(pacenote("task", "results").stdout)
    assert "requests" not in old_shape[0]["result"][0]
    pacenote.home = pacenote.folder / "another"
    pacenote("task", "import", "out.json", env={"PACENOTE_HOME": str(pacenote.home)})
    again = pacenote.last_run()
    assert again.task.imported_from == visited.run.uuid
    for each in again.samples(0).iterations():
        before = visited.by_iteration()[each["iteration"]]
        assert each["requests"] == [pytest.approx(request, abs=1e-5) for request in before]
    summaries = again.workloads[0].summary.requests
    assert [r.statuses for r in summaries] == [r.statuses for r in visited.requests.values()]

    text = (pacenote.folder / "out.json").read_text()
    pacenote.write("bad.json", text.replace('"status": 503, "size"', '"status": -1, "size"'))
    said = pacenote("task", "import", "bad.json", code=1).stderr
    assert "iteration 2" in said and "requests[1].status" in said


def test_many_names_are_cut_to_the_failing_and_the_slow(visit, pacenote):
    visited = visit(
        """
        for letter in "abcdefghijklmnopqrstuvwx":
            web.get(f"/{letter}")
        web.get("/slow?wait=0.5")
        web.get("/down?status=500")
        """
    )
    assert visited.output.count("GET /") == 10
    assert all(text in visited.output for text in ("GET /slow", "GET /down", "16 more names"))
    assert pacenote("task", "detailed").stdout.count("GET /") == 26


def test_a_comparison_names_a_request_that_fails_unseen(visit, pacenote):
    base = visit("web.post('/', name='pay')", times=40).run.uuid
    new = visit("web.post('/?status=503', name='pay')", times=40).run.uuid
    said = pacenote("task", "compare", base, new, "--threshold", 1000, code=2).stdout
    assert "request pay errors +100.0 pt (0% to 100%)" in said.splitlines()[-1]
    assert "Statuses only in the new run: 503 x40 for pay." in said
