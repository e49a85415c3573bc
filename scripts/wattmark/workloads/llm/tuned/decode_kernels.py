"""The kernels of a step of decoding, whose time is that of reading the weights and the cache.

A step is over a hundred short kernels, and the memory would idle between them. So where `OVERLAP` is set
(NVIDIA, from Hopper on) each starts before the last has ended, asks for its weights to be brought into the
L2 cache, and only then waits for its input.
"""

import triton
import triton.language as tl


@triton.jit
def _let_next_start(OVERLAP: tl.constexpr):
    if OVERLAP:
        tl.extra.cuda.gdc_launch_dependents()


@triton.jit
def _wait_for_last(OVERLAP: tl.constexpr):
    if OVERLAP:
        tl.extra.cuda.gdc_wait()


@triton.jit
def _prefetch(starts, counts):
    """Of 16-bit elements, in multiples of 8."""
    tl.inline_asm_elementwise(
        "{.reg .pred p; setp.gt.s32 p, $2, 0; @p cp.async.bulk.prefetch.L2.global [$1], $2; mov.b32 $0, 0;}",
        "=r,l,r",
        [starts, 2 * counts],
        tl.int32,
        is_pure=False,
        pack=1,
    )


@triton.jit
def _summed(parts, inside, STRIDE: tl.constexpr, SPLITS: tl.constexpr):
    total = tl.load(parts, inside, 0).to(tl.float32)
    for split in tl.static_range(1, SPLITS):
        total += tl.load(parts + split * STRIDE, inside, 0)
    return total


