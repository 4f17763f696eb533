/* The transforms of Winograd's F(4x4, 3x3), in integers; winograd.c explains why it is exact. */
#ifndef QCC_RUNTIME_CPU_LAYER_WINOGRAD_H
#define QCC_RUNTIME_CPU_LAYER_WINOGRAD_H

#include "runtime/cpu/layer/product.h"

enum {
    QCC_WINOGRAD_OUT = 4, /* a tile's side in the result */
    QCC_WINOGRAD_IN = 6,  /* and in the input */
    QCC_WINOGRAD_TAPS = QCC_WINOGRAD_IN * QCC_WINOGRAD_IN,
    QCC_WINOGRAD_GAIN = 576,
    QCC_WINOGRAD_FLAT_TAP = QCC_WINOGRAD_IN + 1, /* adds equally to each result of the tile */
};

typedef struct {
    /* Nine vectors of `count` i16 weights to 36, `tap_stride` elements apart. */
    void (*weights)(const int16_t *const *from, int64_t count, int16_t *to, int64_t tap_stride);
    /* 36 pixels to 36 taps. Channels go in whole vectors of i16. */
    void (*input)(const uint8_t *const *pixels, int64_t channels, int16_t *to, int64_t tap_stride);
    /* A block of sums for each tap to a block for each of 4 x 4 pixels, whose rows are `row_stride`
     * sums apart. */
    void (*output)(const int32_t *taps, int width, int32_t *to, int64_t row_stride);
} QccWinograd;

QCC_SIMD_DECLARE(QccWinograd, winograd);

#endif
