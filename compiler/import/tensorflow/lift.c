/* Lifts a graph in eight-bit operators back to float. Each node that makes codes gets a twin that
 * makes the real numbers which they stand for, and a Dequantize becomes an Identity of the twin.
 * The node itself stays, so whatever reads the codes as such is refused, not given other numbers.
 */
#include "compiler/import/tensorflow/encoding.h"
#include "compiler/import/tensorflow/graph.h"
#include "compiler/import/tensorflow/operands.h"
#include "ir/limits.h"

#include <math.h>
#include <string.h>

static const char prefix[] = "Quantized";
static const TfPlace first_operand = {0, 1, 2};
static const TfRange varying = {NAN, NAN};

typedef struct {
    const TfGraph *g;
    Source added; /* joins the graph at the end, since g points into its list of nodes */
} Lifter;

static TfOperands operands_of(const SourceNode *node) {
    if (!tf_is(node, "Quantized*"))
        return (TfOperands){0};
    TfOperands operands = tf_operands(node->op + strlen(prefix), (node->inputs.count - 1) / 3);
    return tf_operands_with_ranges(operands) == node->inputs.count ? operands : (TfOperands){0};
}

static bool has_twin(const SourceNode *node) {
    return tf_is(node, "QuantizeV2 Requantize QuantizeDownAndShrinkRange") ||
           operands_of(node).count;
}

static const char *twin_name(const TfGraph *g, const SourceNode *node) {
    return arena_printf(g->arena, "%s:float", node->name);
}

static bool has_mode(const SourceNode *node, TfMode mode) {
    const SourceAttr *attr = source_attr(node, "mode");
    return attr && attr->strings.count ? strcmp(attr->strings.items[0], tf_mode_names[mode]) == 0
                                       : mode == TF_MIN_COMBINED;
}

/* Whether a QuantizeV2 or a Dequantize maps codes as the eight-bit operators do. */
static bool is_affine(const SourceNode *node) {
    const SourceAttr *axis = source_attr(node, "axis");
    return (has_mode(node, TF_MIN_FIRST) || has_mode(node, TF_MIN_COMBINED)) &&
           (!axis || (axis->ints.count && axis->ints.items[0] == -1));
}

static float constant_operand(const TfGraph *g, const SourceNode *node, int index) {
    const Tensor *t = tf_constant(tf_operand(g, node, index));
    return t && tensor_elements(t) == 1 ? (float)tensor_get(t, 0) : NAN;
}

static TfRange constant_range(const TfGraph *g, const SourceNode *node, int low, int high) {
    return (TfRange){constant_operand(g, node, low), constant_operand(g, node, high)};
}

static bool is_fixed(TfRange range) {
    return isfinite(range.low) && isfinite(range.high);
}

static bool reads_result(const SourceNode *node, int index, const SourceNode *producer, int port) {
    return producer && port < producer->outputs.count &&
           strcmp(tf_input(node, index), producer->outputs.items[port].name) == 0;
}

/* Whether the range beside an operand is the one that its producer gives. */
static bool reads_own_range(const TfGraph *g, const SourceNode *node, TfPlace place) {
    const SourceNode *producer = tf_operand(g, node, place.value);
    return reads_result(node, place.low, producer, 1) &&
           reads_result(node, place.high, producer, 2);
}

/* The range of the node's codes, if constants decide it. */
static TfRange fixed_range(const TfGraph *g, const SourceNode *node) {
    enum { LONGEST_CHAIN = 16 };
    static const char keepers[] = "QuantizedRelu QuantizedRelu6 QuantizedMaxPool QuantizedAvgPool "
                                  "QuantizedReshape QuantizedResizeBilinear";
    for (int i = 0; i < LONGEST_CHAIN && tf_is(node, keepers); i++) {
        TfPlace place = tf_place(operands_of(node), 0);
        if (!reads_own_range(g, node, place))
            return constant_range(g, node, place.low, place.high);
        node = tf_operand(g, node, 0);
    }
    if (!tf_is(node, "QuantizeV2"))
        return tf_is(node, "Requantize") ? constant_range(g, node, 3, 4) : varying;
    const SourceAttr *width = source_attr(node, "ensure_minimum_range");
    TfRange asked = constant_range(g, node, 1, 2);
    float least = width && width->floats.count ? width->floats.items[0] : TF_LEAST_WIDTH;
    return is_fixed(asked) ? tf_usable_range(asked, least) : varying;
}

