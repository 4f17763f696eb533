#ifndef QCC_COMPILER_FOOTPRINT_H
#define QCC_COMPILER_FOOTPRINT_H

#include "ir/graph.h"

/* Refuses a graph that, run with these symbols, would make a tensor out of all proportion to the
 * model's files and its inputs. */
bool footprint_check(const Graph *g, const DimBindings *symbols);

#endif
