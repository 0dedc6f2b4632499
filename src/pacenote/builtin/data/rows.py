"""Reads a file of rows, and the resource type that gives them all."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Required

from typing_extensions import TypedDict

from pacenote import masking, types
from pacenote.builtin.data.files import (
    LARGEST_FILE,
    FileName,
    FileReader,
    decode,
    describe_file,
    read_bytes,
)
from pacenote.builtin.data.table_files import Table, counted, read_table
from pacenote.errors import ResourceError
from pacenote.typeutils import Field

_last_read: dict[tuple[Any, ...], Table] = {}
"""So that the file which a preview has parsed is not parsed again for the run."""


class TableSpec(TypedDict, total=False):
    """
    :param path: a CSV file, a JSON list, or JSON Lines; it is unpacked if it ends in ``.gz``
    :param columns: their names, for a CSV file without a header row
    :param delimiter: what separates the values of a CSV file, if that cannot be told
    :param encoding: such as ``cp1252``, if the file is not UTF-8
    """

    path: Required[FileName]
    columns: Annotated[list[Annotated[str, Field(min_length=1)]], Field(min_length=1)]
    delimiter: Annotated[str, Field(pattern='^[^"\\r\\n]$')]
    encoding: str


class Rows(Sequence[Any]):
    """A table's rows as scenarios get them. Each is made anew whenever it is read."""

    def __init__(self, table: Table) -> None:
        self._rows, self._columns = table.rows, table.columns

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, position: Any) -> Any:
        row = self._rows[position]
        return dict(zip(self._columns, row, strict=True)) if self._columns else row

    def __iter__(self) -> Iterator[Any]:
        rows = self._rows.values()
        if not self._columns:
            return iter(rows)
        return (dict(zip(self._columns, row, strict=True)) for row in rows)


@types.configure(name="rows")
class AllRows(FileReader):
    """All rows of a CSV, JSON or JSON Lines file, as a list. It is read as a ``dataset`` is."""

    def pre_process(
        self, *, resource_spec: FileName | TableSpec, config: types.ConvertConfig, output_type: Any
    ) -> list[Any]:
        spec: TableSpec = (
            {"path": resource_spec} if isinstance(resource_spec, str) else resource_spec
        )
        path = types.find_file(spec["path"], self._context)
        table, sha256 = read_rows(path, spec, tuple(spec.get("columns", ())))
        self.report(describe_file(path, sha256), note=counted(len(table.rows), "row"))
        rows = list(Rows(table))
        masking.collect(rows)
        return rows

    preview = FileReader.preview_unless_piped


def read_rows(path: str, spec: TableSpec, columns: tuple[str, ...]) -> tuple[Table, str]:
    """The table, and the SHA-256 of its file."""
    content = read_bytes(path)
    sha256 = hashlib.sha256(content).hexdigest()
    key = (path, sha256, spec.get("encoding"), spec.get("delimiter"), columns)
    if (table := _last_read.get(key)) is None:
        if path.lower().endswith(".gz"):
            content = _unpacked(content, path)
        text = decode(content, path, spec.get("encoding"))
        table = read_table(text, path, spec.get("delimiter"), columns)
        _last_read.clear()
        _last_read[key] = table
    return table, sha256


def _unpacked(content: bytes, path: str) -> bytes:
    try:
        with gzip.open(io.BytesIO(content)) as file:
            # Seeking keeps nothing, so a file that is too large never fills the memory.
            if file.seek(LARGEST_FILE + 1) > LARGEST_FILE:
                limit = f"{LARGEST_FILE // 2**30} GiB"
                raise ResourceError(f"{path} unpacks to more than the limit of {limit}.")
            file.seek(0)
            return file.read()
    except (OSError, EOFError, zlib.error) as error:
        raise ResourceError(
            f"{path} cannot be unpacked ({error}).",
            hint="Copy it again, or take .gz off its name if it is unpacked already.",
        ) from error
