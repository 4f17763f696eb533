#ifndef QCC_RUNTIME_CPU_LAYER_DEPTHWISE_H
#define QCC_RUNTIME_CPU_LAYER_DEPTHWISE_H

#include "runtime/cpu/layer/product.h"

/* sums[pixel][channel] = initial[channel] + the sum over taps of a cell times its weight, for one
 * block of channels. */
typedef struct {
    QccCell cell;
    int width;
    int64_t pixels, taps;
    const char *cells;
    int64_t pixel_bytes;
    const ptrdiff_t *offsets; /* of each tap's cells from the pixel's */
    const char *weights;      /* a block of cells for each tap */
    const int32_t *initial;   /* NULL for zeros */
    int32_t *sums;
} QccDepthwiseRow;

typedef struct {
    void (*sum)(const QccDepthwiseRow *row);
} QccDepthwise;

QCC_SIMD_DECLARE(QccDepthwise, depthwise);

#endif
