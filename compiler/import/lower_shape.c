/* Operators that rearrange or repeat a whole tensor. */
#include "compiler/import/lower.h"

#include <inttypes.h>

static Type type_of(Importer *im, Dims shape) {
    Type t = {0};
    for (int i = 0; i < shape.count; i++)
        lower_push(im, &t, shape.items[i]);
    return t;
}

Value *lower_reshape(Importer *im, Value *x, Dims shape) {
    Type checked = type_of(im, shape);
    Value *y = import_built(im, build_reshape(im->g, x, type_shape(&checked)));
    if (y == x || !value_constant(x) || !type_is_static(&y->type))
        return y;
    Tensor t = tensor_of_type(&y->type);
    t.data = value_constant(x)->data;
    return lower_const(im, t);
}

Value *lower_reshape_like_numpy(Importer *im, Value *x, Dims shape, bool zero_copies) {
    Type t = type_of(im, shape);
    int open = -1;
    Dim rest = dim_of(1);
    for (int i = 0; i < t.rank; i++) {
        if (zero_copies && dim_is(t.dim[i], 0) && i >= x->type.rank)
            import_fail(im, "the shape copies extent %d of an operand of rank %d", i, x->type.rank);
        if (zero_copies && dim_is(t.dim[i], 0))
            t.dim[i] = x->type.dim[i];
        if (dim_is(t.dim[i], -1) && open < 0)
            open = i;
        else
            rest = dim_mul(im->arena, rest, t.dim[i]);
    }
    if (open >= 0 && dim_high(rest) <= 0)
        import_fail(im, "the -1 in its shape is ambiguous");
    if (open >= 0)
        t.dim[open] = dim_div(im->arena, type_elements(im->arena, &x->type), rest);
    return lower_reshape(im, x, type_shape(&t));
}

Value *lower_flatten(Importer *im, Value *x, int begin, int end) {
    if (begin < 0 || begin > end || end > x->type.rank)
        import_fail(im, "axes %d to %d are out of range for rank %d", begin, end, x->type.rank);
    Type t = x->type;
    t.rank = begin;
    lower_push(im, &t, type_product(im->arena, &x->type, begin, end));
    for (int i = end; i < x->type.rank; i++)
        lower_push(im, &t, x->type.dim[i]);
    return lower_reshape(im, x, type_shape(&t));
}

Value *lower_as_vector(Importer *im, Value *x) {
    return lower_flatten(im, x, 0, x->type.rank);
}

Value *lower_as_matrix(Importer *im, Value *x, int64_t axis) {
    int rank = x->type.rank, split = axis == rank ? rank : import_axis(im, axis, rank);
    return lower_reshape(im, x,
                         DIMS(type_product(im->arena, &x->type, 0, split),
                              type_product(im->arena, &x->type, split, rank)));
}

Value *lower_squeeze(Importer *im, Value *x, Ints axes) {
    axes = import_axes(im, axes, x->type.rank);
    Type t = {0};
    for (int i = 0, next = 0; i < x->type.rank; i++) {
        Dim extent = x->type.dim[i];
        bool named = next < axes.count && axes.items[next] == i;
        next += named;
        if (named && dim_is_constant(extent) && extent.value != 1)
            import_fail(im, "axis %d of %s is not 1", i, type_text(im->arena, &x->type));
        if (axes.count ? !named : !dim_is(extent, 1))
            lower_push(im, &t, extent);
    }
    return lower_reshape(im, x, type_shape(&t));
}

Value *lower_unsqueeze(Importer *im, Value *x, Ints axes) {
    int rank = x->type.rank + axes.count;
    Ints sorted = import_axes(im, axes, rank);
    if (sorted.count != axes.count)
        import_fail(im, "an axis is repeated");
    Type t = {.rank = rank};
    for (int i = 0, added = 0; i < rank; i++) {
        bool is_new = added < sorted.count && sorted.items[added] == i;
        t.dim[i] = is_new ? dim_of(1) : x->type.dim[i - added];
        added += is_new;
    }
    return lower_reshape(im, x, type_shape(&t));
}

Value *lower_align(Importer *im, Value *x, int64_t axis, int rank) {
    axis += axis < 0 ? rank : 0;
    if (axis < 0 || axis > rank - x->type.rank)
        import_fail(im, "%s does not fit rank %d from axis %" PRId64,
                    type_text(im->arena, &x->type), rank, axis);
    Type t = {0};
    for (int i = 0; i < rank; i++)
        lower_push(im, &t,
                   i >= axis && i - axis < x->type.rank ? x->type.dim[i - axis] : dim_of(1));
    return lower_reshape(im, x, type_shape(&t));
}

Value *lower_transpose(Importer *im, Value *x, Ints perm) {
    int rank = x->type.rank;
    if (perm.count != rank || import_axes(im, perm, rank).count != rank)
        import_fail(im, "the order of axes does not fit %s", type_text(im->arena, &x->type));
    int64_t order[MAX_RANK];
    for (int i = 0; i < rank; i++)
        order[i] = import_axis(im, perm.items[i], rank);
    return import_built(im, build_transpose(im->g, x, (Ints){rank, order}));
}

