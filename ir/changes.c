#include "ir/changes.h"

#include "ir/describe.h"
#include "ir/spelling.h"

#include <string.h>

static bool same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* An operand may come from another node without making its reader a different one. */
static bool same_operand(const Value *a, const Value *b) {
    if (!a || !b)
        return a == b;
    return value_constant(a) || value_constant(b) ? a->id == b->id : type_equal(&a->type, &b->type);
}

static bool same_node(Arena *arena, const Node *a, const Node *b) {
    bool same = a->in_count == b->in_count && same_text(a->float_reason, b->float_reason) &&
                same_text(a->float_result, b->float_result) &&
                same_text(joined_text(arena, node_attr_texts(arena, a), ","),
                          joined_text(arena, node_attr_texts(arena, b), ","));
    for (int i = 0; same && i < a->in_count; i++)
        same = same_operand(a->in[i], b->in[i]);
    for (int i = 0; same && i < a->out_count; i++)
        same = type_equal(&a->out[i]->type, &b->out[i]->type);
    return same;
}

static Change change_of(Arena *arena, const Node *was, const Node *n) {
    if (!was)
        return CHANGE_ADDED;
    if (!same_node(arena, was, n))
        return CHANGE_NODE;
    for (int i = 0; i < n->out_count; i++) {
        const char *scales = value_scales_text(arena, n->out[i]);
        if (scales && !same_text(scales, value_scales_text(arena, was->out[i])))
            return CHANGE_SCALES;
    }
    return CHANGE_NONE;
}

Changes changes_between(Arena *arena, const Graph *before, const Graph *after) {
    Changes c = {NEW_ARRAY(arena, const Node *, after->node_ids),
                 NEW_ARRAY(arena, Change, after->node_ids)};
    FOR_EACH_NODE (n, before) {
        c.earlier[n->id] = n;
        c.removed += n->op != OP_CONST;
    }
    FOR_EACH_NODE (n, after) {
        if (n->op == OP_CONST)
            continue;
        Change change = c.of[n->id] = change_of(arena, c.earlier[n->id], n);
        c.added += change == CHANGE_ADDED;
        c.removed -= change != CHANGE_ADDED;
        c.changed += change == CHANGE_NODE || change == CHANGE_SCALES;
    }
    return c;
}

bool changes_rewired(const Changes *c, const Node *n, int operand) {
    const Node *was = c->earlier[n->id];
    const Value *v = n->in[operand];
    return c->of[n->id] < CHANGE_NODE && c->of[v->def->id] < CHANGE_NODE &&
           was->in[operand]->id != v->id;
}

const char *changes_summary(Arena *arena, const Changes *c) {
    const int counts[] = {c->removed, c->added, c->changed};
    static const char *const words[] = {"removed", "added", "changed"};
    Strings parts = {0};
    for (int i = 0; i < COUNT(counts); i++)
        if (counts[i])
            LIST_PUSH(arena, &parts, arena_printf(arena, "%d %s", counts[i], words[i]));
    return parts.count ? joined_text(arena, parts, ", ") : "no change";
}

static void print_group(Arena *arena, const char *before, Strings items, const char *after,
                        FILE *stream) {
    if (items.count)
        fprintf(stream, "%s%s%s", before, joined_text(arena, items, ", "), after);
}

/* Values go by their ids, which unlike the numbers in .qir text stay the same between passes. */
static void print_line(Arena *arena, char sign, const Node *n, FILE *stream) {
    Strings labels = {0}, operands = {0}, results = {0}, sources = {0};
    for (int i = 0; i < n->out_count; i++) {
        LIST_PUSH(arena, &labels, arena_printf(arena, "%%%d", n->out[i]->id));
        LIST_PUSH(arena, &results, value_text(arena, n->out[i]));
    }
    for (int i = 0; i < n->in_count; i++) {
        const char *label = n->in[i] ? arena_printf(arena, "%%%d", n->in[i]->id) : "none";
        LIST_PUSH(arena, &operands,
                  value_constant(n->in[i])
                      ? arena_printf(arena, "%s %s", label, value_text(arena, n->in[i]))
                      : label);
    }
    while (operands.count && !n->in[operands.count - 1])
        operands.count--;
    for (int i = 0; i < n->sources.count; i++)
        LIST_PUSH(arena, &sources,
                  arena_printf(arena, "\"%s\"", escaped_text(arena, n->sources.items[i])));
    fprintf(stream, "%c ", sign);
    print_group(arena, "", labels, " = ", stream);
    fputs(n->desc->name, stream);
    print_group(arena, " ", operands, "", stream);
    print_group(arena, " {", node_attr_texts(arena, n), "}", stream);
    print_group(arena, " : ", results, "", stream);
    print_group(arena, " from ", sources, "", stream);
    if (n->float_reason)
        fprintf(stream, " float \"%s\"", escaped_text(arena, n->float_reason));
    if (n->float_result)
        fprintf(stream, " float_result \"%s\"", escaped_text(arena, n->float_result));
    fputc('\n', stream);
}

/* Prints the run of removed nodes that starts at `n`, and returns the node after it. */
static const Node *print_removed(Arena *arena, const Node *n, const bool *stays, FILE *stream) {
    for (; n && (n->op == OP_CONST || !stays[n->id]); n = node_next(n))
        if (n->op != OP_CONST)
            print_line(arena, '-', n, stream);
    return n;
}

void changes_print(const Graph *before, const Graph *after, const char *stage, FILE *stream) {
    Arena *arena = arena_create();
    Changes c = changes_between(arena, before, after);
    bool *stays = NEW_ARRAY(arena, bool, after->node_ids);
    FOR_EACH_NODE (n, after)
        stays[n->id] = true;
    fprintf(stream, "# %s: %s\n", stage, changes_summary(arena, &c));
    /* Both graphs are walked at once, so that what goes stands before what replaces it. */
    const Node *old = print_removed(arena, before->first, stays, stream);
    FOR_EACH_NODE (n, after) {
        if (n->op == OP_CONST)
            continue;
        if (c.of[n->id] == CHANGE_NODE)
            print_line(arena, '-', c.earlier[n->id], stream);
        if (c.of[n->id] != CHANGE_NONE)
            print_line(arena, c.of[n->id] == CHANGE_SCALES ? '~' : '+', n, stream);
        if (c.earlier[n->id])
            old = print_removed(arena, node_next(old), stays, stream);
    }
    fflush(stream);
    arena_free(arena);
}