static SourceNode new_node(const TfGraph *g, const char *name, const char *op, const char *result) {
    SourceNode node = {name, op};
    LIST_PUSH(g->arena, &node.outputs, (SourceEdge){result});
    return node;
}

static void add_operand(const TfGraph *g, SourceNode *node, const char *tensor) {
    LIST_PUSH(g->arena, &node->inputs, (SourceEdge){tensor});
}

static void make_const(const TfGraph *g, SourceNode *node, Tensor value) {
    *node = (SourceNode){node->name, "Const", .outputs = node->outputs, .controls = node->controls};
    LIST_PUSH(g->arena, &node->attrs,
              (SourceAttr){"value", .tensor = arena_copy(g->arena, &value, sizeof value)});
}

/* Idioms and shapes are found by looking at constants, so this cannot wait for the row. */
static void fold_dequantize(const TfGraph *g, SourceNode *node) {
    const Tensor *codes = tf_constant(tf_operand(g, node, 0));
    TfRange range = constant_range(g, node, 1, 2);
    if (!codes || !tf_holds_codes(codes->elem) || !is_fixed(range) || !is_affine(node))
        return;
    if (arena_bytes(g->arena) + tensor_elements(codes) * (int64_t)sizeof(float) >
        limit_expanded_bytes(g->source->stored_bytes))
        return;
    TfMode mode = has_mode(node, TF_MIN_FIRST) ? TF_MIN_FIRST : TF_MIN_COMBINED;
    TfDecoding decoding = tf_decoding(codes->elem, range, mode, false);
    Tensor real = tensor_create(g->arena, ELEM_F32, codes->rank, codes->shape);
    for (int64_t i = 0, count = tensor_elements(codes); i < count; i++)
        ((float *)real.data)[i] = (float)tensor_get(codes, i) * decoding.step + decoding.offset;
    make_const(g, node, real);
}

/* For codes that no twin stands for: those of a constant or an input. */
static const char *add_dequantize(Lifter *l, const SourceNode *reader, TfPlace place) {
    const TfGraph *g = l->g;
    const char *result = arena_printf(g->arena, "%s:operand%d", reader->name, place.value);
    SourceNode node = new_node(g, reader->name, "Dequantize", result);
    add_operand(g, &node, tf_input(reader, place.value));
    add_operand(g, &node, tf_input(reader, place.low));
    add_operand(g, &node, tf_input(reader, place.high));
    SourceAttr mode = {"mode"};
    LIST_PUSH(g->arena, &mode.strings, tf_mode_names[TF_MIN_FIRST]);
    LIST_PUSH(g->arena, &node.attrs, mode);
    fold_dequantize(g, &node);
    LIST_PUSH(g->arena, &l->added.nodes, node);
    return result;
}

/* The real numbers of a quantized operand. NULL if it is read with another range than it was made
 * with, which gives other numbers. */
static const char *real_operand(Lifter *l, const SourceNode *node, TfPlace place) {
    const SourceNode *producer = tf_operand(l->g, node, place.value);
    if (!has_twin(producer))
        return add_dequantize(l, node, place);
    TfRange made = fixed_range(l->g, producer);
    TfRange read = constant_range(l->g, node, place.low, place.high);
    bool same = made.low == read.low && made.high == read.high;
    return same || reads_own_range(l->g, node, place) ? twin_name(l->g, producer) : NULL;
}

static bool lift_operator(Lifter *l, const SourceNode *node, SourceNode *twin) {
    TfOperands operands = operands_of(node);
    twin->op = node->op + strlen(prefix);
    for (int i = 0; i < operands.count; i++) {
        TfPlace place = tf_place(operands, i);
        const char *x = place.high ? real_operand(l, node, place) : tf_input(node, place.value);
        if (!x)
            return false;
        add_operand(l->g, twin, x);
    }
    return true;
}

