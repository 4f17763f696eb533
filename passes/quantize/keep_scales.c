/* keep-scales: takes a model that was quantized elsewhere from its float form to integers. Each
 * fake_quantize becomes quantize and dequantize, and each product of rounded operands INT8. Every
 * other product gets a reason to stay float, which leaves the calibrating passes nothing to do. */
#include "ir/ops/elementwise.h"
#include "ir/ops/product.h"
#include "ir/ops/resize.h"
#include "passes/pass.h"
#include "passes/quantize/given.h"
#include "passes/quantize/roles.h"
#include "passes/rewrite/edit.h"

#include <inttypes.h>

/* What the result does not keep exactly. */
typedef struct {
    int64_t filters;
    int layers, attentions;
    const Node *layer;
} Departures;

/* NULL unless it is a conv or a linear. */
static LayerAttrs *epilogue_of(const Node *n) {
    return node_is_layer(n) ? n->attrs : NULL;
}

static bool rounds_in_float(const Node *n) {
    return n->op == OP_FAKE_QUANTIZE ||
           (epilogue_of(n) && epilogue_of(n)->act == QCC_ACT_FAKE_QUANTIZE);
}

bool graph_has_scales(const Graph *g) {
    FOR_EACH_NODE (n, g)
        if (rounds_in_float(n) || n->quant)
            return true;
    return false;
}

bool graph_is_settled(const Graph *g) {
    FOR_EACH_NODE (n, g)
        if (node_is_for_int8(n))
            return false;
    return graph_has_scales(g);
}

/* `with` is computed from `v`, by way of `reader`. */
static void insert_after(Value *v, Node *reader, Value *with) {
    value_replace_uses(v, with);
    node_set_input(reader, 0, v);
    with->name = NULL;
}

/* A rounding before a residual add stays in the epilogue: nothing stores its result. */
static bool unfuse_rounding(Node *n) {
    LayerAttrs *a = epilogue_of(n);
    if (!a || !rounds_in_float(n) || (n->in[LAYER_RESIDUAL] && a->residual_last))
        return false;
    graph_build_after(n->graph, n);
    Value *v = BUILD(n->graph, OP_FAKE_QUANTIZE, (&(UnaryAttrs){a->alpha, a->beta}), n->out[0]);
    if (v)
        insert_after(n->out[0], v->def, v);
    *a = (LayerAttrs){a->window, a->groups};
    return true;
}

static const Value *before_moves(const Value *v) {
    while (v->def->desc->quant == QUANT_KEEPS_SCALE)
        v = v->def->in[0];
    return v;
}

/* A number that no element is below. */
static float least_of(const Value *v) {
    const Node *n = before_moves(v)->def;
    if (n->op == OP_FAKE_QUANTIZE)
        return least_of(n->in[0]) >= 0 ? 0 : -INFINITY;
    const LayerAttrs *a = epilogue_of(n);
    if (a && n->in[LAYER_RESIDUAL] && a->residual_last)
        return -INFINITY;
    int act = a ? (int)a->act : attr_choice(activation_names, n->desc->name);
    if (act == QCC_ACT_HARD_SWISH) {
        UnaryAttrs line = a ? (UnaryAttrs){a->alpha, a->beta} : *(const UnaryAttrs *)n->attrs;
        return line.alpha > 0 ? -line.beta * line.beta / (4 * line.alpha) : -INFINITY;
    }
    return act == QCC_ACT_RELU || act == QCC_ACT_SIGMOID ? 0 : -INFINITY;
}

/* A range of -127..127 is imported with a clip, which an activation before it makes idle. */
static bool drop_idle_clip(Node *n) {
    const UnaryAttrs *a = n->attrs;
    return n->op == OP_CLIP && a->beta == INFINITY && a->alpha <= least_of(n->in[0]) &&
           replace_value(n->out[0], n->in[0]);
}

