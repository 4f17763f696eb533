/* The ranges that `qcc run` and `qcc eval` hold a bundle's inputs to. */
#ifndef QCC_COMPILER_CHECKS_INPUT_RANGE_H
#define QCC_COMPILER_CHECKS_INPUT_RANGE_H

#include "ir/graph.h"

/* Over all channels. Both are 0 for an input that has no range or is never rounded. */
typedef struct {
    double low, high;
} InputRange;

/* One for each input of a float graph that has been calibrated. */
const InputRange *input_ranges_of(Arena *arena, const Graph *g);

#endif
