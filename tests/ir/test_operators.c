/* Descriptors against values worked out by hand. */
#include "ir/eval.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/reduction.h"
#include "ir/ops/resize.h"
#include "ir/ops/window.h"
#include "tests/support/test.h"

#include <math.h>

#define VALUES(...) ((Floats){COUNT(((float[]){__VA_ARGS__})), (const float[]){__VA_ARGS__}})
#define D(value) dim_of(value)

static Value *constant(Fixture *t, Elem elem, Ints shape, Floats values) {
    Tensor x = tensor_create(t->arena, elem, shape.count, shape.items);
    assert_int_equal(tensor_elements(&x), values.count);
    for (int i = 0; i < values.count; i++)
        if (elem == ELEM_F32)
            ((float *)x.data)[i] = values.items[i];
        else
            tensor_set_int(&x, i, (int64_t)values.items[i]);
    return build_const(t->g, x);
}

static Value *reals(Fixture *t, Floats values) {
    return constant(t, ELEM_F32, INTS(values.count), values);
}

/* 1, 2, 3 and so on. */
static Value *counting(Fixture *t, Ints shape) {
    Tensor x = tensor_create(t->arena, ELEM_F32, shape.count, shape.items);
    for (int64_t i = 0; i < tensor_elements(&x); i++)
        tensor_set_int(&x, i, i + 1);
    return build_const(t->g, x);
}

static void expect(Fixture *t, Value *v, const char *type, Floats values) {
    assert_ok(t, v);
    assert_string_equal(type_text(t->arena, &v->type), type);
    const Tensor *y = value_known_tensor(v);
    assert_non_null(y);
    assert_int_equal(tensor_elements(y), values.count);
    for (int i = 0; i < values.count; i++)
        if (!(fabs(tensor_get(y, i) - values.items[i]) < 1e-5) &&
            !(isnan(tensor_get(y, i)) && isnan(values.items[i])))
            fail_msg("element %d of %s is %g, not %g", i, v->def->desc->name, tensor_get(y, i),
                     values.items[i]);
}

TEST(elementwise_operators_broadcast) {
    Graph *g = t->g;
    Value *column = counting(t, INTS(2, 1)), *row = reals(t, VALUES(-3, 2, NAN));
    expect(t, BUILD(g, OP_SUB, NULL, column, row), "f32[2, 3]", VALUES(4, -1, NAN, 5, 0, NAN));
    expect(t, BUILD(g, OP_MAX, NULL, column, row), "f32[2, 3]", VALUES(1, 2, NAN, 2, 2, NAN));
    expect(t, BUILD(g, OP_PRELU, NULL, row, column), "f32[2, 3]", VALUES(-3, 2, NAN, -6, 2, NAN));
    expect(t, BUILD(g, OP_MOD, NULL, row, build_scalar(g, ELEM_F32, 2.5)), "f32[3]",
           VALUES(2, 2, NAN));
    Value *less = BUILD(g, OP_LESS, NULL, column, row);
    expect(t, BUILD(g, OP_NOT, NULL, less), "bool[2, 3]", VALUES(1, 0, 1, 1, 1, 1));
    expect(t, BUILD(g, OP_SELECT, NULL, less, row, column), "f32[2, 3]", VALUES(1, 2, 1, 2, 2, 2));
    expect(t, BUILD(g, OP_NOT, NULL, build_cast(g, row, ELEM_I32)), "i32[3]", VALUES(2, -3, -1));
}

TEST(movement) {
    Graph *g = t->g;
    Value *x = counting(t, INTS(2, 3));
    expect(t, build_transpose(g, x, INTS(1, 0)), "f32[3, 2]", VALUES(1, 4, 2, 5, 3, 6));
    SliceAttrs backward = {DIMS(D(1), D(2)), DIMS(D(1), D(2)), INTS(1, -2)};
    expect(t, BUILD(g, OP_SLICE, &backward, x), "f32[1, 2]", VALUES(6, 4));
    expect(t, BUILD(g, OP_CONCAT, &(AxisAttrs){1}, counting(t, INTS(2, 1)), x), "f32[2, 4]",
           VALUES(1, 1, 2, 3, 2, 4, 5, 6));
    expect(t, BUILD(g, OP_EXPAND, &(ShapeAttrs){DIMS(D(1), D(2), D(2))}, counting(t, INTS(2, 1))),
           "f32[1, 2, 2]", VALUES(1, 1, 2, 2));
}

