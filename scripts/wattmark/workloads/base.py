"""What a workload declares. These parts run on the host; see wattmark/worker/ for the other side."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, Literal, Protocol, TypeVar

from pydantic import Field, GetPydanticSchema
from pydantic_core import core_schema

from wattmark.options import Axis, Count, NodeCount, Seconds, Section, Text
from wattmark.records.model import Absence, Better, Metric, Point, Record, Status, Topology, Vendor, Window
from wattmark.records.secrets import Secrets
from wattmark.records.store import Run
from wattmark.worker.engines import engines


def one_of(*choices: str) -> GetPydanticSchema:
    """As `Literal` is, for choices that are found as the program starts."""
    return GetPydanticSchema(lambda source, handler: core_schema.literal_schema(list(choices)))


DEFAULT_ENGINE = next(iter(engines()))
EngineName = Annotated[str, one_of(*engines(), "tf_cnn_benchmarks")]  # the last is one workload's own
Effort = Literal["quick", "full"]
Settings = dict[str, Any]
# Of an axis of a user's program: it changes the problem, spreads it over ranks or threads, or is neither.
AxisRole = Literal["problem", "parallel", "choice"]
PROGRAM_VERSION = "program"  # in a record's `software`, for a user's program
AUTO = "auto"  # a setting's value that the first run settles


class Role(Enum):
    """What a setting has to do with the work that was timed."""

    AXIS = auto()  # it chooses the problem, and each value has a panel or a place on a curve: `precision`
    TUNING = auto()  # another way to solve the same problem, which may share a panel if it is named: `engine`
    WORK = auto()  # it changes the work, and a system's new value replaces its old one: `command`
    PROTOCOL = auto()  # where or for how long it was timed, which `compare` looks past: `steps`


@dataclass(frozen=True)
class Reported:
    """A metric that a workload's runs report."""

    name: str
    unit: str
    meaning: str
    better: Better = "higher"
    is_judged: bool = True  # false if it restates another metric, or describes the problem or the device
    is_derived: bool = False  # an energy, which `Results` works out from the window's power
    share_of: Literal["arithmetic", "memory"] | None = None  # it is a percentage of this nominal limit


@dataclass(frozen=True)
class Demand:
    """The least that a device must do each second, for a headline of 1. Zero where that is not known."""

    flop: float = 0
    bytes: float = 0


@dataclass(frozen=True)
class Term:
    """A mode, a variant or a switch, for a reader who has not met it."""

    words: str  # in its place in figures and sentences
    meaning: str  # a sentence for the report


class Options(Section):
    """The keys that every workload takes."""

    gpus: Axis[Count] | None = None
    """The counts of GPUs. A workload that describes one device always runs on one. When absent: the
    system's."""
    nodes: Axis[NodeCount] | None = None
    """The counts of nodes, for work that can span nodes. When absent: the system's."""
    container: Text | None = None
    """The image to run in. When absent: the system's for a framework, and otherwise none."""
    timeout_s: Seconds = 3600
    """The time limit of one run, beyond its `duration_s`."""
    duration_s: Annotated[Seconds, Field(ge=3)] | None = None
    """Holds the work for this long, from 3 s to 30 days, and records its rate over time."""
    each_gpu: bool | None = None
    """Runs its work for one GPU on every card. When absent: the system's or the study's."""

    @property
    def time_limit_s(self) -> float:
        return self.timeout_s + (self.duration_s or 0)


OptionsT = TypeVar("OptionsT", bound=Options)


@dataclass(frozen=True)
class Target:
    """What a workload may know of the device that it is planned for."""

    is_gpu: bool
    vendor: Vendor | None = None  # None on a GPU that has not been probed yet
    architecture: str | None = None
    memory_bytes: int | None = None
    bandwidth_gb_s: float | None = None  # nominal


@dataclass(frozen=True)
class Defaults:
    effort: Effort
    engine: str


# Any workload reports these when it has a `duration_s`. The first two are in its headline's unit.
AT_START = Reported("at_start", "", "The headline over the first minute.", is_judged=False)
AT_END = Reported("at_end", "", "The headline over the last minute.")
DROP = Reported("drop", "%", "How much worse the last minute is than the first.", "lower", is_judged=False)
OF_ENDURANCE = (AT_START, AT_END, DROP)
# A workload that declares it does a fixed piece of work.
ENERGY = Reported(
    "energy", "J", "The node's energy over the window: energy to solution.", "lower", False, is_derived=True
)


@dataclass(frozen=True)
class Variant:
    """One combination of a workload's axes, before device counts multiply it."""

    settings: Settings
    labels: dict[str, str] = field(default_factory=dict)
    skip_reason: str | None = None
    may_not_fit: bool = False  # a default, so running out of memory is nobody's mistake


