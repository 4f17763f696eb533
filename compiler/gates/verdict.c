#include "compiler/gates/verdict.h"

#include <math.h>
#include <stdlib.h>

const char *const verdict_names[] = {"passed", "inconclusive", "failed"};

static int compare_numbers(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double numbers_quantile(Numbers *numbers, double fraction) {
    qsort(numbers->items, (size_t)numbers->count, sizeof(double), compare_numbers);
    double at = fraction * (numbers->count - 1);
    int below = (int)at, above = below + (below + 1 < numbers->count);
    return numbers->items[below] + (at - below) * (numbers->items[above] - numbers->items[below]);
}

Change change_of_median(Numbers *numbers, double confidence) {
    Change change = {numbers_quantile(numbers, 0.5), -INFINITY, INFINITY};
    int n = numbers->count;
    double tail = 0; /* the chance that at most k of them lie below the true median */
    for (int k = 0; k < n / 2; k++) {
        tail += exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) - n * M_LN2);
        if (2 * tail > 1 - confidence)
            break;
        change.low = numbers->items[k];
        change.high = numbers->items[n - 1 - k];
    }
    return change;
}

Verdict verdict_of(Change harm, double tolerance) {
    /* One sample lost of 100 is 1 point, whichever way the subtraction rounds. */
    const double slack = 1e-12;
    if (harm.value <= tolerance + slack)
        return VERDICT_PASSED;
    return harm.low > slack ? VERDICT_FAILED : VERDICT_INCONCLUSIVE;
}
