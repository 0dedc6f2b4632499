"""The three pages as a reader uses them: with a mouse, on a phone, by their address, on paper."""

import re

import pytest

from pacenote import api

SHOWN = "[...document.querySelectorAll('.workload:not([hidden])')].map(each => each.id)"
OPEN = "[...document.querySelectorAll('.workload[open]')].map(each => each.id)"
WORDS = "document.querySelector('#filter').value"
READOUT = "document.querySelector('.readout:not([hidden])')?.innerText"
TICKS = "[...document.querySelectorAll('.ticks')].map(row => row.innerText.split('\\n'))"


def page_of(kind, runs, folder):
    path = folder / f"{kind}.html"
    if kind == "comparison":
        api.compare(runs[0], runs[-1], to=path)
    else:
        api.export(*(runs[-1:] if kind == "html" else runs), kind=kind, to=path)
    return path


def runs_of(files, *workloads, count=2):
    days = (f"2027-01-{day + 1:02}T00:00:00" for day in range(count))
    return [files.run(*workloads, created_at=day) for day in days]


def along(browser, chart, x):
    """The place on the screen of a value on a chart's x axis."""
    plot = f"figure:nth-child({chart}) .plot > svg"
    corner = browser.point(plot, across=0)
    pixels = browser.value(f"document.querySelector('{plot}').closest('.chart').view.x({x})")
    return {**corner, "x": corner["x"] + pixels}


@pytest.fixture
def stalled(files, tmp_path):
    """A report of 50 s, in which the iteration that starts at 20 s takes 10 s."""
    durations = [1 / 32] * 640 + [10] + [1 / 32] * 640
    return page_of("html", [files.run(durations)], tmp_path)


def test_charts_zoom_together_and_back(stalled, browser):
    browser.open(stalled, height=1400)
    whole = browser.value(TICKS)
    assert whole[0][:4] == ["0", "08:00:00", "10 s", "08:00:10"]

    def zoom_in():
        browser.click(along(browser, 2, 16.8), along(browser, 2, 20), along(browser, 2, 21.2))
        *over_time, distribution = browser.value(TICKS)
        assert [ticks[::2] for ticks in over_time] == [["17 s", "18 s", "19 s", "20 s", "21 s"]] * 3
        assert over_time[0][1].startswith("08:00:17")
        assert distribution == whole[-1]

    zoom_in()
    browser.click(along(browser, 1, 20.1))
    lines = browser.value(READOUT).splitlines()
    assert lines[:2] == ["20 s to 20.2 s", "2027-01-15 08:00:20 UTC"]  # a fifth of a whole slice
    assert lines[-2:] == ["slowest", "10 s"]

    for zoom_out in (
        lambda: browser.click(browser.point("figure:nth-child(3) .out")),
        lambda: browser.click(along(browser, 1, 19), count=2),
        lambda: browser.press("Escape", 27),
    ):
        zoom_out()
        assert browser.value(TICKS) == whole
        zoom_in()
    assert browser.complaints == []


def test_a_line_breaks_at_a_stall(stalled, browser):
    browser.open(stalled)
    line = browser.value("document.querySelector('path.line.c0').getAttribute('d')")
    assert line.count("M") == 2
    browser.click(along(browser, 1, 25))
    assert browser.value(READOUT).endswith("No data")


def test_in_a_small_run_the_zoom_keeps_the_same_iterations_in_each_chart(files, browser, tmp_path):
    browser.open(page_of("html", [files.run([1] * 10 + [30] + [1] * 10)], tmp_path), height=1400)
    browser.click(along(browser, 1, 7.5), along(browser, 1, 20))
    names = """[...document.querySelectorAll('.chart')].map(
        ({view}) => view.places.map(place => view.chart.names?.[place]))"""
    durations, _, actions, _ = browser.value(names)
    assert durations == actions == ["Iteration 9", "Iteration 10", "Iteration 11"]

    browser.click(along(browser, 1, 12), along(browser, 1, 18))
    assert "No data" in browser.value("document.querySelectorAll('.plot')[2].innerText")
    assert browser.complaints == []


