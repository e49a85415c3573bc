"""Invented records, for the tables and figures."""

import itertools
from datetime import UTC, datetime, timedelta

import numpy as np

from wattmark import paths
from wattmark.records.model import Check, Device, Gpu, Metric, Node, Point, Power, Record, Window
from wattmark.records.store import Store
from wattmark.records.trace import TRACE_FILE, Reading, trace_writer
from wattmark.results.results import Results
from wattmark.study.loading import checked_study
from wattmark.tables.writing import write_tables
from wattmark.workloads.registry import workload_of

_seconds = itertools.count()
THROUGHPUT = Metric(name="throughput", unit="images/s")


def gpu_node(count, name="Invented GPU", architecture="sm_90", vendor="nvidia"):
    return Node(
        host="node1",
        cpu_model="Invented CPU",
        cpu_cores=64,
        memory_bytes=1 << 38,
        kernel="6",
        gpus=[
            Gpu(index=index, vendor=vendor, name=name, architecture=architecture) for index in range(count)
        ],
        devices=[Device(gpu_index=index, mask_entry=str(index), name=name) for index in range(count)],
    )


def _write_trace(path, power_w, seed):
    random = np.random.default_rng(seed)
    with trace_writer(path) as write:
        for time_s in np.arange(0, 18, 0.1).tolist():
            load = float(5 <= time_s <= 15) * (1 + 0.03 * random.standard_normal())
            write(
                "gpu0", Reading(time_s, None, power_w * (0.1 + 0.7 * load), 40 + 20 * load, 1900 - 100 * load)
            )
            write("package-0", Reading(time_s, 0.2 * power_w * time_s))


def store_run(
    system, value, repeat=1, series=1, status="ok", power_w=None, scope="cpu+gpu", flags=(), conditions=None,
    workload="resnet50", headline=THROUGHPUT, whole_node_w=None, **settings,
):  # fmt: skip
    resnet = {"engine": "tensorflow", "mode": "training", "precision": "fp32", "xla": False, "batch_size": 64}
    settings = (resnet if workload == "resnet50" else {}) | {"devices": 1, "device_kind": "gpu"} | settings
    point = Point(workload=workload, kind=workload_of(workload).kind, revision=1, settings=settings)
    on_gpu = settings["device_kind"] == "gpu"
    sensors = {"node_sensors": ["gpu0", "package-0"], "in_use_sensors": ["gpu0"] * on_gpu}
    in_use_w = power_w and (power_w if scope == "gpu" else 0.8 * power_w if on_gpu else None)
    window = Window(
        params={"batch_size": 512} if settings.get("batch_size") == "auto" else {},
        start_s=5,
        end_s=15,
        metrics=[headline.model_copy(update={"value": value})],
        check=Check(passed=True, detail="invented"),
        flags=list(flags),
        power=Power(node_w=power_w, scope=scope, gpus_in_use_w=in_use_w, **sensors)
        if power_w
        else Power(notes=["No sensor."]),
    )
    if whole_node_w:
        metered = {"whole_node_w": whole_node_w, "whole_node_meter": "redfish", "all_gpus_w": in_use_w}
        window = window.model_copy(update={"power": window.power.model_copy(update=metered)})
    record = Record(
        point=point,
        repeat=repeat,
        status=status,
        reason=None if status == "ok" else "invented failure",
        headline=headline,
        effort="quick",
        started_at=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(_seconds)),
        duration_s=20,
        node=gpu_node(8 * on_gpu),
        device_ids="0" if on_gpu else "cpu",
        conditions=conditions or {},
        idle=Power(node_w=0.3 * power_w) if power_w else None,
        artefacts={"trace": TRACE_FILE} if power_w else {},
        windows=[window] if status == "ok" else [],
    )
    store = Store(paths.RESULTS)
    with store.draft(system, series, point) as folder:
        if power_w:
            _write_trace(folder / TRACE_FILE, power_w, repeat)
        return store.publish(folder, record)


def store_point(system, values, **options):
    return [store_run(system, value, repeat, **options) for repeat, value in enumerate(values, start=1)]


def store_lab(system_count=8, counts=range(1, 9), batches=(64, "auto")):
    """Systems of eight GPUs, each in four variants."""
    for index, count, precision, xla, batch in itertools.product(
        range(system_count), counts, ("fp32", "fp16"), (False, True), batches
    ):
        single = (
            (200 + 90 * index)
            * (2 if precision == "fp16" else 1)
            * (1.3 if xla else 1)
            * (1 if batch == 64 else 1.1)
        )
        rate = single * count * (1 - 0.004 * (1 + index) * (count - 1))
        store_point(
            f"system{index}",
            [rate * share for share in (0.99, 1, 1.015)],
            devices=count,
            precision=precision,
            xla=xla,
            batch_size=batch,
            power_w=400 + (180 + 20 * index) * count,
            scope="gpu" if index == 2 else "cpu+gpu",
            flags=["thermal_throttling"] * (index == 1 and count == 8),
        )


def store_command(system, values, text, unit, better="higher", **options):
    """A point of the workload `solver`, as support.folder.command(text) would configure it."""
    metric = Metric(name="result", unit=unit, better=better)
    return store_point(
        system, values, workload="solver", headline=metric, command=text, metric=r"rate: (\S+)", **options
    )


def load_results(**config):
    return Results.load(checked_study(config), paths.RESULTS)


def make_tables(**config):
    write_tables(results := load_results(**config), paths.RESULTS)
    return results