TEST(padding_modes) {
    const Floats expected[] = {
        [PAD_CONSTANT] = VALUES(0, 0, 0, 0, 1, 2, 3, 0),
        [PAD_REFLECT] = VALUES(1, 2, 3, 2, 1, 2, 3, 2),
        [PAD_EDGE] = VALUES(1, 1, 1, 1, 1, 2, 3, 3),
        [PAD_WRAP] = VALUES(3, 1, 2, 3, 1, 2, 3, 1),
        [PAD_SYMMETRIC] = VALUES(3, 3, 2, 1, 1, 2, 3, 3),
    };
    for (int mode = 0; mode < COUNT(expected); mode++) {
        PadAttrs a = {DIMS(D(4)), DIMS(D(1)), (PadMode)mode};
        expect(t, BUILD(t->g, OP_PAD, &a, counting(t, INTS(3))), "f32[8]", expected[mode]);
    }
}

TEST(indexing) {
    Graph *g = t->g;
    Value *x = counting(t, INTS(2, 3)), *column = constant(t, ELEM_I64, INTS(2, 1), VALUES(-1, 0));
    expect(t, BUILD(g, OP_GATHER, &(AxisAttrs){1}, x, column), "f32[2, 2, 1]", VALUES(3, 1, 6, 4));
    expect(t, BUILD(g, OP_GATHER_ELEMENTS, &(AxisAttrs){1}, x, column), "f32[2, 1]", VALUES(3, 4));
    expect(t, BUILD(g, OP_GATHER_ND, NULL, x, column), "f32[2, 3]", VALUES(4, 5, 6, 1, 2, 3));
    expect(t, BUILD(g, OP_GATHER_ND, &(GatherNdAttrs){1}, x, column), "f32[2]", VALUES(3, 4));
    expect(t, BUILD(g, OP_SCATTER_ND, (&(ScatterAttrs){0, SCATTER_MUL}), x, column, x), "f32[2, 3]",
           VALUES(4, 10, 18, 4, 10, 18));
    expect(t, BUILD(g, OP_SCATTER_ELEMENTS, &(ScatterAttrs){1}, x, column, counting(t, INTS(2, 1))),
           "f32[2, 3]", VALUES(1, 2, 1, 2, 5, 6));
}

TEST(reductions) {
    Graph *g = t->g;
    Value *x = counting(t, INTS(2, 2, 2)), *ties = reals(t, VALUES(3, 1, 3, 1, 2));
    expect(t, BUILD(g, OP_REDUCE_SUM, &(ReduceAttrs){INTS(0, 2)}, x), "f32[1, 2, 1]",
           VALUES(14, 22));
    expect(t, BUILD(g, OP_REDUCE_MEAN, &(ReduceAttrs){INTS(0, 1)}, x), "f32[1, 1, 2]",
           VALUES(4, 5));
    expect(t, BUILD(g, OP_REDUCE_PROD, &(ReduceAttrs){INTS(0)}, counting(t, INTS(0, 2))),
           "f32[1, 2]", VALUES(1, 1));
    expect(t, BUILD(g, OP_ARG_MAX, NULL, ties), "i64[1]", VALUES(0));
    expect(t, BUILD(g, OP_ARG_MIN, (&(ArgAttrs){0, true}), ties), "i64[1]", VALUES(3));
    Value *top = BUILD(g, OP_TOP_K, (&(TopKAttrs){0, D(4)}), ties);
    expect(t, top, "f32[4]", VALUES(3, 3, 2, 1));
    expect(t, top->def->out[1], "i64[4]", VALUES(0, 2, 4, 1));
    expect(t, BUILD(g, OP_CUMSUM, (&(CumsumAttrs){0, true, true}), ties), "f32[5]",
           VALUES(7, 6, 3, 2, 0));
}

