"""Where a node's watts go: to its GPUs, to its CPUs, and to the rest."""

from dataclasses import replace

from wattmark.plots.looks import Look
from wattmark.plots.model import KeyEntry, Plot
from wattmark.plots.panels import bars, problems
from wattmark.plots.power import MOST_BARS
from wattmark.plots.subject import Subject, Value, fewest_and_most_gpus, one_batch_each
from wattmark.results.result import Result
from wattmark.results.spread import median_of
from wattmark.words import counted, joined

# By the column of the figure's CSV file: its name in the key, its name beside a bar, and its colour.
PARTS = {
    "gpus_w": ("GPUs, idle ones too", "GPUs", "#44AA99"),
    "cpus_w": ("CPUs", "CPUs", "#332288"),
    "cpus_and_gpus_w": ("CPUs and GPUs, measured together", "CPUs and GPUs", "#88CCEE"),
    "rest_w": ("the rest", "rest", "#DDCC77"),
    "unsplit_w": ("the rest, with parts that have no sensor", "unsplit", "#BBBBBB"),
}
CAPTION = "The whole node's power over the timed steps, and how much of it the GPUs and the CPUs draw."
NOTE = "The rest is what only the node's meter sees: fans, disks, network cards and power supplies."
UNSPLIT_NOTE = "The grey part includes any CPUs or GPUs that have no power sensor."


def _parts_w(result: Result, whole_w: float) -> dict[str, float]:
    """From the runs that the meter read."""
    scope = result.power.scope
    powers = [each.power for each in result.whole_node_samples if each.power.scope == scope]
    node_w, gpus_w = median_of(each.node_w for each in powers), median_of(each.all_gpus_w for each in powers)
    if not (node_w and scope):
        return {"unsplit_w": whole_w}
    if scope != "cpu+gpu":
        parts_w = {f"{scope}s_w": node_w}
    elif gpus_w and node_w - gpus_w > 0.5:
        parts_w = {"gpus_w": gpus_w, "cpus_w": node_w - gpus_w}
    else:  # an APU, or an imported table
        parts_w = {"cpus_and_gpus_w": node_w}
    has_gpus = bool(result.record.node and result.record.node.gpus)
    is_complete = scope == "cpu+gpu" or (scope == "cpu" and not has_gpus)
    return parts_w | {"rest_w" if is_complete else "unsplit_w": max(whole_w - node_w, 0)}


def _value(result: Result) -> Value:
    whole = result.widest_power.node_w
    assert whole
    parts_w = _parts_w(result, whole.median)
    measured = (key for key in parts_w if key not in ("rest_w", "unsplit_w"))
    shares = joined(*(f"{PARTS[key][1]} {parts_w[key] / whole.median:.0%}" for key in measured))
    text = joined(f"{whole.median:,.0f} W", shares, joint=": ")
    return Value(result, whole.flagged(result.flags), "W, whole node", text, dict.fromkeys(PARTS) | parts_w)


def power_split(subject: Subject) -> Plot:
    metered = [value for value in subject.headlines if value.result.whole_node]
    ends = fewest_and_most_gpus(one_batch_each(metered))
    found, more = problems((_value(value.result) for value in ends), "devices")
    shown = [key for key in PARTS if any(value.cells[key] for own in found for value in own)]
    key = [KeyEntry(PARTS[part][0], Look(PARTS[part][2], width_pt=6)) for part in shown]
    panels = []
    for own in (every[at : at + MOST_BARS] for every in found for at in range(0, len(every), MOST_BARS)):
        stacks = [
            replace(bar, parts=[(value.cells[part], PARTS[part][2]) for part in shown if value.cells[part]])
            for bar, value in zip(bars(own).bars, own, strict=True)
        ]
        panels.append(replace(bars(own), bars=stacks, key=key))
    lacking = len(subject.headlines) - len(metered)
    unmetered = f"There is no whole-node power for {counted(lacking, 'other result')}." if lacking else ""
    unsplit = UNSPLIT_NOTE if "unsplit_w" in shown else ""
    return Plot("where the watts go", CAPTION, panels, [NOTE, unsplit, unmetered, more])
