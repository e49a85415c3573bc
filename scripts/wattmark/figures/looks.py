"""Each system's name and colour, which are the same in every figure."""

from typing import Any

BACKEND_NAMES = {"cuda": "CUDA", "hip": "HIP", "opencl": "OpenCL", "openmp": "OpenMP", "c": "C"}
Table = list[dict[str, str]]


class Looks:
    def __init__(self, systems: Table, summary: Table, references: Table) -> None:
        self._labels = {row["system"]: row["label"] for row in (*systems, *references)}
        self._places = {(row["system"], ""): index for index, row in enumerate(systems)}
        # What was imported into a measured system never joins its curves, so it needs a colour of its own.
        measured = {row["system"] for row in summary if row["origin"] == "measured"}
        for row in (*summary, *references):
            if row["origin"] == "reference" or (row["origin"] != "measured" and row["system"] in measured):
                self._places.setdefault((row["system"], row["origin"]), len(self._places))

    def colour_index(self, row: Any) -> int:
        key = row.system, row.origin
        return self._places[key if key in self._places else (row.system, "")]

    def label(self, row: Any) -> str:
        label = self._labels[row.system]
        if row.device_kind == "cpu" and not label.endswith("CPU"):
            label += " (CPU)"
        if row.kernel_backend:
            label += f", {BACKEND_NAMES.get(row.kernel_backend, row.kernel_backend)}"
        return label if row.origin == "measured" else f"{label} ({row.origin})"
