/* Pools over 1 to 3 axes, as ours over images. */
#include "compiler/import/lower.h"

static Value *pool_image(Importer *im, Opcode op, Value *x, SlidingAxis down, SlidingAxis across,
                         bool count_padding) {
    PoolAttrs attrs = {INTS(down.kernel, across.kernel), lower_window(im, down, across)};
    Dim overhang[] = {dim_of(down.overhang), dim_of(across.overhang)};
    attrs.count_padding = op == OP_AVG_POOL && count_padding;
    if (attrs.count_padding && (down.overhang || across.overhang))
        attrs.overhang = (Dims){2, overhang};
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
