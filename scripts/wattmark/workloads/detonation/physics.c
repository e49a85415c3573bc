// The arithmetic of one cell and one face, for every back end. SI units; problem.py defines the constants.
#include "roots.c"

// Conserved: density, momentum around and along, energy without the fuel's, density of unburnt mixture.
// Primitive: density, velocity around and along, pressure, unburnt share.
enum { DENSITY, AROUND, ALONG, ENERGY, UNBURNT, FIELDS, PRESSURE = ENERGY };
typedef struct { real of[FIELDS]; } State;
#define EACH_FIELD(f) UNROLL for (int f = 0; f < FIELDS; f++)

FUNCTION State primitive(State q) {
    const real volume = reciprocal(q.of[DENSITY]);
    const real u = q.of[AROUND] * volume, v = q.of[ALONG] * volume;
    const real p = R(GAMMA - 1) * (q.of[ENERGY] - R(0.5) * (q.of[AROUND] * u + q.of[ALONG] * v));
    const State w = {{q.of[DENSITY], u, v, p, q.of[UNBURNT] * volume}};
    return w;
}

FUNCTION real sound_speed(State w) { return root_of_ratio(R(GAMMA) * w.of[PRESSURE], w.of[DENSITY]); }

FUNCTION State mirrored(State w, int normal) {
    w.of[normal] = -w.of[normal];
    return w;
}

// A cell's values at its two faces, with van Leer's limiter.
typedef struct { State low, high; } Faces;
FUNCTION Faces reconstruct(State before, State w, State after) {
    Faces faces;
    EACH_FIELD(f) {
        const real a = w.of[f] - before.of[f], b = after.of[f] - w.of[f], product = a * b;
        const real unlimited = ratio(product, a + b), half_slope = product > 0 ? unlimited : 0;
        faces.low.of[f] = w.of[f] - half_slope;
        faces.high.of[f] = w.of[f] + half_slope;
    }
    return faces;
}

// HLLC, with Davis's wave speeds. It picks the upwind side first, so that one formula serves all four cases.
FUNCTION State flux(State left, State right, int normal) {
    const real u_left = left.of[normal], c_left = sound_speed(left);
    const real u_right = right.of[normal], c_right = sound_speed(right);
    const real s_left = smaller(u_left - c_left, u_right - c_right);
    const real s_right = larger(u_left + c_left, u_right + c_right);
    const real m_left = left.of[DENSITY] * (s_left - u_left), m_right = right.of[DENSITY] * (s_right - u_right);
    const real jump = right.of[PRESSURE] - left.of[PRESSURE];
    const real contact = ratio(jump + m_left * u_left - m_right * u_right, m_left - m_right);

    State w, through;
    EACH_FIELD(f) w.of[f] = contact >= 0 ? left.of[f] : right.of[f];
    const real s = contact >= 0 ? s_left : s_right, u = w.of[normal], p = w.of[PRESSURE];
    const real u_face = s * contact > 0 ? u : contact;  // supersonic: the face sees the upwind state itself
    const real sweep = s - u, m = w.of[DENSITY] * sweep;
    const real p_face = p + m * (u_face - u), share = ratio(u_face, s - u_face);
    const real squares = w.of[AROUND] * w.of[AROUND] + w.of[ALONG] * w.of[ALONG];
    const real swept_energy = sweep * R(1 / (GAMMA - 1)) * p + R(0.5) * m * squares;
    through.of[DENSITY] = m * share;
    through.of[normal] = through.of[DENSITY] * u_face + p_face;
    through.of[AROUND + ALONG - normal] = through.of[DENSITY] * w.of[AROUND + ALONG - normal];
    through.of[ENERGY] = share * (swept_energy - p * u + p_face * s);
    through.of[UNBURNT] = through.of[DENSITY] * w.of[UNBURNT];
    return through;
}

FUNCTION State moved(State q, State in, State out, real step_per_length) {
    EACH_FIELD(f) q.of[f] += step_per_length * (in.of[f] - out.of[f]);
    return q;
}

FUNCTION State mean(State a, State b) {
    EACH_FIELD(f) a.of[f] = R(0.5) * (a.of[f] + b.of[f]);
    return a;
}

FUNCTION State burnt(State q, real density) {
    q.of[ENERGY] += R(HEAT_J_KG) * density;
    q.of[UNBURNT] -= density;
    return q;
}

// Left alone they would decay into subnormal numbers, on which a CPU crawls.
FUNCTION State without_traces(State q) { return burnt(q, q.of[UNBURNT] < R(1e-14) ? q.of[UNBURNT] : 0); }

FUNCTION int is_burning(State q) { return (q.of[UNBURNT] > 0) & (primitive(q).of[PRESSURE] > R(GATE_PA)); }

// Exact at the step's own temperature, so that no rate is too stiff.
FUNCTION State reacted(State q, real step_s) {
    const real coldness = ratio(R(ACTIVATION_K * GAS_J_KG_K) * q.of[DENSITY], primitive(q).of[PRESSURE]);
    const real left = MATH(exp)(-smaller(step_s * R(RATE_PER_S) * MATH(exp)(-coldness), 40));
    return burnt(q, q.of[UNBURNT] * (1 - left));
}

// What limits the time step. In whole m/s, so that every back end and every split takes the same steps.
FUNCTION int signal_speed(State q) {
    const State w = primitive(q);
    const real c = sound_speed(w);
    const real speed = MATH(fabs)(w.of[AROUND]) + c + R(ROW_M / CELL_M) * (MATH(fabs)(w.of[ALONG]) + c);
    return (int)smaller(speed, R(1e6)) + 1;
}

// What lies below the first cell, whose state is `w`.
FUNCTION State injector(State w) {
    if (CLOSED_ENDS || w.of[PRESSURE] >= R(PLENUM_PA)) return mirrored(w, ALONG);
    real mass_flux = R(CHOKED_KG_M2_S);
    if (w.of[PRESSURE] > R(CHOKING_PA)) {
        const real drop = w.of[PRESSURE] * R(1 / PLENUM_PA);
        const real cooling = MATH(exp)(R((GAMMA - 1) / GAMMA) * MATH(log)(drop));
        const real speed = root_of_ratio(R(2 * PLENUM_J_KG) * larger(1 - cooling, R(1e-20)), 1);
        mass_flux = R(THROAT_SHARE * PLENUM_KG_M3) * ratio(drop, cooling) * speed;
    }
    // That flow fills the face at the cell's pressure, with the plenum's total enthalpy.
    const real b = R(GAMMA / (GAMMA - 1)) * w.of[PRESSURE], carried = R(2 * PLENUM_J_KG) * mass_flux;
    const real v = smaller(ratio(carried, b + root_of_ratio(b * b + carried * mass_flux, 1)), R(SONIC_M_S));
    const real p_per_density = R((GAMMA - 1) / GAMMA) * (R(PLENUM_J_KG) - R(0.5) * v * v);
    const real p = larger(w.of[PRESSURE], mass_flux * p_per_density * R(1 / SONIC_M_S));
    const State fresh = {{ratio(p, p_per_density), 0, v, p, 1}};
    return fresh;
}

// What lies above the last cell.
FUNCTION State exhaust(State w) {
    if (CLOSED_ENDS) return mirrored(w, ALONG);
    if (w.of[ALONG] < sound_speed(w)) w.of[PRESSURE] = R(EXHAUST_PA);
    return w;
}
