#ifndef QCC_COMPILER_FOOTPRINT_H
#define QCC_COMPILER_FOOTPRINT_H

#include "ir/graph.h"

/* Refuses a graph that would make a tensor out of all proportion to the model's files and its
 * inputs. It is judged on one sample or, since some shapes are undefined for one, as it is fed. */
bool footprint_check(const Graph *g, const DimBindings *one, const DimBindings *fed);

#endif
