#include "passes/rewrite/scaling.h"

#include "ir/ops/reduction.h"
#include "passes/rewrite/layer.h"

enum { MAX_STEPS = 16, MAX_CHANNELS = 1 << 20 };
enum { NORM_SCALE = 1, NORM_BIAS, NORM_MEAN, NORM_VARIANCE };

typedef struct {
    double scale, shift;
} Line;

/* Whether `v` is a constant with one value, or one for each channel. */
static bool is_per_channel(Value *v) {
    for (int i = 0; v && i < v->type.rank - 1; i++)
        if (!dim_is(v->type.dim[i], 1))
            return false;
    return float_constant(v);
}

static double channel_value(Value *v, int64_t channel) {
    const Tensor *t = float_constant(v);
    return tensor_get(t, channel % tensor_elements(t));
}

static bool norm_is_scaling(const Node *n) {
    if (((const BatchNormAttrs *)n->attrs)->batch_statistics)
        return node_remark(n, "not folded",
                           n->in[NORM_MEAN] && n->in[NORM_VARIANCE]
                               ? "it is in training mode, and computes statistics from each batch; "
                                 "--use-global-stats would fold it"
                               : "it computes statistics from each batch, and has no stored ones");
    for (int i = NORM_SCALE; i <= NORM_VARIANCE; i++)
        if (!is_per_channel(n->in[i]))
            return node_remark(n, "not folded",
                               "its scale, bias, mean or variance is not constant");
    return true;
}

/* The operand that `n` scales or shifts, or NULL. */
static Value *scaled_operand(const Node *n, bool with_batch_norm) {
    if (!n || !node_is_plain(n))
        return NULL;
    if (n->op == OP_BATCH_NORM && with_batch_norm)
        return norm_is_scaling(n) ? n->in[0] : NULL;
    if (n->op != OP_ADD && n->op != OP_SUB && n->op != OP_MUL && n->op != OP_DIV)
        return NULL;
    for (int i = 0; i < (n->op == OP_DIV ? 1 : 2); i++)
        if (type_equal(&n->in[i]->type, &n->out[0]->type) && is_per_channel(n->in[1 - i]))
            return n->in[i];
    return NULL;
}

static Line line_of(const Node *n, const Value *x, int64_t c) {
    if (n->op == OP_BATCH_NORM) {
        double epsilon = ((const BatchNormAttrs *)n->attrs)->epsilon;
        double scale = channel_value(n->in[NORM_SCALE], c) /
                       sqrt(channel_value(n->in[NORM_VARIANCE], c) + epsilon);
        return (Line){scale, channel_value(n->in[NORM_BIAS], c) -
                                 channel_value(n->in[NORM_MEAN], c) * scale};
    }
    double k = channel_value(n->in[n->in[0] == x], c);
    if (n->op == OP_SUB)
        return n->in[0] == x ? (Line){1, -k} : (Line){-1, k};
    return n->op == OP_ADD ? (Line){1, k} : (Line){n->op == OP_MUL ? k : 1 / k, 0};
}

/* Declines where a coefficient would not be finite. */
static bool add_step(Scaling *s, const Node *n) {
    for (int commit = 0; commit < 2; commit++)
        for (int64_t c = 0; c < s->channels; c++) {
            Line step = line_of(n, s->to, c);
            Line both = {s->scale[c] * step.scale, s->shift[c] * step.scale + step.shift};
            if (!(fabs(both.scale) <= FLT_MAX && fabs(both.shift) <= FLT_MAX))
                return node_remark(n, "not folded", "its scale or shift is not finite");
            s->scale[c] = commit ? both.scale : s->scale[c];
            s->shift[c] = commit ? both.shift : s->shift[c];
        }
    s->to = n->out[0];
    s->steps++;
    return true;
}

