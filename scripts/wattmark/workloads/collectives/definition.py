"""The collectives, their data and their bandwidths, as nccl-tests defines them. It imports no framework.

A message's size is that of the whole array: what all-gather ends with, and reduce-scatter starts from.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Collective = Literal["all_reduce", "all_gather", "reduce_scatter", "all_to_all"]
Cycle = NDArray[np.float32]  # one period of a stretch of data

ELEMENT_BYTES = 4  # fp32
BLOCK_ALIGNMENT_BYTES = 16  # as in nccl-tests. NCCL copies other blocks in smaller pieces, which is slower
SMALLEST_BYTES = 1 << 10  # its time is the latency
# Data repeats after a prime number of elements, so a misplaced block shows. Sums over 4,096 ranks are exact.
PERIOD = 4093


def title_of(collective: str) -> str:
    return collective.replace("_", "-")


def bus_factor(collective: str, ranks: int) -> float:
    """From the algorithm's bandwidth to that of the busiest link."""
    return (2 if collective == "all_reduce" else 1) * (ranks - 1) / ranks


def data_of(rank: int, start: int = 0) -> Cycle:
    """What a rank sends, from this element on."""
    return ((7 * (start + np.arange(PERIOD)) + 1021 * rank) % PERIOD + 1).astype(np.float32)


@dataclass(frozen=True)
class Exchange:
    collective: str
    message_bytes: int
    ranks: int

    @property
    def block(self) -> int:
        """Elements in one rank's part of the array."""
        even = max(self.message_bytes // (ELEMENT_BYTES * self.ranks), 1)
        return even - even % (BLOCK_ALIGNMENT_BYTES // ELEMENT_BYTES) or even

    @property
    def elements(self) -> int:
        return (
            self.message_bytes // ELEMENT_BYTES
            if self.collective == "all_reduce"
            else self.block * self.ranks
        )

    @property
    def sent_elements(self) -> int:
        return self.block if self.collective == "all_gather" else self.elements

    @property
    def received_elements(self) -> int:
        return self.block if self.collective == "reduce_scatter" else self.elements

    def expected(self, rank: int) -> list[Cycle]:
        """What the rank must receive, for each of the equal blocks that its result is made of."""
        start = 0 if self.collective in ("all_reduce", "all_gather") else rank * self.block
        from_each = [data_of(sender, start) for sender in range(self.ranks)]
        return [np.sum(from_each, axis=0)] if "reduce" in self.collective else from_each
