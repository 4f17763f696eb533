/* Runs of nodes that TensorFlow's Python layer writes for one operation. */
#include "compiler/import/tensorflow/graph.h"

#include <math.h>

/* What a fed rate is taken to be, to see whether a mask and a scale belong together. */
#define TRIAL_RATE 0.3
enum { MAX_SCALAR_DEPTH = 8 };

/* The value of a scalar operand. NaN if it is anything but arithmetic on constants and inputs. */
static double scalar_operand(const TfGraph *g, const SourceNode *user, int index, int depth) {
    const SourceNode *node = tf_operand(g, user, index);
    const Tensor *constant = tf_constant(node);
    if (constant)
        return tensor_elements(constant) == 1 ? tensor_get(constant, 0) : NAN;
    if (!node || tf_is(node, "PlaceholderWithDefault"))
        return *tf_input(user, index) ? TRIAL_RATE : NAN;
    if (depth == MAX_SCALAR_DEPTH || !tf_is(node, "Cast Switch Sub Div RealDiv"))
        return NAN;
    double a = scalar_operand(g, node, 0, depth + 1);
    if (tf_is(node, "Cast Switch"))
        return a;
    double b = scalar_operand(g, node, 1, depth + 1);
    return tf_is(node, "Sub") ? a - b : a / b;
}

static double scalar(const TfGraph *g, const SourceNode *user, int index) {
    return scalar_operand(g, user, index, 0);
}

/* Noise between 0 and 1, which may be spelled noise * (max - min) + min. */
static bool is_noise(const TfGraph *g, const SourceNode *node) {
    if (tf_is(node, "Add AddV2") && scalar(g, node, 1) == 0)
        node = tf_operand(g, node, 0);
    if (tf_is(node, "Mul") && scalar(g, node, 1) == 1)
        node = tf_operand(g, node, 0);
    return tf_is(node, "RandomUniform StatelessRandomUniform StatelessRandomUniformV2");
}

/* The share of elements that a random mask keeps, or NaN if the node is no such mask. */
static double kept_share(const TfGraph *g, const SourceNode *mask) {
    if (tf_is(mask, "Cast"))
        mask = tf_operand(g, mask, 0);
    if (tf_is(mask, "Greater GreaterEqual Less LessEqual") && is_noise(g, tf_operand(g, mask, 0)))
        return tf_is(mask, "Less*") ? scalar(g, mask, 1) : 1 - scalar(g, mask, 1);
    const SourceNode *sum = tf_is(mask, "Floor") ? tf_operand(g, mask, 0) : NULL;
    for (int side = 0; side < 2 && tf_is(sum, "Add AddV2"); side++)
        if (is_noise(g, tf_operand(g, sum, side)))
            return scalar(g, sum, !side);
    return NAN;
}

/* The tensor that `scaled` divides by `share`, or NULL. */
static const char *unscaled(const TfGraph *g, const SourceNode *scaled, double share) {
    if (tf_is(scaled, "Div RealDiv") && fabs(scalar(g, scaled, 1) / share - 1) < 1e-4)
        return tf_input(scaled, 0);
    for (int side = 0; side < 2 && tf_is(scaled, "Mul"); side++)
        if (fabs(scalar(g, scaled, !side) * share - 1) < 1e-4)
            return tf_input(scaled, side);
    return NULL;
}

static bool is_zero(const TfGraph *g, const SourceNode *user, int index) {
    return scalar(g, user, index) == 0 || tf_is(tf_operand(g, user, index), "ZerosLike");
}

static void set_inputs(const TfGraph *g, SourceNode *node, int count, const char *const *names) {
    node->inputs.count = 0;
    for (int i = 0; i < count; i++)
        LIST_PUSH(g->arena, &node->inputs, (SourceEdge){names[i]});
}

