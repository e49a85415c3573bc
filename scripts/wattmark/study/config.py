"""The keys of config.yaml. Each workload's own keys are in its options model."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ModelWrapValidatorHandler, model_validator

from wattmark import host_lists
from wattmark.options import (
    Arguments,
    Axis,
    Count,
    Lines,
    NodeCount,
    OneOrMore,
    Pattern,
    Section,
    Text,
    Variables,
    matching,
)
from wattmark.records.credentials import METER_PASSWORD
from wattmark.sensors.meter_config import MeterKey
from wattmark.study.contract import Limit
from wattmark.study.gpu_sets import GpuSets
from wattmark.study.poster import Poster
from wattmark.study.prices import EnergyPrice, NodePrice, one_currency
from wattmark.study.references import References
from wattmark.workloads.base import DEFAULT_ENGINE, Defaults, Effort, EngineName

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
# Sound cards of one model differ by about 3%, and a point's repeats are flagged from 5%.
TOLERANCE_PERCENT = 5.0
# What Wattmark itself keeps in results/.
_RESERVED = re.compile(r"figures|poster-source|.*\.(csv|html|md|pdf)|acceptance\.xml", re.IGNORECASE)


def safe_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError(
            f"{name!r} is no safe folder name. Use up to 64 letters, digits, '_', '-' and '.', "
            "starting with a letter or digit; a system's free text goes in `label`"
        )
    if _RESERVED.fullmatch(name):
        raise ValueError(f"{name!r} would collide with Wattmark's own files in results/. Choose another name")
    return name


def _sections(value: Any) -> Any:
    """`name:` with nothing after it is an empty section."""
    if not isinstance(value, dict):
        return value
    if not value:
        raise ValueError("it is empty, so nothing would be measured. Name at least one, or remove the key")
    first_spelling: dict[str, str] = {}
    for name in map(str, value):
        if first_spelling.setdefault(name.lower(), name) != name:
            raise ValueError(f"{name!r} and {first_spelling[name.lower()]!r} differ only in case. Rename one")
    return {name: {} if section is None else section for name, section in value.items()}


def _comma_separated(value: Any) -> Any:
    if isinstance(value, list):
        return value
    return host_lists.split(str(value), ",")


def _host_list(value: Any) -> Any:
    if (word := str(value).lower()) in ("true", "yes", "on", "false", "no", "off"):
        return word in ("true", "yes", "on")
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    if not host_lists.expand(text):
        raise ValueError("it names no host. Give a list such as gpu[01-48], or true")
    return text


def _percent(value: Any) -> Any:
    return value.strip().removesuffix("%").strip().replace(",", ".") if isinstance(value, str) else value


Percent = Annotated[float, Field(ge=0, lt=100), BeforeValidator(_percent)]
Name = Annotated[str, AfterValidator(safe_name)]
Names = Annotated[list[str], BeforeValidator(_comma_separated)]
SlurmName = Annotated[str, matching(r"[\w.,+-]+", "a Slurm name. Use letters, digits and . , _ + -")]


class Match(Section):
    gpu: Pattern | None = None
    """A regular expression for the GPU's name, in any letter case."""
    host: Text | None = None
    """A shell pattern for the host's name, such as `gpu*`."""


class Slurm(Section):
    partition: SlurmName | None = None
    """The partition to submit to. When absent: the site's."""
    gpu_type: SlurmName | None = None
    """The type of GPU, as in `--gres`. When absent: any."""
    gpus_per_node: Annotated[int, Field(ge=0)] | None = None
    """How many GPUs to ask for. Set it if a partition's nodes differ. When absent: the most that `sinfo`
    shows."""
    constraint: Text | None = None
    """The features that a node must have, as for `sbatch`."""
    account: SlurmName | None = None
    """The account to charge. When absent: the site's."""
    qos: SlurmName | None = None
    """The quality of service. When absent: the site's."""
    mem_mb: Count | None = None
    """The memory to ask for. When absent: all of the node's."""
    max_minutes: Count = 240
    """The longest job to ask for. Work that is left continues in another job."""


