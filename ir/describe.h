/* Nodes and values in brief, for pictures, differences and reports. Names come out escaped. */
#ifndef QCC_IR_DESCRIBE_H
#define QCC_IR_DESCRIBE_H

#include "ir/graph.h"

typedef enum {
    KIND_INT8,  /* multiplies in INT8 */
    KIND_BYTES, /* otherwise reads or writes quantized data */
    KIND_CONVERTS,
    KIND_FLOAT,
    KIND_INTEGERS,
    KIND_PORT,
    KIND_OPAQUE,
    KIND_COUNT
} NodeKind;

typedef struct {
    const char *name, *colour;
} KindStyle;
extern const KindStyle kind_styles[KIND_COUNT];

NodeKind node_kind(const Node *n);
/* As in "INT8 conv". */
const char *node_title(Arena *arena, const Node *n);
/* Those that are not at their defaults, as in "strides = [2, 2]". */
Strings node_attr_texts(Arena *arena, const Node *n);
/* The type, and the elements if they are few. */
const char *constant_text(Arena *arena, const Value *v);
/* As in "64 scales 0.01..0.2, zero 0..131". */
const char *quant_text(Arena *arena, const Quant *q);
/* Its scales, else those chosen for it, else its calibrated range, else NULL. */
const char *value_scales_text(Arena *arena, const Value *v);
/* Its type, or constant_text, and then value_scales_text. */
const char *value_text(Arena *arena, const Value *v);
/* By value id: the N of its %N in .qir text. */
const int *graph_numbering(Arena *arena, const Graph *g);

#endif
