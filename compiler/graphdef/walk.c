#include "compiler/graphdef/walk.h"

/* Counts a use of the node. Returns its visit if that is the first, else NULL. */
static Visit *reach(const GraphDef *g, Walk *walk, Edge edge, Visit *reader) {
    Visit *visit = map_get(&walk->by_name, edge.node);
    bool first = !visit;
    if (first) {
        visit = NEW(g->arena, Visit);
        *visit = (Visit){map_get(&g->by_name, edge.node), reader,
                         reader ? reader->inputs_seen - 1 : 0, reader ? reader->level + 1 : 0};
        map_put(g->arena, &walk->by_name, edge.node, visit);
        LIST_PUSH(g->arena, &walk->entered, visit);
    } else if (!visit->finished) {
        walk->cycle = visit->node;
    }
    visit->uses++;
    visit->later_ports |= edge.port > 0;
    return first ? visit : NULL;
}

static void finish(const GraphDef *g, Walk *walk, Visit *visit) {
    for (int i = 0; i < (int)visit->node->n_input; i++) {
        const Visit *input = walk_producer(g, walk, visit->node, i);
        if (input && input->loops > visit->loops)
            visit->loops = input->loops;
    }
    visit->loops += def_is(visit->node, "Enter RefEnter") - def_is(visit->node, "Exit RefExit");
    visit->finished = true;
    LIST_PUSH(g->arena, &walk->finished, visit);
}

/* Without recursion: an unrolled network can be deeper than the stack. */
static void descend(const GraphDef *g, Walk *walk, Visit *visit, Strings *roots) {
    while (visit) {
        if (visit->inputs_seen == (int)visit->node->n_input) {
            finish(g, walk, visit);
            visit = visit->reader;
            continue;
        }
        Edge edge = edge_parse(g->arena, visit->node->input[visit->inputs_seen++]);
        if (def_is(map_get(&g->by_name, edge.node), "NextIteration RefNextIteration")) {
            LIST_PUSH(g->arena, roots, edge.node);
            continue;
        }
        Visit *next = reach(g, walk, edge, visit);
        visit = next ? next : visit;
    }
}

Walk walk_from(const GraphDef *g, Strings outputs) {
    Walk walk = {0};
    Strings roots = {0};
    for (int i = 0; i < outputs.count; i++)
        LIST_PUSH(g->arena, &roots, outputs.items[i]);
    for (int i = 0; i < roots.count; i++)
        descend(g, &walk, reach(g, &walk, (Edge){roots.items[i]}, NULL), &roots);
    return walk;
}

Visit *walk_producer(const GraphDef *g, const Walk *walk, const NodeDef *node, int input) {
    return map_get(&walk->by_name, edge_parse(g->arena, node->input[input]).node);
}

void graphdef_prune(GraphDef *g, Strings outputs) {
    Walk walk = walk_from(g, outputs);
    int kept = 0;
    for (int i = 0; i < g->nodes.count; i++)
        if (map_get(&walk.by_name, g->nodes.items[i]->name))
            g->nodes.items[kept++] = g->nodes.items[i];
    g->nodes.count = kept;
}
