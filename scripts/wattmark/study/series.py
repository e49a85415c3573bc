"""What a series holds constant, and when a new one must open."""

from collections import Counter
from collections.abc import Iterable

from wattmark.records.model import Node, Record

Conditions = dict[str, str]


def hardware_conditions(node: Node, uses_gpus: bool) -> Conditions:
    models = Counter(gpu.name for gpu in node.gpus)
    conditions = {
        "CPU": node.cpu_model,
        "GPUs": ", ".join(f"{count} x {name}" for name, count in sorted(models.items())) or "none",
    }
    if not uses_gpus:
        return conditions | {"devices": "CPU", "CPU cores": str(node.cpu_cores)}
    conditions["devices"] = ", ".join(dict.fromkeys(device.name for device in node.devices))
    conditions["driver"] = node.driver or "unknown"
    if limits := sorted({round(gpu.power_limit_w) for gpu in node.gpus if gpu.power_limit_w}):
        conditions["power limit"] = ", ".join(f"{limit} W" for limit in limits)
    return conditions


def changes(records: Iterable[Record], now: Conditions) -> str | None:
    """How today's conditions depart from a series'. One that it has not used is no change."""
    used: Conditions = {}
    for record in records:
        if record.origin == "imported":  # an archive's runs are not this machine's to resume
            return "the last series was imported"
        used |= record.conditions
    changed = [
        f"{key} changed from {used[key]} to {value}"
        for key, value in now.items()
        if used.get(key, value) != value
    ]
    return "; ".join(changed) or None