/* Rounding commutes with moves and maximum pools, and a layer before them can do it for nothing. */
static bool round_earlier(Node *n) {
    if (n->op != OP_FAKE_QUANTIZE)
        return false;
    Node *first = n;
    while (value_only_user(first->in[0]) && node_is_plain(first->in[0]->def) &&
           first->in[0]->def->desc->quant == QUANT_KEEPS_SCALE)
        first = first->in[0]->def;
    Value *source = first->in[0];
    if (first == n || !source->def->in_count)
        return false;
    graph_build_before(n->graph, first);
    Value *rounded = build_like(n, &source);
    if (rounded)
        node_set_input(first, 0, rounded);
    return replace_value(n->out[0], n->in[0]);
}

/* Paddle's older exports hand a layer its input counted in steps. That factor is to reach the
 * layer, which takes it into its weights. */
static bool sink_factor(Node *n) {
    double factor = 0;
    const Node *product = n->desc->quant == QUANT_KEEPS_SCALE ? made_by(n->in[0], OP_MUL) : NULL;
    Value *x = beside_scalar(product, &factor);
    if (!x || factor <= 0 || before_moves(x)->def->op != OP_FAKE_QUANTIZE)
        return false;
    Value *moved = build_like(n, (Value *[]){x, n->in_count > 1 ? n->in[1] : NULL});
    return replace_value(
        n->out[0], BUILD(n->graph, OP_MUL, NULL, moved, build_scalar(n->graph, ELEM_F32, factor)));
}

static Value *stored_with_one_scale(const Value *v) {
    Value *stored = stored_form(v);
    return stored && stored->type.quant->count == 1 ? stored : NULL;
}

static Value *round_trip(Value *v, const Quant *quant) {
    Graph *g = v->def->graph;
    return BUILD(g, OP_DEQUANTIZE, NULL, build_quantize(g, v, quant));
}

/* A .qir file may give it parameters that no u8 has; it then stays as it is. */
static void store_rounded(Node *n) {
    Arena *arena = n->graph->arena;
    const UnaryAttrs *a = n->attrs;
    if (!(a->alpha >= FLT_MIN && a->alpha <= FLT_MAX) ||
        a->beta != rintf(qcc_clip(a->beta, 0, 255)))
        return;
    Quant quant = {1, arena_copy(arena, &a->alpha, sizeof(float)),
                   arena_copy(arena, &(uint8_t){(uint8_t)a->beta}, 1)};
    graph_build_before(n->graph, n);
    replace_value(n->out[0], round_trip(n->in[0], arena_copy(arena, &quant, sizeof quant)));
}

/* Whether each element of the result is 0 or one of an f32 operand. */
static bool makes_no_new_numbers(const Node *n) {
    const ResizeAttrs *resize = n->op == OP_RESIZE ? n->attrs : NULL;
    return n->desc->quant == QUANT_KEEPS_SCALE || n->op == OP_CONCAT || n->op == OP_PAD ||
           n->op == OP_RELU || n->op == OP_REDUCE_MAX ||
           (resize && resize->mode == RESIZE_NEAREST && resize->outside_value == 0);
}

/* What is made of rounded numbers alone is stored as they are, though the model omits it. */
static void store_like_operands(Node *n) {
    const Value *first = stored_with_one_scale(n->in[0]);
    for (int i = 0; first && i < n->in_count; i++) {
        const Value *other = n->in[i] ? stored_with_one_scale(n->in[i]) : NULL;
        if (n->in[i] && n->in[i]->type.elem == ELEM_F32 &&
            !(other && quant_equal(other->type.quant, first->type.quant)))
            return;
    }
    graph_build_after(n->graph, n);
    Value *real = first ? round_trip(n->out[0], first->type.quant) : NULL;
    if (real)
        insert_after(n->out[0], real->def->in[0]->def, real);
}

static void replace_weight(Node *n, int operand, Tensor weight) {
    graph_build_before(n->graph, n);
    Value *v = build_const(n->graph, weight);
    if (v)
        node_set_input(n, operand, v);
}

static const char *const unrounded_input = "the model does not quantize its input to 8 bits with "
                                           "one scale";

