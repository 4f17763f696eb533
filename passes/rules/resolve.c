/* Resolves the names in a rule and checks its types, so that applying it meets no surprises. */
#include "ir/spelling.h"
#include "passes/rules/set.h"

#include <string.h>

typedef struct {
    const char *name;
    DatumKind kind;
    bool used;
} Variable;

/* An attribute of the pattern, whose expression may use variables from anywhere in it. */
typedef struct {
    AttrMatch match;
    const Expr *value;
} WrittenAttr;

typedef struct {
    Syntax *s;
    Rule *rule;
    LIST(Variable) variables;
    LIST(WrittenAttr) attrs;
    int commutative_count, template_count;
} Resolver;

#define FAIL(r, e, ...) syntax_error((r)->s, (e)->at, __VA_ARGS__)

static const char *kind_text(DatumKind kind) {
    return kind & DATUM_VALUE    ? "a value of the graph"
           : kind & DATUM_BOOL   ? "true or false"
           : kind & DATUM_NUMBER ? "a number"
           : kind & DATUM_TEXT   ? "a string or a choice"
           : kind & DATUM_LIST   ? "a list"
                                 : "a tensor attribute";
}

static DatumKind comparable_with(DatumKind kind) {
    return kind & DATUM_NUMBER ? DATUM_NUMBER : kind;
}

static int find_variable(const Resolver *r, const char *name) {
    int i = r->variables.count - 1;
    while (i >= 0 && strcmp(r->variables.items[i].name, name) != 0)
        i--;
    return i;
}

static int add_variable(Resolver *r, const Expr *name, DatumKind kind) {
    if (r->variables.count == RULE_MAX_VARIABLES)
        FAIL(r, name, "a rule can have at most %d variables", RULE_MAX_VARIABLES);
    else
        LIST_PUSH(r->s->arena, &r->variables, (Variable){name->text, kind});
    return r->variables.count - 1;
}

static Formula constant(Datum d) {
    return (Formula){FORMULA_CONSTANT, d.kind, d};
}

static Datum number_datum(const Expr *e) {
    int64_t whole;
    return integer_from_text(e->text, &whole) ? datum_dim(dim_of(whole))
                                              : datum_real(double_from_text(e->text, NULL));
}

static bool is_truth(const Expr *e) {
    return expr_is(e, EXPR_NAME, "true") || expr_is(e, EXPR_NAME, "false");
}

static bool resolve_formula(Resolver *r, const Expr *e, DatumKind wanted, Formula *out);

static bool resolve_variable(Resolver *r, const Expr *e, Formula *out) {
    int i = find_variable(r, e->text);
    if (i < 0)
        return FAIL(r, e, "'%s' is not a variable of the pattern", e->text);
    r->variables.items[i].used = true;
    *out = (Formula){FORMULA_VARIABLE, r->variables.items[i].kind, .variable = i};
    return true;
}

static bool resolve_items(Resolver *r, const Expr *e, Formula *out) {
    Formula *items = NEW_ARRAY(r->s->arena, Formula, e->items.count);
    out->count = e->items.count;
    out->items = items;
    for (int i = 0; i < out->count; i++) {
        DatumKind wanted = out->function ? out->function->parameters[i] : DATUM_NUMBER;
        if (i && wanted == DATUM_ANY)
            wanted = comparable_with(items[0].gives);
        if (!resolve_formula(r, e->items.items[i], wanted, &items[i]))
            return false;
    }
    return true;
}

static bool resolve_call(Resolver *r, const Expr *e, Formula *out) {
    const RuleFunction *function = rule_function_find(e->text, e->items.count);
    if (!function)
        return rule_function_find(e->text, -1)
                   ? FAIL(r, e, "%s does not take %d arguments", e->text, e->items.count)
                   : FAIL(r, e, "unknown function '%s'", e->text);
    *out = (Formula){FORMULA_CALL, function->result, .function = function};
    return resolve_items(r, e, out);
}

static bool resolve_formula(Resolver *r, const Expr *e, DatumKind wanted, Formula *out) {
    *out = (Formula){FORMULA_LIST, DATUM_LIST};
    if (e->kind == EXPR_NUMBER)
        *out = constant(number_datum(e));
    else if (e->kind == EXPR_STRING)
        *out = constant((Datum){DATUM_TEXT, .text = e->text});
    else if (is_truth(e))
        *out = constant(datum_bool(expr_is(e, EXPR_NAME, "true")));
    else if (e->kind == EXPR_NAME   ? !resolve_variable(r, e, out)
             : e->kind == EXPR_CALL ? !resolve_call(r, e, out)
                                    : !resolve_items(r, e, out))
        return false;
    return (out->gives & wanted) ||
           FAIL(r, e, "expected %s, but this is %s", kind_text(wanted), kind_text(out->gives));
}

