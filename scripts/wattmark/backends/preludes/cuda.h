// CUDA and HIP.
typedef REAL real;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;

#define KERNEL extern "C" __global__ void
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define RESTRICT __restrict__
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define UNROLL _Pragma("unroll")

#define HAS_GROUPS 1
#define LOCAL __shared__
#define BARRIER() __syncthreads()
#define LOCAL_ID ((int)threadIdx.x)
#define GROUP_ID ((int)blockIdx.x)
#define GROUP_SIZE ((int)blockDim.x)
#define GROUP_COUNT ((int)gridDim.x)
#define GLOBAL_ID ((i64)blockIdx.x * blockDim.x + threadIdx.x)

#define FOR_EACH(item, count) const i64 item = GLOBAL_ID; if (item < (count))
#define FOR_EACH_SIMD FOR_EACH
#define SIMD_SUM(...) _Pragma("unroll 8")

#define ATOMIC_ADD(address, amount) atomicAdd(address, amount)
#define ATOMIC_MAX(address, value) atomicMax(address, value)
#define FAST_EXP2 exp2f
#define FAST_SIN __sinf
#define FAST_COS __cosf
#define MATH(name) name