bool scaling_from(Node *first, bool with_batch_norm, Scaling *s) {
    Arena *arena = first->graph->arena;
    Value *x = scaled_operand(first, with_batch_norm);
    Dim channels = x && x->type.rank ? x->type.dim[x->type.rank - 1] : dim_of(0);
    if (!dim_is_constant(channels) || channels.value < 1 || channels.value > MAX_CHANNELS)
        return false;
    *s = (Scaling){first,
                   x,
                   x,
                   0,
                   channels.value,
                   NEW_ARRAY(arena, double, channels.value),
                   NEW_ARRAY(arena, double, channels.value)};
    for (int64_t c = 0; c < s->channels; c++)
        s->scale[c] = 1;
    Node *n = first;
    while (s->steps < MAX_STEPS && scaled_operand(n, with_batch_norm) == s->to && add_step(s, n))
        n = value_only_user(s->to);
    return s->steps > 0;
}

static bool all_equal(const double *values, int64_t count, double value) {
    for (int64_t i = 0; i < count; i++)
        if (values[i] != value)
            return false;
    return true;
}

static bool scaling_scales(const Scaling *s) {
    return !all_equal(s->scale, s->channels, 1);
}

static bool scaling_shifts(const Scaling *s) {
    return !all_equal(s->shift, s->channels, 0);
}

bool scaling_is_uniform(const Scaling *s) {
    return all_equal(s->scale, s->channels, s->scale[0]) &&
           all_equal(s->shift, s->channels, s->shift[0]);
}

/* values * scale + shift, where omitted values are all `omitted` and `shift` may be NULL. */
static Value *build_scaled(const Scaling *s, Value *values, double omitted, const double *shift) {
    Graph *g = s->to->def->graph;
    double *result = NEW_ARRAY(g->arena, double, s->channels);
    for (int64_t c = 0; c < s->channels; c++)
        result[c] =
            (values ? channel_value(values, c) : omitted) * s->scale[c] + (shift ? shift[c] : 0);
    return build_floats(g, result, s->channels);
}

static Value *scale_outputs(const Scaling *s, const Tensor *w) {
    Graph *g = s->to->def->graph;
    Tensor scaled = tensor_create(g->arena, ELEM_F32, w->rank, w->shape);
    int64_t run = tensor_product(w, 1, w->rank);
    for (int64_t o = 0; o < s->channels; o++)
        for (int64_t i = o * run; i < (o + 1) * run; i++)
            ((float *)scaled.data)[i] = (float)(((const float *)w->data)[i] * s->scale[o]);
    return build_const(g, scaled);
}

static void tell_of_folding(const Scaling *s, const Node *layer) {
    Graph *g = layer->graph;
    graph_because(g,
                  arena_printf(g->arena, "%s was folded into the %s of %s", node_label(s->first),
                               scaling_scales(s) ? "weight and bias" : "bias", node_label(layer)));
}

static bool fold_into_layer_norm(const Scaling *s, const Node *norm) {
    Value *scale = norm->in[NORM_SCALE], *bias = norm->in[NORM_BIAS];
    if (!value_only_user(s->from) || (scale && !float_constant(scale)) ||
        (bias && !float_constant(bias)))
        return node_remark(s->first, "not folded into the layer norm before it",
                           "that has other readers, or its scale or bias is not constant");
    tell_of_folding(s, norm);
    Value *v = build_like(norm, (Value *[]){norm->in[0], build_scaled(s, scale, 1, NULL),
                                            build_scaled(s, bias, 0, s->shift)});
    return replace_pattern(s->to, v, v);
}

/* Many layers may share one weight, and each would get its own copy. */
static const char *obstacle_in_weight(const Layer *layer) {
    if (!layer_is_constant(layer))
        return "that layer's weight or bias is not constant";
    const Tensor *w = float_constant(layer->in[LAYER_WEIGHT]);
    return graph_afford(layer->node->graph, (int64_t)tensor_bytes(w))
               ? NULL
               : "the limit on folded constants has been reached";
}

static const char *obstacle_before(const Scaling *s, Layer *layer) {
    const char *obstacle = layer_not_only_making(s->from, layer);
    if (obstacle)
        return obstacle;
    if (layer->attrs.act != QCC_ACT_NONE)
        return "that layer ends with an activation";
    if (layer->in[LAYER_RESIDUAL] && scaling_scales(s))
        return "it would have to scale that layer's residual too";
    return obstacle_in_weight(layer);
}

