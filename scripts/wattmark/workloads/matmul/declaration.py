"""What Wattmark knows of `matmul`: its options, its points and its metrics."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from wattmark.options import Axis, Count
from wattmark.records.model import Window
from wattmark.workloads import base, frameworks
from wattmark.workloads.base import Defaults, Demand, Outcome, Reported, Role, Settings, Target, Term, Variant
from wattmark.workloads.cases import WINDOW_S
from wattmark.workloads.frameworks import FrameworkOptions, FrameworkWorkload, processes
from wattmark.workloads.matmul.definition import ELEMENT_BYTES

SMALLEST_RUNG = 256
LARGEST_RUNG = {"quick": 16384, "full": 32768}
LONGEST_STEP_S = {"quick": 0.25, "full": 4.0}  # the ladder ends before a product that would take longer
GPU_MAIN_SIZE = 8192
CPU_MAIN_SIZE = {"quick": 2048, "full": 4096}


class MatmulOptions(FrameworkOptions):
    precision: Axis[Literal["fp64", "fp32", "tf32", "fp16", "bf16", "fp8"]] | None = None
    """The precision of the product. When absent: all that the GPU and the engine have; on a CPU, `fp64` and
    `fp32` unless the effort is full."""
    size: Axis[Annotated[Count, Field(ge=16, le=131072)]] | None = None
    """The rows of each matrix. Each size that you give gets a burst and a sustained window. When absent: a
    ladder of sizes."""
    variant: Axis[Literal["plain", "dense"]] | None = None
    """`dense` adds a bias and a ReLU, which do not count as operations. When absent: `plain`; with full
    effort, both."""


class Matmul(FrameworkWorkload[MatmulOptions], base.OneDeviceWorkload[MatmulOptions]):
    kind = "matmul"
    revision = 1
    title = "Matrix multiplication"
    description = "Multiplies square matrices through a framework, in each precision."
    metrics = (Reported("throughput", "TFLOP/s", "Trillions of operations in a second."),)
    roles = FrameworkWorkload.roles | {"longest_step_s": Role.PROTOCOL}
    limited_by = "arithmetic"
    category = "kernel"
    has_cases = True
    terms = {
        "plain": Term("plain product", "One matrix times another."),
        "dense": Term("dense layer", "The product, then a bias and a ReLU."),
    }
    rank = 60
    plots = ("size", "per_watt", "trace")
    plots_module = "wattmark.workloads.matmul.plots"
    options_model = MatmulOptions
    module = "wattmark.workloads.matmul.benchmark"

    def demand(self, settings: Settings) -> Demand:
        return Demand(flop=1e12)

    def engine_variants(
        self, engine: str, options: MatmulOptions, defaults: Defaults, target: Target
    ) -> Iterator[Variant]:
        is_thorough = target.is_gpu or defaults.effort == "full"
        precisions = []
        every = [precision for precision in ELEMENT_BYTES if not _engine_lacks(precision, engine)]
        usual = every if is_thorough else ["fp64", "fp32"]
        if options.duration_s:
            usual = ["fp16" if target.is_gpu else "fp32"]
        for precision in options.precision or usual:
            if reason := frameworks.lacks(precision, target) or _engine_lacks(precision, engine):
                yield Variant({"engine": engine, "precision": precision}, skip_reason=reason)
            else:
                precisions.append(precision)
        protocol: Settings = {"warmup_steps": options.warmup_steps or 1}
        if not options.size and not options.duration_s:
            protocol["longest_step_s"] = LONGEST_STEP_S[defaults.effort]
        timed = options.model_copy(update={"window_s": options.window_s or WINDOW_S[defaults.effort]})
        for xla in options.xla_choices(engine, [False]):
            cases = _cases(precisions, options, defaults, target)
            # Bursts stay bursts at any effort: they are what the sustained rate is set against.
            yield from processes(
                {"engine": engine, "xla": xla, **protocol}, cases, timed, replace(defaults, effort="quick")
            )

    def settle(
        self, settings: Settings, target: Target, earlier: list[Window], run: Callable[[Settings], Outcome]
    ) -> Outcome:
        settled = {**settings, "memory_bytes": target.memory_bytes}
        if earlier and settled.pop("longest_step_s", None):  # the first repeat found where each ladder ends
            reached = [window.params for window in earlier]
            settled["cases"] = [case for case in settled["cases"] if case in reached or "burst" not in case]
        return run(settled)


def _engine_lacks(precision: str, engine: str) -> str | None:
    """XLA would compute a product in 16 bits, without a word, wherever it has no kernel for fp8."""
    is_lacking = precision == "fp8" and engine != "pytorch"
    return "fp8 is measured with PyTorch only. Give matmul `engine: pytorch`." if is_lacking else None


def _main_size(defaults: Defaults, target: Target) -> int:
    if not target.is_gpu:
        return CPU_MAIN_SIZE[defaults.effort]
    size = GPU_MAIN_SIZE
    while target.memory_bytes and 3 * size**2 * ELEMENT_BYTES["fp64"] > target.memory_bytes / 2:
        size //= 2
    return size


def _cases(
    precisions: list[str], options: MatmulOptions, defaults: Defaults, target: Target
) -> Iterator[Settings]:
    """Every burst comes first, before a sustained window has heated the device."""
    rungs = range(SMALLEST_RUNG.bit_length() - 1, LARGEST_RUNG[defaults.effort].bit_length())
    ladder = sorted(options.size or [2**rung for rung in rungs])
    sustained = sorted(options.size or [_main_size(defaults, target)])
    variants = options.variant or (["plain", "dense"] if defaults.effort == "full" else ["plain"])
    for burst, sizes in ((True, ladder), (False, sustained)):
        for size, variant, precision in itertools.product(sizes, variants, precisions):
            yield {"precision": precision, "variant": variant, "size": size, "burst": burst}


WORKLOAD = Matmul()
