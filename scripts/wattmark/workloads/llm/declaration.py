"""What Wattmark knows of `llm`: its options, its points and its metrics."""

import itertools
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, fields, replace
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from wattmark import paths
from wattmark.errors import UserError
from wattmark.options import Axis, Count, Text
from wattmark.records.model import Window
from wattmark.worker.memory import USABLE_SHARE
from wattmark.workloads import frameworks
from wattmark.workloads.base import (
    AUTO,
    Defaults,
    Demand,
    Outcome,
    Reported,
    Role,
    Settings,
    Target,
    Term,
    Tool,
    Variant,
)
from wattmark.workloads.batch_search import BatchSize, settle_batch
from wattmark.workloads.frameworks import FrameworkOptions, FrameworkWorkload, Precision, processes
from wattmark.workloads.llm import config_file
from wattmark.workloads.llm.shapes import SHAPES, Shape, shape_of

ENGINE = "pytorch"
SEQUENCE_LENGTH = {"training": 2048, "prefill": 2048, "decode": 1024}
CPU_SEQUENCE_LENGTH = 128
CPU_BATCH = 4  # also what `auto` means there
BATCH = 8
DECODE_BATCHES = {"quick": [1, 32], "full": [1, 2, 4, 8, 16, 32, 64, 128, 256]}
LARGEST_AUTO_BATCH = 4096
_AMD_WITH_TRITON = ("gfx90a", "gfx94", "gfx95", "gfx11", "gfx12")


def _name_or_path(model: str) -> str:
    if model.lower() in SHAPES:
        return model.lower()
    if "/" in model or model.endswith(".json") or os.path.lexists(paths.from_user(model)):
        return model
    raise ValueError(f"{model!r} is no model. Give {', '.join(SHAPES)}, or the path of a config.json")


class LanguageModelOptions(FrameworkOptions):
    engine: Literal["pytorch"] | None = None
    """It always runs on PyTorch. When absent: `pytorch`."""
    model: Axis[Annotated[Text, AfterValidator(_name_or_path)]] | None = None
    """`tiny`, `135m`, `1b`, `8b`, or the path of a Llama-style `config.json`. When absent: `1b`; on a CPU,
    `tiny`."""
    mode: Axis[Literal["training", "prefill", "decode"]] | None = None
    """The work that one step does. When absent: `training` and `decode`; with full effort, all."""
    batch_size: Axis[BatchSize] | None = None
    """The sequences on each device. `auto` is the largest power of two that fits, up to 4096. When absent: 8,
    or on a CPU 4; for decode, 1 and 32, or with full effort 1 to 256."""
    sequence_length: Axis[Annotated[Count, Field(ge=2, le=1_048_576)]] | None = None
    """The tokens in a sequence. For decode, they are the tokens that each new one attends to.
    When absent: 2048; for decode, 1024; on a CPU, 128."""
    precision: Axis[Precision] | None = None
    """The precision of the arithmetic. When absent: `bf16`, or else `fp16`; on a CPU, `fp32`."""
    tuned: Axis[bool] | None = None
    """Uses Triton kernels in place of plain PyTorch. When absent: `true` from NVIDIA's Ampere and AMD's MI200
    on."""
    sharded: bool | None = None
    """Splits training's weights and optimiser over the GPUs. When absent: only if they would not fit
    otherwise."""


