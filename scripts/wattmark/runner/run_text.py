"""What the console says of one run."""

from wattmark.records.cases import case_text
from wattmark.records.model import Window
from wattmark.records.store import Run
from wattmark.study.points import Planned
from wattmark.words import bracketed, joined, number, sentences

MOST_WINDOWS_TOLD = 6


def afresh_text(planned: Planned) -> str:
    return f"{planned.point.workload} is measured afresh, because {planned.why_afresh}."


def result_text(run: Run) -> str:
    """On one line: `fp64 53.0, bf16 682 TFLOP/s at 640 to 698 W (gpu)`."""
    record = run.record
    if record.status != "ok":
        where = f" Log: {run.folder / record.artefacts['log']}" if "log" in record.artefacts else ""
        return f"{record.status.replace('_', ' ')}. {record.reason}{where}"
    windows = [
        each for each in record.windows if not each.burst and each.start_s is not None
    ] or record.windows
    told = windows[:MOST_WINDOWS_TOLD]
    units = [window.metrics[0].unit for window in told]
    values = [
        sentences(label, _value(window), "" if unit == next_unit else unit)
        for window, label, unit, next_unit in zip(told, _labels(told), units, [*units[1:], None], strict=True)
    ]
    settled = told[0].params.get("batch_size") if record.point.settings.get("batch_size") == "auto" else None
    untold = f"and {len(windows) - len(told)} more" if windows[len(told) :] else ""
    flags = dict.fromkeys(flag for window in windows for flag in window.flags)
    text = sentences(joined(*values), untold, f"with batch {settled}" if settled else "", _watts(windows))
    # Every repeat would give the same reasons.
    absent = [f"{case.status.replace('_', ' ')}: {case.reason}" for case in record.absent]
    return joined(text + bracketed(*flags), *dict.fromkeys(absent if record.repeat == 1 else []), joint="; ")


def _value(window: Window) -> str:
    return "-" if (value := window.metrics[0].value) is None else number(value)


def _labels(windows: list[Window]) -> list[str]:
    """As few of the windows' parameters as tell them apart. Words are tried before numbers."""
    values = {key: value for window in windows for key, value in window.params.items()}

    def labels(keys: list[str]) -> list[str]:
        return [case_text({key: each.params.get(key) for key in keys}).replace(", ", " ") for each in windows]

    chosen: list[str] = []
    for key in sorted(values, key=lambda key: not isinstance(values[key], str)):
        if len(set(labels([*chosen, key]))) > len(set(labels(chosen))):
            chosen.append(key)
    return labels(chosen)


def _span(watts: list[float]) -> str:
    return " to ".join(dict.fromkeys(number(each) for each in (min(watts), max(watts))))


def _watts(windows: list[Window]) -> str:
    by_scope: dict[str, list[float]] = {}
    for power in (window.power for window in windows):
        if power.node_w:
            by_scope.setdefault(str(power.scope), []).append(power.node_w)
        if power.whole_node_w:
            by_scope.setdefault("whole node", []).append(power.whole_node_w)
    spans = [f"{_span(watts)} W ({scope})" for scope, watts in by_scope.items()]
    return f"at {joined(*spans)}" if spans else ""
