/* Operators that pick or pad elements. */
#include "compiler/import/lower.h"
#include "ir/eval.h"

#include <inttypes.h>

typedef struct {
    Dim starts[MAX_RANK], sizes[MAX_RANK];
    int64_t steps[MAX_RANK];
} Cut;

static Cut whole(const Value *x) {
    Cut cut = {0};
    for (int i = 0; i < x->type.rank; i++) {
        cut.sizes[i] = x->type.dim[i];
        cut.steps[i] = 1;
    }
    return cut;
}

static Value *apply(Importer *im, Value *x, const Cut *cut) {
    int rank = x->type.rank;
    SliceAttrs attrs = {{rank, cut->starts}, {rank, cut->sizes}, {rank, cut->steps}};
    for (int i = 0; i < rank; i++)
        if (!dim_is(cut->starts[i], 0) || !dim_equal(cut->sizes[i], x->type.dim[i]) ||
            cut->steps[i] != 1)
            return LOWER(im, OP_SLICE, &attrs, x);
    return x;
}

static void set_axis(Cut *cut, int axis, Dim start, Dim size, int64_t step) {
    cut->starts[axis] = dim_is(size, 0) ? dim_of(0) : start;
    cut->sizes[axis] = size;
    cut->steps[axis] = dim_high(size) <= 1 ? 1 : step;
}

Value *lower_take(Importer *im, Value *x, int64_t axis, Dim start, Dim size, int64_t step) {
    Cut cut = whole(x);
    set_axis(&cut, import_axis(im, axis, x->type.rank), start, size, step);
    return apply(im, x, &cut);
}

typedef struct {
    Dim extent, low, high;
    bool is_table;
} Bounds;

static Dim position(Arena *arena, Dim index, Bounds b) {
    int64_t far = dim_is_constant(b.extent) ? TENSOR_MAX_ELEMENTS : DIM_LIMIT;
    if (dim_is_constant(index) && (index.value >= far || index.value <= -far))
        return index.value > 0 ? b.high : b.low;
    if (dim_high(index) < 0)
        return dim_max(arena, dim_add(arena, index, b.extent), b.low);
    /* In table[:length], as for position embeddings, a longer input is an error at run time. That
     * keeps the result's extent equal to the input's. */
    if (dim_low(index) >= 0)
        return b.is_table && !dim_is_constant(index) ? index : dim_min(arena, index, b.high);
    Dim below = dim_max(arena, dim_sub(arena, dim_of(0), index), dim_of(0));
    Dim wrap = dim_mul(arena, dim_min(arena, below, dim_of(1)), b.extent);
    return dim_min(arena, dim_max(arena, dim_add(arena, index, wrap), b.low), b.high);
}

static void slice_axis(Importer *im, Value *x, Cut *cut, int axis, const Dim range[2],
                       int64_t step) {
    Arena *arena = im->arena;
    if (!step)
        import_fail(im, "a step is 0");
    step = step > TENSOR_MAX_ELEMENTS ? TENSOR_MAX_ELEMENTS : step;
    step = step < -TENSOR_MAX_ELEMENTS ? -TENSOR_MAX_ELEMENTS : step;
    Dim extent = x->type.dim[axis], shift = dim_of(step < 0 ? -1 : 0);
    Bounds bounds = {extent, shift, dim_add(arena, extent, shift),
                     step > 0 && value_known_tensor(x)};
    Dim start = position(arena, range[0], bounds), end = position(arena, range[1], bounds);
    Dim span = step > 0 ? dim_sub(arena, end, start) : dim_sub(arena, start, end);
    Dim size = dim_ceil_div(arena, span, dim_of(step > 0 ? step : -step));
    bool never_negative = step > 0 && dim_is(start, 0);
    set_axis(cut, axis, start, never_negative ? size : dim_max(arena, size, dim_of(0)), step);
}

