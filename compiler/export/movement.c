/* Constants, and the operators that move elements. */
#include "ir/ops/movement.h"

#include "compiler/export/exporter.h"
#include "ir/build.h"
#include "ir/ops/resize.h"
#include "ir/ops/structure.h"

static void constant(Exporter *e) {
    const Value *v = e->node->out[0];
    const Tensor *t = value_constant(v);
    Form form = {term_constant(e->arena, *t), order_plain(t->rank)};
    if (t->quant)
        form.term =
            export_dequantized(e, form.term, t->quant, t->elem == ELEM_I8 ? 0 : t->rank - 1);
    LIST_PUSH(e->arena, &e->forms[v->id], form);
}

static Dims result_shape(const Exporter *e) {
    return type_shape(&e->node->out[0]->type);
}

static void dims(Exporter *e) {
    const DimsAttrs *a = e->node->attrs;
    Term *values = emit_reshape(e, export_dims(e, a->values), result_shape(e));
    export_plain_result(e, 0, a->elem == ELEM_I64 ? values : emit_cast(e, values, a->elem));
}

static void iota(Exporter *e) {
    Term *numbers = export_range(e, type_elements(e->arena, &e->node->out[0]->type));
    export_plain_result(e, 0, emit_reshape(e, numbers, result_shape(e)));
}

/* Whether a term in that order differs from a plain one only in where its extents of 1 are. */
static bool keeps_sequence(const Type *t, Order order) {
    int64_t last = -1;
    for (int i = 0; i < order.rank; i++) {
        if (dim_is(t->dim[order.axis[i]], 1))
            continue;
        if (order.axis[i] < last)
            return false;
        last = order.axis[i];
    }
    return true;
}

static void reshape(Exporter *e) {
    const Value *v = e->node->in[0];
    const Type *t = &e->node->out[0]->type;
    Form form = e->forms[v->id].items[0];
    Term *x = keeps_sequence(&v->type, form.order) && !export_is_evened(v)
                  ? form.term
                  : export_plain_operand(e, 0);
    /* Such a result is most likely a gate for an image. */
    Order order = t->rank == 4 && dim_is(t->dim[1], 1) && dim_is(t->dim[2], 1)
                      ? CHANNELS_FIRST
                      : order_plain(t->rank);
    Dim shape[MAX_RANK];
    for (int i = 0; i < t->rank; i++)
        shape[i] = t->dim[order.axis[i]];
    export_result_as(e, 0, emit_reshape(e, x, (Dims){t->rank, shape}), order);
}

static void transpose(Exporter *e) {
    Ints perm = ((const TransposeAttrs *)e->node->attrs)->perm;
    const Value *v = e->node->in[0];
    Form form = e->forms[v->id].items[0];
    Order moved = {perm.count};
    for (int i = 0; i < perm.count; i++)
        moved.axis[order_place(form.order, perm.items[i])] = i;
    form.order = moved;
    if (v->type.quant && e->node->quant)
        LIST_PUSH(e->arena, &e->forms[e->node->out[0]->id], form);
    else
        export_result_as(e, 0, form.term, moved);
}

static void expand(Exporter *e) {
    export_plain_result(
        e, 0, EMIT(e, "Expand", export_plain_operand(e, 0), export_dims(e, result_shape(e))));
}

static int64_t own_axis(const Exporter *e) {
    return ((const AxisAttrs *)e->node->attrs)->axis;
}

static void concat(Exporter *e) {
    Term **parts = NEW_ARRAY(e->arena, Term *, e->node->in_count);
    for (int i = 0; i < e->node->in_count; i++)
        parts[i] = export_operand(e, i);
    export_result(e, with_int(emit(e, "Concat", e->node->in_count, parts), "axis",
                              order_place(e->order, own_axis(e))));
}

static void slice(Exporter *e) {
    const SliceAttrs *a = e->node->attrs;
    const Type *x = &e->node->in[0]->type;
    Dim starts[MAX_RANK], ends[MAX_RANK];
    int64_t axes[MAX_RANK], steps[MAX_RANK];
    int count = 0;
    for (int i = 0; i < x->rank; i++) {
        int64_t step = a->steps.items[i];
        if (step == 1 && dim_equal(a->sizes.items[i], x->dim[i]))
            continue;
        starts[count] = a->starts.items[i];
        ends[count] =
            dim_add(e->arena, starts[count], dim_mul(e->arena, a->sizes.items[i], dim_of(step)));
        /* Going backwards, an end before the first element must be counted from the last. */
        if (step < 0) {
            starts[count] = dim_sub(e->arena, starts[count], x->dim[i]);
            ends[count] = dim_sub(e->arena, ends[count], x->dim[i]);
        }
        axes[count] = order_place(e->order, i);
        steps[count++] = step;
    }
    Term *y = export_operand(e, 0);
    if (count)
        y = EMIT(e, "Slice", y, export_dims(e, (Dims){count, starts}),
                 export_dims(e, (Dims){count, ends}), emit_ints(e, (Ints){count, axes}),
                 emit_ints(e, (Ints){count, steps}));
    export_result(e, y);
}

