/* Shared memory, and the PTX instructions that CUDA C has no function for. The tests' emulation
 * defines the first half itself. */
#ifndef QCC_RUNTIME_CUDA_PTX_CUH
#define QCC_RUNTIME_CUDA_PTX_CUH

#include <cuda_runtime.h>
#include <stdint.h>

#define QCC_DEVICE static __device__ __forceinline__

#ifdef __CUDACC__

template <class T> using QccSame = T;
/* As in QCC_SHARED(float[256], partial). */
#define QCC_SHARED(T, name) __shared__ QccSame<T> name

QCC_DEVICE uint8_t *qcc_dynamic_shared() {
    extern __shared__ __align__(128) uint8_t qcc_dynamic_bytes[];
    return qcc_dynamic_bytes;
}

/* Defining it lower builds an earlier card's code, even one that the toolkit has dropped. */
#ifndef QCC_ARCH
#ifdef __CUDA_ARCH__
#define QCC_ARCH (__CUDA_ARCH__ / 10)
#else
#define QCC_ARCH 0
#endif
#endif

/* The compute capability that this code is for, as in 75. */
QCC_DEVICE constexpr int qcc_arch() {
    return QCC_ARCH;
}

/* An instruction that earlier cards lack, where it must not be reached. */
#define QCC_PTX_FROM(arch, ...)                                                                    \
    if constexpr (QCC_ARCH >= (arch))                                                              \
        asm volatile(__VA_ARGS__);                                                                 \
    else                                                                                           \
        __trap()

QCC_DEVICE uint32_t qcc_shared_address(const void *pointer) {
    return (uint32_t)__cvta_generic_to_shared(pointer);
}

/* In all products the bytes of `a` are unsigned and those of `b` signed, and sums wrap. */
QCC_DEVICE int32_t qcc_dp4a(uint32_t a, uint32_t b, int32_t c) {
    asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
    return c;
}

QCC_DEVICE void qcc_ptx_mma_m16n8k32(int32_t (&c)[4], const uint32_t (&a)[4], uint32_t b0,
                                     uint32_t b1) {
    QCC_PTX_FROM(80, "mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32"
                     " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

QCC_DEVICE void qcc_ptx_mma_m8n8k16(int32_t &c0, int32_t &c1, uint32_t a, uint32_t b) {
    QCC_PTX_FROM(75,
                 "mma.sync.aligned.m8n8k16.row.col.s32.u8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+r"(c0), "+r"(c1)
                 : "r"(a), "r"(b));
}

/* Lanes 8i to 8i + 7 give the 16-byte rows of tile i. A lane gets word lane % 4 of row lane / 4. */
QCC_DEVICE void qcc_ptx_ldmatrix_x4(uint32_t (&tiles)[4], const void *row) {
    QCC_PTX_FROM(75, "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(tiles[0]), "=r"(tiles[1]), "=r"(tiles[2]), "=r"(tiles[3])
                 : "r"(qcc_shared_address(row))
                 : "memory");
}

/* Two integers clamped to 0..255 in the low bytes, and above them the low half of `rest`. */
QCC_DEVICE uint32_t qcc_ptx_cvt_pack(int32_t high, int32_t low, uint32_t rest) {
    uint32_t bytes = 0;
    QCC_PTX_FROM(72, "cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;"
                 : "=r"(bytes)
                 : "r"(high), "r"(low), "r"(rest));
    return bytes;
}

/* 4, 8 or 16 aligned bytes, kept in the first-level cache too. */
template <int BYTES> QCC_DEVICE void qcc_ptx_cp_async_cached(void *to, const void *from) {
    QCC_PTX_FROM(80, "cp.async.ca.shared.global [%0], [%1], %2;"
                 :
                 : "r"(qcc_shared_address(to)), "l"(__cvta_generic_to_global(from)), "n"(BYTES)
                 : "memory");
}

QCC_DEVICE void qcc_ptx_cp_async(void *to, const void *from) {
    QCC_PTX_FROM(80, "cp.async.cg.shared.global [%0], [%1], 16;"
                 :
                 : "r"(qcc_shared_address(to)), "l"(__cvta_generic_to_global(from))
                 : "memory");
}

QCC_DEVICE void qcc_ptx_commit_group() {
    QCC_PTX_FROM(80, "cp.async.commit_group;" : : : "memory");
}

template <int PENDING> QCC_DEVICE void qcc_ptx_wait_group() {
    QCC_PTX_FROM(80, "cp.async.wait_group %0;" : : "n"(PENDING) : "memory");
}

#endif

/* Four integers clamped to 0..255, the first in the lowest byte. */
QCC_DEVICE uint32_t qcc_pack_bytes(const int32_t *x) {
    if (qcc_arch() >= 72)
        return qcc_ptx_cvt_pack(x[1], x[0], qcc_ptx_cvt_pack(x[3], x[2], 0));
    uint32_t bytes = 0;
#pragma unroll
    for (int i = 0; i < 4; i++)
        bytes |= (uint32_t)min(max(x[i], 0), 255) << 8 * i;
    return bytes;
}

/* Adds 16 x 32 bytes times 32 x 8 bytes to a warp's sums. With g = lane / 4 and t = lane % 4:
 *   a[i]    is row g + 8 * (i % 2) at depth 16 * (i / 2) + 4 * t and the next three;
 *   b0, b1  are column g at depths 4 * t and 16 + 4 * t and the next three;
 *   c[i]    is row g + 8 * (i / 2), column 2 * t + i % 2. */
QCC_DEVICE void qcc_mma(int32_t (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
    if (qcc_arch() >= 80) {
        qcc_ptx_mma_m16n8k32(c, a, b0, b1);
        return;
    }
    qcc_ptx_mma_m8n8k16(c[0], c[1], a[0], b0);
    qcc_ptx_mma_m8n8k16(c[2], c[3], a[1], b0);
    qcc_ptx_mma_m8n8k16(c[0], c[1], a[2], b1);
    qcc_ptx_mma_m8n8k16(c[2], c[3], a[3], b1);
}

#endif
