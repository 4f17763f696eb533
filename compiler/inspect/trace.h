/* Where the elements of a value that passes have replaced are to be found in the final graph. */
#ifndef QCC_COMPILER_INSPECT_TRACE_H
#define QCC_COMPILER_INSPECT_TRACE_H

#include "ir/journal.h"

#include <jansson.h>

typedef struct Trace Trace;

Trace *trace_create(Arena *arena, const Graph *g);
/* The input or result that holds them, maybe quantized and in another order; else NULL. */
const Value *trace_holder(const Trace *trace, const Value *v);
/* The steps from the holder to `v`. Each is {"transpose": PERM} or {"reshape": EXTENTS}, where an
 * extent is a number, {"axis": N} for that of the operand, or null for what is left. */
json_t *trace_moves_json(const Trace *trace, const Value *v);

#endif
