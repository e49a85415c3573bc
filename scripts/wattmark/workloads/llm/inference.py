"""Prefill reads whole prompts into the cache. Decode makes one more token of each, from the cache."""

from collections.abc import Callable

import torch

from wattmark.worker.engines.base import Settings, Tensor
from wattmark.worker.engines.pytorch import Graph, Group
from wattmark.workloads.llm import checks
from wattmark.workloads.llm.model import PLAIN, Llama, Operations, rotation_table

TOKENS_AT_ONCE = 8192  # of the prompts before decoding, so that reading them needs little memory
# A model with random weights soon repeats one token. Adding this each step keeps the tokens changing.
TOKEN_STRIDE = 7919


class Inference:
    def __init__(
        self, settings: Settings, group: Group, model: Llama, ops: Operations, batch_size: int, length: int
    ) -> None:
        shape, device = model.shape, group.device
        self._group, self._model, self._ops, self._precision = group, model, ops, settings["precision"]
        self._rotation = rotation_table(shape, length, device)
        self._random = torch.Generator(device).manual_seed(1 + group.rank)
        self.tokens = torch.randint(
            shape.vocabulary, (batch_size, length), generator=self._random, device=device
        )
        size = shape.layers, 2, batch_size, shape.kv_heads, length, shape.head_width
        self.cache = torch.zeros(size, dtype=model.embedding.dtype, device=device)
        self._steps = torch.zeros((), dtype=torch.int64, device=device)
        self.logits = torch.zeros(batch_size, shape.vocabulary, device=device)

    def _cached_logits(self, rows: slice) -> Tensor:
        """The last token's again, by the plain path from the cache. It rewrites that token's place there."""
        last = self.tokens.shape[1] - 1
        return self._model.next_logits(
            self.tokens[rows, last:], self._rotation, PLAIN, self.cache[:, :, rows], last
        )

    def check(self, steps: int) -> str:
        """Of the first and the last sequence, against one plain pass that has no cache."""
        errors = []
        for row in {0, len(self.tokens) - 1}:
            rows = slice(row, row + 1)
            written = self.cache[:, :, row, :, -1].clone()
            with checks.quick_attention():
                reference = self._model.next_logits(self.tokens[rows], self._rotation)
                ours = self.logits[rows], self._cached_logits(rows)
            errors += [checks.relative_error(logits, reference) for logits in ours]
            errors.append(checks.relative_error(written, self.cache[:, :, row, :, -1]))
        counted, worst = zip(*self._group.of_all((int(self._steps), max(errors))), strict=True)
        checks.check_steps(list(counted), steps)
        return checks.check_close(
            "logits and cache", worst, "a plain forward pass", self._precision, self._model.shape.layers
        )


class Prefill(Inference):
    def start(self) -> Callable[[], None]:
        return self._step

    def _step(self) -> None:
        self.tokens.random_(self._model.shape.vocabulary, generator=self._random)
        self.logits = self._model.next_logits(self.tokens, self._rotation, self._ops, self.cache)
        self._steps += 1


class Decode(Inference):
    """Every step makes the sequence's last token anew, so that each does the same work."""

    def start(self) -> Callable[[], None]:
        at_once = max(TOKENS_AT_ONCE // self.tokens.shape[1], 1)
        for first in range(0, len(self.tokens), at_once):
            rows = slice(first, first + at_once)
            with checks.quick_attention():
                self._model.hidden(self.tokens[rows], self._rotation, PLAIN, self.cache[:, :, rows])
        self.cache[:, :, :, :, -1] = 0  # the step's own to write
        step = self._step
        if self._ops is not PLAIN:
            from wattmark.workloads.llm.tuned.decoder import Decoder

            held = self.cache, self._rotation[-1], self.tokens[:, -1], self.logits, self._steps
            step = Decoder(self._model, *held, TOKEN_STRIDE).step
        return Graph(step) if self._group.device.type == "cuda" else step

    def _step(self) -> None:
        self._steps += 1
        chosen = self.logits.argmax(dim=-1) + self._steps * TOKEN_STRIDE
        self.tokens[:, -1] = chosen % self._model.shape.vocabulary
        self.logits.copy_(self._cached_logits(slice(None)))
