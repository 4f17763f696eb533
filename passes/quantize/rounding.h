/* Weights in 8 bits, with a scale for each index of their first axis. */
#ifndef QCC_PASSES_QUANTIZE_ROUNDING_H
#define QCC_PASSES_QUANTIZE_ROUNDING_H

#include "passes/quantize/quantize.h"
#include "passes/quantize/roles.h"

bool weights_are_finite(const Tensor *weights);
/* The weight that a node is to read from 8 bits, although it computes in float; or NULL. */
const Use *node_weights_to_round(const Node *n);
/* Each to the nearest step. */
Tensor round_weights(Arena *arena, const Tensor *weights);

typedef struct {
    Tensor weight;
    Tensor bias_correction; /* to be added to the bias; without data if there were no moments */
} RoundedLayer;

/* Folds the input's scales into the weights. With moments, the rounding is that which changes the
 * layer's results least. The outcome does not depend on the threads, and asking for it again
 * with the same moments and scales only costs a copy. */
RoundedLayer round_layer(Arena *arena, const LayerMatrix *layer, const Quant *input,
                         Moments *moments, const QuantizeOptions *options);

#endif
