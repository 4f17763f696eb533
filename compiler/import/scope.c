/* Finds what the outputs need, and an order in which it can run. Nothing here recurses, since a
 * model can be deeper than the stack. */
#include "compiler/import/driver.h"

static Named *enter(Scope *scope, const char *name) {
    Named *named = map_get(&scope->names, name);
    if (!named) {
        named = NEW(scope->driver->scratch, Named);
        named->name = name;
        map_put(scope->driver->scratch, &scope->names, name, named);
    }
    return named;
}

static bool is_constant(const Named *named) {
    return named->declared && named->declared->value;
}

static bool enter_results(Scope *scope, const SourceNode *node) {
    for (int i = 0; i < node->outputs.count; i++) {
        if (!*node->outputs.items[i].name)
            continue;
        Named *named = enter(scope, node->outputs.items[i].name);
        if (named->producer || named->is_input || is_constant(named))
            return diag_error(scope->driver->g->diag,
                              "%s '%s' writes the tensor '%s', which already has a source",
                              node->op, source_node_name(node), named->name);
        named->producer = node;
    }
    return true;
}

bool scope_open(Scope *scope, Driver *driver, const Source *source, const Scope *parent) {
    *scope = (Scope){driver, parent, source};
    scope->needed = NEW_ARRAY(driver->scratch, bool, source->nodes.count);
    for (int i = 0; i < source->tensors.count; i++) {
        Named *named = enter(scope, source->tensors.items[i].name);
        if (!named->declared || source->tensors.items[i].value)
            named->declared = &source->tensors.items[i];
    }
    for (int i = 0; i < source->inputs.count; i++)
        enter(scope, source->inputs.items[i])->is_input = true;
    for (int i = 0; i < source->nodes.count; i++)
        if (!enter_results(scope, &source->nodes.items[i]))
            return false;
    return true;
}

static bool has_source(const Named *named) {
    return named->producer || named->is_input || is_constant(named) ||
           (named->declared && named->declared->problem);
}

Named *scope_find(const Scope *scope, const char *name) {
    for (; scope && *name; scope = scope->parent) {
        Named *named = map_get(&scope->names, name);
        if (named && has_source(named))
            return named;
    }
    return NULL;
}

Value *scope_value(const Scope *scope, Named *named) {
    if (named->value || !is_constant(named))
        return named->value;
    Graph *g = scope->driver->g;
    Strings sources = g->sources;
    g->sources = (Strings){0};
    Tensor t = *named->declared->value;
    named->value = build_const(g, t.data ? t : driver_filler(scope->driver, t));
    g->sources = sources;
    if (named->value)
        named->value->name = arena_strdup(g->arena, named->name);
    return named->value;
}

static int dependency_count(const SourceNode *node) {
    return node->inputs.count + node->controls.count + node->captures.count;
}

static const char *dependency(const SourceNode *node, int i) {
    if (i < node->inputs.count)
        return node->inputs.items[i].name;
    i -= node->inputs.count;
    return i < node->controls.count ? node->controls.items[i]
                                    : node->captures.items[i - node->controls.count];
}

/* The index of the node of this scope that must run for the tensor, or -1. */
static int producer_index(const Scope *scope, const char *name) {
    const Named *named = map_get(&scope->names, name);
    if (!named || !named->producer || named->is_input)
        return -1;
    return (int)(named->producer - scope->source->nodes.items);
}

typedef LIST(int) Indices;

static bool want(Scope *scope, const char *name, Indices *pending) {
    Named *named = scope_find(scope, name);
    if (named)
        named->wanted = true;
    int index = producer_index(scope, name);
    if (index >= 0 && !scope->needed[index]) {
        scope->needed[index] = true;
        LIST_PUSH(scope->driver->scratch, pending, index);
    }
    return named;
}

bool scope_prune(Scope *scope, Strings outputs) {
    Diag *diag = scope->driver->g->diag;
    Indices pending = {0};
    for (int i = 0; i < outputs.count; i++)
        if (!want(scope, outputs.items[i], &pending))
            return diag_error(diag, "nothing produces the output '%s'", outputs.items[i]);
    while (pending.count) {
        const SourceNode *node = &scope->source->nodes.items[pending.items[--pending.count]];
        for (int i = 0; i < dependency_count(node); i++)
            if (*dependency(node, i) && !want(scope, dependency(node, i), &pending))
                return diag_error(diag, "%s '%s' reads the tensor '%s', which nothing produces",
                                  node->op, source_node_name(node), dependency(node, i));
    }
    return true;
}

typedef struct {
    const SourceNode *node;
    int next;    /* dependency */
    int unknown; /* how many nodes of the path, up to this one, have no row */
} Step;

enum { UNSEEN = 0, DONE = -1 };

typedef struct {
    Scope *scope;
    Step *path; /* from 1 */
    int depth;
    int *position; /* of each node in the path, or UNSEEN or DONE */
} Walk;

static void descend(Walk *w, int index) {
    const SourceNode *node = &w->scope->source->nodes.items[index];
    int unknown = w->path[w->depth].unknown + !map_get(&w->scope->driver->rows, node->op);
    w->path[++w->depth] = (Step){node, 0, unknown};
    w->position[index] = w->depth;
}

/* A cycle through an operator that we lack is a framework's loop, to be refused by name. */
static bool check_cycle(const Walk *w, int first) {
    enum { SHOWN = 8 };
    if (w->path[w->depth].unknown > w->path[first - 1].unknown)
        return true;
    const char *text = "";
    for (int i = w->depth; i >= first && i > w->depth - SHOWN; i--)
        text = arena_printf(w->scope->driver->scratch, "%s'%s' -> ", text,
                            source_node_name(w->path[i].node));
    return diag_error(w->scope->driver->g->diag, "the graph has a cycle: %s%s'%s'", text,
                      w->depth - first >= SHOWN ? "... -> " : "",
                      source_node_name(w->path[w->depth].node));
}

static bool advance(Walk *w) {
    Step *step = &w->path[w->depth];
    if (step->next == dependency_count(step->node)) {
        scope_import_node(w->scope, step->node);
        w->position[step->node - w->scope->source->nodes.items] = DONE;
        w->depth--;
        return true;
    }
    int index = producer_index(w->scope, dependency(step->node, step->next++));
    if (index >= 0 && w->position[index] > 0)
        return check_cycle(w, w->position[index]);
    if (index >= 0 && w->position[index] == UNSEEN)
        descend(w, index);
    return true;
}

bool scope_import(Scope *scope) {
    Arena *scratch = scope->driver->scratch;
    int count = scope->source->nodes.count;
    Walk w = {scope, NEW_ARRAY(scratch, Step, count + 1), 0, NEW_ARRAY(scratch, int, count)};
    for (int i = 0; i < count; i++) {
        if (scope->needed[i] && w.position[i] == UNSEEN)
            descend(&w, i);
        while (w.depth)
            if (!advance(&w))
                return false;
    }
    return true;
}
