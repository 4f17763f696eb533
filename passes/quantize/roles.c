#include "passes/quantize/roles.h"

#include "ir/ops/product.h"

int channel_count(const Type *t) {
    if (t->rank < 1 || !dim_is_constant(t->dim[t->rank - 1]))
        return 1;
    int64_t extent = t->dim[t->rank - 1].value;
    return extent >= 1 && extent <= MAX_CHANNELS ? (int)extent : 1;
}

bool use_is_multiplied(const Use *use) {
    const OpDesc *d = use->node->desc;
    return d->quant == QUANT_INTEGER && has_operand(d->operands.activations, use->operand);
}

bool use_absorbs(const Use *use) {
    const OpDesc *d = use->node->desc;
    return d->quant == QUANT_ABSORBS || has_operand(d->operands.absorbed, use->operand);
}

bool use_keeps_scale(const Use *use) {
    return use->node->desc->quant == QUANT_KEEPS_SCALE && use->operand == 0;
}

bool use_only_moves(const Use *use) {
    const OpDesc *d = use->node->desc;
    bool moved = use->operand == 0 || d->flags & OP_VARIADIC;
    return use_keeps_scale(use) || (moved && d->flags & OP_MOVES_DATA);
}

bool node_is_for_int8(const Node *n) {
    return n->desc->quant == QUANT_INTEGER && !n->float_reason && !n->in[0]->type.quant;
}

Value *stored_form(const Value *v) {
    bool dequantized = v && v->def->op == OP_DEQUANTIZE && v->def->in[0]->type.elem == ELEM_U8;
    return dequantized ? v->def->in[0] : NULL;
}

int node_axis(const Node *n) {
    const AttrDesc *axis = attr_find(n->desc->attrs, "axis");
    return axis && axis->kind == ATTR_INT ? (int)*(int64_t *)attr_field(axis, n->attrs) : -1;
}

const int *node_channel_map(Arena *arena, const Node *n) {
    const Type *to = &n->out[0]->type;
    int count = channel_count(to);
    if (!n->desc->channel_map || to->rank < 1 || !dim_is(to->dim[to->rank - 1], count))
        return NULL;
    int *source = NEW_ARRAY(arena, int, count);
    return n->desc->channel_map(n, source) ? source : NULL;
}

bool view_as_layer(const Node *n, LayerMatrix *layer) {
    if (n->desc->quant != QUANT_INTEGER || !n->desc->operands.weight)
        return false;
    const Tensor *w = value_constant(n->in[LAYER_WEIGHT]);
    if (!w || w->elem != ELEM_F32)
        return false;
    int64_t groups = ((const LayerAttrs *)n->attrs)->groups;
    *layer = (LayerMatrix){.weight = w,
                           .outputs = w->shape[0],
                           .taps = tensor_product(w, 1, w->rank - 1),
                           .groups = groups ? groups : 1,
                           .group_inputs = w->shape[w->rank - 1],
                           .depth = tensor_product(w, 1, w->rank)};
    layer->group_outputs = layer->outputs / layer->groups;
    return true;
}
