#include "ir/ops/pixels.h"
#include "ir/ops/reference.h"

static bool infer(Infer *s) {
    const NormalizePixelsAttrs *a = s->attrs;
    const Type *x = s->in[0];
    s->out[0] = *x;
    s->out[0].elem = ELEM_F32;
    if (!infer_elem(s, 0, ELEM_U8))
        return false;
    if (!x->rank || a->mean.count != a->std.count || a->mean.count < 1 ||
        a->mean.count > QCC_MAX_PIXEL_CHANNELS)
        return infer_error(s, "needs a mean and a std for each of 1 to %d channels",
                           QCC_MAX_PIXEL_CHANNELS);
    return infer_equal(s, x->dim[x->rank - 1], dim_of(a->mean.count), "the channel count");
}

static bool eval(Eval *e) {
    const NormalizePixelsAttrs *a = e->attrs;
    const uint8_t *x = e->in[0]->data;
    float *y = e->out[0].data;
    for (int64_t i = 0, count = tensor_elements(e->out); i < count; i++)
        y[i] = qcc_normalize_pixel(x[i], a->mean.items[i % a->mean.count],
                                   a->std.items[i % a->std.count]);
    return true;
}

static const AttrDesc schema[] = {
    ATTR(NormalizePixelsAttrs, mean, ATTR_FLOATS),
    ATTR(NormalizePixelsAttrs, std, ATTR_FLOATS),
    {0},
};

const OpDesc op_normalize_pixels = {
    .name = "normalize_pixels",
    .inputs = 1,
    .outputs = 1,
    OP_ATTRS(NormalizePixelsAttrs, schema),
    .infer = infer,
    .eval = eval,
    .quant = QUANT_RESULT,
};
