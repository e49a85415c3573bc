"""What Wattmark knows of `binning`: its options, its points and its metrics."""

import itertools
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from wattmark.options import Axis, Count, Large, Positive
from wattmark.workloads.base import Defaults, Settings, Target, Term
from wattmark.workloads.binning.particles import PACKING, cells_an_edge
from wattmark.workloads.kernels import KernelOptions, SmallKernel, rate_metrics

BLOCKS = [32, 64, 128, 256, 512]


def _is_a_block(block: int) -> int:
    if block not in BLOCKS:
        raise ValueError(f"{block} is no size of a block. Give a power of two from 32 to 512")
    return block


class BinningOptions(KernelOptions):
    variant: Axis[Literal["host", "host_copy", "simple", "sort", "update"]] | None = None
    """The method of sorting. When absent: all."""
    size: Axis[Annotated[Large, Field(le=(1 << 31) - 1)]] | None = None
    """The number of particles. When absent: 64,000, and on a GPU 4,096,000 too."""
    width: Axis[Annotated[Positive, Field(ge=0.1)]] | None = None
    """The least width of a cell, in particle diameters. When absent: 3.8, and for the smaller size 1.12
    too."""
    block: Axis[Annotated[Count, AfterValidator(_is_a_block)]] | None = None
    """The particles that one work group sorts, for the variant `sort`. When absent: 32 to 512."""
    packing: Annotated[Positive, Field(ge=1e-4, le=1)] = PACKING
    """The share of the box that the particles fill."""
    capacity: Annotated[Count, Field(le=(1 << 31) - 1)] | None = None
    """The length of a cell's list. When absent: enough for the fullest."""


class Binning(SmallKernel[BinningOptions]):
    kind = "binning"
    revision = 1
    title = "Particle binning"
    description = "Sorts particles into the cells of a box, as a molecular dynamics code does."
    metrics = rate_metrics("particles")
    limited_by = "memory"
    terms = {
        "simple": Term(
            "one atomic each", "Each particle takes its place in a cell's list with an atomic addition."
        ),
        "sort": Term(
            "sorted blocks",
            "Each block of particles is sorted first, and needs one atomic addition for each cell.",
        ),
        "update": Term("updated lists", "Each cell searches the previous lists of its 27 neighbours."),
        "host": Term("on the host", "The CPU does the work."),
        "host_copy": Term(
            "on the host with copies",
            "The same, with the particles copied from the GPU and the lists copied back.",
        ),
    }
    rank = 110
    module = "wattmark.workloads.binning.benchmark"
    cpu_backend = "opencl"
    plots_module = "wattmark.workloads.binning.plots"
    options_model = BinningOptions

    def check_options(self, options: BinningOptions, defaults: Defaults) -> None:
        for size, width in _boxes(options, is_gpu=True):
            # With fewer than 3, a cell would be its own neighbour; with more, a cell's number overflows.
            if not 3 <= (edge := cells_an_edge(size, options.packing, width)) <= 1290:
                raise ValueError(
                    f"width: {size} particles in cells of {width:g} give {edge} cell(s) an edge, and it "
                    "takes 3 to 1290. Change `width`, `size` or `packing`"
                )
        super().check_options(options, defaults)

    def cases(self, options: BinningOptions, defaults: Defaults, target: Target) -> Iterator[Settings]:
        everything = ["host", "host_copy", "simple", "sort", "update"]
        variants = options.variant or (["simple"] if options.duration_s else everything)
        changed = options.model_dump(include={"packing", "capacity"}, exclude_defaults=True)
        for index, (size, width) in enumerate(_boxes(options, target.is_gpu)):
            for variant in variants:
                for block in (options.block or BLOCKS) if variant == "sort" else [None]:
                    has_power = (
                        (index == 0 or options.size or options.width)
                        and (options.variant or not variant.startswith("host"))
                        and (options.block or block in (None, 128))
                    )
                    case = {"variant": variant, "size": size, "width": width, "block": block}
                    yield case | changed | {"burst": not has_power}


def _boxes(options: BinningOptions, is_gpu: bool) -> Iterator[tuple[int, float]]:
    """Sizes and widths. The first has a power reading by default."""
    if is_gpu and not options.size:  # 64 times the classic size, to fill a modern GPU
        yield from itertools.product([4_096_000], options.width or [3.8])
    yield from itertools.product(options.size or [64_000], options.width or [3.8, 1.12])


WORKLOAD = Binning()
