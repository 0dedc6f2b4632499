"""The resource type that gives each iteration a row of a file."""

import hashlib
import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Required, TypedDict

from pacenote import masking, types
from pacenote.builtin.data.files import FileName, FileReader, decode, describe_file, read_bytes
from pacenote.builtin.data.table_files import JsonRows, Table, counted, read_table
from pacenote.errors import ResourceError, suggest
from pacenote.typeutils import Field

if TYPE_CHECKING:
    from pacenote.scenario import Scenario

Order = Literal["round_robin", "random", "unique"]

_64_BITS = 2**64 - 1
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

_last_read: dict[tuple[Any, ...], Table] = {}
"""So that the file which a preview has parsed is not parsed again for the run."""


class DatasetSpec(TypedDict, total=False):
    """
    :param path: a CSV file with a header row, a JSON list, or JSON Lines
    :param order: ``round_robin`` (the default), ``random`` (seeded), or ``unique`` (each row once)
    :param column: give this one value instead of the whole row
    :param delimiter: what separates the values of a CSV file, if that cannot be told
    :param encoding: such as ``cp1252``, if the file is not UTF-8
    """

    path: Required[FileName]
    order: Order
    column: str
    delimiter: Annotated[str, Field(pattern='^[^"\\r\\n]$')]
    encoding: str


