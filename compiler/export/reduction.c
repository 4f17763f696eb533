/* The operators that look along axes. */
#include "ir/ops/reduction.h"

#include "compiler/export/exporter.h"
#include "ir/ops/movement.h"

static void reduce(Exporter *e) {
    Ints axes = ((const ReduceAttrs *)e->node->attrs)->axes;
    int64_t places[MAX_RANK], lowest = MAX_RANK;
    for (int i = 0; i < axes.count; i++) {
        places[i] = order_place(e->order, axes.items[i]);
        lowest = places[i] < lowest ? places[i] : lowest;
    }
    Elem elem = type_real(e->node->in[0]->type).elem;
    Term *x = export_operand(e, 0), *list = emit_ints(e, (Ints){axes.count, places});
    /* Runtimes have an INT8 kernel for the pool, but none for the mean. */
    if (e->node->op == OP_REDUCE_MEAN && elem == ELEM_F32 && e->order.rank == 4 &&
        axes.count == 2 && lowest == 2)
        x = EMIT(e, "GlobalAveragePool", x);
    else if (axes.count && elem == ELEM_BOOL)
        x = emit_cast(e, EMIT(e, e->row->name, emit_cast(e, x, ELEM_U8), list), ELEM_BOOL);
    else if (axes.count)
        x = EMIT(e, e->row->name, x, list);
    export_result(e, x);
}

static Term *along(Exporter *e, Term *node, int64_t axis) {
    return with_int(node, "axis", order_place(e->order, axis));
}

static void arg_extreme(Exporter *e) {
    const ArgAttrs *a = e->node->attrs;
    Term *x = export_operand(e, 0);
    x = e->node->in[0]->type.elem == ELEM_BOOL ? emit_cast(e, x, ELEM_I32) : x;
    export_result(
        e, with_int(along(e, EMIT(e, e->row->name, x), a->axis), "select_last_index", a->last));
}

static void top_k(Exporter *e) {
    const TopKAttrs *a = e->node->attrs;
    Term *y = along(e, EMIT(e, "TopK", export_operand(e, 0), export_dim(e, a->k)), a->axis);
    with_int(y, "largest", !a->smallest);
    for (int i = 0; i < 2; i++)
        export_result_as(e, i, term_result(y, i, 2), e->order);
}

static void cumsum(Exporter *e) {
    const CumsumAttrs *a = e->node->attrs;
    Term *axis = emit_scalar(e, ELEM_I64, (double)order_place(e->order, a->axis));
    Term *y = EMIT(e, "CumSum", export_operand(e, 0), axis);
    export_result(e, with_int(with_int(y, "exclusive", a->exclusive), "reverse", a->reverse));
}

static void softmax(Exporter *e) {
    export_result(e, along(e, EMIT(e, e->row->name, export_operand(e, 0)),
                           ((const AxisAttrs *)e->node->attrs)->axis));
}

static void layer_norm(Exporter *e) {
    const Type *x = &e->node->in[0]->type;
    Term *scale = export_plain_operand(e, 1);
    if (!scale)
        scale = EMIT(e, "Expand", emit_float(e, 1), export_dim(e, x->dim[x->rank - 1]));
    Term *y = EMIT(e, "LayerNormalization", export_plain_operand(e, 0), scale,
                   export_plain_operand(e, 2));
    export_plain_result(
        e, 0, with_float(y, "epsilon", ((const LayerNormAttrs *)e->node->attrs)->epsilon));
}

static Term *channel_means(Exporter *e, Term *x) {
    int64_t axes[MAX_RANK];
    for (int i = 0; i < e->order.rank - 1; i++)
        axes[i] = order_place(e->order, i);
    Term *y = EMIT(e, "ReduceMean", x, emit_ints(e, (Ints){e->order.rank - 1, axes}));
    return with_int(y, "noop_with_empty_axes", 1);
}

static void batch_norm(Exporter *e) {
    enum { INPUT, SCALE, BIAS, MEAN, VARIANCE };
    const BatchNormAttrs *a = e->node->attrs;
    Term *x = export_operand(e, INPUT);
    x = EMIT(e, "Sub", x, a->batch_statistics ? channel_means(e, x) : export_operand(e, MEAN));
    Term *variance =
        a->batch_statistics ? channel_means(e, EMIT(e, "Mul", x, x)) : export_operand(e, VARIANCE);
    Term *deviation = EMIT(e, "Sqrt", EMIT(e, "Add", variance, emit_float(e, a->epsilon)));
    x = EMIT(e, "Mul", x, EMIT(e, "Div", export_operand(e, SCALE), deviation));
    export_result(e, EMIT(e, "Add", x, export_operand(e, BIAS)));
}

/* Runtimes take LRN for odd windows over images only. The channels of any other are pooled. */
static void lrn(Exporter *e) {
    const LrnAttrs *a = e->node->attrs;
    const Type *t = &e->node->in[0]->type;
    int64_t size = a->before + a->after + 1;
    if (t->rank == 4 && a->before == a->after && a->alpha > 0 && a->beta > 0) {
        Term *y = with_int(EMIT(e, "LRN", export_operand_as(e, 0, CHANNELS_FIRST)), "size", size);
        with_float(with_float(y, "alpha", a->alpha * (float)size), "beta", a->beta);
        export_result_as(e, 0, with_float(y, "bias", a->bias), CHANNELS_FIRST);
        return;
    }
    Term *x = export_plain_operand(e, 0);
    Term *y = emit_reshape(
        e, EMIT(e, "Mul", x, x),
        DIMS(type_product(e->arena, t, 0, t->rank - 1), dim_of(1), t->dim[t->rank - 1]));
    y = with_ints(EMIT(e, "AveragePool", y), "kernel_shape", INTS(size));
    with_int(with_ints(y, "pads", INTS(a->before, a->after)), "count_include_pad", 1);
    y = EMIT(e, "Add", EMIT(e, "Mul", y, emit_float(e, (double)a->alpha * (double)size)),
             emit_float(e, a->bias));
    y = emit_reshape(e, EMIT(e, "Pow", y, emit_float(e, a->beta)), (Dims){t->rank, t->dim});
    export_plain_result(e, 0, EMIT(e, "Div", x, y));
}

const ExportRow export_reduction_rows[] = {
    {OP_REDUCE_SUM, reduce, "ReduceSum"},
    {OP_REDUCE_MEAN, reduce, "ReduceMean"},
    {OP_REDUCE_MAX, reduce, "ReduceMax"},
    {OP_REDUCE_MIN, reduce, "ReduceMin"},
    {OP_REDUCE_PROD, reduce, "ReduceProd"},
    {OP_ARG_MAX, arg_extreme, "ArgMax"},
    {OP_ARG_MIN, arg_extreme, "ArgMin"},
    {OP_TOP_K, top_k},
    {OP_CUMSUM, cumsum},
    {OP_SOFTMAX, softmax, "Softmax"},
    {OP_LOG_SOFTMAX, softmax, "LogSoftmax"},
    {OP_LAYER_NORM, layer_norm},
    {OP_BATCH_NORM, batch_norm},
    {OP_LRN, lrn},
    {0},
};
