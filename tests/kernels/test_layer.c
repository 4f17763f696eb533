/* Convolutions and linear layers against the reference evaluator. */
#include "ir/ops/product.h"
#include "runtime/cpu/layer/layer.h"
#include "tests/support/kernel_check.h"

#include <math.h>
#include <string.h>

typedef struct {
    bool int8, linear;
    int64_t images, height, width, inputs, outputs, groups;
    int64_t kernel[2], strides[2], dilations[2], before[2], after[2];
    int extreme_weight; /* if set, every weight is this and every input 255 */
    bool computed_parameters;
} Shape;

typedef struct {
    Tensor tensors[4];
    int count;
} Inputs;

static Value *add_input(Fixture *t, Inputs *inputs, Ints shape) {
    Tensor *tensor = &inputs->tensors[inputs->count];
    *tensor = random_tensor(t, ELEM_F32, shape);
    return input_like(t, arena_printf(t->arena, "x%d", inputs->count++), tensor);
}

static Value *quantized(Fixture *t, Value *v) {
    int64_t channels = v->type.dim[v->type.rank - 1].value;
    return build_quantize(t->g, v, random_quant(t, random_int(t, 0, 3) ? (int)channels : 1));
}

static Value *make_weight(Fixture *t, const Shape *s, Inputs *inputs) {
    Ints shape = s->linear ? INTS(s->outputs, s->inputs)
                           : INTS(s->outputs, s->kernel[0], s->kernel[1], s->inputs / s->groups);
    if (s->computed_parameters && !s->int8)
        return add_input(t, inputs, shape);
    Tensor w = random_tensor(t, s->int8 ? ELEM_I8 : ELEM_F32, shape);
    if (s->extreme_weight)
        memset(w.data, s->extreme_weight, tensor_bytes(&w));
    if (s->int8) {
        /* Scales that spread the results over the range of u8. */
        float depth = (float)tensor_product(&w, 1, w.rank),
              *scale = NEW_ARRAY(t->arena, float, s->outputs);
        for (int64_t c = 0; c < s->outputs; c++)
            scale[c] = random_float(t, 0.5f, 1) /
                       (s->extreme_weight ? 32385 * depth : 8000 * sqrtf(depth));
        Quant quant = {(int)s->outputs, scale, NEW_ARRAY(t->arena, uint8_t, s->outputs)};
        w.quant = arena_copy(t->arena, &quant, sizeof quant);
    }
    return build_const(t->g, w);
}

static Value *make_input(Fixture *t, const Shape *s, Inputs *inputs) {
    Value *x = add_input(t, inputs, INTS(s->images, s->height, s->width, s->inputs));
    if (!s->extreme_weight)
        return s->int8 ? quantized(t, x) : x;
    static const float tiny = 1e-30f;
    static const uint8_t zero = 0;
    static const Quant saturating = {1, &tiny, &zero};
    return build_quantize(t->g, BUILD(t->g, OP_ABS, NULL, x), &saturating);
}

static LayerAttrs random_attrs(Fixture *t, const Shape *s) {
    static const QccActivation common[] = {QCC_ACT_NONE, QCC_ACT_RELU, QCC_ACT_CLIP,
                                           QCC_ACT_LEAKY_RELU, QCC_ACT_HARD_SWISH};
    LayerAttrs a = {.act = random_int(t, 0, 2) ? common[random_int(t, 0, 4)]
                                               : (QccActivation)random_int(t, 0, QCC_ACT_MISH),
                    .alpha = random_float(t, -0.2f, 0.4f),
                    .beta = random_float(t, 0.3f, 0.9f),
                    .residual_last = random_int(t, 0, 1)};
    if (s->linear)
        return a;
    const Dim pads[] = {dim_of(s->before[0]), dim_of(s->before[1]), dim_of(s->after[0]),
                        dim_of(s->after[1])};
    const Dim *kept = arena_copy(t->arena, pads, sizeof pads);
    a.window = (Window){{2, s->strides}, {2, s->dilations}, {2, kept}, {2, kept + 2}};
    a.groups = s->groups;
    return a;
}

