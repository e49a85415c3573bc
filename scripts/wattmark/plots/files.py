"""The files in results/figures. Each plot is drawn once, as SVG, and Typst turns that into PDF and PNG."""

import csv
import math
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import typst

from wattmark.files import write_by_rename
from wattmark.plots.catalogue import plot_names, plots_of
from wattmark.plots.model import BY_AXIS, ENERGY_BY_AXIS, OF_METRIC, OVERVIEW, SPEED_UP, Plot
from wattmark.plots.render import POINTS_AN_INCH, figure_svg
from wattmark.plots.svg import FONT_FILES
from wattmark.results.results import Results
from wattmark.tables.measurements import SUMMARY_COLUMNS
from wattmark.tables.spreadsheet import write_table

DOTS_AN_INCH, MOST_DOTS = 130, 40e6
_PAGE = '#set page(width: auto, height: auto, margin: 0pt)\n#image(bytes(sys.inputs.svg), format: "svg")'


class Converter:
    def __init__(self, scratch: Path) -> None:
        self._page = scratch / "page.typ"
        self._page.write_text(_PAGE)
        for font in FONT_FILES:  # not their whole folder, whose last-resort font would hide the system's
            shutil.copy(font, scratch)
        self._fonts = typst.Fonts(font_paths=[str(scratch)])

    def formats(self, svg: str) -> dict[str, bytes]:
        """By extension. Text stays text in the PDF file."""
        size = ElementTree.fromstring(svg).attrib
        area_in2 = math.prod(
            float(size[side].removesuffix("pt")) / POINTS_AN_INCH for side in ("width", "height")
        )
        compiler = typst.Compiler(str(self._page), font_paths=self._fonts, sys_inputs={"svg": svg})
        pdf = compiler.compile(format="pdf")
        png = compiler.compile(format="png", ppi=min(DOTS_AN_INCH, math.sqrt(MOST_DOTS / area_in2)))
        assert isinstance(pdf, bytes) and isinstance(png, bytes)
        return {"svg": svg.encode(), "pdf": pdf, "png": png}


@contextmanager
def converter() -> Iterator[Converter]:
    with tempfile.TemporaryDirectory() as scratch:
        yield Converter(Path(scratch))


def _is_ours(table: Path) -> bool:
    """Our CSV files name their subject inside, so a copy that the user has renamed is not taken for one."""
    try:
        with table.open(encoding="utf-8", newline="") as stream:
            reader = csv.DictReader(stream)
            columns, first = reader.fieldnames, next(reader, {})
    except (OSError, ValueError, csv.Error):
        return False
    if table.stem == OVERVIEW:
        return (columns or [])[:3] == ["part", "work", "setting"]
    name = table.stem.rpartition("-")[2]
    if columns == ["reason"]:  # the first release drew such placeholders
        return name in plot_names()
    names = {
        *plot_names(),
        *(f"{family}_{column}" for family in (BY_AXIS, ENERGY_BY_AXIS, SPEED_UP) for column in columns or ()),
    }
    names.add(f"{OF_METRIC}_{first.get('metric')}")
    subject = first.get("system" if name == "topology" else "workload")
    return table.stem in {f"{subject}-{name}" for name in names}


def write_figures(results: Results, folder: Path) -> list[Plot]:
    """A figure's CSV file comes first and goes last, so that what a kill leaves is still known as ours."""
    plots = plots_of(results)
    folder.mkdir(parents=True, exist_ok=True)
    with converter() as convert:
        for plot in plots:
            rows = plot.rows
            found = dict.fromkeys(column for row in rows for column in row)
            usual = [column for column in SUMMARY_COLUMNS if column != "current"] if "metric" in found else []
            write_table(folder / f"{plot.stem}.csv", list(dict.fromkeys([*usual, *found])), rows)
            for extension, content in convert.formats(figure_svg(plot)).items():
                write_by_rename(folder / f"{plot.stem}.{extension}", content)
    drawn = {plot.stem for plot in plots}
    for table in [path for path in folder.glob("*.csv") if path.stem not in drawn and _is_ours(path)]:
        for extension in (".svg", ".pdf", ".png", ".csv"):
            table.with_suffix(extension).unlink(missing_ok=True)
    return plots
