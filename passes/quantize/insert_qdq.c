/* insert-qdq: carries out the plan in the plainest form. Each INT8 product quantizes its operands
 * and gives f32, and each value that is to be stored in 8 bits is quantized and dequantized. */
#include "ir/build.h"
#include "ir/ops/product.h"
#include "passes/quantize/rounding.h"
#include "passes/quantize/storage.h"

static void replace_operand(Node *n, int operand, Value *v) {
    Value *old = n->in[operand];
    if (!v)
        return;
    node_set_input(n, operand, v);
    if (old)
        node_erase_if_dead(old->def);
}

static void replace_constant(Node *n, int operand, Tensor t) {
    graph_build_before(n->graph, n);
    replace_operand(n, operand, build_const(n->graph, t));
}

static bool is_planned(const Node *n) {
    LayerMatrix layer;
    if (!node_is_for_int8(n) || (n->desc->operands.weight && !view_as_layer(n, &layer)))
        return false;
    for (int i = 0; i < n->in_count; i++)
        if (has_operand(n->desc->operands.activations, i) && !n->in[i]->chosen)
            return false;
    return true;
}

/* The readers of a value share one quantize, which follows its definition. */
static Value *quantized(Graph *g, Value *v) {
    FOR_EACH_USE (use, v)
        if (use->node->op == OP_QUANTIZE && use->node->quant == v->chosen)
            return use->node->out[0];
    graph_build_after(g, v->def);
    const Tensor *constant = value_constant(v);
    if (constant)
        return build_const(g, tensor_quantize(g->arena, constant, v->chosen));
    return build_quantize(g, v, v->chosen);
}

static void quantize_layer(Node *n, const LayerMatrix *layer, const QuantizeOptions *options) {
    const Tensor *bias = value_constant(n->in[LAYER_BIAS]);
    /* Rounding by the moments counts on the bias being corrected. */
    bool tuned = n->id < options->moment_count && (bias || !n->in[LAYER_BIAS]);
    RoundedLayer rounded = round_layer(n->graph->arena, layer, n->in[LAYER_INPUT]->chosen,
                                       tuned ? options->moments[n->id] : NULL, options);
    replace_constant(n, LAYER_WEIGHT, rounded.weight);
    float *corrected = rounded.bias_correction.data;
    if (!corrected)
        return;
    for (int64_t o = 0; bias && o < layer->outputs; o++)
        corrected[o] += (float)tensor_get(bias, o);
    replace_constant(n, LAYER_BIAS, rounded.bias_correction);
}

static void quantize_product(Node *n, const QuantizeOptions *options) {
    LayerMatrix layer;
    if (view_as_layer(n, &layer))
        quantize_layer(n, &layer, options);
    for (int i = 0; i < n->in_count; i++)
        if (has_operand(n->desc->operands.activations, i))
            replace_operand(n, i, quantized(n->graph, n->in[i]));
}

/* Readers of one constant share its rounded copy, which `rounded` holds by value id. */
static void quantize_weights(Node *n, Value **rounded) {
    const Use *use = node_weights_to_round(n);
    if (!use)
        return;
    const Value *weight = n->in[use->operand];
    Value **copy = &rounded[weight->id];
    graph_build_before(n->graph, n);
    if (!*copy)
        *copy = build_const(n->graph, round_weights(n->graph->arena, value_constant(weight)));
    replace_operand(n, use->operand, *copy);
}

static void store_in_8_bits(Graph *g, Value *v) {
    graph_build_after(g, v->def);
    Value *stored = build_quantize(g, v, v->chosen);
    Value *real = BUILD(g, OP_DEQUANTIZE, NULL, stored);
    if (!real)
        return;
    value_replace_uses(v, real);
    node_set_input(stored->def, 0, v);
    real->name = NULL;
    real->chosen = v->chosen;
}

bool pass_insert_qdq(Graph *g, const PassOptions *options) {
    const QuantizeOptions defaults = {0};
    Arena *arena = arena_create();
    const bool *stored = storage_plan(arena, g);
    Value **rounded = NEW_ARRAY(arena, Value *, g->value_ids);
    Nodes nodes = {0};
    FOR_EACH_NODE (n, g)
        LIST_PUSH(arena, &nodes, n);
    for (int i = 0; i < nodes.count && !g->failed; i++) {
        Node *n = nodes.items[i];
        if (is_planned(n))
            quantize_product(n, options->quantize ? options->quantize : &defaults);
        else
            quantize_weights(n, rounded);
        if (n->out_count && stored[n->out[0]->id] && n->out[0]->chosen)
            store_in_8_bits(g, n->out[0]);
    }
    /* The types now say it all. */
    FOR_EACH_NODE (n, g)
        for (int i = 0; i < n->out_count; i++) {
            n->out[i]->range = NULL;
            n->out[i]->chosen = NULL;
        }
    graph_build_before(g, NULL);
    arena_free(arena);
    return !g->failed;
}
