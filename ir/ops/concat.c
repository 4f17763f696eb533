#include "ir/ops/movement.h"
#include "ir/ops/reference.h"

static bool infer(Infer *s) {
    int64_t axis = ((const AxisAttrs *)s->attrs)->axis;
    Type *y = &s->out[0];
    *y = *s->in[0];
    if (!infer_axis(s, axis, y->rank))
        return false;
    for (int k = 1; k < s->in_count; k++) {
        if (!infer_elem(s, k, y->elem) || !infer_rank(s, k, y->rank))
            return false;
        for (int i = 0; i < y->rank; i++) {
            Dim extent = s->in[k]->dim[i];
            if (i == axis)
                y->dim[i] = dim_add(s->arena, y->dim[i], extent);
            else if (!infer_equal(s, extent, y->dim[i], "an extent off the joined axis"))
                return false;
            else if (dim_is_constant(extent))
                y->dim[i] = extent;
        }
    }
    return true;
}

static bool eval(Eval *e) {
    int axis = (int)((const AxisAttrs *)e->attrs)->axis;
    Tensor *y = &e->out[0];
    for (int64_t row = 0, rows = tensor_product(y, 0, axis), to = 0; row < rows; row++)
        for (int k = 0; k < e->in_count; k++) {
            int64_t length = tensor_product(e->in[k], axis, y->rank);
            tensor_move(y, to, e->in[k], row * length, length);
            to += length;
        }
    return true;
}

const OpDesc op_concat = {
    .name = "concat",
    .inputs = 1,
    .outputs = 1,
    .flags = OP_VARIADIC | OP_MOVES_DATA | OP_ANY_LAYOUT,
    OP_ATTRS(AxisAttrs, axis_schema),
    .infer = infer,
    .eval = eval,
    .quant = QUANT_ABSORBS,
};
