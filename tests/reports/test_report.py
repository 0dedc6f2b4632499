"""The HTML report: what it holds, how it is reduced, and how it behaves in a browser."""

import json
import re
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from pacenote._core.reports.html.task_page import report
from pacenote._core.reports.html.trends_page import trends

UNDRAWN = (
    "[...document.querySelectorAll('.chart')].filter(box => !box.querySelector('svg path')).length"
)
OVERFLOW = "document.documentElement.scrollWidth - innerWidth"
MARKUP = "</script></title></pre>\"'><img class=planted src=x onerror=window.planted=1><!--<script>"


def charts_of(run):
    found = re.findall(r'<script type="application/json">(.*?)</script>', "".join(report([run])))
    return {chart["title"]: chart for chart in map(json.loads, found)}


def series(chart, name, kind=None):
    (found,) = (s for s in chart["series"] if s["name"] == name and kind in (None, s["kind"]))
    return np.array(found["y"], float)


def saved(folder, pieces):
    path = folder / "page.html"
    path.write_text("".join(pieces), encoding="utf-8")
    return path


def additive(kind, data):
    return {"title": f"own {kind}", "chart_plugin": kind, "data": data}


def complete(*charts):
    return lambda place: {"additive": [], "complete": [additive(*chart) for chart in charts]}


def test_one_spike_and_one_failure_survive_and_nothing_is_miscounted(files):
    durations = np.random.default_rng(1).uniform(0.01, 0.02, 30_000)
    durations[12_345] = 1.5
    charts = charts_of(files.run(files.workload(durations, failed={20_000})))

    over_time = charts["Duration over time"]
    assert len(over_time["xs"]) <= 200
    assert np.nanmax(series(over_time, "slowest")) == 1.5
    assert np.nanmedian(series(over_time, "median")) == pytest.approx(0.015, rel=0.02)
    assert np.nanmedian(series(over_time, "p95")) == pytest.approx(0.0195, rel=0.02)
    assert np.isfinite(series(over_time, "slowest failed")).sum() == 1

    rates = charts["Throughput over time"]
    widths = np.diff(rates["edges"])
    assert series(rates, "succeeded") @ widths == pytest.approx(29_999, rel=1e-3)
    assert series(rates, "failed") @ widths == pytest.approx(1, rel=1e-3)

    bars = series(charts["Distribution of duration"], "succeeded")
    assert (bars.sum(), bars[-1]) == (29_999, 1)
    assert np.nanmedian(series(charts["Where the time went"], "pay")) == pytest.approx(
        0.0075, rel=0.02
    )


def test_size_does_not_follow_the_iterations_even_with_output_on_each(files):
    def output(place):
        value = 9999 if place == 3210 else place % 7
        charts = [additive("Lines", [["depth", value]]), additive("StatsTable", [["n", place]])]
        charts.append(additive("Pie", [[f"unique {place}", 1]]))
        return {"additive": charts, "complete": [additive("TextArea", [f"line {place}"])]}

    small, large = (files.run(files.workload([0.01] * n, outputs=output)) for n in (4000, 16_001))
    page = "".join(report([large]))
    assert len(page) < 1.1 * len("".join(report([small])))
    assert np.nanmax(series(charts_of(large)["own Lines"], "depth", "band")) == 9999
    assert "<td>0<td>8,000<td>14,400<td>15,200<td>16,000<td>8,000<td>16,001" in page


def test_a_long_complete_chart_keeps_its_extremes(files):
    points = [[x, {4321: 500, 8765: -500}.get(x, 1)] for x in range(20_000)]
    run = files.run(files.workload([1], outputs=complete(("Lines", [["a", points]]))))
    ys = series(charts_of(run)["own Lines"], "a")
    assert (ys.min(), ys.max()) == (-500, 500)
    assert len(ys) < 600


def test_rate_warmup_hooks_and_search_are_charted(run_task):
    hook = {"description": "poke", "action": {"sys_call": "true"}}
    hook["trigger"] = {"event": {"unit": "iteration", "at": [5]}}
    run = run_task(
        {
            "scenario": {"Dummy.failure": {"sleep": 0, "from_iteration": 1, "to_iteration": 1}},
            "runner": {"rps": {"rps": 200, "times": 60, "warmup": {"times": 10}}},
            "hooks": [hook],
        }
    )
    rates = charts_of(run)["Throughput over time"]
    assert {mark["label"] for mark in rates["marks"]} == {"warm-up", "hook: poke"}
    assert series(rates, "asked").max() == pytest.approx(200)
    assert "Expected failure" in "".join(report([run]))

    search = {"find_limit": {"max_rps": 80, "start": 20, "duration": 0.2}}
    run = run_task({"scenario": {"Dummy.dummy": {}}, "runner": search})
    assert len(charts_of(run)["Latency against throughput"]["xs"]) == len(run.workloads[0].steps)


