"""Every subtask of the files in tasks/ passes and leaves nothing behind.

$LAB_IMAGE_FILE and the like are filled in. A subtask tagged "full" runs only in the full suite, and
so does one tagged "lab:NAME", which needs that optional group of the lab.
"""

import os
from pathlib import Path

import pytest
import yaml
from lab_groups import marks_of

SUBTASKS = [
    pytest.param(
        subtask,
        id=f"{file.stem}-{subtask['title']}",
        marks=marks_of(subtask),
    )
    for file in sorted(Path(__file__).with_name("tasks").glob("*.yaml"))
    for subtask in yaml.safe_load(os.path.expandvars(file.read_text()))["subtasks"]
]


@pytest.mark.timeout(600)
@pytest.mark.parametrize("subtask", SUBTASKS)
def test_subtask_passes(subtask, passing, monkeypatch):
    monkeypatch.chdir(Path(__file__).with_name("tasks"))
    run = passing({"version": 2, "title": subtask["title"], "subtasks": [subtask]})
    assert all(each.summary.iterations and each.summary.actions for each in run.workloads)
