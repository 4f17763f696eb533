#ifndef QCC_IR_OPS_RESIZE_H
#define QCC_IR_OPS_RESIZE_H

#include "ir/attr.h"

/* The enums here are in the order of those in qcc/sampling.h. */
typedef enum { RESIZE_NEAREST, RESIZE_LINEAR, RESIZE_CUBIC } ResizeMode;

/* Where cell d of O lies among the I of the operand, at scale s. */
typedef enum {
    COORDINATES_ASYMMETRIC,           /* d / s */
    COORDINATES_HALF_PIXEL,           /* (d + 0.5) / s - 0.5 */
    COORDINATES_PYTORCH_HALF_PIXEL,   /* the same, but 0 if O is 1 */
    COORDINATES_HALF_PIXEL_SYMMETRIC, /* half_pixel, centred where I * s is not whole */
    COORDINATES_ALIGN_CORNERS,        /* d * (I - 1) / (O - 1) */
    COORDINATES_CENTRE,               /* (d + 0.5) / s */
    COORDINATES_CROP,                 /* corners aligned with a region of the operand */
} ResizeCoordinates;

typedef enum { NEAREST_FLOOR, NEAREST_CEIL, NEAREST_HALF_DOWN, NEAREST_HALF_UP } ResizeRounding;

/* resize(x) along any axes. */
typedef struct {
    Dims shape;
    Floats scales; /* for each axis; empty, or an entry of 0, means O / I */
    ResizeMode mode;
    ResizeCoordinates coordinates;
    ResizeRounding rounding;
    float cubic_a;
    bool exclude_outside, antialias;
    Floats crop_begin, crop_end; /* for each axis, as fractions */
    float outside_value;         /* where the region leaves the operand */
} ResizeAttrs;

#endif