@triton.jit(do_not_specialize=["ahead", "starts_next"])
def multiply(
    x, weights, out, ahead, starts_next,
    ROWS: tl.constexpr, OUTPUTS: tl.constexpr, INPUTS: tl.constexpr, SPAN: tl.constexpr, GATED: tl.constexpr,
    BLOCK_ROWS: tl.constexpr, BLOCK_OUTPUTS: tl.constexpr, BLOCK_INPUTS: tl.constexpr, OVERLAP: tl.constexpr,
):  # fmt: skip
    """A program sums over `SPAN` of the inputs, and the next kernel adds those splits. `GATED` is SwiGLU."""
    outputs = tl.program_id(0) * BLOCK_OUTPUTS + tl.arange(0, BLOCK_OUTPUTS)
    first, rows = tl.program_id(1) * SPAN, tl.arange(0, BLOCK_ROWS)
    weights += (outputs % OUTPUTS).to(tl.int64)[:, None] * INPUTS + first
    if OVERLAP:
        if starts_next:
            _let_next_start(OVERLAP)
        halves, count = tl.arange(0, 2)[None, :], tl.minimum(ahead, INPUTS - first)
        if GATED:
            _prefetch(weights + halves.to(tl.int64) * OUTPUTS * INPUTS, count)
        else:
            _prefetch(weights + halves * (count // 2), count // 2)
    _wait_for_last(OVERLAP)
    x += rows[None, :] * INPUTS + first
    total = tl.zeros((BLOCK_OUTPUTS, BLOCK_ROWS), tl.float32)
    up = tl.zeros((BLOCK_OUTPUTS, BLOCK_ROWS), tl.float32)
    for start in range(0, SPAN, BLOCK_INPUTS):
        inputs = start + tl.arange(0, BLOCK_INPUTS)
        inside = (inputs < INPUTS - first) | (INPUTS % SPAN == 0)
        block = tl.load(x + inputs[:, None], inside[:, None] & (rows[None, :] < ROWS), 0)
        own = weights + inputs[None, :]
        total = tl.dot(tl.load(own, inside[None, :], 0, eviction_policy="evict_first"), block, total)
        if GATED:
            own += OUTPUTS * INPUTS
            up = tl.dot(tl.load(own, inside[None, :], 0, eviction_policy="evict_first"), block, up)
    _let_next_start(OVERLAP)
    if GATED:
        total = total * tl.sigmoid(total) * up
    at = (tl.program_id(1) * ROWS + rows[None, :]) * OUTPUTS + outputs[:, None]
    tl.store(out + at, total, (rows[None, :] < ROWS) & (outputs[:, None] < OUTPUTS))


@triton.jit
def _store_normed(x, factors, residual, normed, inside, EPSILON: tl.constexpr, WIDTH: tl.constexpr):
    tl.store(residual, x, inside)
    tl.store(normed, x * tl.rsqrt(tl.sum(x * x) / WIDTH + EPSILON) * factors, inside)


@triton.jit
def add_and_norm(
    residual, parts, weight, normed,
    ROWS: tl.constexpr, SPLITS: tl.constexpr, EPSILON: tl.constexpr, WIDTH: tl.constexpr,
    OVERLAP: tl.constexpr,
):  # fmt: skip
    _let_next_start(OVERLAP)
    columns = tl.arange(0, triton.next_power_of_2(WIDTH))
    at, inside = tl.program_id(0) * WIDTH + columns, columns < WIDTH
    factors = tl.load(weight + columns, inside, 0).to(tl.float32)
    _wait_for_last(OVERLAP)
    x = tl.load(residual + at, inside, 0) + _summed(parts + at, inside, ROWS * WIDTH, SPLITS)
    _store_normed(x, factors, residual + at, normed + at, inside, EPSILON, WIDTH)


@triton.jit
def find_largest(
    logits, largest, places, steps, VOCABULARY: tl.constexpr, BLOCK: tl.constexpr, OVERLAP: tl.constexpr
):
    """In each block of each row. As a step's first kernel, it also counts the step."""
    _let_next_start(OVERLAP)
    row, columns = tl.program_id(0).to(tl.int64), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    _wait_for_last(OVERLAP)
    x = tl.load(logits + row * VOCABULARY + columns, columns < VOCABULARY, -float("inf"))
    value, place = tl.max(x, 0, return_indices=True)
    at = row * tl.num_programs(1) + tl.program_id(1)
    tl.store(largest + at, value)
    tl.store(places + at, tl.program_id(1) * BLOCK + place)
    if at == 0:
        tl.store(steps, tl.load(steps) + 1)


@triton.jit
def choose_and_embed(
    largest, places, steps, tokens, tokens_apart, embedding, residual, weight, normed,
    BLOCKS: tl.constexpr, STRIDE: tl.constexpr, VOCABULARY: tl.constexpr,
    EPSILON: tl.constexpr, WIDTH: tl.constexpr, OVERLAP: tl.constexpr,
):  # fmt: skip
    _let_next_start(OVERLAP)
    row, blocks = tl.program_id(0).to(tl.int64), tl.arange(0, triton.next_power_of_2(BLOCKS))
    columns = tl.arange(0, triton.next_power_of_2(WIDTH))
    at, inside = row * WIDTH + columns, columns < WIDTH
    factors = tl.load(weight + columns, inside, 0).to(tl.float32)
    _wait_for_last(OVERLAP)
    best = tl.argmax(tl.load(largest + row * BLOCKS + blocks, blocks < BLOCKS, -float("inf")), 0)
    token = (tl.load(places + row * BLOCKS + best) + tl.load(steps) * STRIDE) % VOCABULARY
    tl.store(tokens + row * tokens_apart, token)
    x = tl.load(embedding + token * WIDTH + columns, inside, 0).to(tl.float32)
    _store_normed(x, factors, residual + at, normed + at, inside, EPSILON, WIDTH)


@triton.jit(do_not_specialize=["ahead"])
def attend(
    qkv, rotation, keys, values, out, log_totals, ahead,
    ROWS: tl.constexpr, QKV_SPLITS: tl.constexpr, KV_HEADS: tl.constexpr, GROUP: tl.constexpr,
    WIDTH: tl.constexpr, LENGTH: tl.constexpr, SPAN: tl.constexpr, BLOCK: tl.constexpr, OVERLAP: tl.constexpr,
):  # fmt: skip
    """The heads of one group, over `SPAN` of the cached tokens. The first split adds the new token too."""
    _let_next_start(OVERLAP)
    owner, split = tl.program_id(0).to(tl.int64), tl.program_id(1)
    row, kv_head, first = owner // KV_HEADS, owner % KV_HEADS, split * SPAN
    keys += owner * LENGTH * WIDTH
    values += owner * LENGTH * WIDTH
    if OVERLAP:
        sixteens = 16 * tl.arange(0, 128)
        counts = tl.minimum(tl.minimum(ahead, LENGTH - first) - sixteens, 16) * WIDTH
        _prefetch(keys + (first + sixteens) * WIDTH, counts)
        _prefetch(values + (first + sixteens) * WIDTH, counts)
    heads = tl.arange(0, max(triton.next_power_of_2(GROUP), 16))[:, None]
    columns = tl.arange(0, max(triton.next_power_of_2(WIDTH), 16))[None, :]
    is_column, opposite = columns < WIDTH, (columns + WIDTH // 2) % WIDTH
    cosines = tl.load(rotation + columns % (WIDTH // 2))
    sines = tl.load(rotation + WIDTH // 2 + columns % (WIDTH // 2)) * tl.where(columns < WIDTH // 2, -1, 1)
    _wait_for_last(OVERLAP)

    apart: tl.constexpr = ROWS * (GROUP + 2) * KV_HEADS * WIDTH
    qkv += row * (GROUP + 2) * KV_HEADS * WIDTH
    own, is_query = qkv + (kv_head * GROUP + heads) * WIDTH, (heads < GROUP) & is_column
    query = _summed(own + columns, is_query, apart, QKV_SPLITS) * cosines
    query += _summed(own + opposite, is_query, apart, QKV_SPLITS) * sines
    new = qkv + (KV_HEADS * GROUP + kv_head) * WIDTH
    key = _summed(new + columns, is_column, apart, QKV_SPLITS) * cosines
    key += _summed(new + opposite, is_column, apart, QKV_SPLITS) * sines
    value = _summed(new + KV_HEADS * WIDTH + columns, is_column, apart, QKV_SPLITS)
    tl.store(keys + (LENGTH - 1) * WIDTH + columns, key, is_column & (split == 0))
    tl.store(values + (LENGTH - 1) * WIDTH + columns, value, is_column & (split == 0))

    query *= WIDTH**-0.5
    largest = tl.sum(query * key, 1)
    total = tl.where(split == 0, 1.0, tl.zeros_like(largest))
    weighted = total[:, None] * value
    largest = tl.where(split == 0, largest, -float("inf"))
    query = query.to(keys.dtype.element_ty)
    for start in range(0, SPAN, BLOCK):
        tokens = first + start + tl.arange(0, BLOCK)
        at, inside = tokens[:, None] * WIDTH + columns, (tokens[:, None] < LENGTH - 1) & is_column
        scores = tl.dot(query, tl.trans(tl.load(keys + at, inside, 0)), input_precision="ieee")
        scores = tl.where(tokens[None, :] < LENGTH - 1, scores, -float("inf"))
        new_largest = tl.maximum(largest, tl.max(scores, 1))
        fade, shares = tl.exp(largest - new_largest), tl.exp(scores - new_largest[:, None])
        block = tl.load(values + at, inside, 0)
        weighted = tl.dot(shares.to(block.dtype), block, weighted * fade[:, None], input_precision="ieee")
        total, largest = total * fade + tl.sum(shares, 1), new_largest
    places = (owner * GROUP + heads) * tl.num_programs(1) + split
    tl.store(out + places * WIDTH + columns, weighted / total[:, None], is_query)
    tl.store(log_totals + places, (largest + tl.log(total))[:, None], heads < GROUP)


@triton.jit
def join_splits(parts, log_totals, out, SPLITS: tl.constexpr, WIDTH: tl.constexpr, OVERLAP: tl.constexpr):
    """Of one head's attention."""
    _let_next_start(OVERLAP)
    head, splits = tl.program_id(0), tl.arange(0, triton.next_power_of_2(SPLITS))
    columns = tl.arange(0, triton.next_power_of_2(WIDTH))
    _wait_for_last(OVERLAP)
    logs = tl.load(log_totals + head * SPLITS + splits, splits < SPLITS, -float("inf"))
    at = (head * SPLITS + splits[:, None]) * WIDTH + columns[None, :]
    blocks = tl.load(parts + at, (splits[:, None] < SPLITS) & (columns[None, :] < WIDTH), 0)
    shares = tl.exp(logs - tl.max(logs))
    tl.store(
        out + head * WIDTH + columns, tl.sum(blocks * shares[:, None], 0) / tl.sum(shares), columns < WIDTH
    )
