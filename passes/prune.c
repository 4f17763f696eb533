/* prune: keeps the outputs that were asked for, and what they need. */
#include "ir/build.h"
#include "ir/journal.h"
#include "ir/map.h"
#include "passes/pass.h"

/* By name. An output wins over an inner value. */
static Map named_values(const Graph *g) {
    Map values = {0};
    FOR_EACH_NODE (n, g)
        for (int i = 0; i < n->out_count; i++)
            if (n->out[i]->name)
                map_put(g->arena, &values, n->out[i]->name, n->out[i]);
    for (int i = 0; i < g->outputs.count; i++)
        map_put(g->arena, &values, port_name(g->outputs.items[i]), g->outputs.items[i]->in[0]);
    return values;
}

static bool replace_outputs(Graph *g, Strings names) {
    Map values = named_values(g), added = {0};
    for (int i = 0; i < names.count; i++)
        if (!map_get(&values, names.items[i]))
            return diag_error(g->diag, "the graph has no output or value named '%s'",
                              names.items[i]);
    while (g->outputs.count)
        node_erase(g->outputs.items[g->outputs.count - 1]);
    graph_build_before(g, NULL);
    for (int i = 0; i < names.count; i++) {
        Value *v = map_get(&values, names.items[i]);
        if (!map_get(&added, names.items[i]))
            build_output(g, names.items[i], v->type.quant ? BUILD(g, OP_DEQUANTIZE, NULL, v) : v);
        map_put(g->arena, &added, names.items[i], v);
    }
    return !g->failed;
}

static bool has_extent(const Type *t, Dim extent) {
    for (int i = 0; i < t->rank; i++)
        if (dim_equal(t->dim[i], extent))
            return true;
    return false;
}

static bool is_only_source(const Node *input, Dim symbol) {
    const Nodes *inputs = &input->graph->inputs;
    for (int i = 0; i < inputs->count; i++)
        if (inputs->items[i] != input && has_extent(&inputs->items[i]->out[0]->type, symbol))
            return false;
    return true;
}

/* An input that nothing reads may still give a symbol its value. */
static bool gives_needed_symbol(const Node *input) {
    Arena *arena = input->graph->arena;
    const Type *t = &input->out[0]->type;
    DimBindings own = {0};
    for (int i = 0; i < t->rank; i++)
        if (!dim_is_constant(t->dim[i]) && is_only_source(input, t->dim[i]))
            LIST_PUSH(arena, &own, (DimBinding){dim_as_atom(t->dim[i])->name, dim_of(1)});
    if (!own.count)
        return false;
    FOR_EACH_NODE (n, input->graph) {
        const void *bound = attrs_copy(arena, n->desc->attrs, n->desc->attrs_size, n->attrs, &own);
        if (n != input && !attrs_equal(n->desc->attrs, n->attrs, bound))
            return true;
    }
    return false;
}

static void drop_unused_inputs(Graph *g) {
    for (int i = g->inputs.count - 1; i >= 0; i--) {
        Node *input = g->inputs.items[i];
        if (!input->out[0]->uses && !gives_needed_symbol(input))
            node_erase(input);
    }
}

bool pass_prune(Graph *g, const PassOptions *options) {
    bool cuts = options->outputs.count > 0;
    graph_because(g, "no output needs it");
    if (cuts && !replace_outputs(g, options->outputs))
        return false;
    graph_sweep(g);
    /* Without a cut, the bundle takes the same inputs as the model. */
    if (cuts)
        drop_unused_inputs(g);
    return true;
}