class LanguageModel(FrameworkWorkload[LanguageModelOptions]):
    kind = "llm"
    revision = 1
    title = "Language model"
    description = "Trains a Llama-style transformer with random weights, reads prompts with it, or decodes."
    metrics = (
        Reported("throughput", "tokens/s", "Tokens in a second, over all of the devices."),
        Reported(
            "mfu",
            "%",
            "Model FLOP utilisation: its share of the dense peak.",
            is_judged=False,
            share_of="arithmetic",
        ),
        Reported("time_per_token", "ms/token", "How long one user waits for a token.", "lower", False),
        Reported(
            "bandwidth_share",
            "%",
            "Its share of the nominal memory bandwidth.",
            is_judged=False,
            share_of="memory",
        ),
        Reported(
            "energy_per_token", "J/token", "The node's energy for one token.", "lower", False, is_derived=True
        ),
    )
    roles = FrameworkWorkload.roles | {
        **dict.fromkeys(("model", "shape", "sequence_length"), Role.AXIS),
        **dict.fromkeys(("tuned", "sharded"), Role.TUNING),
        "micro_batch": Role.PROTOCOL,
    }
    vocabulary = (*SHAPES, *(field.name for field in fields(Shape)))
    terms = {
        "tuned": Term("tuned code", "The same model, with Triton kernels in place of some of PyTorch's."),
        "prefill": Term("prefill", "Reading a prompt, with all of its tokens at once."),
        "decode": Term("decode", "Writing an answer, one token at a time for each user of the batch."),
    }
    rank = 15
    preferred = {"mode": "training"}
    plots = ("scaling", "efficiency", "decode", "precision", "per_watt", "batch_size", "trace")
    poster_plots = ("decode", "scaling")
    plots_module = "wattmark.workloads.llm.plots"
    options_model = LanguageModelOptions
    module = "wattmark.workloads.llm.benchmark"

    def joins_default_study(self, gpus: int | None) -> bool:
        return gpus != 0

    def spans_nodes(self, options: LanguageModelOptions, settings: Settings) -> bool:
        return bool(settings.get("mode") == "training")

    def all_reduced_bytes(self, settings: Settings) -> int | None:
        """Sharded training gathers and scatters instead."""
        is_known = "shape" in settings or settings.get("model") in SHAPES
        if settings.get("mode") != "training" or settings.get("sharded") or not is_known:
            return None
        return shape_of(settings).gradient_bytes(settings["precision"], "tuned" in settings)

    def engine_of(self, options: LanguageModelOptions, defaults: Defaults) -> str:
        return ENGINE

    def check_options(self, options: LanguageModelOptions, defaults: Defaults) -> None:
        if options.xla and any(options.xla):
            raise ValueError("xla: PyTorch does not use XLA. Remove the key")
        super().check_options(options, defaults)

    def tool(self, options: LanguageModelOptions, defaults: Defaults) -> Tool:
        """A config.json that is missing stops the runs, and not the drawing of those that were made."""
        tool = super().tool(options, defaults)
        try:
            for model in options.model or ():
                _model_settings(model)
        except UserError as error:
            return replace(tool, problem=str(error))
        return tool

    def engine_variants(
        self, engine: str, options: LanguageModelOptions, defaults: Defaults, target: Target
    ) -> Iterator[Variant]:
        is_full = defaults.effort == "full"
        modes = options.mode or (["training", "prefill", "decode"] if is_full else ["training", "decode"])
        half: Precision = "fp16" if frameworks.lacks("bf16", target) else "bf16"
        usual: Precision = half if target.is_gpu else "fp32"
        for model, precision, is_tuned, mode in itertools.product(
            options.model or ["1b" if target.is_gpu else "tiny"],
            options.precision or [usual],
            options.tuned or [not _lacks_triton(target)],
            modes,
        ):
            shared: Settings = {"engine": engine, "mode": mode, "precision": precision}
            shared |= {"tuned": True} if is_tuned else {}
            try:
                shared |= _model_settings(model)
            except UserError:  # `tool` reports it
                yield Variant(shared | {"model": model})
                continue
            if reason := frameworks.lacks(precision, target) or (is_tuned and _lacks_triton(target)):
                yield Variant(shared, skip_reason=reason)
                continue
            if mode == "training" and options.sharded is not None:
                shared["sharded"] = options.sharded
            shared["warmup_steps"] = options.warmup_steps or 1
            for variant in _processes(shared, options, defaults, target):
                yield replace(variant, may_not_fit=options.batch_size is None)

    def settle(
        self, settings: Settings, target: Target, earlier: list[Window], run: Callable[[Settings], Outcome]
    ) -> Outcome:
        known = {**settings, "memory_bytes": target.memory_bytes, "nominal_gb_s": target.bandwidth_gb_s}
        if settings.get("batch_size") != AUTO:
            return run(known)
        guess = _sequences_that_fit(settings, settings["sequence_length"], target)
        return settle_batch(known, earlier, run, guess, LARGEST_AUTO_BATCH)

    def demand(self, settings: Settings) -> Demand:
        try:
            shape, mode, length = shape_of(settings), settings["mode"], settings["sequence_length"]
            if mode != "decode":
                return Demand(flop=shape.flop_a_token(mode, length, is_masked=True))
            batch = settings["batch_size"]
            return Demand(bytes=shape.decode_bytes(batch, length, settings["precision"]) / batch)
        except (KeyError, TypeError):  # an imported table may lack any of these
            return Demand()

    def take_words(self, settings: Settings) -> list[str]:
        settings.pop("shape", None)
        model, length = settings.pop("model", None), settings.pop("sequence_length", None)
        return [f"{model} model" if model else "", f"sequence {length}" if length else ""]


