#include "compiler/graphdef/modes.h"
#include "compiler/graphdef/walk.h"

#include <string.h>

static bool is_bypassed(const NodeDef *node, const Map *spared) {
    return def_is(node, "Identity CheckNumerics") && node->n_input == 1 &&
           def_operands(node) == 1 && !map_get(spared, node->name);
}

/* The input as it is to be spelled, or NULL to drop it. Its producer has been dealt with. */
static const char *bypassing(const GraphDef *g, const NodeDef *node, int input, const Map *spared) {
    const NodeDef *producer = graphdef_producer(g, node, input);
    const char *text = node->input[input];
    if (*text != '^')
        return is_bypassed(producer, spared) ? producer->input[0] : text;
    if (def_is(producer, "CheckNumerics") && !map_get(spared, producer->name))
        return NULL;
    /* A control edge has no port, so only an Identity can stand for one branch of a Switch. */
    const NodeDef *source = graphdef_producer(g, producer, 0);
    return is_bypassed(producer, spared) && !def_is(source, "Switch RefSwitch")
               ? arena_printf(g->arena, "^%s", source->name)
               : text;
}

void bypass_training_nodes(GraphDef *g, Strings outputs) {
    Map spared = {0};
    for (int i = 0; i < outputs.count; i++)
        map_put(g->arena, &spared, outputs.items[i], g);
    Walk walk = walk_from(g, outputs);
    for (int i = 0; i < walk.finished.count; i++) {
        NodeDef *node = walk.finished.items[i]->node;
        size_t kept = 0;
        for (int k = 0; k < (int)node->n_input; k++) {
            const char *input = bypassing(g, node, k, &spared);
            if (input)
                node->input[kept++] = (char *)input;
        }
        node->n_input = kept;
    }
    /* The checks that remain carry control inputs, which an Identity does as well. */
    for (int i = 0; i < walk.finished.count; i++) {
        NodeDef *node = walk.finished.items[i]->node;
        if (def_is(node, "CheckNumerics") && !map_get(&spared, node->name)) {
            node->op = "Identity";
            def_remove_attr(node, "message");
        }
    }
}

/* Whether it has one affine range, and no control input that a bypass would lose. */
static bool is_plain_conversion(const GraphDef *g, const NodeDef *node, const char *ops) {
    if (!def_is(node, ops) || node->n_input != 3 || def_operands(node) != 3)
        return false;
    const Tf__Value *axis = tf_attr(node, "axis");
    return (!axis || axis->i == -1) &&
           strcmp(def_text(g, node, "mode", ""), tf_mode_names[TF_SCALED]) != 0;
}

static bool takes_own_extremes(const GraphDef *g, const NodeDef *quantize, FILE *remarks) {
    const NodeDef *min = graphdef_producer(g, quantize, 1),
                  *max = graphdef_producer(g, quantize, 2);
    const NodeDef *of_min = graphdef_producer(g, min, 0), *of_max = graphdef_producer(g, max, 0);
    if (!def_is(min, "Min Dequantize") || !def_is(max, "Max Dequantize") || !of_min || !of_max) {
        fprintf(remarks, "Didn't find expected types on inputs : %s, %s.\n", min->op, max->op);
        return false;
    }
    /* Early graphs join the least value with 0, and take the least again. */
    const NodeDef *inner = def_is(of_min, "Concat") ? graphdef_producer(g, of_min, 1) : NULL;
    if (of_min == of_max || (def_is(inner, "Min") && graphdef_producer(g, inner, 0) == of_max))
        return true;
    fprintf(remarks, "Different min/max inputs: %s\n", of_min->name);
    return false;
}

void bypass_redundant_pairs(GraphDef *g, FILE *remarks) {
    Map sources = {0}; /* from a QuantizeV2 to a copy of its Dequantize's inputs */
    for (int i = 0; i < g->nodes.count; i++) {
        const NodeDef *node = g->nodes.items[i], *before = graphdef_producer(g, node, 0);
        if (is_plain_conversion(g, node, "Quantize QuantizeV2") &&
            is_plain_conversion(g, before, "Dequantize") &&
            def_type(node, "T", TF__TYPE__DT_INVALID) ==
                def_type(before, "T", TF__TYPE__DT_INVALID) &&
            takes_own_extremes(g, node, remarks))
            map_put(g->arena, &sources, node->name,
                    arena_copy(g->arena, (void *)before->input, 3 * sizeof(char *)));
    }
    for (int i = 0; i < g->nodes.count; i++) {
        NodeDef *node = g->nodes.items[i];
        for (int k = 0, operands = def_operands(node); k < operands; k++) {
            Edge edge = edge_parse(g->arena, node->input[k]);
            char **inputs = map_get(&sources, edge.node);
            if (inputs && edge.port < 3)
                node->input[k] =
                    edge.port ? inputs[edge.port] : (char *)tf_tensor_name(g->arena, inputs[0]);
        }
    }
}
