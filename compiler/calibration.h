/* Streams the samples through the float graph, and gathers what the INT8 passes need. */
#ifndef QCC_COMPILER_CALIBRATION_H
#define QCC_COMPILER_CALIBRATION_H

#include "compiler/samples.h"
#include "passes/quantize/statistics.h"

typedef struct {
    Arena *arena; /* for the statistics and moments */
    const Samples *samples;
    QuantizeOptions *quantize; /* has the recipe, and gets the moments */
    bool wants_histograms;     /* even if the recipe needs none */
    Statistics *statistics;    /* once measured */
} Calibration;

/* A PassOptions.measure, whose context is a Calibration. */
bool calibration_measure(void *context, Graph *g);

#endif
