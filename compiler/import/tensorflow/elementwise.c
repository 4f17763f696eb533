#include "compiler/import/tensorflow/tensorflow.h"

#include <math.h>

static void import_unary(Importer *im) {
    import_result(im, 0, lower_unary(im, (Opcode)im->argument, import_input(im, 0)));
}

static void import_rounding(Importer *im) {
    Value *x = import_input(im, 0);
    import_result(im, 0, lower_to_whole(im, (Opcode)im->argument, x, x->type.elem));
}

/* Defines the row of a unary operator by its formula in x. */
#define FORMULA(name, formula)                                                                     \
    static void import_##name(Importer *im) {                                                      \
        Value *x = import_input(im, 0);                                                            \
        import_result(im, 0, formula);                                                             \
    }
#define UNARY(op, x) lower_unary(im, OP_##op, x)
#define BINARY(op, a, b) lower_binary(im, OP_##op, a, b)
#define WITH(op, x, number) lower_with_number(im, OP_##op, x, number)
#define NUMBER(number) lower_scalar(im, x->type.elem, number)

FORMULA(relu, x->type.elem == ELEM_F32 ? UNARY(RELU, x) : BINARY(MAX, x, NUMBER(0)))
FORMULA(relu6, lower_clip(im, x, NUMBER(0), NUMBER(6)))
FORMULA(leaky_relu, lower_activation(im, OP_LEAKY_RELU, x, import_float(im, "alpha", 0.2f), 0))
FORMULA(elu, lower_activation(im, OP_ELU, x, 1, 0))
FORMULA(selu, WITH(MUL, lower_activation(im, OP_ELU, x, 1.67326324f, 0), 1.05070099))
FORMULA(softsign, BINARY(DIV, x, WITH(ADD, UNARY(ABS, x), 1)))
FORMULA(expm1, WITH(SUB, UNARY(EXP, x), 1))
FORMULA(log1p, UNARY(LOG, WITH(ADD, x, 1)))
FORMULA(square, BINARY(MUL, x, x))
FORMULA(reciprocal, BINARY(DIV, NUMBER(1), x))
FORMULA(rsqrt, BINARY(DIV, NUMBER(1), UNARY(SQRT, x)))
FORMULA(sinh, WITH(MUL, BINARY(SUB, UNARY(EXP, x), UNARY(EXP, UNARY(NEG, x))), 0.5))
FORMULA(cosh, WITH(MUL, BINARY(ADD, UNARY(EXP, x), UNARY(EXP, UNARY(NEG, x))), 0.5))
FORMULA(is_inf, BINARY(EQUAL, UNARY(ABS, x), NUMBER(INFINITY)))
FORMULA(is_finite, BINARY(LESS, UNARY(ABS, x), NUMBER(INFINITY)))
FORMULA(filled_like, lower_expand(im, NUMBER(im->argument), type_shape(&x->type)))
FORMULA(clip, lower_clip(im, x, import_input(im, 1), import_input(im, 2)))

/* Cancels the negation in erfc(-x * c), so that GELU has the form that simplify knows. */
static Value *negated(Importer *im, Value *x) {
    const Node *n = x->def;
    for (int side = 0; n->op == OP_MUL && side < 2; side++)
        if (n->in[side]->def->op == OP_NEG)
            return BINARY(MUL, n->in[side]->def->in[0], n->in[!side]);
    return UNARY(NEG, x);
}

FORMULA(erfc, WITH(ADD, UNARY(ERF, negated(im, x)), 1))

static void import_cast(Importer *im) {
    import_required_int(im, "DstT");
    import_result(im, 0, lower_cast(im, import_input(im, 0), tf_elem(im, "DstT", ELEM_F32)));
}

static Value *operands_joined(Importer *im, Opcode op) {
    Value *a = import_input(im, 0);
    return lower_binary(im, op, a, import_input(im, 1));
}

static void import_binary(Importer *im) {
    import_result(im, 0, operands_joined(im, (Opcode)im->argument));
}

static void import_swapped(Importer *im) {
    Value *a = import_input(im, 0);
    import_result(im, 0, lower_binary(im, (Opcode)im->argument, import_input(im, 1), a));
}

static void import_not_equal(Importer *im) {
    import_result(im, 0, UNARY(NOT, operands_joined(im, OP_EQUAL)));
}

static void import_squared_difference(Importer *im) {
    Value *gap = operands_joined(im, OP_SUB);
    import_result(im, 0, BINARY(MUL, gap, gap));
}

static void import_floor_div(Importer *im) {
    Value *a = import_input(im, 0), *b = import_input(im, 1);
    import_result(im, 0,
                  a->type.elem == ELEM_F32 ? UNARY(FLOOR, BINARY(DIV, a, b))
                                           : BINARY(DIV, BINARY(SUB, a, BINARY(MOD, a, b)), b));
}

