#ifndef QCC_RUNTIME_CPU_LAYER_ATTENTION_H
#define QCC_RUNTIME_CPU_LAYER_ATTENTION_H

#include "runtime/cpu/layer/product.h"

/* One query against all keys. The arrays have room for whole blocks. */
typedef struct {
    QccCell cell;
    int64_t keys;
    void *scores; /* the sums; overwritten */
    int32_t row_term;
    float scale;
    const float *mask;
    void *weights; /* filled with the elements of cells */
} QccScores;

typedef struct {
    /* Scales and masks the scores, and returns the best. */
    float (*score)(const QccScores *row);
    /* Returns the sum of the weights. */
    float (*weigh)(const QccScores *row, float best);
    /* Turns a block of weighted sums of values into floats. The scales are NULL in float. */
    void (*normalise)(void *sums, int width, float total, const float *scale,
                      const uint8_t *zero_point);
} QccAttention;

QCC_SIMD_DECLARE(QccAttention, attention);

#endif