bool scaling_fold_into_producer(const Scaling *s) {
    if (made_by(s->from, OP_LAYER_NORM))
        return fold_into_layer_norm(s, s->from->def);
    Layer layer;
    const char *obstacle = obstacle_before(s, &layer);
    if (obstacle)
        return node_remark(s->first, "not folded into a layer before it", obstacle);
    tell_of_folding(s, layer.node);
    if (scaling_scales(s))
        layer.in[LAYER_WEIGHT] = scale_outputs(s, float_constant(layer.in[LAYER_WEIGHT]));
    if (layer.in[LAYER_BIAS] || scaling_shifts(s))
        layer.in[LAYER_BIAS] = build_scaled(s, layer.in[LAYER_BIAS], 0, s->shift);
    Value *v = layer_build(&layer);
    return replace_pattern(s->to, v, v);
}

static void scale_inputs(const Scaling *s, Layer *layer, bool with_shift) {
    Graph *g = layer->node->graph;
    const Tensor *w = float_constant(layer->in[LAYER_WEIGHT]);
    Tensor scaled = scaling_scales(s) ? tensor_create(g->arena, ELEM_F32, w->rank, w->shape) : *w;
    int64_t outputs = w->shape[0], inputs = w->shape[w->rank - 1],
            run = tensor_product(w, 1, w->rank);
    double *bias = NEW_ARRAY(g->arena, double, outputs);
    for (int64_t o = 0; o < outputs; o++) {
        int64_t first = o / (outputs / layer_groups(layer)) * inputs;
        bias[o] = layer->in[LAYER_BIAS] ? channel_value(layer->in[LAYER_BIAS], o) : 0;
        for (int64_t tap = o * run; tap < (o + 1) * run; tap += inputs)
            for (int64_t k = 0; k < inputs; k++) {
                double weight = ((const float *)w->data)[tap + k];
                bias[o] += weight * s->shift[first + k];
                if (scaled.data != w->data)
                    ((float *)scaled.data)[tap + k] = (float)(weight * s->scale[first + k]);
            }
    }
    layer->in[LAYER_WEIGHT] = build_const(g, scaled);
    if (with_shift)
        layer->in[LAYER_BIAS] = build_floats(g, bias, outputs);
}

/* Padding is added after the shift, so that has to stay: s * x + b is s * (x + b / s). */
static bool can_keep_shift(const Scaling *s) {
    return s->steps > 1 && scaling_is_uniform(s) && fabs(s->shift[0] / s->scale[0]) <= 1e4;
}

bool scaling_fold_into_user(const Scaling *s) {
    static const char topic[] = "not folded into a layer after it";
    Node *user = value_only_user(s->to);
    Layer layer;
    if (!user)
        return node_remark(s->first, topic, "its result has several readers");
    if (!layer_of(user, &layer) || layer.in[LAYER_INPUT] != s->to)
        return node_remark(s->first, topic,
                           "its result is not the input of a float conv or linear");
    bool keeps_shift = scaling_shifts(s) && window_is_padded(&layer.attrs.window);
    if (keeps_shift && !can_keep_shift(s))
        return node_remark(s->first, topic,
                           "that layer pads its input, and the padding would be shifted too");
    const char *obstacle = obstacle_in_weight(&layer);
    if (obstacle)
        return node_remark(s->first, topic, obstacle);
    tell_of_folding(s, user);
    Graph *g = user->graph;
    layer.in[LAYER_INPUT] =
        keeps_shift
            ? BUILD(g, OP_ADD, NULL, s->from, build_scalar(g, ELEM_F32, s->shift[0] / s->scale[0]))
            : s->from;
    graph_build_before(g, user);
    scale_inputs(s, &layer, scaling_shifts(s) && !keeps_shift);
    Value *v = layer_build(&layer);
    return replace_pattern(user->out[0], v, v);
}
