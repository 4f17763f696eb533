#include "ir/ops/movement.h"
#include "ir/ops/reference.h"
#include "qcc/sampling.h"

static bool infer(Infer *s) {
    const PadAttrs *a = s->attrs;
    Type *y = &s->out[0];
    *y = *s->in[0];
    if (!infer_per_axis(s, a->before.count, "before") ||
        !infer_per_axis(s, a->after.count, "after") || !infer_elem(s, 1, y->elem))
        return false;
    if (s->in[1] && !dim_is(type_elements(s->arena, s->in[1]), 1))
        return infer_error(s, "the value must be a single element");
    for (int i = 0; i < y->rank; i++) {
        Dim added = dim_add(s->arena, a->before.items[i], a->after.items[i]);
        if (!infer_at_least(s, a->before.items[i], dim_of(0), "the padding") ||
            !infer_at_least(s, a->after.items[i], dim_of(0), "the padding"))
            return false;
        if (a->mode != PAD_CONSTANT && !dim_is(added, 0) &&
            !infer_at_least(s, y->dim[i], dim_of(1), "an extent to pad from"))
            return false;
        y->dim[i] = dim_add(s->arena, y->dim[i], added);
    }
    return true;
}

static bool eval(Eval *e) {
    const PadAttrs *a = e->attrs;
    const Tensor *x = e->in[0], *value = e->in[1];
    FOR_EACH_PLACE (p, &e->out[0]) {
        int64_t from[MAX_RANK];
        bool inside = true;
        for (int i = 0; i < x->rank; i++) {
            from[i] = qcc_pad_source((QccPadMode)a->mode, p.at[i] - a->before.items[i].value,
                                     x->shape[i]);
            inside = inside && from[i] >= 0;
        }
        if (inside)
            tensor_move(&e->out[0], p.index, x, tensor_index(x, from, x->rank), 1);
        else if (value)
            tensor_move(&e->out[0], p.index, value, 0, 1);
    }
    return true;
}

/* Any constant but 0 may lie outside the range of the operand's scales. */
static bool padded_channels(const Node *n, int *source) {
    const Tensor *value = value_constant(n->in[1]);
    bool zero = !n->in[1] || (value && !value->quant && tensor_get(value, 0) == 0);
    return (zero || ((const PadAttrs *)n->attrs)->mode != PAD_CONSTANT) &&
           op_same_channels(n, source);
}

static const char *const modes[] = {QCC_PAD_MODES, NULL};

static const AttrDesc schema[] = {
    ATTR(PadAttrs, before, ATTR_DIMS, .role = ROLE_PER_AXIS),
    ATTR(PadAttrs, after, ATTR_DIMS, .role = ROLE_PER_AXIS),
    ATTR(PadAttrs, mode, ATTR_ENUM, .choices = modes),
    {0},
};

const OpDesc op_pad = {
    .name = "pad",
    .inputs = 2,
    .optional_inputs = 1,
    .outputs = 1,
    .flags = OP_ANY_LAYOUT,
    OP_ATTRS(PadAttrs, schema),
    .infer = infer,
    .eval = eval,
    .quant = QUANT_ABSORBS,
    .channel_map = padded_channels,
};
