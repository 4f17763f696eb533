#include "tests/cuda/layers.h"

#include <math.h>

int64_t channels_of(const Value *v) {
    return v->type.dim[v->type.rank - 1].value;
}

Value *with_scales(Fixture *t, Value *v, const Quant *quant) {
    assert_ok(t, v);
    v->def->quant = quant;
    assert_ok(t, node_infer(v->def));
    return v;
}

static Value *add_weight(Fixture *t, Ints shape, bool int8) {
    Tensor w = random_tensor(t, int8 ? ELEM_I8 : ELEM_F32, shape);
    if (int8) {
        int outputs = (int)w.shape[0];
        float depth = (float)tensor_product(&w, 1, w.rank);
        float *scale = NEW_ARRAY(t->arena, float, outputs);
        for (int c = 0; c < outputs; c++)
            scale[c] = random_float(t, 0.5f, 1) / (4000 * sqrtf(depth));
        Quant quant = {outputs, scale, NEW_ARRAY(t->arena, uint8_t, outputs)};
        w.quant = arena_copy(t->arena, &quant, sizeof quant);
    }
    return build_const(t->g, w);
}

Value *add_conv(Fixture *t, Value *x, Conv conv) {
    int64_t kernel = conv.kernel ? conv.kernel : 1, stride = conv.stride ? conv.stride : 1;
    int64_t groups = conv.groups ? conv.groups : 1;
    const Dim pads[] = {dim_of(kernel / 2), dim_of(kernel / 2)};
    const Dim *kept = arena_copy(t->arena, pads, sizeof pads);
    const int64_t strides[] = {stride, stride};
    LayerAttrs attrs = {{.strides = {2, arena_copy(t->arena, strides, sizeof strides)},
                         .pad_before = {2, kept},
                         .pad_after = {2, kept}},
                        groups,
                        conv.act,
                        .beta = 1};
    bool int8 = x->type.quant;
    Value *w = add_weight(t, INTS(conv.outputs, kernel, kernel, channels_of(x) / groups), int8);
    Value *bias = build_const(t->g, random_tensor(t, ELEM_F32, INTS(conv.outputs)));
    Value *y = BUILD(t->g, OP_CONV, &attrs, x, w, bias, conv.residual);
    return with_scales(t, y,
                       int8 && !conv.float_result ? random_quant(t, (int)conv.outputs) : NULL);
}
