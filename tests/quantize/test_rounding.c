#include "ir/eval.h"
#include "ir/ops/product.h"
#include "passes/quantize/dense.h"
#include "passes/quantize/moments.h"
#include "passes/quantize/rounding.h"
#include "tests/support/test.h"

#include <math.h>

TEST(cholesky_factors_multiply_back) {
    enum { SIZE = 48 };
    const float *a = random_tensor(t, ELEM_F32, INTS(SIZE, SIZE)).data;
    float h[SIZE][SIZE] = {0}, r[SIZE][SIZE];
    for (int i = 0; i < SIZE * SIZE; i++) {
        for (int k = 0; k < SIZE; k++)
            h[i / SIZE][i % SIZE] += a[k * SIZE + i / SIZE] * a[k * SIZE + i % SIZE];
        r[i / SIZE][i % SIZE] = h[i / SIZE][i % SIZE] += (float)(i / SIZE == i % SIZE);
    }
    assert_true(dense_cholesky(r[0], SIZE));
    for (int i = 0; i < SIZE; i++)
        for (int j = i; j < SIZE; j++) {
            float sum = 0;
            for (int k = 0; k <= i; k++)
                sum += r[k][i] * r[k][j];
            assert_true(fabsf(sum - h[i][j]) < 1e-4f);
        }
    h[20][20] = -1;
    assert_false(dense_cholesky(h[0], SIZE));
}

/* Smooth along its rows and channels and far from zero, as real feature maps are. */
static Tensor correlated_image(Fixture *t, int64_t channels) {
    Tensor x = random_tensor(t, ELEM_F32, INTS(1, 40, 40, channels));
    float *data = x.data;
    for (int64_t i = channels; i < tensor_elements(&x); i++)
        data[i] = 0.3f * data[i] + 0.48f * (data[i - 1] + data[i - channels]) + 0.02f;
    return x;
}

static Tensor convolve(Fixture *t, const Tensor *x, const LayerAttrs *attrs, Tensor weight,
                       Tensor bias) {
    Graph *g = graph_create(t->arena, &t->diag);
    Type type = tensor_type(x);
    Value *input = build_input(g, "x", &type), *w = build_const(g, weight);
    Value *b = bias.data ? build_const(g, bias) : NULL;
    build_output(g, "y", BUILD(g, OP_CONV, attrs, input, w, b));
    Tensor y;
    assert_ok(t, graph_eval(t->arena, g, x, &y, &t->diag));
    return y;
}

/* What the moments of one image gain on another, in dB. */
static double gain_from_moments(Fixture *t, int64_t channels, int64_t groups) {
    LayerAttrs attrs = {.window = {.strides = INTS(1, 2), .pad_before = DIMS(dim_of(1), dim_of(0))},
                        .groups = groups};
    Tensor seen = correlated_image(t, channels), unseen = correlated_image(t, channels);
    Tensor weight = random_tensor(t, ELEM_F32, INTS(8, 3, 3, channels / groups));
    Value *x = input_like(t, "x", &seen), *w = build_const(t->g, weight);
    const Node *n = BUILD(t->g, OP_CONV, &attrs, x, w)->def;
    Moments **moments = moments_create(t->arena, t->g);
    moments_add(moments, x, (Observation){&seen, 1}, (Sampling){.runs = 1});

    LayerMatrix layer;
    assert_true(view_as_layer(n, &layer));
    const Quant fine = {1, (const float[]){1.0f / 64}, (const uint8_t[]){0}};
    Tensor exact = convolve(t, &unseen, &attrs, weight, (Tensor){0});
    double db[2];
    for (int tuned = 0; tuned < 2; tuned++) {
        RoundedLayer r = round_layer(t->arena, &layer, &fine, tuned ? moments[n->id] : NULL,
                                     &(QuantizeOptions){.threads = 2});
        Tensor real = tensor_dequantize(t->arena, &r.weight);
        for (int64_t i = 0; i < tensor_elements(&real); i++)
            ((float *)real.data)[i] /= fine.scale[0];
        Tensor y = convolve(t, &unseen, &attrs, real, r.bias_correction);
        db[tuned] = sqnr_db(&exact, &y);
    }
    assert_true(db[0] > 40);
    return db[1] - db[0];
}

TEST(moments_improve_a_dense_layer) {
    assert_true(gain_from_moments(t, 16, 1) > 3);
}

TEST(moments_improve_a_layer_of_several_blocks_and_groups) {
    assert_true(gain_from_moments(t, 180, 2) > 3);
}

TEST(moments_improve_a_depthwise_layer) {
    assert_true(gain_from_moments(t, 8, 8) > 3);
}

TEST_MAIN(CASE(cholesky_factors_multiply_back), CASE(moments_improve_a_dense_layer),
          CASE(moments_improve_a_layer_of_several_blocks_and_groups),
          CASE(moments_improve_a_depthwise_layer))
