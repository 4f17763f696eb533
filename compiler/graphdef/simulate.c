/* The modes that keep float operators and round what they give, to show what fewer bits cost. */
#include "compiler/graphdef/modes.h"
#include "compiler/graphdef/walk.h"

#include <float.h>

/* A new Const would be outside the loop that its reader is in. */
static bool is_simulated(const Visit *visit) {
    return def_is(visit->node, "Conv2D BiasAdd MatMul") && !visit->loops &&
           def_is_float(visit->node);
}

/* Appends the node under another name, which it returns, so that a new node can have the old. */
static const char *append_as_original(GraphDef *g, NodeDef *node) {
    node->name = (char *)graphdef_new_name(g, "%s_original", node->name);
    graphdef_append(g, node);
    return node->name;
}

typedef struct {
    GraphDef *g;
    const char *stem; /* of the new nodes' names */
} Chain;

static const char *part(const Chain *c, const char *suffix) {
    return graphdef_new_name(c->g, "%s_%s", c->stem, suffix);
}

static const char *binary(const Chain *c, const char *suffix, const char *op, const char *a,
                          const char *b) {
    return graphdef_add_float(c->g, part(c, suffix), op, INPUTS(a, b));
}

static const char *number(const Chain *c, const char *suffix, float value) {
    return graphdef_add_number(c->g, part(c, suffix), value);
}

typedef struct {
    const char *low, *high;
} Extremes;

static Extremes add_extremes(const Chain *c, const char *x) {
    GraphDef *g = c->g;
    const char *flat = graphdef_add_integer(g, part(c, "reshape_dims"), TF__TYPE__DT_INT32, 1, -1);
    const char *vector = binary(c, "reshape", "Reshape", x, flat);
    const char *axes = graphdef_add_integer(g, part(c, "dims"), TF__TYPE__DT_INT32, 1, 0);
    const char *high = graphdef_add_extreme(g, part(c, "max"), "Max", vector, axes);
    return (Extremes){graphdef_add_extreme(g, part(c, "min"), "Min", vector, axes), high};
}

/* The buckets of weights_rounded, found at run time. */
static void append_rounded(GraphDef *g, NodeDef *node, int bit_depth) {
    const char *name = node->name, *x = append_as_original(g, node);
    Chain c = {g, arena_printf(g->arena, "%s_round", name)};
    const char *depth =
        graphdef_add_integer(g, part(&c, "depth"), TF__TYPE__DT_INT32, 0, 1 << bit_depth);
    NodeDef *buckets = graphdef_add(g, part(&c, "buckets"), "Cast", INPUTS(depth));
    def_set_type(g, buckets, "SrcT", TF__TYPE__DT_INT32);
    def_set_type(g, buckets, "DstT", TF__TYPE__DT_FLOAT);
    Extremes e = add_extremes(&c, x);
    const char *range = binary(&c, "range", "Sub", e.high, e.low);
    const char *width = binary(&c, "width", "RealDiv", range, buckets->name);
    const char *divisor = binary(&c, "divisor", "Maximum", width, number(&c, "tiny", FLT_MIN));
    const char *last = binary(&c, "last", "Sub", buckets->name, number(&c, "one", 1));
    x = binary(&c, "steps", "RealDiv", binary(&c, "above_min", "Sub", x, e.low), divisor);
    x = graphdef_add_float(g, part(&c, "floor"), "Floor", INPUTS(x));
    x = binary(&c, "bucket", "Minimum", x, last);
    x = binary(&c, "centre", "Add", x, number(&c, "half", 0.5f));
    graphdef_add_float(g, name, "Add", INPUTS(binary(&c, "offset", "Mul", x, width), e.low));
}

bool rewrite_round(GraphDef *g, const RewriteOptions *options) {
    enum { MOST_BITS = 30 };
    if (options->bit_depth < 0 || options->bit_depth > MOST_BITS)
        return diag_file_error(g->diag, NULL, "--bitdepth must be from 0 to %d", MOST_BITS);
    Walk walk = walk_from(g, options->outputs);
    g->nodes = (NodeDefs){0};
    for (int i = 0; i < walk.finished.count; i++) {
        const Visit *visit = walk.finished.items[i];
        if (is_simulated(visit))
            append_rounded(g, visit->node, options->bit_depth);
        else
            graphdef_append(g, visit->node);
    }
    return true;
}

/* With a NULL `name`, the result is named after the stem. */
static NodeDef *add_round_trip(const Chain *c, const char *x, const char *name) {
    GraphDef *g = c->g;
    Extremes e = add_extremes(c, x);
    NodeDef *codes = graphdef_add_conversion(g, part(c, "quantize"), "QuantizeV2", TF_MIN_FIRST,
                                             INPUTS(x, e.low, e.high));
    return graphdef_add_conversion(g, name ? name : part(c, "dequantize"), "Dequantize",
                                   TF_MIN_FIRST, def_codes_and_range(g, codes));
}

/* Whether callers or readers would notice if a Dequantize took the node's name. */
static bool needs_its_name(const Visit *visit) {
    return visit->later_ports || def_is(visit->node, "Placeholder* Variable* Switch RefSwitch");
}

/* Gives the node round trips of its own for the operands that keep their names. */
static void round_named_operands(GraphDef *g, const Walk *walk, NodeDef *node, Map *made) {
    for (int i = 0; i < def_operands(node); i++) {
        if (!needs_its_name(walk_producer(g, walk, node, i)))
            continue;
        const char *x = node->input[i];
        NodeDef *rounded = map_get(made, x);
        if (!rounded)
            rounded = add_round_trip(&(Chain){g, edge_as_name(g->arena, x)}, x, NULL);
        map_put(g->arena, made, x, rounded);
        node->input[i] = rounded->name;
    }
}

/* The names of the nodes whose place a round trip takes. */
static Map replaced_nodes(const GraphDef *g, const Walk *walk) {
    Map replaced = {0};
    for (int i = 0; i < walk->finished.count; i++) {
        NodeDef *node = walk->finished.items[i]->node;
        if (!is_simulated(walk->finished.items[i]))
            continue;
        map_put(g->arena, &replaced, node->name, node);
        for (int k = 0; k < def_operands(node); k++) {
            const Visit *operand = walk_producer(g, walk, node, k);
            if (!needs_its_name(operand) && !def_is_unbounded_const(operand->node))
                map_put(g->arena, &replaced, operand->node->name, operand->node);
        }
    }
    return replaced;
}

bool rewrite_quantize(GraphDef *g, const RewriteOptions *options) {
    Walk walk = walk_from(g, options->outputs);
    Map replaced = replaced_nodes(g, &walk), made = {0};
    g->nodes = (NodeDefs){0};
    for (int i = 0; i < walk.finished.count; i++) {
        NodeDef *node = walk.finished.items[i]->node;
        const char *name = node->name;
        if (is_simulated(walk.finished.items[i]))
            round_named_operands(g, &walk, node, &made);
        if (map_get(&replaced, name))
            add_round_trip(&(Chain){g, name}, append_as_original(g, node), name);
        else
            graphdef_append(g, node);
    }
    return true;
}
