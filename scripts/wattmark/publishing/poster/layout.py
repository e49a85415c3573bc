"""Packing blocks, in their order, into rows of stacks that fill an area exactly. Lengths are in points."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

GRID_COLUMNS = 12
# The ways to divide a row, in grid columns. Among equals, the first is taken.
DIVISIONS = [(12,), (6, 6), (4, 4, 4), (8, 4), (4, 8), (3, 3, 3, 3), (6, 3, 3), (3, 3, 6), (3, 9), (9, 3)]
SPANS = sorted({span for division in DIVISIONS for span in division})
TALLEST_STACK = 3
GAP_PT = 22.0
STRETCH_PRICE_PT = 80.0  # the height that is worth giving up to spare a block being doubled

# A block's least height at a span: infinite where it is too narrow.
Height = Callable[[int], float]


class Stack(NamedTuple):
    span: int
    blocks: range


@dataclass(frozen=True)
class Packing:
    height_pt: float
    rows: tuple[tuple[Stack, ...], ...]


@dataclass(frozen=True)
class Place:
    span: int
    x_pt: float
    y_pt: float
    width_pt: float
    height_pt: float


def span_width_pt(span: int, area_width_pt: float) -> float:
    return (area_width_pt + GAP_PT) * span / GRID_COLUMNS - GAP_PT


@functools.cache
def _rows_from(first: int) -> list[tuple[Stack, ...]]:
    return [
        tuple(map(Stack, division, map(range, edges, edges[1:])))
        for division in DIVISIONS
        for sizes in itertools.product(range(1, TALLEST_STACK + 1), repeat=len(division))
        if min(sizes) <= min(len(division), 2)
        for edges in [list(itertools.accumulate(sizes, initial=first))]
    ]


def _stack_height_pt(stack: Stack, heights: Sequence[Height]) -> float:
    return sum(heights[block](stack.span) + GAP_PT for block in stack.blocks) - GAP_PT


def pack(heights: Sequence[Height]) -> Packing:
    """The lowest packing, but for a price on stretching a short block to the height of its neighbours."""
    stack_height_pt = functools.cache(lambda stack: _stack_height_pt(stack, heights))
    best = {len(heights): (0.0, Packing(-GAP_PT, ()))}
    for first in reversed(range(len(heights))):
        best[first] = math.inf, Packing(math.inf, ())
        for row in _rows_from(first):
            if row[-1].blocks.stop > len(heights):
                continue
            needs_pt = list(map(stack_height_pt, row))
            if (row_pt := max(needs_pt)) < math.inf:
                cost, rest = best[row[-1].blocks.stop]
                cost += (
                    row_pt + GAP_PT + STRETCH_PRICE_PT * sum((row_pt / need - 1) ** 2 for need in needs_pt)
                )
                if cost < best[first][0] - 1:
                    best[first] = cost, Packing(row_pt + GAP_PT + rest.height_pt, (row, *rest.rows))
    return best[0][1]


def _stretched(lengths_pt: list[float], total_pt: float) -> Iterator[tuple[float, float]]:
    """The start and length of each, once they and the gaps between them fill the total."""
    factor = (total_pt - GAP_PT * (len(lengths_pt) - 1)) / sum(lengths_pt)
    start_pt = 0.0
    for length_pt in lengths_pt:
        yield start_pt, factor * length_pt
        start_pt += factor * length_pt + GAP_PT


def places(packing: Packing, heights: Sequence[Height], width_pt: float, height_pt: float) -> list[Place]:
    placed = []
    needs_pt = [max(_stack_height_pt(stack, heights) for stack in row) for row in packing.rows]
    for row, (top_pt, row_pt) in zip(packing.rows, _stretched(needs_pt, height_pt), strict=True):
        x_pt = 0.0
        for stack in row:
            own_width_pt = span_width_pt(stack.span, width_pt)
            for y_pt, own_pt in _stretched([heights[block](stack.span) for block in stack.blocks], row_pt):
                placed.append(Place(stack.span, x_pt, top_pt + y_pt, own_width_pt, own_pt))
            x_pt += own_width_pt + GAP_PT
    return placed
