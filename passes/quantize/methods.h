/* The ways to choose a tensor's range. Magnitudes above a threshold are clipped. */
#ifndef QCC_PASSES_QUANTIZE_METHODS_H
#define QCC_PASSES_QUANTIZE_METHODS_H

#include "passes/quantize/histogram.h"
#include "passes/quantize/quantize.h"

/* What calibration saw of a tensor. */
typedef struct {
    double down, up;           /* how far it went on each side of zero; not both 0 */
    const Histogram *elements; /* these two only for a method that needs histograms */
    const Histogram *peaks;    /* of each sample's largest magnitude */
    double percentile;
} Seen;

struct RangeMethod {
    const char *name;
    const char *paddle_name;               /* PaddleSlim's `algo`, where that differs */
    double (*threshold)(const Seen *seen); /* from the histograms; NULL clips nothing */
    bool widens;                           /* the tensor's extremes get headroom */
    bool symmetric;                        /* a tensor with negative elements gets equal sides */
};

/* The first is the default, and a row without a name ends them. */
extern const RangeMethod range_methods[];
/* By either name, in any case; NULL if there is none. */
const RangeMethod *range_method_find(const char *name);

static inline const RangeMethod *recipe_method(const Recipe *recipe) {
    return recipe->method ? recipe->method : range_methods;
}

#endif
