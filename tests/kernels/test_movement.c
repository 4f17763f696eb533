#include "codegen/executor.h"
#include "ir/eval.h"
#include "ir/ops/movement.h"
#include "tests/support/trial.h"

enum { ROUNDS = 120 };

/* Every few rounds, large enough for several tasks. */
static Shape shape_for(Fixture *t, int round, int least_rank, bool may_be_empty) {
    return random_shape(t, (int)random_int(t, least_rank, 5), round % 6 ? 2000 : 100000,
                        may_be_empty);
}

TEST(transposes) {
    for (int round = 0; round < 2 * ROUNDS; round++) {
        Trial r = trial_begin(t);
        Shape shape = shape_for(t, round, 0, true), perm = {shape.rank};
        for (int i = 0; i < perm.rank; i++) {
            int64_t j = random_int(t, 0, i);
            perm.extents[i] = perm.extents[j];
            perm.extents[j] = i;
        }
        Value *x = trial_any_input(&r, random_elem(t), shape_ints(&shape));
        trial_check(&r, trial_keep_scales(
                            &r, BUILD(r.g, OP_TRANSPOSE, &(TransposeAttrs){shape_ints(&perm)}, x)));
    }
}

TEST(images_change_layout) {
    static const int channels[] = {2, 3, 4, 5, 16, 17, 130};
    for (int i = 0; i < 4 * COUNT(channels); i++) {
        Trial r = trial_begin(t);
        int64_t c = channels[i / 4], width = 600 / c;
        Value *x = trial_input(&r, i & 1 ? ELEM_U8 : ELEM_F32,
                               i & 2 ? INTS(2, c, 31, width) : INTS(2, 31, width, c));
        trial_check(&r, build_transpose(r.g, x, i & 2 ? INTS(0, 2, 3, 1) : INTS(0, 3, 1, 2)));
    }
}

TEST(transposes_quantize) {
    static const int64_t perms[][4] = {{0, 2, 3, 1}, {0, 3, 1, 2}, {2, 1, 0, 3}};
    for (int i = 0; i < 30; i++) {
        Trial r = trial_begin(t);
        int64_t channels = i % 2 ? 3 : random_int(t, 1, 140);
        Value *x =
            trial_input(&r, ELEM_F32,
                        INTS(2, channels, random_int(t, 1, 9), i % 2 ? 700 : random_int(t, 1, 40)));
        Value *y = build_transpose(r.g, x, (Ints){4, perms[i % 3]});
        y->def->quant = random_quant(t, i % 5 ? (int)y->type.dim[3].value : 1);
        assert_ok(t, node_infer(y->def));
        trial_check(&r, y);
    }
}

TEST(reshapes) {
    for (int round = 0; round < ROUNDS / 4; round++) {
        Trial r = trial_begin(t);
        Shape s = random_shape(t, 3, 100000, true);
        Value *x = trial_any_input(&r, random_elem(t), shape_ints(&s));
        ShapeAttrs flat = {DIMS(dim_of(s.extents[0]), dim_of(s.extents[1] * s.extents[2]))};
        trial_check(&r, trial_keep_scales(&r, BUILD(r.g, OP_RESHAPE, &flat, x)));
    }
}

TEST(slices) {
    for (int round = 0; round < 2 * ROUNDS; round++) {
        Trial r = trial_begin(t);
        Shape s = shape_for(t, round, 0, true), sizes = s, starts = {s.rank}, steps = {s.rank};
        for (int i = 0; i < s.rank; i++) {
            steps.extents[i] = 1;
            if (!s.extents[i] || random_chance(t, 2))
                continue;
            int64_t start = random_int(t, 0, s.extents[i] - 1), step = random_int(t, 1, 3);
            bool backward = random_chance(t, 3);
            sizes.extents[i] =
                (backward ? start : s.extents[i] - 1 - start) / step + !random_chance(t, 5);
            starts.extents[i] = start;
            steps.extents[i] = backward ? -step : step;
        }
        SliceAttrs a = {trial_dims(&r, starts.extents, s.rank),
                        trial_dims(&r, sizes.extents, s.rank), shape_ints(&steps)};
        trial_check(
            &r, trial_keep_scales(&r, BUILD(r.g, OP_SLICE, &a,
                                            trial_any_input(&r, random_elem(t), shape_ints(&s)))));
    }
}

