"""What Wattmark knows of `resnet50`: its options, its points and its metrics."""

import itertools
from collections.abc import Callable, Iterator
from typing import Literal

from wattmark.options import Arguments, Axis, Text
from wattmark.records.model import Window
from wattmark.worker.engines.pytorch import STEPS_BEFORE_RECORDING
from wattmark.workloads import base, frameworks
from wattmark.workloads.base import (
    Defaults,
    Demand,
    Launch,
    Outcome,
    Place,
    Reported,
    Settings,
    Target,
    Term,
    Tool,
    Variant,
)
from wattmark.workloads.batch_search import BatchSize, settle_batch
from wattmark.workloads.endurance import held
from wattmark.workloads.frameworks import FrameworkOptions, FrameworkWorkload, Precision
from wattmark.workloads.resnet50 import original

ORIGINAL = "tf_cnn_benchmarks"
PARAMETERS = 25_559_081
CPU_AUTO_BATCH = 4
FORWARD_FLOP = 7.716e9  # of an image: twice the multiply-adds of the convolutions and the last layer
# Above this the first layer's output has more than 2**31 elements, which vendor libraries refuse.
LARGEST_AUTO_BATCH = 2048


class ResNet50Options(FrameworkOptions):
    """By default it times 5 s after 10 warm-up steps on a GPU, and 3 steps after 1 on a CPU. With full effort
    it times 500 steps after 10. `xla` is on for a GPU, where full effort measures both."""

    engine: base.EngineName | None = None
    """The framework to run on, or `tf_cnn_benchmarks` for the 2020 study's own program. When absent: the
    study's."""
    mode: Axis[Literal["training", "inference"]] | None = None
    """Whether the network is trained, or only run. When absent: `training`; with full effort, both."""
    batch_size: Axis[BatchSize] | None = None
    """The images on each device. `auto` is the largest power of two that fits. When absent: 64, and in 16
    bits 256 too; with full effort, 64 and `auto`; on a CPU, 2 and 4."""
    precision: Axis[Precision] | None = None
    """The precision of the arithmetic. When absent: `fp32`, and on a GPU `bf16` or else `fp16`; with full
    effort, all that the GPU has."""
    tuned: bool | None = None
    """Uses the step that is laid out for a GPU, in JAX and PyTorch. When absent: `true` on a GPU."""
    benchmark_path: Text | None = None
    """The folder of your copy of tf_cnn_benchmarks."""
    extra_args: Axis[Arguments] | None = None
    """More arguments for tf_cnn_benchmarks, in one string. They may not set what another key does."""


