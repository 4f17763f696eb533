/* The gathers and scatters, which find elements of operand 0 by the indices in operand 1. */
#include "ir/ops/movement.h"
#include "ir/ops/reference.h"

#include <inttypes.h>

enum { DATA, INDICES, UPDATES };

static bool infer_indices(Infer *s) {
    Elem elem = s->in[INDICES]->elem;
    return elem == ELEM_I32 || elem == ELEM_I64 || infer_error(s, "the indices must be i32 or i64");
}

/* Index i, for an axis of the data, made positive; -1 after an error. */
static int64_t read_index(Eval *e, int64_t i, int64_t axis) {
    int64_t index = tensor_get_int(e->in[INDICES], i), extent = e->in[DATA]->shape[axis];
    if (index >= -extent && index < extent)
        return index < 0 ? index + extent : index;
    node_error(e->node, e->diag, "index %" PRId64 " is out of range for an extent of %" PRId64,
               index, extent);
    return -1;
}

typedef struct {
    int count;
    Dim items[2 * MAX_RANK];
} Extents;

static void append(Extents *list, const Type *t, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; i++)
        list->items[list->count++] = t->dim[i];
}

static bool infer_gather(Infer *s) {
    int64_t axis = ((const AxisAttrs *)s->attrs)->axis;
    const Type *x = s->in[DATA];
    Extents shape = {0};
    if (!infer_indices(s) || !infer_axis(s, axis, x->rank))
        return false;
    append(&shape, x, 0, axis);
    append(&shape, s->in[INDICES], 0, s->in[INDICES]->rank);
    append(&shape, x, axis + 1, x->rank);
    return infer_shape(s, x->elem, (Dims){shape.count, shape.items});
}

static bool eval_gather(Eval *e) {
    int64_t axis = ((const AxisAttrs *)e->attrs)->axis, count = tensor_elements(e->in[INDICES]);
    Lines x = tensor_lines(e->in[DATA], axis);
    for (int64_t i = 0, total = tensor_elements(&e->out[0]); i * x.step < total; i++) {
        int64_t index = read_index(e, i % count, axis);
        if (index < 0)
            return false;
        tensor_move(&e->out[0], i * x.step, e->in[DATA], (i / count * x.length + index) * x.step,
                    x.step);
    }
    return true;
}

static bool gathered_channels(const Node *n, int *source) {
    const Type *x = &n->in[DATA]->type;
    if (((const AxisAttrs *)n->attrs)->axis < x->rank - 1)
        return op_same_channels(n, source);
    const Tensor *indices = value_constant(n->in[INDICES]);
    Dim channels = x->dim[x->rank - 1];
    if (!indices || indices->rank != 1 || !dim_is_constant(channels))
        return false;
    for (int64_t c = 0; c < indices->shape[0]; c++) {
        int64_t index = tensor_get_int(indices, c);
        if (index < -channels.value || index >= channels.value)
            return false;
        source[c] = (int)(index < 0 ? index + channels.value : index);
    }
    return true;
}

const OpDesc op_gather = {
    .name = "gather",
    .inputs = 2,
    .outputs = 1,
    .flags = OP_MOVES_DATA,
    OP_ATTRS(AxisAttrs, axis_schema),
    .infer = infer_gather,
    .eval = eval_gather,
    .quant = QUANT_KEEPS_SCALE,
    .operands = {.weight = 1 << DATA},
    .channel_map = gathered_channels,
};

/* Types the result as the elements that the indices pick. */
static bool infer_elements(Infer *s, int64_t axis) {
    const Type *x = s->in[DATA], *indices = s->in[INDICES];
    if (!infer_indices(s) || !infer_axis(s, axis, x->rank) || !infer_rank(s, INDICES, x->rank))
        return false;
    for (int i = 0; i < x->rank; i++)
        if (i != axis && !infer_at_least(s, x->dim[i], indices->dim[i], "an extent of the data"))
            return false;
    return infer_shape(s, x->elem, (Dims){indices->rank, indices->dim});
}

/* Likewise for indices whose last axis holds coordinates. */
static bool infer_tuples(Infer *s, int64_t batch_axes) {
    const Type *x = s->in[DATA], *indices = s->in[INDICES];
    if (!infer_indices(s) || !infer_axis(s, batch_axes, indices->rank))
        return false;
    Dim depth = indices->dim[indices->rank - 1];
    if (!dim_is_constant(depth) || depth.value > x->rank - batch_axes)
        return infer_error(s, "the last extent of the indices must be fixed and within the rank");
    for (int i = 0; i < batch_axes; i++)
        if (!infer_equal(s, indices->dim[i], x->dim[i], "a batch extent of the indices"))
            return false;
    Extents shape = {0};
    append(&shape, indices, 0, indices->rank - 1);
    append(&shape, x, batch_axes + depth.value, x->rank);
    return infer_shape(s, x->elem, (Dims){shape.count, shape.items});
}

/* The element of the data that a place among the picked elements stands for; -1 after an error. */
typedef int64_t Locate(Eval *e, const Tensor *picked, Place p, int64_t parameter);

static int64_t locate_element(Eval *e, const Tensor *picked, Place p, int64_t axis) {
    p.at[axis] = read_index(e, p.index, axis);
    return p.at[axis] < 0 ? -1 : tensor_index(e->in[DATA], p.at, picked->rank);
}

