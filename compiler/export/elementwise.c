/* The element-wise operators, and the activations that layers share with them. */
#include "ir/ops/elementwise.h"

#include "compiler/export/exporter.h"
#include "ir/ops/pixels.h"

static Term *hard_sigmoid(Exporter *e, Term *x, UnaryAttrs a) {
    return with_float(with_float(EMIT(e, "HardSigmoid", x), "alpha", a.alpha), "beta", a.beta);
}

/* x * (1 + t) / 2, in the order in which runtimes know it for GELU. */
static Term *gated(Exporter *e, Term *x, Term *t) {
    return EMIT(e, "Mul", EMIT(e, "Mul", x, EMIT(e, "Add", t, emit_float(e, 1))),
                emit_float(e, 0.5));
}

static Term *gelu_tanh(Exporter *e, Term *x) {
    Term *cube = EMIT(e, "Pow", x, emit_float(e, 3));
    Term *inner = EMIT(e, "Add", x, EMIT(e, "Mul", cube, emit_float(e, 0.044715)));
    return gated(e, x, EMIT(e, "Tanh", EMIT(e, "Mul", inner, emit_float(e, 0.7978845608))));
}

static Term *fake_quantize(Exporter *e, Term *x, UnaryAttrs a) {
    uint8_t zero_point = qcc_quantize(a.beta, 1, 0);
    if (a.beta != (float)zero_point)
        export_refuse(e, "a zero point that is no whole number from 0 to 255");
    return export_rounded(e, x, &(Quant){1, &a.alpha, &zero_point}, 0);
}

static Term *clip(Exporter *e, Term *x, UnaryAttrs a) {
    return EMIT(e, "Clip", x, emit_float(e, a.alpha), emit_float(e, a.beta));
}

Term *export_activation(Exporter *e, QccActivation act, Term *x, UnaryAttrs a) {
    switch (act) {
    case QCC_ACT_NONE:
        break;
    case QCC_ACT_RELU:
        return EMIT(e, "Relu", x);
    case QCC_ACT_CLIP:
        return clip(e, x, a);
    case QCC_ACT_LEAKY_RELU:
        return with_float(EMIT(e, "LeakyRelu", x), "alpha", a.alpha);
    case QCC_ACT_HARD_SIGMOID:
        return hard_sigmoid(e, x, a);
    case QCC_ACT_HARD_SWISH:
        if (fabsf(a.alpha * 6 - 1) < 1e-6f && a.beta == 0.5f)
            return EMIT(e, "HardSwish", x);
        return EMIT(e, "Mul", x, hard_sigmoid(e, x, a));
    case QCC_ACT_SIGMOID:
        return EMIT(e, "Sigmoid", x);
    case QCC_ACT_SWISH:
        return EMIT(e, "Mul", x, EMIT(e, "Sigmoid", x));
    case QCC_ACT_TANH:
        return EMIT(e, "Tanh", x);
    case QCC_ACT_GELU:
        return gated(e, x, EMIT(e, "Erf", EMIT(e, "Div", x, emit_float(e, sqrt(2)))));
    case QCC_ACT_GELU_TANH:
        return gelu_tanh(e, x);
    case QCC_ACT_FAKE_QUANTIZE:
        return fake_quantize(e, x, a);
    case QCC_ACT_MISH:
        return EMIT(e, "Mish", x);
    }
    return x;
}

static void activation(Exporter *e) {
    int act = attr_choice(activation_names, e->node->desc->name);
    export_result(e, export_activation(e, (QccActivation)act, export_operand(e, 0),
                                       *(const UnaryAttrs *)e->node->attrs));
}

static Term *applied(Exporter *e, const char *op) {
    return EMIT(e, op, export_operand(e, 0), e->node->in_count > 1 ? export_operand(e, 1) : NULL);
}

static Elem operand_elem(const Exporter *e) {
    return type_real(e->node->in[e->node->in_count - 1]->type).elem;
}

static void same(Exporter *e) {
    export_result(e, applied(e, e->row->name));
}

static void elu(Exporter *e) {
    export_result(
        e, with_float(applied(e, "Elu"), "alpha", ((const UnaryAttrs *)e->node->attrs)->alpha));
}

static void extreme(Exporter *e) {
    const char *logical = e->node->op == OP_MIN ? "And" : "Or";
    export_result(e, applied(e, operand_elem(e) == ELEM_BOOL ? logical : e->row->name));
}

static void logic(Exporter *e) {
    const char *prefix = operand_elem(e) == ELEM_BOOL ? "" : "Bitwise";
    export_result(e, applied(e, arena_printf(e->arena, "%s%s", prefix, e->row->name)));
}

