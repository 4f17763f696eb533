/* The functions and operators of rule expressions. Each is a row of the table below, and one of
 * the table in docs/rules.md. */
#include "passes/rewrite/edit.h"
#include "passes/rules/formula.h"

#include <math.h>
#include <string.h>

#define FUNCTION(name) static Datum name(__attribute__((unused)) Arena *arena, const Datum *in)

static const Datum no_answer;

FUNCTION(same_type) {
    const Type *a = &in[0].value->type;
    return datum_bool(a->rank != RANK_UNKNOWN && type_equal(a, &in[1].value->type));
}

FUNCTION(same_shape) {
    const Type *a = &in[0].value->type;
    return datum_bool(a->rank != RANK_UNKNOWN && type_same_shape(a, &in[1].value->type));
}

FUNCTION(broadcasts_to) {
    const Type *a = &in[0].value->type, *b = &in[1].value->type;
    return datum_bool(a->rank != RANK_UNKNOWN && broadcasts_plainly(a, b));
}

FUNCTION(one_use) {
    return datum_bool(value_only_user(in[0].value) != NULL);
}

FUNCTION(present) {
    return datum_bool(in[0].value != NULL);
}

FUNCTION(is_const) {
    return datum_bool(value_constant(in[0].value) != NULL);
}

FUNCTION(scalar) {
    const Tensor *t = value_constant(in[0].value);
    if (!t || t->quant || !tensor_elements(t))
        return no_answer;
    size_t size = elem_size(t->elem);
    bool uniform = memcmp(t->data, (const char *)t->data + size, tensor_bytes(t) - size) == 0;
    return uniform ? datum_of_element(t, 0) : no_answer;
}

FUNCTION(is_scalar) {
    return datum_bool(scalar(arena, in).kind != DATUM_NO_ANSWER);
}

FUNCTION(is_f32) {
    return datum_bool(in[0].value->type.elem == ELEM_F32);
}

FUNCTION(is_quantized) {
    return datum_bool(in[0].value->type.quant != NULL);
}

FUNCTION(elem_of) {
    return (Datum){DATUM_TEXT, .text = elem_names[in[0].value->type.elem]};
}

FUNCTION(rank) {
    int count = in[0].value->type.rank;
    return count == RANK_UNKNOWN ? no_answer : datum_dim(dim_of(count));
}

FUNCTION(last_axis) {
    int count = in[0].value->type.rank;
    return count < 1 ? no_answer : datum_dim(dim_of(count - 1));
}

FUNCTION(shape_of) {
    const Type *t = &in[0].value->type;
    return t->rank == RANK_UNKNOWN ? no_answer : datum_of_dims(arena, type_shape(t));
}

FUNCTION(elements) {
    const Type *t = &in[0].value->type;
    return t->rank == RANK_UNKNOWN ? no_answer : datum_dim(type_elements(arena, t));
}

FUNCTION(length) {
    return datum_dim(dim_of(in[0].list.count));
}

FUNCTION(entry) {
    int64_t i, count = in[0].list.count;
    if (!datum_to_int(in[1], &i) || i < -count || i >= count)
        return no_answer;
    return in[0].list.items[i < 0 ? i + count : i];
}

FUNCTION(compose) {
    Datum *items = NEW_ARRAY(arena, Datum, in[1].list.count);
    for (int i = 0; i < in[1].list.count; i++)
        items[i] = entry(arena, (Datum[]){in[0], in[1].list.items[i]});
    return (Datum){DATUM_LIST, .list = {in[1].list.count, items}};
}

FUNCTION(is_identity) {
    int64_t axis;
    for (int i = 0; i < in[0].list.count; i++)
        if (!datum_to_int(in[0].list.items[i], &axis) || axis != i)
            return datum_bool(false);
    return datum_bool(true);
}

static bool both_dims(const Datum *in) {
    return in[0].kind == DATUM_DIM && in[1].kind == DATUM_DIM;
}

