/* ONNX's quantized operators, and those of com.microsoft that ONNX Runtime's quantizer writes. */
#include "compiler/import/lower_quantized.h"
#include "compiler/import/onnx/onnx.h"
#include "ir/eval.h"

/* The zero point may be NULL. */
static Grid grid_of(Importer *im, Floats scale, Value *zero_point, Elem elem, int64_t axis) {
    int64_t most = elem == ELEM_U8 ? UINT8_MAX : elem == ELEM_I8 ? INT8_MAX : INT32_MAX;
    return (Grid){scale,
                  zero_point ? import_known_ints(im, zero_point, "the zero point") : (Ints){0},
                  axis, elem == ELEM_U8 ? 0 : -most - 1, most};
}

/* From the scale at operand `index` and the zero point after it. */
static Grid grid_at(Importer *im, int index, Elem elem, int64_t axis) {
    Value *zero_point = import_optional(im, index + 1);
    Floats scale = import_known_floats(im, import_input(im, index), "the scale");
    return grid_of(im, scale, zero_point, elem, axis);
}

/* Operand `index`, with its scale at operand `scale`. */
static Value *dequantized(Importer *im, int index, int scale, int64_t axis) {
    Value *stored = import_input(im, index);
    Grid grid = grid_at(im, scale, stored->type.elem, axis);
    return lower_dequantize(im, stored, &grid);
}

static Value *real_operand(Importer *im, int index) {
    return dequantized(im, index, index + 1, 0);
}

/* `elem` counts if there is no zero point to give the type. */
static void set_quantized(Importer *im, Value *y, int scale, Elem elem, int64_t axis) {
    Value *zero_point = import_optional(im, scale + 1);
    elem = zero_point ? zero_point->type.elem : elem;
    if (elem != ELEM_U8 && elem != ELEM_I8)
        import_refuse(im, "qcc quantizes to 8 bits only");
    Grid grid = grid_at(im, scale, elem, axis);
    import_result(im, 0, lower_folded(im, lower_cast(im, lower_quantize(im, y, &grid), elem)));
}

static void set_result(Importer *im, Value *y, int scale) {
    set_quantized(im, y, scale, import_input(im, 0)->type.elem, 1);
}

static int64_t scale_axis(Importer *im) {
    if (import_int(im, "block_size", 0))
        import_refuse(im, "scales for blocks of elements are not supported");
    return import_int(im, "axis", 1);
}

static void quantize(Importer *im) {
    enum { ONNX_UINT8 = 2 };
    StoredType type = STORED_F32;
    int64_t number = import_int(im, "output_dtype", 0);
    onnx_stored_type(number ? number : ONNX_UINT8, &type);
    import_attr(im, "saturate"); /* of 8-bit floats */
    import_attr(im, "precision");
    set_quantized(im, lower_cast(im, import_input(im, 0), ELEM_F32), 1, stored_elem(type),
                  scale_axis(im));
}

static void dequantize(Importer *im) {
    import_attr(im, "output_dtype"); /* some float */
    import_result(im, 0, dequantized(im, 0, 1, scale_axis(im)));
}

/* An int32 bias counts in the product of the scales at operands 1 and 4. NULL if it is omitted. */
static Value *real_bias(Importer *im, int index) {
    Value *bias = import_optional(im, index);
    if (!bias)
        return NULL;
    Value *scale = lower_binary(im, OP_MUL, import_input(im, 1), import_input(im, 4));
    scale = lower_as_vector(im, scale);
    return lower_binary(im, OP_MUL, lower_cast(im, bias, ELEM_F32), scale);
}

static void conv(Importer *im) {
    Value *x = dequantized(im, 0, 1, 1);
    set_result(im, onnx_conv(im, x, real_operand(im, 3), real_bias(im, 8)), 6);
}

static void matmul(Importer *im) {
    Value *a = dequantized(im, 0, 1, -2);
    set_result(im, lower_matmul(im, a, dequantized(im, 3, 4, -1), false, false), 6);
}

