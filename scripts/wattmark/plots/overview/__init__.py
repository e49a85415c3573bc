"""The overview: each workload against a baseline and the measured limits, or its share of its limit."""

from dataclasses import replace

from wattmark.plots.model import OVERVIEW, Chart, Plot
from wattmark.plots.overview.ratios import ratio_plot
from wattmark.plots.overview.rows import CAPPED
from wattmark.plots.overview.shares import share_plot
from wattmark.results.overview import overview_of
from wattmark.results.results import Results


def _without_one_gpu(chart: Chart) -> Chart:
    """What every row would repeat is said once, in a note."""
    sections = {
        heading: [replace(row, detail=row.detail.removeprefix("1 GPU").removeprefix(", ")) for row in rows]
        for heading, rows in chart.sections.items()
    }
    return replace(chart, sections=sections)


def _plot(results: Results) -> Plot | None:
    found = overview_of(results)
    if found.between_systems or found.limit_ratios:
        plot = ratio_plot(results, found, found.between_systems, found.limit_ratios)
        # A system that shares no work with the baseline can still be set against itself.
        unseen = {end.result.system for end in found.against_ideal} - {each.system for each in plot.results}
        scaling = share_plot(found, is_scaling_only=True) if unseen else None
        return (
            replace(
                plot,
                title=f"{plot.title}, and how each system scales",
                panels=[*plot.panels, *scaling.panels],
            )
            if scaling
            else plot
        )
    if found.between_choices and not any(share for _, share in found.against_limits):
        return ratio_plot(results, found, found.between_choices, [])
    return share_plot(found)


def overview(results: Results) -> Plot | None:
    """None where there is nothing to set a result against."""
    if not (plot := _plot(results)):
        return None
    charts = [panel for panel in plot.panels if isinstance(panel, Chart)]
    is_one_gpu = all(result.devices == 1 and not result.is_cpu for result in plot.results)
    is_capped = any(row.name.endswith(CAPPED) for chart in charts for row in chart.all_rows)
    notes = [
        "All ran on one GPU." if is_one_gpu else "",
        *plot.notes,
        f"{CAPPED} A GPU ran at its power limit." if is_capped else "",
    ]
    panels = list(map(_without_one_gpu, charts)) if is_one_gpu else charts
    return replace(plot, name=OVERVIEW, section="Overview", panels=panels, notes=list(filter(None, notes)))