static bool is_choice(const AttrDesc *desc, const Expr *e) {
    return desc->choices && e->kind != EXPR_CALL && attr_choice(desc->choices, e->text) >= 0;
}

static bool resolve_attr_value(Resolver *r, const AttrDesc *desc, const Expr *e, Formula *out) {
    *out = constant((Datum){DATUM_TEXT, .text = e->text});
    if (is_choice(desc, e))
        return true;
    if (desc->choices &&
        (e->kind == EXPR_STRING || (e->kind == EXPR_NAME && find_variable(r, e->text) < 0)))
        return FAIL(r, e, "'%s' is not a choice of %s, nor a variable", e->text, desc->name);
    return resolve_formula(r, e, attr_takes(desc), out);
}

static const OpDesc *resolve_operator(Resolver *r, const Term *t, Opcode *op) {
    *op = op_find(t->head->text);
    const OpDesc *desc = *op == OP_COUNT ? NULL : op_desc(*op);
    int count = t->operands.count;
    if (!desc)
        FAIL(r, t->head, "unknown operator '%s'", t->head->text);
    else if (!desc->outputs || *op == OP_INPUT)
        FAIL(r, t->head, "a rule cannot use %s nodes", desc->name);
    else if (count < desc->inputs - desc->optional_inputs ||
             (count > desc->inputs && !(desc->flags & OP_VARIADIC)))
        FAIL(r, t->head, "%s does not take %d operands", desc->name, count);
    return r->s->failed ? NULL : desc;
}

/* Sets the attribute's bit in `mentioned`. */
static const AttrDesc *resolve_attr(Resolver *r, const OpDesc *op, const Expr *name,
                                    uint64_t *mentioned) {
    const AttrDesc *desc = attr_find(op->attrs, name->text);
    if (!desc)
        FAIL(r, name, "%s has no attribute '%s'", op->name, name->text);
    else if (*mentioned >> (desc - op->attrs) & 1)
        FAIL(r, name, "'%s' is given twice", name->text);
    else
        *mentioned |= (uint64_t)1 << (desc - op->attrs);
    return r->s->failed ? NULL : desc;
}

static bool add_pattern_attrs(Resolver *r, const Term *t, MatchStep *step) {
    for (int i = 0; i < t->attrs.count; i++) {
        const Expr *e = t->attrs.items[i].value;
        const AttrDesc *desc =
            resolve_attr(r, op_desc(step->op), t->attrs.items[i].name, &step->mentioned);
        if (!desc)
            return false;
        if (expr_is(e, EXPR_NAME, "_"))
            continue;
        bool captures = e->kind == EXPR_NAME && !is_truth(e) && !is_choice(desc, e) &&
                        find_variable(r, e->text) < 0;
        int variable = captures ? add_variable(r, e, attr_gives(desc)) : -1;
        LIST_PUSH(r->s->arena, &r->attrs, (WrittenAttr){{r->rule->steps.count, desc, variable}, e});
    }
    return true;
}

static bool name_step(Resolver *r, const Expr *name, MatchStep *step) {
    if (!name || expr_is(name, EXPR_NAME, "_"))
        return true;
    step->variable = find_variable(r, name->text);
    step->binds = step->variable < 0;
    if (step->binds)
        step->variable = add_variable(r, name, DATUM_VALUE);
    return r->variables.items[step->variable].kind == DATUM_VALUE ||
           FAIL(r, name, "'%s' already names an attribute", name->text);
}