TEST(normalisations) {
    Graph *g = t->g;
    Value *logits = reals(t, VALUES(-INFINITY, 0, logf(3))), *x = counting(t, INTS(2, 2));
    Value *scale = reals(t, VALUES(2, 3)), *bias = reals(t, VALUES(10, 20));
    expect(t, BUILD(g, OP_SOFTMAX, NULL, logits), "f32[3]", VALUES(0, 0.25f, 0.75f));
    expect(t, BUILD(g, OP_LOG_SOFTMAX, NULL, reals(t, VALUES(900, 900))), "f32[2]",
           VALUES(-logf(2), -logf(2)));
    Value *certain = BUILD(g, OP_LOG_SOFTMAX, NULL, reals(t, VALUES(0, -18)));
    expect(t,
           BUILD(g, OP_MUL, NULL, build_slice(g, certain, 0, D(0), D(1)),
                 build_scalar(g, ELEM_F32, exp(18))),
           "f32[1]", VALUES(-1));
    expect(t, BUILD(g, OP_LAYER_NORM, &(LayerNormAttrs){0.75f}, x, scale, bias), "f32[2, 2]",
           VALUES(9, 21.5f, 9, 21.5f));
    expect(t, BUILD(g, OP_BATCH_NORM, (&(BatchNormAttrs){3, true}), x, scale, bias), "f32[2, 2]",
           VALUES(9, 18.5f, 11, 21.5f));
    expect(t,
           BUILD(g, OP_BATCH_NORM, &(BatchNormAttrs){1}, x, scale, bias, scale,
                 reals(t, VALUES(3, 8))),
           "f32[2, 2]", VALUES(9, 19, 11, 21));
    expect(t, BUILD(g, OP_LRN, (&(LrnAttrs){0, 1, 3, 0.75f, 1}), counting(t, INTS(2))), "f32[2]",
           VALUES(0.125f, 2 / powf(13, 0.75f)));
}

TEST(pools) {
    Graph *g = t->g;
    Value *x = counting(t, INTS(1, 3, 3, 1));
    PoolAttrs a = {INTS(2, 2), {.strides = INTS(2, 2), .pad_after = DIMS(D(1), D(1))}};
    expect(t, BUILD(g, OP_MAX_POOL, &a, BUILD(g, OP_NEG, NULL, x)), "f32[1, 2, 2, 1]",
           VALUES(-1, -3, -7, -9));
    expect(t, BUILD(g, OP_AVG_POOL, &a, x), "f32[1, 2, 2, 1]", VALUES(3, 4.5f, 7.5f, 9));
    PoolAttrs counted = {a.kernel, a.window, true, DIMS(D(1), D(0))};
    expect(t, BUILD(g, OP_AVG_POOL, &counted, x), "f32[1, 2, 2, 1]", VALUES(3, 2.25f, 7.5f, 4.5f));
    expect(t, BUILD(g, OP_AVG_POOL, (&(PoolAttrs){INTS(2, 2), {.dilations = INTS(2, 2)}}), x),
           "f32[1, 1, 1, 1]", VALUES(5));
    expect(t, BUILD(g, OP_ADAPTIVE_AVG_POOL, &(AdaptivePoolAttrs){DIMS(D(2), D(2))}, x),
           "f32[1, 2, 2, 1]", VALUES(3, 4, 6, 7));
}

TEST(a_mean_of_stored_values_is_that_of_what_they_stand_for) {
    Quant halves = {2, (const float[]){0.5f, 0.25f}, (const uint8_t[]){100, 7}};
    Value *x = build_quantize(t->g, counting(t, INTS(1, 2, 2, 2)), &halves);
    expect(t, BUILD(t->g, OP_REDUCE_MEAN, &(ReduceAttrs){INTS(1, 2)}, x), "f32[1, 1, 1, 2]",
           VALUES(4, 5));
    expect(t, BUILD(t->g, OP_AVG_POOL, &(PoolAttrs){INTS(2, 1)}, x), "f32[1, 1, 2, 2]",
           VALUES(3, 4, 5, 6));
}

