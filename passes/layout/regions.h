/* Regions: connected nodes that work in any layout, and so can change it together. */
#ifndef QCC_PASSES_LAYOUT_REGIONS_H
#define QCC_PASSES_LAYOUT_REGIONS_H

#include "ir/graph.h"

/* Transposes each region for which that leaves fewer elements to transpose at its border, or as
 * many but later. The transposes that this adds are left to be merged. Returns how many changed. */
int transpose_regions(Graph *g);

/* Whether transposing the node's data operands and its attributes transposes its results. */
bool node_takes_any_layout(const Node *n);
/* False for an operand that stays as it is, such as a scalar or a gather's indices. */
bool node_operand_has_layout(const Node *n, int operand);
/* Replaces such a node with one that works on operands transposed by `perm`. */
void node_transpose(Node *n, Ints perm);
Ints perm_inverse(Arena *arena, Ints perm);

#endif
