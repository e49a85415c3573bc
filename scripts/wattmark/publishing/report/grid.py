"""A table of the report: cells with the text that is shown and the number that is sorted by."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wattmark.publishing.findings.wording import LARGE

Row = dict[str, str]


class Cell(NamedTuple):
    text: str
    key: str | None = None  # the whole number, where the text is a rounded one


@dataclass(frozen=True)
class Column:
    heading: str
    cell: Callable[[Row], Cell]
    style: str  # number, word or prose


@dataclass(frozen=True)
class Grid:
    title: str
    columns: list[Column]
    rows: list[list[Cell]]
    note: str


def figure(value: float) -> str:
    """To four digits or so."""
    if abs(value) >= 1e15 or 0 < abs(value) < 1e-4:
        return f"{value:.3e}"
    for size, name in LARGE:
        if abs(value) >= size:
            return f"{value / size:.4g} {name}"
    return f"{value:,.0f}" if abs(value) >= 999.95 else f"{value:.4g}"


def _text_of(source: str | Callable[[Row], str]) -> Callable[[Row], str]:
    return (lambda row: row.get(source, "")) if isinstance(source, str) else source


def word(heading: str, source: str | Callable[[Row], str], style: str = "word") -> Column:
    """`source` is a column's name, or makes the text from the row."""
    text = _text_of(source)
    return Column(heading, lambda row: Cell(text(row)), style)


def prose(heading: str, source: str | Callable[[Row], str]) -> Column:
    return word(heading, source, "prose")


def number(heading: str, source: str | Callable[[Row], str]) -> Column:
    text = _text_of(source)

    def cell(row: Row) -> Cell:
        if not (exact := text(row)):
            return Cell("")
        shown = figure(float(exact))
        return Cell(shown, None if shown == exact else exact)

    return Column(heading, cell, "number")


def grid(title: str, columns: Sequence[Column], rows: Sequence[Row], note: str = "") -> Grid | None:
    """Without the columns that would be empty. None if there are no rows."""
    filled = [(column, [column.cell(row) for row in rows]) for column in columns]
    kept = [(column, cells) for column, cells in filled if any(cell.text for cell in cells)]
    if not kept:
        return None
    by_row = [list(cells) for cells in zip(*(cells for _, cells in kept), strict=True)]
    return Grid(title, [column for column, _ in kept], by_row, note)
