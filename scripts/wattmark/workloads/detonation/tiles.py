"""How a stage's cells are shared out among work groups or threads."""

import math
from dataclasses import dataclass

from wattmark.backends.base import Device

SPARE_CELLS = 4  # a strip reads two cells past each of its ends


@dataclass(frozen=True)
class Tiling:
    cells: int  # of a strip, with the spare ones; the size of a work group
    most_rows: int  # more rows repeat less work at the seams, and fewer share it out more evenly
    resident: int  # tiles at once on a multiprocessor. On CUDA it caps the registers

    @classmethod
    def suiting(cls, device: Device, cells: int) -> "Tiling":
        if device.dialect == "openmp":  # even strips of whole vectors, whose lines fit the second cache
            width = math.ceil(cells / math.ceil(cells / 384) / 8) * 8
            return cls(width + SPARE_CELLS, 128, 1)
        width = 64 if cells + SPARE_CELLS <= 64 else 128
        return cls(width, 48, 512 // width if device.info.is_gpu else 1)

    def defines(self) -> dict[str, int]:
        return {"TILE_CELLS": self.cells, "RESIDENT_TILES": self.resident}

    def share_out(self, rows: int, cells: int, ranges: int, multiprocessors: int) -> tuple[int, int]:
        """The rows of a tile, and the number of tiles: as near as can be to whole rounds of the device."""
        strips = ranges * math.ceil(cells / (self.cells - SPARE_CELLS))
        at_once = multiprocessors * self.resident
        rounds = math.ceil(strips * math.ceil(rows / self.most_rows) / at_once)
        tile_rows = math.ceil(rows / (rounds * at_once // strips))
        return tile_rows, strips * math.ceil(rows / tile_rows)
