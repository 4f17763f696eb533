#include "compiler/precision/cost.h"

#include "passes/quantize/roles.h"
#include "passes/quantize/rounding.h"

/* Nanoseconds, fitted to `qcc bench --profile` of ten networks on one core with AVX-512 VNNI. Pairs
 * are for float and for INT8. */
static const double STEP = 250, WEIGHT_BYTE = 0.033;
static const double DENSE_MAC[] = {0.011, 0.0023}, DEPTHWISE_MAC[] = {0.036, 0.0135};
/* For each byte that is read or written. */
static const double PRODUCT_BYTE = 0.065, PLAIN_BYTE = 0.02;
/* For each element: of any arithmetic, of a norm or a softmax, and to or from 8 bits. */
static const double ELEMENT = 0.03, NORMALIZED_ELEMENT = 0.4, CONVERTED_ELEMENT = 0.08;
/* For each pixel of a float reduction, whose sums wait for each other. */
static const double REDUCED_ROW = 3;

int64_t typical_value(Arena *arena, Dim d, const DimBindings *typical) {
    d = dim_substitute(arena, d, typical);
    for (const DimAtom *count = dim_find_count(d); count; count = dim_find_count(d)) {
        DimBinding bound = {count->name, count->a};
        d = dim_substitute(arena, d, &(DimBindings){&bound, 1, 1});
    }
    return dim_is_constant(d) ? d.value : 0;
}

CostModel cost_model(Arena *arena, const Graph *g, const DimBindings *typical) {
    CostModel m = {g, NEW_ARRAY(arena, double, g->value_ids),
                   NEW_ARRAY(arena, double, g->node_ids)};
    FOR_EACH_NODE (n, g) {
        m.nodes++;
        if (n->desc->macs)
            m.macs[n->id] = (double)typical_value(arena, n->desc->macs(arena, n), typical);
        for (int i = 0; i < n->out_count; i++)
            m.elements[n->out[i]->id] =
                (double)typical_value(arena, type_elements(arena, &n->out[i]->type), typical);
    }
    return m;
}

static bool is_int8_operand(const Use *use) {
    return use_is_multiplied(use) && node_is_for_int8(use->node);
}

/* Whether a value that is not stored is written in 8 bits all the same, as fuse-qdq does where only
 * products read it. */
static bool is_fused(const Value *v) {
    const OpDesc *d = v->def->desc;
    FOR_EACH_USE (use, v)
        if (!is_int8_operand(use))
            return false;
    return v->uses && d->quant != QUANT_FLOAT && d->quant != QUANT_WEIGHTS &&
           (d->quant != QUANT_KEEPS_SCALE || d->flags & OP_QUANTIZES);
}

/* A step of its own, to or from 8 bits. */
static double conversion(const CostModel *m, const Value *v) {
    return STEP + m->elements[v->id] * (5 * PLAIN_BYTE + CONVERTED_ELEMENT);
}

static bool only_moves(const Node *n) {
    return n->desc->flags & OP_MOVES_DATA || n->desc->channel_map;
}

/* Of reading or writing one element of `v`. */
static double access_cost(const Node *n, const Value *v, bool in_8_bits) {
    double bytes = in_8_bits ? 1 : (double)elem_size(v->type.elem);
    if (n->desc->macs)
        return bytes * PRODUCT_BYTE;
    return bytes * PLAIN_BYTE + (in_8_bits && !only_moves(n) ? CONVERTED_ELEMENT : 0);
}

static bool needs_quantize_step(const Value *v, const bool *stored) {
    FOR_EACH_USE (use, v)
        if (stored && !stored[v->id] && is_int8_operand(use))
            return !is_fused(v);
    return false;
}

static bool is_weight(const Use *use) {
    const Node *n = use->node;
    return has_operand(n->desc->operands.weight, use->operand) &&
           value_constant(n->in[use->operand]);
}

static bool has_int8_weights(const Node *n) {
    return node_is_for_int8(n) || node_weights_to_round(n);
}

static double operand_cost(const CostModel *m, const Use *use, const bool *stored) {
    const Node *n = use->node;
    const Value *v = n->in[use->operand];
    /* A slice or a gather reads only what it keeps. */
    bool selects = use_keeps_scale(use) && n->desc->flags & OP_MOVES_DATA;
    double elements = m->elements[(selects ? n->out[0] : v)->id];
    if (is_weight(use))
        return elements * (stored && has_int8_weights(n) ? 1 : 4) * WEIGHT_BYTE;
    bool in_8_bits = stored && (stored[v->id] || is_int8_operand(use));
    if (in_8_bits && use_keeps_scale(use) && !stored[n->out[0]->id])
        return conversion(m, v) + elements * access_cost(n, v, false);
    bool reduces = !n->desc->macs && !only_moves(n) && m->elements[n->out[0]->id] < elements;
    double rows = reduces && !in_8_bits ? elements / channel_count(&v->type) : 0;
    return elements * access_cost(n, v, in_8_bits) + rows * REDUCED_ROW;
}

static double arithmetic_cost(const CostModel *m, const Node *n, const bool *stored) {
    double results = m->elements[n->out[0]->id];
    if (!n->desc->macs)
        return results * (only_moves(n)                    ? 0
                          : n->desc->quant == QUANT_RESULT ? NORMALIZED_ELEMENT
                                                           : ELEMENT);
    LayerMatrix layer;
    bool depthwise = view_as_layer(n, &layer) && layer.group_inputs == 1 && layer.groups > 1;
    bool int8 = stored && has_int8_weights(n);
    return m->macs[n->id] * (depthwise ? DEPTHWISE_MAC : DENSE_MAC)[int8] + results * ELEMENT;
}

static double node_cost(const CostModel *m, const Node *n, const bool *stored) {
    double cost = 0;
    for (int i = 0; i < n->out_count; i++)
        cost += needs_quantize_step(n->out[i], stored) ? conversion(m, n->out[i]) : 0;
    if (!n->in_count || n->op == OP_RESHAPE)
        return cost;
    for (int i = 0; i < n->in_count; i++)
        cost += n->in[i] ? operand_cost(m, &n->in_uses[i], stored) : 0;
    for (int i = 0; i < n->out_count; i++) {
        const Value *v = n->out[i];
        cost += m->elements[v->id] * access_cost(n, v, stored && (stored[v->id] || is_fused(v)));
    }
    return cost + STEP + arithmetic_cost(m, n, stored);
}

double cost_estimate(const CostModel *model, const bool *stored) {
    double cost = 0;
    FOR_EACH_NODE (n, model->g)
        cost += n->out_count ? node_cost(model, n, stored) : 0;
    return cost;
}

double cost_weight_bytes(const CostModel *model) {
    double bytes = 0;
    FOR_EACH_NODE (n, model->g)
        for (int i = 0; i < n->in_count; i++)
            if (is_weight(&n->in_uses[i]))
                bytes += model->elements[n->in[i]->id] * (has_int8_weights(n) ? 1 : 4);
    return bytes;
}
