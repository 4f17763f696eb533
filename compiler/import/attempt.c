/* Runs a node's row, and makes the node opaque if the row gives up. */
#include "compiler/import/driver.h"
#include "ir/limits.h"
#include "ir/ops/structure.h"

static _Noreturn void escape(Importer *im, const char *reason, bool malformed) {
    im->attempt->reason = reason;
    im->attempt->malformed = malformed;
    longjmp(im->attempt->escape, 1);
}

void import_refuse(Importer *im, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(im->arena, format, args);
    va_end(args);
    escape(im, text, false);
}

void import_fail(Importer *im, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(im->arena, format, args);
    va_end(args);
    escape(im,
           arena_printf(im->arena, "%s '%s': %s", im->node->op, source_node_name(im->node), text),
           true);
}

Value *import_built(Importer *im, Value *v) {
    if (!v || im->g->failed)
        escape(im, arena_strdup(im->arena, im->g->diag->last_error), true);
    if (driver_is_exhausted(im->attempt->scope->driver))
        import_fail(im, EXPANDS_TOO_FAR);
    return v;
}

/* The value of a tensor, typed or not. NULL if it is omitted or dead. */
static Value *read_tensor(Importer *im, const char *name) {
    Named *named = scope_find(im->attempt->scope, name);
    if (!named || named->dead)
        return NULL;
    Value *v = scope_value(im->attempt->scope, named);
    if (!v && named->producer)
        import_refuse(im, "it is part of a loop, and control flow is not supported");
    if (!v)
        import_refuse(im, "its operand '%s' %s", name, named->declared->problem);
    return v;
}

Value *import_optional(Importer *im, int index) {
    if (index < 0 || index >= im->node->inputs.count)
        return NULL;
    Value *v = read_tensor(im, im->node->inputs.items[index].name);
    if (v && v->type.rank == RANK_UNKNOWN)
        escape(im, NULL, false);
    return v;
}

static Named *result_name(const Scope *scope, const SourceNode *node, int index) {
    Named *named = index >= 0 && index < node->outputs.count
                       ? scope_find(scope, node->outputs.items[index].name)
                       : NULL;
    return named && !named->is_input ? named : NULL;
}

void import_result(Importer *im, int index, Value *v) {
    Named *named = result_name(im->attempt->scope, im->node, index);
    if (named)
        named->value = import_built(im, v);
}

bool import_wants(const Importer *im, int index) {
    const Named *named = result_name(im->attempt->scope, im->node, index);
    return named && named->wanted;
}

void import_dead_result(Importer *im, int index) {
    Named *named = result_name(im->attempt->scope, im->node, index);
    if (named)
        named->dead = true;
}

const SourceTensor *import_declared_output(const Importer *im, int index) {
    const Named *named = result_name(im->attempt->scope, im->node, index);
    return named && named->is_output ? named->declared : NULL;
}

void import_subgraph(Importer *im, const Source *graph) {
    const Scope *outer = im->attempt->scope;
    if (graph->inputs.count || graph->outputs.count < im->node->outputs.count)
        import_fail(im, "its subgraph has the wrong number of inputs or outputs");
    Scope inner;
    Strings sources = im->g->sources;
    if (!scope_open(&inner, outer->driver, graph, outer) || !scope_prune(&inner, graph->outputs) ||
        !scope_import(&inner))
        import_fail(im, "%s", im->g->diag->last_error);
    im->g->sources = sources;
    for (int i = 0; i < im->node->outputs.count; i++) {
        Value *v = scope_value(&inner, scope_find(&inner, graph->outputs.items[i]));
        if (!v)
            import_refuse(im, "qcc cannot hold its result '%s'", graph->outputs.items[i]);
        import_result(im, i, v);
    }
}

