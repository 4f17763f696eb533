/* fuse: what follows a layer element by element goes into its epilogue. */
#include "ir/ops/elementwise.h"
#include "passes/fuse/unread.h"
#include "passes/pass.h"
#include "passes/quantize/portable.h"
#include "passes/rewrite/layer.h"
#include "passes/rewrite/scaling.h"
#include "passes/rewrite/shared.h"

enum { MAX_ROUNDS = 4, MIN_DEPTHWISE_CHANNELS = 16 };

/* QCC_ACT_NONE unless a layer can apply the node's function. Accepts NULL. */
static QccActivation activation_of(const Node *n) {
    int choice = n && node_is_plain(n) ? attr_choice(activation_names, n->desc->name) : -1;
    return choice < 0 ? QCC_ACT_NONE : (QccActivation)choice;
}

/* Replaces `n` by the layer, which now does its work as `part`. */
static bool fuse_as(Node *n, const char *part, const Layer *layer) {
    graph_because(n->graph, arena_printf(n->graph->arena, "%s was fused into %s, as its %s",
                                         node_label(n), node_label(layer->node), part));
    Value *v = layer_build(layer);
    return replace_pattern(n->out[0], v, v);
}

static bool fuse_activation(Node *n) {
    Layer layer;
    if (!activation_of(n))
        return false;
    const char *obstacle = layer_not_only_making(n->in[0], &layer);
    if (obstacle || layer.attrs.act)
        return node_remark(n, "not fused",
                           obstacle ? obstacle : "the layer before it already has an activation");
    const UnaryAttrs *a = n->attrs;
    layer.attrs.act = activation_of(n);
    layer.attrs.alpha = a->alpha;
    layer.attrs.beta = a->beta;
    layer.attrs.residual_last = false;
    return fuse_as(n, "activation", &layer);
}

static bool fuse_scaling(Node *n) {
    Scaling s;
    return scaling_from(n, false, &s) && scaling_fold_into_producer(&s);
}

static bool fuse_input_scaling(Node *n) {
    Scaling s;
    return scaling_from(n, false, &s) && scaling_fold_into_user(&s);
}

/* A bias that only a run can tell, or one beside such a weight. */
static bool fuse_bias(Node *n) {
    for (int i = 0; n->op == OP_ADD && i < 2; i++) {
        const Type *bias = &n->in[1 - i]->type, *y = &n->in[i]->type;
        Layer layer;
        if (!layer_only_making(n->in[i], &layer) || layer.attrs.act || layer.in[LAYER_BIAS] ||
            bias->rank != 1 || !dim_equal(bias->dim[0], y->dim[y->rank - 1]))
            continue;
        layer.in[LAYER_BIAS] = n->in[1 - i];
        return fuse_as(n, "bias", &layer);
    }
    return false;
}

/* Which operand of a binary node is made last. Walking on from both ends soon if they are near each
 * other, or if either is near the node. */
static int later_operand(const Node *n) {
    const Node *from[] = {n->in[0]->def, n->in[1]->def};
    for (int i = 0;; i = !i) {
        if (from[i] == n || from[i] == n->in[!i]->def)
            return from[i] == n ? i : !i;
        from[i] = node_next(from[i]);
    }
}

/* NULL if the layer that makes `v` can take one. */
static const char *residual_obstacle(const Value *v) {
    Layer layer;
    const char *obstacle = layer_not_only_making(v, &layer);
    if (obstacle || !layer.in[LAYER_RESIDUAL])
        return obstacle;
    return arena_printf(v->def->graph->arena, "%s already has one", node_label(v->def));
}

