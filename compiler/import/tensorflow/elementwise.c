#include "compiler/import/tensorflow/tensorflow.h"

static void import_relu6(Importer *im) {
    Value *x = import_input(im, 0);
    Elem elem = x->type.elem;
    import_result(im, 0, lower_clip(im, x, lower_scalar(im, elem, 0), lower_scalar(im, elem, 6)));
}

/* Where the bounds cross, the lower one counts. */
static void import_clip(Importer *im) {
    Value *low = import_input(im, 1), *high = lower_binary(im, OP_MAX, low, import_input(im, 2));
    import_result(im, 0, lower_clip(im, import_input(im, 0), low, high));
}

static void import_leaky_relu(Importer *im) {
    float alpha = import_float(im, "alpha", 0.2f);
    import_result(im, 0, lower_activation(im, OP_LEAKY_RELU, import_input(im, 0), alpha, 0));
}

static void import_elu(Importer *im) {
    import_result(im, 0, lower_activation(im, OP_ELU, import_input(im, 0), 1, 0));
}

static void import_selu(Importer *im) {
    Value *y = lower_activation(im, OP_ELU, import_input(im, 0), 1.67326324f, 0);
    import_result(im, 0, lower_with_number(im, OP_MUL, y, 1.05070099));
}

static void import_filled_like(Importer *im) {
    const Type *t = &import_input(im, 0)->type;
    import_result(im, 0, lower_filled(im, t->elem, im->argument, type_shape(t)));
}

/* Cancels the negation in erfc(-x * c), so that GELU has the form that simplify knows. */
static Value *negated(Importer *im, Value *x) {
    const Node *n = x->def;
    for (int side = 0; n->op == OP_MUL && side < 2; side++)
        if (n->in[side]->def->op == OP_NEG)
            return lower_binary(im, OP_MUL, n->in[side]->def->in[0], n->in[!side]);
    return lower_unary(im, OP_NEG, x);
}

static void import_erfc(Importer *im) {
    Value *y = lower_unary(im, OP_ERF, negated(im, import_input(im, 0)));
    import_result(im, 0, lower_with_number(im, OP_ADD, y, 1));
}

static Value *of_operands(Importer *im, Opcode op) {
    return lower_binary(im, op, import_input(im, 0), import_input(im, 1));
}

static void import_not_equal(Importer *im) {
    import_result(im, 0, lower_unary(im, OP_NOT, of_operands(im, OP_EQUAL)));
}

static void import_squared_difference(Importer *im) {
    import_result(im, 0, lower_formula(im, FORMULA_SQUARE, of_operands(im, OP_SUB)));
}

static void import_floor_div(Importer *im) {
    Value *a = import_input(im, 0), *b = import_input(im, 1);
    bool real = a->type.elem == ELEM_F32;
    Value *multiple = real ? a : lower_binary(im, OP_SUB, a, of_operands(im, OP_MOD));
    Value *y = lower_binary(im, OP_DIV, multiple, b);
    import_result(im, 0, real ? lower_unary(im, OP_FLOOR, y) : y);
}

/* Gives 0 wherever the second operand is 0. */
static void import_no_nan(Importer *im) {
    Value *b = import_input(im, 1), *zero = lower_scalar(im, b->type.elem, 0);
    Value *is_zero = lower_binary(im, OP_EQUAL, b, zero);
    import_result(im, 0, lower_select(im, is_zero, zero, of_operands(im, im->argument)));
}

static void import_cast(Importer *im) {
    import_result(im, 0, lower_cast_like_stored(im, import_input(im, 0), tf_type(im, "DstT")));
}

static void import_bias_add(Importer *im) {
    Value *x = import_input(im, 0), *bias = import_input(im, 1);
    import_result(
        im, 0,
        lower_binary(im, OP_ADD, x,
                     tf_channels_last(im) ? bias : lower_align(im, bias, 1, x->type.rank)));
}

/* In the first version, a vector of conditions picks along the first axis. */
static void import_select(Importer *im) {
    Value *condition = import_input(im, 0), *a = import_input(im, 1);
    if (im->argument == 1 && condition->type.rank == 1)
        condition = lower_align(im, condition, 0, a->type.rank);
    import_result(im, 0, lower_select(im, condition, a, import_input(im, 2)));
}

