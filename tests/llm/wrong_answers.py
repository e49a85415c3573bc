"""Plants one fault at a time, and prints what the run's own check says of each, as JSON."""

import json
from unittest import mock

import torch

from wattmark.worker.engines.pytorch import Group
from wattmark.worker.errors import WrongAnswerError
from wattmark.workloads.llm.inference import Decode, Prefill
from wattmark.workloads.llm.model import PLAIN, Llama, Operations, load
from wattmark.workloads.llm.shapes import SHAPES
from wattmark.workloads.llm.training import Training, check_gradients

# The precision with the loosest bounds.
SETTINGS = {"model": "tiny", "precision": "bf16", "device_kind": "cpu", "devices": 1}
GROUP = Group(SETTINGS)


def complaint(work):
    try:
        work()
    except WrongAnswerError as error:
        return str(error)


def gradients(ops):
    check_gradients(SHAPES["tiny"], ops, "bf16", GROUP.device)


def train(spoil=lambda run: None):
    run = Training(SETTINGS, GROUP, PLAIN, 2, 32)
    spoil(run)
    run.step(), run.step()
    run.check()


def infer(kind, before=lambda run: None, after=lambda run: None, steps=2):
    model = load(Llama(SHAPES["tiny"]).requires_grad_(False), GROUP.device, torch.bfloat16)
    run = kind(SETTINGS, GROUP, model, PLAIN, 3, 32)
    step = run.start()
    before(run)
    step(), step()
    after(run)
    run.check(steps)


def drift(value):
    return [value, [*value[:-1], value[-1] + 1e-9] if isinstance(value, list) else value]


def with_a_drifting_replica():
    with mock.patch.object(GROUP, "of_all", drift):
        train()


def decode_without_position():
    rotate = Operations.split_and_rotate

    def only_prompts(ops, qkv, rotation, shape):
        at_zero = torch.tensor([[1.0, 0.0]]).repeat_interleave(shape.head_width // 2, dim=1)
        return rotate(ops, qkv, at_zero if len(rotation) == 1 else rotation, shape)

    with mock.patch.object(Operations, "split_and_rotate", only_prompts):
        infer(Decode)


class WrongGradient(Operations):
    def swiglu(self, gate_and_up):
        gate, up = gate_and_up.chunk(2, dim=-1)
        return gate * gate.detach().sigmoid() * up


FAULTS = {
    "no gradient reaches a matrix": lambda: train(
        lambda run: run._model.blocks[1].down.register_hook(torch.zeros_like)
    ),
    "the optimiser never steps": lambda: train(lambda run: setattr(run._optimiser, "step", int)),
    "a weight overflows": lambda: train(lambda run: run.weights[0].data[-1].fill_(float("inf"))),
    "a replica drifts": with_a_drifting_replica,
    "a kernel has the wrong gradient": lambda: gradients(WrongGradient()),
    "prefill leaves the cache empty": lambda: infer(Prefill, after=lambda run: run.cache.zero_()),
    "the cache holds another sequence": lambda: infer(Decode, lambda run: run.cache.copy_(run.cache.flip(2))),
    "the new token is not cached": lambda: infer(Decode, after=lambda run: run.cache[..., -1, :].zero_()),
    "decoding forgets the position": decode_without_position,
    "a step is lost": lambda: infer(Decode, steps=3),
}
said = {fault: complaint(work) for fault, work in FAULTS.items()}
sound = train, lambda: gradients(PLAIN), lambda: infer(Prefill), lambda: infer(Decode)
print(json.dumps(said | {"nothing wrong": list(map(complaint, sound))}))
