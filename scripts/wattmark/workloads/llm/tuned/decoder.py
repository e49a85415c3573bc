"""One step of decoding, as a sequence of kernels."""

from typing import Any

import torch
import triton

from wattmark.worker.engines.base import Tensor
from wattmark.workloads.llm.model import Block, Llama
from wattmark.workloads.llm.tuned import decode_kernels as kernels
from wattmark.workloads.llm.tuned import tiling
from wattmark.workloads.llm.tuned.operations import swiglu_into

MOST_ROWS = 64  # a larger batch is limited by arithmetic, at which the vendor's library is better
LOGITS_BLOCK = 4096


class Decoder:
    """Like the plain step, it counts `steps`, chooses `tokens` from `logits`, and writes the next ones."""

    def __init__(
        self,
        model: Llama,
        cache: Tensor,
        rotation: Tensor,
        tokens: Tensor,
        logits: Tensor,
        steps: Tensor,
        stride: int,
    ) -> None:
        self._model, self._shape, self._cache, self._rotation = model, model.shape, cache, rotation
        self._tokens, self._logits, self._steps, self._stride = tokens, logits, steps, stride
        self._rows, self._dtype = len(tokens), cache.dtype
        self._chip = tiling.chip_of(cache.device)
        overlaps = self._chip.can_overlap and cache.element_size() == 2
        self._launch: dict[str, Any] = {"OVERLAP": overlaps} | ({"launch_pdl": True} if overlaps else {})
        self._buffers: dict[str, Tensor] = {}
        self._residual = self._buffer("residual", self._rows, model.shape.width)
        self._normed = self._buffer("normed", self._rows, model.shape.width, dtype=self._dtype)

    def _buffer(self, name: str, *size: int, dtype: Any = torch.float32) -> Tensor:
        """Every layer uses the same one."""
        if name not in self._buffers:
            self._buffers[name] = self._cache.new_empty(size, dtype=dtype)
        return self._buffers[name]

    def _multiply(self, role: str, x: Tensor, weights: Tensor, out: Tensor = None) -> Tensor:
        """The product, in splits that are still to be added."""
        is_gated = role == "gate_and_up"
        outputs, inputs = len(weights) // (2 if is_gated else 1), weights.shape[1]
        if self._rows > MOST_ROWS or x.element_size() > 2:
            product = x @ weights.T
            if is_gated:
                swiglu_into(product, product := self._buffer(role, self._rows, outputs, dtype=self._dtype))
            return (product if out is None else out.copy_(product))[None]
        block_rows = max(triton.next_power_of_2(self._rows), tiling.SMALL_BATCH)
        cut = tiling.of_product(self._chip, role, block_rows, outputs, inputs)
        grid = triton.cdiv(outputs, tiling.BLOCK_OUTPUTS), triton.cdiv(inputs, cut.span)
        if out is None:
            out = self._buffer(
                role, grid[1], self._rows, outputs, dtype=self._dtype if is_gated else torch.float32
            )
        kernels.multiply[grid](
            x, weights, out, cut.ahead, int(cut.starts_next), self._rows, outputs, inputs, cut.span, is_gated,
            block_rows, tiling.BLOCK_OUTPUTS, cut.block, num_stages=cut.stages, **self._launch,
        )  # fmt: skip
        return out

    def _add_and_norm(self, parts: Tensor, weight: Tensor) -> None:
        kernels.add_and_norm[(self._rows,)](
            self._residual, parts, weight, self._normed,
            self._rows, len(parts), self._shape.norm_epsilon, self._shape.width, num_warps=8, **self._launch,
        )  # fmt: skip

    def _attend(self, qkv: Tensor, cache: Tensor) -> Tensor:
        shape, rows, length = self._shape, self._rows, cache.shape[-2]
        token_bytes = shape.head_width * cache.element_size()
        cut = tiling.of_attention(self._chip, rows * shape.kv_heads, length - 1, token_bytes)
        splits = triton.cdiv(length - 1, cut.span)
        attended = self._buffer("attended", rows, shape.query_width, dtype=self._dtype)
        parts = attended if splits == 1 else self._buffer("parts", rows, splits * shape.query_width)
        log_totals = self._buffer("log_totals", rows, shape.heads, splits)
        kernels.attend[(rows * shape.kv_heads, splits)](
            qkv, self._rotation, cache[0], cache[1], parts, log_totals, cut.ahead,
            rows, len(qkv), shape.kv_heads, shape.heads // shape.kv_heads, shape.head_width,
            length, cut.span, cut.block, num_stages=cut.stages, **self._launch,
        )  # fmt: skip
        if splits > 1:
            kernels.join_splits[(rows * shape.heads,)](
                parts, log_totals, attended, splits, shape.head_width, num_warps=1, **self._launch
            )
        return attended

    def _choose_tokens(self) -> None:
        shape, blocks = self._shape, triton.cdiv(self._shape.vocabulary, LOGITS_BLOCK)
        found = (
            self._buffer("largest", self._rows, blocks),
            self._buffer("places", self._rows, blocks, dtype=torch.int32),
        )
        kernels.find_largest[(self._rows, blocks)](
            self._logits, *found, self._steps, shape.vocabulary, LOGITS_BLOCK, **self._launch
        )
        kernels.choose_and_embed[(self._rows,)](
            *found, self._steps, self._tokens, self._tokens.stride(0), self._model.embedding,
            self._residual, self._model.blocks[0].attention_norm, self._normed,
            blocks, self._stride, shape.vocabulary, shape.norm_epsilon, shape.width,
            num_warps=8, **self._launch,
        )  # fmt: skip

    def _layer(self, block: Block, cache: Tensor, next_norm: Tensor) -> None:
        attended = self._attend(self._multiply("qkv", self._normed, block.qkv), cache)
        self._add_and_norm(self._multiply("output", attended, block.output), block.feed_forward_norm)
        gated = self._multiply("gate_and_up", self._normed, block.gate_and_up)
        self._add_and_norm(self._multiply("down", gated[0], block.down), next_norm)

    def step(self) -> None:
        model = self._model
        self._choose_tokens()
        next_norms = [*(block.attention_norm for block in model.blocks[1:]), model.norm]
        for block, cache, next_norm in zip(model.blocks, self._cache, next_norms, strict=True):
            self._layer(block, cache, next_norm)
        self._multiply("head", self._normed, model.head, self._logits)