def test_trends_zoom_by_keys(files, browser, tmp_path):
    browser.open(page_of("trends-html", runs_of(files, [1, 2], count=20), tmp_path))
    whole = browser.value(TICKS)
    assert whole[0][:2] == ["2", "2027-01-02"]
    browser.value("document.querySelector('.chart').focus()")
    for key, code in (("End", 35), ("+", 187), ("+", 187)):
        browser.press(key, code)
    assert [ticks[::2] for ticks in browser.value(TICKS)] == [["16", "17", "18", "19", "20"]] * 3
    assert browser.value(READOUT).startswith("Run 20")
    for _ in range(2):
        browser.press("-", 189)
    assert (browser.value(TICKS), browser.complaints) == (whole, [])


def test_a_tapped_value_stays_and_a_swipe_zooms(stalled, browser):
    browser.open(stalled, 390, 800, touch=True)
    whole = browser.value(TICKS)
    browser.touch(along(browser, 1, 20.5))
    assert browser.value(READOUT).endswith("slowest\n10 s")
    box = browser.value("document.querySelector('.readout').getBoundingClientRect().toJSON()")
    assert 0 <= box["left"] < box["right"] <= 390
    browser.touch(browser.point("figcaption"))
    assert browser.value(READOUT) is None

    browser.touch(*(along(browser, 1, x) for x in (14, 20, 26)))
    assert [ticks[::2] for ticks in browser.value(TICKS)[:3]] == [["15 s", "20 s", "25 s"]] * 3
    browser.touch(browser.point(".out"))
    assert browser.value(TICKS) == whole

    start, top = along(browser, 1, 10), browser.value("scrollY")
    browser.touch(start, *({**start, "y": start["y"] - up} for up in (30, 60, 90)))
    assert browser.value("scrollY") > top
    assert (browser.value(TICKS), browser.complaints) == (whole, [])


def test_a_comparison_shows_its_changes_and_findings_on_a_phone(files, browser, tmp_path):
    runs = [files.run([seconds] * 120) for seconds in (0.1, 0.3)]
    browser.open(page_of("comparison", runs, tmp_path), 390, 800, touch=True)
    visible = """[...document.querySelectorAll('.regression td')].filter(cell => {
        const box = cell.getBoundingClientRect(), frame = cell.closest('.scroll');
        return box.width && cell.scrollWidth <= cell.clientWidth
            && box.right <= Math.min(frame.getBoundingClientRect().right + 1, 390);
    }).map(cell => cell.innerText)"""
    cells = browser.value(visible)
    assert cells[:5] == ["iteration (duration)", "median", "100 ms", "300 ms", "+200.0%"]
    assert cells[6] == "regression"


@pytest.mark.parametrize("kind", ["html", "trends-html", "comparison"])
def test_the_filter_outlasts_links_reload_and_back(kind, files, browser, tmp_path):
    zones = [f"north {n}" for n in range(12)] + ["süd & west=1", "süd & west=2"]
    workloads = [files.workload([0.1] * 10, scenario={"Shop.buy": {"zone": z}}) for z in zones]
    path = page_of(kind, runs_of(files, *workloads), tmp_path)
    browser.open(path)
    everything, at_first = browser.value(SHOWN), browser.value(OPEN)
    found, last = everything[-2:], everything[-1]
    assert (len(everything), last in at_first) == (14, False)

    browser.click(browser.point("#filter"))
    for typed in ("Süd ", "& ", "west="):
        browser.call("Input.insertText", text=typed)
    assert browser.value(SHOWN) == found
    browser.reload()
    assert (browser.value(WORDS), browser.value(SHOWN)) == ("Süd & west=", found)

    browser.click(browser.point(f"tr[data-row={last}] a"))
    followed = ("Süd & west=", found, [*at_first, last])

    def view():
        return browser.value(WORDS), browser.value(SHOWN), browser.value(OPEN)

    assert view() == followed
    link = browser.value("location.hash")
    browser.reload()
    assert view() == followed
    browser.go(-1)
    assert view() == ("Süd & west=", found, at_first)
    browser.go(-1)
    assert view() == ("", everything, at_first)
    browser.go(2)
    assert view() == followed

    # Someone else opens the link, and then one to a workload that the filter would hide.
    browser.open(path.rename(tmp_path / "sent.html"), fragment=link)
    assert view() == followed
    browser.value(f"location.hash = {link.replace(last, everything[7])!r}")
    assert browser.value(SHOWN) == [everything[7], *found]
    assert everything[7] in browser.value(OPEN)
    assert browser.complaints == []


