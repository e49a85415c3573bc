"""Filling the sheet: as many panels as fit, and then as large as they can be."""

from collections.abc import Iterator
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
ZOOMS = (1.15, 1.3, 1.5, 1.75, 2.0)
# Past this, a figure's labels would outgrow its heading.
MOST_MAGNIFICATION = 2.7
MOST_MISFITS = 4
LEAST_ROOM_PT = 700  # for the results, or for saying that there are none
FEW_FIGURES = 7


def _ever_smaller(shown: list[Panel]) -> Iterator[list[Panel]]:
    """The last panel gives up its settings first."""
    yield shown
    for index in reversed(range(len(shown))):
        while smaller := shown[index].smaller():
            shown = [*shown[:index], smaller, *shown[index + 1 :]]
            yield shown


class Sheet:
    def __init__(self, study: Study, results: Path, typesetter: Typesetter) -> None:
        self._results, self._typesetter = results, typesetter
        self._tables = Tables.read(results)
        self._plates = [plate for plate in catalogue(study, results) if plate.name != "topology"]
        self._content = content(study, results, self._tables)
        self._frames: dict[tuple[Panel, float], Frame] = {}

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
        new = [panel for panel in shown if (panel, zoom) not in self._frames]
        shares = [span / layout.GRID_COLUMNS for span in layout.SPANS]
        asked = {"panels": [panel.words for panel in new], "shares": shares}
        measured = self._typesetter.measure("measure.typ", self._data(shown, zoom) | asked)
        widths_pt = dict(zip(layout.SPANS, measured["inner_widths"], strict=True))
        for panel, heights_pt in zip(new, measured["panels"], strict=True):
            self._frames[panel, zoom] = Frame(widths_pt, dict(zip(layout.SPANS, heights_pt, strict=True)))
        return {panel: self._frames[panel, zoom] for panel in shown}, measured["width"], measured["height"]

    def _orders(self, frames: dict[Panel, Frame]) -> list[list[Panel]]:
        """The 2020 poster's panels lead. The others follow as they are read, or else by height."""
        by_key = {(panel.plate.subject, panel.plate.name): panel for panel in frames if panel.plate}
        firsts = [[by_key[key] for key in keys if key in by_key] for keys in selection.FIRST_ORDERS]
        others = [panel for plate in self._plates for panel in frames if panel.plate == plate]
        others = [panel for panel in others if panel not in firsts[0]]
        by_height = sorted(others, key=lambda panel: -panel.least_height_in)
        tables = [panel for panel in frames if not panel.plate]
        orders = ((*first, *middle, *tables) for first in firsts for middle in (others, by_height))
        return list(map(list, dict.fromkeys(orders)))

    def _fits(self, shown: list[Panel], zoom: float) -> bool:
        frames, _, room_pt = self._measure(shown, zoom)
        return room_pt >= LEAST_ROOM_PT and any(
            panels.fits(frames, order, LEAST_MAGNIFICATION * zoom, room_pt) for order in self._orders(frames)
        )

    def _choose(self, wanted: list[Plate]) -> list[Panel]:
        """In turn, each that can be made to fit: with fewer settings, and then fewer in those before it."""
        maker = panels.Maker(self._results, self._tables, self._content["systems"])
        shown: list[Panel] = []
        misfit_count = 0
        for plate in wanted:
            if not (newest := maker.largest(plate, len(wanted) <= FEW_FIGURES)):
                continue
            trial = [*shown, newest]
            if fitting := next((each for each in _ever_smaller(trial) if self._fits(each, 1)), None):
                shown = fitting
            elif (misfit_count := misfit_count + 1) == MOST_MISFITS:
                break
        return shown

    def pdf(self) -> bytes:
        shown = self._choose(selection.wanted(self._plates))
        if (words := table(self._tables.summary, self._tables.labels)) and self._fits(
            [*shown, Panel(words)], 1
        ):
            shown.append(Panel(words))
        zoom = 1.0
        for larger in ZOOMS:
            if not self._fits(shown, larger):
                break
            zoom = larger
        places = self._draw(shown, zoom) if shown else {}
        data = self._data(list(places), zoom) | {"places": list(map(asdict, places.values()))}
        return self._typesetter.pdf("poster.typ", data)

    def _draw(self, shown: list[Panel], zoom: float) -> dict[Panel, layout.Place]:
        frames, width_pt, room_pt = self._measure(shown, zoom)
        plan = panels.arranged(frames, self._orders(frames), LEAST_MAGNIFICATION * zoom, width_pt, room_pt)
        magnification = min(plan.magnification, MOST_MAGNIFICATION * zoom)
        for index, (panel, place) in enumerate(plan.places.items()):
            if panel.chart:
                across_pt = frames[panel].inner_width_pt[place.span]
                down_pt = place.height_pt - frames[panel].words_height_pt[place.span]
                svg = panel.chart.svg(
                    panels.inches(across_pt, magnification),
                    panels.inches(down_pt, magnification),
                    panels.inches(across_pt, plan.magnification),
                )
                (self._typesetter.folder / f"chart-{index}.svg").write_bytes(svg)
        return plan.places
