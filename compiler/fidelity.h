/* How close a quantized graph stays to its float original. */
#ifndef QCC_COMPILER_FIDELITY_H
#define QCC_COMPILER_FIDELITY_H

#include "compiler/precision/accumulated.h"
#include "compiler/precision/tally.h"
#include "compiler/samples.h"

typedef struct {
    double sqnr_db;
    /* The output holds integers, or rows whose number the data decides, so the figures are the
     * worst of the float tensors that it is made from. */
    bool indirect;
    ChannelNoise channels;
} OutputFidelity;

typedef struct {
    OutputFidelity *outputs;
    int64_t samples;
    Accumulated *accumulated; /* only for PART_CHECK */
} Fidelity;

/* `quantized` must come from a copy of `original`, so that values are known by their ids. Leaves
 * out hidden positions, and elements that are not finite in float. */
bool fidelity_measure(Arena *arena, const Graph *original, const Graph *quantized,
                      const Samples *samples, Part part, Fidelity *out);
/* What a target is held against: the SQNR of the whole, or of the worst channel if that is lower.
 */
double fidelity_worst_db(const OutputFidelity *output);

#endif
