"""Each system's name and colour, which are the same in every figure."""

from typing import Any

BACKEND_NAMES = {"cuda": "CUDA", "hip": "HIP", "opencl": "OpenCL", "openmp": "OpenMP", "c": "C"}
_BEFORE = {"measured": [], "imported": ["measured"], "log": ["measured", "imported"]}
Table = list[dict[str, str]]


def _source(origin: str, series: object) -> str:
    """Series 0 holds other tools' logs. Any later one that was imported came in an archive."""
    return "log" if origin == "imported" and str(series) == "0" else origin


class Looks:
    def __init__(self, systems: Table, summary: Table, references: Table) -> None:
        self._labels = {row["system"]: row["label"] for row in (*systems, *references)}
        self._places = {(row["system"], ""): index for index, row in enumerate(systems)}
        self._sources = dict.fromkeys(
            (row["system"], _source(row["origin"], row["series"])) for row in (*summary, *references)
        )
        # A system's results from a second source never join its curves, so they need a colour of their own.
        for system, source in self._sources:
            if source == "reference" or any((system, first) in self._sources for first in _BEFORE[source]):
                self._places[system, source] = len(self._places)

    def colour_index(self, row: Any) -> int:
        key = row.system, _source(row.origin, row.series)
        return self._places[key if key in self._places else (row.system, "")]

    def label(self, row: Any) -> str:
        label = self._labels[row.system]
        if row.device_kind == "cpu" and not label.endswith("CPU"):
            label += " (CPU)"
        if row.kernel_backend:
            label += f", {BACKEND_NAMES.get(row.kernel_backend, row.kernel_backend)}"
        if _source(row.origin, row.series) == "log" and (row.system, "imported") in self._sources:
            label += ", by another tool"
        return label if row.origin == "measured" else f"{label} ({row.origin})"