def test_every_part_draws_in_both_schemes_and_at_phone_width(pacenote, browser):
    subtasks = [
        {
            "title": "fine",
            "scenario": {"Dummy.dummy_output": {}},
            "runner": {"serial": {"times": 400}},
        },
        {"title": "once", "scenario": {"Dummy.dummy": {"sleep": 0.001}}},
        {
            "title": "raises",
            "scenario": {"Dummy.dummy_exception": {"sleep": 0, "size_of_message": 10**5}},
        },
        {
            "title": "no load",
            "scenario": {"Dummy.dummy": {}},
            "contexts": {"dummy_context": {"fail_setup": True}},
        },
    ]
    pacenote.start({"version": 2, "title": "mixed", "subtasks": subtasks}, code=2)
    pacenote("task", "report", "--html-static", "--out", "deep/r.html")
    backgrounds = set()
    for width, scheme in ((1240, "light"), (360, "dark")):
        browser.open(pacenote.folder / "deep/r.html", width, scheme=scheme)
        text = browser.open_everything()
        assert browser.value("document.querySelectorAll('.chart').length") > 10
        assert browser.value(UNDRAWN) == 0
        assert browser.value(OVERFLOW) <= 0
        assert browser.complaints == []
        backgrounds.add(browser.value("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
    order = browser.value("[...document.querySelectorAll('nav a')].map(link => link.hash)")
    assert order == ["#w3", "#w4", "#w1", "#w2"]
    for part in ("Traceback", "The set-up failed", "Set up dummy_context", "Complete Table", "bar"):
        assert part in text
    assert '"size_of_message": 100000' in text


@pytest.mark.parametrize(
    ("sent", "state"), [(signal.SIGKILL, "crashed"), (signal.SIGINT, "aborted")]
)
def test_a_run_that_was_cut_short(pacenote, browser, sent, state):
    endless = {"constant_for_duration": {"duration": 60}}
    subtasks = [
        {"title": "t", "scenario": {"Dummy.dummy": {"sleep": 0.005}}, "runner": endless}
    ] * 2
    task = pacenote.write("t.json", {"version": 2, "title": "t", "subtasks": subtasks})
    process = pacenote.spawn("task", "start", task)

    def stored():
        try:
            return len(pacenote.last_run().samples(0))
        except IndexError:
            return 0

    pacenote.wait_until(stored)
    process.send_signal(sent)
    process.wait()
    uuid = pacenote.last_run().uuid
    pacenote("task", "report", uuid, "--out", "r.html")
    browser.open(pacenote.folder / "r.html")
    assert f"1 {state}, 1 not run" in browser.open_everything()
    assert browser.value("document.querySelector('h1 .badge').textContent") == state
    assert (browser.value(UNDRAWN), browser.complaints) == (0, [])
    assert pacenote("task", "report", uuid, "--junit").stdout.count("<failure") == 2
    pacenote("task", "report", uuid, "--json", "--out", "r.json")
    assert state in pacenote("task", "compare", uuid, "r.json", code=2).stdout


def test_an_empty_task(files, browser, tmp_path):
    browser.open(saved(tmp_path, report([files.run()])))
    assert "0 workloads" in browser.open_everything()
    assert browser.complaints == []


def test_200_workloads_by_keyboard_and_pointer(files, browser, tmp_path):
    workloads = [
        files.workload([0.1, 0.3, 0.2], name=f"Shop.n{n}", sla=n != 150) for n in range(200)
    ]
    browser.open(saved(tmp_path, report([files.run(*workloads)])))
    assert browser.value("document.querySelector('nav a').textContent") == "Shop.n150"
    assert browser.value("document.querySelectorAll('.plot > svg').length") == 20

    browser.press("Tab", 9)
    browser.call("Input.insertText", text="N199")
    assert browser.value("document.querySelectorAll('tr[data-row]:not([hidden])').length") == 1
    browser.press("Tab", 9)
    browser.press("Enter", 13)
    assert browser.value("document.querySelector('#w200').open")
    for _ in range(2):
        if not browser.value("document.activeElement.matches('.chart')"):
            browser.press("Tab", 9)
    browser.press("ArrowRight", 39)
    readout = "document.querySelector('#w200 .readout').innerText"
    lines = ["Iteration 2, at 100 ms", "2027-01-15 08:00:00.100 UTC", "succeeded", "300 ms"]
    assert [
        line for line in browser.value(readout).splitlines() if "your time" not in line
    ] == lines

    box = browser.value("document.activeElement.getBoundingClientRect().toJSON()")
    browser.call("Input.dispatchMouseEvent", type="mouseMoved", x=box["right"] - 9, y=box["y"] + 90)
    assert "Iteration 3" in browser.value(readout)
    assert browser.complaints == []


def test_markup_stays_text_by_every_route(files, browser, tmp_path):
    pairs = [[MARKUP, 1]]
    labels = dict.fromkeys(("title", "description", "label", "axis_label"), MARKUP)
    kinds = {
        "Lines": [[MARKUP, pairs]],
        "Pie": pairs,
        "Table": {"cols": [MARKUP], "rows": [[MARKUP]]},
        "TextArea": [MARKUP],
        "EmbeddedExternalChart": "javascript:window.planted=1",
        "EmbeddedChart": MARKUP,
        MARKUP: [MARKUP],
    }
    output = {
        "additive": [
            {**additive(kind, pairs), **labels} for kind in ("Lines", "Pie", "StatsTable")
        ],
        "complete": [{**additive(kind, data), **labels} for kind, data in kinds.items()],
    }
    hook_run = {"status": MARKUP, "started_at": 1.8e9, "finished_at": 1.8e9, "output": output}
    config = {"action": {MARKUP: MARKUP}, "trigger": {MARKUP: {}}, "description": MARKUP}
    match = {"id": MARKUP, "name": MARKUP, "how": MARKUP, "projects": [MARKUP]}
    resolution = {"argument": MARKUP, "type": MARKUP, "spec": MARKUP, "matches": [match]}
    workload = files.workload(
        [0.1, 0.2],
        outputs=lambda place: output,
        scenario={MARKUP: {MARKUP: MARKUP + "\x1b[2J"}},
        description=MARKUP + "\x1b[2J\0",
        hooks=[{"config": config, "results": [hook_run]}],
        pacenote={"status": "finished", "conclusion": MARKUP, "resolutions": [resolution]},
    )
    workload["data"][0]["error"] = [MARKUP] * 3
    workload["data"][0]["atomic_actions"][0]["name"] = MARKUP
    run = files.run(workload, title=MARKUP, tags=[MARKUP], env_name=MARKUP)
    for page in (report, trends):
        path = saved(tmp_path, page([run]))
        assert not re.search("[\0\x1b]", path.read_text())
        browser.open(path)
        assert MARKUP in browser.open_everything()
        browser.value("document.querySelectorAll('.chart').forEach(box => box.focus())")
        assert (
            browser.value("document.querySelectorAll('.planted, [href^=javascript]').length") == 0
        )
        assert browser.value("window.planted") is None
        assert browser.value(UNDRAWN) == 0


def test_embedded_html_runs_but_reaches_neither_the_page_nor_the_network(files, browser, tmp_path):
    connections, asked = [], []

    class Listener(BaseHTTPRequestHandler):
        def setup(self):
            connections.append(self.client_address)
            super().setup()

        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        html = f"""<img src="{url}/image"><script src="{url}/script"></script><script>
            try {{ parent.document.title = "reached" }} catch (error) {{}}
            fetch("{url}/fetch").catch(() => {{}}).then(() => {{
              setInterval(() => parent.postMessage("ran", "*"), 20) }})</script>"""
        leaving = f"<script>location = '{url}/leave'</script>"
        outputs = complete(
            ("EmbeddedChart", leaving), ("EmbeddedChart", html), ("EmbeddedExternalChart", url)
        )
        browser.open(
            saved(tmp_path, report([files.run(files.workload([1], outputs=outputs))])), height=4000
        )
        assert browser.value("document.querySelectorAll('iframe').length") == 0
        assert connections == []
        browser.open_everything()
        assert browser.value("new Promise(done => onmessage = event => done(event.data))") == "ran"
        assert browser.value("document.title") != "reached"
        server.shutdown()
    assert asked == []


@pytest.mark.parametrize(
    "data",
    [
        [],
        {},
        "text",
        [1],
        [[]],
        [["a"]],
        [["a", "b"]],
        [["a", None]],
        [["a", [[1, "x"]]]],
        [["a", []]],
        {"a": -1},
    ],
)
def test_malformed_output_spoils_nothing_else(files, data):
    kinds = ("Lines", "StackedArea", "Pie", "StatsTable", "Table", "TextArea", "EmbeddedChart")
    charts = [additive(kind, data) for kind in kinds]
    run = files.run(
        files.workload([0, 0], outputs=lambda place: {"additive": charts, "complete": charts})
    )
    assert "".join(report([run])).count("<b>own ") == 3 * len(kinds)


def test_trends_follow_each_workload_in_order_of_time(pacenote, files, browser):
    days = {"03": 0.3, "01": 0.1, "02": 0.2}
    other = files.workload([1], runner={"constant": {"times": 1}})
    paths = [
        files.write([took], other, created_at=f"2027-01-{day}T00:00:00")
        for day, took in days.items()
    ]
    pacenote("task", "import", paths[0], "--tag", "nightly")
    pacenote("task", "trends", "--tasks", *paths[1:], "--tag", "nightly", "--out", "t.html")
    browser.open(pacenote.folder / "t.html", 360)
    assert "2 workloads over 3 tasks" in browser.open_everything()
    assert browser.value("document.querySelector('.chart').chart.series[0].y") == [0.1, 0.2, 0.3]
    assert (browser.value(UNDRAWN), browser.complaints) == (0, [])
    assert browser.value(OVERFLOW) <= 0
