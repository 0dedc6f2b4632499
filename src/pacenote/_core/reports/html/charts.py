"""What the page's script draws. Every series of a chart has one value for each of its ``xs``."""

import math
from collections.abc import Iterable
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Values = list[float | None]

COLOURS = 24
"""How many the style sheet has."""
_WIDE_RANGE = 30
"""Where the highest value is this many times the usual one, a linear scale shows only spikes."""


class _ChartRecord(msgspec.Struct, frozen=True, omit_defaults=True):
    pass


class Axis(_ChartRecord, frozen=True):
    unit: Literal["", "seconds", "elapsed", "rate", "percent", "count"] = ""
    label: str = ""
    log: bool = False
    origin: float | None = None
    """The time of day at 0, in seconds since the epoch. With it, the axis shows the clock too."""


class Series(_ChartRecord, frozen=True):
    name: str
    kind: Literal["line", "dashes", "dots", "points", "band", "bars", "area"]
    """Points are joined dots. Bars stack on each other, and so do areas."""
    y: Values
    colour: str = ""
    """A class in the style sheet. By default each series takes the next of the palette."""
    low: Values = []
    """Where a band begins."""
    absent: list[int] = []
    """The places that only other series have. A line passes over them, and breaks at other gaps."""


class Mark(_ChartRecord, frozen=True):
    """An upright line, or with ``to`` a shaded stretch."""

    x: float
    label: str
    to: float | None = None
    colour: str = ""


class Detail(_ChartRecord, frozen=True):
    """What takes the place of a chart's own values once it is zoomed."""

    xs: Values
    edges: Values
    series: list[Series]


class Chart(_ChartRecord, frozen=True):
    title: str
    xs: Values
    """If empty, they and all else along the x axis are those of the first chart beside it."""
    series: list[Series]
    x: Axis
    y: Axis
    caption: str = ""
    edges: Values = []
    """Around the xs, where each stands for a stretch."""
    names: list[str] = []
    """For the read-out, in place of the xs."""
    ticks: list[str] = []
    """For the axis, in place of the xs."""
    marks: list[Mark] = []
    moments: Values = []
    """Seconds from the axis's origin, where the xs only count."""
    breaks: list[int] = []
    """The places before which every line breaks."""
    group: Literal["", "time", "iterations", "runs"] = ""
    """A workload's charts of one group zoom together."""
    detail: Detail | None = None


def values(numbers: Iterable[Any], digits: int = 4) -> Values:
    """With no more digits than a chart can show. What is not finite becomes a gap."""
    listed = numbers.tolist() if isinstance(numbers, np.ndarray) else numbers
    return [float(f"{each:.{digits}g}") if math.isfinite(each) else None for each in listed]


def middles(edges: Floats) -> Floats:
    return (edges[1:] + edges[:-1]) / 2


def time_axis(usual: float, highest: float) -> Axis:
    return Axis("seconds", log=bool(highest > _WIDE_RANGE * usual > 0))


def ratio(totals: NDArray[Any], counts: NDArray[Any]) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.asarray(totals / np.where(counts > 0, counts, np.nan), np.float64)


def outline(peaks: Floats) -> str:
    """A tiny line as an SVG path in a square of 100. It breaks where there is no value."""
    highest = np.fmax.reduce(peaks, initial=0)
    if len(peaks) < 2 or not highest:
        return ""
    path, joined = [], False
    for place, peak in enumerate(peaks.tolist()):
        if not math.isnan(peak):
            point = f"{100 * place // (len(peaks) - 1)},{100 - round(100 * peak / highest)}"
            path.append(f"L{point}" if joined else f"M{point}h0")
        joined = not math.isnan(peak)
    return "".join(path)
