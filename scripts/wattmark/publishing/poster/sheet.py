"""Filling the sheet: as many panels as fit, and then as large as they can be."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from wattmark.publishing.catalogue import Plate, catalogue
from wattmark.publishing.poster import layout, method, panels, selection
from wattmark.publishing.poster.content import Tables, content
from wattmark.publishing.poster.panels import LEAST_MAGNIFICATION, Frame, Panel
from wattmark.publishing.poster.table import table
from wattmark.publishing.poster.typesetter import Typesetter
from wattmark.study.config import Study

# All type grows by one of these, where a small study leaves room.
ZOOMS = (1.6, 1.4, 1.25, 1.12)
# Past this, a figure's labels would outgrow its heading.
MOST_MAGNIFICATION = 2.7
MOST_PANELS = 18
MOST_MISFITS = 4
FEW_FIGURES = 6


class Sheet:
    def __init__(self, study: Study, results: Path, typesetter: Typesetter) -> None:
        self._results, self._typesetter = results, typesetter
        self._tables = Tables.read(results)
        self._plates = [plate for plate in catalogue(study, results) if plate.name != "topology"]
        self._content = content(study, results, self._tables)

    def _data(self, shown: list[Panel], zoom: float) -> dict[str, Any]:
        plates = [panel.plate for panel in shown if panel.plate]
        return self._content | {
            "zoom": zoom,
            "gap_pt": layout.GAP_PT,
            "left_out": method.left_out(self._tables.summary, self._plates, plates),
            "panels": [panel.words for panel in shown],
        }

    def _measure(self, shown: list[Panel], zoom: float) -> tuple[dict[Panel, Frame], float, float]:
        """The panels' frames, and the width and height that the rest of the sheet leaves them."""
        shares = [span / layout.GRID_COLUMNS for span in layout.SPANS]
        measured = self._typesetter.measure("measure.typ", self._data(shown, zoom) | {"shares": shares})
        widths_pt = dict(zip(layout.SPANS, measured["inner_widths"], strict=True))
        frames = [Frame(widths_pt, dict(zip(layout.SPANS, own, strict=True))) for own in measured["panels"]]
        return dict(zip(shown, frames, strict=True)), measured["width"], measured["height"]

    def _fits(self, shown: list[Panel], zoom: float) -> bool:
        frames, _, room_pt = self._measure(shown, zoom)
        return panels.fits(frames, LEAST_MAGNIFICATION * zoom, room_pt)

    def _reading_order(self, panel: Panel) -> tuple[int, int]:
        plate = panel.plate
        assert plate
        if (plate.subject, plate.name) in selection.FIRST:
            return 0, selection.FIRST.index((plate.subject, plate.name))
        return 1, self._plates.index(plate)

    def _choose(self, wanted: list[Plate]) -> list[Panel]:
        shown: list[Panel] = []
        misfit_count = 0
        most_settings = 4 if len(wanted) <= FEW_FIGURES else 2
        for panel in panels.panels_of(wanted, self._results, most_settings, self._tables.sole_label):
            if self._fits(trial := sorted([*shown, panel], key=self._reading_order), 1):
                shown = trial
            else:
                misfit_count += 1
            if len(shown) == MOST_PANELS or misfit_count == MOST_MISFITS:
                break
        return shown

    def pdf(self) -> bytes:
        wanted = selection.wanted(self._plates)
        shown, zoom = self._choose(wanted), 1.0
        if len(shown) == len(wanted):
            if (words := table(self._tables.summary, self._tables.labels)) and self._fits(
                with_table := [*shown, Panel(words)], 1
            ):
                shown = with_table
            zoom = next((zoom for zoom in ZOOMS if self._fits(shown, zoom)), 1.0)
        return self._typesetter.pdf("poster.typ", self._data(shown, zoom) | self._draw(shown, zoom))

    def _draw(self, shown: list[Panel], zoom: float) -> dict[str, Any]:
        if not shown:
            return {"places": []}
        frames, width_pt, room_pt = self._measure(shown, zoom)
        planned = panels.largest_magnification(frames, LEAST_MAGNIFICATION * zoom, room_pt)
        magnification = min(planned, MOST_MAGNIFICATION * zoom)
        places = layout.places(*panels.packed(frames, planned), width_pt, room_pt)
        for index, ((panel, frame), place) in enumerate(zip(frames.items(), places, strict=True)):
            if panel.chart:
                chart_width_pt = frame.inner_width_pt[place.span]
                svg = panel.chart.svg(
                    panels.inches(chart_width_pt, magnification),
                    panels.inches(place.height_pt - frame.words_height_pt[place.span], magnification),
                    panels.inches(chart_width_pt, planned),
                )
                (self._typesetter.folder / f"chart-{index}.svg").write_bytes(svg)
        return {"places": list(map(asdict, places))}
