"""The host's side of a workload that runs on an engine: what runs where, and the worker's launch."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from typing import Annotated, ClassVar, Literal, TypeVar

from wattmark.options import Axis, Count, Seconds
from wattmark.worker.engines import engines, port_module
from wattmark.workloads import base
from wattmark.workloads.base import Defaults, Launch, Place, Settings, Target, Tool, Variant
from wattmark.workloads.cases import as_variants
from wattmark.workloads.worker_launch import launch_worker

Precision = Literal["fp32", "tf32", "fp16", "bf16"]
# AMD architectures that have no bf16 arithmetic.
_AMD_WITHOUT_BF16 = ("gfx803", "gfx900", "gfx902", "gfx906", "gfx101", "gfx103")
_AMD_WITH_FP8 = ("gfx94", "gfx95", "gfx12")


def _lacks_fp8(target: Target) -> str | None:
    architecture = target.architecture or ""
    if not target.is_gpu:
        return "A CPU has no fp8."
    if target.vendor == "nvidia" and architecture and int(architecture.removeprefix("sm_")) < 89:
        return f"This GPU ({architecture}) has no fp8: that needs Ada, Hopper or newer."
    if target.vendor == "amd" and architecture and not architecture.startswith(_AMD_WITH_FP8):
        return f"This GPU ({architecture}) has no fp8: that needs an MI300, RDNA 4 or newer."
    return None


def lacks(precision: str, target: Target) -> str | None:
    """Why the device cannot compute in this precision, if it cannot."""
    if precision == "fp8":
        return _lacks_fp8(target)
    if precision not in ("tf32", "bf16"):
        return None
    if not target.is_gpu:
        return "A CPU has no tf32." if precision == "tf32" else None
    architecture = target.architecture or ""
    if target.vendor == "nvidia" and architecture and int(architecture.removeprefix("sm_")) < 80:
        return f"This GPU ({architecture}) has no {precision}: that needs Ampere or newer."
    if target.vendor == "amd" and precision == "tf32":
        return "tf32 is measured on NVIDIA GPUs only."
    if target.vendor == "amd" and architecture.startswith(_AMD_WITHOUT_BF16):
        return f"This GPU ({architecture}) has no bf16."
    return None


class FrameworkOptions(base.Options):
    engine: Annotated[str, base.one_of(*engines())] | None = None
    """The framework to run on. When absent: the study's."""
    xla: Axis[bool] | None = None
    """Compiles with XLA, in TensorFlow. JAX always does, and PyTorch never does. When absent: `false`, unless
    the workload says otherwise."""
    warmup_steps: Count | None = None
    """How many untimed steps come first. When absent: 1, unless the workload says otherwise."""
    steps: Count | None = None
    """How many steps to time, in place of `window_s`."""
    window_s: Seconds | None = None
    """The least length of a window that has a power reading. When absent: 2.1; with full effort, 10."""

    def xla_choices(self, engine: str, usual: list[bool]) -> list[bool]:
        fixed = engines()[engine].xla if engine in engines() else None
        return self.xla or usual if fixed is None else [fixed]


FrameworkOptionsT = TypeVar("FrameworkOptionsT", bound=FrameworkOptions)


class FrameworkWorkload(base.Workload[FrameworkOptionsT]):
    module: ClassVar[str]  # the worker's, with a `run(settings)`. Beside it lies `on_ENGINE.py` for each port

    @abstractmethod
    def engine_variants(
        self, engine: str, options: FrameworkOptionsT, defaults: Defaults, target: Target
    ) -> Iterator[Variant]: ...

    def engine_of(self, options: FrameworkOptionsT, defaults: Defaults) -> str:
        return options.engine or defaults.engine

    def ported_to(self) -> list[str]:
        """Its engines, in order of preference."""
        return [engine for engine in engines() if find_spec(port_module(self.module, engine))]

    def variants(self, options: FrameworkOptionsT, defaults: Defaults, target: Target) -> Iterator[Variant]:
        engine = self.engine_of(options, defaults)
        if engine in self.ported_to():
            yield from self.engine_variants(engine, options, defaults, target)
        else:
            others = " or ".join(f"`engine: {other}`" for other in self.ported_to())
            yield Variant({"engine": engine}, skip_reason=f"{engine} has no {self.kind}. Give it {others}.")

    def check_options(self, options: FrameworkOptionsT, defaults: Defaults) -> None:
        lengths = [key for key in ("steps", "window_s", "duration_s") if getattr(options, key)]
        if len(lengths) > 1:
            raise ValueError(f"{lengths[1]}: `{lengths[0]}` is set too. Keep one of them")
        super().check_options(options, defaults)

    def tool(self, options: FrameworkOptionsT, defaults: Defaults) -> Tool:
        if (engine := self.engine_of(options, defaults)) not in self.ported_to():
            return Tool(engine)
        return Tool(engine, engines()[engine].distributions, uses_system_container=True)

    def launch(self, options: FrameworkOptionsT, settings: Settings, place: Place) -> Launch:
        name = settings["engine"]
        env = engines()[name].environment(settings, place.cache, place.vendor)
        return launch_worker(self.module, settings, place, env, port_module(self.module, name))


def processes(
    shared: Settings, cases: Iterable[Settings], options: FrameworkOptions, defaults: Defaults
) -> Iterator[Variant]:
    """One for all of the cases; with `duration_s`, one for each that is no burst."""
    for variant in as_variants(shared, cases, options.window_s, options, defaults):
        if options.steps:
            untimed = {key: value for key, value in variant.settings.items() if key != "window_s"}
            yield Variant({**untimed, "steps": options.steps})
        else:
            yield variant
