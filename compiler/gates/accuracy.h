/* Whether a model scores lower than its baseline on the same labelled samples. */
#ifndef QCC_COMPILER_GATES_ACCURACY_H
#define QCC_COMPILER_GATES_ACCURACY_H

#include "compiler/gates/verdict.h"
#include "compiler/metrics/metric.h"

typedef struct {
    Change gain; /* in the metric's main score, with the 95% interval */
    Verdict verdict;
    /* The samples that score worse than in the baseline, and how many score better. Empty where the
     * score is not a mean over samples. */
    LIST(int64_t) worse;
    int64_t better;
} AccuracyComparison;

/* Both sides must be finished scorings of the same samples. The interval is a paired bootstrap's,
 * and the same on every run. */
AccuracyComparison accuracy_compare(const Metric *metric, const Scoring sides[SIDES],
                                    double tolerance);

#endif
