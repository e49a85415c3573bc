"""Figures inside the page, with their data. In an <img>, nothing in an SVG file can run or fetch."""

import base64
import gzip
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from wattmark.findings import Finding
from wattmark.findings.choosing import about_figure, caption_of
from wattmark.plots.model import Plot
from wattmark.plots.render import phone_svg

LARGEST_SVG_BYTES = 400_000  # past it, as with a long trace, the PNG is lighter and quicker to show
CSS_PIXELS_A_POINT = 96 / 72
_SIZE = re.compile(rb'width="([0-9.]+)pt" height="([0-9.]+)pt"')


@dataclass(frozen=True)
class Picture:
    plot: Plot
    takeaway: str  # what to see in it, if a finding says so
    address: str
    width: int
    height: int
    packed: dict[str, str]  # gzip in base64: its `csv`, its drawing for a `phone`, and the `svg` of a PNG


def _packed(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, 6, mtime=0)).decode()


def pictures(plots: Iterable[Plot], found: list[Finding], folder: Path) -> list[Picture]:
    """Of those that have been drawn into the folder."""
    drawn, unused = [], list(found)
    for plot in plots:
        svg, png, table = (folder / f"{plot.stem}.{extension}" for extension in ("svg", "png", "csv"))
        if svg.exists() and (size := _SIZE.search(content := svg.read_bytes())):
            kind, files = "svg+xml", {"csv": table.read_bytes()} if table.exists() else {}
            if png.exists() and len(content) > max(LARGEST_SVG_BYTES, png.stat().st_size):
                kind, files["svg"], content = "png", content, png.read_bytes()
            else:
                files["phone"] = phone_svg(plot).encode()
            finding = about_figure(unused, plot.declared_as, plot.results, plot.is_main)
            unused = [each for each in unused if each is not finding]
            width, height = (round(float(points) * CSS_PIXELS_A_POINT) for points in size.groups())
            drawn.append(
                Picture(
                    plot,
                    caption_of(finding, len(plot.panels)) if finding else "",
                    f"data:image/{kind};base64,{base64.b64encode(content).decode()}",
                    width,
                    height,
                    {name: _packed(file) for name, file in files.items()},
                )
            )
    return drawn
