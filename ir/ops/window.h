/* Operators that slide over images, which are always [batch, height, width, channels]. */
#ifndef QCC_IR_OPS_WINDOW_H
#define QCC_IR_OPS_WINDOW_H

#include "ir/op.h"

/* Each list is (height, width), and may be empty for strides and dilations of 1 and no padding.
 * Padding is a dimension because "same" padding depends on the input's size. */
typedef struct {
    Ints strides, dilations;
    Dims pad_before, pad_after;
} Window;

#define WINDOW_ATTR(Struct, field, attr_kind)                                                      \
    { .name = #field, .offset = offsetof(Struct, window.field), .kind = (attr_kind) }
#define WINDOW_ATTRS(Struct)                                                                       \
    WINDOW_ATTR(Struct, strides, ATTR_INTS), WINDOW_ATTR(Struct, dilations, ATTR_INTS),            \
        WINDOW_ATTR(Struct, pad_before, ATTR_DIMS), WINDOW_ATTR(Struct, pad_after, ATTR_DIMS)

/* One axis of a window, with the defaults filled in. */
typedef struct {
    int64_t stride, dilation;
    Dim before, after;
} WindowAxis;

WindowAxis window_axis(const Window *w, int axis);
/* Checks the window, and replaces the height and width of `t` with the number of places where a
 * kernel of that size fits in the padded image. */
bool window_infer(Infer *s, const Window *w, const int64_t kernel[2], Type *t);

/* max_pool(x) and avg_pool(x). Padding never wins a maximum. There is no ceil mode: importers add
 * the overhang to pad_after. */
typedef struct {
    Ints kernel;
    Window window;
    /* avg_pool divides by the number of cells in the image, or with count_padding in the padded
     * image less the last `overhang` cells of each axis. */
    bool count_padding;
    Dims overhang;
} PoolAttrs;

/* adaptive_avg_pool(x) and adaptive_max_pool(x): cell i of O covers floor(i*I/O) up to
 * ceil((i+1)*I/O). */
typedef struct {
    Dims size; /* height, width */
} AdaptivePoolAttrs;

#endif
