#include "passes/quantize/portable.h"

#include "ir/ops/elementwise.h"
#include "ir/ops/product.h"
#include "passes/quantize/roles.h"
#include "passes/rewrite/edit.h"

bool layer_only_clamps(const Node *layer) {
    const LayerAttrs *a = layer->attrs;
    return !layer->in[LAYER_RESIDUAL] && (!a->act || a->act == QCC_ACT_RELU ||
                                          (a->act == QCC_ACT_CLIP && a->alpha == 0 && a->beta > 0));
}

static bool unfuse_epilogue(Node *n) {
    if (n->op != OP_CONV || layer_only_clamps(n))
        return false;
    Graph *g = n->graph;
    LayerAttrs a = *(const LayerAttrs *)n->attrs;
    Value *residual = n->in[LAYER_RESIDUAL];
    Value *v = BUILD(g, OP_CONV, (&(LayerAttrs){a.window, a.groups}), n->in[LAYER_INPUT],
                     n->in[LAYER_WEIGHT], n->in[LAYER_BIAS]);
    if (residual && !a.residual_last)
        v = BUILD(g, OP_ADD, NULL, v, residual);
    if (a.act)
        v = BUILD(g, op_find(activation_names[a.act]), (&(UnaryAttrs){a.alpha, a.beta}), v);
    if (residual && a.residual_last)
        v = BUILD(g, OP_ADD, NULL, v, residual);
    return replace_value(n->out[0], v);
}

void portable_unfuse(Graph *g) {
    if (g->scheme == SCHEME_PORTABLE)
        REWRITE(g, unfuse_epilogue);
}

bool portable_stores(const Node *n, bool stored) {
    if (n->graph->scheme != SCHEME_PORTABLE)
        return stored;
    if (n->op == OP_CONV && node_is_for_int8(n))
        return n->out[0]->range && !n->float_result;
    /* Rounding before a clamp as well would only lose. */
    const Node *user = value_only_user(n->out[0]);
    return stored && !(user && (user->op == OP_RELU || user->op == OP_CLIP));
}

double portable_ceiling(const Value *v) {
    const Node *n = v->def;
    const LayerAttrs *a = n->attrs;
    return node_is_layer(n) && layer_only_clamps(n) && a->act == QCC_ACT_CLIP ? a->beta : INFINITY;
}

static bool is_int8_layer(const Node *n) {
    return node_is_layer(n) && node_is_for_int8(n);
}

/* Runtimes compute these in float, so a factor for each channel on either side costs little. */
static bool is_float_activation(const Node *n) {
    bool has_int8_form = n->op == OP_RELU || n->op == OP_CLIP || n->op == OP_LEAKY_RELU;
    return n->op == OP_PRELU ||
           (n->desc->flags & OP_ELEMENTWISE && n->in_count == 1 && !has_int8_form);
}

static bool takes_channel_scales(const Use *use, const bool *stored) {
    const Node *n = use->node;
    if (is_int8_layer(n))
        return use->operand == LAYER_INPUT;
    return is_float_activation(n) || !n->out_count || (n->op != OP_ADD && !stored[n->out[0]->id]);
}

bool portable_needs_one_scale(const Value *v, const bool *stored) {
    const Node *n = v->def;
    if (!stored[v->id] || !(is_float_activation(n) || (is_int8_layer(n) && !n->in[LAYER_RESIDUAL])))
        return true;
    FOR_EACH_USE (use, v)
        if (!takes_channel_scales(use, stored))
            return true;
    return false;
}

void portable_adjust(const Value *v, int count, float *scale, uint8_t *zero_point) {
    Scheme scheme = v->def->graph->scheme;
    if (scheme == SCHEME_SYMMETRIC)
        *zero_point = SYMMETRIC_ZERO_POINT;
    if (scheme != SCHEME_OWN && count > 1)
        *scale = (float)fmin(*scale, portable_ceiling(v) / (255 - *zero_point));
}
