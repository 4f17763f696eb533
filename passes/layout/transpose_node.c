/* One node in another layout, from its descriptor alone. */
#include "ir/ops/movement.h"
#include "passes/layout/regions.h"
#include "passes/rewrite/edit.h"

#include <string.h>

bool node_takes_any_layout(const Node *n) {
    if (!node_is_plain(n) || n->out[0]->type.rank < 2)
        return false;
    return n->op == OP_GATHER ? n->in[1]->type.rank == 1 : n->desc->flags & OP_ANY_LAYOUT;
}

bool node_operand_has_layout(const Node *n, int operand) {
    return n->in[operand] && n->in[operand]->type.rank > 0 && (n->op != OP_GATHER || operand == 0);
}

Ints perm_inverse(Arena *arena, Ints perm) {
    int64_t *inverse = NEW_ARRAY(arena, int64_t, perm.count);
    for (int i = 0; i < perm.count; i++)
        inverse[perm.items[i]] = i;
    return (Ints){perm.count, inverse};
}

static const void *permuted(Arena *arena, const void *items, int count, size_t size, Ints perm) {
    char *result = arena_alloc(arena, (size_t)count, size);
    for (int i = 0; i < count; i++)
        memcpy(result + i * size, (const char *)items + perm.items[i] * size, size);
    return result;
}

static void permute_list(Arena *arena, AttrKind kind, void *field, Ints perm) {
    if (kind == ATTR_INTS) {
        Ints *list = field;
        list->items = permuted(arena, list->items, list->count, sizeof(int64_t), perm);
    } else if (kind == ATTR_FLOATS) {
        Floats *list = field;
        list->items = permuted(arena, list->items, list->count, sizeof(float), perm);
    } else {
        Dims *list = field;
        list->items = permuted(arena, list->items, list->count, sizeof(Dim), perm);
    }
}

static void renumber_axes(Arena *arena, AttrKind kind, void *field, Ints perm) {
    if (kind == ATTR_INT) {
        *(int64_t *)field = perm_inverse(arena, perm).items[*(int64_t *)field];
        return;
    }
    Ints *axes = field;
    int64_t *items = NEW_ARRAY(arena, int64_t, axes->count);
    for (int axis = 0, count = 0; axis < perm.count; axis++)
        for (int i = 0; i < axes->count; i++)
            if (axes->items[i] == perm.items[axis])
                items[count++] = axis;
    axes->items = items;
}

static void *transposed_attrs(const Node *n, Ints perm) {
    Arena *arena = n->graph->arena;
    void *attrs = attrs_copy(arena, n->desc->attrs, n->desc->attrs_size, n->attrs, NULL);
    for (const AttrDesc *a = n->desc->attrs; a && a->name; a++)
        if (a->role == ROLE_PER_AXIS)
            permute_list(arena, a->kind, attr_field(a, attrs), perm);
        else if (a->role == ROLE_AXES || n->op == OP_GATHER)
            renumber_axes(arena, a->kind, attr_field(a, attrs), perm);
    return attrs;
}

void node_transpose(Node *n, Ints perm) {
    Graph *g = n->graph;
    Value **in = NEW_ARRAY(g->arena, Value *, n->in_count);
    graph_build_before(g, n);
    graph_because(g, "moved to the layout of its neighbours, which saves transposes");
    for (int i = 0; i < n->in_count; i++)
        in[i] =
            node_operand_has_layout(n, i)
                ? build_folded(build_transpose(g, build_with_rank(g, n->in[i], perm.count), perm))
                : n->in[i];
    Node *twin = graph_add(g, n->op, transposed_attrs(n, perm), n->in_count, in);
    Ints inverse = perm_inverse(g->arena, perm);
    for (int i = 0; twin && i < n->out_count; i++)
        if (n->out[i]->uses)
            replace_value(n->out[i], build_transpose(g, twin->out[i], inverse));
}
