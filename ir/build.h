/* Short ways to add nodes at the graph's cursor. Each returns the result, or NULL once the graph
 * has failed, and then accepts NULL operands too: check g->failed once, after a run of calls.
 * A call that would change nothing returns its operand. */
#ifndef QCC_IR_BUILD_H
#define QCC_IR_BUILD_H

#include "ir/graph.h"

/* As in BUILD(g, OP_ADD, NULL, a, b) or BUILD(g, OP_CLIP, (&(UnaryAttrs){0, 6}), x). */
#define BUILD(g, op, attrs, ...)                                                                   \
    build(g, op, attrs, (int)(sizeof((Value *[]){__VA_ARGS__}) / sizeof(Value *)),                 \
          (Value *[]){__VA_ARGS__})
Value *build(Graph *g, Opcode op, const void *attrs, int in_count, Value *const *in);

Value *build_input(Graph *g, const char *name, const Type *type);
Node *build_output(Graph *g, const char *name, Value *v);
/* Shares the data, which must live as long as the graph. */
Value *build_const(Graph *g, Tensor t);
/* A constant of rank 0. */
Value *build_scalar(Graph *g, Elem elem, double value);
/* A const if all values are constants, else a dims node. */
Value *build_dims(Graph *g, Elem elem, Ints shape, Dims values);
/* The extents of x as a vector. */
Value *build_shape_of(Graph *g, Elem elem, Value *x);
/* Also looks through a reshape that made x. */
Value *build_reshape(Graph *g, Value *x, Dims shape);
/* Also merges with a transpose that made x. */
Value *build_transpose(Graph *g, Value *x, Ints perm);
Value *build_cast(Graph *g, Value *x, Elem to);
/* `size` elements from `start` along one axis. */
Value *build_slice(Graph *g, Value *x, int axis, Dim start, Dim size);
/* Puts axes of extent 1 in front until x has `rank`. */
Value *build_with_rank(Graph *g, Value *x, int rank);
Value *build_quantize(Graph *g, Value *x, const Quant *quant);

static inline Dims type_shape(const Type *t) {
    return (Dims){t->rank, t->dim};
}

#endif
