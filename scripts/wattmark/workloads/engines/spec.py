"""The host's side of a TensorFlow or JAX workload that times many cases in one process."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import ClassVar, Literal, TypeVar

from wattmark.options import Axis, Count, Seconds
from wattmark.workloads import frameworks
from wattmark.workloads.base import (
    Defaults,
    Launch,
    Options,
    Place,
    Settings,
    Target,
    Tool,
    Variant,
    Workload,
)
from wattmark.workloads.cases import as_variants
from wattmark.workloads.worker_reader import launch_worker


class FrameworkOptions(Options):
    engine: Literal["tensorflow", "jax"] | None = None
    """In place of the study's engine."""
    xla: Axis[bool] | None = None
    """JAX always compiles with XLA, and ignores this."""
    warmup_steps: Count | None = None
    """Untimed steps, before the warm-up that sets the pace."""
    steps: Count | None = None
    """Timed steps of each window that has a power reading."""
    window_s: Seconds | None = None
    """In place of steps: as many as take this long."""


FrameworkOptionsT = TypeVar("FrameworkOptionsT", bound=FrameworkOptions)


class FrameworkWorkload(Workload[FrameworkOptionsT]):
    module: ClassVar[str]  # the worker's, with a `run(settings)`

    @abstractmethod
    def engine_variants(
        self, engine: str, options: FrameworkOptionsT, defaults: Defaults, target: Target
    ) -> Iterator[Variant]: ...

    def variants(self, options: FrameworkOptionsT, defaults: Defaults, target: Target) -> Iterator[Variant]:
        engine = options.engine or defaults.engine
        if engine in frameworks.DISTRIBUTIONS:
            yield from self.engine_variants(engine, options, defaults, target)
        else:
            reason = f"{engine} has no {self.kind}. Give it `engine: tensorflow` or `engine: jax`."
            yield Variant({"engine": engine}, skip_reason=reason)

    def check_options(self, options: FrameworkOptionsT, defaults: Defaults) -> None:
        lengths = [key for key in ("steps", "window_s", "duration_s") if getattr(options, key)]
        if len(lengths) > 1:
            raise ValueError(f"{lengths[1]}: `{lengths[0]}` is set too. Keep one of them")
        super().check_options(options, defaults)

    def tool(self, options: FrameworkOptionsT, defaults: Defaults) -> Tool:
        engine = options.engine or defaults.engine
        return frameworks.framework_tool(engine) if engine in frameworks.DISTRIBUTIONS else Tool(engine)

    def launch(self, options: FrameworkOptionsT, settings: Settings, place: Place) -> Launch:
        return launch_worker(self.module, settings, place, frameworks.framework_env(settings, place))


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
