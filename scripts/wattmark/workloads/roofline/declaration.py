"""What Wattmark knows of `roofline`: its options, its points and its metrics."""

import itertools
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from wattmark.options import Axis, Whole
from wattmark.workloads.base import Defaults, Reported, Settings, Target, Term
from wattmark.workloads.kernels import CasesWorkload, KernelOptions, Size, or_fitted

# Past this, the check could not tell a missing pair of steps from fp32's rounding.
MOST_MULTIPLY_ADDS = 4096


class RooflineOptions(KernelOptions):
    precision: Axis[Literal["fp32", "fp64", "int32"]] | None = None
    """The type of the arithmetic. When absent: all."""
    variant: Axis[Literal["bandwidth", "compute", "curve"]] | None = None
    """`bandwidth` and `compute` are the two limits, and `curve` is the points between them.
    When absent: all."""
    multiply_adds: Axis[Annotated[Whole, Field(le=MOST_MULTIPLY_ADDS)]] | None = None
    """The multiply-adds for each element, at each point of the curve. When absent: 0, 1, 2, 4 and so on to
    2048; on a CPU, to 1024."""
    size: Axis[Size] | None = None
    """The elements to read. When absent: 16 times the last cache, and at least 4 GiB on a GPU or 512 MiB on a
    CPU, if a quarter of the memory allows."""


class Roofline(CasesWorkload[RooflineOptions]):
    kind = "roofline"
    revision = 1
    title = "Roofline"
    description = "Finds the most arithmetic and the most memory traffic that the device sustains."
    metrics = (
        Reported("peak_compute", "GFLOP/s", "The rate of work that arithmetic alone limits."),
        Reported("peak_bandwidth", "GB/s", "The rate of reading the device's memory."),
        Reported("rate", "GFLOP/s", "The rate at one arithmetic intensity."),
        Reported("bandwidth", "GB/s", "The memory traffic at that intensity.", is_judged=False),
        Reported("intensity", "FLOP/B", "Operations for each byte read.", is_judged=False),
        Reported("ridge", "FLOP/B", "The intensity at which the two peaks meet.", is_judged=False),
        Reported("nominal_compute", "GFLOP/s", "The peak by the device's specification.", is_judged=False),
        Reported("nominal_bandwidth", "GB/s", "The memory's specified bandwidth.", is_judged=False),
        Reported("working_set", "GB", "The memory that was read.", is_judged=False),
    )
    vocabulary = ("packed", "row")  # of mixbench
    category = "survey"
    terms = {
        "compute": Term(
            "peak arithmetic",
            "Multiply-adds on the vector units. A matrix product on tensor cores can be faster.",
        ),
        "bandwidth": Term("peak bandwidth", "Reading an array that is far larger than the caches."),
        "curve": Term("curve", "A mix of the two."),
    }
    rank = 40
    plots = ("roofline", "per_watt", "trace")
    module = "wattmark.workloads.roofline.benchmark"
    plots_module = "wattmark.workloads.roofline.plots"
    options_model = RooflineOptions

    def cases(self, options: RooflineOptions, defaults: Defaults, target: Target) -> Iterator[Settings]:
        top = 2048 if target.is_gpu else 1024
        curve = options.multiply_adds or [0, *(1 << power for power in range(top.bit_length()))]
        ladders = {"bandwidth": [0], "compute": [2048], "curve": sorted(curve)}
        precisions = options.precision or (["fp32"] if options.duration_s else ["fp32", "fp64", "int32"])
        is_default_on_a_gpu = target.is_gpu and not options.precision and not options.variant
        for precision, size in itertools.product(precisions, or_fitted(options.size)):
            # In this order, since the ridge is reported with the second roof.
            for variant in (name for name in ladders if name in (options.variant or ladders)):
                is_burst = variant == "curve" and not (options.duration_s and options.multiply_adds)
                # Reading is the same work in every precision, so by default only the first is sustained.
                is_burst |= variant == "bandwidth" and is_default_on_a_gpu and precision != precisions[0]
                case = {"precision": precision, "variant": variant, "size": size, "burst": is_burst}
                yield from (case | {"multiply_adds": k} for k in ladders[variant])

    def check_options(self, options: RooflineOptions, defaults: Defaults) -> None:
        if options.duration_s and options.variant == ["curve"] and not options.multiply_adds:
            raise ValueError(
                "multiply_adds: missing. Name the points of the curve that `duration_s` is to hold"
            )
        super().check_options(options, defaults)


WORKLOAD = Roofline()
