/* The thin layer that the vector loops are written over. Arithmetic that C can spell uses the
 * compiler's vector types; each instruction set supplies the rest:
 *
 *   v_dot4(sum, x, w)    each lane of sum += four u8 of x, each less DOT4_OFFSET, times four i8
 *                        of w (if HAS_DOT4)
 *   v_dot2(sum, x, w)    each lane of sum += two i16 of x times two i16 of w
 *   v_dot1(sum, x, w)    the same for one float, rounded once
 *   v_fma(a, b, c)       a * b + c, rounded once
 *   v_min, v_max         a < b ? a : b and a > b ? a : b, so NaN gives b
 *   v_round(x)           to integers, ties to even; NaN and overflow give INT32_MIN
 *   v_load_u8_as_i32, v_load_u8_as_i16
 *   v_narrow(a, b)       saturates to i16, in an order that only v_narrow_sums need know
 *   v_narrow_sums(a, b, c, d)   a + b and c + d, all from v_narrow, saturated to u8 in order
 *   v_clamp_u8(x, low, high)
 *   v_interleave(a, b, c, d, out)   lane i of out[0..3] = byte i of each of a, b, c and d
 *   v_load_part, v_store_part       only the first so many bytes */
#ifndef QCC_RUNTIME_CPU_SIMD_VECTOR_H
#define QCC_RUNTIME_CPU_SIMD_VECTOR_H

#include "qcc/arithmetic.h"

#if defined(QCC_SIMD_AVX512_VNNI)
#define VECTOR_BYTES 64
#elif defined(QCC_SIMD_AVX_VNNI) || defined(QCC_SIMD_AVX2)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#if defined(QCC_SIMD_AVX512_VNNI) || defined(QCC_SIMD_NEON) || defined(QCC_SIMD_NEON_DOT)
#define VECTOR_REGISTERS 32
#else
#define VECTOR_REGISTERS 16
#endif

#if defined(QCC_SIMD_AVX512_VNNI) || defined(QCC_SIMD_AVX_VNNI) || defined(QCC_SIMD_NEON_DOT)
#define HAS_DOT4 1
#else
#define HAS_DOT4 0
#endif

#ifdef QCC_SIMD_NEON_DOT
#define DOT4_OFFSET 128
#else
#define DOT4_OFFSET 0
#endif

enum {
    LANES = VECTOR_BYTES / 4,
    BLOCK_VECTORS = 4, /* the sums that narrow to one vector of u8 */
    BLOCK = BLOCK_VECTORS * LANES,
};

typedef int32_t VInt __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t VUint __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t VShort __attribute__((vector_size(VECTOR_BYTES)));
typedef float VFloat __attribute__((vector_size(VECTOR_BYTES)));

#define UNROLLED_FOR(...) _Pragma("GCC unroll 16") for (__VA_ARGS__)

QCC_INLINE VInt v_load(const void *p) {
    VInt v;
    memcpy(&v, p, sizeof v);
    return v;
}

QCC_INLINE VFloat v_load_float(const void *p) {
    return (VFloat)v_load(p);
}

QCC_INLINE void v_store(void *p, VInt v) {
    memcpy(p, &v, sizeof v);
}

/* The four bytes at p, in every lane. */
QCC_INLINE VInt v_broadcast(const void *p) {
    int32_t cell;
    memcpy(&cell, p, sizeof cell);
    return (VInt){0} + cell;
}

QCC_INLINE VFloat v_splat(float x) {
    return (VFloat)v_broadcast(&x);
}

QCC_INLINE VFloat v_to_float(VInt v) {
    return __builtin_convertvector(v, VFloat);
}

#if defined(QCC_SIMD_PORTABLE)
#include "runtime/cpu/simd/vector_portable.h"
#elif VECTOR_BYTES == 16
#include "runtime/cpu/simd/vector_neon.h"
#else
#include "runtime/cpu/simd/vector_x86.h"
#endif

#if VECTOR_BYTES == 64 && !defined(QCC_EMULATED)
QCC_INLINE VInt v_load_part(const void *p, int bytes) {
    return (VInt)_mm512_maskz_loadu_epi8(~0ULL >> (64 - bytes), p);
}

QCC_INLINE void v_store_part(void *p, VInt v, int bytes) {
    if (__builtin_constant_p(bytes) && bytes == 64)
        v_store(p, v);
    else if (__builtin_constant_p(bytes) && bytes == 32)
        _mm256_storeu_si256(p, _mm512_castsi512_si256((__m512i)v));
    else if (__builtin_constant_p(bytes) && bytes == 16)
        _mm_storeu_si128(p, _mm512_castsi512_si128((__m512i)v));
    else
        _mm512_mask_storeu_epi8(p, ~0ULL >> (64 - bytes), (__m512i)v);
}
#else
/* In pieces of fixed size, which compile to plain moves. */
QCC_INLINE void copy_part(char *to, const char *from, int bytes) {
    UNROLLED_FOR (int piece = VECTOR_BYTES; piece; piece /= 2)
        if (bytes & piece) {
            memcpy(to, from, (size_t)piece);
            to += piece;
            from += piece;
        }
}

QCC_INLINE VInt v_load_part(const void *p, int bytes) {
    if (bytes == VECTOR_BYTES)
        return v_load(p);
    VInt v = {0};
    copy_part((char *)&v, p, bytes & (VECTOR_BYTES - 1));
    return v;
}

QCC_INLINE void v_store_part(void *p, VInt v, int bytes) {
    if (bytes == VECTOR_BYTES) {
        v_store(p, v);
    } else {
        VInt spilled = v;
        copy_part(p, (const char *)&spilled, bytes & (VECTOR_BYTES - 1));
    }
}
#endif

#endif
