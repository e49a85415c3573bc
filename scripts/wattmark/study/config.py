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
    """A pattern for the GPU's name, in any letter case."""
    host: Text | None = None
    """A glob for the host's name."""


class Slurm(Section):
    partition: SlurmName | None = None
    gpu_type: SlurmName | None = None
    gpus_per_node: Annotated[int, Field(ge=0)] | None = None
    """GPUs to ask for. When absent: all that `sinfo` shows on a node."""
    constraint: Text | None = None
    account: SlurmName | None = None
    qos: SlurmName | None = None
    mem_mb: Count | None = None
    max_minutes: Count = 240
    """The longest allocation to ask for. Work that is left continues in another."""


class System(Section):
    label: Text | None = None
    price: NodePrice | None = None
    """Of the whole node, in the study's `currency`."""
    match: Match | None = None
    setup: Lines | None = None
    """Shell lines run before each worker, and before pulling."""
    gpus: Axis[Count] | None = None
    """GPU counts. When absent: found by probing."""
    nodes: Axis[NodeCount] | None = None
    """Node counts, for the workloads that can span nodes. More than one needs Slurm."""
    gpu_sets: GpuSets | None = None
    """Which GPUs a count uses, by the node's indices: [[0, 4], [0, 1, 4, 5]]. Other counts take the first."""
    each_gpu: bool | None = None
    """In place of the study's."""
    each_node: Annotated[bool | str, BeforeValidator(_host_list)] = False
    """Measure each of these nodes: a Slurm host list such as gpu[01-48], or true for the partition's."""
    numa_binding: bool | None = None
    """Hold workers to the CPUs of their GPUs' NUMA nodes. When absent: all but your own programs."""
    cpu_devices: Axis[Annotated[Count, Field(le=64)]] | None = None
    """Measure the CPU, as this many logical devices, even where there are GPUs."""
    container: Text | None = None
    """For TensorFlow, JAX and PyTorch workloads: docker://..., or a SIF file."""
    container_flags: Arguments | None = None
    """In place of those that give the container its GPUs: --nv, or binding /dev/kfd and /dev/dri."""
    binds: OneOrMore[Text] = []
    """More folders for the container, as SOURCE[:TARGET[:ro]]."""
    python: Text | None = None
    """The workers' interpreter. When absent: Wattmark's own, or the image's."""
    meter: MeterKey | None = None
    """Of the whole node's power. When absent: HPE Cray's counters or the ACPI meter, if the node has one."""
    slurm: Slurm | None = None
    env: Variables = {}
    workloads: dict[str, Any] = {}
    """Options that override the study's, by workload."""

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
            raise ValueError(f"with `each_node`, every node would be given one `meter`'s power. {remedy}")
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
    effort: Effort = "quick"
    """quick: minutes. full: the 2020 study's protocol."""
    repeats: Annotated[Count, Field(le=10_000)] = 3
    engine: EngineName | None = None
    """When absent: tensorflow, or jax on GPUs that the installed TensorFlow cannot use."""
    each_gpu: bool = False
    """Run one-GPU points on every card in turn, and name the slow one."""
    tolerance: Percent = TOLERANCE_PERCENT
    """In percent: the difference that does not count, between cards and in `wattmark compare`."""
    only: Names = []
    """Restrict measuring to these systems."""
    rerun: Names = []
    """Measure these systems again, in a new series."""
    workloads: Annotated[dict[Name, Any], BeforeValidator(_sections)] | None = None
    """When given, only these run."""
    systems: Annotated[dict[Name, System], BeforeValidator(_sections)] | None = None
    """When absent: this machine, named after its hardware."""
    references: References = []
    """Published systems to draw beside your own."""
    electricity_price: EnergyPrice | None = None
    """Of a kilowatt-hour."""
    currency: Text | None = None
    """A name for the money that prices are in."""
    baseline: Name | None = None
    """The system that the overview sets the others against. When absent: the first that shares their work."""
    poster: Poster = Poster()
    accept: OneOrMore[Limit] = []
    """A contract's limits, to which `wattmark accept` holds each node."""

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