static void check_complete(Importer *im) {
    const Scope *scope = im->attempt->scope;
    const SourceNode *node = im->node;
    for (int i = 0; scope->driver->format->strict_attrs && i < node->attrs.count; i++)
        if (!im->attempt->attr_read[i])
            import_refuse(im, "the attribute '%s' is not supported", node->attrs.items[i].name);
    for (int i = 0; i < node->outputs.count; i++) {
        const Named *named = result_name(scope, node, i);
        if (named && named->wanted && !named->value && !named->dead)
            import_refuse(im, "its output %d ('%s') is not supported", i, named->name);
    }
}

static bool run_row(Importer *im, const ImportRow *row) {
    if (setjmp(im->attempt->escape))
        return false;
    if (!row)
        import_refuse(im, "qcc has no such operator");
    if (driver_is_exhausted(im->attempt->scope->driver))
        import_fail(im, EXPANDS_TOO_FAR);
    /* Any operand that has no type may be the live one. */
    for (int i = 0; row->merges && i < im->node->inputs.count; i++)
        import_optional(im, i);
    im->argument = row->argument;
    row->import(im);
    check_complete(im);
    return true;
}

static void add_operand(const Scope *scope, const char *name, Values *operands) {
    Named *named = scope_find(scope, name);
    Value *v = named && !named->dead ? scope_value(scope, named) : NULL;
    if (v)
        LIST_PUSH(scope->driver->scratch, operands, v);
}

static void make_opaque(Scope *scope, const SourceNode *node, const Attempt *attempt) {
    Driver *driver = scope->driver;
    driver->g->failed = false;
    Values operands = {0};
    for (int i = 0; i < node->inputs.count; i++)
        add_operand(scope, node->inputs.items[i].name, &operands);
    for (int i = 0; i < node->captures.count; i++)
        add_operand(scope, node->captures.items[i], &operands);
    int results =
        node->outputs.count < OPAQUE_MAX_RESULTS ? node->outputs.count : OPAQUE_MAX_RESULTS;
    OpaqueAttrs attrs = {node->op, attempt->reason, results};
    Node *n = graph_add(driver->g, OP_OPAQUE, &attrs, operands.count, operands.items);
    for (int i = 0; i < node->outputs.count; i++) {
        Named *named = result_name(scope, node, i);
        if (named) {
            named->value = n->out[i % results];
            named->dead = false;
        }
    }
    if (attempt->malformed)
        LIST_PUSH(driver->scratch, &driver->malformed, (Malformed){n, attempt->reason});
}

static bool is_dead(const Scope *scope, const SourceNode *node, bool merges) {
    int dead = 0;
    for (int i = 0; i < node->inputs.count; i++) {
        const Named *named = scope_find(scope, node->inputs.items[i].name);
        dead += named && named->dead;
    }
    if (merges)
        return dead && dead == node->inputs.count;
    for (int i = 0; i < node->controls.count; i++) {
        const Named *named = scope_find(scope, node->controls.items[i]);
        dead += named && named->dead;
    }
    return dead;
}

void scope_import_node(Scope *scope, const SourceNode *node) {
    Driver *driver = scope->driver;
    Graph *g = driver->g;
    const ImportRow *row = map_get(&driver->rows, node->op);
    Attempt attempt = {.scope = scope};
    attempt.attr_read = NEW_ARRAY(driver->scratch, bool, node->attrs.count);
    Importer im = {g, g->arena, node, 0, scope->source->version, &attempt};
    g->sources = (Strings){0};
    LIST_PUSH(g->arena, &g->sources, arena_strdup(g->arena, source_node_name(node)));
    if (is_dead(scope, node, row && row->merges))
        for (int i = 0; i < node->outputs.count; i++)
            import_dead_result(&im, i);
    else if (!run_row(&im, row))
        make_opaque(scope, node, &attempt);
    /* A subgraph's names mean nothing outside it. */
    for (int i = 0; !scope->parent && i < node->outputs.count; i++) {
        const Named *named = result_name(scope, node, i);
        if (named && named->value && !named->value->name)
            named->value->name = arena_strdup(g->arena, named->name);
    }
}
