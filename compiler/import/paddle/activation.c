/* Paddle's functions of one operand. */
#include "compiler/import/paddle/paddle.h"

#include <math.h>

static Value *real_x(Importer *im) {
    return lower_cast(im, paddle_x(im), ELEM_F32);
}

static void unary(Importer *im) {
    paddle_result(im, lower_unary(im, im->argument, paddle_x(im)));
}

static void real_unary(Importer *im) {
    paddle_result(im, lower_unary(im, im->argument, real_x(im)));
}

static void whole(Importer *im) {
    Value *x = paddle_x(im);
    paddle_result(im, x->type.elem == ELEM_F32 ? lower_to_whole(im, im->argument, x, ELEM_F32) : x);
}

/* Ties go to even, as they do since Paddle 3.1. Integers stay, whatever the decimals. */
static void round_to_even(Importer *im) {
    double scale = pow(10, (double)import_int(im, "decimals", 0));
    Value *x = paddle_x(im);
    if (x->type.elem == ELEM_F32) {
        x = lower_unary(im, OP_ROUND, lower_with_number(im, OP_MUL, x, scale));
        x = lower_with_number(im, OP_DIV, x, scale);
    }
    paddle_result(im, x);
}

static void activate(Importer *im, Opcode op, float alpha, float beta) {
    paddle_result(im, lower_activation(im, op, paddle_x(im), alpha, beta));
}

static void relu6(Importer *im) {
    activate(im, OP_CLIP, 0, import_float(im, "threshold", 6));
}

static void bounded_relu(Importer *im) {
    activate(im, OP_CLIP, import_float(im, "t_min", 0), import_float(im, "t_max", 24));
}

static void leaky_relu(Importer *im) {
    activate(im, OP_LEAKY_RELU, import_float(im, "alpha", 0.02f), 0);
}

static void hard_sigmoid(Importer *im) {
    activate(im, OP_HARD_SIGMOID, import_float(im, "slope", 0.2f),
             import_float(im, "offset", 0.5f));
}

static void hard_swish(Importer *im) {
    float threshold = import_float(im, "threshold", 6);
    if (!(threshold > 0))
        import_refuse(im, "its threshold must be positive");
    Value *y = lower_activation(im, OP_HARD_SWISH, paddle_x(im), 1 / threshold,
                                import_float(im, "offset", 3) / threshold);
    paddle_result(im, lower_with_number(im, OP_MUL, y, threshold / import_float(im, "scale", 6)));
}

static void elu(Importer *im) {
    activate(im, OP_ELU, import_float(im, "alpha", 1), 0);
}

static void selu(Importer *im) {
    Value *y = lower_activation(im, OP_ELU, paddle_x(im), import_float(im, "alpha", 1.6732632f), 0);
    paddle_result(im, lower_with_number(im, OP_MUL, y, import_float(im, "scale", 1.050701f)));
}

/* op(x * inner) * outer */
static Value *stretched(Importer *im, Opcode op, double inner, double outer) {
    Value *x = lower_with_number(im, OP_MUL, paddle_x(im), inner);
    return lower_with_number(im, OP_MUL, lower_activation(im, op, x, op == OP_ELU, 0), outer);
}

static void celu(Importer *im) {
    float alpha = import_float(im, "alpha", 1);
    if (!(alpha > 0))
        import_refuse(im, "alpha must be positive");
    paddle_result(im, stretched(im, OP_ELU, 1.0 / alpha, alpha));
}

static void scaled_tanh(Importer *im) {
    paddle_result(im, stretched(im, OP_TANH, import_float(im, "scale_a", 0.67f),
                                import_float(im, "scale_b", 1.7159f)));
}

static void log_sigmoid(Importer *im) {
    paddle_result(im, stretched(im, OP_SOFTPLUS, -1, -1));
}

/* From this threshold on, softplus is x itself in f32 anyway. */
enum { SOFTPLUS_IS_LINEAR = 15 };

static void softplus(Importer *im) {
    float beta = import_float(im, "beta", 1), threshold = import_float(im, "threshold", 20);
    Value *x = paddle_x(im), *y = stretched(im, OP_SOFTPLUS, beta, 1.0 / beta);
    if (threshold < SOFTPLUS_IS_LINEAR)
        y = lower_select(im, lower_exceeds(im, lower_with_number(im, OP_MUL, x, beta), threshold),
                         x, y);
    paddle_result(im, y);
}

static void mish(Importer *im) {
    if (import_float(im, "threshold", 20) < SOFTPLUS_IS_LINEAR)
        import_refuse(im, "a threshold below %d is not supported", SOFTPLUS_IS_LINEAR);
    activate(im, OP_MISH, 0, 0);
}

static void gelu(Importer *im) {
    activate(im, import_int(im, "approximate", 0) ? OP_GELU_TANH : OP_GELU, 0, 0);
}

static void swish(Importer *im) {
    float beta = import_float(im, "beta", 1);
    paddle_result(im, beta == 0 ? lower_with_number(im, OP_MUL, paddle_x(im), 0.5)
                                : stretched(im, OP_SWISH, beta, 1.0 / beta));
}

