"""An invented run with any metrics, for what `store_run` cannot make."""

from datetime import UTC, datetime

from support.records import gpu_node
from wattmark import paths
from wattmark.records.model import Check, Metric, Point, Record, Window
from wattmark.records.store import Store


def store_metrics(system, workload, metrics, series=1, origin="measured", device_ids="0", **settings):
    """`metrics` maps each name to its value and unit. The first is the headline."""
    measured = [Metric(name=name, value=value, unit=unit) for name, (value, unit) in metrics.items()]
    settings = {"devices": 1, "device_kind": "gpu"} | settings
    record = Record(
        origin=origin,
        point=Point(workload=workload, kind=workload, revision=1, settings=settings),
        repeat=1,
        status="ok",
        headline=measured[0].model_copy(update={"value": None}),
        started_at=datetime(2026, 1, 1, tzinfo=UTC),
        node=gpu_node(4) if origin == "measured" else None,
        device_ids=device_ids,
        windows=[Window(metrics=measured, check=Check(passed=True, detail="invented"))],
    )
    store = Store(paths.RESULTS)
    with store.draft(system, series, record.point) as folder:
        return store.publish(folder, record)
