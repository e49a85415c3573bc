"""A record as it may be shared: its numbers, and only such text as has a rule here."""

import re
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from wattmark.records.model import Record
from wattmark.sharing.privacy import Privacy
from wattmark.sharing.vocabulary import WITHHELD, is_own, own, own_or_withheld, stand_in
from wattmark.workloads.registry import users_program

Rule = Callable[[Any], Any]
LEFT_OUT = [
    "logs, the originals of imported runs, and why each series was opened",
    "host names (numbered instead), UUIDs, serial numbers, and the identifiers of xGMI hives",
    "the workers' arguments, the names of images, and messages, which may quote a program or the system",
    "commands, patterns, `setup` and most of `env` (a hash stands for each, so that points stay distinct)",
    "the config, with its labels and prices",
]
# Settings that an imported table may fill with words of its own, such as another framework's name.
_NAMED_SETTINGS = ("engine", "backend", "mode", "precision", "against")
_HARDWARE_CONDITIONS = ("CPU", "GPUs", "devices", "power limit")
_STEERING = re.compile(r"(NCCL|RCCL|OMP|KMP|MIOPEN|HSA|TF|XLA|CUDA|HIP|JAX)_[A-Z0-9_]+")
_SWITCH = re.compile(r"\d{1,4}(\.\d{1,3})?|true|false|on|off|info|warn|ring|tree|close|spread|cores", re.I)


def _every_text(value: Any, rule: Callable[[str], str], for_keys: Callable[[str], str] = own) -> Any:
    if isinstance(value, dict):
        return {_every_text(key, for_keys): _every_text(part, rule, for_keys) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_every_text(part, rule, for_keys) for part in value]
    return rule(value) if isinstance(value, str) else value


def _each(rule: Callable[[str], str]) -> Rule:
    return lambda value: _every_text(value, rule)


def _shaped(pattern: str) -> Rule:
    return _each(lambda text: text if re.fullmatch(pattern, text) else own(text))


def _numbering(prefix: str) -> Rule:
    """Not a hash, which could be checked against a list of likely names."""
    numbers: dict[str, int] = {}
    return lambda name: name and f"{prefix}-{numbers.setdefault(name, len(numbers) + 1)}"


def _axes_of(record: Record) -> set[str]:
    """Of a user's program. Their names and their values' names are what its figures are labelled with."""
    swept = record.point.settings.get("axes")
    is_program = record.point.kind == users_program().kind
    rungs = (window for window in record.windows if is_program and not window.summarised)
    return {*(swept if isinstance(swept, dict) else ()), *(key for rung in rungs for key in rung.params)}


class Cleaner:
    """For the records of one system, oldest first."""

    def __init__(self, privacy: Privacy) -> None:
        self._privacy = privacy
        self._axes: set[str] = set()  # of the record in hand
        name, version = _each(privacy.name), _each(privacy.version)
        pci = _shaped(r"[0-9a-fA-F]{4,8}:[0-9a-fA-F]{2}(:[0-9a-fA-F]{2}\.\d)?")
        by_rule: list[tuple[Rule, str]] = [
            (name, "Point.workload Point.kind Metric.name Metric.unit Gpu.name Device.name Node.cpu_model"),
            (name, "Hardware.gpus Hardware.cpu_model Metric.printed_in"),
            (_shaped("performance|powersave|schedutil|ondemand|conservative|userspace"), "Node.cpu_governor"),
            (version, "Node.kernel Node.driver Hardware.driver Gpu.firmware"),
            (pci, "Gpu.pci_address Attachment.root Attachment.switches Attachment.pcie_hop"),
            (self._settings, "Point.settings Window.params Absence.params Record.labels Imported.options"),
            (_each(own), "SensorEnergy.sensor Power.node_sensors Power.in_use_sensors"),
            (_each(own), "Power.whole_node_meter"),
            (_shaped(r"sm_\d{2,3}|gfx[0-9a-f]{3,4}"), "Gpu.architecture"),
            (_shaped(r"\d{8}T\d{6}Z-[0-9a-f]{1,8}"), "Record.invocation"),
            (_shaped(r"[0-9a-f]{12}"), "Imported.identity Imported.power_logs"),
            (_numbering("host"), "Node.host"),
            (_numbering("hive"), "Attachment.hive"),
            (lambda _: None, "Gpu.uuid Gpu.serial Imported.replaces Record.replaces"),
            (lambda _: WITHHELD, "Device.mask_entry Imported.file"),
            (lambda _: [], "Record.command Power.notes Topology.notes Window.notes"),
            (lambda _: {}, "Record.artefacts"),  # the archive names those that it holds
            (lambda _: {}, "Point.whole_key"),  # a guess at what is withheld could be checked against it
            (self._switches, "Record.environment"),
            (self._versions, "Record.conditions Record.software"),
            (lambda cells: {privacy.name(key): _each(own)(cells[key]) for key in cells}, "Window.summarised"),
        ]
        self._rules = {field: rule for rule, fields in by_rule for field in fields.split()}

    def clean(self, record: Record) -> Record:
        self._axes = _axes_of(record)
        return Record.model_validate(self._cleaned(record))

    def _cleaned(self, value: Any) -> Any:
        """A field with no rule, such as one added later, keeps only numbers and Wattmark's own words."""
        if isinstance(value, list):
            return list(map(self._cleaned, value))
        if not isinstance(value, BaseModel):
            return _every_text(value, own_or_withheld)
        kind = type(value)
        return {
            field: self._rules.get(f"{kind.__name__}.{field}", self._cleaned)(getattr(value, field))
            for field in kind.model_fields
        }

    def _switches(self, variables: dict[str, Any]) -> dict[str, Any]:
        return {
            name: value
            for name, value in variables.items()
            if _STEERING.fullmatch(name) and self._privacy.is_plain(name) and _SWITCH.fullmatch(str(value))
        }

    def _settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        """A point with nothing to withhold keeps its key."""
        cleaned = {}
        for key, value in settings.items():
            if key == "env" and isinstance(value, dict):
                kept = self._switches(value)
                rest = {name: text for name, text in value.items() if name not in kept}
                is_clean = not rest or (list(rest) == [WITHHELD] and is_own(str(rest[WITHHELD])))
                cleaned[key] = value if is_clean else kept | {WITHHELD: stand_in(rest)}
            else:
                is_named = key in _NAMED_SETTINGS or key in self._axes
                rule = self._privacy.name if is_named else self._privacy.setting
                cleaned[self._key(key)] = _every_text(value, rule, self._key)
        return cleaned

    def _key(self, key: str) -> str:
        return self._privacy.name(key) if key in self._axes else self._privacy.setting(key)

    def _versions(self, versions: dict[str, str]) -> dict[str, str]:
        privacy = self._privacy
        return {
            privacy.name(key): privacy.name(text) if key in _HARDWARE_CONDITIONS else privacy.version(text)
            for key, text in versions.items()
            if key != "container"
        }