static void gemm(Importer *im) {
    bool transpose_a = import_int(im, "transA", 0), transpose_b = import_int(im, "transB", 0);
    Value *a = dequantized(im, 0, 1, transpose_a), *bias = real_bias(im, 6);
    Value *y = lower_matmul(im, a, dequantized(im, 3, 4, !transpose_b), transpose_a, transpose_b);
    y = bias ? lower_binary(im, OP_ADD, y, bias) : y;
    y = lower_with_number(im, OP_MUL, y, import_float(im, "alpha", 1));
    if (import_optional(im, 7))
        set_result(im, y, 7);
    else
        import_result(im, 0, y);
}

static void binary(Importer *im) {
    Value *a = real_operand(im, 0);
    set_result(im, lower_binary(im, im->argument, a, real_operand(im, 3)), 6);
}

static void activation(Importer *im) {
    float alpha = im->argument == OP_LEAKY_RELU ? import_float(im, "alpha", 0.01f) : 0;
    set_result(im, lower_activation(im, im->argument, real_operand(im, 0), alpha, 0), 3);
}

static void softmax(Importer *im) {
    Value *x = real_operand(im, 0), *y = x;
    int axis = import_axis(im, import_int(im, "axis", -1), x->type.rank);
    if (import_required_int(im, "opset") < 13)
        y = lower_flatten(im, x, axis, x->type.rank);
    y = lower_softmax(im, OP_SOFTMAX, y, axis);
    set_result(im, lower_reshape(im, y, type_shape(&x->type)), 3);
}

static void average_pool(Importer *im) {
    bool last = import_int(im, "channels_last", 0), global = im->argument;
    Value *x = lower_channels_back(im, real_operand(im, 0), !last);
    x = global ? lower_global_pool(im, OP_REDUCE_MEAN, x, false) : onnx_average_pool(im, x);
    set_result(im, lower_channels_last(im, x, !last), 3);
}

static void concat(Importer *im) {
    Values parts = {0};
    Elem elem = import_input(im, 2)->type.elem;
    for (int i = 2; i < im->node->inputs.count; i += 3)
        LIST_PUSH(im->arena, &parts, real_operand(im, i));
    set_quantized(im, lower_concat(im, parts, import_required_int(im, "axis")), 0, elem, 1);
}

static void where(Importer *im) {
    Value *if_true = real_operand(im, 1);
    Value *y = lower_select(im, import_input(im, 0), if_true, real_operand(im, 4));
    set_quantized(im, y, 7, import_input(im, 1)->type.elem, 1);
}

/* Stored numbers as f32, known to have 8 bits. */
static Value *as_steps(Importer *im, Value *stored, Value *zero_point, int64_t axis) {
    Grid grid = grid_of(im, (Floats){1, (const float[]){1}}, zero_point, stored->type.elem, axis);
    return lower_dequantize(im, stored, &grid);
}

/* Operand `index` less its zero point, which may be one that only a run can tell. */
static Value *centred(Importer *im, int index, int64_t axis) {
    Value *x = import_input(im, index), *zero = import_optional(im, index + 2);
    if (!zero || (value_known_tensor(zero) && zero->type.rank < 2))
        return as_steps(im, x, zero, axis);
    if (zero->type.rank == 1)
        zero = lower_align(im, zero, import_axis(im, axis, x->type.rank), x->type.rank);
    return lower_binary(im, OP_SUB, as_steps(im, x, NULL, 0), lower_cast(im, zero, ELEM_F32));
}

static void conv_integer(Importer *im) {
    Value *x = centred(im, 0, 1);
    import_result(im, 0, lower_cast(im, onnx_conv(im, x, centred(im, 1, 0), NULL), ELEM_I32));
}

