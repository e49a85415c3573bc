"""The axes of a user's program: their values as typed, and what each axis is."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, WithJsonSchema

from wattmark.options import OneOrMore, Text, Value
from wattmark.workloads.base import AxisRole

Label = int | str
Words = list[str]

# An axis is a column of the tables and a setting of the point, so these names are not free.
TAKEN = frozenset(
    """
    against axes axis_values backend better burst case cases change_percent command conditions
    cost_per_million cost_per_million_max cost_per_million_min counted credit currency current device_ids
    device_kind devices duration_s edition effort electricity_price energy_j engine env finding flags gpu
    gpu_power_w gpus gpus_priced group headline host idle_power_w imported_from in_study kind kwh_per_million
    kwh_per_million_max kwh_per_million_min label licence max measured_at median metric min notes numa_binding
    origin other_card others_median params pci_address per_gpu_watt per_price per_price_max per_price_min
    per_price_share per_price_share_max per_price_share_min per_watt per_watt_max per_watt_min point
    power_max_w power_min_w power_scope power_w prepare price protocol ratio reading record repeat repeats
    revision series setup slow source start status stop system unit uuid value variant verdict whole_node
    window window_s workload xla cost_per_run cost_per_run_max cost_per_run_min joules_each joules_each_max
    joules_each_min rate_unit
    cost_scope whole_node_energy_j whole_node_meter whole_node_per_watt whole_node_power_w
    """.split()  # noqa: SIM905
)
_PARALLEL = re.compile(
    r"np|nt|ntomp|ntmpi|omp|mpi|\w*(ranks|threads|tasks|procs|processes|cores|workers)", re.I
)
_PROBLEM = re.compile(
    r"(\w+_)?(size|problem|input|deck|file|data|dataset|model|mesh|grid|test|benchmark|mode|precision)s?",
    re.I,
)
# A range, or a list that lacks its brackets or its commas. Many programs would read only its first number.
_MEANT_AS_SEVERAL = re.compile(r", |\n.|^\d+(-|:|\.\.+)\d+$|^\d[\w.]*([,;\s]+\d[\w.]*)+$")


def axis_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise ValueError(f"{name!r} is no name for an axis. Use up to 40 letters, digits and '_'")
    if name in ("gpus", "devices"):
        raise ValueError("GPU counts go in the workload's own key `gpus`, and reach the command as {devices}")
    if name in TAKEN:
        raise ValueError(f"Wattmark uses the name `{name}` itself. Choose another, such as my_{name}")
    return name


def label_of(text: str) -> Label:
    """A whole number is stored as one. Any other text stays as it was typed, so that 1.10 is not 1.1."""
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,14}", text) else text


def _as_text(value: Any) -> Any:
    """Snakemake's own reader, and a config made in Python, give numbers and booleans."""
    if isinstance(value, list):
        return list(map(_as_text, value))
    return (
        str(value).lower()
        if isinstance(value, bool)
        else str(value)
        if isinstance(value, int | float)
        else value
    )


def _by_label(values: Any) -> Any:
    named: dict[str, Any]
    if isinstance(values, dict):
        bare = [str(label) for label, words in values.items() if words is None]
        if bare[1:] or (bare and len(values) == 1):  # as YAML reads {1, 2, 4} or {gcc:./a, clang:./b}
            raise ValueError(
                f"`{bare[-1]}` is a name with no value. For a list, use square brackets, as in [1, 2, 4]. "
                "To name values, put a space after each colon, as in {plain: [], tuned: -O3}"
            )
        named = {_as_text(label): [] if words is None else _as_text(words) for label, words in values.items()}
    else:
        listed = _as_text(values if isinstance(values, list) else [] if values is None else [values])
        if not all(isinstance(value, str) and value for value in listed):
            raise ValueError(
                "its list should hold plain values, as in [1, 2, 4]. To name values, or to give one that is "
                "empty or has several words, write {plain: [], tuned: [-sf, opt]}"
            )
        if len(listed) == 1 and _MEANT_AS_SEVERAL.search(listed[0]):
            raise ValueError(
                f"{listed[0]!r} would be read as one value. To sweep several, list each, as in [1, 2, 4]. "
                f"If it really is one value, give it a name, as in {{only: {listed[0]!r}}}"
            )
        named = {value: [value] for value in listed}
    if not named:
        raise ValueError("an empty axis sweeps nothing. Give at least one value, or remove it")
    return named


_SCALAR = {"type": ["string", "number", "boolean"]}
_NAMED = {
    "type": "object",
    "additionalProperties": {"anyOf": [{"type": "null"}, {"type": "array", "items": _SCALAR}]},
}
Sweep = dict[
    Annotated[str, AfterValidator(axis_name)],
    Annotated[
        dict[Text, OneOrMore[Value]],
        BeforeValidator(_by_label),
        WithJsonSchema({"anyOf": [{"type": "array", "items": _SCALAR}, _NAMED]}),
    ],
]


@dataclass(frozen=True)
class SweptAxis:
    name: str
    role: AxisRole
    values: Mapping[Label, Words]  # the words that each label puts in the command


def _usual_role(name: str, values: Mapping[str, Words]) -> AxisRole:
    if _PARALLEL.fullmatch(name) and all(label.isdigit() for label in values):
        return "parallel"
    has_sizes = any(
        len(words) == 1 and re.fullmatch(r"[\d.][\w.+^*]*", words[0]) for words in values.values()
    )
    return "problem" if has_sizes or _PROBLEM.fullmatch(name) else "choice"


def swept_axes(sweep: Mapping[str, Mapping[str, Words]], roles: Mapping[str, AxisRole]) -> list[SweptAxis]:
    axes = []
    for name, values in sweep.items():
        labelled = {label_of(label): words for label, words in values.items()}
        role = roles.get(name) or _usual_role(name, values)
        if role == "parallel" and not all(isinstance(label, int) and label > 0 for label in labelled):
            raise ValueError(
                f"sweep.{name}: a parallel axis counts ranks or threads, so its values are 1 or more. "
                f"If it is something else, add `roles: {{{name}: choice}}`"
            )
        axes.append(SweptAxis(name, role, labelled))
    return axes


def combinations(axes: list[SweptAxis]) -> Iterator[dict[str, Label]]:
    for labels in itertools.product(*(axis.values for axis in axes)):
        yield {axis.name: label for axis, label in zip(axes, labels, strict=True)}
