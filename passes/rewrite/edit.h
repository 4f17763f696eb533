/* What the float passes match and edit graphs with. */
#ifndef QCC_PASSES_REWRITE_EDIT_H
#define QCC_PASSES_REWRITE_EDIT_H

#include "ir/build.h"
#include "ir/journal.h"

/* Looks at one plain node, with the cursor before it. Returns whether it changed the graph. */
typedef bool (*Rewrite)(Node *n);

/* Offers each plain node, in order, to the rewrites until one takes it. Returns how many did. Its
 * name is the reason for what it erases, unless it gives a better one to graph_because. */
#define REWRITE(g, ...)                                                                            \
    rewrite_nodes(g, #__VA_ARGS__, (const Rewrite[]){__VA_ARGS__},                                 \
                  COUNT(((const Rewrite[]){__VA_ARGS__})))
int rewrite_nodes(Graph *g, const char *names, const Rewrite *rewrites, int count);

/* A node with results, whose operands and results are all typed and not quantized. */
bool node_is_plain(const Node *n);

static inline bool node_is_layer(const Node *n) {
    return n->op == OP_CONV || n->op == OP_LINEAR;
}

/* The node of `v` if it is a plain `op`, else NULL. Accepts NULL. */
Node *made_by(const Value *v, Opcode op);

/* `with` is the same tensor as `v`: it takes the uses, and what that leaves dead is erased.
 * Both return true, for a rewrite to return in turn. */
bool replace_value(Value *v, Value *with);
/* The same, and `heir`'s node takes the sources of the erased nodes. */
bool replace_pattern(Value *v, Value *with, Value *heir);

/* The data of an f32 value that constants decide, or NULL. Accepts NULL. */
const Tensor *float_constant(Value *v);
/* Whether `v` is such a value with one element. */
bool scalar_constant(Value *v, double *value);
/* If a binary node has such an operand, and the other has the result's shape: that other. */
Value *beside_scalar(const Node *n, double *value);
/* Whether each extent of `t` is known to be 1 or that of `result`. */
bool broadcasts_plainly(const Type *t, const Type *result);

/* A node like `n`, with its sources, on other operands. */
Value *build_like(const Node *n, Value *const *in);
/* A const in place of a value that constants decide; any other value as it is. */
Value *build_folded(Value *v);
Value *build_floats(Graph *g, const double *values, int64_t count);

#endif
