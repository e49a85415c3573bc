"""Invented runs on several nodes, and of collectives."""

import itertools
from datetime import UTC, datetime, timedelta

from support.records import gpu_node
from wattmark import paths
from wattmark.records.model import Check, JobNode, Metric, NodeShare, Point, Power, Record, Window
from wattmark.records.store import Store
from wattmark.runner.node_sums import with_shares
from wattmark.workloads.collectives import benchmark
from wattmark.workloads.collectives.definition import Exchange

_seconds = itertools.count()
PASSED = Check(passed=True, detail="invented")


def _store(system, workload, nodes, per_node, settings, windows, node_size=4):
    """Each node draws 1,000 W."""
    settings = {"devices": nodes * per_node, "device_kind": "gpu", **settings}
    hosts = [gpu_node(node_size).model_copy(update={"host": f"rack7-{n}"}) for n in range(nodes)]
    share = NodeShare(power=Power(node_w=1000, scope="gpu", node_sensors=["gpu0"]))
    if nodes > 1:
        settings["nodes"] = nodes
        windows = [with_shares(window, {node.host: share for node in hosts}) for window in windows]
    else:
        windows = [each if each.burst else each.model_copy(update={"power": share.power}) for each in windows]
    record = Record(
        point=Point(workload=workload, kind=workload, revision=1, settings=settings),
        repeat=1,
        status="ok",
        headline=windows[0].metrics[0].model_copy(update={"value": None}),
        started_at=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(_seconds)),
        node=hosts[0],
        nodes=[JobNode(node=node) for node in hosts] if nodes > 1 else [],
        device_ids=",".join(map(str, range(per_node))),
        windows=windows,
    )
    store = Store(paths.RESULTS)
    with store.draft(system, 1, record.point) as folder:
        return store.publish(folder, record)


def store_training(system, nodes, per_node, step_s, node_size=4, flags=(), **settings):
    """ResNet-50 in PyTorch, at 100 images a device and a step."""
    rate = Metric(name="throughput", unit="images/s", value=100 * nodes * per_node / step_s)
    window = Window(start_s=0, end_s=100 * step_s, steps=100, metrics=[rate], check=PASSED, flags=flags)
    usual = {"engine": "pytorch", "mode": "training", "precision": "bf16", "batch_size": 100}
    return _store(system, "resnet50", nodes, per_node, usual | settings, [window], node_size)


def store_collectives(system, nodes, per_node, gb_s, flags=(), names=("all_reduce",), **settings):
    """A step takes 20 us, and the time that its array needs at this rate."""
    windows = []
    for name, size in itertools.product(names, [4**power for power in range(15, 4, -1)]):
        step_s = 20e-6 + size / (gb_s * 1e9)
        metrics = benchmark.metrics(Exchange(name, size, max(nodes * per_node, 2)), 1 / step_s)
        windows.append(
            Window(
                params={"collective": name, "message_bytes": size},
                start_s=0,
                end_s=10 * step_s,
                steps=10,
                metrics=metrics,
                check=PASSED,
                flags=flags,
                burst=1 << 10 < size < 1 << 30,
            )
        )
    return _store(system, "collectives", nodes, per_node, {"engine": "pytorch"} | settings, windows)