def test_print_has_every_column_and_what_was_folded(files, browser, tmp_path):
    cells = [f"{1_000_000 + n}.5" for n in range(22)]
    table = {"cols": [f"c{n}" for n in range(23)], "rows": [["words " * 60 + "ending", *cells]]}
    table["rows"] += [[f"row{n}", *cells] for n in range(40)]
    output = {"title": "Wide", "chart_plugin": "Table", "data": table}
    late = files.workload(
        [0.1, 0.2], failed={0}, outputs=lambda n: {"additive": [], "complete": [output] * n}
    )
    late["data"][0]["error"][2] = "Traceback\n" + "  a frame\n" * 60 + "deep/" * 60 + " innermost"
    late["data"][0]["atomic_actions"][0]["name"] = "a_long_name_" * 12
    runs = runs_of(files, *[[0.1]] * 5, late)
    browser.open(page_of("html", runs, tmp_path))
    at_first = browser.value(OPEN)
    assert "w6" not in at_first
    text = browser.printed()
    assert text.count("Min Median p90 p95 p99 Max Mean Count Failed") == 6
    assert [text.count(cell) for cell in cells] == [41] * 22
    assert all(word in text for word in ("innermost", "ending", "row39"))
    assert text.count("08:00:00") >= 12  # the charts of the closed workload too
    assert (browser.value(OPEN), browser.complaints) == (at_first, [])

    for kind, headings in (
        ("trends-html", "Run Verdict Median p95 Max Throughput Iterations Failed"),
        ("comparison", "Action Figure Base New Change 95% interval Finding"),
    ):
        browser.open(page_of(kind, runs, tmp_path))
        assert re.sub(r"\s+", " ", browser.printed()).count(headings) == 6


def test_long_labels_and_text_cells_are_whole_on_a_phone(files, browser, tmp_path):
    label = "the queue of the consumers in the second availability zone, in items"
    lines = [[label, [[f"{label} {n}", n] for n in range(3)]]]
    charts = [
        {"chart_plugin": "Lines", "data": lines, "label": label, "axis_label": label},
        {"chart_plugin": "Table", "data": {"cols": ["why", "n"], "rows": [[label * 3, 1]]}},
    ]
    output = {"additive": [], "complete": [{"title": label, **each} for each in charts]}
    run = files.run(files.workload([1], outputs=lambda place: output))
    browser.open(page_of("html", [run], tmp_path), 390, touch=True)
    boxes = f"""[...document.querySelectorAll('figure *:not(script)')]
        .filter(node => [...node.childNodes].some(each => each.data?.includes({label!r})))
        .map(node => node.getBoundingClientRect().toJSON())"""
    found = browser.value(boxes)
    assert len(found) >= 7  # two titles, both axes, a tick, the legend and the cell
    assert all(0 <= box["left"] < box["right"] <= 390 for box in found)


def test_the_labels_of_an_axis_never_overlap(files, tmp_path, browser):
    page = page_of("html", [files.run([0.01] * 50)], tmp_path)
    gaps = """[...document.querySelectorAll('.ticks span + span')].map(each =>
        each.getBoundingClientRect().left - each.previousSibling.getBoundingClientRect().right)"""
    for width in (1300, 1200, 600):
        browser.open(page, width=width, height=1400)
        assert min(browser.value(gaps)) >= 0