/* Dropout is x / share, times a random mask or selected by one. */
static void drop_dropout(const TfGraph *g, SourceNode *node) {
    int orders = tf_is(node, "Mul") ? 2 : tf_is(node, "Select SelectV2") && is_zero(g, node, 2);
    for (int mask = 0; mask < orders; mask++) {
        double share = kept_share(g, tf_operand(g, node, mask));
        const char *x = isnan(share) ? NULL : unscaled(g, tf_operand(g, node, !mask), share);
        if (x) {
            node->op = "Identity";
            set_inputs(g, node, 1, &x);
            return;
        }
    }
}

static bool is_all(const SourceNode *node, const char *name, int64_t value) {
    const SourceAttr *attr = source_attr(node, name);
    for (int i = 0; attr && i < attr->ints.count; i++)
        if (attr->ints.items[i] != value)
            return false;
    return true;
}

static bool is_plain_convolution(const SourceNode *conv) {
    if (!tf_is(conv, "Conv2D DepthwiseConv2dNative") || conv->inputs.count != 2)
        return false;
    const SourceAttr *padding = source_attr(conv, "padding");
    return padding && padding->strings.count && *padding->strings.items[0] == 'V' &&
           tf_is_channels_last(conv) && is_all(conv, "strides", 1) && is_all(conv, "dilations", 1);
}

static bool same_block(const Tensor *a, const Tensor *b) {
    return a && b && tensor_elements(a) == 2 && tensor_elements(b) == 2 &&
           tensor_get(a, 0) == tensor_get(b, 0) && tensor_get(a, 1) == tensor_get(b, 1);
}

/* Gives the convolution the operands that tensorflow.h lists. */
static void join_dilation(const TfGraph *g, SourceNode *node) {
    const SourceNode *conv = tf_is(node, "BatchToSpaceND") ? tf_operand(g, node, 0) : NULL;
    const SourceNode *start = tf_operand(g, conv, 0);
    if (!conv || !is_plain_convolution(conv) || !tf_is(start, "SpaceToBatchND") ||
        !same_block(tf_constant(tf_operand(g, start, 1)), tf_constant(tf_operand(g, node, 1))))
        return;
    const char *inputs[] = {tf_input(start, 0), tf_input(conv, 1), tf_input(start, 1),
                            tf_input(start, 2), tf_input(node, 2)};
    set_inputs(g, node, COUNT(inputs), inputs);
    node->name = conv->name;
    node->op = conv->op;
    node->attrs = conv->attrs;
}

/* A control edge matters only where it can carry the deadness of a branch. Any other would keep
 * asserts and updates of statistics, and what they read, in the graph. */
static void thin_controls(const TfGraph *g, SourceNode *node, bool has_branches) {
    int kept = 0;
    for (int i = 0; has_branches && i < node->controls.count; i++) {
        const char *name = node->controls.items[i];
        const SourceNode *first = map_get(&g->producers, name);
        if (first && !tf_is_effect(first))
            node->controls.items[kept++] = tf_is(first, "Switch") ? tf_input(first, 0) : name;
    }
    node->controls.count = kept;
}

/* A loop is refused at its Enter nodes. Without the edges that lead back, it can still be listed
 * and drawn in order. */
static void open_loop(const TfGraph *g, SourceNode *node) {
    if (tf_is(node, "Merge") && tf_is(tf_operand(g, node, 0), "Enter") &&
        tf_is(tf_operand(g, node, 1), "NextIteration"))
        node->inputs.count = 1;
}

void tf_rewrite_idioms(const TfGraph *g) {
    bool has_branches = false;
    for (int i = 0; i < g->source->nodes.count; i++)
        has_branches = has_branches || tf_is(&g->source->nodes.items[i], "Switch");
    for (int i = 0; i < g->source->nodes.count; i++) {
        SourceNode *node = &g->source->nodes.items[i];
        thin_controls(g, node, has_branches);
        open_loop(g, node);
        drop_dropout(g, node);
        join_dilation(g, node);
        for (int k = 0; k < node->attrs.count; k++)
            if (node->attrs.items[k].graph) {
                TfGraph inner = tf_graph_open(g->arena, (Source *)node->attrs.items[k].graph);
                tf_rewrite_idioms(&inner);
            }
    }
}
