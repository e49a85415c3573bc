"""The figures by name, and saving them."""

import io
from collections.abc import Callable
from pathlib import Path

import matplotlib as mpl

from wattmark.analysis.spreadsheet import write_table
from wattmark.figures import batch_size, efficiency, per_watt, precision, scaling, style, trace
from wattmark.figures.data import Data, read_data
from wattmark.files import write_by_rename
from wattmark.workloads.registry import workload_named

FIGURES: dict[str, Callable[[Data], style.Drawn]] = {
    "scaling": scaling.draw,
    "efficiency": efficiency.draw,
    "precision": precision.draw,
    "per_watt": per_watt.draw,
    "batch_size": batch_size.draw,
    "trace": trace.draw,
}


def draw_workload(workload: str, results: Path, folder: Path) -> None:
    data = read_data(results, workload)
    with mpl.rc_context(style.RC):
        for name in workload_named(workload).figures:
            drawn = FIGURES[name](data)
            for extension in ("png", "pdf", "svg"):
                content = io.BytesIO()
                drawn.figure.savefig(content, format=extension)
                drawn.figure.set_layout_engine("none")  # laying out once is enough, and is most of the time
                write_by_rename(folder / f"{workload}-{name}.{extension}", content.getvalue())
            rows = drawn.rows.drop(columns=["colour_index", "batch"], errors="ignore")
            write_table(folder / f"{workload}-{name}.csv", list(rows.columns), rows.to_dict("records"))
