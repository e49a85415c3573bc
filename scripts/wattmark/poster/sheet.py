"""Filling the sheet: as many plots as fit, then more of their panels, and then all as large as can be."""

import itertools
import math
import sys
from dataclasses import dataclass
from typing import Any

from wattmark.findings import Finding, all_findings
from wattmark.findings.choosing import caption_of, few
from wattmark.plots import render
from wattmark.plots.catalogue import plots_of
from wattmark.plots.model import OVERVIEW, Plot
from wattmark.plots.svg import SMALLEST_TYPE_PT
from wattmark.poster import layout, method, selection
from wattmark.poster.content import content, more_warnings, shortened
from wattmark.poster.tiles import Tile, plot_tile, table_tile
from wattmark.poster.typesetter import Typesetter
from wattmark.results.results import Results
from wattmark.words import clipped, sentences, some_of

# Plots are magnified until their smallest type has one of these sizes. More would outgrow their headings.
TYPE_SIZES_PT = (14, 15, 16, 17, 18, 19, 20, 21, 22)
LEAST_TYPE_PT, USUAL_TYPE_PT = (
    14,
    18,
)  # the least is for a study that would otherwise lose a plot that it needs
SPARE_TYPE_PT = 2  # a further setting is added only if the type could then be this much larger
NEEDED_PLOTS = 3
TABLE = "table"  # in the config's `panels`
ZOOMS = (1.15, 1.3, 1.5, 1.75, 2.0)  # of all type, where a small study leaves room
LEAST_ROOM_PT = 700  # that a zoom must leave for the results
FEW_PLOTS = 4


@dataclass(frozen=True)
class Room:
    """What Typst has measured at one zoom. Its heights include the gap under a tile."""

    zoom: float
    height_pt: float  # between the systems and the method
    plot_widths_pt: dict[int, float]  # by span
    word_heights_pt: dict[Tile, dict[int, float]]  # of all but a tile's plot, by span
    is_upright: bool

    def inch_pt(self, type_pt: float) -> float:
        """What a plot's own inch is magnified to."""
        return render.POINTS_AN_INCH * self.zoom * type_pt / SMALLEST_TYPE_PT

    def need_pt(self, tile: Tile, span: int, type_pt: float) -> float:
        words_pt, inch_pt = self.word_heights_pt[tile][span], self.inch_pt(type_pt)
        if tile.plot is None:
            return words_pt if span == layout.COLUMNS else math.inf
        if tile.plot.stem == OVERVIEW and self.is_upright and span < layout.COLUMNS:
            return math.inf
        if (width_in := self.plot_widths_pt[span] / inch_pt) < render.least_width_in(tile.plot):
            return math.inf
        return words_pt + inch_pt * render.least_height_in(tile.plot, width_in)

    def block(self, tiles: list[Tile], type_pt: float, is_even: bool = False) -> layout.Block:
        return layout.lowest_block(
            [{s: self.need_pt(tile, s, type_pt) for s in layout.CUTS} for tile in tiles], is_even
        )

    def holds(self, tiles: list[Tile], type_pt: float) -> bool:
        return not tiles or self.block(tiles, type_pt).least_height_pt <= self.height_pt


