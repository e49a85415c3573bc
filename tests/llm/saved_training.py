"""A worker module that trains for three steps, and saves what rank 0 then holds.

With `on_one_card`, NCCL takes the ranks for two hosts, and so lets them share a GPU.
"""

import os
import pickle
from pathlib import Path

import torch

from wattmark.worker.engines.pytorch import ENGINE
from wattmark.worker.ranks import own_rank
from wattmark.workloads.llm.model import initial_weights
from wattmark.workloads.llm.on_pytorch import Port
from wattmark.workloads.llm.training import Training


def trained(settings, port):
    group = port._group
    training = Training(settings, group, port._ops, settings["batch_size"], settings["sequence_length"])
    for _ in range(3):
        training.step()
        if group.rank == settings.get("rank_out_of_memory"):
            torch.empty(2**60, dtype=torch.uint8)
    weights = (each.full_tensor() if training.shards > 1 else each for each in training.weights)
    before = initial_weights(training._model, group.device)
    return {
        "updates": torch.cat(
            [(now.detach() - then).flatten() for now, then in zip(weights, before, strict=True)]
        )
        .cpu()
        .numpy(),
        "loss": sum(group.of_all(float(training.loss))) / group.size,
        "shards": training.shards,
        "verdict": training.check(),
    }


def run(settings):
    if settings.get("on_one_card") and own_rank():
        os.environ.update(NCCL_HOSTID=f"rank-{os.getpid()}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
        ENGINE.open_devices = lambda settings: [torch.device("cuda", 0)] * settings["devices"]
    port = Port(settings)
    found = [trained(settings | way, port) for way in settings.get("ways", [{}])]
    if port._group.rank == 0:
        Path(settings["file"]).write_bytes(pickle.dumps(found))