@dataclass(frozen=True)
class Tool:
    """The software that a variant runs on. A new version of it opens a new series."""

    name: str
    distributions: tuple[str, ...] = ()
    uses_system_container: bool = False
    versions: dict[str, str] = field(default_factory=dict)  # known without asking an interpreter
    problem: str | None = None  # why no run can start


@dataclass(frozen=True)
class Place:
    """How things are named where the worker runs: on the host, or inside a container."""

    python: str | None  # None: the image's own
    shell: str
    boot: Path
    cache: Path
    vendor: Vendor | None
    folder: Path | None = None  # the run's own, for its artefacts
    gpu_indices: tuple[int, ...] = ()  # the node's numbers for the worker's devices, in its order
    topology: Topology | None = None
    named_files: tuple[str, ...] = ()  # the paths that a user's command may mean as its inputs
    secrets: Secrets = field(default_factory=Secrets)  # to keep out of any file that is stored
    container: tuple[str, ...] = ()  # the words that put a program in its image, where the command does that


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: str | None = None
    windows: list[Window] = field(default_factory=list)  # timed on the monotonic clock, with no power yet
    software: dict[str, str] = field(default_factory=dict)
    absent: list[Absence] = field(default_factory=list)
    of_host_memory: bool = False  # what ran out was the host's memory, not a GPU's


class OutputReader(Protocol):
    @property
    def needs_terminal(self) -> bool:
        """Whether lines are timed by their arrival, so that the program must not buffer them."""

    def feed(self, text: str, time_s: float) -> list[bool]:
        """Take the whole lines that arrived together. For each edge of a window in them: whether it opens."""

    def finish(self, succeeded: bool, exited_s: float) -> Outcome:
        """A `crashed` outcome with no reason gets one from the exit status and the log."""


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    reader: OutputReader
    env: dict[str, str] = field(default_factory=dict)
    binds: list[Path] = field(default_factory=list)
    is_lost: Callable[[], bool] = lambda: False  # it can no longer give a number, so it may be ended
    modules: tuple[str, ...] = ()  # the Python that it runs, for the worker's digest
    around: Callable[[], AbstractContextManager[None]] = nullcontext  # entered before it starts


@dataclass(frozen=True)
class Step:
    """A shell command that runs where the program does, outside any window."""

    script: str
    argv: Callable[[str], list[str]]  # given the shell
    after: str  # the line that parts its own output from that of the system's `setup`
    pattern: str | None = None  # finds what is wanted in its output


@dataclass(frozen=True)
class Program:
    """What one point of a user's workload runs, with its placeholders filled in."""

    command: str
    env: dict[str, str]
    inputs: tuple[str, ...]  # globs
    optional_inputs: tuple[str, ...]
    prepare: Step | None
    version: Step | None
    doubts: tuple[str, ...]  # for the user, before anything runs
    build: str = ""  # the values of those axes which only `prepare` acts on


