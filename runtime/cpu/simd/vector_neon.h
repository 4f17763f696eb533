/* vector.h for 64-bit Arm, with or without the dot-product extension. */
#ifndef QCC_RUNTIME_CPU_SIMD_VECTOR_NEON_H
#define QCC_RUNTIME_CPU_SIMD_VECTOR_NEON_H

#include <arm_neon.h>

#if HAS_DOT4
/* Both sides of sdot are signed, so x is taken less DOT4_OFFSET. */
QCC_INLINE VInt v_dot4(VInt sum, VInt x, VInt w) {
    return vdotq_s32(sum, (int8x16_t)veorq_u8((uint8x16_t)x, vdupq_n_u8(DOT4_OFFSET)),
                     (int8x16_t)w);
}
#endif

QCC_INLINE VInt v_dot2(VInt sum, VInt x, VInt w) {
    int16x8_t a = (int16x8_t)x, b = (int16x8_t)w;
    int32x4_t pairs = vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
    return (VInt)((VUint)sum + (VUint)pairs);
}

QCC_INLINE VFloat v_fma(VFloat a, VFloat b, VFloat c) {
    return vfmaq_f32(c, a, b);
}

QCC_INLINE VInt v_dot1(VInt sum, VInt x, VInt w) {
    return (VInt)v_fma((VFloat)x, (VFloat)w, (VFloat)sum);
}

/* Not fmin and fmax, which treat NaN and the sign of zero otherwise. */
QCC_INLINE VFloat v_min(VFloat a, VFloat b) {
    return vbslq_f32(vcltq_f32(a, b), a, b);
}

QCC_INLINE VFloat v_max(VFloat a, VFloat b) {
    return vbslq_f32(vcgtq_f32(a, b), a, b);
}

QCC_INLINE VInt v_round(VFloat x) {
    return vbslq_s32(vcltq_f32(x, vdupq_n_f32(0x1p31f)), vcvtnq_s32_f32(x), vdupq_n_s32(INT32_MIN));
}

QCC_INLINE VInt v_load_u8_as_i32(const void *p) {
    return (VInt)vmovl_u16(vget_low_u16(vmovl_u8(vget_low_u8((uint8x16_t)v_broadcast(p)))));
}

QCC_INLINE VShort v_load_u8_as_i16(const void *p) {
    return (VShort)vmovl_u8(vld1_u8(p));
}

QCC_INLINE VInt v_narrow(VInt a, VInt b) {
    return (VInt)vqmovn_high_s32(vqmovn_s32(a), b);
}

QCC_INLINE VInt v_narrow_sums(VInt a, VInt b, VInt c, VInt d) {
    return (VInt)vqmovun_high_s16(vqmovun_s16(vqaddq_s16((int16x8_t)a, (int16x8_t)b)),
                                  vqaddq_s16((int16x8_t)c, (int16x8_t)d));
}

QCC_INLINE VInt v_clamp_u8(VInt x, VInt low, VInt high) {
    return (VInt)vminq_u8(vmaxq_u8((uint8x16_t)x, (uint8x16_t)low), (uint8x16_t)high);
}

QCC_INLINE void v_interleave(VInt a, VInt b, VInt c, VInt d, VInt out[4]) {
    uint8x16x2_t ab = vzipq_u8((uint8x16_t)a, (uint8x16_t)b);
    uint8x16x2_t cd = vzipq_u8((uint8x16_t)c, (uint8x16_t)d);
    UNROLLED_FOR (int half = 0; half < 2; half++) {
        uint16x8x2_t cells = vzipq_u16((uint16x8_t)ab.val[half], (uint16x8_t)cd.val[half]);
        out[2 * half] = (VInt)cells.val[0];
        out[2 * half + 1] = (VInt)cells.val[1];
    }
}

#endif
