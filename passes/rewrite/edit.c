#include "passes/rewrite/edit.h"

#include "ir/eval.h"

#include <string.h>

/* Builders that look through their operand leave nodes that would count as its users. */
static void erase_leftovers(const Node *n, int first_new_id) {
    for (Node *p = node_previous(n); p && p->id >= first_new_id; p = node_previous(p))
        node_erase_if_dead(p);
}

static bool rewrite_node(Node *n, const Rewrite *rewrites, Strings causes) {
    Graph *g = n->graph;
    for (int i = 0; i < causes.count && !g->failed; i++) {
        int first_new_id = g->node_ids;
        graph_build_before(g, n);
        graph_because(g, causes.items[i]);
        bool changed = rewrites[i](n);
        erase_leftovers(n, first_new_id);
        if (changed)
            return true;
    }
    return false;
}

int rewrite_nodes(Graph *g, const char *names, const Rewrite *rewrites, int count) {
    Strings causes = {0};
    for (char *rest = arena_strdup(g->arena, names); causes.count < count;) {
        const char *name = strsep(&rest, ",");
        LIST_PUSH(g->arena, &causes,
                  arena_printf(g->arena, "rewritten by %s", name + (*name == ' ')));
    }
    int changes = 0;
    graph_because(g, NULL);
    graph_sweep(g);
    FOR_EACH_NODE (n, g)
        changes += node_is_plain(n) && rewrite_node(n, rewrites, causes);
    graph_because(g, NULL);
    graph_sweep(g);
    graph_build_before(g, NULL);
    return changes;
}

bool node_is_plain(const Node *n) {
    for (int i = 0; i < n->in_count; i++)
        if (n->in[i] && n->in[i]->type.quant)
            return false;
    /* Only an opaque node can read a value of unknown type and have results. */
    return n->op != OP_OPAQUE && n->out_count && !n->out[0]->type.quant;
}

Node *made_by(const Value *v, Opcode op) {
    return v && v->def->op == op && node_is_plain(v->def) ? v->def : NULL;
}

bool replace_value(Value *v, Value *with) {
    if (with) {
        value_replace_uses(v, with);
        node_erase_if_dead(v->def);
    }
    return true;
}

bool replace_pattern(Value *v, Value *with, Value *heir) {
    if (!with)
        return true;
    value_replace_uses(v, with);
    Nodes dying = {0};
    LIST_PUSH(v->def->graph->arena, &dying, v->def);
    for (int i = 0; i < dying.count; i++) {
        Node *n = dying.items[i];
        if (n->erased || !n->in_count || n->out_count != 1 || n->out[0]->uses)
            continue;
        if (!n->out[0]->known_tensor)
            node_add_sources(heir->def, n);
        for (int k = 0; k < n->in_count; k++)
            if (n->in[k])
                LIST_PUSH(n->graph->arena, &dying, n->in[k]->def);
        node_erase(n);
    }
    for (int i = 0; i < dying.count; i++)
        node_erase_if_dead(dying.items[i]);
    return true;
}

const Tensor *float_constant(Value *v) {
    return v && v->type.elem == ELEM_F32 && type_is_static(&v->type) ? value_known_tensor(v) : NULL;
}

bool scalar_constant(Value *v, double *value) {
    for (int i = 0; v && i < v->type.rank; i++)
        if (!dim_is(v->type.dim[i], 1))
            return false;
    const Tensor *t = float_constant(v);
    if (t)
        *value = tensor_get(t, 0);
    return t;
}

Value *beside_scalar(const Node *n, double *value) {
    for (int i = 0; n && i < 2; i++)
        if (type_same_shape(&n->in[i]->type, &n->out[0]->type) &&
            scalar_constant(n->in[1 - i], value))
            return n->in[i];
    return NULL;
}

bool broadcasts_plainly(const Type *t, const Type *result) {
    for (int i = 0, added = result->rank - t->rank; added >= 0 && i < t->rank; i++)
        if (!dim_is(t->dim[i], 1) && !dim_equal(t->dim[i], result->dim[added + i]))
            return false;
    return t->rank <= result->rank;
}

Value *build_like(const Node *n, Value *const *in) {
    Graph *g = n->graph;
    Strings sources = g->sources;
    g->sources = n->sources;
    Value *v = build(g, n->op, n->attrs, n->in_count, in);
    g->sources = sources;
    return v;
}

Value *build_folded(Value *v) {
    const Tensor *t = v && !value_constant(v) ? value_known_tensor(v) : NULL;
    return t ? build_const(v->def->graph, *t) : v;
}

Value *build_floats(Graph *g, const double *values, int64_t count) {
    Tensor t = tensor_create(g->arena, ELEM_F32, 1, &count);
    for (int64_t i = 0; i < count; i++)
        ((float *)t.data)[i] = (float)values[i];
    return build_const(g, t);
}
