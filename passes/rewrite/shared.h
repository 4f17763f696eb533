/* Rewrites that more than one pass applies. Each is a Rewrite unless it takes a graph. */
#ifndef QCC_PASSES_REWRITE_SHARED_H
#define QCC_PASSES_REWRITE_SHARED_H

#include "passes/rewrite/edit.h"

/* Common subexpressions, constants included. Returns how many nodes went. */
int merge_equal_nodes(Graph *g);

/* An element-wise node broadcasts its operands itself, so an expand moves after it or goes. */
bool sink_expand(Node *n);

/* Shortens a run of reshapes and transposes that ends at `n`, to one transpose at most, and joins
 * two slices. */
bool merge_moves(Node *n);
/* Moves an element-wise node or a batch norm above such a run, where it can reach a layer. */
bool hoist_above_moves(Node *n);
/* A run that only reorders or picks along one axis, as a channel shuffle does, becomes a gather
 * or a slice. */
bool moves_to_selection(Node *n);
/* Merges a gather or a slice of channels with what made its operand. */
bool fold_selection(Node *n);
/* A layer whose input channels are reordered, as by flattening, reorders its weight instead. */
bool absorb_input_order(Node *n);

#endif
