/* An estimate of the time that a plan takes. It is the same on every machine, so that the same
 * inputs give the same bundle anywhere. */
#ifndef QCC_COMPILER_PRECISION_COST_H
#define QCC_COMPILER_PRECISION_COST_H

#include "ir/graph.h"

/* A size that only a run can tell counts as its bound. */
int64_t typical_value(Arena *arena, Dim d, const DimBindings *typical);

/* A float graph's sizes at the typical shapes. */
typedef struct {
    const Graph *g;
    double *elements; /* by value id */
    double *macs;     /* by node id */
    int nodes;
} CostModel;

CostModel cost_model(Arena *arena, const Graph *g, const DimBindings *typical);
/* In nanoseconds of one core, with the graph's present reasons to stay float. `stored` is from
 * storage_plan; NULL gives the time of the float graph. */
double cost_estimate(const CostModel *model, const bool *stored);
double cost_weight_bytes(const CostModel *model);

#endif