TEST(resizing) {
    Graph *g = t->g;
    Value *x = counting(t, INTS(2));
    ResizeAttrs a = {DIMS(D(4))};
    expect(t, BUILD(g, OP_RESIZE, &a, x), "f32[4]", VALUES(1, 1, 2, 2));
    a.mode = RESIZE_LINEAR;
    expect(t, BUILD(g, OP_RESIZE, &a, x), "f32[4]", VALUES(1, 1.5f, 2, 2));
    a.coordinates = COORDINATES_HALF_PIXEL;
    expect(t, BUILD(g, OP_RESIZE, &a, x), "f32[4]", VALUES(1, 1.25f, 1.75f, 2));
    a.coordinates = COORDINATES_ALIGN_CORNERS;
    expect(t, BUILD(g, OP_RESIZE, &a, x), "f32[4]", VALUES(1, 4.0f / 3, 5.0f / 3, 2));
    /* Weights of 1, 3, 3 and 1 eighths, the edge repeated. */
    ResizeAttrs smooth = {DIMS(D(2)), .mode = RESIZE_LINEAR, .coordinates = COORDINATES_HALF_PIXEL,
                          .antialias = true};
    expect(t, BUILD(g, OP_RESIZE, &smooth, counting(t, INTS(4))), "f32[2]",
           VALUES(13.0f / 8, 27.0f / 8));
}

static void expect_dim(Fixture *t, Value *v, const char *text) {
    assert_ok(t, v);
    const Dim *dims = value_known_dims(v);
    assert_string_equal(dims ? dim_text(t->arena, dims[0]) : "unknown", text);
}

TEST(shape_arithmetic_stays_symbolic) {
    Graph *g = t->g;
    Value *w = build_shape_of(
        g, ELEM_I64, build_input(g, "x", &(Type){ELEM_F32, 1, {dim_symbol(t->arena, "w")}}));
    Value *two = build_scalar(g, ELEM_I64, 2), *minus_one = build_scalar(g, ELEM_I64, -1);
    Value *doubled = BUILD(g, OP_MUL, NULL, w, two), *real_two = build_cast(g, two, ELEM_F32);
    expect_dim(t, BUILD(g, OP_SUB, NULL, doubled, minus_one), "2*w + 1");
    expect_dim(t, BUILD(g, OP_DIV, NULL, w, two), "div(w, 2)");
    expect_dim(t, BUILD(g, OP_DIV, NULL, BUILD(g, OP_NEG, NULL, w), two), "-div(w, 2)");
    expect_dim(t, BUILD(g, OP_SELECT, NULL, BUILD(g, OP_EQUAL, NULL, w, minus_one), two, w), "w");
    expect_dim(t, BUILD(g, OP_NOT, NULL, BUILD(g, OP_LESS, NULL, doubled, w)), "1");
    expect_dim(t, BUILD(g, OP_DIV, NULL, build_cast(g, doubled, ELEM_F32), real_two), "w");
    expect_dim(t, BUILD(g, OP_DIV, NULL, build_cast(g, w, ELEM_F32), real_two), "unknown");
    expect_dim(t, BUILD(g, OP_AND, NULL, w, two), "unknown");
    expect_dim(t, build_cast(g, w, ELEM_U8), "unknown");
}

