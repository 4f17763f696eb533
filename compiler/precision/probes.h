/* The float tensors by which a graph's outputs are judged. */
#ifndef QCC_COMPILER_PRECISION_PROBES_H
#define QCC_COMPILER_PRECISION_PROBES_H

#include "ir/graph.h"

typedef struct {
    int output;
    Value *value; /* the output's own, or else one that it is made from */
} Probe;
typedef LIST(Probe) Probes;

/* An output of integers, or of rows whose number the data decides, or that follows a threshold, is
 * judged by the nearest tensors before it that are none of these. If `usable` is given, those must
 * also be marked there, by id. */
Probes probes_find(Arena *arena, const Graph *g, const bool *usable);
/* Their values, but logits in place of probabilities: nearly all the error of those is in the few
 * samples that are close calls, so on a handful of samples they tell little. */
Values probes_for_search(Arena *arena, const Probes *probes);
/* Makes `values` the graph's only outputs, in f32, and drops what they do not need. */
bool graph_replace_outputs(Graph *g, const Values *values);

/* Whether only a run can tell one of its extents. */
bool has_counted_shape(const Value *v);

#endif
