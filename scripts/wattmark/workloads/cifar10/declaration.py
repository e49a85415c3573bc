"""What Wattmark knows of `cifar10`: its options, its points and its metrics."""

import itertools
from collections.abc import Iterator
from typing import Annotated, Literal, get_args

from pydantic import Field

from wattmark.options import Axis, Count
from wattmark.workloads import frameworks
from wattmark.workloads.base import Defaults, Reported, Target, Variant
from wattmark.workloads.frameworks import FrameworkOptions, FrameworkWorkload, Precision, processes

BATCH_SIZE = 128  # the tutorial's
Mode = Literal["training", "inference"]


class Cifar10Options(FrameworkOptions):
    """By default it runs on one GPU, with `xla` and after 10 warm-up steps. Full effort adds the system's
    other counts of GPUs, and no XLA."""

    mode: Axis[Mode] | None = None
    """Whether the network is trained, or only run. When absent: both."""
    # Beyond the limit, the first layer's output would near the 2**31 elements that vendor libraries refuse.
    batch_size: Axis[Annotated[Count, Field(le=32768)]] | None = None
    """The images on each device. When absent: 128."""
    precision: Axis[Precision] | None = None
    """The precision of the arithmetic. When absent: `fp32`; with full effort, all that the GPU has."""


class Cifar10(FrameworkWorkload[Cifar10Options]):
    kind = "cifar10"
    revision = 1
    title = "CIFAR-10"
    description = "Trains and runs a network so small that the framework's cost of launching it shows."
    metrics = (Reported("throughput", "images/s", "Images in a second, over all of the devices."),)
    limited_by = "launches"
    category = "kernel"
    rank = 70
    plots = ("scaling", "efficiency", "precision", "per_watt", "batch_size", "trace")
    options_model = Cifar10Options
    module = "wattmark.workloads.cifar10.benchmark"

    def device_counts(self, options: Cifar10Options, defaults: Defaults, offered: list[int]) -> list[int]:
        return offered if options.gpus or defaults.effort == "full" else [1]

    def engine_variants(
        self, engine: str, options: Cifar10Options, defaults: Defaults, target: Target
    ) -> Iterator[Variant]:
        full_gpu = defaults.effort == "full" and target.is_gpu
        offered = [name for name in get_args(Precision) if not frameworks.lacks(name, target)]
        # XLA is TensorFlow's fast path on a GPU, and its slow one on a CPU.
        xla_choices = options.xla_choices(engine, [False, True] if full_gpu else [target.is_gpu])
        warmup_steps = options.warmup_steps or (10 if target.is_gpu else 1)
        precisions = options.precision or (offered if full_gpu else ["fp32"])
        for precision, xla in itertools.product(precisions, xla_choices):
            shared = {"engine": engine, "precision": precision, "xla": xla}
            if reason := frameworks.lacks(precision, target):
                yield Variant(shared, skip_reason=reason)
                continue
            axes = itertools.product(options.batch_size or [BATCH_SIZE], options.mode or get_args(Mode))
            cases = ({"mode": mode, "batch_size": batch_size} for batch_size, mode in axes)
            yield from processes({**shared, "warmup_steps": warmup_steps}, cases, options, defaults)


WORKLOAD = Cifar10()
