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

static Value *exceeds(Importer *im, Value *x, double bound) {
    return lower_binary(im, OP_LESS, number(im, x, bound), x);
}

static void unary(Importer *im) {
    import_result(im, 0, lower_unary(im, im->argument, operand(im)));
}

static void whole(Importer *im) {
    import_result(im, 0, lower_to_whole(im, im->argument, operand(im), ELEM_F32));
}

static void binary(Importer *im) {
    import_result(im, 0, lower_binary(im, im->argument, operand(im), import_input(im, 1)));
}

static void mirrored(Importer *im) {
    import_result(im, 0, lower_binary(im, im->argument, import_input(im, 1), operand(im)));
}

static Value *fold_operands(Importer *im, Opcode op) {
    Values operands = import_inputs(im);
    Value *y = operands.items[0];
    for (int i = 1; i < operands.count; i++)
        y = lower_binary(im, op, y, operands.items[i]);
    return y;
}

static void variadic(Importer *im) {
    import_result(im, 0, fold_operands(im, im->argument));
}

static void mean(Importer *im) {
    import_result(im, 0,
                  lower_with_number(im, OP_DIV, fold_operands(im, OP_ADD), im->node->inputs.count));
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

static void softsign(Importer *im) {
    Value *x = operand(im), *divisor = lower_with_number(im, OP_ADD, lower_unary(im, OP_ABS, x), 1);
    import_result(im, 0, lower_binary(im, OP_DIV, x, divisor));
}

static void thresholded_relu(Importer *im) {
    Value *x = operand(im);
    import_result(
        im, 0, lower_select(im, exceeds(im, x, import_float(im, "alpha", 1)), x, number(im, x, 0)));
}

static void shrink(Importer *im) {
    Value *x = lower_cast(im, operand(im), ELEM_F32);
    float bias = import_float(im, "bias", 0), bound = import_float(im, "lambd", 0.5f);
    Value *y = lower_select(im, exceeds(im, x, bound), lower_with_number(im, OP_SUB, x, bias),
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

static void formula(Importer *im) {
    import_result(im, 0, lower_formula(im, im->argument, operand(im)));
}

const ImportRow onnx_elementwise_rows[] = {
    {"Abs", unary, OP_ABS},
    {"Acos", unary, OP_ACOS},
    {"Acosh", formula, FORMULA_ACOSH},
    {"Add", binary, OP_ADD},
    {"And", binary, OP_AND},
    {"Asin", unary, OP_ASIN},
    {"Asinh", formula, FORMULA_ASINH},
    {"Atan", unary, OP_ATAN},
    {"Atanh", formula, FORMULA_ATANH},
    {"BitwiseAnd", binary, OP_AND},
    {"BitwiseNot", unary, OP_NOT},
    {"BitwiseOr", binary, OP_OR},
    {"BitwiseXor", binary, OP_XOR},
    {"Ceil", whole, OP_CEIL},
    {"Celu", celu, .limits = "positive `alpha`"},
    {"Clip", clip},
    {"Cos", unary, OP_COS},
    {"Cosh", formula, FORMULA_COSH},
    {"Div", binary, OP_DIV},
    {"Elu", elu},
    {"Equal", binary, OP_EQUAL},
    {"Erf", unary, OP_ERF},
    {"Exp", unary, OP_EXP},
    {"Expm1", formula, FORMULA_EXPM1},
    {"Floor", whole, OP_FLOOR},
    {"GeGLU", gelu, true},
    {"Gelu", gelu},
    {"Greater", mirrored, OP_LESS},
    {"GreaterOrEqual", mirrored, OP_LESS_EQUAL},
    {"HardSigmoid", hard_sigmoid},
    {"HardSwish", hard_swish},
    {"IsInf", is_inf},
    {"IsNaN", unary, OP_IS_NAN},
    {"LeakyRelu", leaky_relu},
    {"Less", binary, OP_LESS},
    {"LessOrEqual", binary, OP_LESS_EQUAL},
    {"Log", unary, OP_LOG},
    {"Log1p", formula, FORMULA_LOG1P},
    {"Max", variadic, OP_MAX},
    {"Mean", mean},
    {"Min", variadic, OP_MIN},
    {"Mish", unary, OP_MISH},
    {"Mod", mod},
    {"Mul", binary, OP_MUL},
    {"Neg", unary, OP_NEG},
    {"Not", unary, OP_NOT},
    {"Or", binary, OP_OR},
    {"PRelu", binary, OP_PRELU},
    {"Pow", power},
    {"Reciprocal", formula, FORMULA_RECIPROCAL},
    {"Relu", unary, OP_RELU},
    {"Round", unary, OP_ROUND},
    {"Selu", selu},
    {"Shrink", shrink},
    {"Sigmoid", unary, OP_SIGMOID},
    {"Sign", unary, OP_SIGN},
    {"Sin", unary, OP_SIN},
    {"Sinh", formula, FORMULA_SINH},
    {"Softplus", unary, OP_SOFTPLUS},
    {"Softsign", softsign},
    {"Sqrt", unary, OP_SQRT},
    {"Sub", binary, OP_SUB},
    {"Sum", variadic, OP_ADD},
    {"SwiGLU", swish, true},
    {"Swish", swish},
    {"Tan", unary, OP_TAN},
    {"Tanh", unary, OP_TANH},
    {"ThresholdedRelu", thresholded_relu},
    {"Where", where},
    {"Xor", binary, OP_XOR},
    {0},
};