class Sheet:
    def __init__(self, results: Results, typesetter: Typesetter) -> None:
        self._results, self._typesetter = results, typesetter
        self._plots, self._found = plots_of(results), all_findings(results)
        self._leading = few(self._found)
        self._content = content(results, self._leading)

    def _data(self, tiles: list[Tile], shown: list[Tile], zoom: float) -> dict[str, Any]:
        plots = [tile.plot for tile in shown if tile.plot]
        lacking = sentences(self._lacking(shown), more_warnings(self._leading))
        return self._content | {
            "zoom": zoom,
            "grid_columns": layout.COLUMNS,
            "method": method.paragraphs(self._results, self._plots, plots, lacking),
            "tiles": [tile.words for tile in tiles],
        }

    def _room(self, tiles: list[Tile], shown: list[Tile], zoom: float) -> Room:
        """The method names what is not `shown`, so it takes the most room when nothing is."""
        spans = list(layout.CUTS)
        height_pt, *rows = self._typesetter.measure(self._data(tiles, shown, zoom) | {"spans": spans})
        widths_pt, *words_pt = (dict(zip(spans, row, strict=True)) for row in rows)
        width_mm, height_mm = self._content["size_mm"]
        return Room(zoom, height_pt, widths_pt, dict(zip(tiles, words_pt, strict=True)), height_mm > width_mm)

    def _lacking(self, shown: list[Tile]) -> str:
        """Of the panels that the config names."""
        stems = {tile.plot.stem if tile.plot else TABLE for tile in shown}
        unknown, crowded = [], []
        for name in self._results.study.poster.panels or []:
            plot = selection.named(self._plots, name)
            if not (plot or (name == TABLE and table_tile(self._results))):
                unknown.append(clipped(name, 40))
            elif (plot.stem if plot else TABLE) not in stems:
                crowded.append(name)
        return sentences(
            f"The config names panels that this study has no figure for: {some_of(unknown)}."
            if unknown
            else "",
            f"There is no room for {some_of(crowded)}." if crowded else "",
        )

    def _versions(self, plot: Plot, most: int, states_protocol: bool, unused: list[Finding]) -> list[Tile]:
        """With one setting, with two, and so on. A finding is the caption of one figure only."""
        finding, plot = selection.finding_of(plot, unused), selection.on_one_axis(plot)
        quoted = [each.result for each in finding.evidence[:2]] if finding else []
        if finding:
            unused.remove(finding)

        def tile(part: Plot) -> Tile:
            is_shown = set(quoted) <= set(part.results)
            caption = caption_of(finding, len(part.panels)) if finding and is_shown else part.caption
            is_whole = len(part.panels) == len(plot.panels)
            return plot_tile(part, is_whole, states_protocol, shortened(caption, self._results))

        parts = [plot] if plot.stem == OVERVIEW else itertools.islice(selection.growing(plot, quoted), most)
        return list(map(tile, parts))

    def _candidates(self) -> list[list[Tile]]:
        if names := self._results.study.poster.panels:
            found = ((name, selection.named(self._plots, name)) for name in names)
            wanted = list(dict.fromkeys(plot for name, plot in found if plot or name == TABLE))
        else:
            wanted = [*selection.wanted(self._plots, self._leading), None]
        # A protocol that every plot shares is stated once, under the method.
        states_protocol = len({plot.protocol for plot in wanted if plot} - {""}) > 1
        most, table = 4 if len(wanted) <= FEW_PLOTS else 2, table_tile(self._results)
        unused = list(self._found)
        versions = (
            self._versions(p, most, states_protocol, unused) if p else [table] if table else []
            for p in wanted
        )
        return list(filter(None, versions))

    def _choose(self) -> tuple[list[Tile], float]:
        """Each plot that fits with one setting, then their further settings; and the size of their type."""
        candidates = self._candidates()
        room = self._room([tile for versions in candidates for tile in versions], shown=[], zoom=1)
        needed = range(len(candidates))[: None if self._results.study.poster.panels else NEEDED_PLOTS]
        for type_pt in (USUAL_TYPE_PT, LEAST_TYPE_PT):
            chosen: dict[int, Tile] = {}
            for turn, step in enumerate(itertools.zip_longest(*candidates)):
                for place, tile in enumerate(step):
                    trial = dict(sorted((chosen | {place: tile}).items()))
                    if tile and room.holds(list(trial.values()), type_pt + (SPARE_TYPE_PT if turn else 0)):
                        chosen = trial
            if chosen.keys() >= set(needed):
                break
        return list(chosen.values()), type_pt

    def _place(self, tiles: list[Tile], room: Room) -> list[layout.Place]:
        """Draws each plot at the size of its place."""
        type_pt = max((size for size in TYPE_SIZES_PT if room.holds(tiles, size)), default=LEAST_TYPE_PT)
        # Slightly smaller type is worth a layout with no stretched tile.
        even = (
            (size, room.block(tiles, size, is_even=True))
            for size in (type_pt, max(type_pt - 1, LEAST_TYPE_PT))
        )
        fitting = (each for each in even if each[1].least_height_pt <= room.height_pt)
        type_pt, block = next(fitting, (type_pt, room.block(tiles, type_pt)))
        places = list(layout.places(block, room.height_pt))
        for index, (tile, place) in enumerate(zip(tiles, places, strict=True)):
            if tile.plot:
                size_pt = (
                    room.plot_widths_pt[place.span],
                    place.height_pt - room.word_heights_pt[tile][place.span],
                )
                svg = render.panels_svg(tile.plot, *(side / room.inch_pt(type_pt) for side in size_pt))
                (self._typesetter.folder / f"plot-{index}.svg").write_text(svg, encoding="utf-8")
        return places

    def pdf(self) -> bytes:
        tiles, type_pt = self._choose()
        if lacking := self._lacking(tiles):
            print(lacking, file=sys.stderr)
        room = self._room(tiles, tiles, zoom=1)
        for zoom in ZOOMS:
            larger = self._room(tiles, tiles, zoom)
            if larger.height_pt < LEAST_ROOM_PT or not larger.holds(tiles, type_pt):
                break
            room = larger
        places = [place._asdict() for place in self._place(tiles, room)] if tiles else []
        return self._typesetter.pdf(self._data(tiles, tiles, room.zoom) | {"places": places})
