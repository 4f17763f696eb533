/* ONNX's element-wise operators. */
#include "compiler/import/onnx/onnx.h"

#include <float.h>
#include <math.h>

static Value *operand(Importer *im) {
    return import_input(im, 0);
}

static Value *number(Importer *im, const Value *like, double value) {
    return lower_scalar(im, like->type.elem, value);
}

static void mean(Importer *im) {
    Value *sum = lower_chain(im, OP_ADD, import_inputs(im));
    import_result(im, 0, lower_with_number(im, OP_DIV, sum, im->node->inputs.count));
}

static void mod(Importer *im) {
    Opcode op = import_int(im, "fmod", 0) ? OP_REM : OP_MOD;
    import_result(im, 0, lower_binary(im, op, operand(im), import_input(im, 1)));
}

static void power(Importer *im) {
    Value *x = operand(im), *exponent = import_input(im, 1);
    Elem elem = exponent->type.elem == ELEM_F32 ? ELEM_F32 : x->type.elem;
    Value *y = lower_binary(im, OP_POW, lower_cast(im, x, elem), lower_cast(im, exponent, elem));
    import_result(im, 0, lower_cast(im, y, x->type.elem));
}

static void where(Importer *im) {
    import_result(im, 0, lower_select(im, operand(im), import_input(im, 1), import_input(im, 2)));
}

static void clip(Importer *im) {
    Value *x = operand(im), *low = import_optional(im, 1), *high = import_optional(im, 2);
    if (im->version < 11) {
        low = number(im, x, import_float(im, "min", -FLT_MAX));
        high = number(im, x, import_float(im, "max", FLT_MAX));
    }
    import_result(im, 0, lower_clip(im, x, low, high));
}

static void activate(Importer *im, Opcode op, float alpha, float beta) {
    import_result(im, 0, lower_activation(im, op, operand(im), alpha, beta));
}

static void leaky_relu(Importer *im) {
    activate(im, OP_LEAKY_RELU, import_float(im, "alpha", 0.01f), 0);
}

static void hard_sigmoid(Importer *im) {
    activate(im, OP_HARD_SIGMOID, import_float(im, "alpha", 0.2f), import_float(im, "beta", 0.5f));
}

static void hard_swish(Importer *im) {
    activate(im, OP_HARD_SWISH, 1.0f / 6, 0.5f);
}

static void elu(Importer *im) {
    activate(im, OP_ELU, import_float(im, "alpha", 1), 0);
}

static void selu(Importer *im) {
    Value *y = lower_activation(im, OP_ELU, operand(im), import_float(im, "alpha", 1.6732632f), 0);
    import_result(im, 0, lower_with_number(im, OP_MUL, y, import_float(im, "gamma", 1.050701f)));
}

static void celu(Importer *im) {
    float alpha = import_float(im, "alpha", 1);
    if (!(alpha > 0))
        import_refuse(im, "alpha must be positive");
    Value *y =
        lower_activation(im, OP_ELU, lower_with_number(im, OP_DIV, operand(im), alpha), 1, 0);
    import_result(im, 0, lower_with_number(im, OP_MUL, y, alpha));
}

/* Each of these two is also the gate of an operator with a second operand. */
static void gate(Importer *im, Value *y) {
    import_result(im, 0, im->argument ? lower_binary(im, OP_MUL, y, import_input(im, 1)) : y);
}

static void gelu(Importer *im) {
    static const char *const forms[] = {"none", "tanh", NULL};
    gate(im, lower_unary(im, import_choice(im, "approximate", forms, 0) ? OP_GELU_TANH : OP_GELU,
                         operand(im)));
}

static void swish(Importer *im) {
    Value *x = operand(im),
          *scaled = lower_with_number(im, OP_MUL, x, import_float(im, "alpha", 1));
    gate(im, scaled == x ? lower_unary(im, OP_SWISH, x)
                         : lower_binary(im, OP_MUL, x, lower_unary(im, OP_SIGMOID, scaled)));
}

static void thresholded_relu(Importer *im) {
    Value *x = operand(im);
    import_result(
        im, 0,
        lower_select(im, lower_exceeds(im, x, import_float(im, "alpha", 1)), x, number(im, x, 0)));
}

