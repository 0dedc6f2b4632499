"""Reads CSV, JSON and JSON Lines into rows that are cheap to hold and to send to workers."""

import csv
import io
import itertools
import json
import os
import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec

from pacenote.errors import ResourceError

_DELIMITERS = ",;\t|"
_BATCH = 500
_SAMPLE_ROWS = 50
_TITLE_HINT = "The first row must name the columns; remove any title above it."
_UNIT = re.compile(r"\s*+(\(.*\)|\[.*\]|[-%]|)\s*")
_TOTAL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)
_TRAILING_COMMA = re.compile(rb'("(?:[^"\\]++|\\.)*+")|,(?=\s*[\]}])')

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode
_decode_floats_as_text = msgspec.json.Decoder(float_hook=str).decode


class JsonRows:
    """Values as JSON in one block of bytes: no object for each, and a fresh one on each read."""

    def __init__(self, encoded: Iterable[Any]) -> None:
        self._starts = array("Q", [0])
        blocks = []
        remaining = iter(encoded)
        while batch := list(itertools.islice(remaining, _BATCH)):
            blocks.append(b",".join(batch))
            sizes = [len(each) + 1 for each in batch]
            self._starts.extend(itertools.accumulate(sizes, initial=self._starts.pop()))
        self.block = b",".join(blocks)

    @classmethod
    def of(cls, values: Iterable[Any]) -> "JsonRows":
        return cls(map(_encode, values))

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, index: int) -> Any:
        return _decode(self.block[self._starts[index] : self._starts[index + 1] - 1])

    def encoded(self) -> Iterator[bytes]:
        return (self.block[start : end - 1] for start, end in itertools.pairwise(self._starts))

    def values(self, *, floats_as_text: bool = False) -> Iterator[Any]:
        decode = _decode_floats_as_text if floats_as_text else _decode
        return itertools.chain.from_iterable(map(decode, self.batches()))

    def batches(self) -> Iterator[bytes]:
        """JSON lists that hold all the values between them."""
        for first in range(0, len(self), _BATCH):
            end = self._starts[min(first + _BATCH, len(self))] - 1
            yield b"[%b]" % self.block[self._starts[first] : end]


class Table(msgspec.Struct, frozen=True):
    rows: JsonRows
    columns: tuple[str, ...] = ()
    """For CSV, whose rows are lists of text. A JSON row is whatever was written."""


def read_table(
    text: str, path: str, delimiter: str | None = None, columns: Sequence[str] = ()
) -> Table:
    """:param columns: their names, for CSV without a header row"""
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ResourceError(f"{path}:{line}: a NUL, so this is not UTF-8 text. Is it UTF-16?")
    suffix = os.path.splitext(path.lower().removesuffix(".gz"))[1]
    is_csv = columns or suffix in (".csv", ".tsv")
    if suffix in (".json", ".jsonl", ".ndjson") or (not is_csv and re.match(r"\s*[\[{]", text)):
        if columns:
            raise ResourceError(f"{path} is JSON, and 'columns' is for CSV.", hint="Leave it out.")
        table = Table(_json_rows(text.encode(), path, one_a_line=suffix in (".jsonl", ".ndjson")))
    else:
        table = _csv_table(text.encode(), path, delimiter, tuple(columns))
    if not table.rows:
        hint = "Its one row was read as the header. If it is data, give 'columns'."
        raise ResourceError(
            f"{path} has no rows.", hint=hint if table.columns and not columns else ""
        )
    return table


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def _csv_table(content: bytes, path: str, delimiter: str | None, given: tuple[str, ...]) -> Table:
    if declared := re.match(rb'"?sep=([ -~\t])"?[,;\t]*(?=[\r\n])', content):  # as Excel has it
        delimiter, content = delimiter or declared[1].decode(), content[declared.end() :]
    csv.field_size_limit(max(csv.field_size_limit(), len(content)))
    delimiter = delimiter or _delimiter_of(content, path, len(given))
    # "a, b, c" has spaces that are no part of the values, in the rows as in the header.
    first = next(_not_blank(_reader(content, delimiter, strict=False)), [])
    padded = len(first) > 1 and all(name.startswith(" ") for name in first[1:] if name)
    reader = _reader(content, delimiter, skipinitialspace=padded, strict=True)
    try:
        rows = _not_blank(reader)
        if given and _folded(first) == _folded(given):
            raise ResourceError(
                f"{path}: the first row is a header, but 'columns' is for a file without one.",
                hint="Leave 'columns' out.",
            )
        header = [] if given else next(rows, [])
        columns = given or _columns(header, f"{path}:{reader.line_num}")
        checked = _of_full_width(rows, header, len(columns), lambda: f"{path}:{reader.line_num}")
        json_rows = JsonRows.of(checked)
    except csv.Error as error:
        raise ResourceError(
            f"{path}:{reader.line_num}: this is not valid CSV ({error}).",
            hint="Look for a quote that is not closed, or not doubled within a value.",
        ) from error
    if json_rows:
        _refuse_units_and_totals(json_rows[0], json_rows[len(json_rows) - 1], path)
    return Table(json_rows, columns)


