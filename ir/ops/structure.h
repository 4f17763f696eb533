/* The operators that make up a graph's frame. */
#ifndef QCC_IR_OPS_STRUCTURE_H
#define QCC_IR_OPS_STRUCTURE_H

#include "ir/attr.h"

/* input(): each extent is a constant or a plain symbol. */
typedef struct {
    const char *name;
    Elem elem;
    Dims shape;
} InputAttrs;

/* output(x) has no result. */
typedef struct {
    const char *name;
} OutputAttrs;

typedef struct {
    Tensor value;
} ConstAttrs;

/* dims(): a small tensor whose elements are dimensions; what shape arithmetic folds to. */
typedef struct {
    Elem elem;
    Ints shape;
    Dims values;
} DimsAttrs;

/* opaque(...): a foreign operator that can be listed and drawn, but not run. */
typedef struct {
    const char *op;
    /* Why it cannot be compiled. NULL if only an earlier opaque node keeps it from being typed. */
    const char *reason;
    int64_t results;
} OpaqueAttrs;

enum { OPAQUE_MAX_RESULTS = 1 << 16 };

/* quantize(x) and dequantize(x) have no attributes: the scales are in the types. */

#endif
