/* The mode that replaces operators with their eight-bit counterparts. Each gets its own conversions
 * from and to float, so that no reader needs an edit; those that cancel are then bypassed. */
#include "compiler/graphdef/counterparts.h"
#include "compiler/graphdef/modes.h"
#include "compiler/graphdef/walk.h"
#include "compiler/import/tensorflow/operands.h"
#include "compiler/import/tensorflow/tensorflow.h"

#include <ctype.h>
#include <string.h>

static const char fake_quant_op[] = "FakeQuantWithMinMaxVars";

/* The names of the two tensors that hold a range. */
typedef struct {
    const char *low, *high;
} Ends;

typedef struct {
    GraphDef *g;
    const RewriteOptions *options;
    Walk walk;
    Map converted; /* from a node's name to its Counterpart */
    Ends input, fallback;
    Map renamed; /* to the names that they end with */
} Rewriter;

static TfOperands operands_of(const NodeDef *node) {
    return tf_operands(node->op, def_operands(node) - 1);
}

static bool check_well_formed(const GraphDef *g, const NodeDef *node, const Counterpart *row) {
    if (!def_operands(node) || def_operands(node) != operands_of(node).count)
        return diag_error(g->diag, "the %s node '%s' cannot have %d inputs", node->op, node->name,
                          def_operands(node));
    for (const char *const *key = row->copied; *key; key++)
        if (!tf_attr(node, *key))
            return diag_error(g->diag, "the %s node '%s' lacks the attribute '%s'", node->op,
                              node->name, *key);
    return true;
}

/* A new Const would be outside the loop that its reader is in. */
static bool can_convert(const GraphDef *g, const Visit *visit, const Counterpart *row) {
    const NodeDef *node = visit->node;
    for (int i = 0, count = def_operands(node); i < count; i++)
        if (def_is_unbounded_const(graphdef_producer(g, node, i)))
            return false;
    return def_is_float(node) && !visit->loops && (!row->fits || row->fits(g, node));
}

/* Whether the node was first reached as an operand that its reader would quantize. */
static bool is_quantized_operand(const Visit *visit) {
    const NodeDef *reader = visit->reader ? visit->reader->node : NULL;
    return reader && counterpart_of(reader) &&
           (def_is_float(reader) || !def_is(reader, "Concat Reshape")) &&
           tf_place(operands_of(reader), visit->input).high;
}

