#include "compiler/statistics/names.h"

#include "compiler/inspect/trace.h"
#include "compiler/json.h"
#include "compiler/statistics/origin.h"
#include "ir/spelling.h"

#include <inttypes.h>

/* Paddle's programs may assign one variable several times. */
static int count_use(Arena *arena, Map *uses, const char *name) {
    if (!map_get(uses, name))
        map_put(arena, uses, name, NEW(arena, int));
    return (*(int *)map_get(uses, name))++;
}

/* After the first tensor of the model that each holds, and the moves that lead back to it. */
static void name_by_model(Arena *arena, const Graph *g, const char **names) {
    const Trace *trace = trace_create(arena, g);
    Map uses = {0};
    for (int i = 0; i < g->journal->histories.count; i++) {
        const History *h = g->journal->histories.items[i];
        for (int k = 0; k < h->tensors.count; k++) {
            const ModelTensor *t = &h->tensors.items[k];
            const Value *holder = trace_holder(trace, t->value);
            int use = count_use(arena, &uses, t->name);
            if (holder && !names[holder->id])
                names[holder->id] = arena_printf(
                    arena, "%s %d %s", t->name, use,
                    json_to_text(arena, trace_moves_json(trace, t->value), JSON_COMPACT));
        }
    }
}

/* Of the operator, its attributes and its operands' names. */
static uint64_t digest_node(Arena *arena, const Node *n, const char *const *names) {
    uint64_t digest = digest_text(0, n->desc->name);
    for (const AttrDesc *a = n->desc->attrs; a && a->name; a++)
        if (a->kind == ATTR_TENSOR)
            digest = digest_tensor(digest, attr_field(a, n->attrs));
        else if (!attr_is_default(a, n->attrs))
            digest = digest_text(digest_text(digest, a->name), attr_text(arena, a, n->attrs));
    for (int i = 0; i < n->in_count; i++)
        digest = digest_text(digest, n->in[i] ? names[n->in[i]->id] : "");
    return digest;
}

const char *const *statistics_names(Arena *arena, const Graph *g) {
    const char **names = NEW_ARRAY(arena, const char *, g->value_ids);
    name_by_model(arena, g, names);
    FOR_EACH_NODE (n, g)
        for (int i = 0; i < n->out_count; i++)
            if (!names[n->out[i]->id])
                names[n->out[i]->id] =
                    arena_printf(arena, "%" PRIx64 " %d", digest_node(arena, n, names), i);
    return names;
}