static int64_t locate_tuple(Eval *e, const Tensor *picked, Place p, int64_t batch_axes) {
    const Tensor *x = e->in[DATA], *indices = e->in[INDICES];
    int64_t depth = indices->shape[indices->rank - 1], at[MAX_RANK];
    int64_t tuple = p.index / tensor_product(picked, indices->rank - 1, picked->rank);
    for (int i = 0; i < x->rank; i++) {
        if (i < batch_axes)
            at[i] = p.at[i];
        else if (i < batch_axes + depth)
            at[i] = read_index(e, tuple * depth + i - batch_axes, i);
        else
            at[i] = p.at[picked->rank - x->rank + i];
        if (at[i] < 0)
            return -1;
    }
    return tensor_index(x, at, x->rank);
}

static bool gather_by(Eval *e, Locate *locate, int64_t parameter) {
    FOR_EACH_PLACE (p, &e->out[0]) {
        int64_t from = locate(e, &e->out[0], p, parameter);
        if (from < 0)
            return false;
        tensor_move(&e->out[0], p.index, e->in[DATA], from, 1);
    }
    return true;
}

static bool infer_gather_elements(Infer *s) {
    return infer_elements(s, ((const AxisAttrs *)s->attrs)->axis);
}

static bool eval_gather_elements(Eval *e) {
    return gather_by(e, locate_element, ((const AxisAttrs *)e->attrs)->axis);
}

const OpDesc op_gather_elements = {
    .name = "gather_elements",
    .inputs = 2,
    .outputs = 1,
    .flags = OP_MOVES_DATA,
    OP_ATTRS(AxisAttrs, axis_schema),
    .infer = infer_gather_elements,
    .eval = eval_gather_elements,
};

static bool infer_gather_nd(Infer *s) {
    return infer_tuples(s, ((const GatherNdAttrs *)s->attrs)->batch_axes);
}

static bool eval_gather_nd(Eval *e) {
    return gather_by(e, locate_tuple, ((const GatherNdAttrs *)e->attrs)->batch_axes);
}

static const AttrDesc gather_nd_schema[] = {ATTR(GatherNdAttrs, batch_axes, ATTR_INT), {0}};

const OpDesc op_gather_nd = {
    .name = "gather_nd",
    .inputs = 2,
    .outputs = 1,
    .flags = OP_MOVES_DATA,
    OP_ATTRS(GatherNdAttrs, gather_nd_schema),
    .infer = infer_gather_nd,
    .eval = eval_gather_nd,
};

/* The updates must be what the matching gather would give, which is in out[0]. */
static bool infer_updates(Infer *s) {
    Type picked = s->out[0];
    if (!infer_elem(s, UPDATES, picked.elem) || !infer_rank(s, UPDATES, picked.rank))
        return false;
    for (int i = 0; i < picked.rank; i++)
        if (!infer_equal(s, s->in[UPDATES]->dim[i], picked.dim[i], "an extent of the updates"))
            return false;
    s->out[0] = *s->in[DATA];
    return true;
}

static bool scatter_by(Eval *e, Locate *locate, int64_t parameter) {
    static const QccFunction functions[] = {QCC_SCATTER_FUNCTIONS};
    ScatterMode mode = ((const ScatterAttrs *)e->attrs)->mode;
    const Tensor *updates = e->in[UPDATES];
    tensor_move(&e->out[0], 0, e->in[DATA], 0, tensor_elements(e->in[DATA]));
    if (!tensor_elements(&e->out[0]))
        return true;
    FOR_EACH_PLACE (p, updates) {
        int64_t to = locate(e, updates, p, parameter);
        if (to < 0)
            return false;
        if (mode == SCATTER_SET)
            tensor_move(&e->out[0], to, updates, p.index, 1);
        else
            tensor_combine(functions[mode], &e->out[0], to, updates, p.index);
    }
    return true;
}

static bool infer_scatter_elements(Infer *s) {
    return infer_elements(s, ((const ScatterAttrs *)s->attrs)->axis) && infer_updates(s);
}

static bool eval_scatter_elements(Eval *e) {
    return scatter_by(e, locate_element, ((const ScatterAttrs *)e->attrs)->axis);
}

static bool infer_scatter_nd(Infer *s) {
    return infer_tuples(s, 0) && infer_updates(s);
}

static bool eval_scatter_nd(Eval *e) {
    return scatter_by(e, locate_tuple, 0);
}

static const char *const modes[] = {QCC_SCATTER_MODES, NULL};
static const AttrDesc scatter_elements_schema[] = {
    ATTR(ScatterAttrs, axis, ATTR_INT), ATTR(ScatterAttrs, mode, ATTR_ENUM, .choices = modes), {0}};
static const AttrDesc scatter_nd_schema[] = {ATTR(ScatterAttrs, mode, ATTR_ENUM, .choices = modes),
                                             {0}};

#define SCATTER(op)                                                                                \
    const OpDesc op_##op = {.name = #op,                                                           \
                            .inputs = 3,                                                           \
                            .outputs = 1,                                                          \
                            OP_ATTRS(ScatterAttrs, op##_schema),                                   \
                            .infer = infer_##op,                                                   \
                            .eval = eval_##op}

SCATTER(scatter_elements);
SCATTER(scatter_nd);
