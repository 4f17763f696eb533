/* Pixels are written in order, in whole vectors: what spills past one is overwritten by the next.
 */
#include "runtime/cpu/simd/lanes.h"

static void max_bytes(uint8_t *out, const uint8_t *x, const uint8_t *y, int64_t count) {
    FOR_EACH_ELEMENT (i, count)
        out[i] = x[i] > y[i] ? x[i] : y[i];
}

/* In bands of rows that stay in the cache while their columns are summed. */
static void sum_bytes(uint32_t *sums, const uint8_t *x, int64_t count, int64_t stride,
                      int64_t rows) {
    enum { BAND = 64, STEP = 2 * LANES };
    for (int64_t first = 0; first < qcc_max(rows, 1); first += BAND)
        for (int64_t c = 0, end = qcc_min(rows, first + BAND); c < count; c += STEP) {
            VInt low = first ? v_load(sums + c) : (VInt){0};
            VInt high = first ? v_load(sums + c + LANES) : (VInt){0};
            for (int64_t r = first; r < end; r++) {
                low += v_load_u8_as_i32(x + r * stride + c);
                high += v_load_u8_as_i32(x + r * stride + c + LANES);
            }
            v_store(sums + c, low);
            v_store(sums + c + LANES, high);
        }
}

static void byte_maxima(void *out, const void *line, const QccPoolRow *row) {
    const QccPoolAxis axis = row->across;
    int64_t channels = row->channels, step = axis.dilation * channels;
    for (int64_t d = 0; d < axis.out; d++) {
        QccCells cells = qcc_pool_cells(&axis, d);
        const uint8_t *x = (const uint8_t *)line + cells.first * channels;
        for (int64_t c = 0; c < channels; c += VECTOR_BYTES) {
            VInt best = {0};
            for (int64_t k = 0; k < cells.count; k++)
                best = v_clamp_u8(v_load(x + k * step + c), best, ~(VInt){0});
            v_store((uint8_t *)out + d * channels + c, best);
        }
    }
}

QCC_INLINE void fold_across(QccFunction f, float *out, const float *line, const QccPoolRow *row) {
    const QccPoolAxis axis = row->across;
    int64_t channels = row->channels, step = axis.dilation * channels;
    for (int64_t d = 0; d < axis.out; d++) {
        QccCells cells = qcc_pool_cells(&axis, d);
        float divisor = (float)row->down.divisor * (float)cells.divisor;
        for (int64_t c = 0; c < channels; c += LANES) {
            VFloat total = v_splat(qcc_real_identity(f));
            for (int64_t k = 0; k < cells.count; k++)
                total =
                    v_combine(f, total, v_load_float(line + cells.first * channels + k * step + c));
            v_store(out + d * channels + c, (VInt)(f == QCC_FN_ADD ? total / divisor : total));
        }
    }
}

static void maxima(void *out, const void *line, const QccPoolRow *row) {
    fold_across(QCC_FN_MAX, out, line, row);
}

static void means(void *out, const void *line, const QccPoolRow *row) {
    fold_across(QCC_FN_ADD, out, line, row);
}

static void exact_means(void *out, const void *line, const QccPoolRow *row) {
    const QccRowScales scales = *row->scales;
    const QccPoolAxis axis = row->across;
    int64_t channels = row->channels, step = axis.dilation * channels;
    for (int64_t d = 0; d < axis.out; d++) {
        QccCells cells = qcc_pool_cells(&axis, d);
        const uint32_t *x = (const uint32_t *)line + cells.first * channels;
        float divisor = (float)row->down.divisor * (float)cells.divisor;
        for (int64_t c = 0; c < channels; c += LANES) {
            int64_t entry = scales.period == 1 ? 0 : c;
            VUint steps = (VUint)v_load(scales.zero_point + entry) *
                          -(uint32_t)(row->down.count * cells.count);
            for (int64_t k = 0; k < cells.count; k++)
                steps += (VUint)v_load(x + k * step + c);
            v_store((float *)out + d * channels + c, (VInt)(v_to_float((VInt)steps) / divisor *
                                                            v_load_float(scales.factor + entry)));
        }
    }
}

const QccPoolLoops QCC_SIMD(pool_loops) = {max_bytes, sum_bytes, byte_maxima,
                                           maxima,    means,     exact_means};
