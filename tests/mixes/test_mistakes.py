"""Each mistake in a mix is reported at its own line, and an editor's schema knows mixes."""

import re

import jsonschema_rs

from pacenote import api

# A line that ends with a comment has the mistake that the comment quotes.
TASK = """\
version: 2
title: t
subtasks:
  - title: structure
    mix:
      - {weight: 0, scenario: {Dummy.dummy: {}}}  # mix[0].weight: found 0
      - {scenario: {Dummy.dummy: {}}}  # missing the key 'weight'
      - weight: 1
        scenario: {Dummy.dummy: {}}
        runner: {serial: {}}  # unknown key 'runner'
  - title: both
    scenario: {Dummy.dummy: {}}  # either 'scenario' or 'mix'
    mix: [{weight: 1, scenario: {Dummy.dummy: {}}}]
  - title: empty
    mix: []  # found an empty list
  - title: plugins
    mix:
      - weight: 1
        name: same
        scenario: {Dummy.dumy: {}}  # no scenario named 'Dummy.dumy'
      - weight: 1
        name: same  # an earlier entry has the name 'same'
        scenario:
          Dummy.dummy:
            sleep: -1  # mix[1].scenario.Dummy.dummy.sleep: found -1
            text: {$resource: {file: missing.txt}}  # no file 'missing.txt'
        sla:
          max_avg_duration: fast  # mix[1].sla.max_avg_duration: found the text
"""


def test_all_mistakes_are_reported_at_their_lines(pacenote):
    said = pacenote("task", "validate", pacenote.write("t.yaml", TASK), code=113).stderr
    found = {int(line): text for line, text in re.findall(r"t\.yaml:(\d+): (.*)", said)}
    lines = enumerate(TASK.splitlines(), 1)
    expected = {number: line.split("# ")[1] for number, line in lines if "# " in line}
    assert found.keys() == expected.keys()
    assert [text for number, text in expected.items() if text not in found[number]] == []


def test_the_schema_checks_an_entrys_arguments_and_criteria():
    validator = jsonschema_rs.validator_for(api.task_schema())

    def accepts(sleep=0, **more):
        mix = [{"weight": 1, "scenario": {"Dummy.dummy": {"sleep": sleep}}, **more}]
        subtasks = [{"title": "", "mix": mix}]
        return validator.is_valid({"version": 2, "title": "", "subtasks": subtasks})

    assert accepts(name="a", sla={"max_avg_duration": 1})
    assert not accepts(sleep="long")
    assert not accepts(sla={"max_avg_duration": "long"})
    assert not accepts(weight=0)
