"""A plot as data. render.py draws it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from wattmark.plots import footnote
from wattmark.plots.looks import Look
from wattmark.results.result import Result
from wattmark.results.spread import Spread
from wattmark.tables.measurements import Row

# The plots that are named after a user's axis or metric, as in by_ranks.
BY_AXIS, ENERGY_BY_AXIS, SPEED_UP, OF_METRIC = "by", "energy_by", "speed_up", "metric"
OVERVIEW = "overview"  # the one plot that is of the whole study
MOST_CURVES = 8  # in a panel, or in one key for the whole plot


@dataclass(frozen=True)
class Axis:
    """A plot's panels share a scale wherever their axes have the same label."""

    label: str
    is_log: bool = False
    includes: tuple[float, ...] = (0,)  # it reaches these, whatever the data
    ticks: Mapping[float, str] = field(default_factory=dict)  # in place of round numbers


@dataclass(frozen=True)
class KeyEntry:
    text: str
    look: Look


@dataclass(frozen=True, eq=False, kw_only=True)
class Panel:
    title: str
    results: Sequence[Result] = ()  # those that it shows
    rows: Sequence[Row] = ()  # for the plot's CSV file
    key: Sequence[KeyEntry] = ()
    remarks: Sequence[str] = ()  # sentences to stand under it
    alarms: Sequence[str] = ()  # the same in red, for faults

    @property
    def shows_a_fault(self) -> bool:
        return any(self.alarms)


@dataclass(frozen=True)
class Bar:
    """One with flags is hatched. On a log axis, which has no zero, it is a marker."""

    name: str
    value: Spread | None
    text: str
    look: Look
    parts: Sequence[tuple[float, str]] = ()  # of a stacked bar: each one's length and colour
    is_alarm: bool = False
    is_faint: bool = False  # in a chart: no clear difference


@dataclass(frozen=True, eq=False, kw_only=True)
class Bars(Panel):
    axis: Axis
    bars: Sequence[Bar]
    rule: float | None = None  # a value to mark across the bars


@dataclass(frozen=True)
class ChartRow:
    name: str
    detail: str
    cells: Sequence[Sequence[Bar]]  # for each of the chart's axes
    remark: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class Chart(Panel):
    """A table whose cells are bars, which start at `origin`."""

    axes: Sequence[Axis]
    sections: Mapping[str, Sequence[ChartRow]]  # by heading
    origin: float = 0
    hints: Sequence[str] = ()  # to stand under the axes' labels
    remark_heading: str = ""
    guides: Sequence[float] = ()  # values to mark down the first column
    as_markers: bool = False  # where a cell has too many bars

    @property
    def all_rows(self) -> list[ChartRow]:
        return [row for rows in self.sections.values() for row in rows]


@dataclass(frozen=True)
class Curve:
    """Markers have error bars, and are hollow if flagged. With no marker, the range is a band."""

    look: Look
    points: Sequence[tuple[float, Spread]]

    @classmethod
    def through(cls, look: Look, *points: tuple[float, float]) -> "Curve":
        return cls(look, [(x, Spread(y, None, None, None)) for x, y in points])


@dataclass(frozen=True, eq=False, kw_only=True)
class Lines(Panel):
    x: Axis
    y: Axis
    curves: Sequence[Curve]
    shaded: tuple[float, float] | None = None  # a stretch of x


@dataclass(frozen=True)
class Cell:
    value: float | None
    word: str = ""  # to stand under the number
    is_flagged: bool = False
    is_alarm: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Grid(Panel):
    axis: Axis  # of the colours
    row_names: Sequence[str]
    column_names: Sequence[str]
    cells: Mapping[tuple[str, str], Cell]  # by row and column

    @property
    def shows_a_fault(self) -> bool:
        return any(cell.is_alarm for cell in self.cells.values())


@dataclass(frozen=True, eq=False, kw_only=True)
class Field(Panel):
    """Its values fill what `x` and `y` include, with the first row at the bottom."""

    axis: Axis  # of the colours
    x: Axis
    y: Axis
    values: NDArray[np.float64]


@dataclass(frozen=True)
class Stroke:
    look: Look
    points: Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Label:
    x: float
    y: float
    text: str
    fill: str = ""  # of a box round it
    is_alarm: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Diagram(Panel):
    """For a picture that is one of a kind. Places are in points, from the top left."""

    width_pt: float
    height_pt: float
    strokes: Sequence[Stroke]
    labels: Sequence[Label]


@dataclass(frozen=True, eq=False)
class Plot:
    """A maker in the catalogue gives the first fields, for one workload or system."""

    title: str  # without the subject's name: "images/s by number of GPUs"
    caption: str  # what it shows, for someone who has not seen it before
    panels: Sequence[Panel]  # the plainest setting first
    notes: Sequence[str] = ()
    together: int = 1  # its panels come in sets of so many, which stay side by side
    is_detail: bool = False  # the last that a poster wants
    # The catalogue fills in the rest.
    name: str = ""
    declared_as: str = ""  # its name in the workload's `plots`: `results` stands in for `scaling`
    is_main: bool = False  # it draws the workload's results themselves
    subject: str = ""  # the workload's name in the config, or for a diagram the system's
    section: str = ""  # the workload's title, or the system's label
    kind: str | None = None  # the workload's; None for the overview, and for a system's diagram

    @property
    def stem(self) -> str:
        """Of its files."""
        return f"{self.subject}-{self.name}" if self.subject else self.name

    @cached_property
    def results(self) -> list[Result]:
        return list(dict.fromkeys(result for panel in self.panels for result in panel.results))

    @property
    def rows(self) -> list[Row]:
        """One that is in two panels comes once."""
        return list({tuple(row.items()): row for panel in self.panels for row in panel.rows}.values())

    @cached_property
    def key(self) -> list[KeyEntry]:
        """Empty if the panels need keys of their own, which the renderer then draws under them."""
        entries = list(dict.fromkeys(entry for panel in self.panels for entry in panel.key))
        is_shared = len({entry.look for entry in entries}) == len(entries) <= MOST_CURVES
        return entries if is_shared else []

    @property
    def protocol(self) -> str:
        """The effort and the repeats."""
        return footnote.protocol(self.results)

    @property
    def footnotes(self) -> list[str]:
        """Its notes, the credit for its references, and its flags."""
        return [*filter(None, [*self.notes, footnote.credit(self.results), footnote.flags(self.results)])]

    def only(self, panels: Sequence[Panel]) -> "Plot":
        """With the key, the footnotes and the rows of just these."""
        return replace(self, panels=panels)
