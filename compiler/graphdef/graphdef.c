#include "compiler/graphdef/graphdef.h"

#include <stdlib.h>
#include <string.h>

Edge edge_parse(Arena *arena, const char *input) {
    enum { MOST_DIGITS = 9 };
    bool control = *input == '^';
    const char *name = input + control, *colon = strrchr(name, ':');
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    if (!digits || digits > MOST_DIGITS || colon[1 + digits])
        return (Edge){name, 0, control};
    return (Edge){arena_strndup(arena, name, (size_t)(colon - name)),
                  (int)strtol(colon + 1, NULL, 10), control};
}

const char *edge_as_name(Arena *arena, const char *input) {
    char *name = arena_alloc(arena, strlen(input) + 1, sizeof "__port__"), *end = name;
    for (const char *c = input; *c; c++)
        end = *c == ':' || *c == '^' ? stpcpy(end, *c == ':' ? "__port__" : "__hat__")
                                     : mempcpy(end, c, 1);
    return name;
}

static bool check_inputs(const GraphDef *g, const NodeDef *node) {
    int operands = def_operands(node);
    for (int i = 0; i < (int)node->n_input; i++) {
        if (!graphdef_producer(g, node, i))
            return diag_error(g->diag, "the node '%s' reads '%s', which is not in the graph",
                              node->name, node->input[i]);
        if (i > operands && *node->input[i] != '^')
            return diag_error(g->diag, "the node '%s' has the input '%s' after a control input",
                              node->name, node->input[i]);
    }
    return true;
}

bool graphdef_open(Arena *arena, const Tf__Graph *stored, GraphDef *g, Diag *diag) {
    *g = (GraphDef){arena, diag};
    for (size_t i = 0; i < stored->n_node; i++) {
        NodeDef *node = stored->node[i];
        if (!*node->name || !*node->op)
            return diag_error(diag, "the node '%s' of type '%s' needs both a name and a type",
                              node->name, node->op);
        if (map_get(&g->by_name, node->name))
            return diag_error(diag, "Duplicate node names detected. Two nodes are named '%s'",
                              node->name);
        graphdef_append(g, node);
    }
    for (int i = 0; i < g->nodes.count; i++)
        if (!check_inputs(g, g->nodes.items[i]))
            return false;
    return true;
}

/* TensorFlow refuses a node that is to be placed with one that is gone. */
static void drop_lost_colocations(const GraphDef *g, const Map *present, NodeDef *node) {
    static const char prefix[] = "loc:@";
    const Tf__Value *value = tf_attr(node, "_class");
    Tf__List *list = value ? value->list : NULL;
    if (!list || !list->n_s)
        return;
    size_t kept = 0, length = strlen(prefix);
    for (size_t i = 0; i < list->n_s; i++) {
        const char *text = tf_text(g->arena, list->s[i]);
        if (strncmp(text, prefix, length) != 0 || map_get(present, text + length))
            list->s[kept++] = list->s[i];
    }
    list->n_s = kept;
    if (!kept)
        def_remove_attr(node, "_class");
}

bool graphdef_write(const GraphDef *g, const Tf__Graph *stored, const char *path) {
    Map present = {0};
    for (int i = 0; i < g->nodes.count; i++)
        map_put(g->arena, &present, g->nodes.items[i]->name, g->nodes.items[i]);
    for (int i = 0; i < g->nodes.count; i++)
        drop_lost_colocations(g, &present, g->nodes.items[i]);
    Tf__Graph graph = *stored;
    graph.node = g->nodes.items;
    graph.n_node = (size_t)g->nodes.count;
    size_t size = tf__graph__get_packed_size(&graph);
    if (size > INT32_MAX)
        return diag_file_error(g->diag, path, "would pass the 2 GB that TensorFlow can read");
    uint8_t *bytes = arena_alloc(g->arena, size, 1);
    NewFile file;
    if (!new_file_open(g->arena, path, &file, g->diag))
        return false;
    fwrite(bytes, 1, tf__graph__pack(&graph, bytes), file.stream);
    return new_file_commit(&file, g->diag);
}

NodeDef *graphdef_producer(const GraphDef *g, const NodeDef *node, int input) {
    if (!node || input >= (int)node->n_input)
        return NULL;
    return map_get(&g->by_name, edge_parse(g->arena, node->input[input]).node);
}

void graphdef_append(GraphDef *g, NodeDef *node) {
    LIST_PUSH(g->arena, &g->nodes, node);
    map_put(g->arena, &g->by_name, node->name, node);
}

const char *graphdef_new_name(const GraphDef *g, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *wanted = arena_vprintf(g->arena, format, args), *name = wanted;
    va_end(args);
    for (int i = 1; map_get(&g->by_name, name); i++)
        name = arena_printf(g->arena, "%s_%d", wanted, i);
    return name;
}

