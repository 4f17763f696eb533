/* How much of a task's metric a quantized graph loses against float, on labelled data. */
#ifndef QCC_COMPILER_PRECISION_DROP_H
#define QCC_COMPILER_PRECISION_DROP_H

#include "compiler/metrics/metric.h"

struct DropTarget {
    double most_points; /* a point is 0.01 of the metric */
    const Metric *metric;
    MetricOptions scoring;
    DataOptions data;
};

/* The graph's score in points. */
bool drop_score(const DropTarget *target, const Graph *g, const CompileOptions *options,
                double *points);

static inline bool drop_exceeds(const DropTarget *target, double float_points, double points) {
    return float_points - points > target->most_points + 1e-9;
}

#endif
