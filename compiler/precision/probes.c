#include "compiler/precision/probes.h"

#include "ir/build.h"

bool has_counted_shape(const Value *v) {
    for (int i = 0; i < v->type.rank; i++)
        if (dim_find_count(v->type.dim[i]))
            return true;
    return false;
}

/* After a threshold, the least error can be a whole value. */
static const bool *find_comparable(Arena *arena, const Graph *g) {
    bool *jumps = NEW_ARRAY(arena, bool, g->node_ids);
    bool *comparable = NEW_ARRAY(arena, bool, g->value_ids);
    FOR_EACH_NODE (n, g) {
        jumps[n->id] = n->desc->flags & OP_THRESHOLDS;
        for (int i = 0; i < n->in_count; i++)
            jumps[n->id] |= n->in[i] && jumps[n->in[i]->def->id];
        for (int i = 0; i < n->out_count; i++)
            comparable[n->out[i]->id] = type_real(n->out[i]->type).elem == ELEM_F32 &&
                                        !jumps[n->id] && !has_counted_shape(n->out[i]);
    }
    return comparable;
}

static void probe_sources(Arena *arena, const Graph *g, int output, const bool *comparable,
                          const bool *usable, Probes *probes) {
    const Value *result = g->outputs.items[output]->in[0];
    bool *needed = NEW_ARRAY(arena, bool, g->value_ids);
    needed[result->id] = true;
    for (const Node *n = result->def; n; n = node_previous(n))
        for (int i = 0; i < n->out_count; i++) {
            Value *v = n->out[i];
            if (needed[v->id] && comparable[v->id] && (!usable || usable[v->id]) &&
                !value_constant(v))
                LIST_PUSH(arena, probes, (Probe){output, v});
            else
                for (int j = 0; needed[v->id] && j < n->in_count; j++)
                    needed[n->in[j] ? n->in[j]->id : v->id] = true;
        }
}

Probes probes_find(Arena *arena, const Graph *g, const bool *usable) {
    const bool *comparable = find_comparable(arena, g);
    Probes probes = {0};
    for (int i = 0; i < g->outputs.count; i++) {
        Value *result = g->outputs.items[i]->in[0];
        if (comparable[result->id])
            LIST_PUSH(arena, &probes, (Probe){i, result});
        else
            probe_sources(arena, g, i, comparable, usable, &probes);
    }
    return probes;
}

static Value *logits_behind(Value *v) {
    const Node *n = v->def;
    while (n->desc->quant == QUANT_KEEPS_SCALE && n->desc->flags & OP_MOVES_DATA)
        n = n->in[0]->def;
    if (n->op != OP_SOFTMAX || has_counted_shape(n->in[0]))
        return v;
    /* A mask would pass for signal. */
    return n->in[0]->def->desc->flags & OP_ELEMENTWISE ? v : n->in[0];
}

Values probes_for_search(Arena *arena, const Probes *probes) {
    Values values = {0};
    for (int i = 0; i < probes->count; i++)
        LIST_PUSH(arena, &values, logits_behind(probes->items[i].value));
    return values;
}

bool graph_replace_outputs(Graph *g, const Values *values) {
    while (g->outputs.count)
        node_erase(g->outputs.items[0]);
    graph_build_before(g, NULL);
    for (int i = 0; i < values->count; i++) {
        Value *v = values->items[i];
        build_output(g, arena_printf(g->arena, "probe %d", i),
                     v->type.quant ? BUILD(g, OP_DEQUANTIZE, NULL, v) : v);
    }
    graph_sweep(g);
    return !g->failed;
}
