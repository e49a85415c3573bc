"""What a side of `wattmark compare` names: a system, one of its series, and values of its axes."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from wattmark.errors import UserError
from wattmark.records.store import Run, Store, load
from wattmark.validation import suggest
from wattmark.words import some_of

_EXAMPLE = "as in box:build=gcc, or box@2:build=gcc,ranks=4"


def _axes(run: Run) -> dict[str, object]:
    """Each one's role."""
    axes = run.record.point.settings.get("axes")
    return dict(axes) if isinstance(axes, dict) else {}


def _value(run: Run, axis: str) -> str:
    return str(run.record.point.settings.get(axis))


@dataclass(frozen=True)
class Selection:
    system: str
    series: int
    values: dict[str, str]  # by axis
    runs: list[Run]
    damaged: list[str]

    @property
    def name(self) -> str:
        values = ",".join(f"{axis}={value}" for axis, value in self.values.items())
        return f"{self.system}@{self.series}" + (f":{values}" if values else "")

    def narrowed(self, axis: str, value: str) -> "Selection":
        """Without the workloads that lack the axis."""
        having = [run for run in self.runs if axis in _axes(run)]
        if not having:
            known = {name for run in self.runs for name in _axes(run)}
            remedy = suggest(axis, known) if known else "Axes are those of a workload's `sweep`."
            raise UserError(f"{self.name} has no axis {axis!r}. {remedy}")
        if not (runs := [run for run in having if _value(run, axis) == value]):
            choices = some_of((_value(run, axis) for run in having), 20, ", ")
            order = f" A series comes before the axes, {_EXAMPLE}." if re.search(r"@\d+$", value) else ""
            raise UserError(f"{self.name} has no runs with {axis}={value}. Its values are: {choices}.{order}")
        return replace(self, values=self.values | {axis: value}, runs=runs)


def _named_series(store: Store, name: str) -> tuple[str, int]:
    """`name` is a system, for its newest series, or system@series."""
    system, at, number = name.strip().rstrip("/").partition("@")
    if not (systems := store.systems()):
        remedy = "Measure or import a system, or name another folder with --results."
        raise UserError(f"There are no records in {store.root}. {remedy}")
    if system in systems and not store.series_of(system):
        node = store.members(system)[1]
        raise UserError(
            f"{system} is a fleet. Name one of its nodes, as in {node}, or use `wattmark accept`."
        )
    if system not in systems and system not in store.members(system.partition("/")[0])[1:]:
        raise UserError(f"There is no system named {system!r} in {store.root}. {suggest(system, systems)}")
    filled = [series for series in store.series_of(system) if store.run_folders(system, series)]
    if not filled:
        raise UserError(f"{system} has no records yet. Measure it first.")
    if not at:
        # Not the newest that has records: that would pass off the old node as the changed one.
        number = str(store.newest_series(system))
    if number not in map(str, filled):
        choices = ", ".join(f"{system}@{series}" for series in filled)
        raise UserError(f"{system} has no records in a series {number!r}. Choose from: {choices}.")
    return system, int(number)


def _pairs(text: str, runs: list[Run]) -> list[str]:
    """A value may hold a comma or an equals sign itself, as in flags=-O3,-march=native."""
    known = {f"{axis}={_value(run, axis)}" for run in runs for axis in _axes(run)}
    pairs = []
    while text:
        whole = [each for each in known if re.match(rf"{re.escape(each)}($|[,:]\s*\w+\s*=)", text)]
        pairs.append(max(whole, key=len) if whole else re.split(r"[,:](?=\s*\w+\s*=)", text)[0])
        text = text[len(pairs[-1]) + 1 :].lstrip()
    return pairs


def selected(store: Store, name: str) -> Selection:
    """`name` is system[@series][:axis=value,...]."""
    head, has_axes, text = name.partition(":")
    system, series = _named_series(store, head)
    loaded = load(store.run_folders(system, series))
    selection = Selection(system, series, {}, loaded.runs, loaded.damaged)
    for pair in (_pairs(text, loaded.runs) or [""]) if has_axes else []:
        axis, has_value, value = (part.strip() for part in pair.partition("="))
        if not (axis and has_value) or axis in selection.values:
            raise UserError(f"{name!r} should name each axis once, with one value, {_EXAMPLE}.")
        selection = selection.narrowed(axis, value)
    return selection


def on_the_same_axes(ours: Selection, theirs: Selection) -> Selection:
    """A value that only the other side names holds for this side too."""
    for axis, value in theirs.values.items():
        ours = ours if axis in ours.values else ours.narrowed(axis, value)
    return ours


def judged_axes(a: Selection, b: Selection) -> Collection[str]:
    """Those in which the sides differ. Other work is refused."""
    differing = [axis for axis, value in a.values.items() if b.values[axis] != value]
    for axis in differing:
        if all(_axes(run)[axis] == "problem" for run in (*a.runs, *b.runs)):
            raise UserError(
                f"{axis}={a.values[axis]} and {axis}={b.values[axis]} are different problems, so neither is "
                f"faster. If they are two ways to do the same work, add `roles: {{{axis}: choice}}` to the "
                "workload, and run again."
            )
    return differing
