/* The means and products of the patches that a layer multiplies with its filters, for bias
 * correction and second-order rounding.
 *
 * Products are kept only within blocks of neighbouring channels, which bounds time and memory by a
 * multiple of the patch's size. Position p of a group's patch is tap p % taps of channel p / taps.
 */
#ifndef QCC_PASSES_QUANTIZE_MOMENTS_H
#define QCC_PASSES_QUANTIZE_MOMENTS_H

#include "ir/map.h"
#include "passes/quantize/quantize.h"
#include "passes/quantize/statistics.h"

typedef struct {
    int64_t group, first, size; /* which positions */
    float *sums;
    float *products; /* the upper triangle of a square of dense_padded(size) */
} MomentBlock;

struct Moments {
    const Node *layer; /* the first of those that share them */
    int64_t patches;
    int64_t block_count; /* the same number for each group, and in their order */
    MomentBlock *blocks;
    Arena *arena;
    Map rounded; /* rounding.c remembers here what it has made from them, by weight */
};

/* By node id; NULL for all but layers. Layers that see the same patches share one. */
Moments **moments_create(Arena *arena, const Graph *g);

typedef struct {
    uint64_t seed; /* decides which patches are taken */
    int64_t runs;  /* how many share the budget of patches */
    int threads;
} Sampling;

/* Adds patches of `v` for each layer that reads it. */
void moments_add(Moments *const *moments, const Value *v, Observation seen, Sampling sampling);

#endif
