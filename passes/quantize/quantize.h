/* What the INT8 passes are handed beside the graph. docs/quantization.md explains the scheme. */
#ifndef QCC_PASSES_QUANTIZE_QUANTIZE_H
#define QCC_PASSES_QUANTIZE_QUANTIZE_H

#include "passes/pass.h"

typedef struct Moments Moments;

struct QuantizeOptions {
    int threads; /* 0: OpenMP's default */
    /* By node id, for the ids below moment_count. A layer without them is rounded to nearest. */
    Moments *const *moments;
    int moment_count;
};

/* Spreads consecutive numbers over all 64 bits, for choices that must be even but repeatable. */
static inline uint64_t scatter_bits(uint64_t x) {
    for (int round = 0; round < 3; round++) {
        x = (x + 1) * 0x9e3779b97f4a7c15U;
        x ^= x >> 29;
    }
    return x;
}

#endif
