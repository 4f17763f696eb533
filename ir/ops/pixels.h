#ifndef QCC_IR_OPS_PIXELS_H
#define QCC_IR_OPS_PIXELS_H

#include "ir/attr.h"

/* normalize_pixels(x) is (x / 255 - mean) / std, from plain bytes with channels last. */
typedef struct {
    Floats mean, std;
} NormalizePixelsAttrs;

#endif
