#include "runtime/cpu/layer/attention.h"
#include "runtime/cpu/simd/product_cell.h"

enum { GROUP = QCC_SUM_LANES };

static float scale_scores(const QccScores *given) {
    const QccScores copy = *given, *row = &copy; /* which no store can change */
    int64_t padded = qcc_round_up(row->keys, GROUP);
    float *scores = row->scores;
    VFloat scale = v_splat(row->scale), best = v_splat(-FLT_MAX);
    for (int64_t j = 0; j < row->keys; j += LANES) {
        VUint sum = (VUint)v_load(scores + j);
        VFloat x = row->cell == QCC_CELL_F32 ? (VFloat)sum
                                             : v_to_float((VInt)(sum + (uint32_t)row->row_term));
        v_store(scores + j, (VInt)v_fma(x, scale, v_load_float(row->mask + j)));
    }
    for (int64_t j = row->keys; j < padded; j++)
        scores[j] = -INFINITY;
    for (int64_t j = 0; j < padded; j += LANES)
        best = v_max(v_load_float(scores + j), best);
    float lanes[LANES];
    v_store(lanes, (VInt)best);
    UNROLLED_FOR (int half = LANES / 2; half; half /= 2)
        for (int i = 0; i < half; i++)
            lanes[i] = lanes[i] > lanes[i + half] ? lanes[i] : lanes[i + half];
    return lanes[0];
}

static float weigh_in_float(const float *restrict scores, float best, int64_t padded,
                            float *restrict weights) {
    float partial[GROUP] = {0};
    for (int64_t j = 0; j < padded; j++)
        weights[j] = qcc_exp(scores[j] - best);
    for (int64_t j = 0; j < padded; j += GROUP)
        for (int i = 0; i < GROUP; i++)
            partial[i] += weights[j + i];
    return qcc_sum_lanes(partial);
}

/* qcc_quantize of qcc_exp, less the clamps that scores at most the best do not need. */
QCC_INLINE void weigh_block(int vectors, const float *scores, float best, Int8Element *weights,
                            VInt *total) {
    float x[BLOCK] = {0};
    UNROLLED_FOR (int v = 0; v < vectors; v++)
        v_store(x + v * LANES,
                (VInt)v_max(v_load_float(scores + v * LANES) - best, v_splat(QCC_EXP_LEAST)));
    for (int j = 0; j < vectors * LANES; j++)
        x[j] = qcc_exp_bounded(x[j]) * 255.0f;
    VInt steps[BLOCK_VECTORS] = {0};
    UNROLLED_FOR (int v = 0; v < vectors; v++) {
        steps[v] = v_round(v_load_float(x + v * LANES));
        *total += steps[v];
    }
    uint8_t bytes[BLOCK];
    v_store(bytes, v_narrow_sums(v_narrow(steps[0], steps[1]), (VInt){0},
                                 v_narrow(steps[2], steps[3]), (VInt){0}));
    for (int j = 0; j < BLOCK; j++)
        weights[j] = bytes[j];
}

/* The total is a whole number below 2^24, so the order of this sum does not matter. */
static float weigh_in_int8(const float *scores, float best, int64_t padded, Int8Element *weights) {
    VInt totals = {0};
    for (int64_t j = 0; j < padded; j += BLOCK)
        WITH_VECTORS(padded - j, weigh_block, scores + j, best, weights + j, &totals);
    int32_t lanes[LANES], total = 0;
    v_store(lanes, totals);
    for (int i = 0; i < LANES; i++)
        total += lanes[i];
    return (float)total;
}

static float weigh(const QccScores *row, float best) {
    int64_t padded = qcc_round_up(row->keys, GROUP);
    return row->cell == QCC_CELL_F32 ? weigh_in_float(row->scores, best, padded, row->weights)
                                     : weigh_in_int8(row->scores, best, padded, row->weights);
}

static void normalise(void *sums, int width, float total, const float *scale,
                      const uint8_t *zero_point) {
    VFloat inverse = v_splat(total == 0 ? 0 : 1 / total);
    for (int c = 0; c < width; c += LANES) {
        VInt sum = v_load((int32_t *)sums + c);
        VFloat x = (VFloat)sum;
        if (scale)
            x = v_to_float(sum + (128 - v_load_u8_as_i32(zero_point + c)) * (int32_t)total) *
                v_load_float(scale + c);
        v_store((int32_t *)sums + c, (VInt)(x * inverse));
    }
}

const QccAttention QCC_SIMD(attention) = {scale_scores, weigh, normalise};
