#include "ir/ops/window.h"

enum { MAX_STEP = 1 << 20 };

WindowAxis window_axis(const Window *w, int axis) {
    return (WindowAxis){
        .stride = w->strides.count ? w->strides.items[axis] : 1,
        .dilation = w->dilations.count ? w->dilations.items[axis] : 1,
        .before = w->pad_before.count ? w->pad_before.items[axis] : dim_of(0),
        .after = w->pad_after.count ? w->pad_after.items[axis] : dim_of(0),
    };
}

static bool is_step(int64_t value) {
    return value >= 1 && value <= MAX_STEP;
}

static bool infer_extent(Infer *s, WindowAxis w, int64_t kernel, Dim *extent, const char *what) {
    if (!is_step(kernel) || !is_step(w.stride) || !is_step(w.dilation))
        return infer_error(s, "kernel sizes, strides and dilations must be from 1 to %d", MAX_STEP);
    Dim span = dim_of((kernel - 1) * w.dilation + 1);
    Dim padded = dim_add(s->arena, *extent, dim_add(s->arena, w.before, w.after));
    Dim steps = dim_div(s->arena, dim_sub(s->arena, padded, span), dim_of(w.stride));
    *extent = dim_add(s->arena, steps, dim_of(1));
    return infer_at_least(s, w.before, dim_of(0), "the padding") &&
           infer_at_least(s, w.after, dim_of(0), "the padding") &&
           infer_at_least(s, padded, span, what);
}

bool window_infer(Infer *s, const Window *w, const int64_t kernel[2], Type *t) {
    const int counts[] = {w->strides.count, w->dilations.count, w->pad_before.count,
                          w->pad_after.count};
    for (int i = 0; i < COUNT(counts); i++)
        if (counts[i] != 0 && counts[i] != 2)
            return infer_error(s, "strides, dilations and padding need a height and a width");
    return infer_extent(s, window_axis(w, 0), kernel[0], &t->dim[1], "the padded height") &&
           infer_extent(s, window_axis(w, 1), kernel[1], &t->dim[2], "the padded width");
}
