/* Pools, and the windows that convolutions share with them. */
#include "compiler/export/exporter.h"

#include <math.h>

bool window_has_fixed_padding(const Window *w) {
    for (int i = 0; i < 2; i++)
        if (!dim_is_constant(window_axis(w, i).before) || !dim_is_constant(window_axis(w, i).after))
            return false;
    return true;
}

Term *export_padded(Exporter *e, Term *x, const Window *w, float value) {
    WindowAxis down = window_axis(w, 0), across = window_axis(w, 1);
    Dim none = dim_of(0);
    Term *amounts = export_dims(
        e, DIMS(none, none, down.before, across.before, none, none, down.after, across.after));
    return EMIT(e, "Pad", x, amounts, emit_float(e, value));
}

Term *with_window(Term *node, const Window *w, Ints kernel, bool pads) {
    WindowAxis down = window_axis(w, 0), across = window_axis(w, 1);
    with_ints(with_ints(node, "kernel_shape", kernel), "strides", INTS(down.stride, across.stride));
    if (down.dilation > 1 || across.dilation > 1)
        with_ints(node, "dilations", INTS(down.dilation, across.dilation));
    if (pads)
        with_ints(
            node, "pads",
            INTS(down.before.value, across.before.value, down.after.value, across.after.value));
    return node;
}

/* ONNX Runtime wants a pool's padding to be less than its kernel. */
static bool pads_itself(const PoolAttrs *a) {
    for (int i = 0; i < 2; i++) {
        WindowAxis axis = window_axis(&a->window, i);
        if (axis.before.value >= a->kernel.items[i] || axis.after.value >= a->kernel.items[i] ||
            (a->count_padding && a->overhang.count && !dim_is(a->overhang.items[i], 0)))
            return false;
    }
    return window_has_fixed_padding(&a->window);
}

static Term *pooled(Exporter *e, Term *x, bool pads) {
    const PoolAttrs *a = e->node->attrs;
    return with_window(EMIT(e, e->row->name, x), &a->window, a->kernel, pads);
}

static void max_pool(Exporter *e) {
    const PoolAttrs *a = e->node->attrs;
    Term *x = export_operand_as(e, 0, CHANNELS_FIRST);
    bool bytes = type_real(e->node->in[0]->type).elem == ELEM_U8;
    if (pads_itself(a))
        x = pooled(e, x, true);
    else if (bytes)
        x = emit_cast(e,
                      pooled(e, export_padded(e, emit_cast(e, x, ELEM_F32), &a->window, 0), false),
                      ELEM_U8);
    else
        x = pooled(e, export_padded(e, x, &a->window, -INFINITY), false);
    export_result_as(e, 0, x, CHANNELS_FIRST);
}

/* The part of each window that the average counts. */
static Term *counted_shares(Exporter *e, const PoolAttrs *a) {
    Dim extents[2], before[2], after[2];
    for (int i = 0; i < 2; i++) {
        WindowAxis axis = window_axis(&a->window, i);
        Dim image = e->node->in[0]->type.dim[1 + i];
        Dim overhang = a->overhang.count ? a->overhang.items[i] : dim_of(0);
        Dim padded = dim_add(e->arena, image, dim_add(e->arena, axis.before, axis.after));
        extents[i] = a->count_padding ? dim_sub(e->arena, padded, overhang) : image;
        before[i] = a->count_padding ? dim_of(0) : axis.before;
        after[i] = a->count_padding ? overhang : axis.after;
    }
    Term *ones = EMIT(e, "Expand", emit_float(e, 1),
                      export_dims(e, DIMS(dim_of(1), dim_of(1), extents[0], extents[1])));
    Window rest = {.pad_before = {2, before}, .pad_after = {2, after}};
    return EMIT(e, "Max", pooled(e, export_padded(e, ones, &rest, 0), false), emit_float(e, 1e-30));
}

static void average_pool(Exporter *e) {
    const PoolAttrs *a = e->node->attrs;
    Term *x = export_operand_as(e, 0, CHANNELS_FIRST);
    if (pads_itself(a))
        x = with_int(pooled(e, x, true), "count_include_pad", a->count_padding);
    else
        x = EMIT(e, "Div", pooled(e, export_padded(e, x, &a->window, 0), false),
                 counted_shares(e, a));
    export_result_as(e, 0, x, CHANNELS_FIRST);
}

/* bool[to, from]: cell i covers cell j if i * from < (j + 1) * to and j * to < (i + 1) * from. */
static Term *adaptive_cover(Exporter *e, Dim from, Dim to) {
    Term *size = export_dim(e, from), *count = export_dim(e, to);
    Term *i =
        EMIT(e, "Unsqueeze", EMIT(e, "Mul", export_range(e, to), size), emit_ints(e, INTS(1)));
    Term *j = EMIT(e, "Mul", export_range(e, from), count);
    return EMIT(e, "And", EMIT(e, "Less", i, EMIT(e, "Add", j, count)),
                EMIT(e, "Less", j, EMIT(e, "Add", i, size)));
}

/* Along the last axis of x. */
static Term *adaptive_line(Exporter *e, Term *x, Term *cover) {
    if (e->node->op == OP_ADAPTIVE_MAX_POOL) {
        x = EMIT(e, "Where", cover, EMIT(e, "Unsqueeze", x, emit_ints(e, INTS(3))),
                 emit_float(e, -INFINITY));
        return with_int(EMIT(e, "ReduceMax", x, emit_ints(e, INTS(4))), "keepdims", 0);
    }
    Term *cells = emit_cast(e, cover, ELEM_F32);
    cells = EMIT(e, "Div", cells, EMIT(e, "ReduceSum", cells, emit_ints(e, INTS(1))));
    return EMIT(e, "MatMul", x, emit_transpose(e, cells, INTS(1, 0)));
}

static void adaptive_pool(Exporter *e) {
    const Type *from = &e->node->in[0]->type, *to = &e->node->out[0]->type;
    Term *x = export_operand_as(e, 0, CHANNELS_FIRST);
    for (int axis = 2; axis >= 1; axis--)
        x = emit_transpose(e,
                           adaptive_line(e, x, adaptive_cover(e, from->dim[axis], to->dim[axis])),
                           INTS(0, 1, 3, 2));
    export_result_as(e, 0, x, CHANNELS_FIRST);
}

const ExportRow export_pool_rows[] = {
    {OP_MAX_POOL, max_pool, "MaxPool"},
    {OP_AVG_POOL, average_pool, "AveragePool"},
    {OP_ADAPTIVE_MAX_POOL, adaptive_pool},
    {OP_ADAPTIVE_AVG_POOL, adaptive_pool},
    {0},
};
