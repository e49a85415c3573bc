"""systems.csv: each system's label and hardware."""

from collections.abc import Iterable

from wattmark.analysis.runs import Row
from wattmark.records.store import Run
from wattmark.study.placement import hardware_name

SYSTEM_COLUMNS = ["system", "label", "series", "cpu", "gpus", "gpu_count", "driver", "sysfs_root", "origin"]


def gpu_count(runs: Iterable[Run]) -> int:
    """The most that any record shows, since an imported log may name only the GPUs that it used."""
    counts = [0]
    for run in runs:
        record, settings = run.record, run.record.point.settings
        counts.append(len(record.node.gpus) if record.node else 0)
        counts.append(len(record.imported.hardware.gpus) if record.imported else 0)
        is_sliced = record.node and any(device.is_slice for device in record.node.devices)
        if (
            settings.get("device_kind") == "gpu"
            and isinstance(settings.get("devices"), int)
            and not is_sliced
        ):
            counts.append(int(str(settings["devices"])))
    return max(counts)


def stated_hardware(runs: Iterable[Run]) -> dict[str, str]:
    """What imported logs say of their machine. Each knows a part, and they may disagree."""
    stated = [run.record.imported.hardware for run in runs if run.record.imported]
    found: dict[str, list[str | None]] = {
        "cpu": [hardware.cpu_model for hardware in stated],
        "gpus": [name for hardware in stated for name in hardware.gpus],
        "driver": [hardware.driver for hardware in stated],
    }
    return {
        key: text for key, values in found.items() if (text := ", ".join(dict.fromkeys(filter(None, values))))
    }


def system_row(name: str, label: str | None, runs: list[Run]) -> Row:
    """Of the newest series. `runs` is oldest first."""
    row: Row = {"system": name, "label": label or name}
    if not runs:
        return row
    series = max(run.series for run in runs)
    ours = [run for run in runs if run.series == series]
    row |= {"series": series, "origin": ";".join(sorted({run.record.origin for run in runs}, reverse=True))}
    measured = [run for run in ours if run.record.origin == "measured" and run.record.node]
    telling = measured[-1:] or ours
    row |= stated_hardware(telling)
    for node in (run.record.node for run in telling if run.record.node):
        gpus = ", ".join(dict.fromkeys(gpu.name for gpu in node.gpus if gpu.name))
        facts = {"cpu": node.cpu_model, "gpus": gpus, "driver": node.driver, "sysfs_root": node.sysfs_root}
        row |= {column: fact for column, fact in facts.items() if fact}
        if not label and name == hardware_name(node):
            row["label"] = node.devices[0].name if node.devices else node.cpu_model
    return row | {"gpu_count": gpu_count(telling) or (0 if measured else None)}
