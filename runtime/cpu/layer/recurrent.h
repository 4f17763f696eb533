#ifndef QCC_RUNTIME_CPU_LAYER_RECURRENT_H
#define QCC_RUNTIME_CPU_LAYER_RECURRENT_H

#include "runtime/cpu/layer/product.h"

/* One step of one sequence. Every array holds `size` floats, a multiple of QCC_SUM_LANES, for each
 * of its gates or parts. */
typedef struct {
    int64_t size;
    const float *input_share, *state_share;
    const float *extra; /* the peepholes or the bias */
    float *hidden, *cell;
} QccRecurrentStep;

typedef struct {
    /* Stores a state as cells with a zero point of 128, and returns its scale. */
    float (*quantize)(const float *state, int64_t size, void *cells);
    /* Turns integer sums into floats. */
    void (*scale)(void *sums, int64_t count, const float *weight_scale, float state_scale);
    void (*lstm)(const QccRecurrentStep *step);
    /* Leaves the reset state in `cell`. */
    void (*gru_reset)(const QccRecurrentStep *step);
    void (*gru)(const QccRecurrentStep *step, bool reset_first);
} QccRecurrent;

QCC_SIMD_DECLARE(QccRecurrent, recurrent);

#endif
