// All stride over their range, so that a small grid leaves room for a kernel in the other direction.
#define STRIDE ((i64)GROUP_COUNT * GROUP_SIZE)
#define EACH(i, count) for (i64 i = GLOBAL_ID; i < (count); i += STRIDE)

// Four loads before any store: a link is full only with many requests under way.
KERNEL move(GLOBAL uint4 *RESTRICT target, GLOBAL const uint4 *RESTRICT source, i64 count) {
    const i64 stride = STRIDE;
    i64 i = GLOBAL_ID;
    for (; i + 3 * stride < count; i += 4 * stride) {
        const uint4 a = source[i], b = source[i + stride], c = source[i + 2 * stride], d = source[i + 3 * stride];
        target[i] = a;
        target[i + stride] = b;
        target[i + 2 * stride] = c;
        target[i + 3 * stride] = d;
    }
    for (; i < count; i += stride) target[i] = source[i];
}

// Reads and writes every word, and leaves a count of its passes in the first of each page.
KERNEL stamp(GLOBAL u32 *words, i64 count) {
    EACH(i, count) words[i] += i % PAGE_WORDS == 0;
}

FUNCTION u32 pattern(GLOBAL const u32 *block, u32 salt, i64 i) {
    return block[i % BLOCK_WORDS] + (u32)(i / BLOCK_WORDS) + salt;
}

KERNEL fill(GLOBAL u32 *words, i64 count, GLOBAL const u32 *block, u32 salt) {
    EACH(i, count) words[i] = pattern(block, salt, i);
}

KERNEL erase(GLOBAL u32 *words, i64 count) {
    EACH(i, count) words[i] = 0;
}

KERNEL count_wrong(GLOBAL const u32 *words, i64 count, GLOBAL const u32 *block, u32 salt, u32 stamps, GLOBAL u32 *total) {
    u32 wrong = 0;
    EACH(i, count) wrong += words[i] != pattern(block, salt, i) + (i % PAGE_WORDS == 0 ? stamps : 0);
    if (wrong) ATOMIC_ADD(total, wrong);
}
