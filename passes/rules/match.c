/* Matches a pattern, going back over the orders of commutative operands until the guard holds. */
#include "passes/rules/set.h"

/* Whether an operand other than the constant accounts for its extent `back` axes from the end. */
static bool extent_comes_from_others(const Node *user, const Value *constant, int back) {
    Dim extent = constant->type.dim[constant->type.rank - back];
    bool all_constant = true;
    for (int i = 0; i < user->in_count; i++)
        all_constant = all_constant && (!user->in[i] || value_constant(user->in[i]));
    for (int i = 0; i < user->in_count; i++) {
        const Value *v = user->in[i];
        if (v && v != constant && (all_constant || !value_constant(v)) && v->type.rank >= back &&
            (dim_is(extent, 1) || dim_equal(extent, v->type.dim[v->type.rank - back])))
            return true;
    }
    return false;
}

static bool is_number(const Node *user, const Value *v, Datum number) {
    const Tensor *t = value_constant(v);
    if (!t || t->quant || !tensor_elements(t))
        return false;
    for (int back = 1; user->desc->flags & OP_ELEMENTWISE && back <= t->rank; back++)
        if (!extent_comes_from_others(user, v, back))
            return false;
    for (int64_t i = 0, count = tensor_elements(t); i < count; i++)
        if (!datum_is_true(datum_equal(user->graph->arena, datum_of_element(t, i), number)))
            return false;
    return true;
}

static bool is_node(const MatchStep *step, const Value *v) {
    if (!v || v->index || v->def->op != step->op || v->def->in_count < step->operand_count)
        return false;
    const Node *n = v->def;
    for (int i = step->operand_count; i < n->in_count; i++)
        if (n->in[i])
            return false;
    for (int i = 0; n->desc->attrs && n->desc->attrs[i].name; i++)
        if (!(step->mentioned >> i & 1) && !attr_is_default(&n->desc->attrs[i], n->attrs))
            return false;
    return true;
}

static bool conditions_hold(const Rule *rule, Arena *arena, Match *m) {
    for (int i = 0; i < rule->attrs.count; i++) {
        const AttrMatch *a = &rule->attrs.items[i];
        if (a->variable >= 0)
            m->variables[a->variable] = datum_of_attr(arena, a->desc, m->nodes[a->step]->attrs);
    }
    for (int i = 0; i < rule->attrs.count; i++) {
        const AttrMatch *a = &rule->attrs.items[i];
        if (a->variable < 0 && !datum_is_true(datum_equal(
                                   arena, datum_of_attr(arena, a->desc, m->nodes[a->step]->attrs),
                                   formula_evaluate(arena, &a->expected, m->variables))))
            return false;
    }
    return datum_is_true(formula_evaluate(arena, &rule->guard, m->variables));
}

static bool step_fits(const MatchStep *step, const Node *user, Value *v, Match *m) {
    if (step->binds)
        m->variables[step->variable] = (Datum){DATUM_VALUE, .value = v};
    else if (step->variable >= 0 && m->variables[step->variable].value != v)
        return false;
    switch (step->kind) {
    case TERM_NODE:
        return is_node(step, v);
    case TERM_NUMBER:
        return is_number(user, v, step->number);
    default:
        return step->kind == TERM_NAME || !v;
    }
}

static bool match_from(const Rule *rule, int index, Node *root, Match *m) {
    if (index == rule->steps.count)
        return conditions_hold(rule, root->graph->arena, m);
    const MatchStep *step = &rule->steps.items[index];
    const Node *user = index ? m->nodes[step->parent] : root;
    Value *v = index ? user->in[step->operand ^ m->swapped[step->parent]] : root->out[0];
    if (!step_fits(step, user, v, m))
        return false;
    Node *n = m->nodes[index] = step->kind == TERM_NODE ? v->def : NULL;
    m->swapped[index] = false;
    if (match_from(rule, index + 1, root, m))
        return true;
    m->swapped[index] = true;
    return n && n->desc->flags & OP_COMMUTATIVE && n->in_count == 2 &&
           match_from(rule, index + 1, root, m);
}

bool rule_match(const Rule *rule, Node *root, Match *match) {
    return root->op == rule->steps.items[0].op && match_from(rule, 0, root, match);
}
