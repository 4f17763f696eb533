#include "passes/quantize/given.h"

#include "passes/quantize/rounding.h"

#include <math.h>

/* As far as 8-bit weights with a zero point reach. */
enum { MOST_STEPS = 255 };
/* Of a filter's peak: what several roundings to f32 add up to. */
static const double TOLERANCE = 1e-6;

static bool is_multiple_of(const float *w, int64_t count, double step, double tolerance) {
    for (int64_t i = 0; i < count; i++)
        if (fabs(w[i] - step * rint(w[i] / step)) > tolerance)
            return false;
    return true;
}

/* The coarsest step that expresses the filter, or 0. */
static double find_step(const float *w, int64_t count, double peak) {
    for (int steps = 1; steps <= MOST_STEPS; steps++)
        if (is_multiple_of(w, count, peak / steps, peak * TOLERANCE))
            return peak / steps;
    return 0;
}

/* Returns the step of the whole numbers, or 0. */
static double filter_as_whole(const float *w, int64_t count, int8_t *whole, int64_t *rerounded) {
    double low = 0, high = 0;
    for (int64_t i = 0; i < count; i++) {
        low = w[i] < low ? w[i] : low;
        high = w[i] > high ? w[i] : high;
    }
    if (low == high)
        return 1;
    double step = find_step(w, count, fmax(high, -low));
    if (step > 0 && (rint(high / step) > INT8_MAX || rint(low / step) < INT8_MIN)) {
        step = fmax(high / INT8_MAX, low / INT8_MIN);
        ++*rerounded;
    }
    for (int64_t i = 0; step > 0 && i < count; i++)
        whole[i] = (int8_t)rint(w[i] / step);
    return step;
}

bool weights_as_whole(Arena *arena, const Tensor *weights, double input_scale, WholeWeights *out) {
    if (!weights_are_finite(weights))
        return false;
    int64_t filters = weights->shape[0], depth = tensor_product(weights, 1, weights->rank);
    float *scales = NEW_ARRAY(arena, float, filters);
    *out = (WholeWeights){tensor_create(arena, ELEM_I8, weights->rank, weights->shape)};
    for (int64_t o = 0; o < filters; o++) {
        double step = filter_as_whole((const float *)weights->data + o * depth, depth,
                                      (int8_t *)out->weight.data + o * depth, &out->rerounded);
        scales[o] = (float)fmax(step * input_scale, 1e-36);
        if (step == 0 || isinf(scales[o]))
            return false;
    }
    Quant quant = {(int)filters, scales, NEW_ARRAY(arena, uint8_t, filters)};
    out->weight.quant = arena_copy(arena, &quant, sizeof quant);
    return true;
}
