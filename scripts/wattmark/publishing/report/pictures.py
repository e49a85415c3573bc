"""Figures as images inside the page. In an <img>, nothing in an SVG file can run or fetch."""

import base64
import re
import struct
from dataclasses import dataclass

from wattmark.publishing.catalogue import Plate

LARGEST_SVG_BYTES = 400_000  # past it, as with a long trace, the PNG is lighter and quicker to show
PNG_DOTS_AN_INCH, CSS_PIXELS_AN_INCH = 130, 96
_NOT_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")


@dataclass(frozen=True)
class Picture:
    plate: Plate
    address: str
    width: int
    height: int


def picture(plate: Plate) -> Picture:
    png, svg = (plate.file(extension).read_bytes() for extension in ("png", "svg"))
    width, height = (
        dots * CSS_PIXELS_AN_INCH // PNG_DOTS_AN_INCH for dots in struct.unpack(">II", png[16:24])
    )
    is_light = len(svg) <= max(LARGEST_SVG_BYTES, len(png))
    kind, content = ("svg+xml", _NOT_IN_XML.sub(b" ", svg)) if is_light else ("png", png)
    return Picture(plate, f"data:image/{kind};base64,{base64.b64encode(content).decode()}", width, height)