/* Mod takes the divisor's sign only for integers. */
static void modulo(Exporter *e) {
    bool own_sign = e->node->op == OP_REM, real = operand_elem(e) == ELEM_F32;
    Term *rest = with_int(applied(e, "Mod"), "fmod", own_sign || real);
    if (real && !own_sign) {
        Term *y = export_operand(e, 1);
        Term *sign = EMIT(e, "Mul", EMIT(e, "Sign", rest), EMIT(e, "Sign", y));
        rest = EMIT(e, "Where", EMIT(e, "Less", sign, emit_float(e, 0)), EMIT(e, "Add", rest, y),
                    rest);
    }
    export_result(e, rest);
}

static void prelu(Exporter *e) {
    const Node *n = e->node;
    Term *x = export_operand(e, 0);
    if (operand_elem(e) == ELEM_F32 && type_same_shape(&n->in[0]->type, &n->out[0]->type))
        same(e);
    else
        export_result(e, EMIT(e, "Where", EMIT(e, "Less", x, emit_scalar(e, operand_elem(e), 0)),
                              applied(e, "Mul"), x));
}

/* ONNX Runtime has no Where for bool. */
static void select_where(Exporter *e) {
    Term *condition = export_operand(e, 0), *a = export_operand(e, 1), *b = export_operand(e, 2);
    if (operand_elem(e) == ELEM_BOOL)
        export_result(e, EMIT(e, "Or", EMIT(e, "And", condition, a),
                              EMIT(e, "And", EMIT(e, "Not", condition), b)));
    else
        export_result(e, EMIT(e, "Where", condition, a, b));
}

static void cast(Exporter *e) {
    export_result(e, emit_cast(e, export_operand(e, 0), e->node->out[0]->type.elem));
}

static void normalize_pixels(Exporter *e) {
    const NormalizePixelsAttrs *a = e->node->attrs;
    Term *x =
        EMIT(e, "Div", emit_cast(e, export_plain_operand(e, 0), ELEM_F32), emit_float(e, 255));
    x = EMIT(e, "Sub", x, emit_floats(e, a->mean));
    export_plain_result(e, 0, EMIT(e, "Div", x, emit_floats(e, a->std)));
}

/* A term is real numbers either way, and a quantized result is rounded as it is set. */
static void conversion(Exporter *e) {
    export_result(e, export_operand(e, 0));
}

const ExportRow export_elementwise_rows[] = {
    {OP_QUANTIZE, conversion},
    {OP_DEQUANTIZE, conversion},
    {OP_RELU, activation},
    {OP_CLIP, activation},
    {OP_LEAKY_RELU, activation},
    {OP_HARD_SIGMOID, activation},
    {OP_HARD_SWISH, activation},
    {OP_SIGMOID, activation},
    {OP_SWISH, activation},
    {OP_TANH, activation},
    {OP_GELU, activation},
    {OP_GELU_TANH, activation},
    {OP_FAKE_QUANTIZE, activation},
    {OP_MISH, activation},
    {OP_ELU, elu},
    {OP_SOFTPLUS, same, "Softplus"},
    {OP_EXP, same, "Exp"},
    {OP_LOG, same, "Log"},
    {OP_SQRT, same, "Sqrt"},
    {OP_ERF, same, "Erf"},
    {OP_ABS, same, "Abs"},
    {OP_NEG, same, "Neg"},
    {OP_SIGN, same, "Sign"},
    {OP_FLOOR, same, "Floor"},
    {OP_CEIL, same, "Ceil"},
    {OP_ROUND, same, "Round"},
    {OP_SIN, same, "Sin"},
    {OP_COS, same, "Cos"},
    {OP_TAN, same, "Tan"},
    {OP_ASIN, same, "Asin"},
    {OP_ACOS, same, "Acos"},
    {OP_ATAN, same, "Atan"},
    {OP_IS_NAN, same, "IsNaN"},
    {OP_NOT, logic, "Not"},
    {OP_ADD, same, "Add"},
    {OP_SUB, same, "Sub"},
    {OP_MUL, same, "Mul"},
    {OP_DIV, same, "Div"},
    {OP_POW, same, "Pow"},
    {OP_MIN, extreme, "Min"},
    {OP_MAX, extreme, "Max"},
    {OP_MOD, modulo},
    {OP_REM, modulo},
    {OP_PRELU, prelu, "PRelu"},
    {OP_EQUAL, same, "Equal"},
    {OP_LESS, same, "Less"},
    {OP_LESS_EQUAL, same, "LessOrEqual"},
    {OP_AND, logic, "And"},
    {OP_OR, logic, "Or"},
    {OP_XOR, logic, "Xor"},
    {OP_SELECT, select_where},
    {OP_CAST, cast},
    {OP_NORMALIZE_PIXELS, normalize_pixels},
    {0},
};
