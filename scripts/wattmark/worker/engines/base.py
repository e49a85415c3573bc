"""What an engine provides. The host imports its module too, so it imports its framework only on use."""

import importlib.util
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from wattmark import paths

Settings = dict[str, Any]
Tensor = Any
Build = dict[str, Any]  # what an installed framework says of itself, as JSON

DTYPES = {"fp64": "float64", "fp32": "float32", "tf32": "float32", "fp16": "float16", "bf16": "bfloat16"}
TRIAL_SHAPES = (2, 8, 8, 8), (3, 3, 8, 8)  # images and a convolution's weights, channels last


def how_to_set_up() -> str:
    """Only a clone has the Makefile."""
    return "Run `make setup`" if paths.IS_CLONE else "Install Wattmark with `[cuda]`, `[rocm]` or `[cpu]`"


class Card(NamedTuple):
    """What decides whether a framework can use a GPU."""

    vendor: str
    name: str
    architecture: str | None
    driver: str | None


class ImportedOnUse:
    """Stands for a module."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(importlib.import_module(self._name), attribute)


class Engine(ABC):
    title: ClassVar[str]
    package: ClassVar[str]  # as it is imported, and as a record's `software` names it
    rank: ClassVar[int]  # where one cannot run, the next that can takes its place
    distributions: ClassVar[tuple[str, ...]]  # a new version of one opens a new series
    xla: ClassVar[bool | None] = None  # where it is no choice
    has_ranks: ClassVar[bool] = False  # it runs one process a device
    # Left to itself, a framework takes nearly all of a GPU's memory. `doctor` runs beside other jobs.
    little_memory: ClassVar[dict[str, str]] = {}

    # On the host.

    @abstractmethod
    def environment(self, settings: Settings, cache: Path, vendor: str | None) -> dict[str, str]:
        """The worker's variables. `vendor` is None for work on the CPU."""

    def why_cannot_run(self, build: Build | None, card: Card) -> str | None:
        """A sentence, if it is known that it cannot. A build that we know nothing against gets its chance."""
        return self.why_absent if build is None else None

    @property
    def why_absent(self) -> str:
        return f"{self.title} is not installed."

    def why_cannot_compile(self, build: Build | None) -> str | None:
        """A sentence, if it lacks tools that only some of its work needs."""
        return None

    def how_to_install(self, build: Build | None) -> str:
        """`build` is the one that cannot run."""
        return how_to_set_up()

    def build_in(self, image: str) -> Build | None:
        """What a container holds, where its name tells."""
        return None

    # Under the workers' interpreter.

    def installed_build(self) -> Build | None:
        """None if it is not installed. It must not import the framework, which takes seconds."""
        return {} if importlib.util.find_spec(self.package) else None

    def versions(self) -> dict[str, str]:
        return {self.package: importlib.import_module(self.package).__version__}

    @abstractmethod
    def open_devices(self, settings: Settings) -> list[Any]:
        """Exactly `devices` of the `device_kind`, or NoDeviceError. A GPU is never replaced by the CPU."""

    @abstractmethod
    def use_precision(self, precision: str) -> None:
        """So that fp32 is not computed as TF32, and tf32 is."""

    @abstractmethod
    def compiled(self, function: Callable[..., Any], xla: bool = True) -> Callable[..., Any]: ...

    @abstractmethod
    def wait(self, *results: Tensor) -> None:
        """Until the devices have computed these, the results of the last step."""

    @abstractmethod
    def trial(self, device: Any) -> float:
        """For `doctor`: convolve ones of TRIAL_SHAPES in a compiled step, and sum the outputs' roots."""

    def leave(self) -> None:
        """What a rank does last, after a run that went well."""
        return


def with_system_flags(settings: Settings, variable: str, flags: str) -> dict[str, str]:
    """Our flags after those of the system's `env`. Inherited ones are dropped: they could turn XLA on."""
    return {variable: f"{settings.get('env', {}).get(variable, '')} {flags}".strip()}


def tf32_switch(settings: Settings) -> dict[str, str]:
    """Forbid TF32 in NVIDIA's libraries too. There is no `precision` where each case has its own."""
    return {"NVIDIA_TF32_OVERRIDE": "0"} if settings.get("precision") == "fp32" else {}


def keras_environment(backend: str, cache: Path) -> dict[str, str]:
    return {"KERAS_BACKEND": backend, "KERAS_HOME": str(cache / "keras")}


def keras_trial(images: Tensor, weights: Tensor) -> Tensor:
    from keras import ops

    return ops.sum(ops.sqrt(ops.conv(images, weights, data_format="channels_last")))
