"""Goes through any number of runs, with the workloads of only one in memory."""

import logging
from collections.abc import Iterable, Iterator
from typing import TypeVar

from pacenote._core.records.results import WorkloadResult
from pacenote._core.store.results import Run, UnreadableTask
from pacenote.exporter import Results

LOG = logging.getLogger(__name__)

R = TypeVar("R", bound=Results)


def history(runs: Iterable[R]) -> Iterator[tuple[R, list[WorkloadResult]]]:
    """Each run once, oldest first, with its workloads. One that cannot be read gets a warning.

    A run's own ``workloads`` stay in memory once they are read, so use the ones given here.
    """
    distinct = {run.task.uuid: run for run in runs}.values()
    for run in sorted(distinct, key=lambda run: run.task.created_at):
        try:
            workloads = run.read_workloads() if isinstance(run, Run) else run.workloads
        except UnreadableTask as error:
            LOG.warning("%s It is left out.", error.message)
        else:
            yield run, workloads
