"""Wattmark's own words. They are public, so they say nothing of a lab, and an archive may hold them."""

import functools
import re
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from wattmark.files import short_hash
from wattmark.importers.registry import built_in_importers
from wattmark.plugins import shipped
from wattmark.records import model
from wattmark.records.flags import FLAGS
from wattmark.results.case import COMMON_ROLES
from wattmark.sharing import ratios
from wattmark.tables.measurements import SUMMARY_COLUMNS
from wattmark.workloads.base import AUTO, OF_ENDURANCE, Effort, Workload
from wattmark.workloads.registry import built_in, users_program

WITHHELD = "withheld"
_OF_SENSORS = ("thermal", "hardware", "power_cap", "log")  # why a GPU throttled; an imported power log
# Sensors and the ends of links, grids, lists of indices, and what an earlier export left.
_NUMBERED = re.compile(
    r"(\d{1,3}/)?(gpu|numa|cpu|dram|package|die)-?\d{0,3}(-die-\d{1,3})?(-dram)?|\d{1,5}x\d{1,5}|\d{1,4}([,-]\d{1,4})*"
    rf"|{WITHHELD}(-[0-9a-f]{{12}})?|"
)


def _choices(annotation: object) -> Iterator[str]:
    """The texts of every `Literal` in a type."""
    for part in get_args(annotation):
        yield from [str(part)] if get_origin(annotation) is Literal else _choices(part)


def declared_words(workload: Workload[Any]) -> set[str]:
    options, metrics = workload.options_model.model_fields, (*workload.metrics, *OF_ENDURANCE)
    return {
        *(workload.kind, *workload.roles, *workload.vocabulary, *options),
        *(word for option in options.values() for word in _choices(option.annotation)),
        *(word for metric in metrics for word in (metric.name, metric.unit)),
    }


@functools.cache
def _own_words() -> frozenset[str]:
    stored = (field for kind in model.Stored.__subclasses__() for field in kind.model_fields.values())
    return frozenset().union(
        *map(declared_words, [*built_in().values(), users_program()]),
        (word for field in stored for word in _choices(field.annotation)),
        (word for words in shipped("sensors/*.py", "VOCABULARY") for word in words),
        (word for importer in built_in_importers() for word in (importer.name, *importer.options)),
        [AUTO, *get_args(Effort), *COMMON_ROLES, *FLAGS, *_OF_SENSORS, *SUMMARY_COLUMNS, *ratios.VOCABULARY],
    )


def is_own(text: str) -> bool:
    return text in _own_words() or bool(_NUMBERED.fullmatch(text))


def stand_in(value: object) -> str:
    """The same in every archive, so that equal settings stay equal and distinct ones distinct."""
    return f"{WITHHELD}-{short_hash(value)}"


def own(text: str) -> str:
    return text if is_own(text) else stand_in(text)


def own_or_withheld(text: str) -> str:
    return text if is_own(text) else WITHHELD
