"""What Wattmark knows of `burn_in`: its options, its one point and its metrics."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from wattmark.options import Axis, Count, Seconds
from wattmark.workloads import frameworks
from wattmark.workloads.base import Defaults, Launch, Place, Reported, Role, Settings, Target, Variant
from wattmark.workloads.frameworks import FrameworkOptions, FrameworkWorkload

ENGINE = "pytorch"
GPU_SIZE, CPU_SIZE = 8192, 512


class BurnInOptions(FrameworkOptions):
    """It runs only if the config names it."""

    engine: Literal["pytorch"] | None = None
    """It always runs on PyTorch. When absent: `pytorch`."""
    duration_s: Annotated[Seconds, Field(ge=3)] | None = 120
    """How long to hold the GPUs hot."""
    precision: Axis[Literal["fp64", "fp32", "tf32", "fp16", "bf16"]] | None = None
    """The precision of the product. When absent: `bf16`, or else `fp16`."""
    size: Annotated[Count, Field(ge=16, le=32768, multiple_of=16)] | None = None
    """The rows of each matrix. When absent: 8192 on a GPU."""
    memory_percent: Annotated[Count, Field(le=95)] = 90
    """How much of each GPU's free memory to fill with results."""


class BurnIn(FrameworkWorkload[BurnInOptions]):
    kind = "burn_in"
    revision = 1
    title = "Burn-in"
    description = (
        "Repeats a matrix product on all GPUs at once, over most of their memory, and compares every bit."
    )
    metrics = (
        Reported("throughput", "TFLOP/s", "Of all the GPUs together, at the pace of the slowest."),
        Reported("memory_tested", "GB", "The memory that held results, on each GPU.", is_judged=False),
    )
    roles = FrameworkWorkload.roles | {"size": Role.AXIS, "memory_percent": Role.PROTOCOL}
    limited_by = "arithmetic"
    category = "survey"
    rank = 65
    plots = ("scaling", "per_watt")
    options_model = BurnInOptions
    module = "wattmark.workloads.burn_in.benchmark"

    def joins_default_study(self, gpus: int | None) -> bool:
        return False

    def engine_of(self, options: BurnInOptions, defaults: Defaults) -> str:
        return ENGINE

    def check_options(self, options: BurnInOptions, defaults: Defaults) -> None:
        for key in ("steps", "window_s", "warmup_steps", "xla"):
            if getattr(options, key):
                raise ValueError(f"{key}: burn_in does not take it. Its length is `duration_s`")

    def sweeps_gpus(self, options: BurnInOptions) -> bool:
        return False

    def device_counts(self, options: BurnInOptions, defaults: Defaults, offered: list[int]) -> list[int]:
        return options.gpus or [max(offered)]

    def engine_variants(
        self, engine: str, options: BurnInOptions, defaults: Defaults, target: Target
    ) -> Iterator[Variant]:
        usual = "fp32" if not target.is_gpu else "fp16" if frameworks.lacks("bf16", target) else "bf16"
        size = options.size or (GPU_SIZE if target.is_gpu else CPU_SIZE)
        for precision in options.precision or (usual,):
            settings = {"engine": engine, "precision": precision, "size": size}
            yield Variant(
                settings | {"memory_percent": options.memory_percent},
                skip_reason=frameworks.lacks(precision, target),
            )

    def launch(self, options: BurnInOptions, settings: Settings, place: Place) -> Launch:
        return super().launch(options, settings | {"gpu_indices": place.gpu_indices}, place)


WORKLOAD = BurnIn()