TEST(expansions) {
    for (int round = 0; round < ROUNDS; round++) {
        Trial r = trial_begin(t);
        Shape full = shape_for(t, round, 0, true), s = {(int)random_int(t, 0, full.rank)};
        for (int i = 0; i < s.rank; i++)
            s.extents[i] = random_chance(t, 2) ? 1 : full.extents[full.rank - s.rank + i];
        ShapeAttrs a = {trial_dims(&r, full.extents, full.rank)};
        trial_check(&r, BUILD(r.g, OP_EXPAND, &a, trial_input(&r, random_elem(t), shape_ints(&s))));
    }
}

TEST(concatenations) {
    for (int round = 0; round < 2 * ROUNDS; round++) {
        Trial r = trial_begin(t);
        Shape s = random_shape(t, (int)random_int(t, 1, 4), round % 6 ? 1000 : 40000, true);
        int64_t axis = random_chance(t, 2) ? s.rank - 1 : random_int(t, 0, s.rank - 1),
                most = s.extents[axis];
        Elem elem = round % 4 ? ELEM_F32 : random_elem(t);
        Value *in[70];
        int count = round % 60 == 1 ? COUNT(in) : (int)random_int(t, 1, 4);
        for (int k = 0; k < count; k++) {
            s.extents[axis] = random_int(t, 0, most + 1);
            in[k] = trial_any_input(&r, elem, shape_ints(&s));
        }
        trial_check(
            &r, trial_quantize_result(&r, build(r.g, OP_CONCAT, &(AxisAttrs){axis}, count, in)));
    }
}

TEST(concat_copies_the_operands_whose_scales_it_has) {
    Trial r = trial_begin(t);
    const Quant *all = random_quant(t, 60);
    const Quant parts[] = {{24, all->scale, all->zero_point},
                           {12, all->scale, all->zero_point},
                           {24, all->scale + 36, all->zero_point + 36}};
    Value *in[3];
    for (int k = 0; k < 3; k++)
        in[k] =
            build_quantize(r.g, trial_input(&r, ELEM_F32, INTS(900, parts[k].count)), &parts[k]);
    Value *y = build(r.g, OP_CONCAT, &(AxisAttrs){1}, 3, in);
    y->def->quant = all;
    assert_ok(t, node_infer(y->def));
    trial_check(&r, y);
}

TEST(pads) {
    for (int round = 0; round < 2 * ROUNDS; round++) {
        Trial r = trial_begin(t);
        PadMode mode =
            round % 2 ? PAD_CONSTANT : (PadMode)random_int(t, PAD_REFLECT, PAD_SYMMETRIC);
        Shape s = random_shape(t, (int)random_int(t, 0, 4), round % 7 ? 300 : 30000,
                               mode == PAD_CONSTANT);
        int64_t before[MAX_RANK] = {0}, after[MAX_RANK] = {0};
        for (int i = 0; i < s.rank; i++)
            if (random_chance(t, 2)) {
                before[i] = random_int(t, 0, 3);
                after[i] = random_int(t, 0, 2);
            }
        Elem elem = random_elem(t);
        Value *x = trial_any_input(&r, elem, shape_ints(&s));
        Value *value = random_chance(t, 2) ? trial_any_input(&r, elem, (Ints){0}) : NULL;
        PadAttrs a = {trial_dims(&r, before, s.rank), trial_dims(&r, after, s.rank), mode};
        Value *y = BUILD(r.g, OP_PAD, &a, x, value);
        trial_check(&r,
                    random_chance(t, 3) ? trial_keep_scales(&r, y) : trial_quantize_result(&r, y));
    }
}