def _model_settings(model: str) -> Settings:
    if model in SHAPES:
        return {"model": model}
    return {"model": config_file.name_of(model), "shape": asdict(config_file.read_shape(model))}


def _lacks_triton(target: Target) -> str | None:
    architecture = target.architecture or ""
    is_older = (
        target.vendor == "nvidia" and architecture and int(architecture.removeprefix("sm_")) < 80
    ) or (target.vendor == "amd" and not architecture.startswith(_AMD_WITH_TRITON))
    if target.is_gpu and not is_older:
        return None
    return "The tuned kernels need an NVIDIA GPU from Ampere on, or an AMD GPU from the MI200 or RDNA 3 on."


def _sequences_that_fit(settings: Settings, sequence_length: int, target: Target) -> float:
    """On one device, by an estimate."""
    shape, mode, precision = shape_of(settings), settings["mode"], settings["precision"]
    room_bytes = USABLE_SHARE * (target.memory_bytes or 80e9) - shape.fixed_bytes(mode, precision)
    return room_bytes / shape.sequence_bytes(mode, sequence_length, precision, "tuned" in settings)


def _batches(mode: str, options: LanguageModelOptions, defaults: Defaults, target: Target) -> list[Any]:
    if options.batch_size:
        named = (CPU_BATCH if batch == AUTO and not target.is_gpu else batch for batch in options.batch_size)
        return list(dict.fromkeys(named))
    return (
        list(DECODE_BATCHES[defaults.effort]) if mode == "decode" else [BATCH if target.is_gpu else CPU_BATCH]
    )


def _micro_batch(shared: Settings, sequence_length: int, target: Target) -> Settings:
    """A smaller card takes the default batch in several passes, so that all cards do the same work."""
    fitting = _sequences_that_fit(shared, sequence_length, target)
    is_whole = fitting >= BATCH or not target.is_gpu
    return {} if is_whole else {"micro_batch": next((size for size in (4, 2) if size <= fitting), 1)}


def _processes(
    shared: Settings, options: LanguageModelOptions, defaults: Defaults, target: Target
) -> Iterator[Variant]:
    """Inference times all of its cases on one copy of the weights. Training, and `auto`, start afresh."""
    usual = SEQUENCE_LENGTH[shared["mode"]] if target.is_gpu else CPU_SEQUENCE_LENGTH
    together: list[Settings] = []
    for length in options.sequence_length or [usual]:
        for batch in _batches(shared["mode"], options, defaults, target):
            case = {"batch_size": batch, "sequence_length": length}
            if shared["mode"] != "training" and batch != AUTO:
                together.append(case)
                continue
            case |= {} if options.batch_size else _micro_batch(shared, length, target)
            for variant in processes(shared, [case], options, defaults):
                yield Variant({k: value for k, value in variant.settings.items() if k != "cases"} | case)
    yield from processes(shared, together, options, defaults)


WORKLOAD = LanguageModel()
