"""Dividing an area among tiles, in their order, by cutting it in two again and again."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

# Widths are spans of a grid. A block of each span may be cut down its length after so many columns.
COLUMNS = 12
CUTS = {12: (6, 4, 8, 3, 9), 9: (3, 6), 8: (4,), 6: (3,), 4: (), 3: ()}
STRETCH = 1.5


class Block(NamedTuple):
    """One tile, or two blocks that are stacked or side by side."""

    span: int
    least_height_pt: float
    halves: tuple["Block", ...] = ()
    stretch_pt: float = 0  # by which its tiles must grow past STRETCH, to match those beside them


class Place(NamedTuple):
    column: int
    span: int
    top_pt: float
    height_pt: float


def lowest_block(heights_pt: Sequence[Mapping[int, float]], is_even: bool = False) -> Block:
    """`heights_pt` has each tile's least height at each span, which is infinite where it is too narrow.

    A block that `is_even` may be higher, so that no short tile is stretched beside a tall one.
    """

    def ways(first: int, stop: int, span: int) -> Iterator[Block]:
        for middle in range(first + 1, stop):
            upper, lower = lowest(first, middle, span), lowest(middle, stop, span)
            yield Block(
                span,
                upper.least_height_pt + lower.least_height_pt,
                (upper, lower),
                upper.stretch_pt + lower.stretch_pt,
            )
            for cut in CUTS[span]:
                left, right = lowest(first, middle, cut), lowest(middle, stop, span - cut)
                short, tall = sorted([left.least_height_pt, right.least_height_pt])
                stretch_pt = max(tall - STRETCH * short, 0) if tall < math.inf else 0
                yield Block(span, tall, (left, right), left.stretch_pt + right.stretch_pt + stretch_pt)

    @functools.cache
    def lowest(first: int, stop: int, span: int) -> Block:
        if stop == first + 1:
            return Block(span, heights_pt[first][span])
        return min(
            ways(first, stop, span),
            key=lambda block: block.least_height_pt + (block.stretch_pt if is_even else 0),
        )

    return lowest(0, len(heights_pt), COLUMNS)


def places(block: Block, height_pt: float, column: int = 0, top_pt: float = 0) -> Iterator[Place]:
    """Of its tiles, once they have grown to fill that height."""
    if not block.halves:
        yield Place(column, block.span, top_pt, height_pt)
    for half in block.halves:
        if half.span == block.span:
            share_pt = height_pt * half.least_height_pt / block.least_height_pt
            yield from places(half, share_pt, column, top_pt)
            top_pt += share_pt
        else:
            yield from places(half, height_pt, column, top_pt)
            column += half.span
