"""The options and cases of the four small kernels from physics codes."""

import itertools
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from wattmark.options import Axis, Count, Large, Positive
from wattmark.records.model import Metric
from wattmark.workloads.base import Defaults, Settings, Target
from wattmark.workloads.kernels.particles import PACKING, cells_an_edge
from wattmark.workloads.kernels.spec import CasesWorkload, KernelOptions, Size, or_fitted

BLOCKS = [32, 64, 128, 256, 512]
FIGURES = ("rates", "per_nominal", "per_watt", "trace")


class KdeOptions(KernelOptions):
    precision: Axis[Literal["fp32", "fp64"]] | None = None
    size: Axis[Size] | None = None
    """Events."""
    points: Axis[Size] | None = None
    """Where the density is estimated."""


class Kde(CasesWorkload[KdeOptions]):
    kind = "kde"
    revision = 1
    module = "wattmark.workloads.kernels.kde"
    figures = FIGURES
    options_model = KdeOptions

    def headline(self, options: KdeOptions) -> Metric:
        return Metric(name="rate", unit="G pairs/s")

    def cases(self, options: KdeOptions, defaults: Defaults, target: Target) -> Iterator[Settings]:
        precisions = options.precision or (["fp32"] if options.duration_s else ["fp32", "fp64"])
        events, points = (1 << 18, 1 << 16) if target.is_gpu else (1 << 14, 1 << 11)
        for values in itertools.product(precisions, options.size or [events], options.points or [points]):
            yield dict(zip(("precision", "size", "points"), values, strict=True))


class RayleighOptions(KernelOptions):
    size: Axis[Size] | None = None
    """Events."""
    frequencies: Axis[Size] | None = None


class Rayleigh(CasesWorkload[RayleighOptions]):
    kind = "rayleigh"
    revision = 1
    module = "wattmark.workloads.kernels.rayleigh"
    figures = FIGURES
    options_model = RayleighOptions

    def headline(self, options: RayleighOptions) -> Metric:
        return Metric(name="rate", unit="G pairs/s")

    def cases(self, options: RayleighOptions, defaults: Defaults, target: Target) -> Iterator[Settings]:
        events, frequencies = (1 << 18, 1 << 15) if target.is_gpu else (1 << 14, 1 << 11)
        for size, count in itertools.product(options.size or [events], options.frequencies or [frequencies]):
            yield {"size": size, "frequencies": count}


class HistogramOptions(KernelOptions):
    variant: Axis[Literal["global", "shared"]] | None = None
    bins: Axis[Annotated[Count, Field(le=1 << 24)]] | None = None
    size: Axis[Size] | None = None
    """Values. When absent: 2^28 on a GPU, or what fits."""


class Histogram(CasesWorkload[HistogramOptions]):
    kind = "histogram"
    revision = 1
    module = "wattmark.workloads.kernels.histogram"
    cpu_backend = "opencl"
    figures = FIGURES
    options_model = HistogramOptions

    def headline(self, options: HistogramOptions) -> Metric:
        return Metric(name="rate", unit="G events/s")

    def cases(self, options: HistogramOptions, defaults: Defaults, target: Target) -> Iterator[Settings]:
        variants = options.variant or (["shared"] if options.duration_s else ["global", "shared"])
        ladder = options.bins or [4, 16, 64, 256, 1024, 4096, 8192]
        for size, variant, bins in itertools.product(or_fitted(options.size), variants, ladder):
            yield {"variant": variant, "size": size, "bins": bins, "burst": not options.bins and bins != 1024}


def _is_a_block(block: int) -> int:
    if block not in BLOCKS:
        raise ValueError(f"{block} is no size of a block. Give a power of two from 32 to 512")
    return block


class BinningOptions(KernelOptions):
    variant: Axis[Literal["host", "host_copy", "simple", "sort", "update"]] | None = None
    size: Axis[Annotated[Large, Field(le=(1 << 31) - 1)]] | None = None
    """Particles."""
    width: Axis[Annotated[Positive, Field(ge=0.1)]] | None = None
    """The least width of a cell, in particle diameters."""
    block: Axis[Annotated[Count, AfterValidator(_is_a_block)]] | None = None
    """For `sort`: the particles that a work group sorts."""
    packing: Annotated[Positive, Field(ge=1e-4, le=1)] = PACKING
    """The share of the box that the particles fill."""
    capacity: Annotated[Count, Field(le=(1 << 31) - 1)] | None = None
    """The length of a cell's list. When absent: enough for the fullest."""


class Binning(CasesWorkload[BinningOptions]):
    kind = "binning"
    revision = 1
    module = "wattmark.workloads.kernels.binning"
    cpu_backend = "opencl"
    figures = FIGURES
    options_model = BinningOptions

    def headline(self, options: BinningOptions) -> Metric:
        return Metric(name="rate", unit="G particles/s")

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
