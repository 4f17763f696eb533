/* Statistics in a file. There a value goes by its place in the graph's order, since ids depend on
 * how the graph came about. */
#ifndef QCC_COMPILER_STATISTICS_VALUES_H
#define QCC_COMPILER_STATISTICS_VALUES_H

#include "compiler/statistics/wire.h"
#include "passes/quantize/statistics.h"

/* Both share their contents with the argument, which must have histograms. */
Statistics *statistics_by_place(const Statistics *by_id, const Graph *g);
/* NULL if they are not of such a graph. */
Statistics *statistics_by_id(const Statistics *by_place, const Graph *g);

void statistics_put(WireWriter *w, const Statistics *stats);
/* Refuses counts so large that those of `shards` files could overflow when merged. */
Statistics *statistics_get(WireReader *r, int shards);

#endif