class Workload(ABC, Generic[OptionsT]):
    kind: ClassVar[str]
    revision: ClassVar[int]  # raise it when old results must not be compared with new ones at all
    title: ClassVar[str]
    description: ClassVar[str]  # one sentence, for someone who has never heard of it
    metrics: ClassVar[tuple[Reported, ...]]  # the first is the headline
    # A setting that is not named here is an axis if it tells a run's windows apart, and otherwise WORK.
    roles: ClassVar[dict[str, Role]] = {
        **dict.fromkeys(("mode", "precision"), Role.AXIS),
        **dict.fromkeys(("engine", "xla", "batch_size"), Role.TUNING),
        **dict.fromkeys(("steps", "warmup_steps", "window_s", "cases"), Role.PROTOCOL),
    }
    limited_by: ClassVar[Literal["arithmetic", "memory", "links", "launches"] | None] = None
    # An application leads the findings. A survey of the hardware has many results, and no best one.
    category: ClassVar[Literal["application", "kernel", "survey"]] = "application"
    rank: ClassVar[int] = 30  # its place in reading order
    preferred: ClassVar[Settings] = {}  # its best result is quoted from those with these settings, if any
    # In reading order. Each names a standard plot, or one of `PLOTS` in its `plots_module`.
    plots: ClassVar[tuple[str, ...]] = ("scaling", "efficiency", "per_watt", "trace")
    plots_module: ClassVar[str | None] = None
    poster_plots: ClassVar[tuple[str, ...]] = ()  # those that stand for it on a poster, if not its first
    terms: ClassVar[dict[str, Term]] = {}  # by the value or the switch, as its settings have it
    # Setting names and values that it stores, besides its options, roles and metrics. `export` hashes others.
    vocabulary: ClassVar[tuple[str, ...]] = ()
    has_cases: ClassVar[bool] = False  # a run times several problems, which its plots tell apart
    is_users_program: ClassVar[bool] = False
    reading_keys: ClassVar[tuple[str, ...]] = ()  # settings that say only how a run's output is read
    artefacts: ClassVar[dict[str, str]] = {}  # name to file, of those that a worker may leave in Place.folder
    is_bound: ClassVar[bool] = True  # to the CPUs of its GPUs' NUMA nodes
    options_model: type[OptionsT]

    @abstractmethod
    def variants(self, options: OptionsT, defaults: Defaults, target: Target) -> Iterator[Variant]:
        """Lazily, so that an oversized sweep is refused before it is built."""

    @abstractmethod
    def tool(self, options: OptionsT, defaults: Defaults) -> Tool: ...

    @abstractmethod
    def launch(self, options: OptionsT, settings: Settings, place: Place) -> Launch: ...

    @property
    def derived_metrics(self) -> list[Reported]:
        return [metric for metric in self.metrics if metric.is_derived]

    def headline(self, options: OptionsT) -> Metric:
        return Metric(name=self.metrics[0].name, unit=self.metrics[0].unit, better=self.metrics[0].better)

    def joins_default_study(self, gpus: int | None) -> bool:
        """Whether a config with no `workloads` runs it on a node with so many GPUs. None: not known yet."""
        return True

    def check_options(self, options: OptionsT, defaults: Defaults) -> None:
        """Raise ValueError, starting with the key, for options that contradict the study's."""
        return

    def device_counts(self, options: OptionsT, defaults: Defaults, offered: list[int]) -> list[int]:
        """Which to run on. `offered` is the workload's `gpus`, or else the system's counts."""
        return offered

    def spans_nodes(self, options: OptionsT, settings: Settings) -> bool:
        """Whether a variant with these settings can run on several nodes, all of whose `devices` count."""
        return False

    def are_logical(self, is_cpu: bool, devices_per_node: int) -> bool:
        """One CPU posing as several devices tests the code, and measures nothing but their messages."""
        return is_cpu and devices_per_node > 1 and self.limited_by != "links"

    def all_reduced_bytes(self, settings: Settings) -> int | None:
        """The size of the array that one step sums over its devices, such as a model's gradients."""
        return None

    def in_a_fleet(self, options: OptionsT) -> OptionsT:
        """Its options where many nodes run it at once, in one folder. May raise as `check_options` does."""
        return options

    def sweeps_gpus(self, options: OptionsT) -> bool:
        """False for work that takes the whole node, unless the config names GPU counts."""
        return True

    def settle(
        self, settings: Settings, target: Target, earlier: list[Window], run: Callable[[Settings], Outcome]
    ) -> Outcome:
        """Make the run. A workload with `auto` settings calls `run` for trials first.

        `earlier` holds the windows of this point's finished repeats. The last call is the one recorded.
        """
        return run(settings)

    def program(self, options: OptionsT, settings: Settings) -> Program | None:
        """For a workload that runs a user's command, whose files then decide its edition."""
        return None

    def axis_values(self, options: OptionsT) -> dict[str, list[Any]]:
        """For a workload whose axes the user names: each one's values, in the config's order."""
        return {}

    def reading_for(self, options: OptionsT, point: Point) -> Settings | None:
        """Today's values of the `reading_keys`, if a stored point was run as these options say."""
        return None

    def read_again(self, options: OptionsT, run: Run) -> Outcome | None:
        """What these options make of the run's kept output. None if too little was kept."""
        return None

    def title_of(self, name: str) -> str:
        """Of the workload that the config calls `name`."""
        return self.title if name == self.kind and not self.is_users_program else name

    def judges(self, metric: str) -> bool:
        """Whether `compare` gives this metric a verdict. One that is not declared gets one."""
        return all(each.is_judged for each in (*self.metrics, *OF_ENDURANCE) if each.name == metric)

    def is_judged(self, record: Record, window: Window) -> bool:
        """A burst is too brief to judge a node by."""
        return not window.burst

    def configured_headline(self, options: OptionsT, point: Point) -> Metric | None:
        """Where the config gives the headline's unit: today's, for a stored point of these options."""
        return None

    def portable_params(self, record: Record, params: Settings) -> Settings:
        """A window's parameters, named so that they are equal on any node that does the same work."""
        return params

    def demand(self, settings: Settings) -> Demand:
        """For the overview, which sets a result against the device's measured limits."""
        return Demand()

    def take_words(self, settings: Settings) -> list[str]:
        """Words for those of these settings that it says in its own way, which it removes."""
        return []


class OneDeviceWorkload(Workload[OptionsT]):
    """It describes a device, so it runs on one, however many the system has."""

    def check_options(self, options: OptionsT, defaults: Defaults) -> None:
        if options.gpus not in (None, [1]):
            raise ValueError(f"gpus: {self.kind} runs on one device. Remove the key")

    def device_counts(self, options: OptionsT, defaults: Defaults, offered: list[int]) -> list[int]:
        return [1]
