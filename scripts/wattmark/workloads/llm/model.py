"""The model, in plain PyTorch: RMSNorm, rotary positions, grouped-query attention, SwiGLU, no biases.

Precision, ranks and tuned kernels are applied from outside.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from wattmark.worker.engines.base import Tensor
from wattmark.workloads.llm.shapes import Shape


class Operations:
    """What lies between the matrix products. The tuned path has a kernel for each."""

    def add_and_norm(self, residual: Tensor, update: Tensor, weight: Tensor, epsilon: float) -> Any:
        residual = residual + update
        wide = residual.float()
        normed = wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + epsilon) * weight
        return residual, normed.to(residual.dtype)

    def split_and_rotate(self, qkv: Tensor, rotation: Tensor, shape: Shape) -> Any:
        """Queries, keys and values, each by sequence, token and head."""
        counts = shape.heads, shape.kv_heads, shape.kv_heads
        queries, keys, values = qkv.unflatten(-1, (-1, shape.head_width)).split(counts, dim=2)
        cosines, sines = rotation[:, None].chunk(2, dim=-1)

        def rotated(heads: Tensor) -> Tensor:
            first, second = heads.chunk(2, dim=-1)
            halves = first * cosines - second * sines, second * cosines + first * sines
            return torch.cat(halves, dim=-1).to(heads.dtype)

        return rotated(queries), rotated(keys), values

    def swiglu(self, gate_and_up: Tensor) -> Tensor:
        gate, up = gate_and_up.chunk(2, dim=-1)
        return functional.silu(gate) * up

    def loss(self, x: Tensor, head: Tensor, labels: Tensor, scale: float) -> Tensor:
        """The mean cross-entropy, times `scale`."""
        return functional.cross_entropy(functional.linear(x, head).float(), labels) * scale


PLAIN = Operations()


def rotation_table(shape: Shape, sequence_length: int, device: Any) -> Tensor:
    """For each position, the cosines of its angles and then their sines."""
    exponents = torch.arange(0, shape.head_width, 2, dtype=torch.float64) / shape.head_width
    angles = torch.outer(torch.arange(sequence_length, dtype=torch.float64), shape.rotary_base**-exponents)
    return torch.cat([angles.cos(), angles.sin()], dim=-1).to(device, torch.float32)


def _attend_causally(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    # A GPU's one kernel for fp32, and for cards before Ampere, needs a key head for each query head.
    if queries.is_cuda and (queries.dtype == torch.float32 or torch.cuda.get_device_capability()[0] < 8):
        group = queries.shape[1] // keys.shape[1]
        keys, values = keys.repeat_interleave(group, dim=1), values.repeat_interleave(group, dim=1)
    return functional.scaled_dot_product_attention(queries, keys, values, is_causal=True, enable_gqa=True)


def _attend_to_cache(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """For one new token. The heads that share a key head go as one, so that the cache is read once."""
    grouped = queries.reshape(*keys.shape[:2], -1, keys.shape[-1])
    return functional.scaled_dot_product_attention(grouped, keys, values).reshape(queries.shape)


def _parameter(*size: int) -> Tensor:
    return nn.Parameter(torch.empty(size, device="meta"))


class Block(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.attention_norm = _parameter(shape.width)
        self.qkv = _parameter(shape.qkv_width, shape.width)
        self.output = _parameter(shape.width, shape.query_width)
        self.feed_forward_norm = _parameter(shape.width)
        self.gate_and_up = _parameter(2 * shape.feed_forward, shape.width)
        self.down = _parameter(shape.width, shape.feed_forward)

    def forward(
        self, residual: Tensor, update: Tensor, rotation: Tensor, cache: Tensor, start: int, ops: Operations
    ) -> tuple[Tensor, Tensor]:
        """It leaves its own update to be added by the next norm, so that one kernel can do both."""
        residual, x = ops.add_and_norm(residual, update, self.attention_norm, self.shape.norm_epsilon)
        heads = ops.split_and_rotate(functional.linear(x, self.qkv), rotation, self.shape)
        queries, keys, values = (part.transpose(1, 2) for part in heads)
        end = start + x.shape[1]
        if cache is not None:
            cache[0, :, :, start:end], cache[1, :, :, start:end] = keys, values
        if start:
            attended = _attend_to_cache(queries, *cache[:, :, :, :end])
        else:
            attended = _attend_causally(queries, keys, values)
        update = functional.linear(attended.transpose(1, 2).flatten(2), self.output)
        residual, x = ops.add_and_norm(residual, update, self.feed_forward_norm, self.shape.norm_epsilon)
        return residual, functional.linear(ops.swiglu(functional.linear(x, self.gate_and_up)), self.down)


class Llama(nn.Module):
    """It is made without memory, so that it can be sharded before `load` gives it any."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.embedding = _parameter(shape.vocabulary, shape.width)
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.layers))
        self.norm = _parameter(shape.width)
        self.untied_head = None if shape.is_tied else _parameter(shape.vocabulary, shape.width)

    @property
    def head(self) -> Tensor:
        return self.embedding if self.untied_head is None else self.untied_head

    def hidden(
        self, tokens: Tensor, rotation: Tensor, ops: Operations = PLAIN, cache: Tensor = None, start: int = 0
    ) -> Tensor:
        """Of whole sequences; or, given the cache of the tokens before `start`, of one new token each.

        The cache is by layer, keys or values, sequence, head and token.
        """
        residual = functional.embedding(tokens, self.embedding)
        update, rotation = torch.zeros_like(residual), rotation[start : start + tokens.shape[1]]
        for layer, block in enumerate(self.blocks):
            own_cache = None if cache is None else cache[layer]
            residual, update = block(residual, update, rotation, own_cache, start, ops)
        return ops.add_and_norm(residual, update, self.norm, self.shape.norm_epsilon)[1]

    def next_logits(
        self, tokens: Tensor, rotation: Tensor, ops: Operations = PLAIN, cache: Tensor = None, start: int = 0
    ) -> Tensor:
        return functional.linear(self.hidden(tokens, rotation, ops, cache, start)[:, -1], self.head)

    def forward(self, tokens: Tensor, rotation: Tensor, ops: Operations, loss_scale: float) -> Tensor:
        """The loss, with each token's successor as its label."""
        x = self.hidden(tokens[:, :-1], rotation, ops)
        return ops.loss(x.flatten(0, 1), self.head, tokens[:, 1:].flatten(), loss_scale)


def initial_weights(model: Llama, device: Any) -> Iterator[Tensor]:
    """In fp32, one at a time, and the same on every rank."""
    random = torch.Generator(device).manual_seed(0)
    for parameter in model.parameters():
        # The norms' weights are not all 1, so that the checks notice a norm that ignores them.
        mean, deviation = (1.0, 0.1) if parameter.ndim == 1 else (0.0, model.shape.width**-0.5)
        yield torch.empty(parameter.shape, device=device).normal_(mean, deviation, generator=random)


def load(model: Llama, device: Any, dtype: Any, shard: int = 0) -> Llama:
    """Give it memory, and its initial weights. Each rank holds an equal share of a sharded weight's rows."""
    model.to(dtype).to_empty(device=device)
    with torch.no_grad():
        for parameter, whole in zip(model.parameters(), initial_weights(model, device), strict=True):
            if hasattr(parameter, "to_local"):
                rows = -(-len(whole) // parameter.device_mesh.size())
                parameter.to_local().copy_(whole[shard * rows : (shard + 1) * rows])
            else:
                parameter.copy_(whole)
    return model
