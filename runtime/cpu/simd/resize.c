#include "runtime/cpu/simd/lanes.h"

static void accumulate(float *sum, const float *x, float weight, int64_t count) {
    FOR_EACH_ELEMENT (i, count)
        sum[i] = fmaf(weight, x[i], sum[i]);
}

static void blend(float *out, const float *line, const QccTapTable *table, int64_t inner,
                  float outside) {
    for (int64_t d = 0; d < table->cells; d++) {
        QccTaps taps = table->taps[d];
        const float *weights = table->weights + d * table->width, *x = line + taps.first * inner;
        for (int64_t c = 0; c < inner; c += LANES) {
            VFloat total = v_splat(taps.count ? 0 : outside);
            for (int64_t k = 0; k < taps.count; k++)
                total = v_fma(v_splat(weights[k]), v_load_float(x + k * inner + c), total);
            v_store(out + d * inner + c, (VInt)total);
        }
    }
}

const QccResizeLoops QCC_SIMD(resize_loops) = {accumulate, blend};