Value *lower_move_axis(Importer *im, Value *x, int64_t from, int64_t to) {
    int rank = x->type.rank, source = import_axis(im, from, rank),
        target = import_axis(im, to, rank);
    int64_t order[MAX_RANK];
    for (int i = 0; i < rank; i++) {
        int other = i - (i > target);
        order[i] = i == target ? source : other + (other >= source);
    }
    return lower_transpose(im, x, (Ints){rank, order});
}

static Value *with_rank(Importer *im, Value *x, int rank) {
    return rank > x->type.rank ? lower_align(im, x, rank - x->type.rank, rank) : x;
}

Value *lower_expand(Importer *im, Value *x, Dims shape) {
    x = with_rank(im, x, shape.count);
    Type t = x->type;
    for (int i = 0; i < shape.count; i++) {
        Dim *extent = &t.dim[t.rank - shape.count + i], wanted = shape.items[i];
        bool stays = dim_is_constant(*extent) && !dim_is(*extent, 1) && !dim_is_constant(wanted);
        if (!dim_is(wanted, 1) && !stays)
            *extent = wanted;
    }
    return type_same_shape(&t, &x->type) ? x
                                         : LOWER(im, OP_EXPAND, &(ShapeAttrs){type_shape(&t)}, x);
}

Value *lower_tile(Importer *im, Value *x, Dims repeats) {
    x = with_rank(im, x, repeats.count);
    Type t = x->type;
    for (int i = 0; i < repeats.count; i++) {
        int axis = t.rank - repeats.count + i;
        if (dim_is(repeats.items[i], 1))
            continue;
        Dim outer = type_product(im->arena, &t, 0, axis),
            inner = type_product(im->arena, &t, axis, t.rank);
        if (dim_is(t.dim[axis], 1)) {
            t.dim[axis] = repeats.items[i];
            x = lower_expand(im, x, type_shape(&t));
            continue;
        }
        x = lower_reshape(im, x, DIMS(outer, dim_of(1), inner));
        x = lower_expand(im, x, DIMS(outer, repeats.items[i], inner));
        t.dim[axis] = dim_mul(im->arena, t.dim[axis], repeats.items[i]);
        x = lower_reshape(im, x, type_shape(&t));
    }
    return x;
}

Value *lower_concat(Importer *im, Values parts, int64_t axis) {
    if (!parts.count)
        import_fail(im, "it has no operands");
    AxisAttrs attrs = {import_axis(im, axis, parts.items[0]->type.rank)};
    return parts.count == 1 ? parts.items[0]
                            : lower_node(im, OP_CONCAT, &attrs, parts.count, parts.items)->out[0];
}

Value *lower_concat_two(Importer *im, Value *a, Value *b, int64_t axis) {
    return lower_concat(im, (Values){(Value *[]){a, b}, 2}, axis);
}

Value *lower_stack(Importer *im, Values parts, int64_t axis) {
    Values raised = {0};
    for (int i = 0; i < parts.count; i++)
        LIST_PUSH(im->arena, &raised, lower_unsqueeze(im, parts.items[i], INTS(axis)));
    return lower_concat(im, raised, axis);
}

/* Both directions work with channels last, where the neighbouring convolutions want them. */
static Value *block_image(Importer *im, Value *x, Blocks blocks) {
    if (x->type.rank != 4 || blocks.block < 1 || blocks.block > DIM_LIMIT)
        import_fail(im, "it needs an operand of rank 4 and a positive block size");
    return lower_channels_last(im, x, blocks.channels_last);
}

Value *lower_depth_to_space(Importer *im, Value *x, Blocks blocks) {
    x = block_image(im, x, blocks);
    const Dim *d = x->type.dim, b = dim_of(blocks.block);
    Dim channels = dim_div(im->arena, d[3], dim_mul(im->arena, b, b));
    Value *y = blocks.channel_major ? lower_reshape(im, x, DIMS(d[0], d[1], d[2], channels, b, b))
                                    : lower_reshape(im, x, DIMS(d[0], d[1], d[2], b, b, channels));
    y = lower_transpose(im, y,
                        blocks.channel_major ? INTS(0, 1, 4, 2, 5, 3) : INTS(0, 1, 3, 2, 4, 5));
    y = lower_reshape(
        im, y, DIMS(d[0], dim_mul(im->arena, d[1], b), dim_mul(im->arena, d[2], b), channels));
    return lower_channels_back(im, y, blocks.channels_last);
}

Value *lower_space_to_depth(Importer *im, Value *x, Blocks blocks) {
    x = block_image(im, x, blocks);
    const Dim *d = x->type.dim, b = dim_of(blocks.block);
    Dim rows = dim_div(im->arena, d[1], b), columns = dim_div(im->arena, d[2], b);
    Value *y = lower_reshape(im, x, DIMS(d[0], rows, b, columns, b, d[3]));
    y = lower_transpose(im, y,
                        blocks.channel_major ? INTS(0, 1, 3, 5, 2, 4) : INTS(0, 1, 3, 2, 4, 5));
    return lower_channels_back(im, lower_flatten(im, y, 3, 6), blocks.channels_last);
}
