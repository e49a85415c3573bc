// A stage for OpenMP. A thread marches a strip through the rows, in vector loops over lines that stay in cache.

// `omp simd` would make GCC keep each State in memory.
#ifdef __clang__
#define VECTOR_LOOP(lane, from, to) PRAGMA(clang loop vectorize(assume_safety)) for (int lane = from; lane < (to); lane++)
#else
#define VECTOR_LOOP(lane, from, to) PRAGMA(GCC ivdep) for (int lane = from; lane < (to); lane++)
#endif

typedef struct { real of[FIELDS][TILE_CELLS]; } Line;

FUNCTION void put(Line *line, int lane, State q) { EACH_FIELD(f) line->of[f][lane] = q.of[f]; }

FUNCTION State get(const Line *line, int lane) {
    State q;
    EACH_FIELD(f) q.of[f] = line->of[f][lane];
    return q;
}

// Past an end a lane repeats the end cell, which gives that cell no slope.
static void read_line(Line *line, const real *source, int first_cell, int row, int rows, int walled) {
    const int from = first_cell < 0 ? 2 : 0, to = CELLS - first_cell < TILE_CELLS ? CELLS - first_cell : TILE_CELLS;
    const i64 start = AT(stored_row(row, rows, walled), first_cell);
    VECTOR_LOOP(lane, from, to) put(line, lane, primitive(load(source + (start + lane))));
    for (int lane = 0; lane < from; lane++) put(line, lane, get(line, from));
    for (int lane = to; lane < TILE_CELLS; lane++) put(line, lane, get(line, to - 1));
    if (walled && is_outside(row, rows))
        for (int lane = 0; lane < TILE_CELLS; lane++) put(line, lane, mirrored(get(line, lane), AROUND));
}

// `shift` is 1 along a line. Were it known, GCC would carry values from lane to lane, and not vectorise.
static __attribute__((noinline)) void reconstruct_line(
    Line *lows, Line *highs, const Line *before, const Line *here, const Line *after, int shift) {
    VECTOR_LOOP(lane, 2 - shift, TILE_CELLS - 2 + shift) {
        const Faces faces = reconstruct(get(before, lane - shift), get(here, lane), get(after, lane + shift));
        put(lows, lane, faces.low), put(highs, lane, faces.high);
    }
}

static void fluxes_around(Line *fluxes, const Line *highs, const Line *lows) {
    VECTOR_LOOP(lane, 2, TILE_CELLS - 2) put(fluxes, lane, flux(get(highs, lane), get(lows, lane), AROUND));
}

// Through the face below each lane.
static void fluxes_along(Line *fluxes, const Line *here, int first_cell) {
    Line lows, highs;
    reconstruct_line(&lows, &highs, here, here, here, 1);
    const int end = CELLS - first_cell;
    if (first_cell < 0) put(&highs, 1, injector(get(&lows, 2)));
    if (end < TILE_CELLS - 1) put(&lows, end, exhaust(get(&highs, end - 1)));
    VECTOR_LOOP(lane, 2, TILE_CELLS - 1) put(fluxes, lane, flux(get(&highs, lane - 1), get(&lows, lane), ALONG));
}

// Returns the tile's highest signal speed.
FUNCTION int march(const real *source, real *target, Tile tile, int rows, int walled, real step_s, int is_second) {
    Line centres[4], highs[2], around[2], lows, along;  // rings, indexed by row
    const real weight_s = is_second ? R(0.5) * step_s : step_s;
    const int own = CELLS - tile.first_cell < TILE_CELLS - 2 ? CELLS - tile.first_cell - 2 : TILE_CELLS - 4;
    int speed = 0;
    for (int row = tile.first_row - 4; row < tile.end_row; row++) {
        Line *here = &centres[row & 3], *next = &centres[(row + 1) & 3], *after = &centres[(row + 2) & 3];
        const Line *inflow = &around[(row + 1) & 1], *outflow = &around[row & 1];
        read_line(after, source, tile.first_cell, row + 2, rows, walled);
        if (row >= tile.first_row - 2) reconstruct_line(&lows, &highs[(row + 1) & 1], here, next, after, 0);
        if (row >= tile.first_row - 1) fluxes_around(&around[row & 1], &highs[row & 1], &lows);
        if (row < tile.first_row) continue;
        fluxes_along(&along, here, tile.first_cell);

        const real *from = source + AT(row, tile.first_cell + 2);
        real *to = target + AT(row, tile.first_cell + 2);
        int burns = 0;
        VECTOR_LOOP(cell, 0, own) {
            State q = load(from + cell);
            if (is_second) q = mean(load(to + cell), q);
            q = moved(q, get(inflow, cell + 2), get(outflow, cell + 2), weight_s * R(1 / ROW_M));
            q = moved(q, get(&along, cell + 2), get(&along, cell + 3), weight_s * R(1 / CELL_M));
            if (is_second) q = without_traces(q), burns |= is_burning(q);
            store(to + cell, q);
        }
        if (!is_second) continue;
        for (int cell = 0; burns && cell < own; cell++)  // few lines hold any of the flame
            if (is_burning(load(to + cell))) store(to + cell, reacted(load(to + cell), step_s));
        VECTOR_LOOP(cell, 0, own) {
            const int cell_speed = signal_speed(load(to + cell));
            speed = cell_speed > speed ? cell_speed : speed;
        }
    }
    return speed;
}

#define STAGE_KERNEL(name, is_second)                                                                     \
    KERNEL name(STAGE_PARAMETERS) {                                                                       \
        const int tiles = STRIPS * ((count + tile_rows - 1) / tile_rows) * (jump ? 2 : 1);                \
        const real step_s = (real)clock[STEP_FS] * R(1e-15);                                              \
        int speed = *fastest;                                                                             \
        PRAGMA(omp parallel for schedule(static) reduction(max : speed))                                  \
        for (int index = 0; index < tiles; index++) {                                                     \
            const Tile tile = tile_at(index, first, count, jump, tile_rows);                              \
            const int tile_speed = march(source, target, tile, rows, walled, step_s, is_second);          \
            speed = tile_speed > speed ? tile_speed : speed;                                              \
        }                                                                                                 \
        *fastest = speed;                                                                                 \
    }
STAGE_KERNEL(first_stage, 0)
STAGE_KERNEL(second_stage, 1)
