"""Which plots the poster wants, and which of their panels."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from wattmark.findings import Finding
from wattmark.findings.choosing import about_figure
from wattmark.plots.looks import short
from wattmark.plots.model import OVERVIEW, Bars, Panel, Plot
from wattmark.results.grouping import grouped
from wattmark.results.result import Result
from wattmark.words import joined
from wattmark.workloads.registry import workload_of

ENOUGH_PLOTS = 6  # with the overview: a few large ones are read, and many small ones are not
MOST_BARS_ON_AN_AXIS = 16


def finding_of(plot: Plot, found: list[Finding]) -> Finding | None:
    return about_figure(found, plot.declared_as, plot.results, plot.is_main)


def _bar_values(plot: Plot) -> set[float]:
    bars = (bar for panel in plot.panels if isinstance(panel, Bars) for bar in panel.bars)
    return {bar.value.median for bar in bars if bar.value}


def _repeats_another(plot: Plot, others: list[Plot]) -> bool:
    """Only the bars that stand in for a declared plot, such as scaling on one GPU, give way."""
    values = _bar_values(plot)
    is_stand_in = bool(values) and plot.name != plot.declared_as
    return is_stand_in and any(values <= _bar_values(other) for other in others if other is not plot)


def _in_its_order(own: list[Plot]) -> list[Plot]:
    """A workload's: those that it declares for a poster, and then the rest that add something."""
    names = workload_of(own[0].kind or "").poster_plots
    declared = [plot for name in names for plot in own if plot.declared_as == name]
    return [*declared, *(plot for plot in own if plot not in declared and not _repeats_another(plot, own))]


def wanted(plots: list[Plot], leading: list[Finding]) -> list[Plot]:
    """The overview, the leading workload, any fault, what the findings rest on, and each workload in turn."""
    workloads = list(map(_in_its_order, grouped((p for p in plots if p.kind), lambda p: (p.subject, p.kind))))
    chosen = [plot for plot in plots if plot.stem == OVERVIEW]
    chosen += (own[0] for own in workloads[:1])
    for own in workloads:
        chosen += [plot for plot in own if any(panel.shows_a_fault for panel in plot.panels)][:1]
    for finding, own in itertools.product(leading, workloads):
        telling = [
            own[0] if plot.is_main else plot
            for plot in plots
            if plot.subject == own[0].subject and finding_of(plot, [finding])
        ]
        chosen += telling[:1]
    # No workload declares these, such as the cost. Each is shown once.
    extra = (p for own in workloads for p in own if p.declared_as not in workload_of(p.kind or "").plots)
    asked_for = [same[0] for same in grouped((p for p in extra if not p.is_main), lambda plot: plot.name)]
    turns = [plot for turn in itertools.zip_longest(*workloads) for plot in turn if plot]
    chosen = list(
        dict.fromkeys(
            [*list(dict.fromkeys(chosen))[:3], *asked_for, *chosen, *sorted(turns, key=lambda p: p.is_detail)]
        )
    )
    # One bar says no more than its number does, in the overview.
    return sorted(chosen, key=lambda plot: len(plot.results) == 1 == len(_bar_values(plot)))[:ENOUGH_PLOTS]


def named(plots: list[Plot], name: str) -> Plot | None:
    """By its file's name. On one GPU, the bars that stand in for `scaling` answer to that too."""
    exact = (plot for plot in plots if plot.stem == name)
    return next(itertools.chain(exact, (p for p in plots if f"{p.subject}-{p.declared_as}" == name)), None)


def _own_results(panels: Sequence[Panel]) -> list[Result]:
    return [each for panel in panels for each in panel.results if each.source.kind != "reference"]


def on_one_axis(plot: Plot) -> Plot:
    """Where each system has a panel of bars to itself, they share one, with like bars side by side."""
    panels = [panel for panel in plot.panels if isinstance(panel, Bars) and panel.results]
    labels = [short(panel.results[0].label) for panel in panels]
    rests = {
        panel.title.removeprefix(label).lstrip(":, ") for panel, label in zip(panels, labels, strict=True)
    }
    is_one_each = len(plot.panels) == len(set(labels)) > 1 and all(
        map(str.startswith, (p.title for p in panels), labels)
    )
    if not is_one_each or len(rests) > 1 or len({panel.axis.label for panel in panels}) > 1:
        return plot
    bars = [(bar, panel.results[0].system.label) for panel in panels for bar in panel.bars]
    if len(bars) > MOST_BARS_ON_AN_AXIS:
        return plot
    side_by_side = (each for alike in grouped(bars, lambda each: each[0].name) for each in alike)
    merged = Bars(
        title=rests.pop(),
        results=[result for panel in panels for result in panel.results],
        key=list(dict.fromkeys(entry for panel in panels for entry in panel.key)),
        remarks=list(
            dict.fromkeys(
                f"{label}: {text}"
                for p, label in zip(panels, labels, strict=True)
                for text in p.remarks
                if text
            )
        ),
        alarms=[
            f"{label}: {text}" for p, label in zip(panels, labels, strict=True) for text in p.alarms if text
        ],
        axis=panels[0].axis,
        bars=[replace(bar, name=joined(short(label), bar.name)) for bar, label in side_by_side],
    )
    return plot.only([merged])


def growing(plot: Plot, quoted: Collection[Result] = ()) -> Iterator[Plot]:
    """The plot with ever more of its panels. Each step adds one more setting of every system."""
    sets = [plot.panels[start : start + plot.together] for start in range(0, len(plot.panels), plot.together)]
    results = [_own_results(panels) for panels in sets]
    systems = [{result.system for result in own} for own in results]
    rest = list(range(len(sets)))

    def merit(index: int) -> tuple[float, ...]:
        """A fault, what is quoted, then what most systems share: first the plainest, later the fastest."""
        best = max((result.merit for result in results[index]), default=0) if is_later else 0
        if any(result.axes for result in results[index]):  # the findings quote a program's last problem
            best = index
        device_counts = {result.devices for result in results[index]}
        has_fault = any(panel.shows_a_fault for panel in sets[index]) and bool(systems[index] & unseen)
        is_quoted = any(result in quoted for result in results[index]) and bool(systems[index] & unseen)
        return (
            has_fault,
            is_quoted,
            len(systems[index] & unseen),
            len(systems[index]),
            len(device_counts),
            best,
        )

    while rest:
        is_later, unseen = len(rest) < len(sets), {system for index in rest for system in systems[index]}
        while rest:
            rest.remove(chosen := max(rest, key=merit))
            if not (unseen := unseen - systems[chosen]):
                break
        yield plot.only([panel for index, panels in enumerate(sets) if index not in rest for panel in panels])
