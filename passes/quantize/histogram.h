/* Counts of a tensor's elements in bins that the bits of a float fix: its sign, its exponent and
 * the first 8 bits of its fraction. So no range need be known beforehand, a bin is never wider than
 * 0.4% of what it holds, and histograms merge exactly. */
#ifndef QCC_PASSES_QUANTIZE_HISTOGRAM_H
#define QCC_PASSES_QUANTIZE_HISTOGRAM_H

#include "ir/arena.h"

#include <stdint.h>

enum { OCTAVE_BINS = 256, OCTAVES = 512 };

/* All zeros is the empty one. NaN and infinities are not counted. */
typedef struct {
    int64_t total, zeros;
    /* By sign and exponent; NULL where all are empty. Zeros are in no bin. */
    int64_t *octaves[OCTAVES];
} Histogram;

/* The bins of an octave, made on first use. */
int64_t *histogram_octave(Arena *arena, Histogram *h, int octave);
void histogram_add(Arena *arena, Histogram *h, const float *x, int64_t count);
void histogram_merge(Arena *arena, Histogram *into, const Histogram *from);

/* Sets `counts` to those of equal bins from `low` to `high`, without the zeros. What lies beyond
 * goes into the outer bins. */
void histogram_spread(const Histogram *h, double low, double high, int bins, double *counts);
/* The least magnitude, to a bin's width, that this share of the elements do not exceed. */
double histogram_magnitude_at(const Histogram *h, double share);
double histogram_mean(const Histogram *h);

#endif
