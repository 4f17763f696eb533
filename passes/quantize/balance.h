/* Shares the rounding error out between a layer's input and its weights. */
#ifndef QCC_PASSES_QUANTIZE_BALANCE_H
#define QCC_PASSES_QUANTIZE_BALANCE_H

#include "passes/quantize/roles.h"

/* From the finest step that each input channel allows, sets the scales that suit the layer best. */
void balance_scales(const LayerMatrix *layer, const double *steps, double *scales);

#endif
