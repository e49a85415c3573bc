// The solver's kernels. A row is a line of CELLS cells from injector to exhaust; rows follow each other
// around the annulus. A row holds its fields one after another, so a halo is one piece of memory.
#include "physics.c"

enum { TIME_FS, STEP_FS, STEPS };  // the clock, in whole femtoseconds: an fp32 sum would stall

#define AT(row, cell) ((i64)(row) * (FIELDS * PITCH) + (cell))

FUNCTION State load(GLOBAL const real *from) {
    State q;
    EACH_FIELD(f) q.of[f] = from[f * PITCH];
    return q;
}

FUNCTION void store(GLOBAL real *to, State q) { EACH_FIELD(f) to[f * PITCH] = q.of[f]; }

// Only an undivided annulus is read past its ends: a subdomain has halos there.
FUNCTION int is_outside(int row, int rows) { return row < 0 || row >= rows; }
FUNCTION int stored_row(int row, int rows, int walled) {
    if (!is_outside(row, rows)) return row;
    return walled ? (row < 0 ? -1 - row : 2 * rows - 1 - row) : (row < 0 ? row + rows : row - rows);
}

// A launch covers `count` rows from `first`, and if `jump` is not 0, as many again that much further on.
// Each tile marches through `tile_rows` of them, in a strip of TILE_CELLS with two spare cells at each end.
#define STRIPS ((CELLS + TILE_CELLS - 5) / (TILE_CELLS - 4))
typedef struct { int first_row, end_row, first_cell; } Tile;
FUNCTION Tile tile_at(int index, int first, int count, int jump, int tile_rows) {
    const int bands = (count + tile_rows - 1) / tile_rows, band = index / STRIPS;
    const int start = first + (band < bands ? 0 : jump), row = start + band % bands * tile_rows;
    const int end = row + tile_rows < start + count ? row + tile_rows : start + count;
    const Tile tile = {row, end, index % STRIPS * (TILE_CELLS - 4) - 2};
    return tile;
}

// Heun's method. The first stage takes the state to a prediction; the second takes that back to the state,
// burns, and raises `fastest` to the highest signal speed.
#define STAGE_PARAMETERS                                                                                  \
    GLOBAL const real *RESTRICT source, GLOBAL real *RESTRICT target, GLOBAL const i64 *RESTRICT clock,   \
    GLOBAL u32 *fastest, int rows, int walled, int first, int count, int jump, int tile_rows

#if HAS_GROUPS
#include "stage_groups.c"
#else
#include "stage_vectors.c"
#endif

KERNEL post_speed(GLOBAL u32 *fastest, GLOBAL u32 *posted) {
    FOR_EACH(item, 1) {
        *posted = *fastest;
        *fastest = 0;
    }
}

// After a cycle's first step. It sets the step for the rest, and the clock to the cycle's end.
KERNEL set_step(GLOBAL i64 *clock, GLOBAL const u32 *speeds, int subdomains, int cycle_steps) {
    FOR_EACH(item, 1) {
        i64 speed = 1;
        for (int index = 0; index < subdomains; index++) speed = speeds[index] > speed ? speeds[index] : speed;
        const i64 old_fs = clock[STEP_FS], stable_fs = REACH_FM / speed, longest_fs = old_fs + old_fs / 4;
        clock[STEP_FS] = stable_fs < longest_fs ? stable_fs : longest_fs;
        clock[TIME_FS] += old_fs + (cycle_steps - 1) * clock[STEP_FS];
        clock[STEPS] += cycle_steps;
    }
}

// Into buffers of their own: OpenCL moves a whole buffer to a device that reads any of it.
KERNEL pack(GLOBAL const real *RESTRICT state, GLOBAL real *RESTRICT low, GLOBAL real *RESTRICT high,
            i64 high_start, i64 count) {
    FOR_EACH(item, count) {
        low[item] = state[count + item];
        high[item] = state[high_start + item];
    }
}
