#include "compiler/graphdef/outline.h"

#include "compiler/import/foreign.h"
#include "compiler/import/tensorflow/graph.h"
#include "grammar/qir.h"

#include <string.h>

static void draw_node(Dot *dot, const char *name, const char *op) {
    dot_add(dot, "%s [label=%s]", dot_name(dot->arena, name), dot_label(dot->arena, op));
}

static void draw_edge(Dot *dot, const char *from, const char *to) {
    dot_add(dot, "%s -> %s", dot_name(dot->arena, from), dot_name(dot->arena, to));
}

static bool draw_graphdef(Dot *dot, const Tf__Graph *graph) {
    for (size_t i = 0; graph && i < graph->n_node; i++) {
        const Tf__Node *node = graph->node[i];
        draw_node(dot, node->name, node->op);
        for (size_t k = 0; k < node->n_input; k++) {
            const char *from = node->input[k] + (*node->input[k] == '^');
            draw_edge(dot, arena_strndup(dot->arena, from, strcspn(from, ":")), node->name);
        }
    }
    return graph;
}

/* Other formats let nodes share a name, or have none. `taken` has the last number of each. */
static const char *unique_name(Arena *arena, Map *taken, const char *wanted) {
    const char *name = wanted;
    for (int *last = map_get(taken, wanted); map_get(taken, name);)
        name = arena_printf(arena, "%s_%d", wanted, ++*last);
    map_put(arena, taken, name, NEW(arena, int));
    return name;
}

typedef struct {
    Dot *dot;
    Map taken, inputs;
    Map makers; /* from a tensor to the name of its node */
} Drawing;

/* An input or a weight is drawn where it is first read. */
static void draw_operand(Drawing *d, const char *tensor, const char *reader) {
    Arena *arena = d->dot->arena;
    if (!*tensor)
        return;
    const char *maker = map_get(&d->makers, tensor);
    if (!maker) {
        maker = unique_name(arena, &d->taken, tensor);
        map_put(arena, &d->makers, tensor, (void *)maker);
        draw_node(d->dot, maker, map_get(&d->inputs, tensor) ? "Input" : "Const");
    }
    draw_edge(d->dot, maker, reader);
}

static bool draw_source(Dot *dot, const Format *format, const char *path, Diag *diag) {
    Arena *arena = dot->arena;
    Source source = {0};
    if (!format->read(arena, path, &source, &(Model){.detail = ""}, diag))
        return false;
    Drawing d = {dot};
    for (int i = 0; i < source.inputs.count; i++)
        map_put(arena, &d.inputs, source.inputs.items[i], &source);
    const char **names = NEW_ARRAY(arena, const char *, source.nodes.count);
    for (int i = 0; i < source.nodes.count; i++) {
        const SourceNode *node = &source.nodes.items[i];
        names[i] = unique_name(arena, &d.taken, source_node_name(node));
        for (int k = 0; k < node->outputs.count; k++)
            map_put(arena, &d.makers, node->outputs.items[k].name, (void *)names[i]);
    }
    for (int i = 0; i < source.nodes.count; i++) {
        const SourceNode *node = &source.nodes.items[i];
        draw_node(dot, names[i], node->op);
        for (int k = 0; k < node->inputs.count; k++)
            draw_operand(&d, node->inputs.items[k].name, names[i]);
        for (int k = 0; k < node->captures.count; k++)
            draw_operand(&d, node->captures.items[k], names[i]);
    }
    return true;
}

static bool draw_qir(Dot *dot, const Graph *g) {
    if (!g)
        return false;
    Map taken = {0};
    const char **names = NEW_ARRAY(dot->arena, const char *, g->node_ids);
    FOR_EACH_NODE (n, g) {
        const char *own = n->out_count ? n->out[0]->name : NULL;
        names[n->id] = unique_name(dot->arena, &taken, own ? own : n->desc->name);
        draw_node(dot, names[n->id], n->desc->name);
        for (int i = 0; i < n->in_count; i++)
            if (n->in[i])
                draw_edge(dot, names[n->in[i]->def->id], names[n->id]);
    }
    return true;
}

bool outline_model(Dot *dot, const char *path, bool binary, Diag *diag) {
    Arena *arena = dot->arena;
    Bytes start;
    if (!foreign_read_start(arena, path, &start, diag))
        return false;
    if (start.size && qir_recognise(start))
        return draw_qir(dot, qir_read(arena, path, diag));
    const Format *format = source_format(path, start);
    if (format && strcmp(format->name, "tensorflow") != 0)
        return draw_source(dot, format, path, diag);
    if (format)
        return draw_graphdef(dot, tf_read_graph(arena, path, binary, diag));
    /* A GraphDef need not start with a whole node, or have any. */
    const Tf__Graph *graph = tf_read_graph(arena, path, binary, &(Diag){0});
    return graph && (graph->n_node || graph->versions || !start.size)
               ? draw_graphdef(dot, graph)
               : foreign_explain(arena, path, start, diag);
}
