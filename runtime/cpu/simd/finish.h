/* The epilogue of a tile whose integer sums are in registers, for layers that are `bounded`. */
#ifndef QCC_RUNTIME_CPU_SIMD_FINISH_H
#define QCC_RUNTIME_CPU_SIMD_FINISH_H

#include "runtime/cpu/simd/product_cell.h"

/* What the tiles of one run of channels share. */
typedef struct {
    VInt zero_point[2], low, high;
    const QccEpilogue *e;
    int64_t at; /* the first channel's index in the tables */
    int64_t pitch;
    int width;
    char *out;
    const char *residual;
} Finish;

QCC_INLINE Finish finish_begin(const QccTarget *target, int64_t first_row, int64_t channel,
                               int width) {
    const QccEpilogue *e = target->epilogue;
    int64_t at = e->uniform ? 0 : channel, first = first_row * target->pitch + channel;
    const int32_t *z = e->zero_point + at;
    const char *residual = e->residual ? target->residual : target->out;
    return (Finish){{v_narrow(v_load(z), v_load(z + LANES)),
                     v_narrow(v_load(z + 2 * LANES), v_load(z + 3 * LANES))},
                    v_load(e->low + at),
                    v_load(e->high + at),
                    e,
                    at,
                    target->pitch,
                    width,
                    (char *)target->out + first * (e->quantizes ? 1 : 4),
                    residual + first * (e->residual == QCC_RESIDUAL_F32 ? 4 : 1)};
}

QCC_INLINE VFloat add_u8_residual(const Finish *f, int64_t row, int v, VFloat x) {
    int64_t c = f->at + v * LANES;
    VInt stored = v_load_u8_as_i32(f->residual + row * f->pitch + v * LANES);
    VFloat centred = v_to_float(stored - v_load(f->e->residual_zero_point + c));
    return v_fma(centred, v_load_float(f->e->residual_scale + c), x);
}

QCC_INLINE VInt narrow_steps(int vectors, const Finish *f, const VInt *steps) {
    VInt first = v_narrow(steps[0], steps[vectors > 1]);
    if (vectors <= 2)
        return v_narrow_sums(first, f->zero_point[0], first, f->zero_point[0]);
    return v_narrow_sums(first, f->zero_point[0], v_narrow(steps[2], steps[vectors - 1]),
                         f->zero_point[1]);
}

/* Replaces each x of the tile; `v` and `r` say which. */
#define UPDATE_TILE(...)                                                                           \
    UNROLLED_FOR (int v = 0; v < vectors; v++)                                                     \
        UNROLLED_FOR (int r = 0; r < rows; r++) {                                                  \
            VFloat x = (VFloat)tile[r][v];                                                         \
            tile[r][v] = (VInt)(__VA_ARGS__);                                                      \
        }

/* Each stage goes over the whole tile, so that choosing stages costs a few branches and no code. */
QCC_INLINE void finish_tile(int vectors, int rows, VInt tile[][BLOCK_VECTORS], const Finish *f,
                            int64_t first) {
    const QccEpilogue *e = f->e;
    const float *scale = e->scale + f->at, *bias = e->bias + f->at;
    UPDATE_TILE(
        v_fma(v_to_float((VInt)x), v_load_float(scale + v * LANES), v_load_float(bias + v * LANES)))
    if (e->act == QCC_ACT_LEAKY_RELU) {
        VFloat slope = v_splat(e->alpha);
        UPDATE_TILE(v_max(x, x * slope))
    } else if (e->act == QCC_ACT_HARD_SWISH) {
        VFloat alpha = v_splat(e->alpha), beta = v_splat(e->beta);
        UPDATE_TILE(v_min(v_max(v_fma(x, alpha, beta), v_splat(0)), v_splat(1)) * x)
    }
    if (e->residual) {
        UPDATE_TILE(add_u8_residual(f, first + r, v, x))
    }
    const float *inverse_scale = e->inverse_scale + f->at;
    UPDATE_TILE(v_round(x * v_load_float(inverse_scale + v * LANES)))
    char *out = f->out + first * f->pitch;
    UNROLLED_FOR (int r = 0; r < rows; r++)
        tile[r][0] = v_clamp_u8(narrow_steps(vectors, f, tile[r]), f->low, f->high);
    if (f->width == vectors * LANES) {
        UNROLLED_FOR (int r = 0; r < rows; r++)
            v_store_part(out + r * f->pitch, tile[r][0], vectors * LANES);
    } else {
        UNROLLED_FOR (int r = 0; r < rows; r++)
            v_store_part(out + r * f->pitch, tile[r][0], f->width);
    }
}

#endif
