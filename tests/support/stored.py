"""An invented run with any metrics, for what `store_run` cannot make."""

from datetime import UTC, datetime

from support.records import gpu_node
from wattmark import paths
from wattmark.records.model import Check, Metric, Point, Power, Record, Window
from wattmark.records.store import Store
from wattmark.workloads.llm import benchmark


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


def store_llm(system, tokens_per_s, watts, repeat=1, scope="gpu"):
    """One run of decoding. `tokens_per_s` is by batch size."""
    cases = [{"batch_size": batch, "sequence_length": 1024} for batch in tokens_per_s]
    settings = {"engine": "pytorch", "mode": "decode", "model": "1b", "precision": "bf16", "cases": cases}
    settings |= {"devices": 1, "device_kind": "gpu"}
    windows = [
        Window(
            params=case,
            start_s=0,
            end_s=2,
            metrics=benchmark.metrics(settings, case, None, rate / case["batch_size"]),
            check=Check(passed=True, detail="invented"),
            power=Power(node_w=watts, scope=watts and scope),
        )
        for case, rate in zip(cases, tokens_per_s.values(), strict=True)
    ]
    record = Record(
        point=Point(workload="llm", kind="llm", revision=1, settings=settings),
        repeat=repeat,
        status="ok",
        headline=Metric(name="throughput", unit="tokens/s"),
        started_at=datetime(2026, 1, 1, 0, repeat, tzinfo=UTC),
        node=gpu_node(1),
        device_ids="0",
        windows=windows,
    )
    store = Store(paths.RESULTS)
    with store.draft(system, 1, record.point) as folder:
        return store.publish(folder, record)
