/* What the INT8 passes are handed beside the graph. docs/quantization.md explains the scheme. */
#ifndef QCC_PASSES_QUANTIZE_QUANTIZE_H
#define QCC_PASSES_QUANTIZE_QUANTIZE_H

#include "passes/pass.h"

typedef struct Moments Moments;
typedef struct RangeMethod RangeMethod;

/* What sets the default apart from plain min/max. */
typedef enum {
    TECHNIQUE_CHANNELS = 1 << 0, /* a range for each channel of an activation */
    TECHNIQUE_BALANCE = 1 << 1,
    TECHNIQUE_HEADROOM = 1 << 2,
    TECHNIQUE_ROUNDING = 1 << 3, /* second-order */
    TECHNIQUE_BIAS_CORRECTION = 1 << 4,
    TECHNIQUE_LIFTING = 1 << 5, /* of layers out of INT8 */
    ALL_TECHNIQUES = (1 << 6) - 1,
} Technique;

/* All zeros gives the defaults. */
typedef struct {
    unsigned without; /* techniques */
    const RangeMethod *method;
    double percentile;
    double headroom_factor;  /* multiplies that of each channel; 0 means 1 */
    bool leaves_out_highest; /* each channel's range is judged without its highest sample */
} Recipe;

static inline bool recipe_uses(const Recipe *recipe, unsigned any_technique) {
    return (any_technique & ~recipe->without) != 0;
}

static inline double recipe_headroom_factor(const Recipe *recipe) {
    return recipe->headroom_factor > 0 ? recipe->headroom_factor : 1;
}

struct QuantizeOptions {
    int threads; /* 0: OpenMP's default */
    Recipe recipe;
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
