/* Element-wise operators on dimensions, for shape arithmetic. */
#ifndef QCC_IR_OPS_DIM_FUNCTIONS_H
#define QCC_IR_OPS_DIM_FUNCTIONS_H

#include "ir/op.h"

/* The eval_dims of every element-wise operator. A bool is the dimension 0 or 1. */
bool dim_function(Arena *arena, const Node *n, const Dim *in, Dim *out);

#endif
