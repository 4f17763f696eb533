/* Each range method against its definition, computed from the elements themselves. */
#include "passes/quantize/methods.h"
#include "passes/quantize/statistics.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLES = 50, LENGTH = 4000, ELEMENTS = SAMPLES * LENGTH };

/* The widest bin of a histogram, as a share of what it holds. */
static const double BIN = 1.0 / 256;

/* Laplacian, so that clipping pays; `rectified` as after a ReLU. */
static const float *long_tailed(Fixture *t, bool rectified) {
    float *x = NEW_ARRAY(t->arena, float, ELEMENTS);
    for (int i = 0; i < ELEMENTS; i++) {
        float magnitude = -logf(random_float(t, 1e-7f, 1));
        x[i] = random_int(t, 0, 1) ? magnitude : rectified ? 0 : -0.6f * magnitude;
    }
    return x;
}

typedef struct {
    double low, high;
} Span;

static Span span_by(Fixture *t, const float *x, const char *method, double percentile) {
    Tensor all = {ELEM_F32, 2, {SAMPLES, LENGTH}, .data = (void *)x};
    Graph *g = t->g = graph_create(t->arena, &t->diag);
    Value *v = input_like(t, "x", &all);
    Statistics *stats = statistics_create(t->arena, g->value_ids, true);
    statistics_add(stats, v, (Observation){&all, SAMPLES});
    statistics_set_ranges(stats, &(Recipe){ALL_TECHNIQUES, range_method_find(method), percentile},
                          g);
    assert_int_equal(v->range->count, 1);
    return (Span){v->range->min[0], v->range->max[0]};
}

static Span extremes(const float *x, int count) {
    Span span = {0};
    for (int i = 0; i < count; i++)
        span = (Span){fmin(span.low, x[i]), fmax(span.high, x[i])};
    return span;
}

static Span clipped(Span span, double threshold) {
    return (Span){fmax(span.low, -threshold), fmin(span.high, threshold)};
}

static void assert_near(Span actual, Span expected, double share) {
    if (!(fabs(actual.low - expected.low) <= -share * expected.low &&
          fabs(actual.high - expected.high) <= share * expected.high))
        fail_msg("%g to %g, not %g to %g", actual.low, actual.high, expected.low, expected.high);
}

TEST(paddleslim_names_are_the_same_methods) {
    (void)t;
    static const char *const pairs[][2] = {{"min_max", "minmax"}, {"abs_max", "absmax"},
                                           {"avg", "average"},    {"hist", "percentile"},
                                           {"KL", "kl"},          {"mse", "mse"}};
    for (int i = 0; i < COUNT(pairs); i++)
        assert_string_equal(range_method_find(pairs[i][0])->name, pairs[i][1]);
    assert_null(range_method_find("emd"));
}

TEST(minmax_and_absmax_clip_nothing) {
    const float *x = long_tailed(t, false), *positive = long_tailed(t, true);
    Span all = extremes(x, ELEMENTS);
    assert_near(span_by(t, x, "minmax", 0), all, 0);
    assert_near(span_by(t, x, "absmax", 0), (Span){-all.high, all.high}, 0);
    assert_near(span_by(t, positive, "absmax", 0), extremes(positive, ELEMENTS), 0);
}

TEST(average_is_the_mean_of_the_samples_peaks) {
    const float *x = long_tailed(t, false);
    double mean = 0;
    for (const float *sample = x; sample < x + ELEMENTS; sample += LENGTH) {
        Span span = extremes(sample, LENGTH);
        mean += fmax(-span.low, span.high) / SAMPLES;
    }
    assert_near(span_by(t, x, "average", 0), clipped(extremes(x, ELEMENTS), mean), BIN / 2);
}

static int compare_magnitudes(const void *a, const void *b) {
    float x = fabsf(*(const float *)a), y = fabsf(*(const float *)b);
    return (x > y) - (x < y);
}

TEST(percentile_is_of_the_sorted_magnitudes) {
    static const double percentiles[] = {75, 99, 99.9, 99.999, 100};
    for (int rectified = 0; rectified < 2; rectified++) {
        const float *x = long_tailed(t, rectified);
        float *sorted = arena_copy(t->arena, x, ELEMENTS * sizeof *x);
        qsort(sorted, ELEMENTS, sizeof *sorted, compare_magnitudes);
        for (int i = 0; i < COUNT(percentiles); i++) {
            float threshold = fabsf(sorted[lround(percentiles[i] / 100 * ELEMENTS) - 1]);
            assert_near(span_by(t, x, "percentile", percentiles[i]),
                        clipped(extremes(x, ELEMENTS), threshold), BIN);
        }
        assert_near(span_by(t, x, "percentile", 0), span_by(t, x, "percentile", 99.999), 0);
    }
}

