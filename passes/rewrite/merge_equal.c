#include "ir/map.h"
#include "passes/rewrite/shared.h"

#include <inttypes.h>

enum {
    HASHED_BYTES = 256, /* of a constant: enough to tell weights apart */
    MAX_COMPARED = 64,  /* nodes that differ in attributes alone; keeps the search linear */
};

static uint64_t mix(uint64_t hash, uint64_t value) {
    return (hash ^ value) * 0x100000001b3;
}

static Value *operand_in_order(const Node *n, int i) {
    bool swapped = n->desc->flags & OP_COMMUTATIVE && n->in[0]->id > n->in[1]->id;
    return n->in[swapped ? 1 - i : i];
}

static const char *key_of(Arena *arena, const Node *n) {
    uint64_t hash = mix(1, n->op);
    for (int i = 0; i < n->in_count; i++)
        hash = mix(hash, n->in[i] ? (uint64_t)operand_in_order(n, i)->id + 1 : 0);
    const Tensor *t = value_constant(n->out[0]);
    size_t bytes = t ? tensor_bytes(t) : 0;
    for (size_t i = 0; i < bytes && i < HASHED_BYTES; i++)
        hash = mix(hash, ((const uint8_t *)t->data)[i]);
    return arena_printf(arena, "%" PRIx64, mix(hash, bytes));
}

static bool nodes_equal(const Node *a, const Node *b) {
    if (a->op != b->op || a->in_count != b->in_count ||
        !type_equal(&a->out[0]->type, &b->out[0]->type))
        return false;
    for (int i = 0; i < a->in_count; i++)
        if (operand_in_order(a, i) != operand_in_order(b, i))
            return false;
    return attrs_equal(a->desc->attrs, a->attrs, b->attrs);
}

/* Remembers `n` if it is the first of its kind. */
static Node *earlier_twin(Arena *arena, Map *seen, Node *n) {
    const char *key = key_of(arena, n);
    Nodes *alike = map_get(seen, key);
    if (!alike) {
        alike = NEW(arena, Nodes);
        map_put(arena, seen, key, alike);
    }
    for (int i = alike->count - 1; i >= 0 && i >= alike->count - MAX_COMPARED; i--)
        if (nodes_equal(alike->items[i], n))
            return alike->items[i];
    LIST_PUSH(arena, alike, n);
    return NULL;
}

int merge_equal_nodes(Graph *g) {
    Arena *arena = arena_create();
    Map seen = {0};
    int merged = 0;
    graph_because(g, "merged with an earlier node that computes the same");
    FOR_EACH_NODE (n, g) {
        bool mergeable = n->out_count && n->op != OP_INPUT && n->op != OP_OPAQUE;
        Node *twin = mergeable ? earlier_twin(arena, &seen, n) : NULL;
        if (!twin)
            continue;
        for (int i = 0; i < n->out_count; i++)
            value_replace_uses(n->out[i], twin->out[i]);
        if (n->in_count)
            node_add_sources(twin, n);
        node_erase(n);
        merged++;
    }
    arena_free(arena);
    return merged;
}
