// Reciprocals and square roots, of numbers that are neither tiny nor infinite.
//
// A GPU's own division spends most of its time on the last bit and on special cases. These refine the
// hardware's 20-bit guess once, to third order, which is right to a unit or two in the last place.
#define R(number) ((real)(number))

#if defined(__CUDA_ARCH__) && defined(FP64)
#define REFINES
FUNCTION real guess_reciprocal(real x) { real y; asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x)); return y; }
FUNCTION real guess_inverse_root(real x) { real y; asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x)); return y; }
#elif defined(__HIP_DEVICE_COMPILE__) && defined(FP64)
#define REFINES
#define guess_reciprocal __builtin_amdgcn_rcp
#define guess_inverse_root __builtin_amdgcn_rsq
#endif

#ifdef REFINES
FUNCTION real reciprocal(real x) {
    const real y = guess_reciprocal(x), error = 1 - x * y;
    return y * (error * error + error) + y;
}
FUNCTION real inverse_root(real x) {
    const real y = guess_inverse_root(x), error = 1 - x * y * y;
    return y * error * (R(0.375) * error + R(0.5)) + y;
}
#elif defined(__CUDA_ARCH__)  // in fp32 the guess is as good
FUNCTION real reciprocal(real x) { real y; asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x)); return y; }
FUNCTION real inverse_root(real x) { real y; asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x)); return y; }
#elif defined(__HIP_DEVICE_COMPILE__)
#define reciprocal __builtin_amdgcn_rcpf
#define inverse_root __builtin_amdgcn_rsqf
#else
#define DIVIDES
#endif

#ifdef DIVIDES
FUNCTION real reciprocal(real x) { return 1 / x; }
FUNCTION real ratio(real a, real b) { return a / b; }
FUNCTION real root_of_ratio(real a, real b) { return MATH(sqrt)(a / b); }
#else
FUNCTION real ratio(real a, real b) { return a * reciprocal(b); }
FUNCTION real root_of_ratio(real a, real b) { return a * inverse_root(a * b); }
#endif

FUNCTION real smaller(real a, real b) { return a < b ? a : b; }
FUNCTION real larger(real a, real b) { return a > b ? a : b; }
