"""Prints how far the tuned path is from the plain one, as JSON. Triton's interpreter runs the kernels."""

import json
import os
from dataclasses import asdict

os.environ["TRITON_INTERPRET"] = "1"

import torch

from wattmark.worker.engines.pytorch import Group
from wattmark.workloads.llm import checks, training
from wattmark.workloads.llm.inference import Decode, Prefill
from wattmark.workloads.llm.model import PLAIN, Llama, initial_weights, load
from wattmark.workloads.llm.shapes import Shape
from wattmark.workloads.llm.tuned import decoder, operations, tiling

# No dimension is a power of two, or fills its kernel's last block.
AWKWARD = Shape(2, 72, 6, 2, 24, 200, 300, 10_000.0, is_tied=True)
GROUP, TUNED = Group({"device_kind": "cpu", "devices": 1}), operations.TunedOperations()
operations.LOSS_BLOCK = operations.SWIGLU_BLOCK = decoder.LOGITS_BLOCK = 128
training.PROBE_TOKENS = 9
tiling.chip_of = lambda device: tiling.Chip(8, 100_000, can_overlap=False)


def trained(ops, precision):
    run = training.Training({"shape": asdict(AWKWARD), "precision": precision}, GROUP, ops, 2, 9)
    run.step(), run.step()
    run.check()
    before = initial_weights(Llama(AWKWARD), GROUP.device)
    return run.loss, [now.detach() - then for now, then in zip(run.weights, before, strict=True)]


def gradient_errors():
    tokens = torch.randint(AWKWARD.vocabulary, (2, 10), generator=torch.Generator().manual_seed(0))
    model = load(Llama(AWKWARD), GROUP.device, torch.float32)
    rotation = training.rotation_table(AWKWARD, 9, GROUP.device)
    losses = (3 * model(tokens, rotation, ops, 5.0) for ops in (TUNED, PLAIN))
    both = ([loss.detach(), *torch.autograd.grad(loss, list(model.parameters()))] for loss in losses)
    return list(map(checks.relative_error, *both))


def inferred(kind, ops, dtype, batch_size, length):
    model = load(Llama(AWKWARD).requires_grad_(False), GROUP.device, dtype)
    run = kind({"precision": "fp16"}, GROUP, model, ops, batch_size, length)
    step = run.start()
    step(), step()
    run.check(2)
    return run


def inference_error(*case):
    ours, plain = (inferred(case[0], ops, *case[1:]) for ops in (TUNED, PLAIN))
    assert torch.equal(ours.tokens, plain.tokens)
    last = (slice(None),) * 4 + (-1,)
    return max(map(checks.relative_error, (ours.logits, ours.cache[last]), (plain.logits, plain.cache[last])))


(loss, updates), (plain_loss, plain_updates) = trained(TUNED, "fp16"), trained(PLAIN, "fp16")
found = {
    "gradients in fp32": max(gradient_errors()),
    "loss after a step in fp16": checks.relative_error(loss, plain_loss),
    "updates in fp16": max(map(checks.relative_error, updates, plain_updates)),
    "prefill in fp32": inference_error(Prefill, torch.float32, 2, 7),
    "decode in fp32": inference_error(Decode, torch.float32, 2, 7),
    "decode in fp16, with the cache split": inference_error(Decode, torch.float16, 1, 150),
    "decode in fp16, batch 17": inference_error(Decode, torch.float16, 17, 3),
}
print(json.dumps(found))