/* ONNX has no such mode, so each cell is looked up. */
static Term *pad_symmetrically(Exporter *e, Term *x, int axis, Dim before) {
    Dim period = dim_mul(e->arena, e->node->in[0]->type.dim[axis], dim_of(2));
    Term *place =
        EMIT(e, "Sub", export_range(e, e->node->out[0]->type.dim[axis]), export_dim(e, before));
    place = EMIT(e, "Mod", place, export_dim(e, period));
    Term *mirrored = EMIT(e, "Sub", export_dim(e, dim_sub(e->arena, period, dim_of(1))), place);
    return with_int(EMIT(e, "Gather", x, EMIT(e, "Min", place, mirrored)), "axis",
                    order_place(e->order, axis));
}

static void pad(Exporter *e) {
    static const char *const modes[] = {"constant", "reflect", "edge", "wrap"};
    const PadAttrs *a = e->node->attrs;
    Term *x = export_operand(e, 0), *value = export_plain_operand(e, 1);
    Dim amounts[2 * MAX_RANK];
    int rank = e->order.rank;
    for (int i = 0; i < rank; i++) {
        amounts[i] = a->before.items[e->order.axis[i]];
        amounts[rank + i] = a->after.items[e->order.axis[i]];
        if (a->mode == PAD_SYMMETRIC && !(dim_is(amounts[i], 0) && dim_is(amounts[rank + i], 0)))
            x = pad_symmetrically(e, x, (int)e->order.axis[i], amounts[i]);
    }
    if (value && e->node->in[1]->type.rank)
        value = EMIT(e, "Squeeze", value);
    if (a->mode != PAD_SYMMETRIC)
        x = with_text(EMIT(e, "Pad", x, export_dims(e, (Dims){2 * rank, amounts}), value), "mode",
                      modes[a->mode]);
    export_result(e, x);
}

/* NULL where the sizes say as much. ONNX takes either, and rounds a scaled extent down. */
static Term *resize_scales(Exporter *e, const ResizeAttrs *a) {
    const Type *x = &e->node->in[0]->type;
    float scales[MAX_RANK];
    bool needed = false, enough = true;
    for (int i = 0; i < a->scales.count; i++) {
        int64_t axis = e->order.axis[i];
        Dim from = x->dim[axis], to = a->shape.items[axis];
        float scale = a->scales.items[axis];
        bool fixed = dim_is_constant(from) && dim_is_constant(to);
        scales[i] = scale != 0 ? scale : 1;
        needed |= scale != 0 && !(fixed && (double)from.value * scale == (double)to.value);
        enough &= fixed ? (int64_t)((float)from.value * scales[i]) == to.value
                        : scale != 0 || dim_equal(from, to);
    }
    if (!needed || a->coordinates == COORDINATES_ALIGN_CORNERS ||
        a->coordinates == COORDINATES_CROP)
        return NULL;
    if (!enough)
        export_refuse(e, "a size that does not follow from the scales");
    return emit_floats(e, (Floats){x->rank, scales});
}

static Term *resize_region(Exporter *e, const ResizeAttrs *a) {
    float region[2 * MAX_RANK];
    int rank = e->order.rank;
    for (int i = 0; i < rank; i++) {
        region[i] = a->crop_begin.count ? a->crop_begin.items[e->order.axis[i]] : 0;
        region[rank + i] = a->crop_end.count ? a->crop_end.items[e->order.axis[i]] : 1;
    }
    return a->coordinates == COORDINATES_CROP ? emit_floats(e, (Floats){2 * rank, region}) : NULL;
}

