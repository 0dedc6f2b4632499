"""Lays text out: boxed listings for scripts, open columns and paragraphs for people."""

import textwrap
from collections.abc import Collection, Iterable, Iterator, Sequence
from unicodedata import combining, east_asian_width

from pacenote._core.printing import printable
from pacenote.cli import terminal
from pacenote.cli.terminal import Line, Styled, one_line


def boxed(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table that scripts can cut on "|". An empty header is left out."""
    head: list[Line] = [[Styled(name, "bold") for name in header]] if header else []
    body: list[Line] = [[_boxed_cell(value) for value in row] for row in rows]
    widths = _widths([*head, *body])
    rule = ["+" + "+".join("-" * (width + 2) for width in widths) + "+"]

    def lines() -> Iterator[Line]:
        yield rule
        for section in filter(None, (head, body)):
            for row in section:
                line = ["| "]
                for cell, width in zip(row, widths, strict=True):
                    line += cell, " " * (width - width_of(cell)) + " | "
                yield line
            yield rule

    terminal.show(lines())


def columns(
    rows: Iterable[Sequence[str]],
    *,
    indent: int = 0,
    right: Collection[int] = (),
    spare: Sequence[int] = (),
) -> Iterator[Line]:
    """Rows in aligned columns.

    :param right: the columns to align on the right
    :param spare: the columns to drop, in this order, until the rest fit the terminal
    """
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = dict(enumerate(_widths(cells)))
    room = terminal.size().columns - indent + 2
    for column in spare:
        if sum(width + 2 for width in widths.values()) > room:
            del widths[column]
    for row in cells:
        line = [" " * indent]
        for column, width in widths.items():
            gap = " " * (width - width_of(row[column]))
            line += (gap, row[column], "  ") if column in right else (row[column], gap, "  ")
        yield line


def paragraph(lead: Line, text: str, style: str = "") -> Iterator[Line]:
    """``text`` after ``lead``, with its further lines below its first. Only a terminal wraps."""
    lead = [one_line(part) for part in lead]
    hang = sum(map(width_of, lead))
    room = max(terminal.size().columns - hang, 30)
    for written in printable(text).strip("\n").expandtabs(4).split("\n"):
        pieces = [written]
        if len(written) > room:
            pieces = textwrap.wrap(written, room, break_on_hyphens=False, break_long_words=False)
        for piece in pieces:
            yield *lead, Styled(piece, style) if style else piece
            lead = [" " * hang]


def padded(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def failed_count(count: int) -> str:
    return Styled(f"{count:,}", "red") if count else "0"


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        2 if east_asian_width(char) in "WF" else 0 if combining(char) else 1 for char in text
    )


def _boxed_cell(value: object) -> str:
    text = one_line(value if isinstance(value, str) else str(value))
    return text.replace("|", "¦") if "|" in text else text


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(width_of, column)) for column in zip(*rows, strict=True)]
