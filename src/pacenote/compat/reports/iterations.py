"""The iterations of an exported workload, masked and packed as the store holds them."""

import functools
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from pacenote._core import masking
from pacenote._core.load.request_names import shortened
from pacenote._core.load.request_rows import request_rows
from pacenote._core.records.results import Failure
from pacenote._core.records.rows import RequestName, RequestRows, Rows
from pacenote._core.samples import Batch, Samples
from pacenote._core.samples.packing import Packed, pack
from pacenote._core.sent_requests import SentRequest
from pacenote.compat.reports.records import RallyAction, RallyIteration

_BATCH_ROWS = 10_000
_ZERO = 1.0
"""Where a batch's clock starts. In ``Rows``, a time of 0 means that there is none."""
_REPEAT = re.compile(r" \(\d+\)$")

_decode = msgspec.json.Decoder(RallyIteration).decode


class ImportedSamples:
    def __init__(self, data: Sequence[msgspec.Raw], step: int, entries: Mapping[str, str]) -> None:
        """:param entries: for each entry of a mix, its name in the file and its masked name"""
        self.tracebacks: dict[str, int] = {}
        self.batches: list[Packed] = []
        for first in range(0, len(data), _BATCH_ROWS):
            iterations = list(_decoded(data[first : first + _BATCH_ROWS], first))
            zero_at = iterations[0].timestamp
            rows = _rows(iterations, first + 1, zero_at)
            if entries:
                rows = replace(rows, entries=_positions(iterations, first + 1, list(entries)))
            self.batches.append(pack([rows], step, zero_at, self.tracebacks, [*entries.values()]))

    def samples(self) -> Samples:
        texts = list(self.tracebacks)
        return Samples(
            lambda: (Batch(packed, texts.__getitem__) for packed in self.batches),
            sum(packed.count for packed in self.batches),
        )


def failure(parts: Sequence[str | None]) -> Failure:
    """Rally's type, message and traceback, masked."""
    kind, message, traceback = (part or "" for part in (*parts, "", "", "")[:3])
    # Without its last line, a traceback is shared by the errors that came from one place.
    if traceback.endswith(last := f"{kind}: {message}\n"):
        head = traceback.removesuffix(last)
        traceback = head[: head.rfind("\n") + 1]
    return Failure(type=kind, message=masking.mask(message), traceback=masking.mask(traceback))


def _decoded(data: Sequence[msgspec.Raw], before: int) -> Iterator[RallyIteration]:
    for number, raw in enumerate(data, before + 1):
        try:
            yield _decode(raw)
        except msgspec.ValidationError as error:
            raise msgspec.ValidationError(f"iteration {number}: {error}") from None


def names_entries(data: Sequence[msgspec.Raw]) -> bool:
    """The old shape has no place for the entry of a mix that an iteration ran."""
    return all(each.entry for each in _decoded(data[:1], 0))


def has_bare_actions(data: Sequence[msgspec.Raw]) -> bool:
    return any(isinstance(each.atomic_actions, dict) for each in _decoded(data[:1], 0))


def _positions(iterations: list[RallyIteration], first_number: int, names: list[str]) -> bytes:
    positions = {name: position for position, name in enumerate(names)}
    for number, each in enumerate(iterations, first_number):
        if each.entry not in positions:
            raise msgspec.ValidationError(f"iteration {number}: the mix has no such entry")
    return bytes(positions[each.entry] for each in iterations)


def _rows(iterations: list[RallyIteration], first_number: int, zero_at: float) -> Rows:
    times, pauses = array("d"), array("d")
    calls: defaultdict[tuple[str, ...], array[float]] = defaultdict(lambda: array("d"))
    errors, outputs = [], []
    failure_of, masked_name = functools.cache(failure), functools.cache(masking.mask_name)

    def add(
        row: int, started_at: float, actions: list[RallyAction], above: tuple[str, ...]
    ) -> None:
        for action in actions:
            path = (*above, masked_name(action.name))
            seconds = max((action.finished_at or 0.0) - action.started_at, 0.0)
            failed = action.failed or action.finished_at is None
            calls[path].extend((row, action.started_at - started_at, seconds, failed))
            if action.children:
                add(row, started_at, action.children, path)

    for row, each in enumerate(iterations):
        start = each.timestamp - zero_at + _ZERO
        due = start - (each.latency - each.duration) if each.latency > each.duration else 0.0
        end = start + each.duration + each.idle_duration
        ready = start + each.resolve_duration if each.resolve_duration else 0.0
        times.extend((each.iteration or first_number + row, due, start, ready, end))
        if each.idle_duration:
            pauses.extend((row, each.idle_duration, 0.0))
        add(row, each.timestamp, _actions(each), ())
        if each.error:
            error = failure_of(tuple(each.error))
            errors.append((row, error.type, error.message, error.traceback))
        if each.output and (each.output.additive or each.output.complete):
            outputs.append((row, masking.mask_json(msgspec.json.encode(each.output))))
    actions = {path: values.tobytes() for path, values in calls.items()}
    requests = _requests(iterations, zero_at)
    return Rows(_ZERO, times.tobytes(), pauses.tobytes(), actions, errors, outputs, requests)


def _requests(iterations: list[RallyIteration], zero_at: float) -> RequestRows | None:
    name_of = functools.cache(lambda name: (shortened(masking.mask_name(name)), True))
    names: dict[RequestName, int] = {}
    requests, positions = [], []
    for each in (request for iteration in iterations for request in iteration.requests):
        start = each.started_at - zero_at + _ZERO
        sent = SentRequest(each.name, "", "", start, end=start + each.duration)
        sent.first_byte = start + each.first_byte if each.first_byte else 0.0
        sent.status, sent.size = each.status, each.size
        sent.connected, sent.failed = each.connected, each.failed
        requests.append(sent)
        positions.append(names.setdefault(name_of(each.name), len(names)))
    counts = [len(each.requests) for each in iterations]
    return request_rows(counts, requests, list(names), positions) if requests else None


def _actions(iteration: RallyIteration) -> list[RallyAction]:
    if isinstance(iteration.atomic_actions, list):
        return iteration.atomic_actions
    actions, start = [], iteration.timestamp
    for name, seconds in iteration.atomic_actions.items():
        actions.append(RallyAction(_REPEAT.sub("", name), start, seconds and start + seconds))
        start += seconds or 0.0
    return actions
