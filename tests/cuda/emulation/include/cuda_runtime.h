/* CUDA C as plain C++, for the emulation. Like nvcc, the build includes this in each .cu file. */
#ifndef QCC_EMULATED_CUDA_RUNTIME_H
#define QCC_EMULATED_CUDA_RUNTIME_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus

#include <math.h>
#include <stdint.h>
#include <string.h>

#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline __attribute__((always_inline))

#define EMULATED_VECTORS(name, T)                                                                  \
    struct alignas(2 * sizeof(T)) name##2 {                                                        \
        T x, y;                                                                                    \
    };                                                                                             \
    struct alignas(4 * sizeof(T)) name##4 {                                                        \
        T x, y, z, w;                                                                              \
    };
EMULATED_VECTORS(uchar, unsigned char)
EMULATED_VECTORS(int, int)
EMULATED_VECTORS(uint, unsigned)
EMULATED_VECTORS(float, float)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {
    }
};

extern dim3 threadIdx, blockIdx, blockDim, gridDim;

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
    void *attrs;
    unsigned numAttrs;
};

namespace emulation {

enum Shuffle { AT, UP, DOWN, XOR };
struct Votes {
    int yes, all;
};

void check_argument(const void *argument, size_t bytes);
cudaError_t launch(const cudaLaunchConfig_t &config, const void *kernel, void (*call)(const void *),
                   const void *closure, size_t bytes);
Votes barrier(int line, bool vote);
unsigned ballot(unsigned mask, bool vote);
uint64_t shuffle(unsigned mask, Shuffle kind, uint64_t bits, int operand, int width);
void *static_shared(const void *declaration, size_t bytes, size_t alignment);

template <class T> T shuffle_value(unsigned mask, Shuffle kind, T value, int operand, int width) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = shuffle(mask, kind, bits, operand, width);
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Padding may hold stale addresses. Some versions of gcc clear the wrong bytes after an array of
 * structs, which the gap shows; such an argument cannot be checked. */
template <class T> void check_argument(const T &argument) {
#if __has_builtin(__builtin_clear_padding)
    struct {
        T argument;
        alignas(8) char gap;
    } copy;
    memset((void *)&copy, -1, sizeof copy);
    memcpy((void *)&copy.argument, &argument, sizeof argument);
    __builtin_clear_padding(&copy);
    if (!((const char *)&copy)[sizeof copy - 1])
        check_argument(&copy.argument, sizeof argument);
#endif
}

template <class T> struct Same { using Type = T; };

inline bool all(Votes votes) {
    return votes.yes == votes.all;
}

} // namespace emulation

template <class... Params>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Params...),
                               typename emulation::Same<Params>::Type... arguments) {
    static_assert((sizeof(Params) + ... + 0) <= 4096, "a kernel's arguments are at most 4 KiB");
    (emulation::check_argument(arguments), ...);
    auto closure = [=] { kernel(arguments...); };
    return emulation::launch(
        *config, (const void *)kernel, [](const void *c) { (*(const decltype(closure) *)c)(); },
        &closure, sizeof closure);
}

template <class... Params>
cudaError_t cudaFuncSetAttribute(void (*kernel)(Params...), cudaFuncAttribute which, int value) {
    return cudaFuncSetAttribute((const void *)kernel, which, value);
}

template <class... Params>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, void (*kernel)(Params...)) {
    return cudaFuncGetAttributes(attributes, (const void *)kernel);
}

template <class T> cudaError_t cudaMalloc(T **pointer, size_t bytes) {
    return cudaMalloc((void **)pointer, bytes);
}

#define __syncthreads() ((void)emulation::barrier(__LINE__, false))
#define __syncthreads_count(vote) (emulation::barrier(__LINE__, vote).yes)
#define __syncthreads_or(vote) (__syncthreads_count(vote) > 0)
#define __syncthreads_and(vote) emulation::all(emulation::barrier(__LINE__, vote))
#define __ballot_sync(mask, vote) emulation::ballot(mask, vote)
#define __any_sync(mask, vote) (emulation::ballot(mask, vote) != 0)
#define __all_sync(mask, vote) (emulation::ballot(mask, !(vote)) == 0)

inline void __syncwarp(unsigned mask = ~0U) {
    emulation::ballot(mask, false);
}

