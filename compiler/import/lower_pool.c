/* Sliding windows, and the pools. */
#include "compiler/import/lower.h"

#include <inttypes.h>

enum { MAX_SPATIAL = 3, MAX_AMOUNT = 1 << 20 };

Value *lower_channels_last(Importer *im, Value *x, bool channels_last) {
    return channels_last || x->type.rank < 3 ? x : lower_move_axis(im, x, 1, -1);
}

Value *lower_channels_back(Importer *im, Value *x, bool channels_last) {
    return channels_last || x->type.rank < 3 ? x : lower_move_axis(im, x, -1, 1);
}

static void check_list(Importer *im, Ints list, int spatial, int least, const char *what) {
    if (list.count && list.count != spatial)
        import_fail(im, "it has %d %s for %d spatial axes", list.count, what, spatial);
    for (int i = 0; i < list.count; i++)
        if (list.items[i] < least || list.items[i] > MAX_AMOUNT)
            import_fail(im, "its %s must be from %d to %d, not %" PRId64, what, least, MAX_AMOUNT,
                        list.items[i]);
}

Value *lower_sliding_input(Importer *im, Value *x, const Sliding *s) {
    int spatial = x->type.rank - 2;
    if (spatial < 1)
        import_fail(im, "it needs a batch of images, but is given %s",
                    type_text(im->arena, &x->type));
    if (spatial > MAX_SPATIAL)
        import_refuse(im, "more than %d spatial axes are not supported", MAX_SPATIAL);
    check_list(im, s->kernel, spatial, 1, "kernel sizes");
    check_list(im, s->strides, spatial, 1, "strides");
    check_list(im, s->dilations, spatial, 1, "dilations");
    check_list(im, s->before, spatial, 0, "amounts of padding");
    check_list(im, s->after, spatial, 0, "amounts of padding");
    check_list(im, s->output_padding, spatial, 0, "amounts of output padding");
    if (s->output_size.count && s->output_size.count != spatial)
        import_fail(im, "its output size has %d extents, not %d", s->output_size.count, spatial);
    return lower_channels_last(im, x, s->channels_last);
}

static int64_t entry(Ints list, int axis, int64_t fallback) {
    return list.count ? list.items[axis] : fallback;
}

static Dim places(Arena *arena, WindowAxis w, Dim extent, int64_t span) {
    Dim padded = dim_add(arena, extent, dim_add(arena, w.before, w.after));
    return dim_div(arena, dim_add(arena, padded, dim_of(w.stride - span)), dim_of(w.stride));
}

/* How much padding that many places need in all; negative if they leave cells over. */
static Dim padding_for(Arena *arena, Dim count, int64_t stride, Dim extent, int64_t span) {
    Dim reach = dim_add(arena, dim_mul(arena, count, dim_of(stride)), dim_of(span - stride));
    return dim_sub(arena, reach, extent);
}

static void pad_same(Arena *arena, WindowAxis *w, Dim extent, int64_t span, bool odd_first) {
    Dim count = dim_ceil_div(arena, extent, dim_of(w->stride));
    Dim total = span == 1 ? dim_of(0) : padding_for(arena, count, w->stride, extent, span);
    total = span >= w->stride ? total : dim_max(arena, total, dim_of(0));
    w->before = dim_div(arena, dim_add(arena, total, dim_of(odd_first)), dim_of(2));
    /* span - 1 in all gives as many places, and keeps a free extent's expression short. */
    w->after = dim_sub(arena, dim_is_constant(total) ? total : dim_of(span - 1), w->before);
}

/* Rounding up is rounding down with stride - 1 more cells of padding. */
static int64_t ceil_overhang(Arena *arena, WindowAxis w, Dim extent, int64_t span, CeilMode mode) {
    int64_t most = w.stride - 1, room = span - 1 - w.after.value;
    most = mode == CEIL_INSIDE && most > room ? room : most;
    if (most <= 0 || !dim_is_constant(extent))
        return most > 0 ? most : 0;
    int64_t given = w.before.value + w.after.value;
    w.after.value += most;
    Dim needed = padding_for(arena, places(arena, w, extent, span), w.stride, extent, span);
    return needed.value > given ? needed.value - given : 0;
}

/* The padding at the end. Written so that the padded extent is a plain max(..., span). */
static Dim at_least_one_place(Arena *arena, WindowAxis w, Dim extent, int64_t span) {
    Dim start = dim_add(arena, extent, w.before);
    return dim_sub(arena, dim_max(arena, dim_add(arena, start, w.after), dim_of(span)), start);
}

SlidingAxis lower_sliding_axis(Importer *im, const Sliding *s, int axis, Dim extent,
                               int64_t kernel) {
    WindowAxis w = {entry(s->strides, axis, 1), entry(s->dilations, axis, 1),
                    dim_of(entry(s->before, axis, 0)), dim_of(entry(s->after, axis, 0))};
    int64_t span = (kernel - 1) * w.dilation + 1, overhang = 0;
    if (s->padding != PADDING_EXPLICIT)
        pad_same(im->arena, &w, extent, span, s->padding == PADDING_SAME_LOWER);
    else if (s->ceil == CEIL_TO_ONE)
        w.after = at_least_one_place(im->arena, w, extent, span);
    else if (s->ceil != CEIL_NONE)
        overhang = ceil_overhang(im->arena, w, extent, span, s->ceil);
    w.after = dim_add(im->arena, w.after, dim_of(overhang));
    return (SlidingAxis){w, kernel, overhang, places(im->arena, w, extent, span)};
}

static Ints pair(Arena *arena, int64_t a, int64_t b) {
    return a == 1 && b == 1 ? (Ints){0}
                            : (Ints){2, arena_copy(arena, (int64_t[]){a, b}, 2 * sizeof a)};
}