/* The fused node stands where the add stood, so both addends are defined before it. */
static bool fuse_residual(Node *n) {
    static const char topic[] = "not fused as a residual";
    if (n->op != OP_ADD)
        return false;
    if (!type_equal(&n->in[0]->type, &n->in[1]->type))
        return node_remark(n, topic, "its addends differ in shape");
    const char *first = residual_obstacle(n->in[0]), *second = residual_obstacle(n->in[1]);
    int chosen = !first && !second ? later_operand(n) : !second;
    Layer layer;
    if ((first && second) || !layer_of(n->in[chosen]->def, &layer))
        return node_remark(n, topic, arena_printf(n->graph->arena, "%s; %s", first, second));
    layer.in[LAYER_RESIDUAL] = n->in[1 - chosen];
    layer.attrs.residual_last = layer.attrs.act != QCC_ACT_NONE;
    return fuse_as(n, "residual", &layer);
}

static bool add_before_reshape(Node *n) {
    Graph *g = n->graph;
    for (int i = 0; n->op == OP_ADD && i < 2; i++) {
        const Node *reshape = made_by(n->in[i], OP_RESHAPE);
        if (!reshape || !value_only_user(n->in[i]) || residual_obstacle(reshape->in[0]) ||
            !type_equal(&n->in[0]->type, &n->in[1]->type))
            continue;
        Value *other = build_reshape(g, n->in[1 - i], type_shape(&reshape->in[0]->type));
        Value *sum = BUILD(g, OP_ADD, NULL, reshape->in[0], build_folded(other));
        return replace_value(n->out[0], build_like(reshape, &sum));
    }
    return false;
}

static bool never_decreases(const Node *n) {
    QccActivation act = activation_of(n);
    if (act == QCC_ACT_LEAKY_RELU || act == QCC_ACT_HARD_SIGMOID)
        return ((const UnaryAttrs *)n->attrs)->alpha >= 0;
    return act == QCC_ACT_RELU || act == QCC_ACT_CLIP || act == QCC_ACT_SIGMOID ||
           act == QCC_ACT_TANH;
}

static bool activate_before_pool(Node *n) {
    const Node *pool = never_decreases(n) ? made_by(n->in[0], OP_MAX_POOL) : NULL;
    Layer layer;
    if (!pool || !value_only_user(n->in[0]) || !pool_always_meets_image(pool->attrs) ||
        !layer_only_making(pool->in[0], &layer) || layer.attrs.act)
        return false;
    Value *activated = build_like(n, pool->in);
    return replace_value(n->out[0], build_like(pool, &activated));
}

/* A scaling and an activation with no layer before them, as in DenseNet and pre-activation
 * ResNets, make one pass over the image as a depthwise 1x1 convolution instead of three. */
static bool scaling_to_depthwise(Node *n) {
    Graph *g = n->graph;
    Scaling s;
    if (n->out[0]->type.rank != 4 || !scaling_from(n, false, &s) || scaling_is_uniform(&s) ||
        s.channels < MIN_DEPTHWISE_CHANNELS || !activation_of(value_only_user(s.to)))
        return false;
    Value *weight = build_reshape(g, build_floats(g, s.scale, s.channels),
                                  DIMS(dim_of(s.channels), dim_of(1), dim_of(1), dim_of(1)));
    Value *v = BUILD(g, OP_CONV, &(LayerAttrs){.groups = s.channels}, s.from, build_folded(weight),
                     build_floats(g, s.shift, s.channels));
    return replace_pattern(s.to, v, v);
}

static void fuse_epilogues(Graph *g) {
    for (int round = 0; round < MAX_ROUNDS; round++)
        if (!REWRITE(g, hoist_above_moves, fuse_scaling, fuse_bias, fuse_activation, fuse_residual,
                     add_before_reshape, activate_before_pool, fold_selection, merge_moves))
            break;
}

bool pass_fuse(Graph *g, const PassOptions *options) {
    (void)options;
    fuse_epilogues(g);
    if (REWRITE(g, fuse_input_scaling, scaling_to_depthwise))
        fuse_epilogues(g);
    hoist_strides(g);
    hoist_row_picks(g);
    portable_unfuse(g);
    return !g->failed;
}
