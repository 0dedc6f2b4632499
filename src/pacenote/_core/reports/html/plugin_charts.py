"""What scenarios and hooks passed to ``add_output``, cut down to a size that a page can hold."""

import functools
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, zip_longest
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Literal

import msgspec
import numpy as np

from pacenote._core.reports import figures
from pacenote._core.reports.html.charts import COLOURS, Axis, Chart, Floats, Series, ratio, values
from pacenote._core.samples import Batch, Samples
from pacenote._core.samples.statistics import stats_of

_CHARTS = 40
_SERIES = 50
_POINTS = 250
_ROWS = 500
_LONG_CELL = 20
_COMPLETE_ITERATIONS = 10
_EMBEDDED_CHARACTERS = 5_000_000
_FIGURE = re.compile(r"([-+]?\d[-+\d.,e]{0,24}( ?\S{1,4})?|null|n/a|-)?")

# A plugin's values may be counters, whose last digits are what moves.
_values = functools.partial(values, digits=10)

Number = float | None
Pairs = list[tuple[Any, Number]]


class RawOutput(msgspec.Struct, frozen=True):
    title: str = ""
    chart_plugin: str = ""
    data: Any = None
    description: str = ""
    label: str = ""
    axis_label: str = ""

    @property
    def kind(self) -> Literal["area", "line"]:
        return "area" if self.chart_plugin == "StackedArea" else "line"


class OutputView(msgspec.Struct, frozen=True):
    """One output, in whichever of these forms suits it."""

    title: str
    caption: str = ""
    chart: Chart | None = None
    table: list[list[str]] = []
    """The first row has the headings."""
    shares: list[tuple[str, str, float]] = []
    """A name, its value and its part of the whole."""
    text: str = ""
    html: str = ""
    link: str = ""

    @property
    def text_columns(self) -> set[int]:
        """The table's columns that hold more than short figures, and so have to wrap."""
        cells = (pair for row in self.table[1:] for pair in enumerate(row))
        return {column for column, cell in cells if not _FIGURE.fullmatch(cell)}

    @property
    def characters(self) -> int:
        """About how wide the table must be, if only long cells are broken within words."""
        columns = zip_longest(*self.table, fillvalue="")
        return sum(min(max(map(len, column)), _LONG_CELL) + 2 for column in columns)


class Outputs(msgspec.Struct, frozen=True):
    additive: list[OutputView]
    complete: list[tuple[str, list[OutputView]]]
    """Each with the name of its iteration."""
    remark: str = ""


class _Table(msgspec.Struct, frozen=True):
    cols: list[Any]
    rows: list[list[Any]]


