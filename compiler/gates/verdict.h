/* Tells a real change from noise. */
#ifndef QCC_COMPILER_GATES_VERDICT_H
#define QCC_COMPILER_GATES_VERDICT_H

#include "ir/arena.h"

enum { CANDIDATE, BASELINE, SIDES };

typedef LIST(double) Numbers;

/* A measured change, and its confidence interval. */
typedef struct {
    double value, low, high;
} Change;

/* From the best to the worst. */
typedef enum { VERDICT_PASSED, VERDICT_INCONCLUSIVE, VERDICT_FAILED } Verdict;
extern const char *const verdict_names[];

/* Sorts the numbers, of which there must be at least one. */
double numbers_quantile(Numbers *numbers, double fraction);
/* The median of independent numbers, with the sign test's interval, which assumes nothing of their
 * distribution. With too few for that confidence it is infinite. Sorts them. */
Change change_of_median(Numbers *numbers, double confidence);
/* Of a change for the worse: it fails if it is beyond the tolerance and noise cannot explain it. */
Verdict verdict_of(Change harm, double tolerance);

#endif
