/* reshape and iota, whose only attribute is the result's shape. */
#include "ir/ops/movement.h"
#include "ir/ops/reference.h"

static const AttrDesc schema[] = {ATTR(ShapeAttrs, shape, ATTR_DIMS), {0}};

static bool infer_reshape(Infer *s) {
    return infer_shape(s, s->in[0]->elem, ((const ShapeAttrs *)s->attrs)->shape) &&
           infer_equal(s, type_elements(s->arena, s->in[0]), type_elements(s->arena, &s->out[0]),
                       "the number of elements");
}

static bool eval_reshape(Eval *e) {
    memcpy(e->out[0].data, e->in[0]->data, tensor_bytes(&e->out[0]));
    return true;
}

/* Flattening repeats the channels. */
static bool tile_channels(const Node *n, int *source) {
    const Type *from = &n->in[0]->type, *to = &n->out[0]->type;
    if (from->rank < 1 || to->rank < 1)
        return false;
    Dim period = from->dim[from->rank - 1], channels = to->dim[to->rank - 1];
    if (!dim_is_constant(period) || !dim_is_constant(channels) || !period.value ||
        channels.value % period.value)
        return false;
    for (int64_t c = 0; c < channels.value; c++)
        source[c] = (int)(c % period.value);
    return true;
}

const OpDesc op_reshape = {
    .name = "reshape",
    .inputs = 1,
    .outputs = 1,
    .flags = OP_MOVES_DATA,
    OP_ATTRS(ShapeAttrs, schema),
    .infer = infer_reshape,
    .eval = eval_reshape,
    .quant = QUANT_KEEPS_SCALE,
    .channel_map = tile_channels,
};

static bool infer_iota(Infer *s) {
    return infer_shape(s, ELEM_I64, ((const ShapeAttrs *)s->attrs)->shape);
}

static bool eval_iota(Eval *e) {
    FOR_EACH_PLACE (p, &e->out[0])
        tensor_set_int(&e->out[0], p.index, p.index);
    return true;
}

const OpDesc op_iota = {.name = "iota",
                        .outputs = 1,
                        OP_ATTRS(ShapeAttrs, schema),
                        .infer = infer_iota,
                        .eval = eval_iota};
