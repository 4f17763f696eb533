#include "passes/quantize/methods.h"

#include <math.h>
#include <strings.h>

enum { BINS = 2048 };

/* Equal bins of magnitude from 0 to the largest, without the zeros. Returns their width. */
static double spread_magnitudes(const Seen *seen, double counts[BINS]) {
    double peak = fmax(seen->down, seen->up), both[2 * BINS];
    histogram_spread(seen->elements, -peak, peak, 2 * BINS, both);
    for (int i = 0; i < BINS; i++)
        counts[i] = both[BINS + i] + both[BINS - 1 - i];
    return peak / BINS;
}

static double by_average(const Seen *seen) {
    return histogram_mean(seen->peaks);
}

static double by_percentile(const Seen *seen) {
    const double DEFAULT = 99.999;
    return histogram_magnitude_at(seen->elements,
                                  (seen->percentile > 0 ? seen->percentile : DEFAULT) / 100);
}

/* The least squared error of clipping and of rounding to 255 steps, from 30% of the peak up. */
static double by_squared_error(const Seen *seen) {
    double counts[BINS], width = spread_magnitudes(seen, counts), best = 0, least = INFINITY;
    for (int percent = 100; percent >= 30; percent--) {
        double threshold = width * BINS * percent / 100, error = 0;
        double step = (fmin(seen->down, threshold) + fmin(seen->up, threshold)) / 255;
        for (int i = 0; i < BINS; i++) {
            double x = (i + 0.5) * width, clipped = x - threshold;
            error += counts[i] * (clipped > 0    ? clipped * clipped
                                  : x < step / 2 ? x * x
                                                 : step * step / 12);
        }
        best = error < least ? threshold : best;
        least = fmin(least, error);
    }
    return best;
}

/* By the series of artanh, since the last bits of libm's logarithm differ between machines. */
static double logarithm(double x) {
    const double LN_2 = 0.6931471805599453;
    int exponent;
    double fraction = frexp(x, &exponent), z = (fraction - 1) / (fraction + 1), sum = 0;
    for (int power = 25; power > 0; power -= 2)
        sum = sum * z * z + 1.0 / power;
    return 2 * z * sum + exponent * LN_2;
}

static double weighted_log(double weight, double x) {
    return weight > 0 ? weight * logarithm(x) : 0;
}

/* Sums over all bins before this one. */
typedef struct {
    double count, filled_bins, count_log_count;
} Running;

/* Between the first `kept` bins with the clipped elements in their last, and the same bins evened
 * out within each of 127 levels. Terms that do not depend on `kept` are left out. */
static double divergence(const Running *sums, int kept) {
    enum { LEVELS = 127 };
    double total = sums[BINS].count, clipped = total - sums[kept].count;
    double last = total - sums[kept - 1].count;
    double sum = sums[kept - 1].count_log_count + weighted_log(last, last) +
                 weighted_log(total, sums[kept].count);
    for (int level = 0, first = 0; level < LEVELS; level++) {
        int end = level < LEVELS - 1 ? first + kept / LEVELS : kept;
        double count = sums[end].count - sums[first].count;
        if (count > 0)
            sum -= weighted_log(count + (end == kept ? clipped : 0),
                                count / (sums[end].filled_bins - sums[first].filled_bins));
        first = end;
    }
    return sum;
}

/* The least Kullback-Leibler divergence, from half the peak up. Zeros do not count: they are kept
 * exactly, and after a ReLU their bin would outweigh all others. */
static double by_divergence(const Seen *seen) {
    double counts[BINS], width = spread_magnitudes(seen, counts), least = INFINITY;
    Running sums[BINS + 1] = {0};
    for (int i = 0; i < BINS; i++)
        sums[i + 1] = (Running){sums[i].count + counts[i], sums[i].filled_bins + (counts[i] > 0),
                                sums[i].count_log_count + weighted_log(counts[i], counts[i])};
    int best = BINS;
    for (int kept = BINS / 2 - 1; kept <= BINS; kept++) {
        double d = counts[kept - 1] > 0 ? divergence(sums, kept) : INFINITY;
        best = d < least ? kept : best;
        least = fmin(least, d);
    }
    return best * width;
}

const RangeMethod range_methods[] = {
    {"headroom", .widens = true},
    {"minmax", "min_max"},
    {"absmax", "abs_max", .symmetric = true},
    {"average", "avg", by_average},
    {"percentile", "hist", by_percentile},
    {"kl", NULL, by_divergence},
    {"mse", NULL, by_squared_error},
    {0},
};

const RangeMethod *range_method_find(const char *name) {
    for (const RangeMethod *m = range_methods; m->name; m++)
        if (strcasecmp(m->name, name) == 0 ||
            (m->paddle_name && strcasecmp(m->paddle_name, name) == 0))
            return m;
    return NULL;
}
