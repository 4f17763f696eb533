/* How much headroom suits a model. Ranges weigh clipping against rounding within one tensor, but
 * the outputs may not: pooling over an image averages rounding away, and keeps what was clipped. */
#ifndef QCC_COMPILER_PRECISION_HEADROOM_H
#define QCC_COMPILER_PRECISION_HEADROOM_H

#include "compiler/samples.h"
#include "passes/quantize/statistics.h"

/* Tries multiples of the headroom in about the time of `runs` float runs, sets the best in the
 * recipe, and gives `g` its ranges. */
bool headroom_tune(Graph *g, const Statistics *statistics, const Samples *samples, double runs,
                   QuantizeOptions *options);

#endif
