/* The extremes of each channel of each f32 value. Their size does not depend on the number of
 * samples, nor their contents on the order in which samples are added or merged. */
#ifndef QCC_PASSES_QUANTIZE_STATISTICS_H
#define QCC_PASSES_QUANTIZE_STATISTICS_H

#include "ir/graph.h"

typedef struct Statistics Statistics;

/* One run's contents of a value. A row is a run of the last axis. */
typedef struct {
    const Tensor *tensor;
    int samples;        /* in the run */
    const bool *hidden; /* for each row, whether it does not count; may be NULL */
} Observation;

Statistics *statistics_create(Arena *arena, const Graph *g);
/* Ignores values that are not f32. */
void statistics_add(Statistics *stats, const Value *v, Observation seen);
/* Both must be of the same graph. */
void statistics_merge(Statistics *into, const Statistics *from);

typedef enum {
    RANGES_PLAIN,    /* the extremes of each tensor */
    RANGES_EXPECTED, /* of each channel, widened by as much as unseen samples are likely to need */
} RangeMethod;

/* A value gets no range if it never had an element, or held an infinity, or held a NaN that the
 * model goes on to test for: 8 bits cannot keep those. */
void statistics_set_ranges(const Statistics *stats, RangeMethod method, Graph *g);

#endif