static Dims dim_pair(Arena *arena, Dim a, Dim b) {
    return dim_is(a, 0) && dim_is(b, 0) ? (Dims){0}
                                        : (Dims){2, arena_copy(arena, (Dim[]){a, b}, 2 * sizeof a)};
}

const SlidingAxis lower_still_axis = {{1, 1}, 1};

Window lower_window(Importer *im, SlidingAxis down, SlidingAxis across) {
    WindowAxis a = down.window, b = across.window;
    return (Window){pair(im->arena, a.stride, b.stride), pair(im->arena, a.dilation, b.dilation),
                    dim_pair(im->arena, a.before, b.before), dim_pair(im->arena, a.after, b.after)};
}

static Value *pool_image(Importer *im, Opcode op, Value *x, SlidingAxis down, SlidingAxis across,
                         bool count_padding) {
    PoolAttrs attrs = {INTS(down.kernel, across.kernel), lower_window(im, down, across)};
    attrs.count_padding = op == OP_AVG_POOL && count_padding;
    if (attrs.count_padding)
        attrs.overhang = dim_pair(im->arena, dim_of(down.overhang), dim_of(across.overhang));
    return LOWER(im, op, &attrs, x);
}

/* Both pools are separable: each image of the volume, and then the depth. */
static Value *pool_volume(Importer *im, Opcode op, Value *x, const SlidingAxis axes[3],
                          bool count_padding) {
    const Dim *d = x->type.dim;
    Value *y = pool_image(im, op, lower_flatten(im, x, 0, 2), axes[1], axes[2], count_padding);
    const Dim *e = y->type.dim;
    y = lower_reshape(im, y, DIMS(d[0], d[1], dim_mul(im->arena, e[1], e[2]), d[4]));
    y = pool_image(im, op, y, axes[0], lower_still_axis, count_padding);
    return lower_reshape(im, y, DIMS(d[0], y->type.dim[1], e[1], e[2], d[4]));
}

Value *lower_pool(Importer *im, Opcode op, Value *x, const Sliding *s) {
    if (op == OP_MAX_POOL && x->type.elem == ELEM_I8)
        return lower_cast(im, lower_pool(im, op, lower_cast(im, x, ELEM_F32), s), ELEM_I8);
    x = lower_sliding_input(im, x, s);
    if (!s->kernel.count)
        import_fail(im, "it has no kernel size");
    SlidingAxis axes[MAX_SPATIAL] = {0};
    for (int i = 0; i < s->kernel.count; i++)
        axes[i] = lower_sliding_axis(im, s, i, x->type.dim[1 + i], s->kernel.items[i]);
    if (s->kernel.count == 1) {
        x = lower_unsqueeze(im, x, INTS(1));
        x = lower_squeeze(im, pool_image(im, op, x, lower_still_axis, axes[0], s->count_padding),
                          INTS(1));
    } else if (s->kernel.count == 2) {
        x = pool_image(im, op, x, axes[0], axes[1], s->count_padding);
    } else {
        x = pool_volume(im, op, x, axes, s->count_padding);
    }
    return lower_channels_back(im, x, s->channels_last);
}

Value *lower_global_pool(Importer *im, Opcode op, Value *x, bool channels_last) {
    x = lower_channels_last(im, x, channels_last);
    x = lower_reduce(im, op, x, lower_axis_range(im, 1, x->type.rank - 1), true);
    return lower_channels_back(im, x, channels_last);
}

/* Pools one axis alone, as the height of an image. */
static Value *adapt_axis(Importer *im, Opcode op, Value *x, int axis, Dim size) {
    Type t = x->type;
    Dim width = type_product(im->arena, &t, axis + 1, t.rank - 1);
    x = lower_reshape(
        im, x, DIMS(type_product(im->arena, &t, 0, axis), t.dim[axis], width, t.dim[t.rank - 1]));
    t.dim[axis] = size;
    return lower_reshape(im, LOWER(im, op, &(AdaptivePoolAttrs){DIMS(size, width)}, x),
                         type_shape(&t));
}

Value *lower_adaptive_pool(Importer *im, Opcode op, Value *x, Dims size, bool channels_last) {
    if (size.count < 1 || size.count != x->type.rank - 2)
        import_fail(im, "an output size of %d extents does not fit %s", size.count,
                    type_text(im->arena, &x->type));
    bool global = true;
    for (int i = 0; i < size.count; i++)
        global = global && dim_is(size.items[i], 1);
    if (global)
        return lower_global_pool(im, op == OP_ADAPTIVE_AVG_POOL ? OP_REDUCE_MEAN : OP_REDUCE_MAX, x,
                                 channels_last);
    x = lower_channels_last(im, x, channels_last);
    if (size.count == 2)
        x = LOWER(im, op, &(AdaptivePoolAttrs){size}, x);
    for (int i = 0; size.count != 2 && i < size.count; i++)
        x = adapt_axis(im, op, x, 1 + i, size.items[i]);
    return lower_channels_back(im, x, channels_last);
}

Value *lower_tap(Importer *im, Value *x, int axis, SlidingAxis sliding, int64_t tap) {
    return lower_take(im, x, axis, dim_of(tap * sliding.window.dilation), sliding.places,
                      sliding.window.stride);
}

Value *lower_pad_axis(Importer *im, Value *x, int64_t axis, Dim before, Dim after, Value *value) {
    int rank = x->type.rank, padded = import_axis(im, axis, rank);
    Dim first[MAX_RANK] = {0}, last[MAX_RANK] = {0};
    first[padded] = before;
    last[padded] = after;
    return lower_pad(im, x, (Dims){rank, first}, (Dims){rank, last}, PAD_CONSTANT, value);
}
