/* Over vector.h, because a compiler's own vectors of bytes leave up to 31 elements to scalar code.
 */
#include "runtime/cpu/rows.h"

#include "runtime/cpu/simd/vector.h"

QCC_INLINE VInt real_values(const uint8_t *stored, const float *scale, const int32_t *zero_point) {
    return (VInt)(v_to_float(v_load_u8_as_i32(stored) - v_load(zero_point)) * v_load_float(scale));
}

static void dequantize(float *out, const uint8_t *stored, const float *scale,
                       const int32_t *zero_point, int64_t count) {
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        v_store(out + i, real_values(stored + i, scale + i, zero_point + i));
    if (i < count)
        v_store_part(out + i, real_values(stored + i, scale + i, zero_point + i),
                     (int)(count - i) * 4);
}

/* A vector of bytes from `count` values, at most BLOCK. NaN and large negative values round to
 * numbers that saturate to 0, so only the upper bound needs a clamp. */
QCC_INLINE VInt stored_values(const float *values, const float *inverse_scale,
                              const int32_t *zero_point, int64_t count) {
    VInt q[BLOCK_VECTORS] = {0};
    UNROLLED_FOR (int64_t k = 0; k < BLOCK_VECTORS; k++) {
        int64_t i = k * LANES;
        if (i >= count)
            break;
        VInt x =
            i + LANES <= count ? v_load(values + i) : v_load_part(values + i, (int)(count - i) * 4);
        q[k] = v_round(v_min(v_splat(256.0f), (VFloat)x * v_load_float(inverse_scale + i))) +
               v_load(zero_point + i);
    }
    return v_narrow_sums(v_narrow(q[0], q[1]), (VInt){0}, v_narrow(q[2], q[3]), (VInt){0});
}

static void quantize(uint8_t *out, const float *values, const float *inverse_scale,
                     const int32_t *zero_point, int64_t count) {
    int64_t i = 0;
    for (; i + BLOCK <= count; i += BLOCK)
        v_store(out + i, stored_values(values + i, inverse_scale + i, zero_point + i, BLOCK));
    if (i < count)
        v_store_part(out + i,
                     stored_values(values + i, inverse_scale + i, zero_point + i, count - i),
                     (int)(count - i));
}

const QccRowLoops QCC_SIMD(row_loops) = {dequantize, quantize};
