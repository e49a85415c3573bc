#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef REAL real;
typedef uint u32;
typedef long i64;
typedef ulong u64;

#define KERNEL __kernel void
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define RESTRICT restrict
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define UNROLL _Pragma("unroll")

#define HAS_GROUPS 1
#define LOCAL __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define LOCAL_ID ((int)get_local_id(0))
#define GROUP_ID ((int)get_group_id(0))
#define GROUP_SIZE ((int)get_local_size(0))
#define GROUP_COUNT ((int)get_num_groups(0))
#define GLOBAL_ID ((i64)get_global_id(0))

#define FOR_EACH(item, count) const i64 item = GLOBAL_ID; if (item < (count))
#define FOR_EACH_SIMD FOR_EACH
#define SIMD_SUM(...) _Pragma("unroll 8")

#define ATOMIC_ADD(address, amount) atomic_add(address, amount)
#define ATOMIC_MAX(address, value) atomic_max(address, value)
#define FAST_EXP2 native_exp2
#define FAST_SIN native_sin
#define FAST_COS native_cos
#define MATH(name) name
