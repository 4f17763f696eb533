/* vector.h in plain C. */
#ifndef QCC_RUNTIME_CPU_SIMD_VECTOR_PORTABLE_H
#define QCC_RUNTIME_CPU_SIMD_VECTOR_PORTABLE_H

typedef uint8_t VByte __attribute__((vector_size(VECTOR_BYTES)));

static inline int32_t clamp_int(int32_t x, int32_t low, int32_t high) {
    x = x < low ? low : x;
    return x > high ? high : x;
}

static inline VInt v_dot2(VInt sum, VInt x, VInt w) {
    VUint low = (VUint)((VInt)((VUint)x << 16) >> 16) * (VUint)((VInt)((VUint)w << 16) >> 16);
    return (VInt)((VUint)sum + low + (VUint)(x >> 16) * (VUint)(w >> 16));
}

static inline VFloat v_fma(VFloat a, VFloat b, VFloat c) {
    for (int i = 0; i < LANES; i++)
        c[i] = fmaf(a[i], b[i], c[i]);
    return c;
}

static inline VInt v_dot1(VInt sum, VInt x, VInt w) {
    return (VInt)v_fma((VFloat)x, (VFloat)w, (VFloat)sum);
}

static inline VFloat pick_lanes(VInt first, VFloat a, VFloat b) {
    return (VFloat)((first & (VInt)a) | (~first & (VInt)b));
}

static inline VFloat v_min(VFloat a, VFloat b) {
    return pick_lanes(a < b, a, b);
}

static inline VFloat v_max(VFloat a, VFloat b) {
    return pick_lanes(a > b, a, b);
}

static inline VInt v_round(VFloat x) {
    VInt rounded = {0};
    for (int i = 0; i < LANES; i++)
        rounded[i] = fabsf(x[i]) < 0x1p31f ? (int32_t)rintf(x[i]) : INT32_MIN;
    return rounded;
}

static inline VInt v_load_u8_as_i32(const void *p) {
    const uint8_t *b = p;
    return (VInt){b[0], b[1], b[2], b[3]};
}

static inline VShort v_load_u8_as_i16(const void *p) {
    const uint8_t *b = p;
    return (VShort){b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7]};
}

static inline VInt v_narrow(VInt a, VInt b) {
    VShort both = {0};
    for (int i = 0; i < 2 * LANES; i++)
        both[i] = (int16_t)clamp_int(i < LANES ? a[i] : b[i - LANES], INT16_MIN, INT16_MAX);
    return (VInt)both;
}

static inline VInt v_narrow_sums(VInt a, VInt b, VInt c, VInt d) {
    VByte bytes = {0};
    for (int i = 0; i < 2 * LANES; i++) {
        bytes[i] = (uint8_t)clamp_int(((VShort)a)[i] + ((VShort)b)[i], 0, 255);
        bytes[2 * LANES + i] = (uint8_t)clamp_int(((VShort)c)[i] + ((VShort)d)[i], 0, 255);
    }
    return (VInt)bytes;
}

static inline VInt v_clamp_u8(VInt x, VInt low, VInt high) {
    VByte bytes = (VByte)x;
    for (int i = 0; i < VECTOR_BYTES; i++)
        bytes[i] = (uint8_t)clamp_int(bytes[i], ((VByte)low)[i], ((VByte)high)[i]);
    return (VInt)bytes;
}

static inline void v_interleave(VInt a, VInt b, VInt c, VInt d, VInt out[4]) {
    uint8_t cells[VECTOR_BYTES][4];
    for (int i = 0; i < VECTOR_BYTES; i++) {
        cells[i][0] = ((VByte)a)[i];
        cells[i][1] = ((VByte)b)[i];
        cells[i][2] = ((VByte)c)[i];
        cells[i][3] = ((VByte)d)[i];
    }
    memcpy(out, cells, sizeof cells);
}

#endif
