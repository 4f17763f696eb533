/* Work whose result nothing reads. */
#ifndef QCC_PASSES_FUSE_UNREAD_H
#define QCC_PASSES_FUSE_UNREAD_H

#include "ir/graph.h"

/* A convolution whose result only strided 1x1 convolutions read takes their stride, and so computes
 * only the pixels that they use. */
void hoist_strides(Graph *g);
/* Where only one row of a result is read, as a transformer's classifier reads its first token, the
 * nodes that work row by row compute only that one. */
void hoist_row_picks(Graph *g);

#endif
