"""A table of the report: cells with the text that is shown and the number that is sorted by."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from wattmark.words import table_number


@dataclass(frozen=True)
class Cell:
    text: str
    key: float | None = None  # to sort by, where the text is not just that number
    link: str = ""


Row = dict[str, str | float | Cell | None]  # by heading
ANCHOR, WORDS = "#id", "#words"  # in a row, and no columns: its id, and more words that a filter finds it by
# Classes of report.css, by heading. Any other column is one of numbers, or of words that are not wrapped.
_STYLES = {
    **dict.fromkeys(("System", "Workload", "Kind", "File", "What happened", "Power of"), "name"),
    **dict.fromkeys(("Setting", "Protocol", "CPU", "GPU", "Source", "Credit", "Meaning"), "prose"),
    **dict.fromkeys(("Workloads", "Versions and image", "Inherited variables", "Stated on import"), "prose"),
    "Program's version": "prose",
    "Unit": "unit",
    **dict.fromkeys(("Flags", "Finding"), "prose doubt"),
    **dict.fromkeys(("Cause", "Work"), "prose cause"),
    **dict.fromkeys(("Folder with its log", "Original kept in"), "path"),
}
_RESULTS = ("Median", "Result")


@dataclass(frozen=True)
class Line:
    cells: list[Cell]
    anchor: str
    words: str


@dataclass(frozen=True)
class Grid:
    title: str
    styles: Mapping[str, str]  # by heading
    rows: list[Line]
    note: str
    facets: Mapping[str, list[str]]  # the values to choose among, by heading


def _cell(value: str | float | Cell | None) -> Cell:
    if isinstance(value, int | float):
        shown = table_number(value)
        return Cell(shown, None if shown == f"{value:.10g}" else value)
    return value if isinstance(value, Cell) else Cell(value or "")


def _is_number(value: object) -> bool:
    return value.key is not None if isinstance(value, Cell) else not isinstance(value, str)


def grid(title: str, rows: Iterable[Row], note: str = "", facets: Sequence[str] = ()) -> Grid | None:
    """Every row has the same headings. Empty columns are left out, and with no rows there is no table."""
    rows, styles = list(rows), {}
    headings = [heading for heading in (rows[0] if rows else ()) if heading not in (ANCHOR, WORDS)]
    if "Flags" in headings and "Unit" in headings:  # beside the number, where no narrow window hides them
        headings.remove("Flags")
        headings.insert(headings.index("Unit") + 1, "Flags")
    for heading in headings:
        if filled := [row[heading] for row in rows if row[heading] not in (None, "")]:
            number = "number result" if heading in _RESULTS else "number"
            styles[heading] = number if all(map(_is_number, filled)) else _STYLES.get(heading, "word")
    lines = [
        Line([_cell(row[heading]) for heading in styles], str(row.get(ANCHOR, "")), str(row.get(WORDS, "")))
        for row in rows
    ]
    choices = {
        name: list(dict.fromkeys(filter(None, (_cell(row[name]).text for row in rows)))) for name in facets
    }
    return (
        Grid(title, styles, lines, note, {k: own for k, own in choices.items() if own[1:]})
        if styles
        else None
    )
