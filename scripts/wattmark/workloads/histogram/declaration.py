"""What Wattmark knows of `histogram`: its options, its points and its metrics."""

import itertools
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from wattmark.options import Axis, Count
from wattmark.workloads.base import Defaults, Demand, Settings, Target, Term
from wattmark.workloads.kernels import KernelOptions, Size, SmallKernel, or_fitted, rate_metrics


class HistogramOptions(KernelOptions):
    variant: Axis[Literal["global", "shared"]] | None = None
    """Counts in the device's `global` memory, or in each work group's `shared` memory. When absent: both."""
    bins: Axis[Annotated[Count, Field(le=1 << 24)]] | None = None
    """The number of bins. When absent: 4 to 8192, with power at 1024."""
    size: Axis[Size] | None = None
    """The number of values. When absent: 2^28, or what fits; on a CPU, 2^22."""


class Histogram(SmallKernel[HistogramOptions]):
    kind = "histogram"
    revision = 1
    title = "Histogram"
    description = "Counts a long array of values into bins, with atomic additions."
    metrics = rate_metrics("events")
    limited_by = "memory"
    terms = {
        "global": Term("global memory", "Each value is added to one histogram in the device's memory."),
        "shared": Term(
            "shared memory", "Each group of threads counts into a histogram of its own, on the chip."
        ),
    }
    rank = 90
    module = "wattmark.workloads.histogram.benchmark"
    cpu_backend = "opencl"
    plots_module = "wattmark.workloads.histogram.plots"
    options_model = HistogramOptions

    def demand(self, settings: Settings) -> Demand:
        return Demand(bytes=4e9)  # it reads each value once

    def cases(self, options: HistogramOptions, defaults: Defaults, target: Target) -> Iterator[Settings]:
        variants = options.variant or (["shared"] if options.duration_s else ["global", "shared"])
        ladder = options.bins or [4, 16, 64, 256, 1024, 4096, 8192]
        for size, variant, bins in itertools.product(or_fitted(options.size), variants, ladder):
            yield {"variant": variant, "size": size, "bins": bins, "burst": not options.bins and bins != 1024}


WORKLOAD = Histogram()