static double squared_error(const float *x, Span span) {
    double step = (span.high - span.low) / 255, zero = rint(-span.low / step), sum = 0;
    for (int i = 0; i < ELEMENTS; i++) {
        double level = rint(x[i] / step) + zero;
        double error = x[i] - ((level < 0 ? 0 : level > 255 ? 255 : level) - zero) * step;
        sum += error * error;
    }
    return sum;
}

TEST(mse_rounds_and_clips_as_well_as_any_threshold) {
    for (int rectified = 0; rectified < 2; rectified++) {
        const float *x = long_tailed(t, rectified);
        Span all = extremes(x, ELEMENTS), chosen = span_by(t, x, "mse", 0);
        double least = INFINITY;
        for (int percent = 30; percent <= 100; percent += 2)
            least = fmin(least, squared_error(x, clipped(all, all.high * percent / 100)));
        assert_true(squared_error(x, chosen) < 1.01 * least);
        assert_true(rectified || least < 0.95 * squared_error(x, all));
    }
}

enum { BINS = 2048, LEVELS = 127 };

/* P is the first `kept` bins, with all later ones added to the last. Q is those bins merged into
 * levels, each spread evenly over its bins that are not empty. */
static double divergence(const double *counts, int kept) {
    double p[BINS] = {0}, q[BINS] = {0}, p_sum = 0, q_sum = 0, sum = 0;
    for (int i = 0; i < BINS; i++) {
        p[i < kept ? i : kept - 1] += counts[i];
        p_sum += counts[i];
        q_sum += i < kept ? counts[i] : 0;
    }
    for (int level = 0; level < LEVELS; level++) {
        int first = level * (kept / LEVELS),
            end = level < LEVELS - 1 ? first + kept / LEVELS : kept;
        double total = 0, filled = 0;
        for (int i = first; i < end; i++) {
            total += counts[i];
            filled += counts[i] > 0;
        }
        for (int i = first; i < end; i++)
            q[i] = counts[i] > 0 ? total / filled : 0;
    }
    for (int i = 0; i < kept; i++)
        sum += p[i] > 0 ? p[i] / p_sum * log(p[i] / p_sum / (q[i] / q_sum)) : 0;
    return sum;
}

TEST(kl_has_the_least_divergence) {
    for (int rectified = 0; rectified < 2; rectified++) {
        const float *x = long_tailed(t, rectified);
        Span all = extremes(x, ELEMENTS);
        double counts[BINS] = {0}, width = fmax(-all.low, all.high) / BINS, least = INFINITY;
        for (int i = 0; i < ELEMENTS; i++)
            counts[(int)fmin(fabsf(x[i]) / width, BINS - 1)] += x[i] != 0;
        double chosen = span_by(t, x, "kl", 0).high / width, near_chosen = INFINITY, most = 0;
        for (int kept = BINS / 2 - 1; kept <= BINS; kept++) {
            if (counts[kept - 1] == 0)
                continue;
            double d = divergence(counts, kept);
            least = fmin(least, d);
            most = fmax(most, d);
            near_chosen = fabs(kept - chosen) <= BIN * kept ? fmin(near_chosen, d) : near_chosen;
        }
        /* The minimum is flat, so the histogram's coarser bins may move it. */
        assert_true(near_chosen < 1.05 * least && most > 1.25 * least);
    }
}

TEST(no_method_wipes_out_a_sparse_or_a_constant_tensor) {
    float *x = NEW_ARRAY(t->arena, float, ELEMENTS);
    for (const RangeMethod *m = range_methods; m->name; m++) {
        x[7] = 0;
        assert_near(span_by(t, x, m->name, 0), (Span){0, 0}, 0);
        x[7] = 3;
        assert_true(span_by(t, x, m->name, 0).high > 0);
    }
    for (int i = 0; i < ELEMENTS; i++)
        x[i] = 6;
    for (const RangeMethod *m = range_methods; m->name; m++)
        assert_near(span_by(t, x, m->name, 0), (Span){0, 6}, BIN);
}

TEST_MAIN(CASE(paddleslim_names_are_the_same_methods), CASE(minmax_and_absmax_clip_nothing),
          CASE(average_is_the_mean_of_the_samples_peaks),
          CASE(percentile_is_of_the_sorted_magnitudes),
          CASE(mse_rounds_and_clips_as_well_as_any_threshold), CASE(kl_has_the_least_divergence),
          CASE(no_method_wipes_out_a_sparse_or_a_constant_tensor))
