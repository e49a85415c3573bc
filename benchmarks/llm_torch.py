"""The language model as one would write it for torch.compile. llm.py runs it: `llm_torch.py CASES_JSON`.

It takes only the dimensions from Wattmark.
"""

import json
import sys
import time

import torch
from torch import nn
from torch.nn import functional

from wattmark.workloads.llm.shapes import SHAPES


def rotate(x, cosines, sines):
    first, second = x.chunk(2, dim=-1)
    return torch.cat([first * cosines - second * sines, second * cosines + first * sines], -1).type_as(x)


class Block(nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.shape = shape
        self.norms = nn.ModuleList(nn.RMSNorm(shape.width, shape.norm_epsilon) for _ in range(2))
        self.qkv = nn.Linear(shape.width, shape.qkv_width, bias=False)
        self.output = nn.Linear(shape.query_width, shape.width, bias=False)
        self.gate_and_up = nn.Linear(shape.width, 2 * shape.feed_forward, bias=False)
        self.down = nn.Linear(shape.feed_forward, shape.width, bias=False)

    def forward(self, x, cosines, sines, keys=None, values=None, position=None):
        heads = self.qkv(self.norms[0](x)).unflatten(-1, (-1, self.shape.head_width)).transpose(1, 2)
        query, key, value = heads.split([self.shape.heads, self.shape.kv_heads, self.shape.kv_heads], dim=1)
        query, key = rotate(query, cosines, sines), rotate(key, cosines, sines)
        if keys is not None:
            key, value = keys.index_copy_(2, position, key), values.index_copy_(2, position, value)
        attended = functional.scaled_dot_product_attention(
            query, key, value, is_causal=keys is None, enable_gqa=True
        )
        x = x + self.output(attended.transpose(1, 2).flatten(2))
        gate, up = self.gate_and_up(self.norms[1](x)).chunk(2, dim=-1)
        return x + self.down(functional.silu(gate) * up)


class Model(nn.Module):
    def __init__(self, shape, length):
        super().__init__()
        assert shape.is_tied or shape == SHAPES["tiny"]  # which is only for a dry run
        self.embedding = nn.Embedding(shape.vocabulary, shape.width)
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.layers))
        self.norm = nn.RMSNorm(shape.width, shape.norm_epsilon)
        for weight in (weight for weight in self.parameters() if weight.ndim > 1):
            nn.init.normal_(weight, std=shape.width**-0.5)
        rates = shape.rotary_base ** -(torch.arange(0, shape.head_width, 2) / shape.head_width)
        angles = torch.outer(torch.arange(length), rates)
        self.rotation = angles.cos(), angles.sin()

    def logits(self, x):
        return functional.linear(self.norm(x), self.embedding.weight)


def training_step(model, shape, batch_size, length, compiled):
    optimiser = torch.optim.AdamW(model.parameters(), 1e-4, (0.9, 0.95), weight_decay=0.1, fused=True)
    loss_of = compiled(lambda x, labels: functional.cross_entropy(model.logits(x).float(), labels))
    blocks = list(map(compiled, model.blocks))

    def step():
        tokens = torch.randint(shape.vocabulary, (batch_size, length + 1), device=model.norm.weight.device)
        with torch.autocast(tokens.device.type, torch.bfloat16):
            x = model.embedding(tokens[:, :-1])
            for block in blocks:
                x = block(x, *model.rotation)
            loss = loss_of(x.flatten(0, 1), tokens[:, 1:].flatten())
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        return loss

    return step


def decode_step(model, shape, batch_size, length, compiled):
    model.bfloat16().requires_grad_(False)
    device, size = model.norm.weight.device, (batch_size, shape.kv_heads, length, shape.head_width)
    caches = [[torch.randn(size, dtype=torch.bfloat16, device=device) for _ in "kv"] for _ in model.blocks]
    tokens = torch.randint(shape.vocabulary, (batch_size, 1), device=device)
    position, rotation = torch.tensor([length - 1], device=device), [each[-1] for each in model.rotation]
    blocks, choose = list(map(compiled, model.blocks)), compiled(lambda x: model.logits(x).argmax(-1))

    def step():
        x = model.embedding(tokens)
        for block, cache in zip(blocks, caches, strict=True):
            x = block(x, *rotation, *cache, position)
        tokens.copy_(choose(x))
        return x

    if device.type == "cpu":
        return step
    step(), step()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        output = step()

    def replay(step=step):  # the graph reads tensors that only `step` keeps alive
        graph.replay()
        return output

    return replay


def tokens_per_s(model_name, mode, batch_size, length, warm_up_s, window_s, device):
    shape = SHAPES[model_name]
    with torch.device(device):
        model = Model(shape, length)
    compiled = (lambda part: torch.compile(part, dynamic=False)) if device == "cuda" else lambda part: part
    step = (training_step if mode == "training" else decode_step)(model, shape, batch_size, length, compiled)

    def step_s(count):
        start_s = time.monotonic()
        for _ in range(count):
            output = step()
        if not output.isfinite().all():  # which waits for the device
            raise SystemExit("PyTorch's output is not finite.")
        return (time.monotonic() - start_s) / count

    step_s(2)
    pace_s = step_s(3)
    for length_s in (warm_up_s, window_s):
        pace_s = step_s(max(round(length_s / pace_s), 1))
    return batch_size * (length if mode == "training" else 1) / pace_s


if __name__ == "__main__":
    for case in json.loads(sys.argv[1]):
        print(json.dumps([case, tokens_per_s(*case)]), flush=True)
