"""What a number is a measurement of: one case of one point, on one system."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wattmark.files import canonical_json, short_hash
from wattmark.records.cases import case_text
from wattmark.records.model import Point, Record
from wattmark.records.store import Run
from wattmark.results.systems import Source, System
from wattmark.study.editions import EDITION, edition_of
from wattmark.study.points import NODES, OTHER_CARD, node_count
from wattmark.words import joined, software_name
from wattmark.workloads.base import AUTO, AxisRole, Role, Settings, Workload

_FRAMEWORK_BACKENDS = {"nvidia": "cuda", "amd": "hip"}
# The settings that the study and the importers add to those of every workload.
COMMON_ROLES = {
    **dict.fromkeys(("devices", NODES, "variant"), Role.AXIS),
    **dict.fromkeys(("device_kind", "backend", "device_ids", "numa_binding", OTHER_CARD), Role.PROTOCOL),
    **dict.fromkeys(("env", "setup", EDITION, "imported_from", "protocol", "conditions"), Role.PROTOCOL),
}
_ROLES_OF_AXES = {"problem": Role.AXIS, "parallel": Role.AXIS, "choice": Role.TUNING}
_WORDS_FIRST = ("engine", "mode", "precision", "variant")
LONGEST_VALUE = 50
COLUMN_SETTINGS = (
    *("engine", "backend", "mode", "devices", "device_ids", "batch_size", "precision", "xla", "variant"),
    "device_kind",
)


@dataclass(frozen=True, eq=False)
class Case:
    source: Source
    workload: Workload[Any]  # the declaration of its kind
    run: Run  # of a result: its newest run, and one that finished if any did
    params: Settings | None  # a window's; None for a run that ended before it had one
    in_study: bool  # whether today's config has the point

    @property
    def system(self) -> System:
        return self.source.system

    @property
    def series(self) -> int:
        return self.run.series

    @property
    def record(self) -> Record:
        return self.run.record

    @property
    def point(self) -> Point:
        return self.run.record.point

    @property
    def name(self) -> str:
        """The workload's name in the config."""
        return self.point.workload

    @property
    def title(self) -> str:
        return self.workload.title_of(self.name)

    @property
    def work_title(self) -> str:
        """ResNet-50 training"""
        mode = "" if "mode" in self.axes else self.get("mode")
        return f"{self.title} {plain_text(self.workload, {'mode': mode})}" if mode else self.title

    @cached_property
    def settings(self) -> Settings:
        """The point's and the case's together. An `auto` setting has the value that the run settled on."""
        settings: Settings = {**self.point.settings, **self.record.labels, **(self.params or {})}
        if self.params is not None:
            settings.pop("cases", None)
        if self.point.revision > 1:
            settings["revision"] = self.point.revision
        return {key: value for key, value in settings.items() if value is not None}

    @cached_property
    def case(self) -> Settings:
        """Those of its window's parameters that have no column of their own in the tables."""
        return {key: value for key, value in (self.params or {}).items() if key not in COLUMN_SETTINGS}

    def get(self, setting: str) -> Any:
        return self.settings.get(setting)

    def asked(self, setting: str) -> Any:
        """As `get`, but `auto` stays `auto`: it is one curve, whatever each GPU count settled on."""
        return AUTO if self.point.settings.get(setting) == AUTO else self.settings.get(setting)

    @cached_property
    def axes(self) -> dict[str, AxisRole]:
        """Of a user's program: those of its `sweep` in the config's order, and then those of its ladder."""
        stored = self.settings.get("axes")
        swept = stored if isinstance(stored, dict) else {}
        axes = {
            name: role
            for name, role in swept.items()
            if name in self.settings and role in _ROLES_OF_AXES and not self._is_end_of_its_ladder(name)
        }
        is_program = self.workload.is_users_program and self.point.kind == self.workload.kind
        # A row of an imported table has the settings of its own columns in its window too.
        is_a_row = any(window.summarised for window in self.record.windows[:1])
        rungs = (
            name
            for name in (self.case if is_a_row else self.params or ())
            if is_program and name not in self.point.settings
        )
        return axes | dict.fromkeys(rungs, "problem")

    def _is_end_of_its_ladder(self, setting: str) -> bool:
        """An imported run's peak depends on how far its ladder went, such as largest_bytes. No rung does."""
        return setting.startswith("largest_") and setting.removeprefix("largest_") in (self.params or ())

    def axes_of(self, *roles: AxisRole) -> tuple[str, ...]:
        return tuple(name for name, role in self.axes.items() if role in roles)

    @cached_property
    def ladder(self) -> tuple[str, ...]:
        """Those of its axes that tell one run's numbers apart. Only a rung of a ladder has any."""
        swept = self.settings.get("axes")
        return tuple(name for name in self.axes if not (isinstance(swept, dict) and name in swept))

    def position(self, axis: str) -> float | None:
        """Its place along a numeric axis. None for a named value."""
        value = self.settings.get(axis)
        try:
            number = float(value) if isinstance(value, int | float | str) else math.nan
        except ValueError:
            return None
        return number if math.isfinite(number) else None

    def role(self, setting: str) -> Role:
        if setting in self.axes:
            if setting in self.system.judged_axes and self.axes[setting] != "problem":
                return Role.PROTOCOL
            return _ROLES_OF_AXES[self.axes[setting]]
        if self._is_end_of_its_ladder(setting):
            return Role.PROTOCOL
        declared = COMMON_ROLES.get(setting) or self.workload.roles.get(setting)
        is_of_the_case = setting in (self.params or {})
        return declared or (Role.AXIS if is_of_the_case else Role.WORK)

    def with_role(self, *roles: Role) -> Settings:
        return {key: self.asked(key) for key in self.settings if self.role(key) in roles}

    def key(self, *roles: Role, but: tuple[str, ...] = ()) -> str:
        """Equal for cases of one workload that agree in the settings with these roles."""
        settings = {key: value for key, value in self.with_role(*roles).items() if key not in but}
        # A curve along the devices goes on across nodes, unless those are less full than the single one was.
        if "devices" in but and self.nodes > 1 and settings.pop(NODES, None) and self._is_spread_thin:
            settings["devices_per_node"] = self.devices_per_node
        return canonical_json([self.name, self.point.kind, settings])

    @cached_property
    def work_settings(self) -> Settings:
        """All that says what was computed, and none of where or for how long it was timed."""
        portable = self.workload.portable_params(self.record, self.params or {})
        labels = self.record.labels.keys() - self.point.settings.keys() - portable.keys()
        settings = self.settings | portable
        return {
            k: value for k, value in settings.items() if k not in labels and self.role(k) != Role.PROTOCOL
        }

    def work(self, *but: str) -> Hashable:
        """Equal for cases that did the same work, which are the only ones that may be compared."""
        settings = {key: value for key, value in self.work_settings.items() if key not in but}
        return self.name, self.point.kind, canonical_json(settings)

    @property
    def devices(self) -> int:
        return int(self.settings.get("devices", 1))

    @cached_property
    def nodes(self) -> int:
        return node_count(self.point)

    @property
    def devices_per_node(self) -> int:
        return self.devices // self.nodes

    @property
    def _is_spread_thin(self) -> bool:
        return self.devices_per_node < self.system.most_on_a_node.get(self.name, 0)

    @property
    def on_nodes(self) -> str:
        """To follow a count of GPUs."""
        return f" on {self.nodes} nodes" if self.nodes > 1 else ""

    @property
    def is_cpu(self) -> bool:
        return self.settings.get("device_kind") == "cpu"

    @property
    def is_on_logical_devices(self) -> bool:
        return self.workload.are_logical(self.is_cpu, self.devices_per_node)

    @property
    def device_ids(self) -> str:
        return "cpu" if self.is_cpu else self.record.device_ids

    @property
    def host(self) -> str | None:
        """Of several nodes: their names, with commas between."""
        return ",".join(node.host for node in self.record.every_node) or None

    @property
    def card(self) -> int | None:
        """The GPU that `each_gpu` moved it to. The first card's results have none."""
        card = self.settings.get(OTHER_CARD)
        return card if isinstance(card, int) else None

    @property
    def held_s(self) -> Any:
        """An endurance run's `duration_s`. An imported table may give it as text."""
        return self.settings.get("duration_s")

    @property
    def edition(self) -> int:
        return edition_of(self.point)

    @property
    def kernel_backend(self) -> str | None:
        """A kernel's back end is a choice. A framework's only follows from the device."""
        return None if "engine" in self.settings else self.settings.get("backend")

    @property
    def backend(self) -> str | None:
        record = self.record
        if "engine" not in self.settings or "backend" in self.settings:
            return self.settings.get("backend")
        if self.is_cpu:
            return "cpu"
        stated = record.imported.hardware.vendor if record.imported else None
        vendor = record.node.gpus[0].vendor if record.node and record.node.gpus else stated
        return _FRAMEWORK_BACKENDS[vendor] if vendor else None

    @property
    def window_key(self) -> str | None:
        return short_hash(self.params) if self.params else None

    @property
    def measured_at(self) -> str:
        """Empty for a log that gives no date."""
        is_dated = self.record.imported is None or self.record.imported.is_dated
        return f"{self.record.started_at:%Y-%m-%dT%H:%M:%S.%fZ}" if is_dated else ""

    @property
    def contender(self) -> tuple[Source, bool, str | None]:
        """Whose result it is: what one curve, or one name in a legend, stands for."""
        return self.source, self.is_cpu, self.kernel_backend

    @property
    def label(self) -> str:
        """The contender's name: `EPYC (CPU), OpenMP (imported)`."""
        label = self.system.label
        if self.is_cpu and "CPU" not in label:
            label += " (CPU)"
        if backend := self.kernel_backend:
            label += f", {software_name(backend)}"
        return label + self.source.suffix

    def describe(self, but: tuple[str, ...] = ()) -> str:
        """The work in words: `resnet50, 2 GPU, jax, training, bf16, XLA, batch 256`."""
        rest = {key: value for key, value in self.work_settings.items() if key not in but}
        devices, held_s = rest.pop("devices", None), rest.pop("duration_s", None)
        where = f"{devices} {'CPU' if self.is_cpu else 'GPU'}" if devices else ""
        where = "" if self.is_cpu and self.axes else where  # 1 CPU beside 8 ranks would mislead
        if self.nodes > 1 and rest.pop(NODES, None) and devices:
            where = where + self.on_nodes if where else f"{self.nodes} nodes"
        words = [self.name, where]
        words += [self.kernel_backend or "", settings_text(self.workload, rest), held_text(held_s)]
        if "imported_from" in self.settings and "engine" in self.settings:
            words += [f"{key} not stated" for key in ("precision", "xla") if key not in self.settings]
        return ", ".join(filter(None, words))


