#include "ir/graph.h"

#include "ir/journal.h"
#include "ir/limits.h"
#include "ir/ops/structure.h"

#include <assert.h>
#include <string.h>

/* Enough to tell where a node came from; keeps long chains of folding linear. */
enum { MAX_SOURCES = 64 };

Node *node_next(const Node *n) {
    Node *next = n->next;
    while (next && next->erased)
        next = next->next;
    return next;
}

Node *node_previous(const Node *n) {
    Node *previous = n->previous;
    while (previous && previous->erased)
        previous = previous->previous;
    return previous;
}

Graph *graph_create(Arena *arena, Diag *diag) {
    Graph *g = NEW(arena, Graph);
    g->arena = arena;
    g->diag = diag;
    return g;
}

void graph_build_before(Graph *g, Node *n) {
    g->cursor = n;
    g->sources = n ? n->sources : (Strings){0};
}

void graph_build_after(Graph *g, Node *n) {
    g->cursor = node_next(n);
    g->sources = n->sources;
}

static void link_node(Node *n, Node *before) {
    Graph *g = n->graph;
    n->next = before;
    n->previous = before ? before->previous : g->last;
    *(n->previous ? &n->previous->next : &g->first) = n;
    *(before ? &before->previous : &g->last) = n;
}

static void unlink_node(Node *n) {
    Graph *g = n->graph;
    *(n->previous ? &n->previous->next : &g->first) = n->next;
    *(n->next ? &n->next->previous : &g->last) = n->previous;
    if (g->cursor == n)
        g->cursor = n->next;
}

static Nodes *port_list(Node *n) {
    return n->op == OP_INPUT ? &n->graph->inputs : n->op == OP_OUTPUT ? &n->graph->outputs : NULL;
}

/* Unlinked, with no operands set and no types. */
static Node *new_node(Graph *g, Opcode op, const void *attrs, int in_count) {
    const OpDesc *desc = op_desc(op);
    Node *n = NEW(g->arena, Node);
    *n = (Node){.graph = g, .id = g->node_ids++, .op = op, .desc = desc};
    n->attrs = attrs_copy(g->arena, desc->attrs, desc->attrs_size, attrs, NULL);
    n->in_count = in_count > desc->inputs ? in_count : desc->inputs;
    n->in = NEW_ARRAY(g->arena, Value *, n->in_count);
    n->in_uses = NEW_ARRAY(g->arena, Use, n->in_count);
    n->out_count = op == OP_OPAQUE ? (int)((OpaqueAttrs *)n->attrs)->results : desc->outputs;
    n->out = NEW_ARRAY(g->arena, Value *, n->out_count);
    for (int i = 0; i < n->out_count; i++) {
        n->out[i] = NEW(g->arena, Value);
        *n->out[i] = (Value){.def = n, .index = i, .id = g->value_ids++};
    }
    /* With no spare capacity, a list that is shared gets copied before it grows. */
    n->sources = (Strings){g->sources.items, g->sources.count, g->sources.count};
    return n;
}

static void place_node(Node *n, Node *before) {
    link_node(n, before);
    Nodes *ports = port_list(n);
    if (ports)
        LIST_PUSH(n->graph->arena, ports, n);
}

Node *graph_add(Graph *g, Opcode op, const void *attrs, int in_count, Value *const *in) {
    if (g->failed)
        return NULL;
    int64_t results = op == OP_OPAQUE && attrs ? ((const OpaqueAttrs *)attrs)->results : 0;
    if (results < 0 || results > OPAQUE_MAX_RESULTS)
        return graph_fail(g, "an operator can have at most %d results", OPAQUE_MAX_RESULTS);
    Node *n = new_node(g, op, attrs, in_count);
    for (int i = 0; i < in_count; i++)
        node_set_input(n, i, in[i]);
    place_node(n, g->cursor);
    if (node_infer(n))
        return n;
    node_erase(n);
    g->failed = true;
    return NULL;
}

