// Sums over all events for each of many points. An item takes one point and a chunk of the events,
// which fills a GPU however few the points are, and keeps an fp32 sum short enough to be accurate.

FUNCTION int chunk_length(i64 first, i64 events) { return events - first < CHUNK ? (int)(events - first) : CHUNK; }

FUNCTION real total(GLOBAL const real *partials, i64 point, i64 points, i64 chunks) {
    real sum = 0;
    for (i64 chunk = 0; chunk < chunks; chunk++) sum += partials[chunk * points + point];
    return sum;
}

#ifdef KDE
// Distances are scaled so that the Gaussian is the cheapest exponential of minus their square.
#ifdef FP64
#define EXPONENTIAL exp
#define STRETCH (0.7071067811865476 / BANDWIDTH)
#else
#define EXPONENTIAL FAST_EXP2
#define STRETCH (0.8493218f / (float)BANDWIDTH)  // the root of half of log2(e)
#endif

KERNEL partial_sums(GLOBAL const real *RESTRICT events, i64 event_count, GLOBAL const real *RESTRICT points,
                    i64 point_count, i64 chunks, GLOBAL real *RESTRICT partials) {
    FOR_EACH(item, point_count * chunks) {
        const i64 first = item / point_count * CHUNK;
        const int length = chunk_length(first, event_count);
        const real point = STRETCH * points[item % point_count];
        real sum = 0;
        SIMD_SUM(sum) for (int event = 0; event < length; event++) {
            const real distance = point - STRETCH * events[first + event];
            sum += EXPONENTIAL(-distance * distance);
        }
        partials[item] = sum;
    }
}

KERNEL finish(GLOBAL const real *partials, i64 point_count, i64 chunks, real scale, GLOBAL real *densities) {
    FOR_EACH(point, point_count) densities[point] = scale * total(partials, point, point_count, chunks);
}
#endif

#ifdef RAYLEIGH
KERNEL partial_sums(GLOBAL const double *RESTRICT times, i64 event_count, GLOBAL const double *RESTRICT frequencies,
                    i64 point_count, i64 chunks, GLOBAL float *RESTRICT partials) {
    FOR_EACH(item, point_count * chunks) {
        const i64 first = item / point_count * CHUNK;
        const int length = chunk_length(first, event_count);
        const double frequency = frequencies[item % point_count];
        float cosines = 0, sines = 0;
        SIMD_SUM(cosines, sines) for (int event = 0; event < length; event++) {
            // Millions of turns would leave fp32 no digits for the part of a turn.
            const double turns = frequency * times[first + event];
            const float angle = (float)(turns - rint(turns)) * 6.28318530718f;
            cosines += FAST_COS(angle);
            sines += FAST_SIN(angle);
        }
        partials[item] = cosines;
        partials[point_count * chunks + item] = sines;
    }
}

KERNEL finish(GLOBAL const float *partials, i64 point_count, i64 chunks, float scale, GLOBAL float *powers) {
    FOR_EACH(point, point_count) {
        const float cosines = total(partials, point, point_count, chunks);
        const float sines = total(partials + point_count * chunks, point, point_count, chunks);
        powers[point] = scale * (cosines * cosines + sines * sines);
    }
}
#endif
