/* Pools and resize. */
#include "ir/ops/resize.h"
#include "ir/ops/window.h"
#include "tests/support/trial.h"

static Shape random_image(Fixture *t, int round, bool may_be_empty) {
    static const int channels[] = {1, 3, 8, 16, 24, 64, 67};
    Shape s = {4,
               {random_int(t, 1, 2), random_int(t, 1, 12), random_int(t, 1, 12),
                channels[random_int(t, 0, COUNT(channels) - 1)]}};
    if (round % 20 == 3)
        s = (Shape){4, {1, random_int(t, 5, 9), random_int(t, 5, 9), 700}};
    if (round % 20 == 6)
        s = (Shape){4, {1, 300, random_int(t, 9, 20), 9}};
    if (may_be_empty && random_chance(t, 15))
        s.extents[random_int(t, 0, 3)] = 0;
    return s;
}

static void check_pool(Trial *r, Opcode op, const void *attrs, const Shape *s) {
    bool keeps = op_desc(op)->quant == QUANT_KEEPS_SCALE;
    Value *x =
        trial_any_input(r, keeps && random_chance(r->t, 8) ? ELEM_U8 : ELEM_F32, shape_ints(s));
    trial_check(r,
                (keeps ? trial_keep_scales : trial_quantize_result)(r, BUILD(r->g, op, attrs, x)));
}

TEST(pools) {
    for (int round = 0; round < 300; round++) {
        Trial r = trial_begin(t);
        Shape s = random_image(t, round, true);
        int64_t kernel[2], strides[2], dilations[2], before[2], after[2], overhang[2];
        for (int i = 0; i < 2; i++) {
            kernel[i] = random_int(t, 1, 4);
            strides[i] = random_int(t, 1, 3);
            dilations[i] = random_chance(t, 4) ? 2 : 1;
            before[i] = random_int(t, 0, 2);
            int64_t missing = (kernel[i] - 1) * dilations[i] + 1 - before[i] - s.extents[1 + i];
            after[i] = random_int(t, 0, 2) + (missing > 0 ? missing : 0);
            overhang[i] = random_int(t, 0, after[i]);
        }
        PoolAttrs a = {
            {2, kernel},
            {{2, strides}, {2, dilations}, trial_dims(&r, before, 2), trial_dims(&r, after, 2)},
            random_chance(t, 2),
            trial_dims(&r, overhang, 2)};
        check_pool(&r, random_chance(t, 2) ? OP_MAX_POOL : OP_AVG_POOL, &a, &s);
    }
}

TEST(adaptive_pools) {
    for (int round = 0; round < 120; round++) {
        Trial r = trial_begin(t);
        Shape s = random_image(t, round, false);
        const int64_t size[] = {round % 3 ? random_int(t, 1, 7) : 1,
                                round % 3 ? random_int(t, 1, 7) : 1};
        AdaptivePoolAttrs a = {trial_dims(&r, size, 2)};
        check_pool(&r, random_chance(t, 3) ? OP_ADAPTIVE_MAX_POOL : OP_ADAPTIVE_AVG_POOL, &a, &s);
    }
}

static void check_resize(Trial *r, ResizeAttrs *a, const Shape *from, const Shape *to) {
    bool any_type = a->mode == RESIZE_NEAREST && a->coordinates != COORDINATES_CROP;
    Value *x = trial_any_input(r, any_type && random_chance(r->t, 3) ? random_elem(r->t) : ELEM_F32,
                               shape_ints(from));
    a->shape = trial_dims(r, to->extents, to->rank);
    Value *y = BUILD(r->g, OP_RESIZE, a, x);
    trial_check(r, random_chance(r->t, 3) ? trial_keep_scales(r, y) : trial_quantize_result(r, y));
}

TEST(resizes_along_any_axes) {
    for (int round = 0; round < 300; round++) {
        Trial r = trial_begin(t);
        Shape from = random_shape(t, (int)random_int(t, 1, 4), 400, true), to = from;
        float scales[MAX_RANK] = {0}, begins[MAX_RANK] = {0}, ends[MAX_RANK] = {1, 1, 1, 1};
        for (int i = 0; i < from.rank; i++)
            if (random_chance(t, 2)) {
                scales[i] = random_float(t, 0.2f, 2.5f);
                to.extents[i] = (int64_t)((float)from.extents[i] * scales[i]);
                begins[i] = random_float(t, -0.2f, 0.5f);
                ends[i] = random_float(t, 0.4f, 1.2f);
            }
        ResizeAttrs a = {.scales = {random_chance(t, 2) ? from.rank : 0, scales},
                         .mode = (ResizeMode)(round % 3),
                         .coordinates = (ResizeCoordinates)(round % 7),
                         .rounding = (ResizeRounding)(round % 4),
                         .cubic_a = -0.75f,
                         .exclude_outside = random_chance(t, 2),
                         .antialias = random_chance(t, 2),
                         .crop_begin = {from.rank, begins},
                         .crop_end = {from.rank, ends},
                         .outside_value = 0.25f};
        check_resize(&r, &a, &from, &to);
    }
}

TEST(images_double_in_size) {
    for (int round = 0; round < 30; round++) {
        Trial r = trial_begin(t);
        Shape from = random_image(t, round, false), to = from;
        to.extents[1] *= 2;
        to.extents[2] *= 2;
        ResizeAttrs a = {.mode = RESIZE_LINEAR, .coordinates = COORDINATES_HALF_PIXEL};
        check_resize(&r, round % 2 ? &(ResizeAttrs){0} : &a, &from, &to);
    }
}

TEST_MAIN(CASE(pools), CASE(adaptive_pools), CASE(resizes_along_any_axes),
          CASE(images_double_in_size))