/* A zero point that only a run can tell is taken off afterwards, so the product stays INT8. */
static void matmul_integer(Importer *im) {
    Value *zero = import_optional(im, 2), *b = centred(im, 1, -1);
    bool late = zero && !zero->type.rank && !value_known_tensor(zero) && b->type.rank == 2;
    Value *a = late ? as_steps(im, import_input(im, 0), NULL, 0) : centred(im, 0, -2);
    Value *y = lower_matmul(im, a, b, false, false);
    if (late) {
        Value *sums = lower_reduce(im, OP_REDUCE_SUM, b, INTS(0), false);
        y = lower_binary(im, OP_SUB, y,
                         lower_binary(im, OP_MUL, sums, lower_cast(im, zero, ELEM_F32)));
    }
    import_result(im, 0, lower_cast(im, y, ELEM_I32));
}

static Value *saturated(Importer *im, Value *x) {
    return lower_cast(im, lower_activation(im, OP_FAKE_QUANTIZE, x, 1, 0), ELEM_U8);
}

static void dynamic_quantize(Importer *im) {
    Value *x = import_input(im, 0), *zero = lower_scalar(im, ELEM_F32, 0);
    Ints axes = lower_axis_range(im, 0, x->type.rank);
    Value *low = lower_binary(im, OP_MIN, lower_reduce(im, OP_REDUCE_MIN, x, axes, false), zero);
    Value *high = lower_binary(im, OP_MAX, lower_reduce(im, OP_REDUCE_MAX, x, axes, false), zero);
    Value *scale = lower_with_number(im, OP_DIV, lower_binary(im, OP_SUB, high, low), 255);
    scale = lower_select(im, lower_binary(im, OP_EQUAL, scale, zero), lower_scalar(im, ELEM_F32, 1),
                         scale);
    Value *zero_point =
        saturated(im, lower_binary(im, OP_DIV, lower_unary(im, OP_NEG, low), scale));
    Value *steps = lower_unary(im, OP_ROUND, lower_binary(im, OP_DIV, x, scale));
    steps = lower_binary(im, OP_ADD, steps, lower_cast(im, zero_point, ELEM_F32));
    import_result(im, 0, saturated(im, steps));
    import_result(im, 1, scale);
    import_result(im, 2, zero_point);
}

static const char scales[] = "constant scales", whole_axes[] = "constant scales; no blocks",
                  eight_bits[] = "to 8 bits, with constant scales; no blocks",
                  exact_sums[] = "sums beyond 2^24 are rounded as in `f32`";

const ImportRow onnx_quantized_rows[] = {
    {"ConvInteger", conv_integer, .limits = exact_sums, .partial = true},
    {"DequantizeLinear", dequantize, .limits = whole_axes, .partial = true},
    {"DynamicQuantizeLinear", dynamic_quantize, .partial = true},
    {"MatMulInteger", matmul_integer, .limits = exact_sums, .partial = true},
    {"QLinearConv", conv, .limits = scales, .partial = true},
    {"QLinearMatMul", matmul, .limits = scales, .partial = true},
    {"QuantizeLinear", quantize, .limits = eight_bits, .partial = true},
    {"com.microsoft.DequantizeLinear", dequantize, .limits = whole_axes, .partial = true},
    {"com.microsoft.QGemm", gemm, .limits = scales, .partial = true},
    {"com.microsoft.QLinearAdd", binary, OP_ADD, scales, .partial = true},
    {"com.microsoft.QLinearAveragePool", average_pool, false, scales, .partial = true},
    {"com.microsoft.QLinearConcat", concat, .limits = scales, .partial = true},
    {"com.microsoft.QLinearGlobalAveragePool", average_pool, true, scales, .partial = true},
    {"com.microsoft.QLinearLeakyRelu", activation, OP_LEAKY_RELU, scales, .partial = true},
    {"com.microsoft.QLinearMul", binary, OP_MUL, scales, .partial = true},
    {"com.microsoft.QLinearSigmoid", activation, OP_SIGMOID, scales, .partial = true},
    {"com.microsoft.QLinearSoftmax", softmax, .limits = scales, .partial = true},
    {"com.microsoft.QLinearWhere", where, .limits = scales, .partial = true},
    {"com.microsoft.QuantizeLinear", quantize, .limits = eight_bits, .partial = true},
    {0},
};
