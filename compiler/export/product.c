/* The operators that multiply and sum, in the patterns that runtimes turn into INT8 kernels. */
#include "ir/ops/product.h"

#include "compiler/export/exporter.h"
#include "passes/quantize/portable.h"

/* Whether the layer's weights can even its result: a factor passes through a ReLU, and through a
 * clip whose upper bound no channel's range passes. */
static bool evens_by_weights(const Node *n) {
    const Value *v = n->out[0];
    if (!export_is_evened(v) || !n->in[LAYER_INPUT]->type.quant || !layer_only_clamps(n) ||
        (n->in[LAYER_BIAS] && !value_constant(n->in[LAYER_BIAS])))
        return false;
    return (double)export_scale(v) * (255 - n->quant->zero_point[0]) <=
           portable_ceiling(v) * 1.00001;
}

/* An INT8 layer's weights include the scales of its input, so it needs that evened. */
static Term *layer_input(Exporter *e, Order order) {
    const Value *v = e->node->in[LAYER_INPUT];
    Term *x = export_held_operand(e, LAYER_INPUT, order);
    bool uneven = v->type.quant && v->type.quant->count > 1 && !export_is_evened(v);
    return uneven ? export_evening(e, x, v, order, false) : x;
}

typedef struct {
    Term *weight, *bias;
} Parameters;

/* The unit of a filter's sum, made coarser if its bias would not fit 32 bits, or finer if it has
 * only a bias. */
static float fit_filter(int8_t *w, int64_t depth, float unit, float bias) {
    int64_t first = 0;
    while (first < depth && !w[first])
        first++;
    float least = fabsf(bias) / (first < depth ? 0x1p30f : 0x1p20f);
    if (!(least >= FLT_MIN) || (first < depth && unit >= least))
        return unit;
    for (int64_t i = first; i < depth; i++)
        w[i] = (int8_t)rintf((float)w[i] * (unit / least));
    return least;
}

static bool is_finite(const Tensor *t) {
    for (int64_t i = 0; i < tensor_elements(t); i++)
        if (!isfinite(tensor_get(t, i)))
            return false;
    return true;
}

static Parameters quantized_parameters(Exporter *e, Order order, bool whole_bias) {
    const Node *n = e->node;
    const Tensor *bias = value_constant(n->in[LAYER_BIAS]),
                 *given = value_constant(n->in[LAYER_WEIGHT]);
    Tensor w = tensor_copy(e->arena, given), steps = tensor_create(e->arena, ELEM_I32, 1, w.shape);
    int filters = (int)w.shape[0];
    int64_t depth = tensor_product(&w, 1, w.rank);
    float *scales = NEW_ARRAY(e->arena, float, filters),
          *units = NEW_ARRAY(e->arena, float, filters);
    float *biases = NEW_ARRAY(e->arena, float, filters),
          input_scale = export_scale(n->in[LAYER_INPUT]);
    whole_bias = whole_bias && bias && is_finite(bias) && !e->symmetric;
    float largest = evens_by_weights(n) ? export_scale(n->out[0]) : 0;
    for (int o = 0; o < filters; o++) {
        float factor = largest > 0 ? largest / n->quant->scale[o] : 1;
        float unit = given->quant->scale[o % given->quant->count] * factor;
        biases[o] = bias ? (float)tensor_get(bias, o) * factor : 0;
        if (isfinite(biases[o]))
            unit = fit_filter((int8_t *)w.data + o * depth, depth, unit, biases[o]);
        scales[o] = fmaxf(unit / input_scale, FLT_MIN);
        units[o] = scales[o] * input_scale;
        tensor_set_int(&steps, o,
                       whole_bias && units[o] > 0 ? llrint((double)biases[o] / units[o]) : 0);
    }
    Term *stored = emit_transpose(e, term_constant(e->arena, w), (Ints){order.rank, order.axis});
    Parameters p = {export_dequantized(e, stored, &(Quant){filters, scales}, order_place(order, 0)),
                    bias ? emit_floats(e, (Floats){filters, biases})
                         : export_plain_operand(e, LAYER_BIAS)};
    if (whole_bias)
        p.bias = export_dequantized(e, term_constant(e->arena, steps), &(Quant){filters, units}, 0);
    return p;
}

/* With the weight in `order`. */
static Parameters parameters(Exporter *e, Order order, bool whole_bias) {
    if (e->node->in[LAYER_INPUT]->type.quant)
        return quantized_parameters(e, order, whole_bias);
    return (Parameters){export_operand_as(e, LAYER_WEIGHT, order),
                        export_plain_operand(e, LAYER_BIAS)};
}

/* Whether a result that shares its scale with others can pass the bounds of the layer's clamp. */
static bool outreaches_clamp(const Node *n) {
    const LayerAttrs *a = n->attrs;
    const Quant *quant = n->quant;
    if (!quant || quant->count > 1 || n->in[LAYER_RESIDUAL] ||
        (a->act != QCC_ACT_RELU && a->act != QCC_ACT_CLIP))
        return false;
    return quant->zero_point[0] || quant->scale[0] * 255 > portable_ceiling(n->out[0]) * 1.00001;
}

