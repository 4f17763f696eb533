/* The reference evaluator: slow and plain, for folding and for testing kernels. */
#ifndef QCC_IR_EVAL_H
#define QCC_IR_EVAL_H

#include "ir/graph.h"

/* Runs one node. `in` has n->in_count entries, NULL where omitted. `bindings` gives the symbols
 * and gains the node's count, if it has one. Results live in `arena`. */
bool node_eval(Arena *arena, const Node *n, const Tensor *const *in, DimBindings *bindings,
               Tensor *out, Diag *diag);
/* Runs the graph: a tensor for each input, and for each output. */
bool graph_eval(Arena *arena, const Graph *g, const Tensor *in, Tensor *out, Diag *diag);

/* The value of v if it depends on constants alone, else NULL. Leaves the graph as it is, and
 * declines to make a result that is both large and much larger than its operands. */
const Tensor *value_known_tensor(Value *v);
/* The elements of a small tensor of whole numbers, in row-major order, if constants and shapes
 * alone decide them; else NULL. */
const Dim *value_known_dims(Value *v);

#endif
