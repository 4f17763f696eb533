/* What a graph amounts to. */
#ifndef QCC_COMPILER_METRICS_INVENTORY_H
#define QCC_COMPILER_METRICS_INVENTORY_H

#include "ir/graph.h"

typedef struct {
    const char *op, *reason; /* the reason of its first node */
    int count;
} Unsupported;

typedef struct {
    int64_t parameters; /* elements of the constants, but for scalars and integer bookkeeping */
    Dim macs;           /* of one run, with each free batch size taken as 1 */
    bool batch_is_free;
    LIST(Unsupported) unsupported;
} Inventory;

Inventory inventory_take(Arena *arena, const Graph *g);

#endif
