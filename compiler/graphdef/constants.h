/* Const nodes, and the nodes that take a tensor to 8 bits and back. */
#ifndef QCC_COMPILER_GRAPHDEF_CONSTANTS_H
#define QCC_COMPILER_GRAPHDEF_CONSTANTS_H

#include "compiler/graphdef/graphdef.h"
#include "compiler/import/tensorflow/encoding.h"

/* These append a Const and return its name. `rank` is 0 or 1: there is one element. */
const char *graphdef_add_number(GraphDef *g, const char *name, float value);
const char *graphdef_add_integer(GraphDef *g, const char *name, Tf__Type type, int rank,
                                 int32_t value);

bool def_is_float_const(const NodeDef *node);
/* Whether it is a float Const with an infinity or a NaN, which no range holds. */
bool def_is_unbounded_const(const NodeDef *node);

/* Both append a float Const in a new form, or as it is if it is unbounded. They fail if it is
 * empty or damaged. */
bool graphdef_append_encoded(GraphDef *g, NodeDef *constant, TfMode mode);
bool graphdef_append_bucketed(GraphDef *g, NodeDef *constant, int bit_depth);

/* A Min or Max of a vector. */
const char *graphdef_add_extreme(GraphDef *g, const char *name, const char *op, const char *vector,
                                 const char *axes);
/* A QuantizeV2 or Dequantize of quint8. The inputs are a tensor and the two ends of its range. */
NodeDef *graphdef_add_conversion(GraphDef *g, const char *name, const char *op, TfMode mode,
                                 const char *const *inputs);

#endif
