/* Applies rules until none fits. */
#include "ir/build.h"
#include "ir/journal.h"
#include "ir/spelling.h"
#include "passes/rules/set.h"

/* Rules that end need far fewer rewrites than this, and those that loop get here quickly. */
enum { SPARE_REWRITES = 1000, REWRITES_PER_NODE = 32, RECENT_REWRITES = 64 };

typedef struct {
    Graph *g;
    const RuleSet *rules;
    Match match;
    int rewrites, budget;
    int *last_used; /* for each rule, the number of its latest rewrite */
} Rewriter;

/* NULL if the element type cannot hold the number. */
static Value *build_number(Graph *g, Elem elem, Datum number) {
    double real;
    int64_t whole;
    if (elem == ELEM_F32)
        return datum_to_real(number, &real) ? build_scalar(g, elem, real) : NULL;
    if (!datum_to_int(number, &whole))
        return NULL;
    Tensor t = tensor_create(g->arena, elem, 0, NULL);
    tensor_set_int(&t, 0, whole);
    return tensor_get_int(&t, 0) == whole ? build_const(g, t) : NULL;
}

/* That of the first operand built so far, passing over a condition such as that of select. */
static Elem elem_beside(Value *const *in, int count, Elem otherwise) {
    for (int i = 0; i < count; i++)
        if (in[i] && in[i]->type.elem != ELEM_BOOL)
            return type_real(in[i]->type).elem;
    return otherwise;
}

static bool instantiate(Rewriter *r, const Template *t, Elem elem, Value **out);

static Value *instantiate_node(Rewriter *r, const Template *t, Elem elem) {
    Arena *arena = r->g->arena;
    void *attrs = arena_alloc(arena, op_desc(t->op)->attrs_size, 1);
    for (int i = 0; i < t->attrs.count; i++) {
        const AttrSetting *a = &t->attrs.items[i];
        if (!datum_to_attr(arena, formula_evaluate(arena, &a->value, r->match.variables), a->desc,
                           attrs))
            return NULL;
    }
    /* Numbers come last, to take the element type of the others. */
    Value **in = NEW_ARRAY(arena, Value *, t->operand_count);
    for (int numbers = 0; numbers <= 1; numbers++)
        for (int i = 0; i < t->operand_count; i++)
            if ((t->operands[i].kind == TERM_COMPUTED) == numbers &&
                !instantiate(r, &t->operands[i], elem_beside(in, t->operand_count, elem), &in[i]))
                return NULL;
    return build(r->g, t->op, attrs, t->operand_count, in);
}

/* False if a formula has no answer or the graph has failed. Numbers get the type `elem`. */
static bool instantiate(Rewriter *r, const Template *t, Elem elem, Value **out) {
    Graph *g = r->g;
    if (t->kind == TERM_NODE)
        *out = instantiate_node(r, t, elem);
    else if (t->kind == TERM_COMPUTED)
        *out = build_number(g, elem, formula_evaluate(g->arena, &t->formula, r->match.variables));
    else
        *out = t->kind == TERM_NAME ? r->match.variables[t->formula.variable].value : NULL;
    return *out || t->kind == TERM_NAME || t->kind == TERM_NONE;
}

/* Builds just before `root`. NULL if the rule does not apply after all, or the graph has failed. */
static Value *build_replacement(Rewriter *r, const Rule *rule, Node *root) {
    Graph *g = r->g;
    Diag *diag = g->diag, quiet = {0};
    Value *v = NULL;
    graph_build_before(g, NULL);
    g->cursor = root;
    g->diag = &quiet;
    bool built = instantiate(r, &rule->replacement, type_real(root->out[0]->type).elem, &v);
    g->diag = diag;
    if (g->failed)
        diag_file_error(diag, rule->place, "rule '%s' cannot replace %s: %s", rule->name,
                        node_label(root), quiet.last_error);
    return built && v && type_equal(&v->type, &root->out[0]->type) ? v : NULL;
}

/* Operands before their users, which is the order in which the model had them. */
static void take_sources(Node *n, const Rule *rule, const Match *m) {
    for (int i = rule->steps.count - 1; i >= 0; i--)
        if (m->nodes[i])
            node_add_sources(n, m->nodes[i]);
}

static bool is_new(const Node *n, int first_new_id) {
    return n && n->id >= first_new_id;
}

/* Returns the node to look at next, or NULL if nothing was rewritten. */
static Node *rewrite(Rewriter *r, const Rule *rule, Node *root) {
    int first_new_id = r->g->node_ids;
    graph_because(r->g, arena_printf(r->g->arena, "rewritten by the rule %s", rule->name));
    Value *old = root->out[0], *v = build_replacement(r, rule, root);
    if (!v) {
        while (is_new(root->previous, first_new_id))
            node_erase(root->previous);
        return NULL;
    }
    Node *next = root->next;
    for (Node *n = root->previous; is_new(n, first_new_id); n = n->previous) {
        take_sources(n, rule, &r->match);
        next = n;
    }
    if (is_new(v->def, first_new_id)) {
        v->range = old->range;
        v->chosen = old->chosen;
    } else if (v->def->in_count) {
        take_sources(v->def, rule, &r->match);
    }
    value_replace_uses(old, v);
    node_erase_if_dead(root);
    return next;
}

static void report_loop(const Rewriter *r) {
    Arena *arena = r->g->arena;
    Strings names = {0};
    for (int i = 0; i < r->rules->count; i++)
        if (r->last_used[i] > r->rewrites - RECENT_REWRITES)
            LIST_PUSH(arena, &names,
                      arena_printf(arena, "'%s' (%s)", r->rules->items[i].name,
                                   r->rules->items[i].place));
    diag_error(r->g->diag, "the rules loop: still rewriting after %d steps, with %s", r->rewrites,
               joined_text(arena, names, ", "));
    diag_note(r->g->diag, "add a guard, so that no rule matches what these produce");
}

/* Returns the node to look at next. */
static Node *visit(Rewriter *r, Node *n) {
    for (int i = 0; n->out_count && n->out[0]->uses && i < r->rules->count && !r->g->failed; i++) {
        const Rule *rule = &r->rules->items[i];
        Node *next = rule_match(rule, n, &r->match) ? rewrite(r, rule, n) : NULL;
        if (next) {
            r->last_used[i] = ++r->rewrites;
            return next;
        }
    }
    return n->next;
}

/* A sweep steps back over the nodes it makes and reaches their users later, so a further one is
 * needed only where a value has lost a use. */
bool rules_apply(Graph *g, const RuleSet *rules, int *rewrites) {
    Rewriter r = {g, rules, .budget = SPARE_REWRITES};
    r.last_used = NEW_ARRAY(g->arena, int, rules->count);
    FOR_EACH_NODE (n, g)
        r.budget += REWRITES_PER_NODE;
    for (int before = -1; before != r.rewrites;) {
        before = r.rewrites;
        for (Node *n = g->first; n && !g->failed && r.rewrites < r.budget;)
            n = visit(&r, n);
    }
    graph_build_before(g, NULL);
    if (rewrites)
        *rewrites += r.rewrites;
    if (r.rewrites == r.budget)
        report_loop(&r);
    return !g->failed && r.rewrites < r.budget;
}
