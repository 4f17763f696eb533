/* The rewrites of simplify that need more arithmetic than a rule can hold. Each is a Rewrite. */
#ifndef QCC_PASSES_SIMPLIFY_REWRITES_H
#define QCC_PASSES_SIMPLIFY_REWRITES_H

#include "passes/rewrite/edit.h"

/* activations.c */
bool merge_scalar_factors(Node *n);
bool recognise_hard_sigmoid(Node *n);
/* x times a function of x: swish, hard_swish, mish and both forms of GELU. */
bool recognise_gated_activation(Node *n);

/* attention.c */
bool recognise_attention(Node *n);

/* products.c */
bool matmul_to_linear(Node *n);
bool absorb_matmul_transpose(Node *n);

/* windows.c */
bool absorb_padding(Node *n);
bool global_pool_to_reduction(Node *n);

/* If `v` is `x` times a scalar constant, or divided by one: returns `x`. Else NULL. */
Value *before_scalar_factor(const Value *v, double *factor);
/* Swaps the last two axes. */
Value *build_matrix_transpose(Graph *g, Value *x);

#endif
