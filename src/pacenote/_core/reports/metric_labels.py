"""The labels of a run's series, which are the same live, in a file, and in the next run."""

import re
from collections.abc import Iterable

from pacenote._core.records.labels import is_label_name
from pacenote._core.records.results import Criterion, TaskResult, WorkloadResult
from pacenote._core.reports.figures import writable

Labels = dict[str, str]


def task_labels(task: TaskResult) -> Labels:
    """The env, where its platforms led, and the user's own labels, which win over those."""
    labels = {"env": task.env_name}
    for platform, target in sorted(task.targets.items()):
        for key, value in target.items():
            name = re.sub(r"\W", "_", key, flags=re.ASCII)
            if name in labels or not is_label_name(name):
                name = re.sub(r"\W", "_", f"{platform}_{key}", flags=re.ASCII)
            labels[name] = value
    # To Prometheus an empty label is none. An imported file may have any name.
    pairs = (labels | task.labels).items()
    return {name: label_text(value) for name, value in pairs if value and is_label_name(name)}


def workload_labels(result: WorkloadResult) -> Labels:
    return {"workload": str(result.number), "scenario": label_text(result.workload.scenario)}


def criteria_met(criteria: Iterable[Criterion]) -> dict[str, int]:
    """For each name, 1 if all the criteria that have it were met."""
    met: dict[str, int] = {}
    for each in criteria:
        name = label_text(each.name)
        met[name] = min(met.get(name, 1), int(each.success))
    return met


def label_text(text: str) -> str:
    """With the control characters spelled out that neither text format can escape."""
    return writable(text).replace("\r", "\\r")
