#include "passes/quantize/statistics.h"
#include "tests/support/test.h"

#include <math.h>

enum { SAMPLES = 40, ROWS = 3, CHANNELS = 5 };

static const Recipe standard = {0}, plain = {.without = ALL_TECHNIQUES};

static Value *add_input(Fixture *t, Tensor *samples) {
    for (int i = 0; i < SAMPLES; i++)
        samples[i] = random_tensor(t, ELEM_F32, INTS(1, ROWS, CHANNELS));
    return input_like(t, "x", &samples[0]);
}

static Statistics *gather(Fixture *t, const Value *x, const Tensor *samples, int first, int step) {
    Statistics *stats = statistics_create(t->arena, t->g->value_ids, true);
    for (int i = first; i >= 0 && i < SAMPLES; i += step)
        statistics_add(stats, x, (Observation){&samples[i], 1});
    return stats;
}

static const Range *range_by(Fixture *t, const Value *x, const Tensor *samples,
                             const Recipe *recipe) {
    statistics_set_ranges(gather(t, x, samples, 0, 1), recipe, t->g);
    return x->range;
}

TEST(shards_merge_exactly_in_any_order) {
    Tensor samples[SAMPLES];
    Value *x = add_input(t, samples);
    const Range *whole = range_by(t, x, samples, &standard);
    Statistics *merged = statistics_create(t->arena, t->g->value_ids, true);
    for (int shard = 1; shard <= 3; shard++)
        statistics_merge(merged, gather(t, x, samples, SAMPLES - shard, -3));
    statistics_set_ranges(merged, &standard, t->g);
    assert_int_equal(x->range->count, CHANNELS);
    assert_memory_equal(x->range->min, whole->min, CHANNELS * sizeof(float));
    assert_memory_equal(x->range->max, whole->max, CHANNELS * sizeof(float));
}

TEST(plain_ranges_are_the_extremes_without_nan) {
    Tensor samples[SAMPLES];
    Value *x = add_input(t, samples);
    ((float *)samples[3].data)[7] = -4;
    ((float *)samples[9].data)[0] = 6;
    ((float *)samples[9].data)[CHANNELS] = NAN;
    const Range *range = range_by(t, x, samples, &plain);
    assert_int_equal(range->count, 1);
    assert_true(range->min[0] == -4 && range->max[0] == 6);
}

TEST(an_infinity_leaves_no_range) {
    Tensor samples[SAMPLES];
    Value *x = add_input(t, samples);
    ((float *)samples[3].data)[7] = -INFINITY;
    assert_null(range_by(t, x, samples, &standard));
}

/* Channel 0 saturates at 6, channel 1 has a long tail, and channel 2 never fires. */
TEST(headroom_goes_to_long_tails_and_quiet_channels) {
    Tensor samples[SAMPLES];
    Value *x = add_input(t, samples);
    for (int i = 0; i < SAMPLES; i++)
        for (int row = 0; row < ROWS; row++) {
            float *channels = (float *)samples[i].data + (ptrdiff_t)row * CHANNELS;
            channels[0] = 6;
            channels[1] = 2.0f / (float)(i + 1);
            channels[2] = 0;
        }
    const Range *range = range_by(t, x, samples, &standard);
    assert_true(range->max[0] == 6 && range->max[1] > 3 && range->max[2] > 0.1f);
}

/* As after GELU: channel 0 is just below zero because it is off, not because it is small. */
TEST(a_rectified_channel_that_never_fired_gets_room_to) {
    Tensor samples[SAMPLES];
    Value *x = add_input(t, samples);
    for (int i = 0; i < SAMPLES * ROWS * CHANNELS; i++) {
        float *element = (float *)samples[i / (ROWS * CHANNELS)].data + i % (ROWS * CHANNELS);
        *element = i % CHANNELS ? fmaxf(3 * *element, -0.17f) : -0.001f;
    }
    assert_true(range_by(t, x, samples, &standard)->max[0] > 2);
}

TEST_MAIN(CASE(a_rectified_channel_that_never_fired_gets_room_to),
          CASE(shards_merge_exactly_in_any_order), CASE(plain_ranges_are_the_extremes_without_nan),
          CASE(an_infinity_leaves_no_range), CASE(headroom_goes_to_long_tails_and_quiet_channels))