static void prelu(Importer *im) {
    enum { ALL, CHANNEL, ELEMENT };
    static const char *const modes[] = {"all", "channel", "element", NULL};
    Value *x = paddle_x(im), *slope = import_slot(im, "Alpha");
    int mode = import_choice(im, "mode", modes, ALL), rank = x->type.rank;
    int axis = paddle_channels_last(im) ? -1 : 1;
    if (mode == ALL)
        slope = lower_reshape(im, slope, (Dims){0});
    else if (mode == CHANNEL)
        slope = lower_align(im, lower_as_vector(im, slope), axis, rank);
    paddle_result(im, lower_binary(im, OP_PRELU, x, slope));
}

static void thresholded_relu(Importer *im) {
    Value *x = paddle_x(im);
    paddle_result(im, lower_select(im, lower_exceeds(im, x, import_float(im, "threshold", 1)), x,
                                   paddle_scalar(im, "value", ELEM_F32, 0)));
}

static void hard_shrink(Importer *im) {
    Value *x = paddle_x(im), *size = lower_unary(im, OP_ABS, x);
    paddle_result(im, lower_select(im, lower_exceeds(im, size, import_float(im, "threshold", 0.5f)),
                                   x, lower_scalar(im, ELEM_F32, 0)));
}

static void soft_shrink(Importer *im) {
    float bound = import_float(im, "lambda", 0.5f);
    Value *x = paddle_x(im);
    paddle_result(im, lower_binary(im, OP_SUB, x, lower_activation(im, OP_CLIP, x, -bound, bound)));
}

static void tanh_shrink(Importer *im) {
    Value *x = paddle_x(im);
    paddle_result(im, lower_binary(im, OP_SUB, x, lower_unary(im, OP_TANH, x)));
}

static void square(Importer *im) {
    paddle_result(im, lower_formula(im, FORMULA_SQUARE, paddle_x(im)));
}

static void formula(Importer *im) {
    paddle_result(im, lower_formula(im, im->argument, real_x(im)));
}

static void logarithm(Importer *im) {
    Value *y = lower_unary(im, OP_LOG, real_x(im));
    paddle_result(im, lower_with_number(im, OP_DIV, y, log(im->argument)));
}

const ImportRow paddle_activation_rows[] = {
    {"abs", unary, OP_ABS},
    {"acos", real_unary, OP_ACOS},
    {"acosh", formula, FORMULA_ACOSH},
    {"asin", real_unary, OP_ASIN},
    {"asinh", formula, FORMULA_ASINH},
    {"atan", real_unary, OP_ATAN},
    {"atanh", formula, FORMULA_ATANH},
    {"bitwise_not", unary, OP_NOT},
    {"brelu", bounded_relu},
    {"ceil", whole, OP_CEIL},
    {"celu", celu, .limits = "positive `alpha`"},
    {"cos", real_unary, OP_COS},
    {"cosh", formula, FORMULA_COSH},
    {"elu", elu},
    {"erf", real_unary, OP_ERF},
    {"exp", real_unary, OP_EXP},
    {"expm1", formula, FORMULA_EXPM1},
    {"floor", whole, OP_FLOOR},
    {"gelu", gelu},
    {"hard_shrink", hard_shrink},
    {"hard_sigmoid", hard_sigmoid},
    {"hard_swish", hard_swish},
    {"isfinite_v2", formula, FORMULA_IS_FINITE},
    {"isinf_v2", formula, FORMULA_IS_INF},
    {"isnan_v2", real_unary, OP_IS_NAN},
    {"leaky_relu", leaky_relu},
    {"log", real_unary, OP_LOG},
    {"log10", logarithm, 10},
    {"log1p", formula, FORMULA_LOG1P},
    {"log2", logarithm, 2},
    {"logsigmoid", log_sigmoid},
    {"mish", mish},
    {"prelu", prelu},
    {"reciprocal", formula, FORMULA_RECIPROCAL},
    {"relu", unary, OP_RELU},
    {"relu6", relu6},
    {"round", round_to_even, .limits = "ties go to even"},
    {"rsqrt", formula, FORMULA_RSQRT},
    {"selu", selu},
    {"sigmoid", real_unary, OP_SIGMOID},
    {"sign", unary, OP_SIGN},
    {"silu", unary, OP_SWISH},
    {"sin", real_unary, OP_SIN},
    {"sinh", formula, FORMULA_SINH},
    {"softplus", softplus},
    {"softshrink", soft_shrink},
    {"softsign", formula, FORMULA_SOFTSIGN},
    {"sqrt", real_unary, OP_SQRT},
    {"square", square},
    {"stanh", scaled_tanh},
    {"swish", swish},
    {"tan", real_unary, OP_TAN},
    {"tanh", real_unary, OP_TANH},
    {"tanh_shrink", tanh_shrink},
    {"thresholded_relu", thresholded_relu},
    {0},
};
