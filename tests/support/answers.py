"""Two invented GPUs whose limits explain their results. `new` has 1.5 times the memory bandwidth of `old`."""

from datetime import UTC, datetime

from support.records import gpu_node
from wattmark import paths
from wattmark.records.model import Check, Metric, Point, Power, Record, Window
from wattmark.records.store import Store
from wattmark.sensors.power import POWER_CAP_NOTE

LLM = {"engine": "pytorch", "precision": "bf16", "model": "1b", "tuned": True}


def store_result(
    system, workload, metrics, watts=500, flags=(), capped=False, gpus=1, scope="gpu", case=None, **settings
):  # fmt: skip
    """Three repeats, 0.5% apart. `metrics` maps each name to its value and unit; the first is the headline."""
    settings = {"devices": 1, "device_kind": "gpu"} | settings
    point, store = (
        Point(workload=workload, kind=workload, revision=1, settings=settings),
        Store(paths.RESULTS),
    )
    idle_w = 100 * (gpus - settings["devices"])
    for repeat, factor in enumerate((0.995, 1, 1.005), start=1):
        measured = [Metric(name=name, value=factor * v, unit=unit) for name, (v, unit) in metrics.items()]
        power = Power(
            node_w=watts + idle_w, gpus_in_use_w=watts, scope=scope, notes=[POWER_CAP_NOTE] * capped
        )
        check = Check(passed=True, detail="invented")
        window = Window(
            params=case or {},
            start_s=0,
            end_s=5,
            metrics=measured,
            check=check,
            flags=list(flags),
            power=power,
        )
        record = Record(
            point=point,
            repeat=repeat,
            status="ok",
            headline=measured[0].model_copy(update={"value": None}),
            started_at=datetime(2026, 1, 1, 0, repeat, tzinfo=UTC),
            node=gpu_node(gpus),
            software={"cuda": "13.0", "cudnn": "9.1"},
            windows=[window],
        )
        with store.draft(system, 1, point) as folder:
            store.publish(folder, record)


def store_limits(system, gb_s=3000, gflop_s=60_000, matrix_tflop_s=600, **more):
    kernel = {"backend": "cuda", "precision": "fp32"} | more
    store_result(system, "roofline", {"peak_bandwidth": (gb_s, "GB/s")}, variant="bandwidth", **kernel)
    store_result(system, "roofline", {"peak_compute": (gflop_s, "GFLOP/s")}, variant="compute", **kernel)
    if matrix_tflop_s:
        product = {"engine": "jax", "precision": "bf16", "variant": "plain", "case": {"size": 8192}} | more
        store_result(system, "matmul", {"throughput": (matrix_tflop_s, "TFLOP/s")}, capped=True, **product)


def store_decoding(system, tokens_s, batch=32, **more):
    metrics = {"throughput": (tokens_s, "tokens/s"), "time_per_token": (1e3 * batch / tokens_s, "ms/token")}
    store_result(system, "llm", metrics, mode="decode", batch_size=batch, sequence_length=1024, **LLM, **more)


def store_training(system, tokens_s, **more):
    metrics = {"throughput": (tokens_s, "tokens/s"), "mfu": (40, "%")}
    store_result(system, "llm", metrics, mode="training", batch_size=8, sequence_length=2048, **LLM | more)


def store_two_gpus(**more):
    for system, gain in (("old", 1), ("new", 1.5)):
        store_limits(system, gb_s=3000 * gain, **more)
        store_training(system, 50_000 * (1 if gain == 1 else 1.2), watts=600, capped=gain > 1, **more)
        for batch, tokens_s in ((1, 700), (32, 16_000)):
            store_decoding(system, tokens_s * gain, batch, watts=400 if gain == 1 else 480, **more)
