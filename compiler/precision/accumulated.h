/* How far every tensor of a quantized graph has drifted from float. Only a sample of each tensor's
 * elements is compared, so that a whole run need not be kept. */
#ifndef QCC_COMPILER_PRECISION_ACCUMULATED_H
#define QCC_COMPILER_PRECISION_ACCUMULATED_H

#include "compiler/padding.h"

typedef struct Accumulated Accumulated;

Accumulated *accumulated_create(Arena *arena, const Graph *original, const Padding *padding);
/* Executor watches. For each feed, the float graph runs first. */
void accumulated_watch_float(void *context, const Value *v, const Tensor *t);
void accumulated_watch_quantized(void *context, const Value *v, const Tensor *t);
/* NaN if the value was not seen in both graphs. */
double accumulated_db(const Accumulated *accumulated, const Value *v);

#endif
