#include <math.h>
#include <stdint.h>
typedef REAL real;
typedef uint32_t u32;
typedef int64_t i64;
typedef uint64_t u64;

#define KERNEL void
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL
#define RESTRICT restrict
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define UNROLL _Pragma("GCC unroll 16")

#define HAS_GROUPS 0
#define PRAGMA(...) _Pragma(#__VA_ARGS__)
// A static schedule leaves each thread the pages that it touched first.
#define FOR_EACH(item, count) PRAGMA(omp parallel for schedule(static)) for (i64 item = 0; item < (count); item++)
#define FOR_EACH_SIMD(item, count) PRAGMA(omp parallel for simd schedule(static)) for (i64 item = 0; item < (count); item++)
#define SIMD_SUM(...) PRAGMA(omp simd reduction(+ : __VA_ARGS__))

#define ATOMIC_ADD(address, amount) __atomic_fetch_add(address, amount, __ATOMIC_RELAXED)

// glibc declares its vector functions only under -ffast-math, which would also reorder our arithmetic.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
__attribute__((simd("notinbranch"))) float expf(float), sinf(float);
__attribute__((simd("notinbranch"))) double exp(double);
#endif
#define FAST_EXP2(power) expf((power) * 0.69314718056f)
#define FAST_SIN sinf
// Given a sine and a cosine of one angle, GCC calls sincosf, which it cannot vectorise.
#define FAST_COS(angle) sinf((angle) + 1.57079632679f)
#ifdef FP64
#define MATH(name) name
#else
#define MATH(name) name##f
#endif
