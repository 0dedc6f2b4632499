"""The charts and tables that scenarios and hooks attach to their results."""

from collections.abc import Mapping
from typing import Any

from pacenote._core.records.plain import Loss, plain
from pacenote.errors import PacenoteError, suggest

_REQUIRED = {"title": str, "chart_plugin": str, "data": (list, tuple, dict, str)}
_KEYS = {**_REQUIRED, "description": str, "label": str, "axis_label": str}
_FOR_SHOW = Loss.KEYS | Loss.NOT_FINITE | Loss.BYTES | Loss.SURROGATES

Output = dict[str, list[dict[str, Any]]]
"""Charts under the keys ``additive`` and ``complete``."""


def add_charts(
    output: Output, additive: Mapping[str, Any] | None, complete: Mapping[str, Any] | None
) -> None:
    for kind, chart in (("additive", additive), ("complete", complete)):
        if chart:
            output[kind].append(_checked(kind, chart))


def _checked(kind: str, chart: Mapping[str, Any]) -> dict[str, Any]:
    """A copy made of plain data, which later changes to ``chart`` cannot reach."""
    if not isinstance(chart, Mapping):
        raise PacenoteError(f"The {kind} output must be a dict, not {type(chart).__name__}.")
    if missing := _REQUIRED.keys() - chart.keys():
        raise PacenoteError(f"The {kind} output lacks {', '.join(sorted(missing))}.")
    for key, value in chart.items():
        if key not in _KEYS:
            raise PacenoteError(
                f"The {kind} output has the unknown key {key!r}.", hint=suggest(str(key), _KEYS)
            )
        if not isinstance(value, _KEYS[key]):  # type: ignore[arg-type]
            raise PacenoteError(f"The {kind} output's {key} cannot be {type(value).__name__}.")
    checked: dict[str, Any] = plain(chart, f"The {kind} output", _FOR_SHOW)
    return checked
