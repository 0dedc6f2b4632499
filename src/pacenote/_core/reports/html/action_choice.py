"""Which of many actions a chart shows: those that changed, and then the longest."""

from collections.abc import Collection, Mapping

import numpy as np

from pacenote._core.reports.html.charts import COLOURS, Floats
from pacenote._core.samples.batch import ActionPath

_USUALLY = 12
_LONGEST = 4
"""So many are shown for their length, however many changed."""
_STRIKING = 6
"""How many times its noise an action must move."""
_PARTS = (3, 10, 30)


def choose(
    times: Mapping[ActionPath, Floats], first: Collection[ActionPath] = ()
) -> set[ActionPath]:
    """:param times: each action's seconds along the chart, NaN where there are none
    :param first: actions that are known to have changed
    """
    if len(times) <= _USUALLY:
        return set(times)
    known = {path: each[~np.isnan(each)] for path, each in times.items()}
    moved = {path: _movement(each) for path, each in known.items()}
    changed = sorted(filter(moved.__getitem__, times), key=lambda path: -moved[path])
    chosen = {*[*dict.fromkeys([*first, *changed])][: COLOURS - _LONGEST]}
    others = sorted((path for path in times if path not in chosen), key=lambda p: -known[p].sum())
    return chosen.union(others[: max(_USUALLY - len(chosen), _LONGEST)])


def _movement(times: Floats) -> float:
    """How far the times strayed in all, or 0 if that is only their noise."""
    if len(times) < 2:
        return 0.0
    level = float(np.median(times))
    noise = float(np.median(abs(np.diff(times)))) + 0.02 * level
    strayed = abs(times - level)
    moved = strayed.max() > max(_STRIKING * noise, level / 2)
    for count in (count for count in _PARTS if len(times) >= 2 * count and not moved):
        size = len(times) // count
        medians = np.median(times[-count * size :].reshape(count, size), axis=1)
        moved |= np.ptp(medians) > max(_STRIKING * noise / size**0.5, 0.2 * level)
    return float(np.maximum(strayed - noise, 0).sum() + strayed.max()) if moved else 0.0
