/* Statistics as a file has them: each value's under its name. */
#ifndef QCC_COMPILER_STATISTICS_VALUES_H
#define QCC_COMPILER_STATISTICS_VALUES_H

#include "compiler/statistics/wire.h"
#include "passes/quantize/statistics.h"

typedef struct {
    Strings names;
    Statistics *statistics; /* in their order, with histograms */
} NamedStatistics;

/* These two share their contents with the argument. */
NamedStatistics statistics_by_name(const Statistics *by_id, const Graph *g);
/* Adds to `missing` the values that were not measured. */
Statistics *statistics_by_id(const NamedStatistics *named, const Graph *g, Values *missing);

void statistics_put(WireWriter *w, const NamedStatistics *named);
/* Refuses counts so large that those of `shards` files could overflow when merged. */
NamedStatistics statistics_get(WireReader *r, int shards);

#endif
