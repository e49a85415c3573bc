"""Invented runs of `each_gpu`."""

import json

from support.records import gpu_node, store_point


def store_card(system, gpu, values, host="node1", first=0, **options):
    node = gpu_node(8).model_dump() | {"host": host}
    node["gpus"][gpu] |= {"uuid": f"GPU-{host}-{gpu}", "pci_address": f"0000:1{gpu}:00.0"}
    for run in store_point(system, values, **options, **{"other_card": gpu} if gpu != first else {}):
        path = run.folder / "record.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"device_ids": str(gpu), "node": node}))


def store_cards(system, medians, spread=0.5, **options):
    for gpu, median in enumerate(medians):
        store_card(system, gpu, [median - spread, median, median + spread], **options)
