/* What statistics.c gathers and ranges.c reads. */
#ifndef QCC_PASSES_QUANTIZE_EXTREMES_H
#define QCC_PASSES_QUANTIZE_EXTREMES_H

#include "passes/quantize/statistics.h"

enum { TAIL = 6 };

/* The highest of the samples' maxima, descending; -infinity where there were too few. */
typedef struct {
    float top[TAIL];
} Tail;

typedef struct {
    int channels;
    /* For each channel, and last for the whole tensor. `below` is of the negated elements. */
    Tail *above, *below;
    int64_t rows;
    bool has_nan, has_infinity;
    /* NULL without histograms. A peak is a sample's largest magnitude. */
    Histogram *elements, *peaks;
} Extremes;

struct Statistics {
    Arena *arena;
    bool has_histograms;
    int count;
    Extremes *values;  /* by id */
    float *low, *high; /* scratch for one sample's channels */
    float *fault;
};

#endif