class _Additive:
    """One additive chart, over all iterations."""

    def __init__(self, given: RawOutput, points: int, files: ExitStack) -> None:
        self.given, self._points, self._files = given, points, files
        self._pending: dict[str, list[tuple[int, float]]] = {}
        self._reduced: dict[str, Floats] = {}
        """For each series: the count, sum, least and most at each point."""
        self._spooled: dict[str, IO[bytes]] = {}
        self._remark = ""

    def add(self, point: int, data: Any) -> None:
        pending = self._pending
        try:
            for name, value in data.items() if isinstance(data, dict) else data:
                name = str(name)
                if name not in pending and len(pending) >= _SERIES:
                    self._remark = f"Only the first {_SERIES} series are shown."
                elif value is not None:
                    pending.setdefault(name, []).append((point, float(value)))
        except (TypeError, ValueError, OverflowError):
            self._remark = "Data that was not a list of [name, number] is left out."

    def reduce(self) -> None:
        for name, pairs in self._pending.items():
            table = np.fromiter(chain.from_iterable(pairs), np.float64).reshape(-1, 2)
            pairs.clear()
            table = table[np.isfinite(table[:, 1])]
            if not len(table):
                continue
            points, numbers = table[:, 0].astype(np.intp), table[:, 1]
            if name not in self._reduced:
                self._reduced[name] = np.tile([[0], [0], [np.nan], [np.nan]], self._points)
                self._spooled[name] = self._files.enter_context(SpooledTemporaryFile(2**18))  # noqa: SIM115
            counts, sums, least, most = self._reduced[name]
            counts += np.bincount(points, minlength=self._points)
            sums += np.bincount(points, numbers, self._points)
            np.fmin.at(least, points, numbers)
            np.fmax.at(most, points, numbers)
            if self.given.chart_plugin == "StatsTable":  # whose percentiles need every value
                self._spooled[name].write(numbers.tobytes())

    def shown(self, first: int, width: int) -> OutputView:
        """:param width: how many iterations, numbered from ``first``, each point stands for"""
        given = self.given
        caption = f"{given.description} {self._remark}".strip()
        if given.chart_plugin == "StatsTable":
            head = ["", "Min", "Median", "p90", "p95", "Max", "Mean", "Count"]
            return OutputView(given.title, caption, table=[head, *self._statistics()])
        if given.chart_plugin == "Pie":
            means = [(name, of[1].sum() / of[0].sum()) for name, of in self._reduced.items()]
            return OutputView(given.title, caption, shares=_shares(means))
        series = []
        for place, (name, (counts, sums, least, most)) in enumerate(self._reduced.items()):
            colour = f"c{place % COLOURS}"
            series.append(Series(name, given.kind, _values(ratio(sums, counts)), colour))
            if width > 1:
                series.append(Series(name, "band", _values(most), colour, _values(least)))
        if width > 1:
            caption = f"{caption} Means of {width:,} iterations, with their range.".strip()
        xs = values(first + np.arange(self._points) * width, 12)
        x = Axis("count", given.axis_label or "Iteration")
        y = Axis(label=given.label)
        chart = Chart(given.title, xs, series, x, y, caption, group="iterations")
        return OutputView(given.title, chart=chart)

    def _statistics(self) -> Iterator[list[str]]:
        for name, file in self._spooled.items():
            numbers = np.empty(file.tell() // 8)
            file.seek(0)
            file.readinto(numbers)  # type: ignore[attr-defined]
            of = stats_of(numbers, 0)
            row = (of.min, of.median, of.p90, of.p95, of.max, of.mean)
            yield [name, *_told_apart(row), f"{of.count:,}"]


def of_iterations(samples: Samples) -> Outputs:
    extents = [(b.number.min(), b.number.max()) for b in samples.batches() if b.packed.outputs]
    if not extents:
        return Outputs([], [])
    first, last = int(np.min(extents)), int(np.max(extents))
    width = (last - first) // _POINTS + 1
    length = (last - first) // width + 1
    charts: dict[tuple[str, str, int], _Additive] = {}
    complete = _Complete()
    too_many = False
    with ExitStack() as files:
        for batch in samples.batches():
            points = ((batch.number - first) // width).tolist()
            for row, output in batch.outputs.items():
                seen: dict[tuple[str, str], int] = {}
                for each in output["additive"]:
                    name = (str(each.get("title")), str(each.get("chart_plugin")))
                    seen[name] = seen.get(name, 0) + 1
                    if (key := (*name, seen[name])) not in charts:
                        if len(charts) >= _CHARTS:
                            too_many = True
                            continue
                        charts[key] = _Additive(_raw_output(each), length, files)
                    charts[key].add(points[row], each.get("data"))
            for chart in charts.values():
                chart.reduce()
            complete.add(batch)
        additive = [chart.shown(first, width) for chart in charts.values()]
    kept = complete.shown()
    remarks = [f"Only the first {_CHARTS} charts are shown."] if too_many else []
    if complete.count > len(kept):
        remarks.append(
            f"{complete.count:,} iterations have output of their own. Here are the first and "
            "the slowest; the JSON report has them all."
        )
    return Outputs(additive, kept, " ".join(remarks))


def of_hook(output: dict[str, Any]) -> list[OutputView]:
    """A hook's additive output has one value for each name, so it is shown as it is."""
    additive = [{**each, "chart_plugin": "Pairs"} for each in output.get("additive", ())]
    return _completes([*additive, *output.get("complete", ())])


class _Complete:
    """Keeps the complete output of the first few iterations and of the slowest."""

    def __init__(self) -> None:
        self.count = 0
        self._first: dict[int, list[Any]] = {}
        self._slowest: tuple[float, int, list[Any]] = (-1.0, 0, [])

    def add(self, batch: Batch) -> None:
        if not (rows := [row for row, output in batch.outputs.items() if output["complete"]]):
            return
        self.count += len(rows)
        numbers, latencies = batch.number[rows].tolist(), batch.latency[rows]
        outputs = [batch.outputs[row]["complete"] for row in rows]
        known = self._first | dict(zip(numbers, outputs, strict=True))
        self._first = dict(sorted(known.items())[:_COMPLETE_ITERATIONS])
        place = int(latencies.argmax())
        if latencies[place] > self._slowest[0]:
            self._slowest = latencies[place], numbers[place], outputs[place]

    def shown(self) -> list[tuple[str, list[OutputView]]]:
        if not self.count:
            return []
        _, slowest, output = self._slowest
        remarks = {slowest: ", the slowest"} if self.count > 1 else {}
        return [
            (f"Iteration {number:,}{remarks.get(number, '')}", _completes(charts))
            for number, charts in {**self._first, slowest: output}.items()
        ]


def _raw_output(chart: dict[str, Any]) -> RawOutput:
    texts = {key: str(chart.get(key) or "") for key in RawOutput.__struct_fields__ if key != "data"}
    return RawOutput(data=chart.get("data"), **texts)


def _completes(charts: list[dict[str, Any]]) -> list[OutputView]:
    views = []
    for given in map(_raw_output, charts[:_CHARTS]):
        try:
            views.append(_drawn(given))
        except msgspec.ValidationError as error:
            caption = f"This cannot be shown as {given.chart_plugin}: {error}."
            views.append(OutputView(given.title, caption, text=figures.inline(given.data)))
    return views


def _drawn(given: RawOutput) -> OutputView:
    title, caption, data = given.title, given.description, given.data

    def read(kind: Any) -> Any:
        return msgspec.convert(data, kind, strict=False)

    def cut(rows: list[Any], most: int) -> tuple[list[Any], str]:
        more = f" Only the first {most:,} of {len(rows):,} are shown." if len(rows) > most else ""
        return rows[:most], (caption + more).strip()

    match given.chart_plugin:
        case "Lines" | "StackedArea":
            lines, caption = cut(read(list[tuple[Any, Pairs]]), _SERIES)
            return OutputView(title, chart=_lines(given, lines, caption))
        case "Pie":
            pairs, caption = cut(read(Pairs), _SERIES)
            return OutputView(title, caption, shares=_shares(pairs))
        case "Pairs":
            rows, caption = cut(read(list[tuple[Any, Any]]), _ROWS)
            return OutputView(
                title, caption, table=[["", given.label or "Value"], *map(_cells, rows)]
            )
        case "Table":
            table = read(_Table)
            rows, caption = cut(table.rows, _ROWS)
            return OutputView(title, caption, table=[*map(_cells, [table.cols, *rows])])
        case "TextArea":
            lines, caption = cut([data] if isinstance(data, str) else read(list[Any]), 10 * _ROWS)
            return OutputView(title, caption, text="\n".join(map(str, lines)))
        case "EmbeddedChart":
            html = read(str | list[str])
            html = html if isinstance(html, str) else "\n".join(html)
            if len(html) > _EMBEDDED_CHARACTERS:
                return OutputView(title, "It is too large to embed; the JSON report has it.")
            return OutputView(title, caption, html=html)
        case "EmbeddedExternalChart":
            url = read(str)
            if url.lower().startswith(("http://", "https://")):
                return OutputView(title, caption, link=url)
            return OutputView(title, caption, text=url)
    raise msgspec.ValidationError("there is no such kind of chart")


def _lines(given: RawOutput, lines: list[tuple[Any, Pairs]], caption: str) -> Chart:
    every_x = [x for _, pairs in lines for x, _ in pairs]
    numeric = all(isinstance(x, int | float) and abs(x) < 1e300 for x in every_x)
    key = float if numeric else figures.inline
    keys: list[Any] = (
        sorted(set(map(float, every_x))) if numeric else [*dict.fromkeys(map(key, every_x))]
    )
    places = {x: place for place, x in enumerate(keys)}
    table = np.full((len(lines), len(keys)), np.nan)
    absent = np.ones(table.shape, bool)
    for row, (_, pairs) in enumerate(lines):
        own = [places[key(x)] for x, _ in pairs]
        table[row, own] = [np.nan if y is None else y for _, y in pairs]
        absent[row, own] = False
    kept = _peaks(table)
    return Chart(
        given.title,
        values([keys[place] for place in kept] if numeric else kept, 12),
        [
            Series(str(name), given.kind, _values(row), absent=np.flatnonzero(lacks).tolist())
            for (name, _), row, lacks in zip(lines, table[:, kept], absent[:, kept], strict=True)
        ],
        Axis(label=given.axis_label),
        Axis(label=given.label),
        caption,
        ticks=[] if numeric else [keys[place] for place in kept],
    )


def _peaks(table: Floats) -> list[int]:
    """The columns to draw: in each stretch, those where a row is highest and lowest."""
    rows, columns = table.shape
    if columns <= 2 * _POINTS:
        return list(range(columns))
    kept = {0, columns - 1}
    for stretch in np.array_split(np.arange(columns), max(_POINTS // rows, 20)):
        part = table[:, stretch]
        kept.update(stretch[np.nan_to_num(part, nan=-np.inf).argmax(axis=1)].tolist())
        kept.update(stretch[np.nan_to_num(part, nan=np.inf).argmin(axis=1)].tolist())
    return sorted(kept)


def _told_apart(numbers: Sequence[float]) -> list[str]:
    """With six digits, or as many more as tell the numbers from each other and from whole ones."""

    def written(number: float, digits: int) -> str:
        return f"{number:,.{max(digits, len(f'{number:.0f}')) if abs(number) < 1e21 else digits}g}"

    # Past twelve digits, the differences are those of the arithmetic.
    wholes = [round(each) for each in numbers if abs(each) < 1000]
    distinct = {written(each, 12): each for each in (*numbers, *wholes)}
    digits = next(
        n for n in range(6, 13) if len({written(x, n) for x in distinct.values()}) == len(distinct)
    )
    return [written(each, digits) for each in numbers]


def _shares(pairs: Pairs) -> list[tuple[str, str, float]]:
    known = [(str(name), value) for name, value in pairs if value is not None]
    whole = sum(max(value, 0) for _, value in known) or 1
    return [(name, _told_apart([value])[0], max(value, 0) / whole) for name, value in known]


def _cells(row: Sequence[Any]) -> list[str]:
    return [cell if isinstance(cell, str) else figures.inline(cell) for cell in row]
