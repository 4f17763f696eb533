#include "runtime/cpu/simd/lanes.h"

static float sum(const float *x, int64_t count) {
    float lanes[QCC_SUM_LANES] = {0};
    fold_into_lanes(QCC_FN_ADD, lanes, x, count);
    return qcc_sum_lanes(lanes);
}

static float largest(const float *x, int64_t count) {
    float lanes[QCC_SUM_LANES];
    qcc_fill(lanes, -INFINITY, QCC_SUM_LANES);
    fold_into_lanes(QCC_FN_MAX, lanes, x, count);
    return qcc_fold_lanes(QCC_FN_MAX, lanes);
}

static void softmax(float *out, const float *x, float *work, bool logarithm, int64_t count) {
    float best = largest(x, count);
    FOR_EACH_ELEMENT (i, count)
        work[i] = qcc_exp(x[i] - best);
    if (!logarithm) {
        float inverse = 1.0f / sum(work, count);
        FOR_EACH_ELEMENT (i, count)
            out[i] = work[i] * inverse;
        return;
    }
    int64_t ties = 0;
    FOR_EACH_ELEMENT (i, count) {
        ties += x[i] - best == 0;
        work[i] = qcc_pick(x[i] - best == 0, 0, work[i]);
    }
    float log_total = qcc_log1p(sum(work, count) + (float)(ties - 1));
    FOR_EACH_ELEMENT (i, count)
        out[i] = x[i] - best - log_total;
}

static void layer_norm(float *out, const float *x, float *work, const float *scale,
                       const float *bias, float epsilon, int64_t count) {
    float mean = sum(x, count) / (float)count;
    FOR_EACH_ELEMENT (i, count)
        work[i] = (x[i] - mean) * (x[i] - mean);
    float inverse = 1.0f / sqrtf(sum(work, count) / (float)count + epsilon);
    FOR_EACH_ELEMENT (i, count)
        out[i] = fmaf((x[i] - mean) * inverse, scale[i], bias[i]);
}

static void batch_norm(float *out, const float *x, const float *mean, const float *gain,
                       const float *bias, int64_t count) {
    FOR_EACH_ELEMENT (i, count)
        out[i] = fmaf(x[i] - mean[i], gain[i], bias[i]);
}

/* The squares lie between zeros in work[count..4 * count), which the caller cleared. */
static void lrn(float *out, const float *x, float *work, const QccLrn *parameters, int64_t count) {
    const QccLrn p = *parameters;
    float *sums = work, *squares = work + 2 * count;
    FOR_EACH_ELEMENT (i, count) {
        squares[i] = x[i] * x[i];
        sums[i] = 0;
    }
    for (int64_t k = -p.before; k <= p.after; k++) {
        FOR_EACH_ELEMENT (i, count)
            sums[i] += squares[i + k];
    }
    if (p.beta == 0.75f) {
        FOR_EACH_ELEMENT (i, count)
            out[i] = qcc_lrn_divide(x[i], fmaf(sums[i], p.alpha, p.bias), 0.75f);
    } else {
        FOR_EACH_ELEMENT (i, count)
            out[i] = x[i] / qcc_pow(fmaf(sums[i], p.alpha, p.bias), p.beta);
    }
}

const QccNormLoops QCC_SIMD(norm_loops) = {softmax, layer_norm, batch_norm, lrn};