Value *lower_slice(Importer *im, Value *x, Ints axes, Dims starts, Dims ends, Ints steps) {
    int count = starts.count;
    if (ends.count != count || (axes.count && axes.count != count) ||
        (steps.count && steps.count != count))
        import_fail(im, "its starts, ends, axes and steps differ in length");
    if (import_axes(im, axes, x->type.rank).count != axes.count)
        import_fail(im, "an axis is repeated");
    Cut cut = whole(x);
    for (int i = 0; i < count; i++)
        slice_axis(im, x, &cut, import_axis(im, axes.count ? axes.items[i] : i, x->type.rank),
                   (Dim[]){starts.items[i], ends.items[i]}, steps.count ? steps.items[i] : 1);
    return apply(im, x, &cut);
}

Value *lower_flip(Importer *im, Value *x, Ints axes) {
    axes = import_axes(im, axes, x->type.rank);
    for (int i = 0; i < axes.count; i++) {
        Dim extent = x->type.dim[axes.items[i]];
        x = lower_take(im, x, axes.items[i], dim_sub(im->arena, extent, dim_of(1)), extent, -1);
    }
    return x;
}

Values lower_split(Importer *im, Value *x, int64_t axis, Dims sizes) {
    Dim left = x->type.dim[import_axis(im, axis, x->type.rank)], start = dim_of(0);
    int open = 0;
    for (int i = 0; i < sizes.count; i++)
        if (dim_is(sizes.items[i], -1))
            open++;
        else
            left = dim_sub(im->arena, left, sizes.items[i]);
    if (open > 1 || (!open && dim_is_constant(left) && left.value))
        import_fail(im, "the sizes do not add up to axis %" PRId64 " of %s", axis,
                    type_text(im->arena, &x->type));
    Values parts = {0};
    for (int i = 0; i < sizes.count; i++) {
        Dim size = dim_is(sizes.items[i], -1) ? left : sizes.items[i];
        LIST_PUSH(im->arena, &parts, lower_take(im, x, axis, start, size, 1));
        start = dim_add(im->arena, start, size);
    }
    return parts;
}

Values lower_split_evenly(Importer *im, Value *x, int64_t axis, int64_t count) {
    enum { MAX_PARTS = 1 << 16 };
    if (count < 1 || count > MAX_PARTS)
        import_fail(im, "it cannot make %" PRId64 " parts", count);
    Dim size =
        dim_ceil_div(im->arena, x->type.dim[import_axis(im, axis, x->type.rank)], dim_of(count));
    Dim *sizes = NEW_ARRAY(im->arena, Dim, count);
    for (int i = 0; i < count; i++)
        sizes[i] = i < count - 1 ? size : dim_of(-1);
    return lower_split(im, x, axis, (Dims){(int)count, sizes});
}

static Dim positive_part(Arena *arena, Dim amount) {
    return dim_max(arena, amount, dim_of(0));
}

static Value *pad_value(Importer *im, Value *value, PadMode mode) {
    if (!value || mode != PAD_CONSTANT || dim_is(type_elements(im->arena, &value->type), 0))
        return NULL;
    value = lower_reshape(im, value, (Dims){0});
    const Tensor *known = value_known_tensor(value);
    return known && tensor_get(known, 0) == 0 ? NULL : value;
}

/* Takes off the amounts that are negative. */
static Value *cropped(Importer *im, Value *x, Dims before, Dims after) {
    Arena *arena = im->arena;
    Cut cut = whole(x);
    for (int i = 0; i < x->type.rank; i++) {
        Dim first = positive_part(arena, dim_sub(arena, dim_of(0), before.items[i]));
        Dim last = positive_part(arena, dim_sub(arena, dim_of(0), after.items[i]));
        set_axis(&cut, i, first, dim_sub(arena, x->type.dim[i], dim_add(arena, first, last)), 1);
    }
    return apply(im, x, &cut);
}

