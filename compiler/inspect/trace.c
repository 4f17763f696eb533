#include "compiler/inspect/trace.h"

#include "ir/ops/movement.h"

typedef struct {
    Links links; /* that have this value at one end */
    const Value *holder;
    const Link *way; /* towards the holder; NULL at the holder itself */
} Place;

struct Trace {
    Place *places; /* by value id */
};

static const Value *other_end(const Link *link, const Value *v) {
    return link->from == v ? link->to : link->from;
}

static int axis_with(const Type *t, Dim extent) {
    for (int axis = 0; axis < t->rank; axis++)
        if (dim_equal(t->dim[axis], extent))
            return axis;
    return -1;
}

/* A reshape must be one that the extents of its operand decide. */
static bool can_follow(const Link *link, const Type *from, const Type *to) {
    if (!link->move)
        return type_same_shape(from, to);
    int unknown = 0;
    for (int i = 0; link->move->op == OP_RESHAPE && i < to->rank; i++)
        unknown += !dim_is_constant(to->dim[i]) && axis_with(from, to->dim[i]) < 0;
    return unknown <= 1;
}

static void add_link(Arena *arena, Trace *trace, Link link) {
    LIST_PUSH(arena, &trace->places[link.from->id].links, link);
    LIST_PUSH(arena, &trace->places[link.to->id].links, link);
}

/* Breadth first from all live values at once, so that each other one finds its nearest. */
Trace *trace_create(Arena *arena, const Graph *g) {
    Trace *trace = NEW(arena, Trace);
    trace->places = NEW_ARRAY(arena, Place, g->value_ids);
    for (int i = 0; i < g->journal->links.count; i++)
        add_link(arena, trace, g->journal->links.items[i]);
    LIST(const Value *) reached = {0};
    FOR_EACH_NODE (n, g)
        for (int i = 0; n->op != OP_CONST && i < n->out_count; i++) {
            trace->places[n->out[i]->id].holder = n->out[i];
            LIST_PUSH(arena, &reached, n->out[i]);
        }
    for (int i = 0; i < reached.count; i++) {
        const Value *v = reached.items[i];
        const Place *here = &trace->places[v->id];
        for (int k = 0; k < here->links.count; k++) {
            const Link *link = &here->links.items[k];
            const Value *next = other_end(link, v);
            Place *there = &trace->places[next->id];
            if (there->holder || !can_follow(link, &v->type, &next->type))
                continue;
            there->holder = here->holder;
            there->way = link;
            LIST_PUSH(arena, &reached, next);
        }
    }
    return trace;
}

const Value *trace_holder(const Trace *trace, const Value *v) {
    return v ? trace->places[v->id].holder : NULL;
}

static json_t *transpose_json(const Node *transpose, bool undone) {
    Ints perm = ((const TransposeAttrs *)transpose->attrs)->perm;
    int64_t inverse[MAX_RANK] = {0};
    for (int i = 0; i < perm.count; i++)
        inverse[perm.items[i]] = i;
    json_t *axes = json_array();
    for (int i = 0; i < perm.count; i++)
        json_array_append_new(axes, json_integer(undone ? inverse[i] : perm.items[i]));
    return json_pack("{so}", "transpose", axes);
}

static json_t *reshape_json(const Type *from, const Type *to) {
    json_t *extents = json_array();
    for (int i = 0; i < to->rank; i++) {
        int axis = axis_with(from, to->dim[i]);
        json_array_append_new(extents, dim_is_constant(to->dim[i]) ? json_integer(to->dim[i].value)
                                       : axis >= 0                 ? json_pack("{si}", "axis", axis)
                                                                   : json_null());
    }
    return json_pack("{so}", "reshape", extents);
}

json_t *trace_moves_json(const Trace *trace, const Value *v) {
    json_t *moves = json_array();
    for (const Link *link; (link = trace->places[v->id].way); v = other_end(link, v))
        if (link->move)
            json_array_insert_new(moves, 0,
                                  link->move->op == OP_TRANSPOSE
                                      ? transpose_json(link->move, v == link->from)
                                      : reshape_json(&other_end(link, v)->type, &v->type));
    return moves;
}
