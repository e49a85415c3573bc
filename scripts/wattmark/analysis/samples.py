"""A point's runs as samples: the numbers that judge a node, each with the work that it timed."""

import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from wattmark.analysis.verdict import DID_NOT_TRAIN, DISTURBED, Spread
from wattmark.files import canonical_json
from wattmark.records.cases import case_text
from wattmark.records.model import Metric, Point, Record, Window
from wattmark.records.store import Run
from wattmark.study.points import OTHER_CARD, Entry

Settings = dict[str, Any]
Mended = Mapping[tuple[str, str, str], Metric]  # today's unit and direction, by workload, command and pattern

# Where and for how long the work was timed. Any other setting, known here or not, makes it other work.
CIRCUMSTANCES = (
    *("device_kind", "backend", "env", "setup", "device_ids", "numa_binding"),
    *("steps", "warmup_steps", "window_s", "start", "stop"),
    *("imported_from", "protocol", "conditions"),  # of another tool's log
)
# These say what else a run timed.
_OF_OTHER_CASES = ("cases", "physics_cells", "longest_step_s", "methods", "detail", "burst_s", "size_bytes")
_WORDS_FIRST = ("engine", "mode", "precision", "variant")


def work_in(settings: Mapping[str, Any]) -> Settings:
    left_out = (*CIRCUMSTANCES, *_OF_OTHER_CASES, OTHER_CARD)
    return {key: value for key, value in settings.items() if key not in left_out and value is not None}


def card_of(point: Point) -> int | None:
    """The GPU that `each_gpu` moved it to."""
    card = point.settings.get(OTHER_CARD)
    return card if isinstance(card, int) else None


def case_of(record: Record, params: Mapping[str, Any]) -> Settings:
    """A link's ends are named by their part in the run, so that other GPU indices do the same work."""
    if record.point.kind != "interconnect":
        return dict(params)
    indices = record.device_ids.split(",")
    names = {f"gpu{index}": f"device {place}" for place, index in enumerate(indices)}
    topology = record.node.topology if record.node else None
    ends = {params.get("source"), params.get("target")}
    nearest = {f"gpu{at.gpu_index}": f"numa{at.numa_node}" for at in topology.attachments} if topology else {}
    names |= {nearest[end]: "host" for end in ends if end in nearest}
    if topology and len(topology.numa_nodes) == 1:
        names[f"numa{topology.numa_nodes[0].index}"] = "host"
    return {k: names.get(value, value) if k in ("source", "target") else value for k, value in params.items()}


def _shortened(command: str) -> str:
    """Commands of one sweep tend to differ at their ends."""
    line = " ".join(command.split())
    return line if len(line) <= 50 else f"{line[:20]}...{line[-27:]}"


def work_text(point: Point, settings: Mapping[str, Any]) -> str:
    rest = work_in(settings)
    devices, kind = rest.pop("devices", None), str(settings.get("device_kind") or "device").upper()
    words = [point.workload, f"{devices} {kind}" if devices else "", settings.get("backend")]
    words += [rest.pop(key, None) for key in _WORDS_FIRST]
    words += ["XLA" if rest.pop("xla", None) else "", _shortened(rest.pop("command", ""))]
    if point.kind == "interconnect" and "source" in rest:
        words.append(f"{rest.pop('source')} to {rest.pop('target', '')}")
    if held_s := rest.pop("duration_s", None):
        words.append(f"held for {held_s:g} s")
    if "imported_from" in settings and "engine" in settings:
        words += [f"{key} not stated" for key in ("precision", "xla") if settings.get(key) is None]
    rest.pop("metric", None)  # a pattern
    rest |= {"revision": point.revision} if point.revision > 1 else {}
    return ", ".join(map(str, filter(None, [*words, case_text(rest).replace("batch size", "batch")])))


@dataclass(frozen=True)
class Reading:
    run: Run
    window: Window
    value: float


