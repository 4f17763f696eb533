/* The extremes of each channel of each f32 value, and its histogram. Their size does not grow with
 * the number of samples, nor do their contents depend on the order of adding and merging. */
#ifndef QCC_PASSES_QUANTIZE_STATISTICS_H
#define QCC_PASSES_QUANTIZE_STATISTICS_H

#include "passes/quantize/histogram.h"
#include "passes/quantize/quantize.h"

typedef struct Statistics Statistics;

/* One run's contents of a value. A row is a run of the last axis. */
typedef struct {
    const Tensor *tensor;
    int samples;        /* in the run */
    const bool *hidden; /* for each row, whether it does not count; may be NULL */
} Observation;

Statistics *statistics_create(Arena *arena, int value_ids, bool with_histograms);
/* Ignores values that are not f32. */
void statistics_add(Statistics *stats, const Value *v, Observation seen);
/* False, with `into` spoilt, if they are not of the same graph. */
bool statistics_merge(Statistics *into, const Statistics *from);

/* NULL if it was not gathered. */
const Histogram *statistics_histogram(const Statistics *stats, int value_id);
/* False if the value never held a number. */
bool statistics_extremes(const Statistics *stats, int value_id, float *low, float *high);

/* A value gets no range if it never had an element, or held an infinity, or held a NaN that the
 * model goes on to test for: 8 bits cannot keep those. */
void statistics_set_ranges(const Statistics *stats, const Recipe *recipe, Graph *g);

#endif
