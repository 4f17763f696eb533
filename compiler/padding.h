/* The positions of a sequence that its attention mask hides from every query. What a transformer
 * computes there is read by nothing, so it should neither set scales nor count as error. */
#ifndef QCC_COMPILER_PADDING_H
#define QCC_COMPILER_PADDING_H

#include "ir/graph.h"

typedef struct Padding Padding;

/* Looks at a float graph, which may change afterwards. */
Padding *padding_create(Arena *arena, const Graph *g);
/* Computes the masks for these inputs. What it finds lives in `arena`. */
bool padding_update(Padding *padding, Arena *arena, const Tensor *inputs, Diag *diag);
/* For a value shaped [batch, positions, features] or [batch * positions, features], whether each
 * row is hidden; else NULL. */
const bool *padding_hidden_rows(const Padding *padding, const Type *type);

#endif
