/* Operators that move elements. Axes are never negative; importers normalise them. */
#ifndef QCC_IR_OPS_MOVEMENT_H
#define QCC_IR_OPS_MOVEMENT_H

#include "ir/attr.h"

/* reshape(x) and expand(x): the whole shape of the result, with no 0 or -1 of special meaning.
 * iota(): i64 counting from 0 in row-major order. */
typedef struct {
    Dims shape;
} ShapeAttrs;

/* transpose(x): axis i of the result is axis perm[i] of x. */
typedef struct {
    Ints perm;
} TransposeAttrs;

/* concat(x...), softmax(x), log_softmax(x), and gather(x, indices) and gather_elements(x, indices),
 * whose indices are i32 or i64 and count from the end if negative. */
typedef struct {
    int64_t axis;
} AxisAttrs;

/* slice(x): along each axis, `size` elements from `start` by `step`, all within x. */
typedef struct {
    Dims starts, sizes;
    Ints steps;
} SliceAttrs;

typedef enum { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP, PAD_SYMMETRIC } PadMode;

/* pad(x, value?): amounts for each axis, none negative. The value is a scalar, 0 if omitted. */
typedef struct {
    Dims before, after;
    PadMode mode;
} PadAttrs;

/* gather_nd(x, indices) */
typedef struct {
    int64_t batch_axes;
} GatherNdAttrs;

typedef enum { SCATTER_SET, SCATTER_ADD, SCATTER_MUL, SCATTER_MAX, SCATTER_MIN } ScatterMode;

/* scatter_elements(x, indices, updates), and scatter_nd(x, indices, updates) without the axis. */
typedef struct {
    int64_t axis;
    ScatterMode mode;
} ScatterAttrs;

/* non_zero(x): i64[count, rank], the coordinates of the elements that are not zero. */
typedef struct {
    const char *count; /* the count's name, unique in the graph */
} NonZeroAttrs;

#endif
