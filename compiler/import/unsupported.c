/* Names all that keeps a graph from being compiled, and the cut that avoids it. */
#include "compiler/import/import.h"
#include "ir/map.h"
#include "ir/ops/structure.h"

#include <string.h>

typedef struct {
    const Node *first;
    int count;
} Culprit;

typedef LIST(Culprit *) Culprits;

static const OpaqueAttrs *opaque_attrs(const Node *n) {
    return n->op == OP_OPAQUE ? n->attrs : NULL;
}

static bool is_culprit(const Node *n) {
    if (!opaque_attrs(n))
        return false;
    for (int i = 0; !opaque_attrs(n)->reason && i < n->in_count; i++)
        if (n->in[i] && n->in[i]->type.rank == RANK_UNKNOWN)
            return false;
    return true;
}

static const char *op_name(const Node *n) {
    return opaque_attrs(n)->op ? opaque_attrs(n)->op : "opaque";
}

static const char *reason(const Node *n) {
    return opaque_attrs(n)->reason ? opaque_attrs(n)->reason : "qcc has no such operator";
}

static Culprits find_culprits(Arena *arena, const Graph *g) {
    Culprits culprits = {0};
    Map seen = {0};
    FOR_EACH_NODE (n, g) {
        if (!is_culprit(n))
            continue;
        const char *key = arena_printf(arena, "%s\n%s", op_name(n), reason(n));
        Culprit *culprit = map_get(&seen, key);
        if (!culprit) {
            culprit = arena_copy(arena, &(Culprit){n}, sizeof(Culprit));
            map_put(arena, &seen, key, culprit);
            LIST_PUSH(arena, &culprits, culprit);
        }
        culprit->count++;
    }
    return culprits;
}

/* Adds a word to a list once; the list stops growing when no message could hold it. */
static const char *add_once(Arena *arena, Map *seen, const char *list, const char *separator,
                            const char *word) {
    if (map_get(seen, word) || strlen(list) > sizeof(Diag))
        return list;
    map_put(arena, seen, word, seen);
    return arena_printf(arena, "%s%s%s", list, *list ? separator : "", word);
}

/* The last tensors that are computed from the inputs without an opaque node. */
static const char *outputs_cut(Arena *arena, const Graph *g) {
    bool *computed = NEW_ARRAY(arena, bool, g->node_ids);
    Map seen = {0};
    const char *cut = "";
    FOR_EACH_NODE (n, g)
        for (int i = 0; i < n->in_count; i++) {
            const Value *v = n->in[i];
            if (!v || (v->def->op != OP_INPUT && !computed[v->def->id]))
                continue;
            computed[n->id] = n->op != OP_OPAQUE;
            if (n->op == OP_OUTPUT)
                cut = add_once(arena, &seen, cut, ",", port_name(n));
            else if (n->op == OP_OPAQUE && v->def->op != OP_INPUT && v->name)
                cut = add_once(arena, &seen, cut, ",", v->name);
        }
    return cut;
}

/* The result of the last culprit, if the model goes on after it. */
static const char *inputs_cut(const Graph *g) {
    FOR_EACH_NODE_REVERSED (n, g)
        if (is_culprit(n)) {
            const Value *v = n->in_count && n->out_count ? n->out[0] : NULL;
            return v && v->uses && v->uses->node->op != OP_OUTPUT ? v->name : NULL;
        }
    return NULL;
}

static void report(Arena *arena, const Graph *g, Culprits culprits, Diag *diag) {
    enum { MAX_NOTES = 40 };
    Map seen = {0};
    const char *ops = "";
    for (int i = 0; i < culprits.count; i++)
        if (strcmp(op_name(culprits.items[i]->first), op_desc(OP_INPUT)->name) != 0)
            ops = add_once(arena, &seen, ops, ", ", op_name(culprits.items[i]->first));
    if (seen.count)
        diag_error(diag, "unsupported operator%s: %s", seen.count > 1 ? "s" : "", ops);
    else
        diag_error(diag, "cannot take the model's inputs as they are declared");
    for (int i = 0; i < culprits.count && i < MAX_NOTES; i++) {
        const Node *n = culprits.items[i]->first;
        int others = culprits.items[i]->count - 1;
        diag_note(diag, "%s '%s'%s: %s", op_name(n), n->sources.count ? n->sources.items[0] : "",
                  others ? arena_printf(arena, " and %d more", others) : "", reason(n));
    }
    const char *before = outputs_cut(arena, g), *after = inputs_cut(g);
    if (*before)
        diag_note(diag, "to compile what comes before, add --outputs %s", before);
    else if (after)
        diag_note(diag, "to compile what comes after, add --inputs %s and its --input-shape",
                  after);
}

bool import_check_supported(const Graph *g, Diag *diag) {
    Arena *arena = arena_create();
    Culprits culprits = find_culprits(arena, g);
    if (culprits.count)
        report(arena, g, culprits, diag);
    arena_free(arena);
    return !culprits.count;
}