/* As Python prints it. */
static const char *dtype_text(Arena *arena, Tf__Type type) {
    static const char prefix[] = "DT_";
    const char *name = type == TF__TYPE__DT_DOUBLE ? "float64"
                       : type == TF__TYPE__DT_HALF ? "float16"
                                                   : tf_type_name(type);
    name += strncmp(name, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
    char *text = arena_printf(arena, "<dtype: '%s'>", name);
    for (char *c = text; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return text;
}

static bool check_fake_quant(const Rewriter *r, const Visit *visit) {
    const NodeDef *node = visit->node;
    if (def_operands(node) != 3)
        return diag_error(r->g->diag, "the %s node '%s' cannot have %d inputs", node->op,
                          node->name, def_operands(node));
    const Visit *producer = walk_producer(r->g, &r->walk, node, 0);
    if (producer->reader == visit && !counterpart_of(producer->node))
        return diag_error(r->g->diag, "FakeQuant* node %s failed to merge with node %s of type %s",
                          node->name, producer->node->name, producer->node->op);
    return producer->uses == 1 ||
           diag_error(r->g->diag,
                      "Unsupported graph structure: output of node %s is processed by a "
                      "FakeQuant* node and should have no other outputs.",
                      producer->node->name);
}

/* Decides before any node is replaced, while the float graph can still be looked at. */
static bool plan(Rewriter *r, const Visit *visit) {
    const NodeDef *node = visit->node;
    const Counterpart *row = counterpart_of(node);
    if (def_is(node, fake_quant_op))
        return check_fake_quant(r, visit);
    if (def_is(node, "Const") && is_quantized_operand(visit) && !def_is_float_const(node))
        return diag_error(r->g->diag, "Failed to quantized constant %s of type %s", node->name,
                          dtype_text(r->g->arena, def_type(node, "dtype", TF__TYPE__DT_INVALID)));
    if (row && def_is_float(node) && !check_well_formed(r->g, node, row))
        return false;
    if (row && can_convert(r->g, visit, row))
        map_put(r->g->arena, &r->converted, node->name, (void *)row);
    return true;
}

/* One node being converted. */
typedef struct {
    GraphDef *g;
    const char *stem;
    const char *flat, *axes; /* the constants for finding extremes */
    Map quantized;           /* from an operand to its QuantizeV2 */
} Conversion;

static const char *part(const Conversion *c, const char *suffix, const char *detail) {
    return graphdef_new_name(c->g, "%s_%s%s", c->stem, suffix, detail);
}

static const NodeDef *quantized_operand(Conversion *c, const char *x) {
    GraphDef *g = c->g;
    NodeDef *codes = map_get(&c->quantized, x);
    if (codes)
        return codes;
    const char *name = edge_as_name(g->arena, x);
    const char *vector =
        graphdef_add_float(g, part(c, "reshape_", name), "Reshape", INPUTS(x, c->flat));
    const char *low = graphdef_add_extreme(g, part(c, "min_", name), "Min", vector, c->axes);
    const char *high = graphdef_add_extreme(g, part(c, "max_", name), "Max", vector, c->axes);
    codes = graphdef_add_conversion(g, part(c, "quantize_", name), "QuantizeV2", TF_MIN_FIRST,
                                    INPUTS(x, low, high));
    map_put(g->arena, &c->quantized, x, codes);
    return codes;
}

static void set_attrs(const GraphDef *g, NodeDef *made, const NodeDef *node,
                      const Counterpart *row) {
    for (const char *const *key = row->narrow; *key; key++)
        def_set_type(g, made, *key, TF__TYPE__DT_QUINT8);
    if (row->wide)
        def_set_type(g, made, row->wide, TF__TYPE__DT_QINT32);
    for (const char *const *key = row->copied; *key; key++)
        *def_set(g, made, *key) = *tf_attr(node, *key);
    for (const char *const *key = row->switches; *key; key++)
        def_set_bool(g, made, *key, tf_attr(node, *key) && tf_attr(node, *key)->b);
    if (def_type(node, "Tshape", TF__TYPE__DT_INT32) == TF__TYPE__DT_INT64)
        def_set_type(g, made, "Tshape", TF__TYPE__DT_INT64);
}

static const NodeDef *add_counterpart(Conversion *c, const NodeDef *node, const Counterpart *row) {
    GraphDef *g = c->g;
    TfOperands operands = operands_of(node);
    const char **inputs = NEW_ARRAY(g->arena, const char *, tf_operands_with_ranges(operands) + 1);
    for (int i = 0; i < operands.count; i++) {
        TfPlace place = tf_place(operands, i);
        const NodeDef *codes = place.high ? quantized_operand(c, node->input[i]) : NULL;
        inputs[place.value] = codes ? codes->name : node->input[i];
        if (codes) {
            inputs[place.low] = def_port(g, codes, 1);
            inputs[place.high] = def_port(g, codes, 2);
        }
    }
    NodeDef *made = graphdef_add(g, part(c, "quantized", row->suffix),
                                 arena_printf(g->arena, "Quantized%s", node->op), inputs);
    def_copy_controls(g, made, node);
    set_attrs(g, made, node, row);
    return made;
}

/* Only a qint32 tensor can be given a new range, and a product with 1 makes one exactly. */
static const NodeDef *add_widened(const Conversion *c, const NodeDef *narrow) {
    GraphDef *g = c->g;
    const char *one =
        graphdef_add_integer(g, part(c, "widen_one", ""), TF__TYPE__DT_QUINT8, 0, UINT8_MAX);
    const char *low = graphdef_add_number(g, part(c, "widen_min", ""), 0);
    const char *high = graphdef_add_number(g, part(c, "widen_max", ""), 1);
    NodeDef *wide = graphdef_add(
        g, part(c, "widen", ""), "QuantizedMul",
        INPUTS(narrow->name, one, def_port(g, narrow, 1), def_port(g, narrow, 2), low, high));
    def_set_type(g, wide, "T1", TF__TYPE__DT_QUINT8);
    def_set_type(g, wide, "T2", TF__TYPE__DT_QUINT8);
    def_set_type(g, wide, "Toutput", TF__TYPE__DT_QINT32);
    return wide;
}

static Ends narrowed_range(const Rewriter *r, const Conversion *c, const NodeDef *wide,
                           const NodeDef *fake_quant) {
    GraphDef *g = c->g;
    if (fake_quant)
        return (Ends){fake_quant->input[1], fake_quant->input[2]};
    if (r->options->fallback_range)
        return (Ends){arena_printf(g->arena, "%s:0", r->fallback.low),
                      arena_printf(g->arena, "%s:0", r->fallback.high)};
    NodeDef *range = graphdef_add(g, part(c, "requant_range", ""), "RequantizationRange",
                                  def_codes_and_range(g, wide));
    def_set_type(g, range, "Tinput", TF__TYPE__DT_QINT32);
    return (Ends){def_port(g, range, 0), def_port(g, range, 1)};
}

static const NodeDef *add_narrowed(const Conversion *c, const NodeDef *wide, Ends range) {
    NodeDef *narrow = graphdef_add(c->g, part(c, "requantize", ""), "Requantize",
                                   def_codes_and_range(c->g, wide));
    def_add_input(c->g, narrow, range.low);
    def_add_input(c->g, narrow, range.high);
    def_set_type(c->g, narrow, "Tinput", TF__TYPE__DT_QINT32);
    def_set_type(c->g, narrow, "out_type", TF__TYPE__DT_QUINT8);
    return narrow;
}

static void add_converted(Rewriter *r, const Visit *visit, const Counterpart *row) {
    GraphDef *g = r->g;
    const NodeDef *node = visit->node, *reader = visit->reader ? visit->reader->node : NULL;
    const NodeDef *fake_quant = def_is(reader, fake_quant_op) && !visit->input ? reader : NULL;
    Conversion c = {g, arena_printf(g->arena, "%s_eightbit", node->name)};
    c.flat = graphdef_add_integer(g, part(&c, "reshape_dims", ""), TF__TYPE__DT_INT32, 1, -1);
    c.axes = graphdef_add_integer(g, part(&c, "reduction_dims", ""), TF__TYPE__DT_INT32, 1, 0);
    const NodeDef *result = add_counterpart(&c, node, row);
    if (fake_quant && !row->wide)
        result = add_widened(&c, result);
    if (fake_quant || row->wide)
        result = add_narrowed(&c, result, narrowed_range(r, &c, result, fake_quant));
    NodeDef *real = graphdef_add_conversion(g, (fake_quant ? fake_quant : node)->name, "Dequantize",
                                            TF_MIN_FIRST, def_codes_and_range(g, result));
    if (fake_quant)
        def_copy_controls(g, real, fake_quant);
}

/* The Dequantize has the placeholder's name until the end, so that readers need no edit. */
static void add_quantized_input(Rewriter *r, NodeDef *node) {
    GraphDef *g = r->g;
    char *name = node->name;
    node->name = (char *)graphdef_new_name(g, "%s_original_input", name);
    def_set_type(g, node, "dtype", TF__TYPE__DT_QUINT8);
    graphdef_append(g, node);
    graphdef_add_conversion(g, name, "Dequantize", TF_MIN_FIRST,
                            INPUTS(node->name, r->input.low, r->input.high));
    map_put(g->arena, &r->renamed, node->name, name);
    map_put(g->arena, &r->renamed, name, (void *)graphdef_new_name(g, "%s_dequantize", name));
}

static bool is_converted(const Rewriter *r, const Visit *visit) {
    return map_get(&r->converted, visit->node->name);
}

static bool emit(Rewriter *r, const Visit *visit) {
    NodeDef *node = visit->node;
    if (def_is(node, "Const") && is_quantized_operand(visit) && is_converted(r, visit->reader))
        return graphdef_append_encoded(r->g, node, TF_MIN_FIRST);
    if (is_converted(r, visit))
        add_converted(r, visit, counterpart_of(node));
    else if (r->options->input_range && def_is(node, "Placeholder PlaceholderV2") &&
             def_type(node, "dtype", TF__TYPE__DT_INVALID) == TF__TYPE__DT_FLOAT)
        add_quantized_input(r, node);
    else if (!def_is(node, fake_quant_op) ||
             !is_converted(r, walk_producer(r->g, &r->walk, node, 0)))
        graphdef_append(r->g, node);
    return true;
}

static Ends name_range(const GraphDef *g, const char *stem) {
    return (Ends){graphdef_new_name(g, "%s_min_value", stem),
                  graphdef_new_name(g, "%s_max_value", stem)};
}

static void add_range(GraphDef *g, Ends names, const TfRange *range) {
    if (range) {
        graphdef_add_number(g, names.low, range->low);
        graphdef_add_number(g, names.high, range->high);
    }
}

static void apply_renames(GraphDef *g, const Map *renamed) {
    for (int i = 0; i < g->nodes.count; i++) {
        NodeDef *node = g->nodes.items[i];
        char *own = map_get(renamed, node->name);
        node->name = own ? own : node->name;
        for (size_t k = 0; k < node->n_input; k++) {
            Edge edge = edge_parse(g->arena, node->input[k]);
            const char *name = map_get(renamed, edge.node);
            if (name)
                node->input[k] = edge.control ? arena_printf(g->arena, "^%s", name)
                                              : arena_printf(g->arena, "%s:%d", name, edge.port);
        }
    }
}

bool rewrite_eightbit(GraphDef *g, const RewriteOptions *options) {
    bypass_training_nodes(g, options->outputs);
    Rewriter r = {g, options, walk_from(g, options->outputs),
                  .input = name_range(g, "quantized_input"),
                  .fallback = name_range(g, "fallback_quantization")};
    for (int i = 0; i < r.walk.finished.count; i++)
        if (!plan(&r, r.walk.finished.items[i]))
            return false;
    g->nodes = (NodeDefs){0};
    for (int i = 0; i < r.walk.finished.count; i++)
        if (!emit(&r, r.walk.finished.items[i]))
            return false;
    add_range(g, r.input, options->input_range);
    add_range(g, r.fallback, options->fallback_range);
    if (options->strip_pairs) {
        bypass_redundant_pairs(g, options->remarks);
        graphdef_prune(g, options->outputs);
    }
    apply_renames(g, &r.renamed);
    return true;
}