class System(Section):
    """One kind of machine."""

    label: Text | None = None
    """The name that figures show. When absent: the system's name."""
    price: NodePrice | None = None
    """The price of one whole node."""
    match: Match | None = None
    """Says which hosts are this system. It is never measured on another."""
    setup: Lines | None = None
    """Shell lines, such as `module load`, that run before each measurement and each pull of an image."""
    gpus: Axis[Count] | None = None
    """The counts of GPUs to measure on. The GPUs must be of one kind. When absent: 1, 2, 4 and so on, and
    all; with full effort, every count."""
    nodes: Axis[NodeCount] | None = None
    """The counts of nodes, for the workloads that can span nodes. More than one needs Slurm.
    When absent: 1."""
    gpu_sets: GpuSets | None = None
    """Which GPUs a count uses, as in `[[0, 4], [0, 1, 4, 5]]`. When absent: the first ones."""
    each_gpu: bool | None = None
    """Runs this system's work for one GPU on every card. When absent: the study's."""
    each_node: Annotated[bool | str, BeforeValidator(_host_list)] = False
    """Measures each node separately. Give a host list of up to 5,000 nodes, such as `gpu[01-48]`. `true`
    means the partition's nodes or, without Slurm, each host that runs the study."""
    numa_binding: bool | None = None
    """Holds each worker to the CPUs beside its GPUs. When absent: on, except for your own programs."""
    cpu_devices: Axis[Annotated[Count, Field(le=64)]] | None = None
    """`1` measures the CPU even where there are GPUs. More splits it into logical devices, for tests only."""
    container: Text | None = None
    """The image for TensorFlow, JAX and PyTorch: a `docker://` address or a SIF file."""
    container_flags: Arguments | None = None
    """The flags that give the container its GPUs. `''` removes them. When absent: those for the GPUs'
    vendor."""
    binds: OneOrMore[Text] = []
    """More folders for the container, each as `SOURCE[:TARGET[:ro]]`."""
    python: Text | None = None
    """The Python that runs the work. With a `container`, it is a path inside the image.
    When absent: Wattmark's own, or the image's."""
    meter: MeterKey | None = None
    """A meter of the whole node's power. `none` turns it off. When absent: HPE Cray's or the ACPI meter, if
    the node has one."""
    slurm: Slurm | None = None
    """What to ask Slurm for."""
    env: Variables = {}
    """Environment variables for the work. A mask such as `CUDA_VISIBLE_DEVICES` chooses the system's GPUs."""
    workloads: dict[str, Any] = {}
    """Settings for this system that replace the study's, as in `{NAME: {batch_size: 256}}`."""

    @model_validator(mode="after")
    def _one_kind_of_device(self) -> "System":
        for key in ("gpus", "gpu_sets"):
            if getattr(self, key) and self.cpu_devices:
                raise ValueError(f"it has both `{key}` and `cpu_devices`. Keep one, or make two systems")
        return self

    @model_validator(mode="after")
    def _sets_are_granted(self) -> "System":
        granted = self.slurm.gpus_per_node if self.slurm else None
        if granted is not None and granted < self.gpus_named:
            raise ValueError(
                f"`gpu_sets` names GPU {self.gpus_named - 1}, and `slurm.gpus_per_node` asks for only "
                f"{granted}. Ask for all of the node's GPUs: Slurm renumbers a part of them"
            )
        return self

    @model_validator(mode="after")
    def _a_meter_for_each_node(self) -> "System":
        if self.each_node and self.meter and (remedy := self.meter.remedy_for_several_nodes):
            raise ValueError(f"with `each_node`, all nodes would read the same `meter`. {remedy}")
        return self

    @model_validator(mode="after")
    def _no_meter_password(self) -> "System":
        if METER_PASSWORD in " ".join([*self.env, self.setup or ""]):
            raise ValueError(
                f"{METER_PASSWORD} is in `env` or `setup`, which are for workers and which a meter never "
                "sees. Export it in the shell that starts Wattmark"
            )
        return self

    @property
    def gpus_named(self) -> int:
        """How many GPUs a node must have for `gpu_sets`."""
        return max((max(indices) + 1 for indices in self.gpu_sets or []), default=0)


class Study(Section):
    """The keys at the top of config.yaml."""

    effort: Effort = "quick"
    """`quick` takes minutes. `full` is the 2020 study's protocol, which takes a day or more on eight GPUs."""
    repeats: Annotated[Count, Field(le=10_000)] = 3
    """How many times each point is measured. Raising it makes only the new runs."""
    engine: EngineName | None = None
    """The framework: `tensorflow`, `jax`, `pytorch`, or the 2020 study's `tf_cnn_benchmarks`.
    When absent: `tensorflow`, or `jax` on GPUs that TensorFlow cannot use."""
    each_gpu: bool = False
    """Runs work for one GPU on every card in turn, and names a slow card."""
    tolerance: Percent = TOLERANCE_PERCENT
    """The difference, in percent, that does not count between systems, cards or nodes."""
    only: Names = []
    """Measures only these systems, separated by commas. `h100/gpu07` names one node of a fleet.
    When absent: all."""
    rerun: Names = []
    """Measures these systems again, in a new series. Give it with `--config`, because in the file it applies
    every time."""
    workloads: Annotated[dict[Name, Any], BeforeValidator(_sections)] | None = None
    """The workloads to measure, by name, each with its own keys. When absent: the usual built-in ones that
    suit the hardware."""
    systems: Annotated[dict[Name, System], BeforeValidator(_sections)] | None = None
    """The systems, by name. A name may hold letters, digits, `_`, `-` and `.`. When absent: this machine,
    named after its hardware."""
    references: References = []
    """Published systems to draw beside your own: their names, or `true` for all."""
    electricity_price: EnergyPrice | None = None
    """The price of a kilowatt-hour."""
    currency: Text | None = None
    """The name of the money that prices are in."""
    baseline: Name | None = None
    """The system that the overview sets the others against. When absent: the first that shares their work."""
    poster: Poster = Poster()
    """The title, text and layout of the poster."""
    accept: OneOrMore[Limit] = []
    """The limits of a contract, to which `wattmark accept` holds each node."""

    @model_validator(mode="wrap")
    @classmethod
    def _in_one_currency(cls, data: Any, validate: ModelWrapValidatorHandler["Study"]) -> "Study":
        study = validate(data)
        if not isinstance(data, dict):
            return study
        typed = {"electricity_price": data.get("electricity_price")}
        for name, system in (data.get("systems") or {}).items():
            typed[f"systems.{name}.price"] = system.get("price") if isinstance(system, dict) else None
        currency = one_currency(study.currency, typed)
        return study if currency == study.currency else validate(data | {"currency": currency})

    @property
    def defaults(self) -> Defaults:
        return Defaults(self.effort, self.engine or DEFAULT_ENGINE)
