/* Which values are stored in 8 bits: those between INT8 products that nothing needs in float. */
#ifndef QCC_PASSES_QUANTIZE_STORAGE_H
#define QCC_PASSES_QUANTIZE_STORAGE_H

#include "ir/graph.h"

/* By value id. Follows from the float graph, its ranges and its nodes' reasons to stay float. */
const bool *storage_plan(Arena *arena, const Graph *g);

#endif