static void check_layer(Fixture *t, const Shape *s) {
    fixture_reset(t);
    Inputs inputs = {0};
    Value *x = make_input(t, s, &inputs), *w = make_weight(t, s, &inputs), *bias = NULL;
    if (s->computed_parameters)
        bias = add_input(t, &inputs, INTS(s->outputs));
    else if (random_int(t, 0, 3))
        bias = build_const(t->g, random_tensor(t, ELEM_F32, INTS(s->outputs)));
    LayerAttrs attrs = s->extreme_weight ? (LayerAttrs){0} : random_attrs(t, s);
    Value *y = BUILD(t->g, s->linear ? OP_LINEAR : OP_CONV, &attrs, x, w, bias);
    assert_ok(t, y);
    if (!s->extreme_weight && !random_int(t, 0, 2)) {
        Tensor shape = tensor_of_type(&y->type);
        graph_build_before(t->g, y->def);
        Value *residual = add_input(t, &inputs, (Ints){shape.rank, shape.shape});
        node_set_input(y->def, LAYER_RESIDUAL,
                       random_int(t, 0, 3) ? quantized(t, residual) : residual);
        graph_build_before(t->g, NULL);
    }
    if (!s->extreme_weight && random_int(t, 0, 3) >= (s->int8 ? 1 : 3)) {
        y->def->quant = random_quant(t, random_int(t, 0, 3) ? (int)s->outputs : 1);
        assert_ok(t, node_infer(y->def));
        y = BUILD(t->g, OP_DEQUANTIZE, NULL, y);
    }
    assert_ok(t, build_output(t->g, "y", y));
    assert_kernels_match(t, inputs.tensors);
}

static Shape random_shape(Fixture *t, int64_t most_kernel, int64_t most_side) {
    Shape s = {.int8 = random_int(t, 0, 3), .images = random_int(t, 1, 3), .groups = 1};
    int64_t sides[2];
    for (int i = 0; i < 2; i++) {
        s.kernel[i] = random_int(t, 1, most_kernel);
        s.strides[i] = random_int(t, 0, 1) ? 1 : random_int(t, 1, 3);
        s.dilations[i] = random_int(t, 0, 3) ? 1 : 2;
        bool padded = random_int(t, 0, 2) && most_kernel > 1;
        s.before[i] = padded ? random_int(t, 0, 3) : 0;
        s.after[i] = padded ? random_int(t, 0, 3) : 0;
        int64_t least = (s.kernel[i] - 1) * s.dilations[i] + 1 - s.before[i] - s.after[i];
        sides[i] = (least > 1 ? least : 1) + random_int(t, 0, most_side);
    }
    s.height = sides[0];
    s.width = sides[1];
    return s;
}

TEST(dense_convolutions) {
    for (int round = 0; round < 120; round++) {
        Shape s = random_shape(t, round % 3 ? 4 : 1, 7);
        s.inputs = random_int(t, 1, round % 4 ? 9 : 40);
        s.outputs = random_int(t, 1, round % 4 ? 140 : 20);
        s.computed_parameters = round % 10 == 0;
        check_layer(t, &s);
    }
}

TEST(grouped_convolutions) {
    for (int round = 0; round < 50; round++) {
        Shape s = random_shape(t, 3, 5);
        s.groups = random_int(t, 2, 5);
        s.inputs = s.groups * random_int(t, 1, 6);
        s.outputs = s.groups * random_int(t, 1, round % 4 ? 7 : 70);
        check_layer(t, &s);
    }
}

TEST(depthwise_convolutions) {
    for (int round = 0; round < 100; round++) {
        Shape s = random_shape(t, round % 3 ? 3 : 7, 6);
        s.width += round % 5 ? 0 : 40;
        s.groups = s.inputs = s.outputs = random_int(t, 2, round % 5 ? 150 : 20);
        s.computed_parameters = round % 10 == 1;
        check_layer(t, &s);
    }
}

