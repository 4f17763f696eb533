/* The epilogue of sums that are in memory. */
#include "runtime/cpu/simd/finish.h"

enum { ROWS = VECTOR_REGISTERS == 32 ? 4 : 2 };

QCC_INLINE void finish_rows(int vectors, int rows, const Finish *f, const int32_t *sums,
                            int64_t first) {
    VInt tile[ROWS][BLOCK_VECTORS];
    UNROLLED_FOR (int r = 0; r < rows; r++)
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            tile[r][v] = v_load(sums + (first + r) * BLOCK + v * LANES);
    finish_tile(vectors, rows, tile, f, first);
}

QCC_INLINE void finish_bounded(int vectors, const Finish *f, const int32_t *sums, int64_t rows) {
    int64_t r = 0;
    for (; r + ROWS <= rows; r += ROWS)
        finish_rows(vectors, ROWS, f, sums, r);
    for (; r < rows; r++)
        finish_rows(vectors, 1, f, sums, r);
}

QCC_INLINE int part_bytes(const Finish *f, int vectors, int v) {
    return (v < vectors - 1 ? LANES : f->width - v * LANES) * (int)sizeof(float);
}

QCC_INLINE VFloat add_residual(const Finish *f, QccResidual kind, int64_t r, int v, int bytes,
                               VFloat x) {
    if (kind == QCC_RESIDUAL_U8)
        return add_u8_residual(f, r, v, x);
    if (kind == QCC_RESIDUAL_F32)
        return x +
               (VFloat)v_load_part((const float *)f->residual + r * f->pitch + v * LANES, bytes);
    return x;
}

/* Leaves the activation's operands at the start of the sums, with no gaps between rows. */
QCC_INLINE void scale_rows(int vectors, const Finish *f, int32_t *sums, int64_t rows) {
    bool float_sums = f->e->float_sums;
    QccResidual residual = f->e->residual_last ? QCC_RESIDUAL_NONE : f->e->residual;
    VFloat scale[BLOCK_VECTORS], bias[BLOCK_VECTORS];
    UNROLLED_FOR (int v = 0; v < vectors; v++) {
        scale[v] = v_load_float(f->e->scale + f->at + v * LANES);
        bias[v] = v_load_float(f->e->bias + f->at + v * LANES);
    }
    for (int64_t r = 0; r < rows; r++)
        UNROLLED_FOR (int v = 0; v < vectors; v++) {
            VInt sum = v_load(sums + r * BLOCK + v * LANES);
            VFloat x = v_fma(float_sums ? (VFloat)sum : v_to_float(sum), scale[v], bias[v]);
            v_store(sums + (r * vectors + v) * LANES,
                    (VInt)add_residual(f, residual, r, v, part_bytes(f, vectors, v), x));
        }
}

/* In whole blocks, whose vectors go through the long formulas side by side. */
static void activate(const QccEpilogue *e, float *values, int64_t count) {
    float a = e->alpha, b = e->beta;
    switch (e->act) {
#define LOOP(ID, name, formula)                                                                    \
    case QCC_ACT_##ID:                                                                             \
        for (int64_t i = 0; i < count; i += BLOCK)                                                 \
            for (int k = 0; k < BLOCK; k++)                                                        \
                values[i + k] = qcc_activate(QCC_ACT_##ID, values[i + k], a, b);                   \
        break;
        QCC_ACTIVATIONS(LOOP)
#undef LOOP
    }
}

QCC_INLINE void store_rows(int vectors, const Finish *f, const int32_t *values, int64_t rows) {
    bool quantizes = f->e->quantizes;
    QccResidual residual = f->e->residual_last ? f->e->residual : QCC_RESIDUAL_NONE;
    const float *inverse_scale = f->e->inverse_scale + f->at;
    for (int64_t r = 0; r < rows; r++) {
        VInt steps[BLOCK_VECTORS] = {0};
        UNROLLED_FOR (int v = 0; v < vectors; v++) {
            int bytes = part_bytes(f, vectors, v);
            VFloat x = add_residual(f, residual, r, v, bytes,
                                    v_load_float(values + (r * vectors + v) * LANES));
            if (quantizes)
                steps[v] =
                    v_round(v_min(v_splat(256), x * v_load_float(inverse_scale + v * LANES)));
            else
                v_store_part((float *)f->out + r * f->pitch + v * LANES, (VInt)x, bytes);
        }
        if (quantizes)
            v_store_part(f->out + r * f->pitch, narrow_steps(vectors, f, steps), f->width);
    }
}

static void finish(const QccTarget *target, void *sums, int64_t rows, int64_t first_row,
                   int64_t channel, int width) {
    Finish f = finish_begin(target, first_row, channel, width);
    if (f.e->bounded) {
        WITH_VECTORS(width, finish_bounded, &f, sums, rows);
        return;
    }
    WITH_VECTORS(width, scale_rows, &f, sums, rows);
    activate(f.e, sums, rows * qcc_round_up(width, LANES));
    WITH_VECTORS(width, store_rows, &f, sums, rows);
}

const QccEpilogues QCC_SIMD(epilogues) = {finish};
