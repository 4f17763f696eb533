/* What a statistics file calls a value. Ids and places change with any pass, so it goes by the
 * model's own name wherever there is one. */
#ifndef QCC_COMPILER_STATISTICS_NAMES_H
#define QCC_COMPILER_STATISTICS_NAMES_H

#include "ir/graph.h"

/* By id, for a graph with a journal. In any graph that passes make of the same model, values with
 * one name hold the same elements in the same order. */
const char *const *statistics_names(Arena *arena, const Graph *g);

#endif
