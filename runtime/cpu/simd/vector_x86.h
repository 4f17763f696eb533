/* vector.h for AVX2, AVX-VNNI and AVX-512 VNNI. */
#ifndef QCC_RUNTIME_CPU_SIMD_VECTOR_X86_H
#define QCC_RUNTIME_CPU_SIMD_VECTOR_X86_H

#include <immintrin.h>

#if VECTOR_BYTES == 64
#define X86_NAME(name) mm512_##name
#define X86_ENCODING ""
#define X86_REGISTER "v"
#else
#define X86_NAME(name) mm256_##name
#define X86_ENCODING "%{vex%} "
#define X86_REGISTER "x"
#endif
#define X86_JOIN(prefix, name) prefix##name
#define X86_PREFIXED(prefix, name) X86_JOIN(prefix, name)

#if defined(QCC_EMULATED) && HAS_DOT4
#define X86_EMULATED 1
#include "runtime/cpu/simd/vector_emulated.h"
#else
#define X86_EMULATED 0
#define X86(name) X86_PREFIXED(_, X86_NAME(name))
typedef long long X86Int __attribute__((vector_size(VECTOR_BYTES)));
#endif

#define X86_INTS(name, a, b) ((VInt)X86(name)((X86Int)(a), (X86Int)(b)))

/* The products are in assembly because gcc copies or spills the sums around their intrinsics. */
#if HAS_DOT4
QCC_INLINE VInt v_dot4(VInt sum, VInt x, VInt w) {
#if X86_EMULATED
    return (VInt)X86(dpbusd_epi32)((X86Int)sum, (X86Int)x, (X86Int)w);
#else
    __asm__(X86_ENCODING "vpdpbusd %2, %1, %0"
            : "+" X86_REGISTER(sum)
            : X86_REGISTER(x), X86_REGISTER(w));
    return sum;
#endif
}
#endif

QCC_INLINE VInt v_dot2(VInt sum, VInt x, VInt w) {
#if X86_EMULATED
    return (VInt)X86(dpwssd_epi32)((X86Int)sum, (X86Int)x, (X86Int)w);
#elif HAS_DOT4
    __asm__(X86_ENCODING "vpdpwssd %2, %1, %0"
            : "+" X86_REGISTER(sum)
            : X86_REGISTER(x), X86_REGISTER(w));
    return sum;
#else
    VInt product;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
            : "+x"(sum), "=&x"(product)
            : "x"(x), "x"(w));
    return sum;
#endif
}

QCC_INLINE VInt v_dot1(VInt sum, VInt x, VInt w) {
#if X86_EMULATED
    return (VInt)X86(fmadd_ps)((VFloat)x, (VFloat)w, (VFloat)sum);
#else
    __asm__("vfmadd231ps %2, %1, %0" : "+" X86_REGISTER(sum) : X86_REGISTER(x), X86_REGISTER(w));
    return sum;
#endif
}

QCC_INLINE VFloat v_fma(VFloat a, VFloat b, VFloat c) {
    return X86(fmadd_ps)(a, b, c);
}

QCC_INLINE VFloat v_min(VFloat a, VFloat b) {
    return X86(min_ps)(a, b);
}

QCC_INLINE VFloat v_max(VFloat a, VFloat b) {
    return X86(max_ps)(a, b);
}

QCC_INLINE VInt v_round(VFloat x) {
    return (VInt)X86(cvtps_epi32)(x);
}

/* Packing and unpacking work within 128-bit lanes; these two orders of 32-bit cells undo that. */
#if VECTOR_BYTES == 64
QCC_INLINE VInt v_load_u8_as_i32(const void *p) {
    return (VInt)X86(cvtepu8_epi32)(_mm_loadu_si128(p));
}

QCC_INLINE VShort v_load_u8_as_i16(const void *p) {
    return (VShort)X86(cvtepu8_epi16)(_mm256_loadu_si256(p));
}

QCC_INLINE VInt order_after_packing(VInt v) {
    const VInt order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return X86_INTS(permutexvar_epi32, order, v);
}

QCC_INLINE VInt order_before_unpacking(VInt v) {
    return order_after_packing(v);
}
#else
QCC_INLINE VInt v_load_u8_as_i32(const void *p) {
    return (VInt)X86(cvtepu8_epi32)(_mm_loadu_si64(p));
}

QCC_INLINE VShort v_load_u8_as_i16(const void *p) {
    return (VShort)X86(cvtepu8_epi16)(_mm_loadu_si128(p));
}

QCC_INLINE VInt order_after_packing(VInt v) {
    return X86_INTS(permutevar8x32_epi32, v, ((VInt){0, 4, 1, 5, 2, 6, 3, 7}));
}

QCC_INLINE VInt order_before_unpacking(VInt v) {
    return X86_INTS(permutevar8x32_epi32, v, ((VInt){0, 2, 4, 6, 1, 3, 5, 7}));
}
#endif

QCC_INLINE VInt v_narrow(VInt a, VInt b) {
    return X86_INTS(packs_epi32, a, b);
}

QCC_INLINE VInt v_narrow_sums(VInt a, VInt b, VInt c, VInt d) {
    VInt first = X86_INTS(adds_epi16, a, b), second = X86_INTS(adds_epi16, c, d);
    return order_after_packing(X86_INTS(packus_epi16, first, second));
}

QCC_INLINE VInt v_clamp_u8(VInt x, VInt low, VInt high) {
    VInt raised = X86_INTS(max_epu8, x, low);
    return X86_INTS(min_epu8, raised, high);
}

QCC_INLINE void v_interleave(VInt a, VInt b, VInt c, VInt d, VInt out[4]) {
    a = order_before_unpacking(a);
    b = order_before_unpacking(b);
    c = order_before_unpacking(c);
    d = order_before_unpacking(d);
    VInt ab_low = X86_INTS(unpacklo_epi8, a, b), ab_high = X86_INTS(unpackhi_epi8, a, b);
    VInt cd_low = X86_INTS(unpacklo_epi8, c, d), cd_high = X86_INTS(unpackhi_epi8, c, d);
    out[0] = X86_INTS(unpacklo_epi16, ab_low, cd_low);
    out[1] = X86_INTS(unpackhi_epi16, ab_low, cd_low);
    out[2] = X86_INTS(unpacklo_epi16, ab_high, cd_high);
    out[3] = X86_INTS(unpackhi_epi16, ab_high, cd_high);
}

#endif
