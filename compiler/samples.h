/* The calibration data, and the part that each of its feeds plays. */
#ifndef QCC_COMPILER_SAMPLES_H
#define QCC_COMPILER_SAMPLES_H

#include "compiler/data/data.h"
#include "ir/graph.h"

typedef struct {
    Dataset *data;
    Ports inputs;
    int threads;
} Samples;

/* Like dataset_open, but cuts long arrays into feeds of a size that suits calibration. */
Dataset *samples_open(Arena *arena, DataOptions options, const Graph *g, const Ports *inputs,
                      Diag *diag);
/* Like dataset_read, but refuses a NaN or an infinity, naming the sample and its file. */
bool samples_read(const Samples *samples, int64_t index, Arena *arena, Feed *feed, Diag *diag);

/* Every feed counts towards the ranges. A bounded number, spread over the data, serve to tune the
 * weights' rounding, and a few to measure fidelity. Those differ unless data is scarce. */
bool samples_tunes_rounding(const Samples *samples, int64_t index);
bool samples_measures_fidelity(const Samples *samples, int64_t index);
int64_t samples_tuning_count(const Samples *samples);
int64_t samples_fidelity_count(const Samples *samples);

/* The symbols' values in a feed, but a batch size of 1. Without a feed they are all 1. */
DimBindings samples_typical(Arena *arena, const Ports *inputs, const Feed *feed);

#endif