/* Exact on integers, and in double otherwise. */
#define ARITHMETIC(name, on_dims, on_reals)                                                        \
    FUNCTION(name) {                                                                               \
        double a, b;                                                                               \
        if (both_dims(in))                                                                         \
            return datum_dim(on_dims(arena, in[0].dim, in[1].dim));                                \
        return datum_to_real(in[0], &a) && datum_to_real(in[1], &b) ? datum_real(on_reals)         \
                                                                    : no_answer;                   \
    }

ARITHMETIC(add, dim_add, a + b)
ARITHMETIC(subtract, dim_sub, a - b)
ARITHMETIC(multiply, dim_mul, (a * b))
ARITHMETIC(minimum, dim_min, fmin(a, b))
ARITHMETIC(maximum, dim_max, fmax(a, b))

FUNCTION(negate) {
    return multiply(arena, (Datum[]){in[0], datum_dim(dim_of(-1))});
}

FUNCTION(divide) {
    double a, b;
    return datum_to_real(in[0], &a) && datum_to_real(in[1], &b) && b != 0 ? datum_real(a / b)
                                                                          : no_answer;
}

FUNCTION(square_root) {
    double a;
    return datum_to_real(in[0], &a) && a >= 0 ? datum_real(sqrt(a)) : no_answer;
}

static Datum opposite(Datum d) {
    return d.kind ? datum_bool(!d.truth) : d;
}

FUNCTION(logical_not) {
    return opposite(in[0]);
}

FUNCTION(equal) {
    return datum_equal(arena, in[0], in[1]);
}

FUNCTION(not_equal) {
    return opposite(equal(arena, in));
}

FUNCTION(less) {
    double a, b;
    if (datum_to_real(in[0], &a) && datum_to_real(in[1], &b) && !isnan(a) && !isnan(b))
        return datum_bool(both_dims(in) ? in[0].dim.value < in[1].dim.value
                                        : a < b && !datum_is_true(equal(arena, in)));
    if (!both_dims(in))
        return no_answer;
    Dim gap = dim_sub(arena, in[1].dim, in[0].dim);
    return dim_low(gap) > 0 || dim_high(gap) <= 0 ? datum_bool(dim_low(gap) > 0) : no_answer;
}

FUNCTION(greater) {
    return less(arena, (Datum[]){in[1], in[0]});
}

FUNCTION(at_most) {
    return opposite(greater(arena, in));
}

FUNCTION(at_least) {
    return opposite(less(arena, in));
}

/* These two are reached only if their first argument does not decide. */
FUNCTION(logical_and) {
    return datum_bool(in[0].truth && in[1].truth);
}

FUNCTION(logical_or) {
    return datum_bool(in[0].truth || in[1].truth);
}

