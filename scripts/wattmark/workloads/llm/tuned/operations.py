"""The model's operations between its matrix products, each as one kernel forward and one backward."""

from typing import Any

import torch
import triton
import triton.language as tl

from wattmark.worker.engines.base import Tensor
from wattmark.workloads.llm.model import Operations
from wattmark.workloads.llm.shapes import Shape

ROWS_A_PROGRAM = 16  # of the norm's backward pass, which sums its weight's gradient over them
SWIGLU_BLOCK = 2048
LOSS_BLOCK = 16_384


def _warps(block: int) -> int:
    return min(max(block // 512, 4), 16)


@triton.jit
def _add_and_norm(
    residual, update, weight, summed, normed, epsilon, WIDTH: tl.constexpr, BLOCK: tl.constexpr
):
    columns = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0).to(tl.int64) * WIDTH + columns, columns < WIDTH
    x = tl.load(residual + at, inside, 0).to(tl.float32) + tl.load(update + at, inside, 0).to(tl.float32)
    tl.store(summed + at, x, inside)
    scale = tl.rsqrt(tl.sum(x * x) / WIDTH + epsilon)
    tl.store(normed + at, x * scale * tl.load(weight + columns, inside, 0).to(tl.float32), inside)


@triton.jit
def _add_and_norm_backward(
    summed, weight, of_summed, of_normed, of_inputs, of_weight, rows, epsilon,
    WIDTH: tl.constexpr, BLOCK: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    program, columns = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    factors = tl.load(weight + columns, columns < WIDTH, 0).to(tl.float32)
    total = tl.zeros((BLOCK,), tl.float32)
    for turn in range(ROWS):
        row = program * ROWS + turn
        at, inside = row * WIDTH + columns, (columns < WIDTH) & (row < rows)
        x = tl.load(summed + at, inside, 0).to(tl.float32)
        gradient = tl.load(of_normed + at, inside, 0).to(tl.float32)
        passed_on = tl.load(of_summed + at, inside, 0).to(tl.float32)
        scale = tl.rsqrt(tl.sum(x * x) / WIDTH + epsilon)
        x *= scale
        total += gradient * x
        gradient *= factors
        tl.store(of_inputs + at, passed_on + scale * (gradient - x * (tl.sum(gradient * x) / WIDTH)), inside)
    tl.store(of_weight + program * WIDTH + columns, total, columns < WIDTH)


class _AddAndNorm(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, residual: Tensor, update: Tensor, weight: Tensor, epsilon: float) -> Any:
        width, summed, normed = len(weight), torch.empty_like(residual), torch.empty_like(residual)
        block = triton.next_power_of_2(width)
        _add_and_norm[(residual.numel() // width,)](
            residual, update, weight, summed, normed, epsilon, width, block, num_warps=_warps(block)
        )
        context.save_for_backward(summed, weight)
        context.epsilon = epsilon
        return summed, normed

    @staticmethod
    def backward(context: Any, of_summed: Tensor, of_normed: Tensor) -> Any:
        summed, weight = context.saved_tensors
        width, rows = len(weight), summed.numel() // len(weight)
        block, programs = triton.next_power_of_2(width), triton.cdiv(rows, ROWS_A_PROGRAM)
        of_inputs, of_weight = (
            torch.empty_like(summed),
            weight.new_empty((programs, width), dtype=torch.float32),
        )
        given = summed, weight, of_summed.contiguous(), of_normed.contiguous()
        _add_and_norm_backward[(programs,)](
            *given, of_inputs, of_weight, rows, context.epsilon, width, block, ROWS_A_PROGRAM,
            num_warps=_warps(block),
        )  # fmt: skip
        return of_inputs, of_inputs, of_weight.sum(0).to(weight.dtype), None


@triton.jit
def _move_heads(
    joined, apart, cosines, sines,
    HEADS: tl.constexpr, HALF: tl.constexpr, HALF_BLOCK: tl.constexpr, BACKWARD: tl.constexpr,
):  # fmt: skip
    heads, columns = tl.arange(0, triton.next_power_of_2(HEADS))[:, None], tl.arange(0, HALF_BLOCK)[None, :]
    at, inside = heads * 2 * HALF + columns, (heads < HEADS) & (columns < HALF)
    source, target = joined, apart
    if BACKWARD:
        source, target, sines = apart, joined, -sines
    first = tl.load(source + at, inside).to(tl.float32)
    second = tl.load(source + at + HALF, inside).to(tl.float32)
    tl.store(target + at, first * cosines - second * sines, inside)
    tl.store(target + at + HALF, second * cosines + first * sines, inside)


@triton.jit
def _split_and_rotate(
    qkv, queries, keys, values, rotation, length,
    HEADS: tl.constexpr, KV_HEADS: tl.constexpr, HALF: tl.constexpr, BLOCK: tl.constexpr,
    BACKWARD: tl.constexpr,
):  # fmt: skip
    token, columns = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)[None, :]
    angles = rotation + token % length * 2 * HALF + columns
    cosines, sines = tl.load(angles, columns < HALF), tl.load(angles + HALF, columns < HALF)
    qkv += token * (HEADS + 2 * KV_HEADS) * 2 * HALF
    _move_heads(qkv, queries + token * HEADS * 2 * HALF, cosines, sines, HEADS, HALF, BLOCK, BACKWARD)
    qkv += HEADS * 2 * HALF
    at = token * KV_HEADS * 2 * HALF
    _move_heads(qkv, keys + at, cosines, sines, KV_HEADS, HALF, BLOCK, BACKWARD)
    _move_heads(qkv + KV_HEADS * 2 * HALF, values + at, 1.0, 0.0, KV_HEADS, HALF, BLOCK, BACKWARD)


def _rotate(qkv: Tensor, parts: list[Tensor], rotation: Tensor, shape: Shape, is_backward: bool) -> None:
    sequences, length, _ = qkv.shape
    half = shape.head_width // 2
    _split_and_rotate[(sequences * length,)](
        qkv,
        *parts,
        rotation,
        length,
        shape.heads,
        shape.kv_heads,
        half,
        triton.next_power_of_2(half),
        is_backward,
    )


class _SplitAndRotate(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, qkv: Tensor, rotation: Tensor, shape: Shape) -> Any:
        counts = shape.heads, shape.kv_heads, shape.kv_heads
        parts = [qkv.new_empty((*qkv.shape[:2], count, shape.head_width)) for count in counts]
        _rotate(qkv, parts, rotation, shape, is_backward=False)
        context.rotation, context.shape = rotation, shape
        return tuple(parts)

    @staticmethod
    def backward(context: Any, *of_parts: Tensor) -> Any:
        of_qkv = of_parts[0].new_empty((*of_parts[0].shape[:2], context.shape.qkv_width))
        _rotate(of_qkv, [part.contiguous() for part in of_parts], context.rotation, context.shape, True)
        return of_qkv, None, None


@triton.jit
def _swiglu(gate_and_up, outer, of_gate_and_up, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    """`outer` takes the result; or, with `of_gate_and_up` to write, it holds the result's gradient."""
    blocks: tl.constexpr = (WIDTH + BLOCK - 1) // BLOCK
    row, columns = (
        (tl.program_id(0) // blocks).to(tl.int64),
        tl.program_id(0) % blocks * BLOCK + tl.arange(0, BLOCK),
    )
    at, inside = row * 2 * WIDTH + columns, columns < WIDTH
    gate = tl.load(gate_and_up + at, inside).to(tl.float32)
    up = tl.load(gate_and_up + at + WIDTH, inside).to(tl.float32)
    opening = tl.sigmoid(gate)
    if of_gate_and_up is None:
        tl.store(outer + row * WIDTH + columns, gate * opening * up, inside)
    else:
        gradient = tl.load(outer + row * WIDTH + columns, inside).to(tl.float32) * opening
        tl.store(of_gate_and_up + at, gradient * up * (1 + gate * (1 - opening)), inside)
        tl.store(of_gate_and_up + at + WIDTH, gradient * gate, inside)


def swiglu_into(gate_and_up: Tensor, outer: Tensor, of_gate_and_up: Tensor = None) -> None:
    width = outer.shape[-1]
    programs = outer.numel() // width * triton.cdiv(width, SWIGLU_BLOCK)
    _swiglu[(programs,)](gate_and_up, outer, of_gate_and_up, width, SWIGLU_BLOCK)


class _SwiGLU(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, gate_and_up: Tensor) -> Tensor:
        result = gate_and_up.new_empty((*gate_and_up.shape[:-1], gate_and_up.shape[-1] // 2))
        swiglu_into(gate_and_up, result)
        context.save_for_backward(gate_and_up)
        return result

    @staticmethod
    def backward(context: Any, of_result: Tensor) -> Tensor:
        (gate_and_up,) = context.saved_tensors
        swiglu_into(gate_and_up, of_result.contiguous(), of_gate_and_up := torch.empty_like(gate_and_up))
        return of_gate_and_up


@triton.jit
def _cross_entropy(logits, labels, losses, factor, CLASSES: tl.constexpr, BLOCK: tl.constexpr):
    """It writes a row's gradient over its logits, while they are still in the cache."""
    row = tl.program_id(0).to(tl.int64)
    logits += row * CLASSES
    label, largest, total = tl.load(labels + row), -float("inf"), 0.0
    for first in range(0, CLASSES, BLOCK):
        columns = first + tl.arange(0, BLOCK)
        x = tl.load(logits + columns, columns < CLASSES, -float("inf")).to(tl.float32)
        new_largest = tl.maximum(largest, tl.max(x))
        total = total * tl.exp(largest - new_largest) + tl.sum(tl.exp(x - new_largest))
        largest = new_largest
    log_total = largest + tl.log(total)
    tl.store(losses + row, log_total - tl.load(logits + label).to(tl.float32))
    tl.debug_barrier()  # the label's logit is read before another thread writes over it
    for turn in range(0, CLASSES, BLOCK):
        columns = (CLASSES - 1) // BLOCK * BLOCK - turn + tl.arange(0, BLOCK)  # the last read comes first
        shares = tl.exp(tl.load(logits + columns, columns < CLASSES).to(tl.float32) - log_total)
        tl.store(logits + columns, tl.where(columns == label, shares - 1, shares) * factor, columns < CLASSES)


class _Loss(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, head: Tensor, labels: Tensor, scale: float) -> Tensor:
        logits, losses = x @ head.T, x.new_empty(len(x), dtype=torch.float32)
        block = min(LOSS_BLOCK, triton.next_power_of_2(len(head)))
        _cross_entropy[(len(x),)](
            logits, labels, losses, scale / len(x), len(head), block, num_warps=_warps(block)
        )
        context.save_for_backward(x, head, logits)
        return losses.mean() * scale

    @staticmethod
    def backward(context: Any, of_loss: Tensor) -> Any:
        x, head, of_logits = context.saved_tensors
        return (of_logits @ head) * of_loss, of_logits.T @ (x * of_loss), None, None


class TunedOperations(Operations):
    def add_and_norm(self, residual: Tensor, update: Tensor, weight: Tensor, epsilon: float) -> Any:
        return _AddAndNorm.apply(residual, update, weight, epsilon)

    def split_and_rotate(self, qkv: Tensor, rotation: Tensor, shape: Shape) -> Any:
        return _SplitAndRotate.apply(qkv, rotation, shape)

    def swiglu(self, gate_and_up: Tensor) -> Tensor:
        return _SwiGLU.apply(gate_and_up)

    def loss(self, x: Tensor, head: Tensor, labels: Tensor, scale: float) -> Tensor:
        return _Loss.apply(x, head, labels.contiguous(), scale)