NodeDef *graphdef_add(GraphDef *g, const char *name, const char *op, const char *const *inputs) {
    NodeDef *node = NEW(g->arena, NodeDef);
    tf__node__init(node);
    node->name = (char *)name;
    node->op = (char *)op;
    while (inputs && inputs[node->n_input])
        node->n_input++;
    if (inputs)
        node->input = arena_copy(g->arena, (const void *)inputs, node->n_input * sizeof *inputs);
    graphdef_append(g, node);
    return node;
}

const char *graphdef_add_float(GraphDef *g, const char *name, const char *op,
                               const char *const *inputs) {
    def_set_type(g, graphdef_add(g, name, op, inputs), "T", TF__TYPE__DT_FLOAT);
    return name;
}

const char *def_port(const GraphDef *g, const NodeDef *node, int port) {
    return arena_printf(g->arena, "%s:%d", node->name, port);
}

const char *const *def_codes_and_range(const GraphDef *g, const NodeDef *node) {
    const char *names[] = {node->name, def_port(g, node, 1), def_port(g, node, 2), NULL};
    return arena_copy(g->arena, (const void *)names, sizeof names);
}

bool def_is(const NodeDef *node, const char *ops) {
    return node && tf_op_is(node->op, ops);
}

int def_operands(const NodeDef *node) {
    int count = 0;
    while (count < (int)node->n_input && *node->input[count] != '^')
        count++;
    return count;
}

/* A copy of an array of pointers, with room for more. */
static void *grown(Arena *arena, const void *items, size_t count, size_t more) {
    void *copy = arena_alloc(arena, count + more, sizeof(void *));
    return count ? memcpy(copy, items, count * sizeof(void *)) : copy;
}

void def_add_input(const GraphDef *g, NodeDef *node, const char *input) {
    node->input = grown(g->arena, (void *)node->input, node->n_input, 1);
    node->input[node->n_input++] = (char *)input;
}

void def_copy_controls(const GraphDef *g, NodeDef *node, const NodeDef *from) {
    size_t first = (size_t)def_operands(from);
    node->input = grown(g->arena, (void *)node->input, node->n_input, from->n_input - first);
    for (size_t i = first; i < from->n_input; i++)
        node->input[node->n_input++] = from->input[i];
}

Tf__Type def_type(const NodeDef *node, const char *key, Tf__Type fallback) {
    const Tf__Value *value = tf_attr(node, key);
    return value && value->has_type ? value->type : fallback;
}

bool def_is_float(const NodeDef *node) {
    return def_type(node, "T", TF__TYPE__DT_FLOAT) == TF__TYPE__DT_FLOAT;
}

const char *def_text(const GraphDef *g, const NodeDef *node, const char *key,
                     const char *fallback) {
    const Tf__Value *value = tf_attr(node, key);
    return value && value->has_s ? tf_text(g->arena, value->s) : fallback;
}

Ints def_ints(const NodeDef *node, const char *key) {
    const Tf__Value *value = tf_attr(node, key);
    return value && value->list ? (Ints){(int)value->list->n_i, value->list->i} : (Ints){0};
}

Tf__Value *def_set(const GraphDef *g, NodeDef *node, const char *key) {
    Tf__Attr *attr = NEW(g->arena, Tf__Attr);
    tf__attr__init(attr);
    attr->key = (char *)key;
    attr->value = NEW(g->arena, Tf__Value);
    tf__value__init(attr->value);
    def_remove_attr(node, key);
    node->attr = grown(g->arena, (void *)node->attr, node->n_attr, 1);
    node->attr[node->n_attr++] = attr;
    return attr->value;
}

void def_set_type(const GraphDef *g, NodeDef *node, const char *key, Tf__Type type) {
    Tf__Value *value = def_set(g, node, key);
    value->has_type = true;
    value->type = type;
}

void def_set_text(const GraphDef *g, NodeDef *node, const char *key, const char *text) {
    Tf__Value *value = def_set(g, node, key);
    value->has_s = true;
    value->s = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

void def_set_bool(const GraphDef *g, NodeDef *node, const char *key, bool value) {
    Tf__Value *stored = def_set(g, node, key);
    stored->has_b = true;
    stored->b = value;
}

void def_remove_attr(NodeDef *node, const char *key) {
    size_t kept = 0;
    for (size_t i = 0; i < node->n_attr; i++)
        if (!node->attr[i]->key || strcmp(node->attr[i]->key, key) != 0)
            node->attr[kept++] = node->attr[i];
    node->n_attr = kept;
}
