"""Which actions get a column in a table of iterations.

Where each iteration names its own actions, a column for each would square the table's size.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from pacenote._core.records.results import ActionStats
from pacenote._core.samples import Batch
from pacenote._core.samples.batch import ActionPath


def split(actions: Iterable[ActionStats], most: int) -> tuple[list[ActionPath], set[ActionPath]]:
    """The commonest actions, in the order given, and the others."""
    counts: Counter[ActionPath] = Counter()
    for action in actions:
        counts[action.path] += action.stats.count
    others = {path for path, _ in counts.most_common()[most:]}
    return [path for path in counts if path not in others], others


def by_row(batch: Batch, paths: set[ActionPath]) -> dict[int, dict[str, float]]:
    """For each row that ran any of those actions, their names and seconds."""
    rows: defaultdict[int, dict[str, float]] = defaultdict(dict)
    for path in filter(paths.__contains__, batch.action_paths):
        calls = batch.action(path).per_iteration()
        for row, seconds in zip(calls.row.tolist(), calls.duration.round(9).tolist(), strict=True):
            rows[row][" > ".join(path)] = seconds
    return rows
