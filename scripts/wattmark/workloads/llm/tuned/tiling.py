"""How the decoding kernels' work is cut up. The constants were found by a search on an H100."""

from dataclasses import dataclass
from typing import Any

import torch
import triton

SMALL_BATCH = 16  # the fewest rows that a matrix unit takes
BLOCK_OUTPUTS, BLOCK_INPUTS = 64, 128
MOST_STAGES = 4
MOST_PRODUCT_SPLITS, MOST_CACHE_SPLITS = 8, 64
CACHE_BLOCK_BYTES = 16_384
# For a small batch and for a larger one: the elements of each row to prefetch, and whether the next kernel
# may start as soon as this one has. More prefetching than this delays the short kernels in between.
OVERLAPS = {
    "qkv": ((256, False), (0, True)),
    "output": ((256, False), (256, False)),
    "gate_and_up": ((128, True), (256, False)),
    "down": ((0, False), (256, True)),
    "head": ((256, True), (256, True)),
}


@dataclass(frozen=True)
class Chip:
    multiprocessors: int
    shared_bytes: int  # that one program may use
    can_overlap: bool  # a kernel may start before the last has ended


@dataclass(frozen=True)
class Tiling:
    block: int  # inputs, or cached tokens, that a program takes at a time
    span: int  # and in all
    stages: int  # blocks that are in flight
    ahead: int  # inputs, or cached tokens, to prefetch
    starts_next: bool = True


def chip_of(device: Any) -> Chip:
    said = triton.runtime.driver.active.utils.get_device_properties(device.index)
    is_hopper = torch.version.cuda and torch.cuda.get_device_capability(device)[0] >= 9
    can_overlap = bool(is_hopper and hasattr(triton.language.extra.cuda, "gdc_wait"))
    return Chip(said["multiprocessor_count"], said["max_shared_mem"], can_overlap)


def _span(count: int, splits: int, block: int) -> int:
    return int(triton.cdiv(count, max(splits, 1) * block) * block)


def _stages(chip: Chip, stage_bytes: int) -> int:
    return max(min(MOST_STAGES, chip.shared_bytes // stage_bytes), 1)


def of_product(chip: Chip, role: str, block_rows: int, outputs: int, inputs: int) -> Tiling:
    """A matrix with too few rows for every multiprocessor is split along its inputs too."""
    is_gated, is_large = role == "gate_and_up", block_rows > SMALL_BATCH
    splits = min(chip.multiprocessors // triton.cdiv(outputs, BLOCK_OUTPUTS), MOST_PRODUCT_SPLITS)
    span = _span(inputs, 1 if is_gated or role == "head" else splits, BLOCK_INPUTS)
    stages = _stages(chip, 2 * BLOCK_INPUTS * (BLOCK_OUTPUTS * (1 + is_gated) + block_rows))
    if is_gated and not is_large:
        stages = min(stages, 3)  # which leaves room for the next kernel beside it
    ahead, starts_next = OVERLAPS[role][is_large]
    return Tiling(BLOCK_INPUTS, span, stages, min(ahead, span) if inputs % 16 == 0 else 0, starts_next)


def of_attention(chip: Chip, groups: int, cached_tokens: int, token_bytes: int) -> Tiling:
    """Too few groups of heads for every multiprocessor share out the cache."""
    splits = min(chip.multiprocessors // groups, MOST_CACHE_SPLITS)
    block_bytes = CACHE_BLOCK_BYTES // 2 if splits > 1 else CACHE_BLOCK_BYTES
    block = min(max(block_bytes // triton.next_power_of_2(token_bytes), 16), 128)
    stages = _stages(chip, 3 * block * triton.next_power_of_2(token_bytes))
    return Tiling(block, _span(cached_tokens, splits, block), stages, block)