#define EMULATED_SHUFFLE(name, kind)                                                               \
    template <class T> T name(unsigned mask, T value, int operand, int width = 32) {               \
        return emulation::shuffle_value(mask, emulation::kind, value, operand, width);             \
    }
EMULATED_SHUFFLE(__shfl_sync, AT)
EMULATED_SHUFFLE(__shfl_up_sync, UP)
EMULATED_SHUFFLE(__shfl_down_sync, DOWN)
EMULATED_SHUFFLE(__shfl_xor_sync, XOR)

template <class T> T min(T a, T b) {
    return b < a ? b : a;
}

template <class T> T max(T a, T b) {
    return b > a ? b : a;
}

/* Threads change only at barriers and at the operations of a warp, so these need no lock. */
#define EMULATED_ATOMIC(name, formula)                                                             \
    template <class T> T name(T *at, typename emulation::Same<T>::Type value) {                    \
        T old = *at;                                                                               \
        *at = formula;                                                                             \
        return old;                                                                                \
    }
EMULATED_ATOMIC(atomicAdd, old + value)
EMULATED_ATOMIC(atomicMin, min(old, value))
EMULATED_ATOMIC(atomicMax, max(old, value))
EMULATED_ATOMIC(atomicOr, old | value)
EMULATED_ATOMIC(atomicExch, value)

template <class T>
T atomicCAS(T *at, typename emulation::Same<T>::Type expected,
            typename emulation::Same<T>::Type value) {
    return atomicExch(at, *at == expected ? value : *at);
}

template <class T> T __ldg(const T *at) {
    return *at;
}

inline int __popc(unsigned x) {
    return __builtin_popcount(x);
}

inline int __ffs(int x) {
    return __builtin_ffs(x);
}

inline unsigned __umulhi(unsigned a, unsigned b) {
    return (unsigned)((uint64_t)a * b >> 32);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
    uint64_t bytes = (uint64_t)high << 32 | low;
    unsigned result = 0;
    for (int i = 0; i < 4; i++)
        result |= (unsigned)(bytes >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}

inline unsigned __vmaxu4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (unsigned byte = 0xff; byte; byte <<= 8)
        result |= max(a & byte, b & byte);
    return result;
}

inline int __dp4a(int a, int b, int c) {
    unsigned sum = (unsigned)c;
    for (int shift = 0; shift < 32; shift += 8)
        sum += (unsigned)((int8_t)(a >> shift) * (int8_t)(b >> shift));
    return (int)sum;
}

/* What runtime/cuda/ptx.cuh gives under nvcc; it has the contracts. */

#define QCC_SHARED(T, name)                                                                        \
    static char name##_declaration;                                                                \
    auto &name = *(typename emulation::Same<T>::Type *)emulation::static_shared(                   \
        &name##_declaration, sizeof(T), alignof(T))

uint8_t *qcc_dynamic_shared();
int qcc_arch();
void qcc_ptx_mma_m16n8k32(int32_t (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1);
void qcc_ptx_mma_m8n8k16(int32_t &c0, int32_t &c1, uint32_t a, uint32_t b);
void qcc_ptx_ldmatrix_x4(uint32_t (&tiles)[4], const void *row);
uint32_t qcc_ptx_cvt_pack(int32_t high, int32_t low, uint32_t rest);
void qcc_ptx_commit_group();

namespace emulation {
void start_copy(void *to, const void *from, size_t bytes);
void wait_group(int pending);
} // namespace emulation

inline void qcc_ptx_cp_async(void *to, const void *from) {
    emulation::start_copy(to, from, 16);
}

template <int BYTES> void qcc_ptx_cp_async_cached(void *to, const void *from) {
    static_assert(BYTES == 4 || BYTES == 8 || BYTES == 16, "cp.async has no other sizes");
    emulation::start_copy(to, from, BYTES);
}

template <int PENDING> void qcc_ptx_wait_group() {
    emulation::wait_group(PENDING);
}

inline int32_t qcc_dp4a(uint32_t a, uint32_t b, int32_t c) {
    uint32_t sum = (uint32_t)c;
    for (int shift = 0; shift < 32; shift += 8)
        sum += (uint32_t)((uint8_t)(a >> shift) * (int8_t)(b >> shift));
    return (int32_t)sum;
}

#endif
#endif
