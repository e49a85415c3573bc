"""What Wattmark knows of `kde`: its options, its points and its metrics."""

import itertools
from collections.abc import Iterator
from typing import Literal

from wattmark.options import Axis
from wattmark.workloads.base import Defaults, Settings, Target
from wattmark.workloads.kernels import KernelOptions, Size, SmallKernel, rate_metrics


class KdeOptions(KernelOptions):
    precision: Axis[Literal["fp32", "fp64"]] | None = None
    """The precision of the arithmetic. When absent: both."""
    size: Axis[Size] | None = None
    """The number of events. When absent: 2^18; on a CPU, 2^14."""
    points: Axis[Size] | None = None
    """The number of points at which the density is estimated. When absent: 2^16; on a CPU, 2^11."""


class Kde(SmallKernel[KdeOptions]):
    kind = "kde"
    revision = 1
    title = "Kernel density"
    description = "Estimates a density by summing a Gaussian over every pair of an event and a point."
    metrics = rate_metrics("pairs")
    limited_by = "arithmetic"
    rank = 80
    module = "wattmark.workloads.kde.benchmark"
    options_model = KdeOptions

    def cases(self, options: KdeOptions, defaults: Defaults, target: Target) -> Iterator[Settings]:
        precisions = options.precision or (["fp32"] if options.duration_s else ["fp32", "fp64"])
        events, points = (1 << 18, 1 << 16) if target.is_gpu else (1 << 14, 1 << 11)
        for values in itertools.product(precisions, options.size or [events], options.points or [points]):
            yield dict(zip(("precision", "size", "points"), values, strict=True))


WORKLOAD = Kde()
