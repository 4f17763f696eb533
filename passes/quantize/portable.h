/* What changes when a graph is quantized for other runtimes. docs/interchange.md says why. */
#ifndef QCC_PASSES_QUANTIZE_PORTABLE_H
#define QCC_PASSES_QUANTIZE_PORTABLE_H

#include "ir/graph.h"

/* The u8 that an int8 of 0 is stored as. */
enum { SYMMETRIC_ZERO_POINT = 128 };

/* ONNX Runtime's INT8 convolution gives 8 bits, and applies no more than a clamp that their range
 * implies. This takes anything else out of each epilogue. */
void portable_unfuse(Graph *g);
/* Whether result 0 is stored in 8 bits under the graph's scheme, given that of qcc's own. */
bool portable_stores(const Node *n, bool stored);
/* The upper bound of a layer's clamp, which its range must not pass; or infinity. */
double portable_ceiling(const Value *v);
/* Whether a layer's epilogue is at most a ReLU, or a clip from 0. */
bool layer_only_clamps(const Node *layer);
/* False where a scale for each channel of `v` can hide in the nodes on both sides, given that the
 * channels share a zero point. `stored` is from storage_plan. */
bool portable_needs_one_scale(const Value *v, const bool *stored);
/* Fits one of the `count` scales and zero points of `v` to the graph's scheme. */
void portable_adjust(const Value *v, int count, float *scale, uint8_t *zero_point);

#endif
