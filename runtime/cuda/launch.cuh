/* Defining and launching kernels. No source uses <<< >>>, so a C++ compiler can read them all. */
#ifndef QCC_RUNTIME_CUDA_LAUNCH_CUH
#define QCC_RUNTIME_CUDA_LAUNCH_CUH

#include "runtime/cuda/kernel.h"

#include <cuda_runtime.h>

/* The fields after the name, designated and in QccKernel's order. */
#define QCC_CUDA_KERNEL(op, ...)                                                                   \
    extern "C" const QccKernel qcc_cuda_kernel_##op = {.name = #op, __VA_ARGS__}

/* For a kernel's argument that is indexed or passed by reference, which would else be copied. */
#if defined __CUDA_ARCH__ && __CUDA_ARCH__ < 700
#define QCC_ARGUMENT const
#else
#define QCC_ARGUMENT const __grid_constant__
#endif

struct QccGrid {
    dim3 blocks, threads;
    size_t shared_bytes; /* dynamic */
};

/* A grid without blocks is no error. */
template <typename... Parameters, typename... Arguments>
void qcc_launch(QccCall *call, void (*kernel)(Parameters...), QccGrid grid,
                const Arguments &...arguments) {
    enum { SHARED_WITHOUT_ASKING = 48 << 10 };
    if (!grid.blocks.x || !grid.blocks.y || !grid.blocks.z)
        return;
    /* A kernel's limit is one for all threads, so it must never be lowered. */
    cudaFuncAttributes attributes;
    if (grid.shared_bytes > SHARED_WITHOUT_ASKING &&
        qcc_cuda_check(call, cudaFuncGetAttributes(&attributes, kernel)) == QCC_OK)
        qcc_cuda_check(call,
                       cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                            qcc_cuda_device(call)->most_shared_bytes -
                                                (int)attributes.sharedSizeBytes));
    cudaLaunchConfig_t config = {grid.blocks, grid.threads, grid.shared_bytes,
                                 qcc_cuda_context(call)->stream};
    qcc_cuda_check(call, cudaLaunchKernelEx(&config, kernel, arguments...));
}

enum { QCC_WARP = 32, QCC_THREADS = 256 };

static inline QccGrid qcc_blocks(int64_t count, int threads = QCC_THREADS) {
    return {dim3((unsigned)count), dim3((unsigned)threads)};
}

/* A thread for each item. qcc_item tells up to 2^32 - QCC_THREADS of them apart. */
static inline QccGrid qcc_grid(int64_t items) {
    return qcc_blocks(qcc_ceil_div(items, QCC_THREADS));
}

static __device__ __forceinline__ unsigned qcc_item() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

/* Makes the run fail once it is done, unless an earlier step has. Until then later kernels go on,
 * with whatever this one left unwritten. */
static __device__ __forceinline__ void qcc_out_of_range(QccCudaReport report, int64_t value,
                                                        int64_t extent) {
    if (atomicCAS(&report.findings->failed_step, 0, report.step) == 0) {
        report.findings->value = value;
        report.findings->extent = extent;
    }
}

/* Divides numbers up to INT32_MAX by a multiplication and a shift. */
struct QccDivisor {
    unsigned value, multiplier, shift;

    QccDivisor() = default;
    /* A divisor of 0 acts as 1. */
    explicit QccDivisor(int64_t divisor) : value((unsigned)qcc_max(divisor, 1)), shift(0) {
        while ((uint64_t)1 << shift < value)
            shift++;
        multiplier = (unsigned)(((((uint64_t)1 << shift) - value) << 32) / value + 1);
    }
};

static __device__ __forceinline__ unsigned operator/(unsigned n, const QccDivisor &d) {
    return (__umulhi(n, d.multiplier) + n) >> d.shift;
}

static __device__ __forceinline__ unsigned operator%(unsigned n, const QccDivisor &d) {
    return n - n / d * d.value;
}

#endif