/* Gives 0 wherever the second operand is 0. */
static void import_no_nan(Importer *im) {
    Value *x = import_input(im, 1), *zero = NUMBER(0), *is_zero = BINARY(EQUAL, x, zero);
    import_result(im, 0,
                  lower_select(im, is_zero, zero, operands_joined(im, (Opcode)im->argument)));
}

static void import_add_n(Importer *im) {
    Values terms = import_inputs(im);
    Value *sum = terms.items[0];
    for (int i = 1; i < terms.count; i++)
        sum = BINARY(ADD, sum, terms.items[i]);
    import_result(im, 0, sum);
}

static void import_bias_add(Importer *im) {
    Value *x = import_input(im, 0), *bias = import_input(im, 1);
    import_result(
        im, 0,
        BINARY(ADD, x, tf_channels_last(im) ? bias : lower_align(im, bias, 1, x->type.rank)));
}

/* In the first version, a vector of conditions picks along the first axis. */
static void import_select(Importer *im) {
    Value *condition = import_input(im, 0), *a = import_input(im, 1);
    if (im->argument == 1 && condition->type.rank == 1)
        condition = lower_align(im, condition, 0, a->type.rank);
    import_result(im, 0, lower_select(im, condition, a, import_input(im, 2)));
}

const ImportRow tf_elementwise_rows[] = {
    {"Abs", import_unary, OP_ABS},
    {"Acos", import_unary, OP_ACOS},
    {"Asin", import_unary, OP_ASIN},
    {"Atan", import_unary, OP_ATAN},
    {"Cos", import_unary, OP_COS},
    {"Erf", import_unary, OP_ERF},
    {"Exp", import_unary, OP_EXP},
    {"Invert", import_unary, OP_NOT},
    {"IsNan", import_unary, OP_IS_NAN},
    {"Log", import_unary, OP_LOG},
    {"LogicalNot", import_unary, OP_NOT},
    {"Neg", import_unary, OP_NEG},
    {"Rint", import_unary, OP_ROUND},
    {"Round", import_unary, OP_ROUND},
    {"Sigmoid", import_unary, OP_SIGMOID},
    {"Sign", import_unary, OP_SIGN},
    {"Sin", import_unary, OP_SIN},
    {"Softplus", import_unary, OP_SOFTPLUS},
    {"Sqrt", import_unary, OP_SQRT},
    {"Tan", import_unary, OP_TAN},
    {"Tanh", import_unary, OP_TANH},
    {"Ceil", import_rounding, OP_CEIL},
    {"Floor", import_rounding, OP_FLOOR},

    {"Cast", import_cast},
    {"ClipByValue", import_clip},
    {"Cosh", import_cosh},
    {"Elu", import_elu},
    {"Erfc", import_erfc},
    {"Expm1", import_expm1},
    {"Inv", import_reciprocal},
    {"IsFinite", import_is_finite},
    {"IsInf", import_is_inf},
    {"LeakyRelu", import_leaky_relu},
    {"Log1p", import_log1p},
    {"OnesLike", import_filled_like, 1},
    {"Reciprocal", import_reciprocal},
    {"Relu", import_relu},
    {"Relu6", import_relu6},
    {"Rsqrt", import_rsqrt},
    {"Selu", import_selu},
    {"Sinh", import_sinh},
    {"Softsign", import_softsign},
    {"Square", import_square},
    {"ZerosLike", import_filled_like, 0},

    {"Add", import_binary, OP_ADD},
    {"AddV2", import_binary, OP_ADD},
    {"BitwiseAnd", import_binary, OP_AND},
    {"BitwiseOr", import_binary, OP_OR},
    {"BitwiseXor", import_binary, OP_XOR},
    {"Div", import_binary, OP_DIV},
    {"Equal", import_binary, OP_EQUAL},
    {"FloorMod", import_binary, OP_MOD},
    {"Less", import_binary, OP_LESS},
    {"LessEqual", import_binary, OP_LESS_EQUAL},
    {"LogicalAnd", import_binary, OP_AND},
    {"LogicalOr", import_binary, OP_OR},
    {"Maximum", import_binary, OP_MAX},
    {"Minimum", import_binary, OP_MIN},
    {"Mod", import_binary, OP_REM},
    {"Mul", import_binary, OP_MUL},
    {"Pow", import_binary, OP_POW},
    {"RealDiv", import_binary, OP_DIV},
    {"Sub", import_binary, OP_SUB},
    {"TruncateMod", import_binary, OP_REM},
    {"Greater", import_swapped, OP_LESS},
    {"GreaterEqual", import_swapped, OP_LESS_EQUAL},

    {"AddN", import_add_n},
    {"BiasAdd", import_bias_add},
    {"BiasAddV1", import_bias_add},
    {"DivNoNan", import_no_nan, OP_DIV},
    {"FloorDiv", import_floor_div},
    {"MulNoNan", import_no_nan, OP_MUL},
    {"NotEqual", import_not_equal},
    {"Select", import_select, 1},
    {"SelectV2", import_select, 2},
    {"SquaredDifference", import_squared_difference},
    {0},
};