/* The last axis holds `depth` coordinates, for the axes of `data` from `axis`. */
static Value *random_indices(Trial *r, Shape shape, const Shape *data, int64_t axis,
                             int64_t depth) {
    Tensor indices = tensor_create(r->t->arena, random_chance(r->t, 2) ? ELEM_I32 : ELEM_I64,
                                   shape.rank, shape.extents);
    for (int64_t i = 0; i < tensor_elements(&indices); i++) {
        int64_t extent = data->extents[axis + i % depth];
        tensor_set_int(&indices, i, random_int(r->t, -extent, extent - 1));
    }
    return trial_tensor(r, indices);
}

TEST(gathers) {
    for (int round = 0; round < ROUNDS; round++) {
        Trial r = trial_begin(t);
        Shape s = random_shape(t, (int)random_int(t, 1, 4), 3000, false);
        int64_t axis = random_int(t, 0, s.rank - 1);
        Value *x = trial_any_input(&r, random_elem(t), shape_ints(&s));
        Value *indices =
            random_indices(&r, random_shape(t, (int)random_int(t, 0, 2), 60, true), &s, axis, 1);
        trial_check(&r,
                    trial_keep_scales(&r, BUILD(r.g, OP_GATHER, &(AxisAttrs){axis}, x, indices)));
    }
}

TEST(embedding_tables_in_8_bits) {
    for (int64_t axis = 0; axis < 2; axis++) {
        Trial r = trial_begin(t);
        Shape s = {2, {50, 70}};
        Tensor table = random_tensor(t, ELEM_I8, shape_ints(&s));
        table.quant = &(Quant){50, random_quant(t, 50)->scale, NEW_ARRAY(t->arena, uint8_t, 50)};
        Value *indices = random_indices(&r, (Shape){2, {3, 200}}, &s, axis, 1);
        trial_check(&r,
                    BUILD(r.g, OP_GATHER, &(AxisAttrs){axis}, build_const(r.g, table), indices));
    }
}

/* Gathers, or scatters updates shaped like what was gathered. */
static void check_either(Trial *r, Value *gathered, Opcode scatter, int64_t axis) {
    assert_ok(r->t, gathered);
    if (scatter == OP_COUNT) {
        trial_check(r, gathered);
        return;
    }
    Tensor like = tensor_of_type(&gathered->type);
    Value *updates = trial_input(r, like.elem, (Ints){like.rank, like.shape}),
          **in = gathered->def->in;
    ScatterAttrs a = {axis, (ScatterMode)random_int(r->t, SCATTER_SET, SCATTER_MIN)};
    trial_check(r, BUILD(r->g, scatter, &a, in[0], in[1], updates));
}

TEST(by_element) {
    for (int round = 0; round < ROUNDS; round++) {
        Trial r = trial_begin(t);
        Shape s = shape_for(t, round, 1, false), picks = s;
        int64_t axis = random_int(t, 0, s.rank - 1);
        for (int i = 0; i < s.rank; i++)
            picks.extents[i] = random_int(t, i != axis, s.extents[i] + (i == axis ? 3 : 0));
        Value *x = trial_input(&r, random_elem(t), shape_ints(&s));
        Value *y = BUILD(r.g, OP_GATHER_ELEMENTS, &(AxisAttrs){axis}, x,
                         random_indices(&r, picks, &s, axis, 1));
        check_either(&r, y, round % 2 ? OP_SCATTER_ELEMENTS : OP_COUNT, axis);
    }
}

