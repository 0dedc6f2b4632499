"""The figures of the entries of a mix, as the terminal and the report both show them."""

from collections.abc import Iterator
from typing import NamedTuple

from pacenote._core.records.results import Stats, Summary, WorkloadResult
from pacenote._core.reports import figures


class EntryFigures(NamedTuple):
    name: str
    result: WorkloadResult
    summary: Summary
    asked: str
    """Its share of the weights."""
    share: str
    """Its share of the iterations."""
    times: Stats | None
    """Latencies under a rate, and otherwise durations."""


def entry_figures(result: WorkloadResult) -> Iterator[EntryFigures]:
    mix, iterations = result.workload.mix, (result.summary or Summary()).iterations
    weights = sum(each.weight for each in mix)
    for entry, own in zip(mix, result.entries.values(), strict=False):
        summary = own.summary or Summary()
        shares = figures.share(entry.weight, weights), figures.share(summary.iterations, iterations)
        yield EntryFigures(entry.name, own, summary, *shares, summary.latency or summary.duration)


def never_ran(result: WorkloadResult) -> str:
    """A warning, since a load that is too short for its rarest entry passes without it."""
    names = [each.name for each in entry_figures(result) if not each.summary.iterations]
    if not (names and result.status == "finished" and result.summary and result.summary.iterations):
        return ""
    return f"The load was too short for these entries, which never ran: {', '.join(names)}."