static void shrink(Importer *im) {
    Value *x = lower_cast(im, operand(im), ELEM_F32);
    float bias = import_float(im, "bias", 0), bound = import_float(im, "lambd", 0.5f);
    Value *y = lower_select(im, lower_exceeds(im, x, bound), lower_with_number(im, OP_SUB, x, bias),
                            number(im, x, 0));
    y = lower_select(im, lower_with_number(im, OP_LESS, x, -bound),
                     lower_with_number(im, OP_ADD, x, bias), y);
    import_result(im, 0, lower_cast(im, y, operand(im)->type.elem));
}

static void is_inf(Importer *im) {
    /* Nothing equals NaN. */
    double low = import_int(im, "detect_negative", 1) ? -INFINITY : NAN;
    double high = import_int(im, "detect_positive", 1) ? INFINITY : NAN;
    Value *x = operand(im), *is_low = lower_with_number(im, OP_EQUAL, x, low);
    import_result(im, 0, lower_binary(im, OP_OR, is_low, lower_with_number(im, OP_EQUAL, x, high)));
}

const ImportRow onnx_elementwise_rows[] = {
    {"Abs", row_unary, OP_ABS},
    {"Acos", row_unary, OP_ACOS},
    {"Acosh", row_formula, FORMULA_ACOSH},
    {"Add", row_binary, OP_ADD},
    {"And", row_binary, OP_AND},
    {"Asin", row_unary, OP_ASIN},
    {"Asinh", row_formula, FORMULA_ASINH},
    {"Atan", row_unary, OP_ATAN},
    {"Atanh", row_formula, FORMULA_ATANH},
    {"BitwiseAnd", row_binary, OP_AND},
    {"BitwiseNot", row_unary, OP_NOT},
    {"BitwiseOr", row_binary, OP_OR},
    {"BitwiseXor", row_binary, OP_XOR},
    {"Ceil", row_whole, OP_CEIL},
    {"Celu", celu, .limits = "positive `alpha`"},
    {"Clip", clip},
    {"Cos", row_unary, OP_COS},
    {"Cosh", row_formula, FORMULA_COSH},
    {"Div", row_binary, OP_DIV},
    {"Elu", elu},
    {"Equal", row_binary, OP_EQUAL},
    {"Erf", row_unary, OP_ERF},
    {"Exp", row_unary, OP_EXP},
    {"Expm1", row_formula, FORMULA_EXPM1},
    {"Floor", row_whole, OP_FLOOR},
    {"GeGLU", gelu, true},
    {"Gelu", gelu},
    {"Greater", row_mirrored, OP_LESS},
    {"GreaterOrEqual", row_mirrored, OP_LESS_EQUAL},
    {"HardSigmoid", hard_sigmoid},
    {"HardSwish", hard_swish},
    {"IsInf", is_inf},
    {"IsNaN", row_unary, OP_IS_NAN},
    {"LeakyRelu", leaky_relu},
    {"Less", row_binary, OP_LESS},
    {"LessOrEqual", row_binary, OP_LESS_EQUAL},
    {"Log", row_unary, OP_LOG},
    {"Log1p", row_formula, FORMULA_LOG1P},
    {"Max", row_variadic, OP_MAX},
    {"Mean", mean},
    {"Min", row_variadic, OP_MIN},
    {"Mish", row_unary, OP_MISH},
    {"Mod", mod},
    {"Mul", row_binary, OP_MUL},
    {"Neg", row_unary, OP_NEG},
    {"Not", row_unary, OP_NOT},
    {"Or", row_binary, OP_OR},
    {"PRelu", row_binary, OP_PRELU},
    {"Pow", power},
    {"Reciprocal", row_formula, FORMULA_RECIPROCAL},
    {"Relu", row_unary, OP_RELU},
    {"Round", row_unary, OP_ROUND},
    {"Selu", selu},
    {"Shrink", shrink},
    {"Sigmoid", row_unary, OP_SIGMOID},
    {"Sign", row_unary, OP_SIGN},
    {"Sin", row_unary, OP_SIN},
    {"Sinh", row_formula, FORMULA_SINH},
    {"Softplus", row_unary, OP_SOFTPLUS},
    {"Softsign", row_formula, FORMULA_SOFTSIGN},
    {"Sqrt", row_unary, OP_SQRT},
    {"Sub", row_binary, OP_SUB},
    {"Sum", row_variadic, OP_ADD},
    {"SwiGLU", swish, true},
    {"Swish", swish},
    {"Tan", row_unary, OP_TAN},
    {"Tanh", row_unary, OP_TANH},
    {"ThresholdedRelu", thresholded_relu},
    {"Where", where},
    {"Xor", row_binary, OP_XOR},
    {0},
};