class ResNet50(FrameworkWorkload[ResNet50Options]):
    kind = "resnet50"
    revision = 1
    title = "ResNet-50"
    description = "Trains or runs the image classifier of the 2020 study, on synthetic images."
    metrics = (
        Reported("throughput", "images/s", "Images in a second, over all of the devices."),
        Reported("tool_total", "images/s", "What tf_cnn_benchmarks itself reports.", is_judged=False),
    )
    vocabulary = ("real data",)
    terms = {
        "tuned": Term("tuned code", "The same network and arithmetic, with its layers laid out for a GPU."),
    }
    rank = 10
    plots = ("scaling", "efficiency", "precision", "per_watt", "batch_size", "trace")
    poster_plots = ("scaling", "efficiency", "per_watt")
    options_model = ResNet50Options
    module = "wattmark.workloads.resnet50.benchmark"

    def demand(self, settings: Settings) -> Demand:
        """The backward pass takes twice the forward one. Another tool may have run another network."""
        if settings.get("extra_args") or settings.get("imported_from"):
            return Demand()
        return Demand(flop=FORWARD_FLOP * (3 if settings.get("mode") == "training" else 1))

    def ported_to(self) -> list[str]:
        return [*super().ported_to(), ORIGINAL]

    def spans_nodes(self, options: ResNet50Options, settings: Settings) -> bool:
        return bool(settings["engine"] == "pytorch")

    def all_reduced_bytes(self, settings: Settings) -> int | None:
        """The other engines sum their gradients in ways of their own."""
        return (
            4 * PARAMETERS
            if (settings.get("engine"), settings.get("mode")) == ("pytorch", "training")
            else None
        )

    def check_options(self, options: ResNet50Options, defaults: Defaults) -> None:
        if (options.engine or defaults.engine) != ORIGINAL:
            super().check_options(options, defaults)
        else:  # it is started again and again for `duration_s`, so `steps` may give a round's length
            original.check_options(
                options.benchmark_path, options.steps, options.window_s, options.extra_args
            )

    def engine_variants(
        self, engine: str, options: ResNet50Options, defaults: Defaults, target: Target
    ) -> Iterator[Variant]:
        full_gpu = defaults.effort == "full" and target.is_gpu
        modes = options.mode or (["training", "inference"] if defaults.effort == "full" else ["training"])
        # XLA is TensorFlow's fast path on a GPU, and its slow one on a CPU.
        xla_choices = options.xla_choices(engine, [False, True] if full_gpu else [target.is_gpu])
        extras = (options.extra_args if engine == ORIGINAL else None) or [""]
        protocol = _protocol(options, defaults, target, engine)
        if engine in ("jax", "pytorch") and (target.is_gpu if options.tuned is None else options.tuned):
            protocol["tuned"] = True
            if engine == "pytorch" and target.is_gpu:  # or the graph would be recorded inside the window
                protocol["warmup_steps"] = max(protocol["warmup_steps"], STEPS_BEFORE_RECORDING + 1)
        for mode, precision in itertools.product(modes, _precisions(options, full_gpu, target, engine)):
            batches = _batches(options, full_gpu, target, precision)
            for xla, batch, extra in itertools.product(xla_choices, batches, extras):
                settings = {"engine": engine, "mode": mode, "batch_size": batch, "precision": precision}
                yield Variant(
                    {**settings, "xla": xla, **protocol, **({"extra_args": extra} if extra else {})},
                    labels={"variant": extra} if len(extras) > 1 and extra else {},
                    skip_reason=_lacks(precision, target, engine),
                    may_not_fit=options.batch_size is None,
                )

    def tool(self, options: ResNet50Options, defaults: Defaults) -> Tool:
        if (options.engine or defaults.engine) == ORIGINAL:
            return original.tool(str(options.benchmark_path))
        return super().tool(options, defaults)

    def launch(self, options: ResNet50Options, settings: Settings, place: Place) -> Launch:
        if settings["engine"] != ORIGINAL:
            return super().launch(options, settings, place)
        return held(lambda: original.launch(str(options.benchmark_path), settings, place), settings, place)

    def settle(
        self, settings: Settings, target: Target, earlier: list[Window], run: Callable[[Settings], Outcome]
    ) -> Outcome:
        image_bytes = 90e6 if settings["mode"] == "training" else 12e6
        if settings["precision"] in ("fp16", "bf16"):
            image_bytes /= 2
        guess = (target.memory_bytes or 16e9) / image_bytes
        trial_steps = original.FEWEST_STEPS if settings["engine"] == ORIGINAL else 1
        return settle_batch(settings, earlier, run, guess, LARGEST_AUTO_BATCH, trial_steps)


def _lacks(precision: str, target: Target, engine: str) -> str | None:
    if engine == ORIGINAL and precision not in ("fp32", "fp16"):
        return f"tf_cnn_benchmarks has no {precision}."
    return frameworks.lacks(precision, target)


def _precisions(options: ResNet50Options, full_gpu: bool, target: Target, engine: str) -> list[str]:
    if options.precision:
        return list(options.precision)
    if not target.is_gpu:
        return ["fp32"]
    if full_gpu:
        return [name for name in ("fp32", "tf32", "fp16", "bf16") if not _lacks(name, target, engine)]
    return ["fp32", "fp16" if _lacks("bf16", target, engine) else "bf16"]


def _batches(options: ResNet50Options, full_gpu: bool, target: Target, precision: str) -> list[int | str]:
    if not target.is_gpu:
        return [CPU_AUTO_BATCH if batch == "auto" else batch for batch in options.batch_size or [2, 4]]
    if options.batch_size:
        return list(options.batch_size)
    if full_gpu:
        return [64, "auto"]
    return [64, 256] if precision in ("fp16", "bf16") else [64]


def _protocol(options: ResNet50Options, defaults: Defaults, target: Target, engine: str) -> Settings:
    """Full effort is the 2020 study's 10 + 500 steps. A quick study needs 5 s to agree within 2%."""
    length: Settings
    if options.steps or options.window_s:
        length = options.model_dump(include={"steps", "window_s"}, exclude_none=True)
    elif defaults.effort == "full":
        length = {"steps": 500}
    elif engine == ORIGINAL:
        length = {"steps": 100 if target.is_gpu else 20}
    else:
        length = {"window_s": 5.0} if target.is_gpu else {"steps": 3}
    gentle = defaults.effort == "quick" and not target.is_gpu
    return {"warmup_steps": options.warmup_steps or (1 if gentle else 10), **length}


WORKLOAD = ResNet50()