/* Several pixels are computed as one where the width divides, and for depthwise layers anyway. */
TEST(layers_with_few_channels) {
    for (int round = 0; round < 90; round++) {
        Shape s = random_shape(t, round % 3 ? 3 : 1, 3);
        int64_t pixels = round % 4 ? 8 * random_int(t, 1, 6) : random_int(t, 30, 260);
        s.before[1] = s.after[1] = s.kernel[1] / 2;
        s.width =
            (pixels - 1) * s.strides[1] + (s.kernel[1] - 1) * s.dilations[1] + 1 - 2 * s.before[1];
        s.inputs = random_int(t, 1, 24);
        s.outputs = round % 3 == 1 ? s.inputs : random_int(t, 1, 24);
        s.groups = round % 3 == 1 ? s.inputs : 1;
        check_layer(t, &s);
    }
}

static QccLayerAxis axis_of_3x3(int64_t padded) {
    return (QccLayerAxis){.out = padded - 2, .kernel = 3, .stride = 1, .dilation = 1};
}

/* Keeps a change to the cost model from leaving Winograd untested. */
static bool picks_winograd_everywhere(const Shape *s) {
    QccLayerShape shape = {.images = s->images,
                           .y = axis_of_3x3(s->height + s->before[0] + s->after[0]),
                           .x = axis_of_3x3(s->width + s->before[1] + s->after[1]),
                           .inputs = s->inputs,
                           .outputs = s->outputs,
                           .groups = 1,
                           .depth = 9 * s->inputs};
    shape.pixels = s->images * shape.y.out * shape.x.out;
    for (QccIsa isa = QCC_ISA_PORTABLE; isa <= QCC_ISA_AVX512_VNNI; isa++) {
        const QccProducts *simd = QCC_SIMD_PICK(products, isa);
        QccLayer layer = {.products = simd, .int8 = true, .cell = simd->int8_cell};
        if (qcc_layer_winograd.cost(&layer, &shape) >= qcc_layer_direct.cost(&layer, &shape))
            return false;
    }
    return true;
}

TEST(three_by_three_convolutions) {
    int by_winograd = 0;
    for (int round = 0; round < 16; round++) {
        Shape s = {true,
                   false,
                   random_int(t, 1, 2),
                   random_int(t, 14, 17),
                   random_int(t, 14, 22),
                   random_int(t, 55, 70),
                   random_int(t, 49, 90),
                   1,
                   {3, 3},
                   {1, 1},
                   {1, 1},
                   {random_int(t, 0, 2), random_int(t, 0, 2)},
                   {random_int(t, 0, 1), random_int(t, 0, 1)}};
        check_layer(t, &s);
        by_winograd += picks_winograd_everywhere(&s);
    }
    assert_true(by_winograd >= 8);
}

TEST(linear_layers) {
    for (int round = 0; round < 80; round++) {
        Shape s = {random_int(t, 0, 3),
                   true,
                   1,
                   random_int(t, 1, 3),
                   random_int(t, 1, 30),
                   random_int(t, 1, 200),
                   random_int(t, 1, 150),
                   1,
                   .computed_parameters = round % 10 == 0};
        check_layer(t, &s);
    }
}

/* Pairs of these products overflow 16 bits, and 115 channels are the most whose 3x3 sums stay
 * within Winograd's 2^25. */
TEST(the_largest_sums_are_exact) {
    for (int64_t inputs = 114; inputs <= 117; inputs++) {
        Shape s = {true, false, 1,      18,     18,     inputs,
                   64,   1,     {3, 3}, {1, 1}, {1, 1}, .extreme_weight = inputs % 2 ? 127 : -127};
        assert_true(picks_winograd_everywhere(&s));
        check_layer(t, &s);
    }
    check_layer(t, &(Shape){true, true, 1, 1, 7, 60000, 3, 1, .extreme_weight = 127});
}

TEST_MAIN(CASE(dense_convolutions), CASE(grouped_convolutions), CASE(depthwise_convolutions),
          CASE(three_by_three_convolutions), CASE(layers_with_few_channels), CASE(linear_layers),
          CASE(the_largest_sums_are_exact))