void *graph_fail(Graph *g, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(g->arena, format, args);
    va_end(args);
    if (!g->failed && g->sources.count)
        diag_error(g->diag, "node '%s': %s", g->sources.items[0], text);
    else if (!g->failed)
        diag_error(g->diag, "%s", text);
    g->failed = true;
    return NULL;
}

bool graph_afford(Graph *g, int64_t bytes) {
    /* Shapes and axes must be known however much has been spent. */
    enum { FREE_BYTES = 1024 };
    if (bytes > FREE_BYTES && bytes > limit_derived_bytes(g->stored_bytes) - g->derived_bytes)
        return false;
    g->derived_bytes += bytes > FREE_BYTES ? bytes : 0;
    return true;
}

static void copy_node(Graph *copy, Node *n, Value **values) {
    copy->sources = n->sources;
    Node *twin = new_node(copy, n->op, n->attrs, n->in_count);
    twin->id = n->id;
    twin->quant = n->quant;
    twin->float_reason = n->float_reason;
    twin->float_result = n->float_result;
    for (int i = 0; i < n->checks.count; i++)
        LIST_PUSH(copy->arena, &twin->checks, n->checks.items[i]);
    for (int i = 0; i < n->in_count; i++)
        node_set_input(twin, i, n->in[i] ? values[n->in[i]->id] : NULL);
    for (int i = 0; i < n->out_count; i++) {
        Value *v = values[n->out[i]->id] = twin->out[i];
        *v = *n->out[i];
        v->def = twin;
        v->uses = NULL;
    }
    place_node(twin, NULL);
}

Graph *graph_copy(Arena *arena, const Graph *g) {
    Graph *copy = graph_create(arena, g->diag);
    Value **values = NEW_ARRAY(arena, Value *, g->value_ids);
    Node **nodes = NEW_ARRAY(arena, Node *, g->node_ids);
    FOR_EACH_NODE (n, g) {
        copy_node(copy, n, values);
        nodes[n->id] = copy->last;
    }
    for (int i = 0; i < copy->inputs.count; i++)
        copy->inputs.items[i] = nodes[g->inputs.items[i]->id];
    for (int i = 0; i < copy->outputs.count; i++)
        copy->outputs.items[i] = nodes[g->outputs.items[i]->id];
    graph_build_before(copy, NULL);
    copy->node_ids = g->node_ids;
    copy->value_ids = g->value_ids;
    copy->scheme = g->scheme;
    copy->stored_bytes = g->stored_bytes;
    copy->derived_bytes = g->derived_bytes;
    return copy;
}

static bool mentions(const Node *n, const char *text) {
    for (const AttrDesc *a = n->desc->attrs; a && a->name; a++) {
        Dims dims = attr_dims(a, n->attrs);
        for (int i = 0; i < dims.count; i++)
            if (dim_find_count(dims.items[i]) &&
                strstr(dim_text(n->graph->arena, dims.items[i]), text))
                return true;
    }
    return false;
}

/* A later node can depend on a count through its attributes alone, with no edge to show it. */
static bool count_is_used(const Node *n) {
    const AttrDesc *count = attr_find(n->desc->attrs, "count");
    if (!count)
        return false;
    Arena *arena = n->graph->arena;
    const char *name = *(const char **)attr_field(count, n->attrs);
    const char *text =
        arena_printf(arena, "count(%s,", dim_text(arena, dim_symbol(arena, name ? name : "")));
    for (const Node *later = node_next(n); later; later = node_next(later))
        if (mentions(later, text))
            return true;
    return false;
}

static bool is_dead(Node *n) {
    for (int i = 0; i < n->out_count; i++)
        if (n->out[i]->uses)
            return false;
    return !n->erased && !port_list(n) && !count_is_used(n);
}

int graph_sweep(Graph *g) {
    int erased = 0;
    FOR_EACH_NODE_REVERSED (n, g)
        if (is_dead(n)) {
            node_erase(n);
            erased++;
        }
    return erased;
}