static bool is_extreme(const TfGraph *g, const SourceNode *quantize, int index, const char *op) {
    const SourceNode *extreme = tf_operand(g, quantize, index), *flat = tf_operand(g, extreme, 0);
    const char *x = tf_input(quantize, 0);
    return tf_is(extreme, op) && (strcmp(tf_input(extreme, 0), x) == 0 ||
                                  (tf_is(flat, "Reshape") && strcmp(tf_input(flat, 0), x) == 0));
}

/* Whether a conversion finds its range from the numbers themselves, and so clips none. */
static bool fits_its_range(const TfGraph *g, const SourceNode *node) {
    if (tf_is(node, "QuantizeV2"))
        return is_extreme(g, node, 1, "Min") && is_extreme(g, node, 2, "Max");
    if (!tf_is(node, "Requantize"))
        return true;
    const SourceNode *range = tf_operand(g, node, 3);
    return tf_is(range, "RequantizationRange") && reads_result(node, 4, range, 1) &&
           tf_operand(g, range, 0) == tf_operand(g, node, 0);
}

static void add_bound(Lifter *l, SourceNode *twin, float bound) {
    const TfGraph *g = l->g;
    const char *result = arena_printf(g->arena, "%s:bound%d", twin->name, twin->inputs.count);
    SourceNode node = new_node(g, twin->name, "Const", result);
    Tensor value = tensor_create(g->arena, ELEM_F32, 0, NULL);
    *(float *)value.data = bound;
    make_const(g, &node, value);
    LIST_PUSH(g->arena, &l->added.nodes, node);
    add_operand(g, twin, result);
}

/* The rounding goes. The clipping of a fixed range stays: a network may be trained to rely on it.
 */
static bool lift_conversion(Lifter *l, const SourceNode *node, SourceNode *twin) {
    const char *x = !tf_is(node, "QuantizeV2") ? real_operand(l, node, first_operand)
                    : is_affine(node)          ? tf_input(node, 0)
                                               : NULL;
    if (!x)
        return false;
    TfRange range = fixed_range(l->g, node);
    twin->op = is_fixed(range) ? "ClipByValue" : "Identity";
    add_operand(l->g, twin, x);
    if (!is_fixed(range))
        return fits_its_range(l->g, node);
    add_bound(l, twin, range.low);
    add_bound(l, twin, range.high);
    return true;
}

static void add_twin(Lifter *l, const SourceNode *node) {
    SourceNode twin = new_node(l->g, node->name, node->op, twin_name(l->g, node));
    twin.attrs = node->attrs;
    twin.controls = node->controls;
    /* With its own operator it meets the row that refuses it. */
    if (!(operands_of(node).count ? lift_operator : lift_conversion)(l, node, &twin))
        twin.op = node->op;
    LIST_PUSH(l->g->arena, &l->added.nodes, twin);
}

static void bypass_dequantize(Lifter *l, SourceNode *node) {
    const char *x = has_twin(tf_operand(l->g, node, 0)) && is_affine(node)
                        ? real_operand(l, node, first_operand)
                        : NULL;
    if (!x)
        return;
    node->op = "Identity";
    node->inputs.count = 0;
    add_operand(l->g, node, x);
}

void tf_lift_quantized(TfGraph *g) {
    Source *source = g->source;
    if (!source->nodes.count)
        return;
    Lifter l = {g};
    SourceNode *nodes = source->nodes.items, *end = nodes + source->nodes.count;
    for (SourceNode *node = nodes; node < end; node++)
        if (tf_is(node, "Dequantize"))
            fold_dequantize(g, node);
    for (const SourceNode *node = nodes; node < end; node++)
        if (has_twin(node))
            add_twin(&l, node);
    for (SourceNode *node = nodes; node < end; node++)
        if (tf_is(node, "Dequantize"))
            bypass_dequantize(&l, node);
    for (int i = 0; i < l.added.nodes.count; i++)
        LIST_PUSH(g->arena, &source->nodes, l.added.nodes.items[i]);
    *g = tf_graph_open(g->arena, source);
}
