/* layer_norm and batch_norm: y = fma((x - mean) / deviation, scale, bias) along the last axis. */
#include "ir/ops/reduction.h"
#include "ir/ops/reference.h"

enum { INPUT, SCALE, BIAS, MEAN, VARIANCE };

static bool infer_norm(Infer *s) {
    const Type *x = s->in[INPUT];
    s->out[0] = *x;
    if (x->rank < 1)
        return infer_error(s, "the input cannot be a scalar");
    for (int i = SCALE; i < s->in_count; i++)
        if (s->in[i] &&
            !(infer_elem(s, i, ELEM_F32) && infer_rank(s, i, 1) &&
              infer_equal(s, x->dim[x->rank - 1], s->in[i]->dim[0], "the number of channels")))
            return false;
    return infer_elem(s, INPUT, ELEM_F32);
}

static float parameter(const Eval *e, int operand, int64_t channel, float absent) {
    return e->in[operand] ? tensor_floats(e->in[operand])[channel] : absent;
}

static void eval_row(const Eval *e, const float *x, float *y, int64_t length) {
    float sums[QCC_SUM_LANES] = {0}, squares[QCC_SUM_LANES] = {0};
    for (int64_t c = 0; c < length; c++)
        sums[c % QCC_SUM_LANES] += x[c];
    float mean = qcc_sum_lanes(sums) / (float)length;
    for (int64_t c = 0; c < length; c++)
        squares[c % QCC_SUM_LANES] += (x[c] - mean) * (x[c] - mean);
    float variance = qcc_sum_lanes(squares) / (float)length;
    float inverse = 1.0f / sqrtf(variance + ((const LayerNormAttrs *)e->attrs)->epsilon);
    for (int64_t c = 0; c < length; c++)
        y[c] = fmaf((x[c] - mean) * inverse, parameter(e, SCALE, c, 1), parameter(e, BIAS, c, 0));
}

static bool eval_layer_norm(Eval *e) {
    const Tensor *x = e->in[INPUT];
    int64_t length = x->shape[x->rank - 1];
    for (int64_t i = 0, count = tensor_elements(x); i < count; i += length)
        eval_row(e, tensor_floats(x) + i, tensor_floats(&e->out[0]) + i, length);
    return true;
}

static const AttrDesc layer_norm_schema[] = {ATTR(LayerNormAttrs, epsilon, ATTR_FLOAT), {0}};

const OpDesc op_layer_norm = {
    .name = "layer_norm",
    .inputs = 3,
    .optional_inputs = 2,
    .outputs = 1,
    OP_ATTRS(LayerNormAttrs, layer_norm_schema),
    .infer = infer_norm,
    .eval = eval_layer_norm,
    .quant = QUANT_RESULT,
};

static bool infer_batch_norm(Infer *s) {
    if (!((const BatchNormAttrs *)s->attrs)->batch_statistics && !(s->in[MEAN] && s->in[VARIANCE]))
        return infer_error(s, "needs a mean and a variance, or batch_statistics");
    return infer_norm(s);
}

/* In double, since a channel of a batch is long. */
static void measure_channel(const Tensor *x, int64_t channel, float *mean, float *variance) {
    int64_t channels = x->shape[x->rank - 1], count = tensor_elements(x), rows = count / channels;
    double sum = 0, squares = 0;
    for (int64_t i = channel; i < count; i += channels)
        sum += tensor_get(x, i);
    double centre = sum / (double)rows;
    for (int64_t i = channel; i < count; i += channels)
        squares += (tensor_get(x, i) - centre) * (tensor_get(x, i) - centre);
    *mean = (float)centre;
    *variance = (float)(squares / (double)rows);
}

static bool eval_batch_norm(Eval *e) {
    const BatchNormAttrs *a = e->attrs;
    const Tensor *x = e->in[INPUT];
    int64_t channels = x->shape[x->rank - 1], count = tensor_elements(x);
    for (int64_t c = 0; c < channels; c++) {
        float mean = parameter(e, MEAN, c, 0), variance = parameter(e, VARIANCE, c, 1);
        if (a->batch_statistics)
            measure_channel(x, c, &mean, &variance);
        float gain = parameter(e, SCALE, c, 1) / sqrtf(variance + a->epsilon);
        for (int64_t i = c; i < count; i += channels)
            tensor_floats(&e->out[0])[i] =
                fmaf(tensor_floats(x)[i] - mean, gain, parameter(e, BIAS, c, 0));
    }
    return true;
}

static const AttrDesc batch_norm_schema[] = {ATTR(BatchNormAttrs, epsilon, ATTR_FLOAT),
                                             ATTR(BatchNormAttrs, batch_statistics, ATTR_BOOL),
                                             {0}};

const OpDesc op_batch_norm = {
    .name = "batch_norm",
    .inputs = 5,
    .optional_inputs = 2,
    .outputs = 1,
    OP_ATTRS(BatchNormAttrs, batch_norm_schema),
    .infer = infer_batch_norm,
    .eval = eval_batch_norm,
    .quant = QUANT_ABSORBS,
};
