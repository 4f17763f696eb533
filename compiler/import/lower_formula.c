/* Functions that have no operator of their own. The forms are chosen not to cancel near 0. */
#include "compiler/import/lower.h"

#include <math.h>

static Value *square_of(Importer *im, Value *x) {
    return lower_binary(im, OP_MUL, x, x);
}

static Value *reciprocal_of(Importer *im, Value *x) {
    return lower_binary(im, OP_DIV, lower_scalar(im, x->type.elem, 1), x);
}

static Value *reciprocal_root(Importer *im, Value *x) {
    return reciprocal_of(im, lower_unary(im, OP_SQRT, x));
}

static Value *softsign(Importer *im, Value *x) {
    return lower_binary(im, OP_DIV, x,
                        lower_with_number(im, OP_ADD, lower_unary(im, OP_ABS, x), 1));
}

static Value *is_infinite(Importer *im, Value *x) {
    return lower_with_number(im, OP_EQUAL, lower_unary(im, OP_ABS, x), INFINITY);
}

static Value *is_finite(Importer *im, Value *x) {
    return lower_with_number(im, OP_LESS, lower_unary(im, OP_ABS, x), INFINITY);
}

static Value *cosh_of(Importer *im, Value *x) {
    Value *e = lower_unary(im, OP_EXP, x);
    return lower_with_number(im, OP_MUL, lower_binary(im, OP_ADD, e, reciprocal_of(im, e)), 0.5);
}

static Value *hyperbolic_sine(Importer *im, Value *x) {
    Value *slope = lower_unary(im, OP_TANH, x);
    return lower_binary(im, OP_MUL, slope, cosh_of(im, x));
}

static Value *exp_minus_one(Importer *im, Value *x) {
    Value *slope = lower_unary(im, OP_TANH, lower_with_number(im, OP_MUL, x, 0.5));
    Value *sum = lower_with_number(im, OP_ADD, lower_unary(im, OP_EXP, x), 1);
    return lower_binary(im, OP_MUL, slope, sum);
}

/* log(u) + (x - (u - 1)) / u with u = 1 + x: the second term is what rounding u lost. */
static Value *log1p_of(Importer *im, Value *x) {
    Value *u = lower_with_number(im, OP_ADD, x, 1), *rough = lower_unary(im, OP_LOG, u);
    Value *lost = lower_binary(im, OP_SUB, x, lower_with_number(im, OP_SUB, u, 1));
    Value *exact = lower_binary(im, OP_ADD, rough, lower_binary(im, OP_DIV, lost, u));
    return lower_select(im, lower_with_number(im, OP_LESS, lower_unary(im, OP_ABS, x), 1), exact,
                        rough);
}

static Value *inverse_tanh(Importer *im, Value *x) {
    Value *up = log1p_of(im, x), *down = log1p_of(im, lower_unary(im, OP_NEG, x));
    return lower_with_number(im, OP_MUL, lower_binary(im, OP_SUB, up, down), 0.5);
}

static Value *root_of_sum(Importer *im, Value *x, double addend) {
    return lower_unary(im, OP_SQRT, lower_with_number(im, OP_ADD, x, addend));
}

static Value *inverse_cosh(Importer *im, Value *x) {
    Value *below = root_of_sum(im, x, -1);
    Value *root = lower_binary(im, OP_MUL, below, root_of_sum(im, x, 1));
    return log1p_of(im, lower_binary(im, OP_ADD, lower_with_number(im, OP_SUB, x, 1), root));
}

/* log1p(a + a * a / (1 + sqrt(1 + a * a))) for a = |x|, with the quotient divided through by a. */
static Value *inverse_sinh(Importer *im, Value *x) {
    Value *size = lower_unary(im, OP_ABS, x), *r = reciprocal_of(im, size);
    Value *root = root_of_sum(im, lower_binary(im, OP_MUL, r, r), 1);
    Value *part = lower_binary(im, OP_DIV, size, lower_binary(im, OP_ADD, r, root));
    Value *y = log1p_of(im, lower_binary(im, OP_ADD, size, part));
    return lower_binary(im, OP_MUL, y, lower_unary(im, OP_SIGN, x));
}

Value *lower_formula(Importer *im, Formula formula, Value *x) {
    static Value *(*const formulas[])(Importer *, Value *) = {
        [FORMULA_COSH] = cosh_of,        [FORMULA_SINH] = hyperbolic_sine,
        [FORMULA_EXPM1] = exp_minus_one, [FORMULA_LOG1P] = log1p_of,
        [FORMULA_ATANH] = inverse_tanh,  [FORMULA_ACOSH] = inverse_cosh,
        [FORMULA_ASINH] = inverse_sinh,  [FORMULA_RECIPROCAL] = reciprocal_of,
        [FORMULA_SQUARE] = square_of,    [FORMULA_RSQRT] = reciprocal_root,
        [FORMULA_SOFTSIGN] = softsign,   [FORMULA_IS_INF] = is_infinite,
        [FORMULA_IS_FINITE] = is_finite,
    };
    return formulas[formula](im, x);
}
