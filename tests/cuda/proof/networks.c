#include "tests/cuda/proof/networks.h"

#include "ir/ops/reduction.h"
#include "tests/cuda/layers.h"

static Value *halve_by_maximum(Fixture *t, Value *x) {
    const Dim one[] = {dim_of(1), dim_of(1)};
    const Dims pads = {2, arena_copy(t->arena, one, sizeof one)};
    static const int64_t kernel[] = {3, 3}, strides[] = {2, 2};
    PoolAttrs pool = {{2, kernel},
                      {.strides = {2, strides}, .pad_before = pads, .pad_after = pads}};
    return with_scales(t, BUILD(t->g, OP_MAX_POOL, &pool, x), x->type.quant);
}

static Value *bottleneck(Fixture *t, Value *x, int64_t width, int64_t stride) {
    Value *shortcut =
        channels_of(x) == 4 * width ? x : add_conv(t, x, (Conv){4 * width, .stride = stride});
    x = add_conv(t, x, (Conv){width, .act = QCC_ACT_RELU});
    x = add_conv(t, x, (Conv){width, 3, stride, .act = QCC_ACT_RELU});
    return add_conv(t, x, (Conv){4 * width, .act = QCC_ACT_RELU, .residual = shortcut});
}

static Value *resnet50(Fixture *t, Value *x) {
    static const int blocks[] = {3, 4, 6, 3};
    x = halve_by_maximum(t, add_conv(t, x, (Conv){64, 7, 2, .act = QCC_ACT_RELU}));
    for (int stage = 0; stage < COUNT(blocks); stage++)
        for (int i = 0; i < blocks[stage]; i++)
            x = bottleneck(t, x, 64 << stage, stage && !i ? 2 : 1);
    return x;
}

static Value *inverted_residual(Fixture *t, Value *x, int64_t growth, int64_t outputs,
                                int64_t stride) {
    int64_t wide = growth * channels_of(x);
    Value *shortcut = channels_of(x) == outputs ? x : NULL;
    if (growth > 1)
        x = add_conv(t, x, (Conv){wide, .act = QCC_ACT_CLIP});
    x = add_conv(t, x, (Conv){wide, 3, stride, wide, QCC_ACT_CLIP});
    return add_conv(t, x, (Conv){outputs, .residual = shortcut});
}

static Value *mobilenet_v2(Fixture *t, Value *x) {
    static const struct {
        int outputs, blocks, stride;
    } stages[] = {{16, 1, 1}, {24, 2, 2},  {32, 3, 2}, {64, 4, 2},
                  {96, 3, 1}, {160, 3, 2}, {320, 1, 1}};
    x = add_conv(t, x, (Conv){32, 3, 2, .act = QCC_ACT_CLIP});
    for (int s = 0; s < COUNT(stages); s++)
        for (int i = 0; i < stages[s].blocks; i++)
            x = inverted_residual(t, x, s ? 6 : 1, stages[s].outputs, i ? 1 : stages[s].stride);
    return add_conv(t, x, (Conv){1280, .act = QCC_ACT_CLIP});
}

const Network networks[] = {{"resnet50", resnet50}, {"mobilenet_v2", mobilenet_v2}};
const int network_count = COUNT(networks);

void network_build(Fixture *t, const Network *network, int64_t side) {
    static const int64_t axes[] = {1, 2};
    fixture_reset(t);
    Type type = {
        ELEM_F32, 4, {dim_symbol(t->arena, "batch"), dim_of(side), dim_of(side), dim_of(3)}};
    Value *x = build_quantize(t->g, build_input(t->g, "image", &type), random_quant(t, 3));
    x = network->features(t, x);
    x = with_scales(t, BUILD(t->g, OP_REDUCE_MEAN, (&(ReduceAttrs){{2, axes}}), x), x->type.quant);
    x = add_conv(t, x, (Conv){1000, .float_result = true});
    assert_ok(t, build_output(t->g, "scores", x) && graph_verify(t->g, "building"));
}
