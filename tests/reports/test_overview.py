"""What the report picks out: the actions that changed, and what tells workloads apart."""

import html
import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacenote import api
from pacenote._core.reports.workload_labels import Facts, differences


def page_of(run):
    return "".join(api.export(run).printed)


def action(name, start, seconds, *children):
    return {"name": name, "started_at": start, "finished_at": start + seconds, "children": children}


def stack_of(run):
    charts = map(json.loads, re.findall(r'application/json">(.*?)</script>', page_of(run)))
    (chart,) = (each for each in charts if each["title"] == "Where the time went")
    return {each["name"]: np.array(each["y"], float) for each in chart["series"]}


@pytest.mark.parametrize("count", [40, 400])
def test_the_action_that_changed_is_drawn_however_small_late_and_deep(files, count):
    workload, rng = files.workload([4] * count), np.random.default_rng(count)
    for place, iteration in enumerate(workload["data"]):
        start, dns = iteration["timestamp"], 0.001 if place < count * 0.7 else 0.004
        steps = [action(f"step {n}", start, rng.normal(0.1, 0.002)) for n in range(30)]
        last = action("last", start, 0.01 + dns, action("dns", start, dns))
        iteration["atomic_actions"] = [*steps, last]
    stack = stack_of(files.run(workload))
    assert stack["last > dns"][[0, -1]] == pytest.approx([0.001, 0.004], rel=0.01)
    assert len(stack) == 13
    assert sum(stack.values()) == pytest.approx(4, rel=0.01)


def test_nested_actions_share_out_their_parents_time(files):
    workload = files.workload([10] * 3)
    for iteration in workload["data"]:
        start = iteration["timestamp"]
        inner = action("post", start, 1), action("wait", start, 5, action("spawn", start, 5))
        iteration["atomic_actions"] = [action("boot", start, 8, *inner)]
    assert {name: each[0] for name, each in stack_of(files.run(workload)).items()} == {
        "boot, the rest": 2,
        "boot > post": 1,
        "boot > wait > spawn": 5,
        "the rest": 2,
    }


@pytest.mark.parametrize(
    ("inputs", "labels"),
    [
        ([{"a": 1}], []),
        ([{"a": 1, "b": {"c": 1}}, {"a": 1, "b": {"c": 2}}], ["b.c: 1", "b.c: 2"]),
        ([{"a": 1}, {"a": "1"}], ["a: 1", 'a: "1"']),
        ([{"a": 1}, {"a": 1}], ["#1", "#2"]),
        ([{"a": "x" * 99 + end} for end in "yz"], [f"a: …{'x' * 12}{end}" for end in "yz"]),
    ],
)
def test_workloads_of_one_scenario_are_told_apart(files, inputs, labels):
    run = files.run(*(files.workload([1], scenario={"Shop.buy": args}) for args in inputs))
    for page in (page_of(run), api.format_comparison(api.compare(run, run), "html")):
        overview = "".join(re.findall("<nav.*</nav>", page, re.S))
        assert list(map(html.unescape, re.findall('"differs">(.*?)<', overview))) == labels


def test_the_runner_is_named_and_the_sla_only_where_nothing_else_differs(files):
    def workload(concurrency, allowed, **args):
        runner = {"constant": {"times": 1, "concurrency": concurrency}}
        found = files.workload([1], scenario={"Shop.buy": args}, runner=runner)
        return found | {"sla": {"failure_rate": {"max": allowed}}}

    def labels(*workloads):
        return re.findall('"differs">(.*?)<', page_of(files.run(*workloads)))[:2]

    assert labels(workload(1, 0), workload(2, 5)) == ["concurrency: 1", "concurrency: 2"]
    assert labels(workload(1, 0), workload(1, 5))[1] == "sla.failure_rate.max: 5"
    found = labels(workload(1, 0, times=1), workload(2, 0, times=2))
    assert found[1] == "args.times: 2, runner.concurrency: 2"


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.dictionaries(st.sampled_from("abcdef"), st.sampled_from("xy")), max_size=8))
def test_labels_are_distinct_and_true(inputs):
    labels = differences([Facts("s", ("", ""), n, each) for n, each in enumerate(inputs)])
    assert len(set(labels)) == len(inputs)
    for label, each in zip(labels, inputs, strict=True):
        assert set(re.findall(r"(\w): (\w)", label)) <= each.items()


@pytest.mark.parametrize("number", ["0.9995", "0.99999999", "1,234,567", "1e-07"])
def test_a_stats_table_keeps_the_digits_that_matter(files, number):
    data = [["hits", float(number.replace(",", ""))]]
    output = {"additive": [{"title": "t", "chart_plugin": "StatsTable", "data": data}]}
    run = files.run(files.workload([1] * 3, outputs=lambda place: {**output, "complete": []}))
    assert f"<td>{number}" * 6 in page_of(run)
