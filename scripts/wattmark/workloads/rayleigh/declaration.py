"""What Wattmark knows of `rayleigh`: its options, its points and its metrics."""

import itertools
from collections.abc import Iterator

from wattmark.options import Axis
from wattmark.workloads.base import Defaults, Settings, Target
from wattmark.workloads.kernels import KernelOptions, Size, SmallKernel, rate_metrics


class RayleighOptions(KernelOptions):
    size: Axis[Size] | None = None
    """The number of events. When absent: 2^18; on a CPU, 2^14."""
    frequencies: Axis[Size] | None = None
    """The number of frequencies to test. When absent: 2^15; on a CPU, 2^11."""


class Rayleigh(SmallKernel[RayleighOptions]):
    kind = "rayleigh"
    revision = 1
    title = "Rayleigh test"
    description = "Sums a sine and a cosine over every pair of an event and a frequency, to find a period."
    metrics = rate_metrics("pairs")
    limited_by = "arithmetic"
    rank = 100
    module = "wattmark.workloads.rayleigh.benchmark"
    options_model = RayleighOptions

    def cases(self, options: RayleighOptions, defaults: Defaults, target: Target) -> Iterator[Settings]:
        events, frequencies = (1 << 18, 1 << 15) if target.is_gpu else (1 << 14, 1 << 11)
        for size, count in itertools.product(options.size or [events], options.frequencies or [frequencies]):
            yield {"size": size, "frequencies": count}


WORKLOAD = Rayleigh()
