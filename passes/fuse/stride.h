#ifndef QCC_PASSES_FUSE_STRIDE_H
#define QCC_PASSES_FUSE_STRIDE_H

#include "ir/graph.h"

/* A convolution whose result only strided 1x1 convolutions read takes their stride, and so computes
 * only the pixels that they use. */
void hoist_strides(Graph *g);

#endif