@dataclass
class _RowPicker:
    """Says which row an iteration gets. All arguments bound to one file share one picker."""

    path: str
    count: int
    seed: int
    order: Order | None = None

    def row_for(self, iteration: int) -> int:
        if self.order == "random":
            # SplitMix64: a function of the iteration alone, so that workers need share nothing.
            mixed = (self.seed + iteration * 0x9E3779B97F4A7C15) & _64_BITS
            mixed = ((mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9) & _64_BITS
            mixed = ((mixed ^ mixed >> 27) * 0x94D049BB133111EB) & _64_BITS
            return (mixed ^ mixed >> 31) % self.count
        if iteration > self.count and self.order == "unique":
            raise ResourceError(f"All {self.count} rows of {self.path} have been used once.")
        return (iteration - 1) % self.count


class _Row(types.DeferredResource):
    SHARED = True

    def __init__(self, table: Table, picker: _RowPicker, masked_as: tuple[str, ...] | None) -> None:
        self._rows, self._columns, self._picker = table.rows, table.columns, picker
        self.masked_as = masked_as

    def resolve(self, scenario: "Scenario") -> Any:
        return self.of_iteration(scenario.context["iteration"])

    def of_iteration(self, number: int) -> Any:
        row = self._rows[self._picker.row_for(number)]
        return dict(zip(self._columns, row, strict=True)) if self._columns else row

    def possible_values(self) -> Iterable[Any]:
        rows = self._rows.values()
        if not self._columns:
            return rows
        return (dict(zip(self._columns, row, strict=True)) for row in rows)


@types.configure(name="dataset")
class Dataset(FileReader):
    """One row of a CSV, JSON or JSON Lines file for each iteration.

    Arguments that are bound to one file get the same row. Values stay as written, unless a
    ``column`` goes to an argument that is annotated ``int``, ``float`` or ``bool``.
    """

    def pre_process(
        self,
        *,
        resource_spec: FileName | DatasetSpec,
        config: types.ConvertConfig,
        output_type: Any,
    ) -> types.DeferredResource:
        spec: DatasetSpec = (
            {"path": resource_spec} if isinstance(resource_spec, str) else resource_spec
        )
        path = types.find_file(spec["path"], self._context)
        key = os.path.realpath(path)
        if key not in self._cache:
            self._cache[key] = self._load(path, spec)
        table, picker, sha256 = self._cache[key]
        self._agree_on_order(picker, spec.get("order"))
        self.report(describe_file(path, sha256), note=counted(picker.count, "row"))
        masked_as = _secrets_path(table, spec.get("column"))
        if "column" in spec:
            table = Table(JsonRows.of(_column(table, spec["column"], output_type, path)))
        return _Row(table, picker, masked_as)

    preview = FileReader.preview_unless_piped

    def _load(self, path: str, spec: DatasetSpec) -> tuple[Table, _RowPicker, str]:
        content = read_bytes(path)
        sha256 = hashlib.sha256(content).hexdigest()
        key = (path, sha256, spec.get("encoding"), spec.get("delimiter"))
        if (table := _last_read.get(key)) is None:
            text = decode(content, path, spec.get("encoding"))
            table = read_table(text, path, spec.get("delimiter"))
            _last_read.clear()
            _last_read[key] = table
        # The name sets two files apart, so that their random rows do not go in step.
        salted = f"{self._context.get('seed', 0)}/{os.path.basename(path)}"
        seed = int.from_bytes(hashlib.sha256(os.fsencode(salted)).digest()[:8])
        return table, _RowPicker(str(path), len(table.rows), seed), sha256

    def _agree_on_order(self, picker: _RowPicker, order: Order | None) -> None:
        if order is None or order == picker.order:
            return
        if picker.order is not None:
            raise ResourceError(
                f"Another argument takes the rows of {picker.path} in the order {picker.order!r}.",
                hint="Arguments bound to one file get the same row, so give them one order.",
            )
        picker.order = order
        planned = self._context.get("planned_iterations")
        if order == "unique" and planned is None:
            self.report(note="iterations fail once the rows are used up")
        elif order == "unique" and planned and planned > picker.count:
            raise ResourceError(
                f"{planned:,} iterations each need a row of their own, "
                f"but {picker.path} has {picker.count:,}.",
                hint="Add rows, run fewer iterations, or choose another order.",
            )


def _secrets_path(table: Table, column: str | None) -> tuple[str, ...] | None:
    """None for a table without secrets, whose rows then need no search when text is masked."""
    path = () if column is None else (column,)
    if any(map(masking.is_secret_key, path or table.columns)):
        return path
    return path if any(map(masking.may_hold_secrets, table.rows.batches())) else None


def _column(table: Table, name: str, output_type: Any, path: str) -> Iterator[Any]:
    first = table.rows[0]
    known = list(table.columns or (first if isinstance(first, dict) else ()))
    alike = [each for each in known if _normalized(each) == _normalized(name)]
    if name not in known and len(alike) != 1:
        listed = f"Its columns are {', '.join(map(repr, known[:20]))}." if known else ""
        raise ResourceError(f"{path} has no column {name!r}.", hint=suggest(name, known) or listed)
    name = name if name in known else alike[0]
    key = table.columns.index(name) if table.columns else name
    convert = _CONVERTERS.get(output_type) if isinstance(output_type, type) else None
    for number, row in enumerate(table.rows.values(floats_as_text=output_type is str), start=1):
        try:
            value = row[key]
        except (KeyError, TypeError):
            raise ResourceError(f"Row {number} of {path} has no {name!r}.") from None
        try:
            yield convert(value) if convert else value
        except (KeyError, ValueError):
            shown = "its value" if masking.is_secret_key(name) else repr(value[:60])
            raise ResourceError(
                f"Row {number} of {path}, column {name!r}: "
                f"the argument is annotated {output_type.__name__}, which {shown} is not."
            ) from None


def _normalized(name: str) -> str:
    import unicodedata

    return unicodedata.normalize("NFC", name).strip().casefold()


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _from_text(parse: Callable[[str], Any]) -> Callable[[Any], Any]:
    return lambda value: parse(value) if type(value) is str else value


_CONVERTERS: dict[type, Callable[[Any], Any]] = {
    int: _from_text(int),
    float: _from_text(_finite),
    bool: _from_text(lambda text: _BOOLEANS[text.strip().lower()]),
    str: lambda value: str(value) if type(value) is int else value,
}