def settings_text(workload: Workload[Any], settings: Mapping[str, Any]) -> str:
    """Settings in words, the telling ones first."""
    rest = {key: _shortened(value) for key, value in settings.items()}
    words = [rest.pop(key) for key in _WORDS_FIRST if isinstance(rest.get(key), str)]
    words += ["XLA" if rest.pop("xla", None) else "", *workload.take_words(rest)]
    said = dict.fromkeys([*words, case_text(rest).replace("batch size", "batch")])  # a command is its variant
    return ", ".join(map(str, filter(None, said)))


def plain_text(workload: Workload[Any], settings: Mapping[str, Any]) -> str:
    """As `settings_text`, in the workload's own words for its terms: `strong scaling` for `strong`."""
    terms = {term: each.words for term, each in workload.terms.items()}
    named = {
        k: terms.get(v, v) if k in _WORDS_FIRST and isinstance(v, str) else v for k, v in settings.items()
    }
    switches = [key for key, value in named.items() if value is True and key != "xla"]
    rest = {key: value for key, value in named.items() if key not in switches}
    return joined(settings_text(workload, rest), *(terms.get(key, key.replace("_", " ")) for key in switches))


def held_text(duration_s: object) -> str:
    shown = f"{duration_s:,.10g}" if isinstance(duration_s, int | float) else duration_s
    return f"held for {shown} s" if duration_s else ""


def _shortened(value: Any) -> Any:
    """Commands of one sweep tend to differ at their ends."""
    if not isinstance(value, str):
        return value
    line = " ".join(value.split())
    return line if len(line) <= LONGEST_VALUE else f"{line[:20]}...{line[-27:]}"