@dataclass
class Sample:
    """One metric of one case of a point, over its repeats."""

    point: Point
    case: Settings
    metric: Metric
    readings: list[Reading] = field(default_factory=list)  # oldest first

    @property
    def settings(self) -> Settings:
        return self.point.settings | self.case

    @cached_property
    def work(self) -> str:
        """Equal for samples that may be compared."""
        point, metric = self.point, self.metric
        identity = [point.workload, point.kind, point.revision, metric.name, metric.unit, metric.better]
        return canonical_json([*identity, work_in(self.settings)])

    @property
    def text(self) -> str:
        ending = ", at its end" if self.metric.name == "at_end" else ""
        return work_text(self.point, self.settings) + ending

    @property
    def card(self) -> int | None:
        return card_of(self.point)

    @property
    def flags(self) -> frozenset[str]:
        return frozenset(flag for reading in self.readings for flag in reading.window.flags)

    @property
    def newest(self) -> Run:
        return self.readings[-1].run

    @cached_property
    def trusted(self) -> list[Reading]:
        """Doubtful runs are left out, if the others still show a spread."""
        sound = [r for r in self.readings if not (DISTURBED | DID_NOT_TRAIN).intersection(r.window.flags)]
        return sound if len(sound) > 1 else self.readings

    @cached_property
    def spread(self) -> Spread:
        flags = frozenset(flag for reading in self.trusted for flag in reading.window.flags)
        values = [reading.value for reading in self.trusted]
        # A row of an imported table stands for runs that we do not have.
        stated = self.trusted[-1].window.summarised.get(self.metric.name, {})
        if (low := stated.get("min")) is not None and (high := stated.get("max")) is not None:
            return Spread(values[-1], low, high, int(stated.get("repeats") or 1 + (low < high)), flags)
        return Spread.of(values, flags)

    @property
    def power(self) -> tuple[float | None, str | None]:
        """The median in watts, and its scope: the widest, as in the summary."""
        powers = [reading.window.power for reading in self.trusted]
        if self.metric.name == "at_end":  # power covers the whole window
            return None, None
        for scope in ("cpu+gpu", "gpu", "cpu"):
            if watts := [power.node_w for power in powers if power.scope == scope and power.node_w]:
                return statistics.median(watts), scope
        return None, None


def mended_metrics(entries: list[Entry]) -> Mended:
    """As in the tables, a program's `unit` and `better` are today's, with no need to measure again."""
    return {
        (entry.name, command, options["metric"]): entry.workload.headline(entry.options)
        for entry in entries
        if entry.workload.kind == "command"
        for options in [entry.options.model_dump()]
        for command in options["command"]
    }


def is_judged(record: Record, window: Window) -> bool:
    """An imported link matrix is stored as bursts for want of power, and is all that its tool measured."""
    is_matrix = (
        record.imported and record.point.kind == "interconnect" and window.metrics[0].name == "bandwidth"
    )
    return not window.burst or bool(is_matrix and not window.summarised)


def _judged_metrics(record: Record, window: Window) -> Iterator[Metric]:
    """A window's other metrics restate its first, or describe the physics or the device."""
    if is_judged(record, window):
        yield from window.metrics[:1]
        yield from (metric for metric in window.metrics[1:] if metric.name == "at_end")


def samples_of(runs: list[Run], mended: Mended) -> list[Sample]:
    """From the runs of one point in one series, oldest first."""
    samples: dict[str, Sample] = {}
    for run in runs:
        point = run.record.point
        today = mended.get(
            (point.workload, str(point.settings.get("command")), str(point.settings.get("metric")))
        )
        for window in run.record.windows:
            case = case_of(run.record, window.params)
            for metric in _judged_metrics(run.record, window):
                if metric.value is None:
                    continue
                sample = samples.setdefault(canonical_json([case, metric.name]), Sample(point, case, metric))
                shown = today or metric
                sample.metric = Metric(name=metric.name, unit=shown.unit, better=shown.better)
                sample.readings.append(Reading(run, window, metric.value))
    return list(samples.values())


@dataclass(frozen=True)
class Lack:
    """A run, or a case of one, that gave no number."""

    run: Run
    case: Settings  # empty for the whole run
    status: str
    reason: str

    @property
    def settings(self) -> Settings:
        return self.run.record.point.settings | self.case

    @property
    def text(self) -> str:
        return f"{self.status.replace('_', ' ')}: {self.reason}".removesuffix(": ")

    def would_have_given(self, sample: Sample) -> bool:
        """A case that never ran lacks the parameters that a worker settles, such as a fitted size."""
        ours, theirs = self.run.record.point, sample.point
        if (ours.workload, ours.kind, ours.revision) != (theirs.workload, theirs.kind, theirs.revision):
            return False
        wanted, asked = work_in(sample.settings), work_in(self.settings)
        if asked.get("batch_size") == theirs.settings.get("batch_size") == "auto":
            asked["batch_size"] = wanted.get("batch_size")
        # A point that is skipped holds only the settings that rule it out.
        if self.status != "skipped" and not work_in(theirs.settings).keys() <= asked.keys():
            return False
        listed = ours.settings.get("cases")
        cases: list[Any] = listed if isinstance(listed, list) and not self.case else [{}]
        return any(all(wanted.get(k) == value for k, value in (asked | case).items()) for case in cases)


def lacks_of(runs: list[Run]) -> list[Lack]:
    """From the runs of one point in one series. A failure stands until its repeat has been made good."""
    finished = {run.record.repeat for run in runs if run.record.status == "ok"}
    lacks = []
    for run in runs:
        record = run.record
        is_made_good = record.repeat in finished or (finished and record.imported)
        if record.status == "ok" or not is_made_good:
            lacks += [Lack(run, case_of(record, a.params), a.status, a.reason) for a in record.absent]
        if not is_made_good and not (record.absent and record.status in ("skipped", "out_of_memory")):
            lacks.append(Lack(run, {}, record.status, record.reason or ""))
    return lacks
