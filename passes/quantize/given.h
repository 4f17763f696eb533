/* Models that bring their own scales and integer weights. docs/interchange.md has the rules. */
#ifndef QCC_PASSES_QUANTIZE_GIVEN_H
#define QCC_PASSES_QUANTIZE_GIVEN_H

#include "ir/graph.h"

/* Whether the graph rounds an activation to 8 bits, in float or in its types. */
bool graph_has_scales(const Graph *g);
/* Whether it does, and no product is left to decide on: each is INT8 or has a reason not to be. */
bool graph_is_settled(const Graph *g);

typedef struct {
    Tensor weight;     /* i8, with a scale for each index of the first axis */
    int64_t rerounded; /* the filters whose whole numbers do not fit -128..127 */
} WholeWeights;

/* Finds the whole numbers of which each filter is a multiple, up to float rounding. They survive
 * all that the float passes do to a weight, so no pass has to carry scales along. The scales are
 * multiplied by `input_scale`. False if a filter is no such multiple. */
bool weights_as_whole(Arena *arena, const Tensor *weights, double input_scale, WholeWeights *out);

#endif