const ImportRow tf_elementwise_rows[] = {
    {"Abs", row_unary, OP_ABS},
    {"Acos", row_unary, OP_ACOS},
    {"Add", row_binary, OP_ADD},
    {"AddN", row_variadic, OP_ADD},
    {"AddV2", row_binary, OP_ADD},
    {"Asin", row_unary, OP_ASIN},
    {"Atan", row_unary, OP_ATAN},
    {"BiasAdd", import_bias_add},
    {"BiasAddV1", import_bias_add},
    {"BitwiseAnd", row_binary, OP_AND},
    {"BitwiseOr", row_binary, OP_OR},
    {"BitwiseXor", row_binary, OP_XOR},
    {"Cast", import_cast},
    {"Ceil", row_whole, OP_CEIL},
    {"ClipByValue", import_clip},
    {"Cos", row_unary, OP_COS},
    {"Cosh", row_formula, FORMULA_COSH},
    {"Div", row_binary, OP_DIV},
    {"DivNoNan", import_no_nan, OP_DIV},
    {"Elu", import_elu},
    {"Equal", row_binary, OP_EQUAL},
    {"Erf", row_unary, OP_ERF},
    {"Erfc", import_erfc, .limits = "as 1 - erf, so 0 from 4 on"},
    {"Exp", row_unary, OP_EXP},
    {"Expm1", row_formula, FORMULA_EXPM1},
    {"Floor", row_whole, OP_FLOOR},
    {"FloorDiv", import_floor_div},
    {"FloorMod", row_binary, OP_MOD},
    {"Greater", row_mirrored, OP_LESS},
    {"GreaterEqual", row_mirrored, OP_LESS_EQUAL},
    {"Inv", row_formula, FORMULA_RECIPROCAL},
    {"Invert", row_unary, OP_NOT},
    {"IsFinite", row_formula, FORMULA_IS_FINITE},
    {"IsInf", row_formula, FORMULA_IS_INF},
    {"IsNan", row_unary, OP_IS_NAN},
    {"LeakyRelu", import_leaky_relu},
    {"Less", row_binary, OP_LESS},
    {"LessEqual", row_binary, OP_LESS_EQUAL},
    {"Log", row_unary, OP_LOG},
    {"Log1p", row_formula, FORMULA_LOG1P},
    {"LogicalAnd", row_binary, OP_AND},
    {"LogicalNot", row_unary, OP_NOT},
    {"LogicalOr", row_binary, OP_OR},
    {"Maximum", row_binary, OP_MAX},
    {"Minimum", row_binary, OP_MIN},
    {"Mod", row_binary, OP_REM},
    {"Mul", row_binary, OP_MUL},
    {"MulNoNan", import_no_nan, OP_MUL},
    {"Neg", row_unary, OP_NEG},
    {"NotEqual", import_not_equal},
    {"OnesLike", import_filled_like, 1},
    {"Pow", row_binary, OP_POW},
    {"RealDiv", row_binary, OP_DIV},
    {"Reciprocal", row_formula, FORMULA_RECIPROCAL},
    {"Relu", row_unary, OP_RELU},
    {"Relu6", import_relu6},
    {"Rint", row_unary, OP_ROUND},
    {"Round", row_unary, OP_ROUND},
    {"Rsqrt", row_formula, FORMULA_RSQRT},
    {"Select", import_select, 1},
    {"SelectV2", import_select, 2},
    {"Selu", import_selu},
    {"Sigmoid", row_unary, OP_SIGMOID},
    {"Sign", row_unary, OP_SIGN},
    {"Sin", row_unary, OP_SIN},
    {"Sinh", row_formula, FORMULA_SINH},
    {"Softplus", row_unary, OP_SOFTPLUS},
    {"Softsign", row_formula, FORMULA_SOFTSIGN},
    {"Sqrt", row_unary, OP_SQRT},
    {"Square", row_formula, FORMULA_SQUARE},
    {"SquaredDifference", import_squared_difference},
    {"Sub", row_binary, OP_SUB},
    {"Tan", row_unary, OP_TAN},
    {"Tanh", row_unary, OP_TANH},
    {"TruncateMod", row_binary, OP_REM},
    {"ZerosLike", import_filled_like, 0},
    {0},
};