static bool add_pattern(Resolver *r, const Term *t, int parent, int operand) {
    int index = r->rule->steps.count;
    MatchStep step = {t->kind, parent, operand, .variable = -1, .operand_count = t->operands.count};
    if (t->kind == TERM_COMPUTED)
        return FAIL(r, t->head, "a pattern cannot compute a constant; test scalar() in a guard");
    if (!name_step(r, t->kind == TERM_NAME ? t->head : t->label, &step))
        return false;
    if (t->kind == TERM_NUMBER)
        step.number = number_datum(t->head);
    if (t->kind == TERM_NODE) {
        if (!resolve_operator(r, t, &step.op) || !add_pattern_attrs(r, t, &step))
            return false;
        r->commutative_count += (op_desc(step.op)->flags & OP_COMMUTATIVE) != 0;
    }
    if (index == RULE_MAX_TERMS || r->commutative_count > RULE_MAX_COMMUTATIVE)
        return FAIL(r, t->head, "a pattern can have at most %d terms, %d of them commutative",
                    RULE_MAX_TERMS, RULE_MAX_COMMUTATIVE);
    LIST_PUSH(r->s->arena, &r->rule->steps, step);
    for (int i = 0; i < t->operands.count; i++)
        if (!add_pattern(r, t->operands.items[i], index, i))
            return false;
    return !r->s->failed;
}

static bool resolve_pattern_attrs(Resolver *r) {
    for (int i = 0; i < r->attrs.count; i++) {
        AttrMatch match = r->attrs.items[i].match;
        if (match.variable < 0 &&
            !resolve_attr_value(r, match.desc, r->attrs.items[i].value, &match.expected))
            return false;
        LIST_PUSH(r->s->arena, &r->rule->attrs, match);
    }
    return true;
}

/* A misspelt choice would otherwise be a variable, and match anything. */
static bool check_choices(Resolver *r) {
    for (int i = 0; i < r->attrs.count; i++) {
        const WrittenAttr *a = &r->attrs.items[i];
        if (a->match.variable >= 0 && a->match.desc->choices &&
            !r->variables.items[a->match.variable].used)
            return FAIL(r, a->value,
                        "'%s' is not a choice of %s, and is never used as a variable; _ matches "
                        "any choice",
                        a->value->text, a->match.desc->name);
    }
    return true;
}

static bool resolve_template(Resolver *r, const Term *t, Template *out);

static bool resolve_new_node(Resolver *r, const Term *t, Template *out) {
    const OpDesc *op = resolve_operator(r, t, &out->op);
    if (!op)
        return false;
    out->operand_count = t->operands.count;
    out->operands = NEW_ARRAY(r->s->arena, Template, t->operands.count);
    for (int i = 0; i < t->operands.count; i++)
        if (!resolve_template(r, t->operands.items[i], &out->operands[i]))
            return false;
    uint64_t mentioned = 0;
    for (int i = 0; i < t->attrs.count; i++) {
        AttrSetting a = {resolve_attr(r, op, t->attrs.items[i].name, &mentioned)};
        if (!a.desc || !resolve_attr_value(r, a.desc, t->attrs.items[i].value, &a.value))
            return false;
        LIST_PUSH(r->s->arena, &out->attrs, a);
    }
    return true;
}

static bool resolve_template(Resolver *r, const Term *t, Template *out) {
    out->kind = t->kind == TERM_NUMBER ? TERM_COMPUTED : t->kind;
    if (++r->template_count > RULE_MAX_TERMS)
        return FAIL(r, t->head, "a replacement can have at most %d terms", RULE_MAX_TERMS);
    if (t->label)
        return FAIL(r, t->label, "only a pattern can name values");
    if (t->kind == TERM_NODE || t->kind == TERM_NONE)
        return t->kind == TERM_NONE || resolve_new_node(r, t, out);
    if (!resolve_formula(r, t->head, t->kind == TERM_NAME ? DATUM_VALUE : DATUM_NUMBER,
                         &out->formula))
        return false;
    return t->kind != TERM_NAME || out->formula.variable != r->rule->steps.items[0].variable ||
           FAIL(r, t->head, "the replacement cannot use '%s', which it replaces", t->head->text);
}

bool rule_resolve(Syntax *s, const RuleSyntax *written, Rule *out) {
    *out = (Rule){written->name->text, syntax_place(s, written->name->at),
                  .guard = constant(datum_bool(true))};
    Resolver r = {s, out};
    if (written->replacement->kind == TERM_NONE)
        return FAIL(&r, written->replacement->head, "only an operand can be none");
    return add_pattern(&r, written->pattern, -1, 0) && resolve_pattern_attrs(&r) &&
           (!written->guard || resolve_formula(&r, written->guard, DATUM_BOOL, &out->guard)) &&
           resolve_template(&r, written->replacement, &out->replacement) && check_choices(&r);
}
