#include "ir/ops/reduction.h"
#include "ir/ops/reference.h"

static bool infer(Infer *s) {
    const LrnAttrs *a = s->attrs;
    s->out[0] = *s->in[0];
    if (s->in[0]->rank < 1)
        return infer_error(s, "the input cannot be a scalar");
    if (a->before < 0 || a->after < 0)
        return infer_error(s, "before and after cannot be negative");
    return infer_elem(s, 0, ELEM_F32);
}

static bool eval(Eval *e) {
    const LrnAttrs *a = e->attrs;
    const float *x = tensor_floats(e->in[0]);
    int64_t channels = e->in[0]->shape[e->in[0]->rank - 1];
    for (int64_t i = 0, count = tensor_elements(e->in[0]); i < count; i++) {
        int64_t c = i % channels;
        float sum = 0;
        for (int64_t k = c < a->before ? -c : -a->before; k <= a->after && c + k < channels; k++)
            sum += x[i + k] * x[i + k];
        tensor_floats(&e->out[0])[i] = qcc_lrn_divide(x[i], fmaf(sum, a->alpha, a->bias), a->beta);
    }
    return true;
}

static const AttrDesc schema[] = {
    ATTR(LrnAttrs, before, ATTR_INT),  ATTR(LrnAttrs, after, ATTR_INT),
    ATTR(LrnAttrs, alpha, ATTR_FLOAT), ATTR(LrnAttrs, beta, ATTR_FLOAT),
    ATTR(LrnAttrs, bias, ATTR_FLOAT),  {0},
};

const OpDesc op_lrn = {
    .name = "lrn",
    .inputs = 1,
    .outputs = 1,
    .flags = OP_WINDOWED,
    OP_ATTRS(LrnAttrs, schema),
    .infer = infer,
    .eval = eval,
    .quant = QUANT_ABSORBS,
};
