"""Rally's two JSON shapes, written a batch at a time with an iteration on each line."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec

import pacenote
from pacenote._core.records.results import WorkloadResult
from pacenote._core.reports.figures import moment
from pacenote._core.reports.ordering import by_start
from pacenote._core.samples import Batch, Samples
from pacenote.compat.reports.shapes import Shape, old_iteration, old_shape, own_fields, task_shape
from pacenote.exporter import Results

_encode = msgspec.json.Encoder(enc_hook=repr).encode


def json_report(runs: Sequence[Results]) -> Iterator[bytes]:
    placeholders = _Placeholders()
    info = {
        "rally_version": f"pacenote {pacenote.__version__}",
        "generated_at": moment(time.time(), "T"),
        "format_version": "1.2",
        # Here, because Rally refuses a task or a workload with a key that it does not know.
        "pacenote": dict(pair for run in runs for pair in own_fields(run)),
    }
    tasks = [task_shape(run, placeholders.add) for run in runs]
    return placeholders.filled({"info": info, "tasks": tasks}, lambda iteration: iteration)


def old_results(runs: Sequence[Results]) -> Iterator[bytes]:
    placeholders = _Placeholders()
    entries = [
        old_shape(run, result, placeholders.add(run, result))
        for run in runs
        for result in run.workloads
    ]
    return placeholders.filled(entries, old_iteration)


class _Placeholders:
    """The places in a document where iterations go, which are filled as it is written."""

    def __init__(self) -> None:
        self._mark = os.urandom(16).hex()
        self._samples: list[Samples] = []

    def add(self, run: Results, result: WorkloadResult) -> str:
        self._samples.append(run.samples(result))
        return self._mark

    def filled(self, document: Any, reshape: Callable[[Shape], Shape]) -> Iterator[bytes]:
        def lines(batch: Batch) -> Iterator[bytes]:
            for iteration in batch.iterations():
                yield msgspec.json.format(_encode(reshape(iteration)), indent=0)

        *heads, tail = msgspec.json.format(_encode(document), indent=4).split(_encode(self._mark))
        for head, samples in zip(heads, self._samples, strict=True):
            yield head + b"["
            for place, rows in enumerate(by_start(samples, lines)):
                yield b",\n" if place else b"\n"
                yield b",\n".join(rows)
            yield b"]"
        yield tail + b"\n"
