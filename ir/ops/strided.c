/* transpose, slice and expand: each reads its operand with a stride for each axis of the result. */
#include "ir/ops/movement.h"
#include "ir/ops/reference.h"

static int64_t stride_of(const Tensor *t, int64_t axis) {
    return tensor_product(t, (int)axis + 1, t->rank);
}

/* A line at a time, since folding transposes the largest weights. */
static bool copy_strided(Eval *e, int64_t start, const int64_t *strides) {
    Tensor *y = &e->out[0], lines = *y;
    lines.rank -= y->rank > 0;
    int64_t length = tensor_product(y, lines.rank, y->rank), step = strides[lines.rank];
    FOR_EACH_PLACE (p, &lines) {
        int64_t from = start, to = p.index * length;
        for (int i = 0; i < lines.rank; i++)
            from += p.at[i] * strides[i];
        for (int64_t k = 0; k < length; k++)
            if (y->elem == ELEM_F32)
                tensor_floats(y)[to + k] = tensor_floats(e->in[0])[from + k * step];
            else
                tensor_move(y, to + k, e->in[0], from + k * step, 1);
    }
    return true;
}

static bool infer_transpose(Infer *s) {
    Ints perm = ((const TransposeAttrs *)s->attrs)->perm;
    bool taken[MAX_RANK] = {0};
    s->out[0] = *s->in[0];
    if (!infer_per_axis(s, perm.count, "perm"))
        return false;
    for (int i = 0; i < perm.count; i++) {
        if (!infer_axis(s, perm.items[i], perm.count))
            return false;
        if (taken[perm.items[i]])
            return infer_error(s, "perm names axis %d twice", (int)perm.items[i]);
        taken[perm.items[i]] = true;
        s->out[0].dim[i] = s->in[0]->dim[perm.items[i]];
    }
    return true;
}

static bool eval_transpose(Eval *e) {
    Ints perm = ((const TransposeAttrs *)e->attrs)->perm;
    int64_t strides[MAX_RANK] = {0};
    for (int i = 0; i < perm.count; i++)
        strides[i] = stride_of(e->in[0], perm.items[i]);
    return copy_strided(e, 0, strides);
}

static bool transposed_channels(const Node *n, int *source) {
    Ints perm = ((const TransposeAttrs *)n->attrs)->perm;
    return perm.count && perm.items[perm.count - 1] == perm.count - 1 &&
           op_same_channels(n, source);
}

static const AttrDesc transpose_schema[] = {ATTR(TransposeAttrs, perm, ATTR_INTS), {0}};

const OpDesc op_transpose = {
    .name = "transpose",
    .inputs = 1,
    .outputs = 1,
    .flags = OP_MOVES_DATA | OP_QUANTIZES,
    OP_ATTRS(TransposeAttrs, transpose_schema),
    .infer = infer_transpose,
    .eval = eval_transpose,
    .quant = QUANT_KEEPS_SCALE,
    .channel_map = transposed_channels,
};

static bool infer_slice_axis(Infer *s, Dim extent, Dim start, Dim size, int64_t step) {
    if (!step)
        return infer_error(s, "a step cannot be 0");
    if (dim_is(size, 0))
        return true;
    Dim last = dim_add(s->arena, start,
                       dim_mul(s->arena, dim_sub(s->arena, size, dim_of(1)), dim_of(step)));
    return infer_at_least(s, step > 0 ? start : last, dim_of(0), "the slice's lowest index") &&
           infer_at_least(s, extent, dim_add(s->arena, step > 0 ? last : start, dim_of(1)),
                          "the sliced extent");
}

static bool infer_slice(Infer *s) {
    const SliceAttrs *a = s->attrs;
    if (!infer_per_axis(s, a->starts.count, "starts") ||
        !infer_per_axis(s, a->sizes.count, "sizes") || !infer_per_axis(s, a->steps.count, "steps"))
        return false;
    for (int i = 0; i < a->sizes.count; i++)
        if (!infer_slice_axis(s, s->in[0]->dim[i], a->starts.items[i], a->sizes.items[i],
                              a->steps.items[i]))
            return false;
    return infer_shape(s, s->in[0]->elem, a->sizes);
}

static bool eval_slice(Eval *e) {
    const SliceAttrs *a = e->attrs;
    int64_t strides[MAX_RANK] = {0}, start = 0;
    if (!tensor_elements(&e->out[0]))
        return true;
    for (int i = 0; i < a->sizes.count; i++) {
        start += a->starts.items[i].value * stride_of(e->in[0], i);
        if (e->out[0].shape[i] > 1)
            strides[i] = a->steps.items[i] * stride_of(e->in[0], i);
    }
    return copy_strided(e, start, strides);
}

static bool sliced_channels(const Node *n, int *source) {
    const SliceAttrs *a = n->attrs;
    int last = a->sizes.count - 1;
    if (last < 0 || !dim_is_constant(a->starts.items[last]) ||
        !dim_is_constant(a->sizes.items[last]))
        return false;
    for (int64_t c = 0; c < a->sizes.items[last].value; c++)
        source[c] = (int)(a->starts.items[last].value + c * a->steps.items[last]);
    return true;
}

static const AttrDesc slice_schema[] = {
    ATTR(SliceAttrs, starts, ATTR_DIMS, .role = ROLE_PER_AXIS),
    ATTR(SliceAttrs, sizes, ATTR_DIMS, .role = ROLE_PER_AXIS),
    ATTR(SliceAttrs, steps, ATTR_INTS, .role = ROLE_PER_AXIS),
    {0},
};

const OpDesc op_slice = {
    .name = "slice",
    .inputs = 1,
    .outputs = 1,
    .flags = OP_MOVES_DATA | OP_ANY_LAYOUT,
    OP_ATTRS(SliceAttrs, slice_schema),
    .infer = infer_slice,
    .eval = eval_slice,
    .quant = QUANT_KEEPS_SCALE,
    .channel_map = sliced_channels,
};

static bool infer_expand(Infer *s) {
    if (!infer_shape(s, s->in[0]->elem, ((const ShapeAttrs *)s->attrs)->shape))
        return false;
    Type widened = s->out[0];
    if (s->in[0]->rank > widened.rank)
        return infer_error(s, "the shape has fewer axes than the operand");
    if (!infer_broadcast(s, &widened, s->in[0]))
        return false;
    for (int i = 0; i < widened.rank; i++)
        if (!infer_equal(s, widened.dim[i], s->out[0].dim[i], "an extent of the operand"))
            return false;
    return true;
}

static bool eval_expand(Eval *e) {
    const Tensor *x = e->in[0];
    int64_t strides[MAX_RANK] = {0};
    for (int i = 0; i < x->rank; i++)
        strides[e->out[0].rank - x->rank + i] = x->shape[i] == 1 ? 0 : stride_of(x, i);
    return copy_strided(e, 0, strides);
}

static const AttrDesc expand_schema[] = {ATTR(ShapeAttrs, shape, ATTR_DIMS), {0}};

const OpDesc op_expand = {
    .name = "expand",
    .inputs = 1,
    .outputs = 1,
    .flags = OP_MOVES_DATA,
    OP_ATTRS(ShapeAttrs, expand_schema),
    .infer = infer_expand,
    .eval = eval_expand,
};