TEST(symbolic_results_agree_with_a_run) {
    static const Opcode ops[] = {OP_DIV, OP_MOD, OP_REM, OP_MIN, OP_EQUAL, OP_LESS, OP_LESS_EQUAL};
    for (int i = 0; i < 2 * COUNT(ops); i++) {
        fixture_reset(t);
        Graph *g = t->g;
        Value *w = build_shape_of(
            g, ELEM_I64, build_input(g, "x", &(Type){ELEM_F32, 1, {dim_symbol(t->arena, "w")}}));
        Value *y =
            BUILD(g, ops[i / 2], NULL, BUILD(g, OP_SUB, NULL, w, build_scalar(g, ELEM_I64, 8)),
                  build_scalar(g, ELEM_I64, i % 2 ? 3 : -3));
        assert_ok(t, build_output(g, "y", y));
        const Dim *dims = value_known_dims(y);
        assert_non_null(dims);
        for (int64_t width = 1; width < 16; width++) {
            Tensor x = tensor_create(t->arena, ELEM_F32, 1, &width), out;
            assert_ok(t, graph_eval(t->arena, g, &x, &out, &t->diag));
            DimBindings bindings = {&(DimBinding){"w", D(width)}, 1};
            assert_true(
                dim_is(dim_substitute(t->arena, dims[0], &bindings), tensor_get_int(&out, 0)));
        }
    }
}

TEST(bad_attributes_and_types_are_refused) {
    const Dims zeros = DIMS(D(0), D(0)), ones = DIMS(D(1), D(1));
    const struct {
        Opcode op;
        const void *attrs;
        const char *error;
    } cases[] = {
        {OP_TRANSPOSE, &(TransposeAttrs){INTS(1, 1)}, "axis 1 twice"},
        {OP_TRANSPOSE, &(TransposeAttrs){INTS(0)}, "one for each axis"},
        {OP_RESHAPE, &(ShapeAttrs){DIMS(D(5))}, "the number of elements"},
        {OP_RESHAPE, &(ShapeAttrs){DIMS(D(-2), D(-3))}, "must be at least 0"},
        {OP_SLICE, &(SliceAttrs){zeros, DIMS(D(2), D(2)), INTS(1, 3)}, "the sliced extent"},
        {OP_SLICE, &(SliceAttrs){zeros, DIMS(D(2), D(2)), INTS(1, -1)}, "lowest index"},
        {OP_SLICE, &(SliceAttrs){zeros, ones, INTS(1, 0)}, "step cannot be 0"},
        {OP_EXPAND, &(ShapeAttrs){DIMS(D(2), D(1))}, "an extent of the operand"},
        {OP_PAD, &(PadAttrs){DIMS(D(0), D(-1)), ones}, "the padding"},
        {OP_CONCAT, &(AxisAttrs){2}, "axis 2 is out of range"},
        {OP_GATHER, NULL, "must be i32 or i64"},
        {OP_REDUCE_SUM, &(ReduceAttrs){INTS(1, 0)}, "must ascend"},
        {OP_TOP_K, &(TopKAttrs){1, D(4)}, "at least 4"},
        {OP_MAX_POOL, &(PoolAttrs){INTS(1, 1)}, "must have rank 4"},
        {OP_AVG_POOL, NULL, "a height and a width"},
        {OP_RESIZE, &(ResizeAttrs){ones, VALUES(1, NAN)}, "scales cannot have"},
        {OP_LRN, &(LrnAttrs){-1}, "cannot be negative"},
        {OP_BATCH_NORM, NULL, "needs a mean"},
        {OP_XOR, NULL, "cannot be f32"},
        {OP_SELECT, NULL, "must be bool"},
        {OP_NON_ZERO, NULL, "needs a name"},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        fixture_reset(t);
        const OpDesc *desc = op_desc(cases[i].op);
        Value *x = counting(t, INTS(2, 3));
        assert_null(build(t->g, cases[i].op, cases[i].attrs, desc->inputs - desc->optional_inputs,
                          (Value *[]){x, x, x}));
        assert_error_has(t, cases[i].error);
    }
}

TEST_MAIN(CASE(elementwise_operators_broadcast), CASE(movement), CASE(padding_modes),
          CASE(indexing), CASE(reductions), CASE(normalisations), CASE(pools),
          CASE(a_mean_of_stored_values_is_that_of_what_they_stand_for), CASE(resizing),
          CASE(shape_arithmetic_stays_symbolic), CASE(symbolic_results_agree_with_a_run),
          CASE(bad_attributes_and_types_are_refused))