def _folded(names: Iterable[str]) -> list[str]:
    return [name.strip().casefold() for name in names if name.strip()]


def _refuse_units_and_totals(first: list[str], last: list[str], path: str) -> None:
    """A spreadsheet's row of units or totals has empty cells, which tells it from data."""
    hint = "Remove it, or fill in its empty values if it is data."
    if "" in first and all(map(_UNIT.fullmatch, first)):
        raise ResourceError(f"{path}: the row below the header looks like units.", hint=hint)
    if "" in last and _TOTAL.fullmatch(next(filter(None, last))):
        raise ResourceError(f"{path}: the last row looks like a total.", hint=hint)


def _reader(content: bytes, delimiter: str, **options: Any) -> Any:
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    return csv.reader(lines, delimiter=delimiter, **options)


def _not_blank(rows: Iterable[list[str]]) -> Iterator[list[str]]:
    return (row for row in rows if row and (row[0].strip() or "".join(row).strip()))


def _delimiter_of(content: bytes, path: str, width: int) -> str:
    """:param width: the number of columns, or 0 if a header is to tell it"""
    widths = {}
    for delimiter in _DELIMITERS:
        sample = itertools.islice(_not_blank(_reader(content, delimiter)), _SAMPLE_ROWS)
        widths[delimiter] = [len(row) for row in sample]
    fitting = [each for each, found in widths.items() if set(found) == {width}]
    if len(fitting) == 1 or width == 1:
        return (fitting or [","])[0]
    in_header = [each for each, found in widths.items() if found and found[0] > 1]
    even = [each for each in in_header if len(set(widths[each])) == 1]
    if len(even) > 1:
        raise ResourceError(
            f"{path} could be separated by {' or by '.join(map(repr, even))}.",
            hint="Say which with 'delimiter'.",
        )
    if in_header:
        return (even or sorted(in_header, key=lambda each: -widths[each][0]))[0]
    for delimiter, found in widths.items():
        if len(found) > 1 and min(found[len(found) // 2 :]) > 1:
            raise ResourceError(
                f"{path}: the first row has one column, but {delimiter!r} splits those below it.",
                hint=f"{_TITLE_HINT} If there is just one column, give another 'delimiter'.",
            )
    return ","


def _columns(header: list[str], where: str) -> tuple[str, ...]:
    names = [name.strip() for name in header]
    while names and not names[-1]:
        names.pop()  # spreadsheets save columns that were only ever formatted
    if "" in names:
        raise ResourceError(f"{where}: column {names.index('') + 1} has no name.", hint=_TITLE_HINT)
    for name, count in Counter(names).items():
        if count > 1:
            raise ResourceError(f"{where}: {count} columns are named {name!r}.", hint="Rename one.")
    return tuple(names)


def _of_full_width(
    rows: Iterator[list[str]], header: list[str], width: int, where: Callable[[], str]
) -> Iterator[list[str]]:
    for row in rows:
        if width > 1 and row == header:
            raise ResourceError(f"{where()}: the header is repeated here.", hint="Remove the row.")
        if len(row) == width:
            yield row
        elif len(row) > width and not "".join(row[width:]).strip():
            yield row[:width]
        else:
            wider = "Quote any value that holds the separator."
            namer, wider = (
                ("the header", f"{_TITLE_HINT} {wider}") if header else ("'columns'", wider)
            )
            raise ResourceError(
                f"{where()}: the row has {counted(len(row), 'value')}, "
                f"but {namer} names {counted(width, 'column')}.",
                hint=wider if len(row) > width else "Fill in the row, or remove it.",
            )


def _json_rows(content: bytes, path: str, *, one_a_line: bool) -> JsonRows:
    try:
        try:
            return _verified(_split_json(content, path, one_a_line), path)
        except msgspec.DecodeError:
            content = _TRAILING_COMMA.sub(rb"\1", content)
            return _verified(_split_json(content, path, one_a_line), path)
    except msgspec.DecodeError as error:
        raise _located(error, content, path) from error
    except RecursionError as error:
        raise ResourceError(f"{path} is nested too deeply.") from error


def _split_json(content: bytes, path: str, one_a_line: bool) -> JsonRows:
    if _is_one_document(content):
        document = msgspec.json.decode(content, type=msgspec.Raw)
        if bytes(memoryview(document)[:1]) == b"[":
            return JsonRows(msgspec.json.decode(document, type=list[msgspec.Raw]))
        if not one_a_line:
            raise ResourceError(f"{path} holds one value, not a list of rows.")
        return JsonRows([document])
    as_raw = msgspec.json.Decoder(msgspec.Raw).decode
    return JsonRows(map(as_raw, filter(bytes.strip, content.splitlines())))


def _is_one_document(content: bytes) -> bool:
    """Otherwise it is JSON Lines: its first line is a whole value, and more follow."""
    first, *rest = re.split(rb"[\r\n]", content.strip(), maxsplit=1)
    if not rest:
        return bool(first)
    try:
        msgspec.json.decode(first.rstrip(b", "), type=msgspec.Raw)
    except msgspec.DecodeError:
        return not (first.startswith(b"{") and first.endswith(b"}"))
    return False


def _verified(rows: JsonRows, path: str) -> JsonRows:
    """Refuse now what would fail or be misread in an iteration."""

    def refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise ResourceError(f"{path}: a row has the key {key!r} {count} times.")

    for batch in rows.batches():
        # A repeated key is lost in decoding, and its colon with it.
        if _encode(_decode(batch)).count(b":") != batch.count(b":"):
            json.loads(batch, object_pairs_hook=refuse_repeats)
    return rows


def _located(error: Exception, content: bytes, path: str) -> ResourceError:
    """The standard parser is slower, but knows the line."""
    # It also takes NaN and Infinity, which JSON has not. In upper case, it refuses them.
    content = content.replace(b"NaN", b"NAN").replace(b"Infinity", b"INFINITY")
    documents = [content] if _is_one_document(content) else content.splitlines()
    for skipped, document in enumerate(documents):
        try:
            json.loads(document if document.strip() else b"0")
        except json.JSONDecodeError as fault:
            found = re.match(r"NAN|-?INFINITY|//|#|```", fault.doc[fault.pos :])
            reason = f"JSON has no {found[0]}" if found else fault.msg
            line = skipped + fault.lineno
            return ResourceError(f"{path}:{line}: this is not valid JSON ({reason}).")
    return ResourceError(f"{path} is not valid JSON ({error}).")
