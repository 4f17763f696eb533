#include "ir/ops/movement.h"
#include "ir/ops/reduction.h"
#include "tests/support/trial.h"

#include <math.h>

enum { ROUNDS = 100 };

static Shape shape_for(Fixture *t, int round, bool may_be_empty) {
    return random_shape(t, (int)random_int(t, 1, 4), round % 7 ? 2000 : 80000, may_be_empty);
}

/* Now and then with ties, infinities and NaN. */
static Value *awkward_input(Trial *r, Elem elem, const Shape *s) {
    static const float specials[] = {0, -0.0f, 1, 1, -INFINITY, INFINITY, NAN};
    Tensor x = random_tensor(r->t, elem, shape_ints(s));
    int64_t count = tensor_elements(&x);
    for (int i = elem == ELEM_F32 && count && random_chance(r->t, 3) ? 14 : 0; i > 0; i--)
        ((float *)x.data)[random_int(r->t, 0, count - 1)] = specials[i % COUNT(specials)];
    return trial_tensor(r, x);
}

TEST(reductions) {
    static const Opcode ops[] = {OP_REDUCE_SUM, OP_REDUCE_MEAN, OP_REDUCE_MEAN,
                                 OP_REDUCE_MAX, OP_REDUCE_MIN,  OP_REDUCE_PROD};
    for (int round = 0; round < 4 * ROUNDS; round++) {
        Trial r = trial_begin(t);
        Opcode op = ops[round % COUNT(ops)];
        Shape s = shape_for(t, round, true), axes = {0};
        for (int i = 0; i < s.rank; i++)
            if (random_chance(t, 2))
                axes.extents[axes.rank++] = i;
        Elem elem = random_elem(t);
        if (elem == ELEM_BOOL && op != OP_REDUCE_MAX && op != OP_REDUCE_MIN)
            elem = ELEM_F32;
        bool absorbs = op_desc(op)->quant == QUANT_ABSORBS && !random_chance(t, 4);
        Value *x =
            absorbs ? trial_any_input(&r, elem, shape_ints(&s)) : awkward_input(&r, elem, &s);
        trial_check(
            &r, trial_quantize_result(&r, BUILD(r.g, op, &(ReduceAttrs){shape_ints(&axes)}, x)));
    }
}

TEST(means_of_quantized_images) {
    static const int64_t shapes[][4] = {{1, 7, 7, 1280}, {2, 40, 41, 16}, {1, 28, 28, 72},
                                        {3, 1, 1, 5},    {1, 30, 30, 1},  {1, 0, 4, 3}};
    for (int i = 0; i < 2 * COUNT(shapes); i++) {
        Trial r = trial_begin(t);
        const int64_t *s = shapes[i / 2];
        Value *x = build_quantize(r.g, trial_input(&r, ELEM_F32, (Ints){4, s}),
                                  random_quant(t, i % 2 ? (int)s[3] : 1));
        trial_check(&r, BUILD(r.g, OP_REDUCE_MEAN, &(ReduceAttrs){INTS(1, 2)}, x));
    }
}

TEST(rankings) {
    for (int round = 0; round < 2 * ROUNDS; round++) {
        Trial r = trial_begin(t);
        Shape s = shape_for(t, round, true);
        int64_t axis = random_int(t, 0, s.rank - 1);
        Value *x = awkward_input(&r, random_elem(t), &s);
        TopKAttrs top = {axis, dim_of(random_int(t, 0, s.extents[axis])), random_chance(t, 2)};
        if (round % 2 || !s.extents[axis])
            trial_check(&r, BUILD(r.g, OP_TOP_K, &top, x));
        else
            trial_check(&r, BUILD(r.g, round % 4 ? OP_ARG_MAX : OP_ARG_MIN,
                                  (&(ArgAttrs){axis, top.smallest}), x));
    }
}

TEST(running_sums) {
    for (int round = 0; round < ROUNDS / 2; round++) {
        Trial r = trial_begin(t);
        Shape s = shape_for(t, round, true);
        CumsumAttrs a = {random_int(t, 0, s.rank - 1), round & 1, round & 2};
        trial_check(&r, BUILD(r.g, OP_CUMSUM, &a, awkward_input(&r, (Elem)(round % 3), &s)));
    }
}

TEST(softmaxes) {
    for (int round = 0; round < ROUNDS; round++) {
        Trial r = trial_begin(t);
        Shape s = shape_for(t, round, true);
        /* The negation leaves memory that softmax may work in. */
        Value *x = BUILD(r.g, OP_NEG, NULL, awkward_input(&r, ELEM_F32, &s));
        Value *y = BUILD(r.g, round % 3 ? OP_SOFTMAX : OP_LOG_SOFTMAX,
                         &(AxisAttrs){random_int(t, 0, s.rank - 1)}, x);
        trial_check(&r, BUILD(r.g, OP_ADD, NULL, y, trial_quantize_result(&r, y)));
    }
}

TEST(layer_norms) {
    for (int round = 0; round < ROUNDS / 2; round++) {
        Trial r = trial_begin(t);
        Shape s = shape_for(t, round, true);
        Value *x = trial_input(&r, ELEM_F32, shape_ints(&s));
        Value *scale = round & 1 ? trial_input(&r, ELEM_F32, INTS(s.extents[s.rank - 1])) : NULL;
        Value *bias = round & 2 ? trial_input(&r, ELEM_F32, INTS(s.extents[s.rank - 1])) : NULL;
        trial_check(&r, trial_quantize_result(&r, BUILD(r.g, OP_LAYER_NORM,
                                                        &(LayerNormAttrs){1e-5f}, x, scale, bias)));
    }
}

TEST(batch_norms) {
    for (int round = 0; round < ROUNDS / 2; round++) {
        Trial r = trial_begin(t);
        Shape s = shape_for(t, round, true);
        Value *in[5] = {trial_real_input(&r, shape_ints(&s))};
        int count = round % 4 == 1 ? 3 : 5;
        for (int k = 1; k < count; k++)
            in[k] = trial_real_input(&r, INTS(s.extents[s.rank - 1]));
        BatchNormAttrs a = {round % 2 ? 1e-5f : 1.5f, round % 2};
        trial_check(&r, trial_quantize_result(&r, build(r.g, OP_BATCH_NORM, &a, count, in)));
    }
}

TEST(local_response_norms) {
    for (int round = 0; round < ROUNDS / 2; round++) {
        Trial r = trial_begin(t);
        Shape s = shape_for(t, round, true);
        LrnAttrs a = {random_int(t, 0, 4), random_int(t, 0, 4), 0.3f, round % 2 ? 0.75f : 0.6f,
                      1.5f};
        trial_check(&r, trial_quantize_result(
                            &r, BUILD(r.g, OP_LRN, &a, trial_real_input(&r, shape_ints(&s)))));
    }
}

TEST_MAIN(CASE(reductions), CASE(means_of_quantized_images), CASE(rankings), CASE(running_sums),
          CASE(softmaxes), CASE(layer_norms), CASE(batch_norms), CASE(local_response_norms))
