/* Streams the samples through the float graph, and gathers what the INT8 passes need. */
#ifndef QCC_COMPILER_CALIBRATION_H
#define QCC_COMPILER_CALIBRATION_H

#include "compiler/samples.h"
#include "passes/quantize/quantize.h"

typedef struct {
    Arena *arena; /* for the statistics and moments */
    const Samples *samples;
    int optimization;
    QuantizeOptions *quantize; /* gets the moments */
} Calibration;

/* A PassOptions.measure, whose context is a Calibration. */
bool calibration_measure(void *context, Graph *g);

#endif