static void finish_layer(Exporter *e, Term *y, Order order) {
    const LayerAttrs *a = e->node->attrs;
    Term *residual = export_operand_as(e, LAYER_RESIDUAL, order);
    if (residual && !a->residual_last)
        y = EMIT(e, "Add", y, residual);
    /* Rounding commutes with a clamp, and ONNX Runtime needs it right after the product. */
    if (outreaches_clamp(e->node) && !e->symmetric)
        y = export_rounded_like(e, y, e->node->out[0], order);
    bool evened = evens_by_weights(e->node);
    y = export_activation(e, evened && a->act ? QCC_ACT_RELU : a->act, y,
                          (UnaryAttrs){a->alpha, a->beta});
    if (residual && a->residual_last)
        y = EMIT(e, "Add", y, residual);
    (evened ? export_held_result : export_result_as)(e, 0, y, order);
}

static void conv(Exporter *e) {
    const LayerAttrs *a = e->node->attrs;
    const Value *input = e->node->in[LAYER_INPUT];
    const Dim *w = e->node->in[LAYER_WEIGHT]->type.dim;
    bool pads = window_has_fixed_padding(&a->window);
    Term *x = layer_input(e, CHANNELS_FIRST);
    if (!pads)
        x = export_padded(e, x, &a->window, 0);
    if (!pads && input->type.quant && (input->type.quant->count == 1 || export_is_evened(input)))
        x = export_rounded_like(e, x, input, CHANNELS_FIRST);
    Parameters p = parameters(e, CHANNELS_FIRST, true);
    Term *y = with_window(EMIT(e, "Conv", x, p.weight, p.bias), &a->window,
                          INTS(w[1].value, w[2].value), pads);
    finish_layer(e, with_int(y, "group", a->groups ? a->groups : 1), CHANNELS_FIRST);
}

static void linear(Exporter *e) {
    Order order = order_plain(e->node->in[LAYER_INPUT]->type.rank);
    bool rows = order.rank == 2;
    Parameters p = parameters(e, rows ? order : (Order){2, {1, 0}}, rows);
    Term *y = layer_input(e, order);
    if (rows)
        y = with_int(EMIT(e, "Gemm", y, p.weight, p.bias), "transB", 1);
    else
        y = EMIT(e, "MatMul", y, p.weight);
    finish_layer(e, p.bias && !rows ? EMIT(e, "Add", y, p.bias) : y, order);
}

static void matmul(Exporter *e) {
    Order order = order_plain(e->node->in[1]->type.rank);
    if (((const MatmulAttrs *)e->node->attrs)->transpose_b) {
        order.axis[order.rank - 2]++;
        order.axis[order.rank - 1]--;
    }
    export_plain_result(
        e, 0, EMIT(e, "MatMul", export_plain_operand(e, 0), export_operand_as(e, 1, order)));
}

enum { QUERY, KEY, VALUE, MASK };

static Term *rounded_if_one_scale(Exporter *e, Term *x, const Value *v) {
    return v->type.quant && v->type.quant->count == 1 ? export_rounded(e, x, v->type.quant, 0) : x;
}

static Term *split_heads(Exporter *e, int operand, Ints perm) {
    const Value *v = e->node->in[operand];
    int64_t heads = ((const AttentionAttrs *)e->node->attrs)->heads;
    /* An extent of 0 is copied from the operand. */
    Term *x = EMIT(e, "Reshape", export_plain_operand(e, operand),
                   emit_ints(e, INTS(0, 0, heads, v->type.dim[2].value / heads)));
    return rounded_if_one_scale(e, emit_transpose(e, rounded_if_one_scale(e, x, v), perm), v);
}

/* As qcc's kernel has it, each row's best key weighs 255. */
static Term *mix_in_8_bits(Exporter *e, Term *scores, Term *values) {
    Term *last = emit_ints(e, INTS(3));
    Term *best = EMIT(e, "Max", EMIT(e, "ReduceMax", scores, last), emit_float(e, -FLT_MAX));
    Quant quant = {1, &(float){1.0f / 255}, &(uint8_t){0}};
    Term *weights = export_rounded(e, EMIT(e, "Exp", EMIT(e, "Sub", scores, best)), &quant, 0);
    Term *total = EMIT(e, "Max", EMIT(e, "ReduceSum", weights, last), emit_float(e, 0.5));
    return EMIT(e, "Div", EMIT(e, "MatMul", weights, values), total);
}

static Term *mix(Exporter *e, Term *scores, Term *values) {
    Term *weights = EMIT(e, "Softmax", scores);
    /* A row that the mask hides altogether gives 0. */
    if (e->node->in[MASK])
        weights = EMIT(e, "Where", EMIT(e, "IsNaN", weights), emit_float(e, 0), weights);
    return EMIT(e, "MatMul", weights, values);
}

static void attention(Exporter *e) {
    const Node *n = e->node;
    Ints by_head = INTS(0, 2, 1, 3);
    Term *scores =
        EMIT(e, "MatMul", split_heads(e, QUERY, by_head), split_heads(e, KEY, INTS(0, 2, 3, 1)));
    scores = EMIT(e, "Mul", scores, emit_float(e, ((const AttentionAttrs *)n->attrs)->scale));
    if (n->in[MASK])
        scores = EMIT(e, "Add", scores, export_plain_operand(e, MASK));
    bool in_8_bits = n->in[QUERY]->type.quant && !e->symmetric;
    Term *y = (in_8_bits ? mix_in_8_bits : mix)(e, scores, split_heads(e, VALUE, by_head));
    export_plain_result(e, 0,
                        EMIT(e, "Reshape", emit_transpose(e, y, by_head),
                             emit_ints(e, INTS(0, 0, n->out[0]->type.dim[2].value))));
}

const ExportRow export_product_rows[] = {
    {OP_CONV, conv}, {OP_LINEAR, linear}, {OP_MATMUL, matmul}, {OP_ATTENTION, attention}, {0},
};
