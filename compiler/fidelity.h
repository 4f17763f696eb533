/* How close a quantized graph stays to its float original. */
#ifndef QCC_COMPILER_FIDELITY_H
#define QCC_COMPILER_FIDELITY_H

#include "compiler/samples.h"
#include "ir/graph.h"

/* An exact result counts as this many dB, and one that lost a finite value as its negative. */
enum { SQNR_LIMIT_DB = 200 };

typedef struct {
    double sqnr_db;
    /* The output holds integers, or rows whose number the data decides, so the figure is the worst
     * of the float tensors that it is made from. */
    bool indirect;
} OutputFidelity;

typedef struct {
    OutputFidelity *outputs;
    int64_t samples;
} Fidelity;

/* `quantized` must come from a copy of `original`, so that values are known by their ids. Leaves
 * out hidden positions, and elements that are not finite in float. */
bool fidelity_measure(Arena *arena, const Graph *original, const Graph *quantized,
                      const Samples *samples, Fidelity *out);

#endif
