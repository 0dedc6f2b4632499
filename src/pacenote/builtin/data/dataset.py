"""The resource type that gives each iteration a row of a file."""

import hashlib
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Literal,
    Union,
    get_args,
    get_origin,
)

import msgspec
from typing_extensions import TypedDict

from pacenote import masking, types
from pacenote.builtin.data.files import (
    FileName,
    FileReader,
    describe_file,
)
from pacenote.builtin.data.rows import Rows, TableSpec, read_rows
from pacenote.builtin.data.table_files import JsonRows, Table, counted
from pacenote.errors import ResourceError, suggest

if TYPE_CHECKING:
    from pacenote.scenario import Scenario

Order = Literal["round_robin", "random", "unique", "exclusive"]
_RESERVING = ("unique", "exclusive")
"""These keep a row from other iterations, so they hold for all entries of a mix."""

_64_BITS = 2**64 - 1
_ZERO_FRACTION = re.compile(r"\.0+\s*$")
_PLAIN_NAME = re.compile(r"[^\W\d]+(?:[ .-][^\W\d]+)*")
_NO_HEADER = "If its first row is not a header, give the names in 'columns'."
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

_ColumnAs = TypedDict("_ColumnAs", {"as": Literal["int", "float", "bool", "json"]}, total=False)


class DatasetSpec(TableSpec, _ColumnAs, total=False):
    """
    :param order: ``round_robin`` (the default), ``random`` (seeded), ``unique`` (each row once), or
        ``exclusive`` (a row that no other running iteration holds)
    :param column: give this one value instead of the whole row
    :param as: what to read the values of ``column`` as
    """

    order: Order
    column: str


