"""Which plots a study has: its overview, and those of its systems and workloads, in reading order."""

import importlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from wattmark.errors import UserError
from wattmark.plots import power, speed, traces
from wattmark.plots.looks import short
from wattmark.plots.model import Field, Plot
from wattmark.plots.overview import overview
from wattmark.plots.peers import each_gpu, each_node
from wattmark.plots.power_split import power_split
from wattmark.plots.subject import Subject, is_own
from wattmark.plots.topology import topology
from wattmark.results.case import settings_text
from wattmark.results.grouping import grouped
from wattmark.results.result import Result
from wattmark.results.results import Results
from wattmark.results.topology import parts_of
from wattmark.tables.hardware import topology_rows
from wattmark.words import bracketed, counted, joined, some_of
from wattmark.workloads.base import Workload
from wattmark.workloads.registry import named_workloads, users_program

# A plot with no panels is left out. A maker of several gives each its `name`.
Maker = Callable[[Subject], Plot | Iterable[Plot]]
STANDARD: dict[str, Maker] = {
    "scaling": speed.scaling,
    "efficiency": speed.efficiency,
    "precision": speed.precision,
    "batch_size": speed.batch_size,
    "rates": speed.rates,
    "per_nominal": speed.per_nominal,
    "per_watt": power.per_watt,
    "cost": power.cost,
    "power_split": power_split,
    "each_gpu": each_gpu,
    "each_node": each_node,
    "endurance": traces.endurance,
    "trace": traces.trace,
}
_ABSENCES = {"skipped": "Not available", "out_of_memory": "Out of memory", "failed": "Failed"}


def plot_names() -> set[str]:
    declared = (
        name for workload in (*named_workloads().values(), users_program()) for name in workload.plots
    )
    return {"topology", "results", *STANDARD, *declared}


def _makers(workload: Workload[Any]) -> dict[str, Maker]:
    """Those that it declares, and those that the config asks for by a price, a meter and the like."""
    known = STANDARD | (importlib.import_module(workload.plots_module).PLOTS if workload.plots_module else {})
    if unknown := [name for name in workload.plots if name not in known]:
        raise UserError(
            f"The workload {workload.kind} names the plot `{unknown[0]}`. There are: {', '.join(known)}."
        )
    asked_for = ["cost", "power_split"] if "per_watt" in workload.plots else []
    asked_for += ["each_node", "each_gpu", "endurance"]
    return {name: known[name] for name in (*workload.plots, *asked_for)}


def _case_words(result: Result) -> str:
    if result.axes:
        return short(settings_text(result.workload, {axis: result.get(axis) for axis in result.axes}))
    what, batch = result.get("precision") or result.get("variant"), result.get("batch_size")
    return joined(what and short(what), batch and f"batch {batch}", joint=" at ")


def _missing(subject: Subject) -> Iterator[str]:
    """What a reader would look for in vain."""
    measured = {(each.label, _case_words(each)) for each in subject.own if each.value}
    for flag, what in _ABSENCES.items():
        names = []
        for own in grouped((each for each in subject.own if flag in each.flags), lambda each: each.label):
            cases = some_of(filter(None, map(_case_words, own)), 3, "; " if own[0].axes else "")
            is_partly_drawn = any((each.label, _case_words(each)) in measured for each in own)
            names.append(short(own[0].label) + bracketed(cases, "in some cases" if is_partly_drawn else ""))
        if names:
            yield f"{what}: {some_of(names)}."
    current = set(subject.study.current)
    if older := sum(result not in current for result in subject.study.all if subject.has(result)):
        yield f"summary.csv also has {counted(older, 'result')} that newer ones have replaced."


def _made(subject: Subject) -> Iterator[tuple[str, Plot]]:
    for name, make in _makers(subject.workload).items():
        made = make(subject)
        yield from ((name, plot) for plot in ([made] if isinstance(made, Plot) else made))


def _of_workload(subject: Subject) -> list[Plot]:
    made = list(_made(subject))
    own = set(subject.workload.plots) - {"per_watt", "trace"}
    if not any(plot.panels for name, plot in made if name in own):
        made.insert(
            0, ("scaling", speed.scaling(subject))
        )  # an imported table may lack what its own plots need
    missing, workload = list(_missing(subject)), subject.workload
    whose: dict[str, Any] = {
        "subject": subject.name,
        "section": workload.title_of(subject.name),
        "kind": workload.kind,
    }
    drawn = (name for name, plot in made if any(not isinstance(panel, Field) for panel in plot.panels))
    main = next(drawn, None)
    plots = [
        replace(
            plot,
            name=plot.name or name,
            declared_as=name,
            is_main=name == main,
            notes=[*filter(None, plot.notes), *missing],
            **whose,
        )
        for name, plot in made
        if any(map(is_own, plot.results))
    ]
    return sorted(plots, key=lambda plot: plot.is_detail)


def _diagrams(results: Results) -> Iterator[Plot]:
    for system in results.systems:
        if parts := parts_of(system, results.links):
            plot = topology(parts, list(topology_rows(system, results.links)))
            is_imported = all(run.record.origin == "imported" for run in system.runs)
            section = short(system.label + (" (imported)" if is_imported else ""))
            yield replace(
                plot,
                name="topology",
                subject=system.name,
                section=section,
                notes=list(filter(None, plot.notes)),
            )


def plots_of(results: Results) -> list[Plot]:
    subjects = (Subject(results, name, workload) for name, workload in results.workloads)
    plots = [*filter(None, [overview(results)]), *_diagrams(results)]
    plots += (plot for subject in subjects for plot in _of_workload(subject))
    # A program of the user's and a built-in workload may have shared a name. Today's config's has the files.
    alike = grouped(plots, lambda plot: plot.stem)
    return [max(own, key=lambda plot: any(result.in_study for result in plot.results)) for own in alike]
