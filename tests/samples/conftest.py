from array import array

import msgspec
import pytest

from pacenote._core.records.rows import Rows
from pacenote._core.samples import Batch, Samples
from pacenote._core.samples.packing import Packed, pack

ZERO = 5000.0
"""The start of the load on the worker's clock."""


def rows_of(iterations):
    times, pauses, actions, errors = array("d"), array("d"), {}, []
    for row, (number, each) in enumerate(iterations):
        start = ZERO + 100 + each.get("start", number)
        due = start - each["late"] if each.get("late") else 0
        times.extend([number, due, start, 0, start + each["duration"] + each.get("idle", 0)])
        if each.get("idle"):
            pauses.extend([row, each["idle"], 0])
        if each.get("error"):
            errors.append((row, each["error"], f"message {number % 2}", "Traceback\n"))
        for path, seconds in each.get("actions", ()):
            actions.setdefault(path, array("d")).extend([row, 0, seconds, 0])
    packed_actions = {path: bytes(calls) for path, calls in actions.items()}
    return Rows(ZERO, bytes(times), bytes(pauses), packed_actions, errors, [])


@pytest.fixture(scope="session")
def record():
    """Take iterations the way that a worker's go: into rows, batches, bytes and back."""

    def record(iterations, batch_size=1000):
        numbered, tracebacks, stored = list(enumerate(iterations, 1)), {}, []
        for first in range(0, len(numbered), batch_size):
            batch = numbered[first : first + batch_size]
            parts = [rows_of(part) for part in (batch[:2], batch[2:]) if part]
            stored.append(msgspec.msgpack.encode(pack(parts, 0, 1.8e9, tracebacks)))

        def read():
            for data in stored:
                yield Batch(msgspec.msgpack.decode(data, type=Packed), list(tracebacks).__getitem__)

        return Samples(read, len(numbered))

    return record
