/* Tells the journal what the import made of each node of the model. */
#include "compiler/import/driver.h"
#include "ir/journal.h"

static History *start_history(Graph *g, const char *name, const char *op) {
    History *h = journal_history(g, arena_strdup(g->arena, name));
    h->op = arena_strdup(g->arena, op);
    return h;
}

static void add_tensor(Graph *g, History *h, const Named *named) {
    if (named)
        LIST_PUSH(g->arena, &h->tensors,
                  (ModelTensor){arena_strdup(g->arena, named->name), named->value});
}

/* Of a node, by its first result. */
static const char *remark_on(const Named *result, bool needed) {
    const Value *v = result->value;
    if (result->is_input)
        return "its result is fed as an input";
    if (!needed)
        return "no output needs it";
    if (result->dead)
        return "it lies on a branch that is never taken";
    if (v && (value_constant(v) || v->known_tensor))
        return "constants decide its result";
    return v && v->known_dims ? "the inputs' shapes decide its result" : NULL;
}

/* Nodes that became no operator are listed too, since users will ask for them. */
void scope_start_histories(const Scope *scope, NamedList inputs) {
    Graph *g = scope->driver->g;
    const Source *source = scope->source;
    for (int i = 0; i < inputs.count; i++)
        add_tensor(g, start_history(g, inputs.items[i]->name, "input"), inputs.items[i]);
    for (int i = 0; i < source->nodes.count; i++) {
        const SourceNode *node = &source->nodes.items[i];
        History *h = start_history(g, source_node_name(node), node->op);
        for (int k = 0; k < node->outputs.count; k++) {
            const Named *named = scope_find(scope, node->outputs.items[k].name);
            add_tensor(g, h, named && !named->is_input ? named : NULL);
            const char *remark = k == 0 && named ? remark_on(named, scope->needed[i]) : NULL;
            if (remark)
                LIST_PUSH(g->arena, &h->remarks, remark);
        }
    }
}