TEST(by_tuple) {
    for (int round = 0; round < ROUNDS; round++) {
        Trial r = trial_begin(t);
        Shape s = random_shape(t, (int)random_int(t, 1, 4), 2000, false), picks = s;
        int64_t batch = round % 2 ? 0 : random_int(t, 0, s.rank - 1),
                depth = random_int(t, 0, s.rank - batch);
        picks.rank = (int)batch;
        for (int64_t i = random_int(t, 0, 2); i > 0; i--)
            picks.extents[picks.rank++] = random_int(t, 0, 6);
        picks.extents[picks.rank++] = depth;
        Value *x = trial_input(&r, random_elem(t), shape_ints(&s));
        Value *y = BUILD(r.g, OP_GATHER_ND, &(GatherNdAttrs){batch}, x,
                         random_indices(&r, picks, &s, batch, depth));
        check_either(&r, y, round % 2 ? OP_SCATTER_ND : OP_COUNT, 0);
    }
}

static void assert_index_refused(Fixture *t, Opcode op, int64_t index) {
    Trial r = trial_begin(t);
    Value *x = trial_input(&r, ELEM_F32, INTS(4, 1));
    Value *indices = trial_tensor(&r, (Tensor){ELEM_I64, 2, {1, 1}, NULL, &index});
    Value *in[] = {x, indices, trial_input(&r, ELEM_F32, INTS(1, 1))};
    assert_ok(t, build_output(r.g, "y", build(r.g, op, NULL, op_desc(op)->inputs, in)));
    Tensor y;
    assert_false(graph_eval(t->arena, r.g, r.inputs.items, &y, &t->diag));
    assert_error_has(t, "out of range for an extent of 4");
    t->diag = (Diag){0};
    Executor *executor = executor_create(r.g, &kernel_settings[kernel_setting_count - 1], &t->diag);
    assert_ok(t, executor);
    assert_false(executor_run(executor, t->arena, r.inputs.items, &y, &t->diag));
    executor_free(executor);
    assert_error_has(t, "out of range for an extent of 4");
}

TEST(an_index_out_of_range_fails_the_run) {
    static const Opcode ops[] = {OP_GATHER, OP_GATHER_ELEMENTS, OP_GATHER_ND, OP_SCATTER_ELEMENTS,
                                 OP_SCATTER_ND};
    static const int64_t indices[] = {4, -5, INT64_MIN};
    for (int i = 0; i < COUNT(ops); i++)
        for (int k = 0; k < COUNT(indices); k++)
            assert_index_refused(t, ops[i], indices[k]);
}

TEST(non_zero_counts) {
    for (int round = 0; round < ROUNDS / 4; round++) {
        Trial r = trial_begin(t);
        Shape s = random_shape(t, (int)random_int(t, 1, 4), round % 10 ? 300 : 200000, true);
        trial_check(&r, BUILD(r.g, OP_NON_ZERO, &(NonZeroAttrs){"n"},
                              trial_input(&r, random_elem(t), shape_ints(&s))));
    }
}

TEST(dims_and_iota_follow_the_input) {
    for (Elem elem = ELEM_F32; elem <= ELEM_BOOL; elem++) {
        fixture_reset(t);
        Dim n = dim_symbol(t->arena, "n");
        Value *x = build_input(t->g, "x", &(Type){ELEM_F32, 2, {n, dim_of(3)}});
        build_output(t->g, "shape", build_shape_of(t->g, elem, x));
        build_output(t->g, "iota",
                     build(t->g, OP_IOTA, &(ShapeAttrs){DIMS(n, dim_of(9000))}, 0, NULL));
        Tensor input = random_tensor(t, ELEM_F32, INTS(7, 3));
        assert_kernels_match(t, &input);
    }
}

TEST_MAIN(CASE(transposes), CASE(images_change_layout), CASE(transposes_quantize), CASE(reshapes),
          CASE(slices), CASE(expansions), CASE(concatenations),
          CASE(concat_copies_the_operands_whose_scales_it_has), CASE(pads), CASE(gathers),
          CASE(embedding_tables_in_8_bits), CASE(by_element), CASE(by_tuple),
          CASE(an_index_out_of_range_fails_the_run), CASE(non_zero_counts),
          CASE(dims_and_iota_follow_the_input))