static void resize(Exporter *e) {
    static const char *const modes[] = {"nearest", "linear", "cubic"};
    static const char *const roundings[] = {"floor", "ceil", "round_prefer_floor",
                                            "round_prefer_ceil"};
    static const char *const coordinates[] = {
        "asymmetric",    "half_pixel", "pytorch_half_pixel", "half_pixel_symmetric",
        "align_corners", "half_pixel", "tf_crop_and_resize"};
    const ResizeAttrs *a = e->node->attrs;
    /* The floor of a centre is the same as half a cell less, rounded half up. */
    bool centres = a->coordinates == COORDINATES_CENTRE;
    if (centres && (a->mode != RESIZE_NEAREST || a->rounding != NEAREST_FLOOR))
        export_refuse(e, "these coordinates");
    const Type *x = &e->node->in[0]->type;
    if (x->rank == 4 && dim_equal(x->dim[3], a->shape.items[3]) &&
        !dim_equal(x->dim[1], a->shape.items[1]))
        e->order = CHANNELS_FIRST;
    Term *scales = resize_scales(e, a);
    Term *y = EMIT(e, "Resize", export_operand(e, 0), resize_region(e, a), scales,
                   scales ? NULL : export_per_axis(e, a->shape));
    with_text(y, "mode", modes[a->mode]);
    with_text(y, "coordinate_transformation_mode", coordinates[a->coordinates]);
    if (a->mode == RESIZE_NEAREST)
        with_text(y, "nearest_mode", roundings[centres ? NEAREST_HALF_UP : a->rounding]);
    if (a->mode == RESIZE_CUBIC)
        with_float(y, "cubic_coeff_a", a->cubic_a);
    if (a->exclude_outside && (a->mode == RESIZE_CUBIC || a->antialias))
        with_int(y, "exclude_outside", 1);
    if (a->antialias && a->mode != RESIZE_NEAREST)
        with_int(y, "antialias", 1);
    if (a->coordinates == COORDINATES_CROP)
        with_float(y, "extrapolation_value", a->outside_value);
    export_result(e, y);
}

/* Dequantizing a whole embedding table would take longer than the rest of a model. */
static Term *gather_rows(Exporter *e, const Tensor *table, Term *indices) {
    Tensor scales = {ELEM_F32, 2, {table->quant->count, 1}, .data = (void *)table->quant->scale};
    Term *rows =
        emit_cast(e, EMIT(e, "Gather", term_constant(e->arena, *table), indices), ELEM_F32);
    return EMIT(e, "Mul", rows, EMIT(e, "Gather", term_constant(e->arena, scales), indices));
}

static void gather(Exporter *e) {
    const Tensor *table = value_constant(e->node->in[0]);
    int64_t axis = own_axis(e);
    Term *indices = export_plain_operand(e, 1);
    /* TensorRT takes 8-bit constants only through DequantizeLinear. */
    if (table && table->quant && table->elem == ELEM_I8 && table->rank == 2 && !axis &&
        table->quant->count > 1 && !e->symmetric)
        export_plain_result(e, 0, gather_rows(e, table, indices));
    else if (e->node->in[1]->type.rank == 1)
        export_result(e, with_int(EMIT(e, "Gather", export_operand(e, 0), indices), "axis",
                                  order_place(e->order, axis)));
    else
        export_plain_result(
            e, 0, with_int(EMIT(e, "Gather", export_plain_operand(e, 0), indices), "axis", axis));
}

static Term *indexed(Exporter *e) {
    Term *indices = export_plain_operand(e, 1);
    if (e->node->in[1]->type.elem != ELEM_I64)
        indices = emit_cast(e, indices, ELEM_I64);
    return EMIT(e, e->row->name, export_plain_operand(e, 0), indices,
                e->node->in_count > 2 ? export_plain_operand(e, 2) : NULL);
}

static void gather_elements(Exporter *e) {
    export_plain_result(e, 0, with_int(indexed(e), "axis", own_axis(e)));
}

static void gather_nd(Exporter *e) {
    export_plain_result(
        e, 0,
        with_int(indexed(e), "batch_dims", ((const GatherNdAttrs *)e->node->attrs)->batch_axes));
}

static void scatter(Exporter *e) {
    static const char *const reductions[] = {"none", "add", "mul", "max", "min"};
    const ScatterAttrs *a = e->node->attrs;
    Term *y = with_text(indexed(e), "reduction", reductions[a->mode]);
    export_plain_result(e, 0, e->node->op == OP_SCATTER_ND ? y : with_int(y, "axis", a->axis));
}

static void non_zero(Exporter *e) {
    export_result_as(e, 0, EMIT(e, "NonZero", export_plain_operand(e, 0)), (Order){2, {1, 0}});
}

const ExportRow export_movement_rows[] = {
    {OP_CONST, constant},
    {OP_DIMS, dims},
    {OP_IOTA, iota},
    {OP_RESHAPE, reshape},
    {OP_TRANSPOSE, transpose},
    {OP_EXPAND, expand},
    {OP_CONCAT, concat},
    {OP_SLICE, slice},
    {OP_PAD, pad},
    {OP_RESIZE, resize},
    {OP_GATHER, gather},
    {OP_GATHER_ELEMENTS, gather_elements, "GatherElements"},
    {OP_GATHER_ND, gather_nd, "GatherND"},
    {OP_SCATTER_ELEMENTS, scatter, "ScatterElements"},
    {OP_SCATTER_ND, scatter, "ScatterND"},
    {OP_NON_ZERO, non_zero},
    {0},
};