static const RuleFunction functions[] = {
    {"same_type", DATUM_BOOL, {DATUM_VALUE, DATUM_VALUE}, same_type},
    {"same_shape", DATUM_BOOL, {DATUM_VALUE, DATUM_VALUE}, same_shape},
    {"broadcasts_to", DATUM_BOOL, {DATUM_VALUE, DATUM_VALUE}, broadcasts_to},
    {"one_use", DATUM_BOOL, {DATUM_VALUE}, one_use},
    {"present", DATUM_BOOL, {DATUM_VALUE}, present, .takes_omitted = true},
    {"is_const", DATUM_BOOL, {DATUM_VALUE}, is_const, .takes_omitted = true},
    {"is_scalar", DATUM_BOOL, {DATUM_VALUE}, is_scalar, .takes_omitted = true},
    {"scalar", DATUM_NUMBER, {DATUM_VALUE}, scalar},
    {"is_f32", DATUM_BOOL, {DATUM_VALUE}, is_f32},
    {"is_quantized", DATUM_BOOL, {DATUM_VALUE}, is_quantized},
    {"elem_of", DATUM_TEXT, {DATUM_VALUE}, elem_of},
    {"rank", DATUM_DIM, {DATUM_VALUE}, rank},
    {"last_axis", DATUM_DIM, {DATUM_VALUE}, last_axis},
    {"shape_of", DATUM_LIST, {DATUM_VALUE}, shape_of},
    {"elements", DATUM_DIM, {DATUM_VALUE}, elements},
    {"length", DATUM_DIM, {DATUM_LIST}, length},
    {"[]", DATUM_NUMBER, {DATUM_LIST, DATUM_NUMBER}, entry},
    {"compose", DATUM_LIST, {DATUM_LIST, DATUM_LIST}, compose},
    {"is_identity", DATUM_BOOL, {DATUM_LIST}, is_identity},
    {"+", DATUM_NUMBER, {DATUM_NUMBER, DATUM_NUMBER}, add},
    {"-", DATUM_NUMBER, {DATUM_NUMBER, DATUM_NUMBER}, subtract},
    {"-", DATUM_NUMBER, {DATUM_NUMBER}, negate},
    {"*", DATUM_NUMBER, {DATUM_NUMBER, DATUM_NUMBER}, multiply},
    {"/", DATUM_REAL, {DATUM_NUMBER, DATUM_NUMBER}, divide},
    {"min", DATUM_NUMBER, {DATUM_NUMBER, DATUM_NUMBER}, minimum},
    {"max", DATUM_NUMBER, {DATUM_NUMBER, DATUM_NUMBER}, maximum},
    {"sqrt", DATUM_REAL, {DATUM_NUMBER}, square_root},
    {"==", DATUM_BOOL, {DATUM_ANY, DATUM_ANY}, equal, .takes_omitted = true},
    {"!=", DATUM_BOOL, {DATUM_ANY, DATUM_ANY}, not_equal, .takes_omitted = true},
    {"<", DATUM_BOOL, {DATUM_NUMBER, DATUM_NUMBER}, less},
    {"<=", DATUM_BOOL, {DATUM_NUMBER, DATUM_NUMBER}, at_most},
    {">", DATUM_BOOL, {DATUM_NUMBER, DATUM_NUMBER}, greater},
    {">=", DATUM_BOOL, {DATUM_NUMBER, DATUM_NUMBER}, at_least},
    {"not", DATUM_BOOL, {DATUM_BOOL}, logical_not},
    {"and", DATUM_BOOL, {DATUM_BOOL, DATUM_BOOL}, logical_and},
    {"or", DATUM_BOOL, {DATUM_BOOL, DATUM_BOOL}, logical_or},
};

const RuleFunction *rule_function_find(const char *name, int parameter_count) {
    for (const RuleFunction *f = functions; f < functions + COUNT(functions); f++)
        if (strcmp(f->name, name) == 0 &&
            (parameter_count < 0 || parameter_count == (f->parameters[1] ? 2 : 1)))
            return f;
    return NULL;
}

static Datum evaluate_call(Arena *arena, const Formula *f, const Datum *variables) {
    const RuleFunction *function = f->function;
    Datum in[2] = {0};
    for (int i = 0; i < f->count; i++) {
        in[i] = formula_evaluate(arena, &f->items[i], variables);
        if (!in[i].kind || (in[i].kind == DATUM_VALUE && !in[i].value && !function->takes_omitted))
            return no_answer;
        if ((function->apply == logical_and && !in[i].truth) ||
            (function->apply == logical_or && in[i].truth))
            return in[i];
    }
    return function->apply(arena, in);
}

Datum formula_evaluate(Arena *arena, const Formula *f, const Datum *variables) {
    if (f->kind == FORMULA_CALL)
        return evaluate_call(arena, f, variables);
    if (f->kind != FORMULA_LIST)
        return f->kind == FORMULA_CONSTANT ? f->constant : variables[f->variable];
    Datum *items = NEW_ARRAY(arena, Datum, f->count);
    for (int i = 0; i < f->count; i++)
        items[i] = formula_evaluate(arena, &f->items[i], variables);
    return (Datum){DATUM_LIST, .list = {f->count, items}};
}
