"""What the console says of one run."""

from wattmark.records.cases import case_text
from wattmark.records.model import Window
from wattmark.records.store import Run
from wattmark.study.points import Planned
from wattmark.words import joined

MOST_WINDOWS_TOLD = 8


def afresh_text(planned: Planned) -> str:
    return f"{planned.point.workload} is measured afresh, because {planned.why_afresh}."


def result_text(run: Run) -> str:
    record = run.record
    if record.status != "ok":
        where = f" Log: {run.folder / record.artefacts['log']}" if "log" in record.artefacts else ""
        return f"{record.status.replace('_', ' ')}. {record.reason}{where}"
    windows = [
        each for each in record.windows if not each.burst and each.start_s is not None
    ] or record.windows
    lines = [*map(_window_text, windows[:MOST_WINDOWS_TOLD])]
    if untold := len(record.windows) - len(lines):
        lines.append(f"and {untold} more window(s)")
    lines += dict.fromkeys(f"{case.status.replace('_', ' ')}: {case.reason}" for case in record.absent)
    return "\n    ".join(lines)


def _window_text(window: Window) -> str:
    parts = [f"{window.metrics[0].value:.6g} {window.metrics[0].unit}".strip()]
    if window.power.node_w:
        parts.append(f"{window.power.node_w:.0f} W ({window.power.scope})")
    if window.power.whole_node_w:
        parts.append(f"{window.power.whole_node_w:.0f} W (whole node)")
    case = case_text({key: value for key, value in window.params.items() if key != "batch_size"})
    return joined(case, joined(*parts, *window.flags), joint=": ")