@dataclass
class _RowPicker:
    """Says which row an iteration gets. A scenario's arguments share one for each file."""

    path: str
    count: int
    seed: int
    order: Order | None = None
    turn_of: Callable[[int], int] = int
    """In a mix, only the entries that read the file in this order use up its rows."""

    def row_for(self, iteration: int) -> int:
        if self.order == "random":
            # SplitMix64: a function of the iteration alone, so that workers need share nothing.
            mixed = (self.seed + iteration * 0x9E3779B97F4A7C15) & _64_BITS
            mixed = ((mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9) & _64_BITS
            mixed = ((mixed ^ mixed >> 27) * 0x94D049BB133111EB) & _64_BITS
            return (mixed ^ mixed >> 31) % self.count
        turn = self.turn_of(iteration)
        if turn > self.count and self.order == "unique":
            raise ResourceError(f"All {self.count} rows of {self.path} have been used once.")
        return (turn - 1) % self.count


class _Row(types.DeferredResource):
    SHARED = True

    def __init__(self, rows: Rows, picker: _RowPicker) -> None:
        self._rows, self._picker = rows, picker

    def resolve(self, scenario: "Scenario") -> Any:
        return self.of_iteration(scenario.context["iteration"])

    def of_iteration(self, number: int) -> Any:
        return self._rows[self._picker.row_for(number)]

    def possible_values(self) -> Iterable[Any]:
        return self._rows


class _LeasedRow(types.Lease):
    SHARED = True


@types.configure(name="dataset")
class Dataset(FileReader):
    """One row of a CSV, JSON or JSON Lines file for each iteration.

    Arguments that are bound to one file get the same row. Values stay as written, unless a
    ``column`` has ``as``, or goes to an argument that is annotated ``int``, ``float`` or ``bool``.
    """

    @classmethod
    def check_spec(cls, resource_spec: Any) -> None:
        spec = resource_spec if isinstance(resource_spec, dict) else {}
        if "as" in spec and "column" not in spec:
            raise ResourceError("'as' converts the values of one column.", hint="Give 'column'.")
        for name, count in Counter[str](spec.get("columns", ())).items():
            if count > 1:
                raise ResourceError(f"{count} columns are named {name!r}.", hint="Rename one.")

    @property
    def _files(self) -> dict[Any, Any]:
        """What is known of each file. Each entry of a mix may read one in its own way."""
        known: dict[Any, Any] = self._cache.setdefault(self._context.get("mix_entry"), {})
        return known

    def expect(self, resource_specs: Sequence[Any]) -> None:
        # Whichever argument names a file's columns or order, it does so for those before it too.
        for key, spec in self._with_files(resource_specs):
            for option in {"columns", "order"} & set(spec):
                self._files.setdefault((option, key), spec[option])
        if "reserved" not in self._cache:
            reserved = self._cache["reserved"] = dict[str, Order]()
            for key, spec in self._with_files(self.specs_in_mix()):
                if spec.get("order") in _RESERVING:
                    reserved.setdefault(key, spec["order"])

    def _with_files(self, specs: Sequence[Any]) -> Iterator[tuple[str, Any]]:
        for spec in specs:
            with suppress(ResourceError, KeyError, TypeError):  # reported for its own argument
                self.check_spec(spec)
                yield os.path.realpath(types.find_file(spec["path"], self._context)), spec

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
        self.check_spec(spec)  # a part of it may have come from another resource
        if key not in self._files:
            columns = spec.get("columns") or self._files.get(("columns", key), ())
            self._files[key] = self._load(path, spec, tuple(columns))
        table, picker, sha256 = self._files[key]
        if tuple(spec.get("columns", table.columns)) != table.columns:
            raise ResourceError(
                f"Another argument reads {path} with other columns.",
                hint="Arguments bound to one file get the same row, so give 'columns' once.",
            )
        reserved = self._cache.get("reserved", {}).get(key)
        stated = spec.get("order") or self._files.get(("order", key), reserved)
        order = picker.order or stated or "round_robin"
        self._agree_with_other_entries(key, path, order, reserved)
        turns = self.turns((key, order))
        picker.turn_of = turns.of_iteration
        self._agree_on_order(picker, stated, turns.planned)
        exclusive = order == "exclusive"
        if self._files.setdefault(("exclusive", key), exclusive) != exclusive:
            raise ResourceError(
                f"An earlier argument has been given the rows of {path} in turn.",
                hint="Write 'order: exclusive' there too.",
            )
        self.report(describe_file(path, sha256), note=counted(picker.count, "row"))
        if exclusive:
            _refuse_repeats(table.rows, path)
        masked_as = _secrets_path(table, spec.get("column"))
        if "column" in spec:
            values = _column(table, spec["column"], spec.get("as"), output_type, path)
            table = Table(JsonRows.of(values))
            if spec.get("as") == "json":  # keys that were within text show only now
                masked_as = masked_as or _secrets_path(table, spec["column"])
        elif not table.columns and _takes_only_text(output_type):
            table = Table(JsonRows.of(table.rows.values(floats_as_text=True)))
        row: types.DeferredResource = _Row(Rows(table), picker)
        if exclusive:
            row = _LeasedRow(Rows(table), name=f"rows of {spec['path']}", key=sha256)
        row.masked_as = masked_as
        return row

    preview = FileReader.preview_unless_piped

    def _load(
        self, path: str, spec: DatasetSpec, columns: tuple[str, ...]
    ) -> tuple[Table, _RowPicker, str]:
        table, sha256 = read_rows(path, spec, columns)
        # The name sets two files apart, so that their random rows do not go in step.
        salted = f"{self._context.get('seed', 0)}/{os.path.basename(path)}"
        seed = int.from_bytes(hashlib.sha256(os.fsencode(salted)).digest()[:8])
        return table, _RowPicker(str(path), len(table.rows), seed), sha256

    def _agree_with_other_entries(
        self, key: str, path: str, order: Order, reserved: Order | None
    ) -> None:
        entry, orders = self._context.get("mix_entry"), self._cache.setdefault(("orders", key), {})
        for other in (reserved, *(its for name, its in orders.items() if name != entry)):
            if other not in (None, order) and (order in _RESERVING or other in _RESERVING):
                raise ResourceError(
                    f"This takes the rows of {path} in the order {order!r}, and another part of "
                    f"the mix in the order {other!r}, so two iterations could get one row.",
                    hint="Give them one order, or give one of them a copy of the file.",
                )
        orders[entry] = order

    def _agree_on_order(self, picker: _RowPicker, order: Order | None, planned: int | None) -> None:
        if order is None or order == picker.order:
            return
        if picker.order is not None:
            raise ResourceError(
                f"Another argument takes the rows of {picker.path} in the order {picker.order!r}.",
                hint="Arguments bound to one file get the same row, so give them one order.",
            )
        picker.order = order
        if order == "unique" and planned is None:
            self.report(note="iterations fail once the rows are used up")
        elif order == "unique" and planned and planned > picker.count:
            up_to = "Up to " if self._context.get("mix_entry") else ""
            raise ResourceError(
                f"{up_to}{planned:,} iterations each need a row of their own, "
                f"but {picker.path} has {picker.count:,}.",
                hint="Add rows, run fewer iterations, or choose another order.",
            )


def _refuse_repeats(rows: JsonRows, path: str) -> None:
    seen: dict[bytes, int] = {}
    for number, row in enumerate(rows.encoded(), start=1):
        if (first := seen.setdefault(row, number)) != number:
            raise ResourceError(
                f"Rows {first} and {number} of {path} are the same, "
                "so two iterations could hold that row at once.",
                hint="Remove one of them.",
            )


def _secrets_path(table: Table, column: str | None) -> tuple[str, ...] | None:
    """None for a table without secrets, whose rows then need no search when text is masked."""
    path = () if column is None else (column,)
    if any(map(masking.is_secret_key, path or table.columns)):
        return path
    return path if any(map(masking.may_hold_secrets, table.rows.batches())) else None


def _column(
    table: Table, name: str, read_as: str | None, output_type: Any, path: str
) -> Iterator[Any]:
    first = table.rows[0]
    known = list(table.columns or (first if isinstance(first, dict) else ()))
    alike = [each for each in known if _normalized(each) == _normalized(name)]
    if name not in known and len(alike) != 1:
        hint = _other_columns(table, name, known)
        raise ResourceError(f"{path} has no column {name!r}.", hint=hint)
    name = name if name in known else alike[0]
    key = table.columns.index(name) if table.columns else name
    scalars = [each for each in _members(output_type) if each in _CONVERTERS]
    output_type = scalars[0] if scalars in ([int], [float], [bool]) else output_type
    convert = _CONVERTERS.get(output_type) if isinstance(output_type, type) else None
    if read_as:
        convert = _READERS[read_as]
    for number, row in enumerate(
        table.rows.values(floats_as_text=_takes_only_text(output_type) and not read_as), start=1
    ):
        try:
            value = row[key]
        except (KeyError, TypeError):
            raise ResourceError(f"Row {number} of {path} has no {name!r}.") from None
        try:
            yield convert(value) if convert else value
        except (KeyError, ValueError, RecursionError, msgspec.DecodeError) as error:
            text = _as_text(value)
            secret = masking.is_secret_key(name) or masking.may_hold_secrets(text.encode())
            shown = "its value" if secret else repr(text[:60])
            why = f" ({error})" if read_as == "json" else ""
            raise ResourceError(
                f"Row {number} of {path}: in {name!r}, {shown} cannot be read as {read_as}{why}."
                if read_as
                else f"Row {number} of {path}, column {name!r}: "
                f"the argument is annotated {output_type.__name__}, which {shown} is not."
            ) from None


def _other_columns(table: Table, wanted: str, known: list[str]) -> str:
    """In a file without a header, what was taken for names is a row, and may hold a password."""
    if table.columns and not all(map(_PLAIN_NAME.fullmatch, known)):
        return suggest(wanted, list(filter(_PLAIN_NAME.fullmatch, known))) or _NO_HEADER
    if nearest := suggest(wanted, known):
        return nearest
    if table.columns and masking.is_secret_key(wanted):
        return _NO_HEADER
    return f"Its columns are {', '.join(map(repr, known[:20]))}." if known else ""


def _takes_only_text(hint: Any) -> bool:
    """Or lists and dicts of text. Such a place gets a JSON row's 1.10 with its last zero."""
    if get_origin(hint) is Annotated:
        return _takes_only_text(get_args(hint)[0])
    if inner := get_args(hint):
        return all(map(_takes_only_text, inner))
    return hint in (str, bytes, NoneType, ...)


def _members(hint: Any) -> list[type]:
    """The plain types of a union, such as the float of ``float | tuple[float, float]``."""
    is_union = get_origin(hint) in (Union, UnionType)
    return [each for each in (get_args(hint) if is_union else (hint,)) if isinstance(each, type)]


def _normalized(name: str) -> str:
    import unicodedata

    return unicodedata.normalize("NFC", name).strip().casefold()


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _boolean(text: str) -> bool:
    return _BOOLEANS[text.strip().lower()]


def _as_text(value: Any) -> str:
    return value if type(value) is str else msgspec.json.encode(value).decode()


def _from_text(parse: Callable[[str], Any]) -> Callable[[Any], Any]:
    return lambda value: parse(value) if type(value) is str else value


_CONVERTERS: dict[type, Callable[[Any], Any]] = {
    int: _from_text(int),
    float: _from_text(_finite),
    bool: _from_text(_boolean),
    str: lambda value: str(value) if type(value) is int else value,
}
_READERS: dict[str, Callable[[Any], Any]] = {
    # Through text, so that a JSON row's 5.5 or null is refused as an int. So is 1.2E+11, to
    # which a spreadsheet rounds a long number, but not 5.0.
    "int": lambda value: int(_ZERO_FRACTION.sub("", _as_text(value))),
    "float": lambda value: _finite(_as_text(value)),
    "bool": lambda value: _boolean(_as_text(value)),
    "json": _from_text(msgspec.json.decode),
}
