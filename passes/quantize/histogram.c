#include "passes/quantize/histogram.h"

#include "qcc/arithmetic.h"

#include <string.h>

/* A key is the float's bits without those that its bin does not tell. */
enum { DROPPED_BITS = 15, KEYS = OCTAVES * OCTAVE_BINS, NEGATIVE = KEYS / 2 };

int64_t *histogram_octave(Arena *arena, Histogram *h, int octave) {
    if (!h->octaves[octave])
        h->octaves[octave] = NEW_ARRAY(arena, int64_t, OCTAVE_BINS);
    return h->octaves[octave];
}

/* Zeros pass through a bin: after a ReLU, a branch on them would often be mispredicted. */
void histogram_add(Arena *arena, Histogram *h, const float *x, int64_t count) {
    int64_t finite = 0;
    for (int64_t i = 0; i < count; i++)
        if (isfinite(x[i])) {
            int key = (int)(qcc_float_bits(x[i]) >> DROPPED_BITS);
            histogram_octave(arena, h, key / OCTAVE_BINS)[key % OCTAVE_BINS]++;
            finite++;
        }
    h->total += finite;
    for (int octave = 0; octave < OCTAVES; octave += OCTAVES / 2)
        if (h->octaves[octave]) {
            h->zeros += h->octaves[octave][0];
            h->octaves[octave][0] = 0;
        }
}

void histogram_merge(Arena *arena, Histogram *into, const Histogram *from) {
    into->total += from->total;
    into->zeros += from->zeros;
    for (int octave = 0; octave < OCTAVES; octave++)
        for (int bin = 0; from->octaves[octave] && bin < OCTAVE_BINS; bin++)
            histogram_octave(arena, into, octave)[bin] += from->octaves[octave][bin];
}

static double count_at(const Histogram *h, int key) {
    const int64_t *bins = h->octaves[key / OCTAVE_BINS];
    return bins ? (double)bins[key % OCTAVE_BINS] : 0;
}

/* A bin's edges: the one nearer to zero, and the other. */
static double inner_edge(int key) {
    return qcc_bits_float((uint32_t)key << DROPPED_BITS);
}

static double outer_edge(int key) {
    return qcc_bits_float((((uint32_t)key + 1) << DROPPED_BITS) - 1);
}

void histogram_spread(const Histogram *h, double low, double high, int bins, double *counts) {
    memset(counts, 0, (size_t)bins * sizeof *counts);
    double per_unit = high > low ? bins / (high - low) : 0;
    for (int key = 0; key < KEYS; key++) {
        double count = count_at(h, key);
        if (count == 0)
            continue;
        double a = (inner_edge(key) - low) * per_unit, b = (outer_edge(key) - low) * per_unit;
        double from = fmin(fmax(fmin(a, b), 0), bins), to = fmin(fmax(fmax(a, b), 0), bins);
        int first = from < bins ? (int)from : bins - 1;
        if (to <= first + 1)
            counts[first] += count;
        for (int i = first; to > first + 1 && i < to; i++)
            counts[i] += count * (fmin(to, i + 1) - fmax(from, i)) / (to - from);
    }
}

double histogram_magnitude_at(const Histogram *h, double share) {
    double left = share * (double)h->total - (double)h->zeros, magnitude = 0;
    for (int key = 0; key < NEGATIVE && left > 0; key++) {
        double count = count_at(h, key) + count_at(h, NEGATIVE + key);
        magnitude = count > 0 ? outer_edge(key) : magnitude;
        left -= count;
    }
    return magnitude;
}

double histogram_mean(const Histogram *h) {
    double sum = 0;
    for (int key = 0; key < KEYS; key++)
        if (count_at(h, key) > 0)
            sum += count_at(h, key) * (inner_edge(key) + outer_edge(key)) / 2;
    return h->total ? sum / (double)h->total : 0;
}
