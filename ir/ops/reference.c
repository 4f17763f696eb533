#include "ir/ops/reference.h"

#include "ir/ops/movement.h"

bool infer_accepts(Infer *s, int operand, unsigned traits) {
    Elem elem = s->in[operand]->elem;
    unsigned needed = elem == ELEM_F32    ? QCC_ON_F32
                      : elem == ELEM_BOOL ? QCC_ON_BOOL
                                          : QCC_ON_INTEGER;
    return traits & needed || infer_error(s, "operand %d cannot be %s", operand, elem_names[elem]);
}

bool infer_per_axis(Infer *s, int count, const char *name) {
    return count == s->in[0]->rank ||
           infer_error(s, "%s has %d entries, but needs one for each axis", name, count);
}

bool infer_shape(Infer *s, Elem elem, Dims shape) {
    if (shape.count > MAX_RANK)
        return infer_error(s, "rank %d is beyond the limit of %d", shape.count, MAX_RANK);
    s->out[0] = (Type){.elem = elem, .rank = shape.count};
    for (int i = 0; i < shape.count; i++)
        s->out[0].dim[i] = shape.items[i];
    return true;
}

const AttrDesc axis_schema[] = {ATTR(AxisAttrs, axis, ATTR_INT, .role = ROLE_AXES), {0}};

Lines tensor_lines(const Tensor *t, int64_t axis) {
    int64_t step = tensor_product(t, (int)axis + 1, t->rank);
    return (Lines){tensor_product(t, 0, (int)axis) * step, t->shape[axis], step};
}

void tensor_combine(QccFunction f, Tensor *to, int64_t i, const Tensor *from, int64_t j) {
    if (to->elem == ELEM_F32)
        tensor_floats(to)[i] =
            qcc_real_function(f, tensor_floats(to)[i], tensor_floats(from)[j], 0, 0, 0);
    else
        tensor_set_int(to, i,
                       qcc_whole_function(f, tensor_get_int(to, i), tensor_get_int(from, j), 0));
}

float operand_scale(const Eval *e, int64_t channel) {
    const Quant *q = e->node->in[0]->type.quant;
    return q->scale[channel % q->count];
}

int32_t operand_steps(const Eval *e, int64_t i) {
    return (int32_t)rintf(qcc_clip(tensor_floats(e->in[0])[i] / operand_scale(e, i), -255, 255));
}