/* These two return why the node stays float, or NULL. */
static const char *quantize_layer(Node *n, Departures *departures) {
    double factor = 1;
    Value *x = n->in[LAYER_INPUT];
    Value *unscaled = beside_scalar(made_by(x, OP_MUL), &factor);
    Value *stored = stored_with_one_scale(unscaled && factor > 0 ? unscaled : x);
    LayerMatrix layer;
    WholeWeights whole;
    if (!stored)
        return unrounded_input;
    if (!view_as_layer(n, &layer))
        return "its weights are not constant";
    if (layer.depth > INT32_MAX / (255 * 128))
        return "its sums could overflow 32 bits";
    if (!weights_as_whole(n->graph->arena, layer.weight, stored->type.quant->scale[0] * factor,
                          &whole))
        return "the model does not quantize its weights to 8 bits with a scale for each filter";
    replace_weight(n, LAYER_WEIGHT, whole.weight);
    node_set_input(n, LAYER_INPUT, stored);
    departures->filters += whole.rerounded;
    if (whole.rerounded && !departures->layers++)
        departures->layer = n;
    return NULL;
}

static const char *quantize_product(Node *n, Departures *departures) {
    unsigned multiplied = n->desc->operands.activations;
    for (int i = 0; i < n->in_count; i++)
        if (has_operand(multiplied, i) && !stored_with_one_scale(n->in[i]))
            return unrounded_input;
    if (dim_low(n->in[0]->type.dim[n->in[0]->type.rank - 1]) > INT32_MAX / (255 * 255))
        return "its sums could overflow 32 bits";
    for (int i = 0; i < n->in_count; i++)
        if (has_operand(multiplied, i))
            node_set_input(n, i, stored_with_one_scale(n->in[i]));
    departures->attentions += n->op == OP_ATTENTION;
    return NULL;
}

/* An embedding table goes back to 8 bits if that loses nothing. */
static void quantize_table(Node *n) {
    enum { LEAST_ELEMENTS = 1 << 14 };
    const Tensor *table = n->op == OP_GATHER ? value_constant(n->in[0]) : NULL;
    WholeWeights whole;
    if (table && table->elem == ELEM_F32 && table->rank == 2 && node_axis(n) == 0 &&
        tensor_elements(table) >= LEAST_ELEMENTS &&
        weights_as_whole(n->graph->arena, table, 1, &whole) && !whole.rerounded)
        replace_weight(n, 0, whole.weight);
    else
        n->float_reason = "the model does not quantize it";
}

static void convert(Node *n, Departures *departures) {
    if (n->op == OP_FAKE_QUANTIZE)
        store_rounded(n);
    else if (node_is_for_int8(n))
        n->float_reason = (node_is_layer(n) ? quantize_layer : quantize_product)(n, departures);
    else if (makes_no_new_numbers(n) && !value_constant(n->in[0]))
        store_like_operands(n);
    else if (n->desc->operands.weight && !n->float_reason)
        quantize_table(n);
}

static void warn(const Departures *d, Diag *diag) {
    if (d->layers)
        diag_warning(diag,
                     "%" PRId64 " filters in %d layers, first in %s, were rounded again: less "
                     "their zero point, the model's weights do not fit -128..127",
                     d->filters, d->layers, node_label(d->layer));
    if (d->attentions)
        diag_warning(diag,
                     "%d attention layers round their softmax to 8 bits, which the model does not",
                     d->attentions);
    if (d->layers || d->attentions)
        diag_note(diag, "--calib DATA measures what that changes; --precision f32 is exact");
}

bool pass_keep_scales(Graph *g, const PassOptions *options) {
    (void)options;
    bool given = false;
    FOR_EACH_NODE (n, g)
        given |= rounds_in_float(n);
    if (!given)
        return true;
    REWRITE(g, unfuse_rounding, drop_idle_clip, round_earlier, sink_factor);
    Departures departures = {0};
    FOR_EACH_NODE (n, g)
        if (!g->failed && node_is_plain(n))
            convert(n, &departures);
    graph_sweep(g);
    warn(&departures, g->diag);
    return !g->failed;
}
