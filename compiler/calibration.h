/* Streams the samples through the float graph, and gathers what the INT8 passes need. */
#ifndef QCC_COMPILER_CALIBRATION_H
#define QCC_COMPILER_CALIBRATION_H

#include "compiler/checks/input_range.h"
#include "compiler/compile.h"
#include "compiler/samples.h"
#include "passes/quantize/statistics.h"

typedef struct {
    Arena *arena; /* for the statistics and moments */
    const CompileOptions *options;
    const Samples *samples;
    const char *model; /* its file's name */
    Strings model_files;
    const Graph *imported;     /* before any pass, and so with its batch norm */
    QuantizeOptions *quantize; /* has the recipe, and gets the moments */

    /* Once measured. */
    Statistics *statistics;
    const InputRange *input_ranges; /* NULL with random data */
} Calibration;

/* Gives each f32 value its range. */
bool calibration_measure(Calibration *c, Graph *g);
/* Measures a shard of the samples on the float graph, and writes a statistics file. */
bool calibration_save(Calibration *c, const Graph *g, Shard shard, const char *path);

#endif
