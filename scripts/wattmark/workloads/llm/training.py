"""A whole training step: forward, backward, the all-reduce between ranks, and AdamW."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import torch

from wattmark.worker.engines.base import Settings, Tensor
from wattmark.worker.engines.pytorch import Group, dtype_of, mixed_precision
from wattmark.workloads.llm import checks
from wattmark.workloads.llm.model import PLAIN, Llama, Operations, initial_weights, load, rotation_table
from wattmark.workloads.llm.shapes import Shape, shape_of, shards_for

ADAMW: dict[str, Any] = {"lr": 1e-4, "betas": (0.9, 0.95), "weight_decay": 0.1}
ADAMW_EPSILON = 1e-8
FP16_LOSS_SCALE = 4096.0
PROBE_TOKENS = 256


def _sharded(model: Llama, group: Group, precision: str) -> Llama:
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    mesh = init_device_mesh(group.device.type, (group.size,))
    policy = MixedPrecisionPolicy(dtype_of(precision), cast_forward_inputs=False)
    for module in (*model.blocks, model):
        fully_shard(module, mesh=mesh, mp_policy=policy)
    return load(model, group.device, torch.float32, group.rank)


def _loss_scale(precision: str) -> float:
    return FP16_LOSS_SCALE if precision == "fp16" else 1.0


def check_gradients(shape: Shape, ops: Operations, precision: str, device: Any) -> str:
    """Of one layer, with the embedding and the loss: the tuned kernels' against plain PyTorch's in fp32."""
    shape = replace(shape, layers=1)
    tokens = torch.randint(
        shape.vocabulary, (2, PROBE_TOKENS + 1), generator=torch.Generator().manual_seed(2)
    )
    given = tokens.to(device), rotation_table(shape, PROBE_TOKENS, device)

    def loss_and_gradients(dtype: Any, ops: Operations) -> list[Tensor]:
        model = load(Llama(shape), device, dtype)
        with checks.quick_attention():
            loss = model(*given, ops, _loss_scale(precision))
        return [loss.detach(), *torch.autograd.grad(loss, list(model.parameters()))]

    pairs = loss_and_gradients(dtype_of(precision), ops), loss_and_gradients(torch.float32, PLAIN)
    errors = map(checks.relative_error, *pairs)
    return checks.check_close("gradients", errors, "plain PyTorch's", precision)


class Training:
    def __init__(
        self, settings: Settings, group: Group, ops: Operations, batch_size: int, sequence_length: int
    ) -> None:
        shape, device, precision = shape_of(settings), group.device, settings["precision"]
        self._group, self._ops, self._precision = group, ops, precision
        self._kernels_verdict = "" if ops is PLAIN else check_gradients(shape, ops, precision, device)
        self.shards = shards_for(settings, group.size, batch_size, sequence_length)
        # The update does not change if the gradients and epsilon are scaled alike.
        options: dict[str, Any] = ADAMW | {"eps": ADAMW_EPSILON * _loss_scale(precision)}
        if self.shards > 1:
            self._network = self._model = _sharded(Llama(shape), group, precision)
        else:
            self._model = load(Llama(shape), device, torch.float32 if ops is PLAIN else dtype_of(precision))
            self._network = group.data_parallel(self._model)
        self.weights = list(self._model.parameters())  # in fp32
        if self.weights[0].dtype == torch.float32:
            self._optimiser = torch.optim.AdamW(self.weights, **options, fused=True)
        else:
            from wattmark.workloads.llm.tuned.adamw import MixedAdamW

            copies, self.weights = self.weights, list(initial_weights(self._model, device))
            self._optimiser = MixedAdamW(self.weights, copies, **options)

        self._rotation = rotation_table(shape, sequence_length, device)
        self._random = torch.Generator(device).manual_seed(1)
        self._tokens = torch.empty(
            group.size, batch_size, sequence_length + 1, dtype=torch.int64, device=device
        )
        self._at_once = settings.get("micro_batch", batch_size)
        self.loss: Tensor = None

    def step(self) -> None:
        # New tokens each step, since a model that has learnt its batch draws less power. Every rank
        # draws the whole batch and takes its own part, so the number of ranks does not change the data.
        self._tokens.random_(self._model.shape.vocabulary, generator=self._random)
        parts, losses = self._tokens[self._group.rank].split(self._at_once), []
        for part in parts:
            # DistributedDataParallel would otherwise all-reduce after every part.
            is_early = part is not parts[-1] and self._network is not self._model
            with self._network.no_sync() if is_early else nullcontext():
                with mixed_precision(self._group.device, self._precision):
                    scale = _loss_scale(self._precision) / len(parts)
                    losses.append(self._network(part, self._rotation, self._ops, scale))
                losses[-1].backward()
        self._optimiser.step()
        self._optimiser.zero_grad()
        self.loss = torch.stack(losses).detach().sum()

    def check(self) -> str:
        fingerprints, moved = [], []
        for held, before in zip(self.weights, initial_weights(self._model, self._group.device), strict=True):
            weight = held.detach().full_tensor() if self.shards > 1 else held.detach()
            fingerprints.append(checks.fingerprint(weight))
            moved += [checks.has_moved(weight[:, 0], before[:, 0])] if weight.ndim > 1 else []
        losses = self._group.of_all(float(self.loss) / _loss_scale(self._precision))
        verdict = checks.check_training(losses, self._group.of_all(fingerprints), moved)
        return "; ".join(filter(None, [verdict, self._kernels_verdict]))
