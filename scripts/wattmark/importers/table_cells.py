"""The rows of a table that a person typed or a spreadsheet saved, and what their cells mean."""

import csv
import io
import json
import math
import re
from dataclasses import dataclass
from typing import Any

from wattmark.errors import UserError
from wattmark.importers.source import column_name, delimiter_of, is_absent, names_in

MOST_ROWS = 100_000
TRUTHS = {
    **dict.fromkeys(("true", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "no", "n", "off", "0"), False),
}
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_TWO_MEANINGS = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}")


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    decimal_mark: str | None  # the table's, where it has just one
    groups_thousands: bool  # some cell of the table plainly does

    def error(self, column: str, advice: str) -> UserError:
        return UserError(f"line {self.line}, {column}: {self.cells.get(column, '')[:60]!r} {advice}.")

    def text(self, column: str) -> str | None:
        cell = self.cells.get(column, "")
        if "\N{REPLACEMENT CHARACTER}" in cell:
            raise self.error(column, "is not UTF-8. Save the table as CSV UTF-8")
        is_word = column in ("system", "workload", "variant", "notes") and cell.lower() not in (
            "",
            "n/a",
            "-",
        )
        return None if is_absent(cell) and not is_word else cell

    def choice(self, column: str, *choices: str) -> str | None:
        cell = self.text(column)
        if cell and cell.lower() not in choices:
            raise self.error(column, f"is none of {', '.join(choices)}")
        return cell and cell.lower()

    def truth(self, column: str) -> bool | None:
        return TRUTHS.get(self.choice(column, *TRUTHS) or "")

    def number(self, column: str) -> float | None:
        if (cell := self.text(column)) is None:
            return None
        unit = "w" if "power" in column else self.cells.get("unit", "").lower()
        cell = " ".join(cell.lower().removesuffix(unit).replace("\N{MINUS SIGN}", "-").split())
        if marked := _TWO_MEANINGS.fullmatch(cell):
            if marked[1] != self.decimal_mark and not (self.decimal_mark and self.groups_thousands):
                raise self.error(column, "could have a decimal mark or a thousands mark. Write it as 1234.5")
            cell = cell if marked[1] == self.decimal_mark else cell.replace(marked[1], "")
        elif grouped := _GROUPED.fullmatch(cell):
            cell = cell.replace(grouped[1], "")
        if not re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", cell, re.I):
            raise self.error(column, "is no number")
        if not math.isfinite(value := float(cell.replace(",", "."))) or abs(value) > 1e100:
            raise self.error(column, "is too large")
        return value

    def count(self, column: str, least: int = 1) -> int | None:
        value = self.number(column)
        if value is not None and not (value.is_integer() and least <= value <= 1 << 20):
            raise self.error(column, f"is no whole number from {least} to {1 << 20}")
        return None if value is None else int(value)

    def settings(self, column: str) -> dict[str, Any]:
        try:
            found = json.loads(self.text(column) or "{}")
            json.dumps(found, allow_nan=False)
        except (ValueError, RecursionError):
            found = None
        if not isinstance(found, dict):
            raise self.error(column, 'is no JSON object, such as {"steps":100}')
        return found


def _decimal_mark(cells: list[str], delimiter: str) -> str | None:
    """What the cells that have one meaning show; failing any, what goes with the delimiter."""
    plain = (cell for cell in cells if not _TWO_MEANINGS.fullmatch(cell))
    marks = {
        found[1] for cell in plain if (found := re.fullmatch(r"-?[\d.,' ]*\d([.,])(\d\d?|\d{4,})", cell))
    }
    marks |= {found[1] for cell in cells if (found := re.fullmatch(r"-?(?:0|\d{4,})([.,])\d{3}", cell))}
    if marks:
        return marks.pop() if len(marks) == 1 else None
    return {",": ".", ";": ","}.get(delimiter)


def read_rows(text: str, header: str, numeric: list[str]) -> list[Row]:
    """Those below `header`, which is a line of `text`."""
    lines = text.split("\n")
    skipped, delimiter, names = lines.index(header) + 1, delimiter_of(header), names_in(header)
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise UserError(f"it has two columns named {twice[0]}.")
    stream = io.StringIO("\n".join(lines[skipped:]))
    reader, rows = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=False), []
    needed = max(index for index, name in enumerate(names) if name) + 1
    for cells in reader:
        cells, line = [cell.strip().removeprefix("'") for cell in cells], skipped + reader.line_num
        is_remark = sum(map(bool, cells)) < 2 and len(names) > 2 and line < len(lines)
        if not any(cells) or is_remark or [column_name(cell) for cell in cells] == names:
            continue
        if any(cells[len(names) :]):
            raise UserError(
                f"line {line} has more cells than the header. Quote a cell that holds {delimiter!r}."
            )
        if len(cells) < needed and line == len(lines):
            raise UserError(f"line {line}, the last, is cut short. Complete it, or remove it.")
        if any("\n" in cell for name, cell in zip(names, cells, strict=False) if name != "notes"):
            raise UserError(f"a quotation mark before line {line} is not closed on its own line.")
        rows.append((line, dict(zip(names, cells, strict=False))))
        if len(rows) > MOST_ROWS:
            raise UserError(f"it has more than {MOST_ROWS:,} rows, which is the limit. Split it.")
    numbers = [cells.get(name, "") for _, cells in rows for name in numeric]
    mark = _decimal_mark(numbers, delimiter)
    groups = any(_GROUPED.fullmatch(cell) and not _TWO_MEANINGS.fullmatch(cell) for cell in numbers)
    return [Row(line, cells, mark, groups) for line, cells in rows]