bool graph_bind(Graph *g, const DimBindings *bindings) {
    FOR_EACH_NODE (n, g) {
        n->attrs = attrs_copy(g->arena, n->desc->attrs, n->desc->attrs_size, n->attrs, bindings);
        if (!node_infer(n))
            return false;
    }
    return true;
}

void node_set_input(Node *n, int operand, Value *v) {
    Use *use = &n->in_uses[operand];
    if (n->in[operand]) {
        *(use->previous ? &use->previous->next : &n->in[operand]->uses) = use->next;
        if (use->next)
            use->next->previous = use->previous;
    }
    n->in[operand] = v;
    *use = (Use){n, operand, NULL, v ? v->uses : NULL};
    if (use->next)
        use->next->previous = use;
    if (v)
        v->uses = use;
}

void node_erase(Node *n) {
    for (int i = 0; i < n->out_count; i++)
        assert(!n->out[i]->uses);
    if (n->graph->journal)
        journal_erasing(n);
    for (int i = 0; i < n->in_count; i++)
        node_set_input(n, i, NULL);
    unlink_node(n);
    n->erased = true;
    Nodes *ports = port_list(n);
    int kept = 0;
    for (int i = 0; ports && i < ports->count; i++)
        if (ports->items[i] != n)
            ports->items[kept++] = ports->items[i];
    if (ports)
        ports->count = kept;
}

void node_erase_if_dead(Node *n) {
    /* A work list, since a dead chain can be deeper than the stack. */
    Arena *arena = n->graph->arena;
    Nodes pending = {0};
    for (; n; n = pending.count ? pending.items[--pending.count] : NULL) {
        if (!is_dead(n))
            continue;
        for (int i = 0; i < n->in_count; i++)
            if (n->in[i])
                LIST_PUSH(arena, &pending, n->in[i]->def);
        node_erase(n);
    }
}

void node_add_sources(Node *n, const Node *from) {
    for (int i = 0; i < from->sources.count && n->sources.count < MAX_SOURCES; i++) {
        int j = 0;
        while (j < n->sources.count && strcmp(n->sources.items[j], from->sources.items[i]) != 0)
            j++;
        if (j == n->sources.count)
            LIST_PUSH(n->graph->arena, &n->sources, from->sources.items[i]);
    }
}

const char *node_label(const Node *n) {
    if (n->op == OP_INPUT || n->op == OP_OUTPUT)
        return arena_printf(n->graph->arena, "%s '%s'", n->desc->name, port_name(n));
    if (!n->sources.count)
        return n->desc->name;
    return arena_printf(n->graph->arena, "%s '%s'", n->desc->name, n->sources.items[0]);
}

bool node_error(const Node *n, Diag *diag, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(n->graph->arena, format, args);
    va_end(args);
    return diag_error(diag, "%s: %s", node_label(n), text);
}

int value_use_count(const Value *v) {
    int count = 0;
    FOR_EACH_USE (use, v)
        count++;
    return count;
}

Node *value_only_user(const Value *v) {
    return v->uses && !v->uses->next ? v->uses->node : NULL;
}

void value_replace_uses(Value *v, Value *with) {
    if (v->def->graph->journal)
        journal_replacing(v, with);
    for (Use *use = v == with ? NULL : v->uses, *next; use; use = next) {
        next = use->next;
        if (use->node != with->def)
            node_set_input(use->node, use->operand, with);
    }
    if (!with->name && !v->uses)
        with->name = v->name;
}

const Tensor *value_constant(const Value *v) {
    return v && v->def->op == OP_CONST ? &((const ConstAttrs *)v->def->attrs)->value : NULL;
}

const char *port_name(const Node *n) {
    const char *name = n->op == OP_INPUT ? ((const InputAttrs *)n->attrs)->name
                                         : ((const OutputAttrs *)n->attrs)->name;
    return name ? name : "";
}
