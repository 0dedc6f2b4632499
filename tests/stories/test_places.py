"""Where an error is located, and how requests are traced."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

TASK = """\
Shop.visit:
  - args:
      steps:
        - first
        - second
    runner: {type: serial, times: 2}
"""
MIX = """\
version: 2
title: Mix
subtasks:
  - title: Mix
    runner: {serial: {times: 2}}
    mix:
      - {name: broken, weight: 1, scenario: {Dummy.dummy_exception: {}}}
      - name: pages
        weight: 1
        scenario:
          Pages.read:
            urls: ["URL/",
              "URL/?status=404"]
"""


@pytest.mark.parametrize(
    "line",
    [
        "web.get('/?status=500').raise_for_status()",
        "(await aweb.get('/')).json()",
        "ThreadPoolExecutor().submit(http.get, 'nowhere').result()",
    ],
)
def test_an_error_is_located_in_the_plugin(visit, everything, line):
    (story,) = visit(line, code=2)
    assert story.where == f"plugins.py:{visit.line_of(line)}"
    assert f"iteration 1, at {story.where}\n" in visit.output


def test_a_plugin_can_locate_an_error_in_the_task(visit, pacenote):
    body = 'raise errors.PacenoteError("It failed.", path=("steps", n - 1))'
    visit(body, parameters="steps", args={"steps": []}, code=2)
    pacenote("task", "start", pacenote.write("steps.yaml", TASK), code=2)
    groups = pacenote.last_run().workloads[0].summary.errors
    assert [each.where for each in groups] == ["steps.yaml:4", "steps.yaml:5"]


def test_the_manuals_plugin_locates_errors_within_a_mix(pacenote, shop):
    page = (Path(__file__).parents[2] / "docs/finding-the-cause.md").read_text()
    plugin, reader = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    pacenote.plugin(plugin)
    pacenote("task", "start", pacenote.write("mix.yaml", MIX.replace("URL", shop.url)), code=2)
    groups = pacenote.last_run().workloads[0].summary.errors
    assert sorted(each.where for each in groups) == ["mix.yaml:13", "mix.yaml:7"]
    assert "['req-1', 'req-2']" in subprocess.check_output(
        [sys.executable, "-c", reader], text=True
    )


def test_trace_gives_each_iteration_one_id(visit, shop, everything):
    body = """
        web.get("/own")
        ThreadPoolExecutor().submit(web.get, "/thread").result()
        web.get("/given", headers={"Traceparent": "mine"})
    """
    stories = visit(body, "--trace", times=3)
    assert len({each.trace_id for each in stories}) == 3
    for story in stories:
        *ours, given = (shop.seen[each.request_id][1]["traceparent"] for each in story.requests)
        assert all(re.fullmatch(f"00-{story.trace_id}-[0-9a-f]{{16}}-01", each) for each in ours)
        assert len(story.trace_id) == 32 and len(set(ours)) == 2 and given == "mine"
    assert all(stories[0].trace_id in text for text in everything())

    shop.seen.clear()
    (story,) = visit("web.get('/')")
    assert [headers["traceparent"] for _, headers in shop.seen.values()] == [None]
    assert story.trace_id == ""
