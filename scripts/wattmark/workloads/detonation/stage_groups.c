// A stage for work groups. Each work item keeps one cell of the strip and marches through the rows, so
// its neighbours around the annulus are in registers, and those along the axis in local memory.

#if defined(__CUDA_ARCH__)
#define BOUNDS __launch_bounds__(TILE_CELLS, RESIDENT_TILES)
#elif defined(__HIP_DEVICE_COMPILE__)
#define BOUNDS __launch_bounds__(TILE_CELLS)
#else
#define BOUNDS __attribute__((reqd_work_group_size(TILE_CELLS, 1, 1)))
#endif
#ifdef __OPENCL_VERSION__
#define IN_LOCAL __local
#else
#define IN_LOCAL
#endif

FUNCTION void put(IN_LOCAL real *line, int lane, State q) { EACH_FIELD(f) line[f * TILE_CELLS + lane] = q.of[f]; }

FUNCTION State get(IN_LOCAL const real *line, int lane) {
    State q;
    EACH_FIELD(f) q.of[f] = line[f * TILE_CELLS + lane];
    return q;
}

FUNCTION State fetch(GLOBAL const real *column, int row, int rows, int walled) {
    return load(column + AT(stored_row(row, rows, walled), 0));
}

FUNCTION State primitive_at(State q, int row, int rows, int walled) {
    return primitive(walled && is_outside(row, rows) ? mirrored(q, AROUND) : q);
}

// Its pointers are not `restrict`, as the kernels' are: Oclgrind cannot run such a function once it is inlined.
FUNCTION void stage(GLOBAL const real *source, GLOBAL real *target, GLOBAL const i64 *clock, GLOBAL u32 *fastest,
                    int rows, int walled, int first, int count, int jump, int tile_rows, int is_second,
                    IN_LOCAL real *lines, IN_LOCAL u32 *tile_speed) {
    IN_LOCAL real *centres = lines, *highs = lines + FIELDS * TILE_CELLS, *fluxes = highs + FIELDS * TILE_CELLS;
    const Tile tile = tile_at(GROUP_ID, first, count, jump, tile_rows);
    const int lane = LOCAL_ID, cell = tile.first_cell + lane;
    const int below = lane > 0 ? lane - 1 : lane, above = lane < TILE_CELLS - 1 ? lane + 1 : lane;
    const int is_mine = lane >= 2 && lane < TILE_CELLS - 2 && cell < CELLS;
    // Past an end a lane repeats the end cell, which gives that cell no slope.
    const int kept = cell < 0 ? 0 : cell < CELLS ? cell : CELLS - 1;
    GLOBAL const real *column = source + kept;
    const real step_s = (real)clock[STEP_FS] * R(1e-15), weight_s = is_second ? R(0.5) * step_s : step_s;
    if (is_second && lane == 0) *tile_speed = 0;

#define PRIMITIVE(row) primitive_at(fetch(column, row, rows, walled), row, rows, walled)
    const State before = PRIMITIVE(tile.first_row - 1);
    State here = PRIMITIVE(tile.first_row), next = PRIMITIVE(tile.first_row + 1);
    const State behind = reconstruct(PRIMITIVE(tile.first_row - 2), before, here).high;
    Faces around = reconstruct(before, here, next);
    State inflow = flux(behind, around.low, AROUND);
    State fetched = fetch(column, tile.first_row + 2, rows, walled);
    int speed = 0;

    for (int row = tile.first_row; row < tile.end_row; row++) {
        // Loads start well before their use: few warps are resident to hide them.
        State q = load(column + AT(row, 0)), old = q;
        if (is_second && is_mine) old = load(target + AT(row, kept));
        put(centres, lane, here);

        const State after = primitive_at(fetched, row + 2, rows, walled), high = around.high;
        around = reconstruct(here, next, after);
        const State outflow = flux(high, around.low, AROUND);
        q = moved(is_second ? mean(old, q) : q, inflow, outflow, weight_s * R(1 / ROW_M));
        inflow = outflow, here = next, next = after;
        if (row + 1 < tile.end_row) fetched = fetch(column, row + 3, rows, walled);
        BARRIER();

        const Faces along = reconstruct(get(centres, below), get(centres, lane), get(centres, above));
        put(highs, lane, along.high);
        BARRIER();

        State left = get(highs, below), right = along.low;
        if (cell == 0) left = injector(right);
        if (cell == CELLS) right = exhaust(left);
        const State from_below = flux(left, right, ALONG);
        put(fluxes, lane, from_below);
        BARRIER();

        if (is_mine) {
            q = moved(q, from_below, get(fluxes, above), weight_s * R(1 / CELL_M));
            if (is_second) {
                q = without_traces(q);
                if (is_burning(q)) q = reacted(q, step_s);
                const int own = signal_speed(q);
                speed = own > speed ? own : speed;
            }
            store(target + AT(row, kept), q);
        }
    }
    if (is_second) ATOMIC_MAX(tile_speed, (u32)speed);
    BARRIER();
    if (is_second && lane == 0) ATOMIC_MAX(fastest, *tile_speed);
}

#define STAGE_KERNEL(name, is_second)                                                                     \
    KERNEL BOUNDS name(STAGE_PARAMETERS) {                                                                \
        LOCAL real lines[3 * FIELDS * TILE_CELLS];                                                        \
        LOCAL u32 tile_speed[1];                                                                          \
        stage(source, target, clock, fastest, rows, walled, first, count, jump, tile_rows, is_second,     \
              lines, tile_speed);                                                                         \
    }
STAGE_KERNEL(first_stage, 0)
STAGE_KERNEL(second_stage, 1)
