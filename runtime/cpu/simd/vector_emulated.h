/* For tests on a CPU that has only AVX2: the later instructions, through SIMDe. */
#ifndef QCC_RUNTIME_CPU_SIMD_VECTOR_EMULATED_H
#define QCC_RUNTIME_CPU_SIMD_VECTOR_EMULATED_H

#include <simde/x86/avx512/adds.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/dpwssd.h>
#include <simde/x86/avx512/fmadd.h>
#include <simde/x86/avx512/max.h>
#include <simde/x86/avx512/min.h>
#include <simde/x86/avx512/packs.h>
#include <simde/x86/avx512/packus.h>
#include <simde/x86/avx512/permutexvar.h>
#include <simde/x86/avx512/unpackhi.h>
#include <simde/x86/avx512/unpacklo.h>

#define X86(name) X86_PREFIXED(simde_, X86_NAME(name))

#if VECTOR_BYTES == 32
typedef simde__m256i X86Int;
#else
typedef simde__m512i X86Int;

/* SIMDe 0.7 lacks these conversions, so they are made of AVX2's. */
typedef union {
    X86Int whole;
    VFloat floats;
    __m256i half[2];
} Halves;

QCC_INLINE X86Int halves_round(VFloat x) {
    Halves in = {.floats = x};
    return (Halves){
        .half = {_mm256_cvtps_epi32((__m256)in.half[0]), _mm256_cvtps_epi32((__m256)in.half[1])}}
        .whole;
}

QCC_INLINE X86Int halves_u8_as_i32(__m128i x) {
    return (Halves){.half = {_mm256_cvtepu8_epi32(x), _mm256_cvtepu8_epi32(_mm_srli_si128(x, 8))}}
        .whole;
}

QCC_INLINE X86Int halves_u8_as_i16(__m256i x) {
    __m128i low = _mm256_castsi256_si128(x), high = _mm256_extracti128_si256(x, 1);
    return (Halves){.half = {_mm256_cvtepu8_epi16(low), _mm256_cvtepu8_epi16(high)}}.whole;
}

#define simde_mm512_cvtps_epi32 halves_round
#define simde_mm512_cvtepu8_epi32 halves_u8_as_i32
#define simde_mm512_cvtepu8_epi16 halves_u8_as_i16
#endif

#endif