Value *lower_pad(Importer *im, Value *x, Dims before, Dims after, PadMode mode, Value *value) {
    Arena *arena = im->arena;
    int rank = x->type.rank;
    if (before.count != rank || after.count != rank)
        import_fail(im, "it needs two amounts of padding for each of %d axes", rank);
    Dim first[MAX_RANK], last[MAX_RANK];
    bool pads = false;
    for (int i = 0; i < rank; i++) {
        first[i] = positive_part(arena, before.items[i]);
        last[i] = positive_part(arena, after.items[i]);
        pads = pads || !dim_is(first[i], 0) || !dim_is(last[i], 0);
    }
    /* A crop may reach into a constant border, but other borders copy what is left after it. */
    x = mode == PAD_CONSTANT ? x : cropped(im, x, before, after);
    PadAttrs attrs = {{rank, first}, {rank, last}, mode};
    x = pads ? LOWER(im, OP_PAD, &attrs, x, pad_value(im, value, mode)) : x;
    return mode == PAD_CONSTANT ? cropped(im, x, before, after) : x;
}

Value *lower_pad_axis(Importer *im, Value *x, int64_t axis, Dim before, Dim after, Value *value) {
    int rank = x->type.rank, padded = import_axis(im, axis, rank);
    Dim first[MAX_RANK] = {0}, last[MAX_RANK] = {0};
    first[padded] = before;
    last[padded] = after;
    return lower_pad(im, x, (Dims){rank, first}, (Dims){rank, last}, PAD_CONSTANT, value);
}

void lower_amount_pairs(Importer *im, Dims pairs, int count, Dims *before, Dims *after) {
    if (pairs.count != 2 * count)
        import_fail(im, "it needs two amounts for each of %d axes", count);
    Dim *sides = NEW_ARRAY(im->arena, Dim, pairs.count);
    for (int i = 0; i < pairs.count; i++)
        sides[i % 2 * count + i / 2] = pairs.items[i];
    *before = (Dims){count, sides};
    *after = (Dims){count, sides + count};
}

Value *lower_gather(Importer *im, Value *x, Value *indices, int64_t axis) {
    return LOWER(im, OP_GATHER, &(AxisAttrs){import_axis(im, axis, x->type.rank)}, x, indices);
}

Value *lower_scatter_nd(Importer *im, Value *x, Value *indices, Value *updates, ScatterMode mode) {
    return LOWER(im, OP_SCATTER_ND, (&(ScatterAttrs){.mode = mode}), x, indices, updates);
}

Value *lower_non_zero(Importer *im, Value *x) {
    return LOWER(im, OP_NON_ZERO, &(NonZeroAttrs){import_count_name(im)}, x);
}

Value *lower_one_hot(Importer *im, Value *indices, Dim depth, int64_t axis, Value *off, Value *on) {
    indices = lower_unsqueeze(im, lower_cast(im, indices, ELEM_I64), INTS(axis));
    Value *classes = lower_align(im, lower_iota(im, DIMS(depth)), axis, indices->type.rank);
    return lower_select(im, lower_binary(im, OP_EQUAL, indices, classes), on, off);
}

Value *lower_diagonals(Importer *im, Dim rows, Dim columns) {
    Value *row = lower_iota(im, DIMS(rows, dim_of(1)));
    return lower_binary(im, OP_SUB, lower_iota(im, DIMS(columns)), row);
}

Value *lower_triangle(Importer *im, Value *x, Value *k, bool upper) {
    int rank = x->type.rank;
    if (rank < 2)
        import_fail(im, "it needs an operand of rank 2 or more");
    Value *diagonal = lower_diagonals(im, x->type.dim[rank - 2], x->type.dim[rank - 1]);
    Value *kept = lower_binary(im, OP_LESS_EQUAL, upper ? k : diagonal, upper ? diagonal : k);
    return lower_select(im, kept, x, lower_scalar(im, x->type.elem, 0));
}
