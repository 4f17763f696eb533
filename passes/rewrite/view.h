/* Views: where each element of a value lies in an earlier, dense one. They turn questions about a
 * run of reshapes, transposes and slices into arithmetic on strides, symbolic ones too. */
#ifndef QCC_PASSES_REWRITE_VIEW_H
#define QCC_PASSES_REWRITE_VIEW_H

#include "ir/graph.h"

enum { MAX_FACTORS = 3 * MAX_RANK, MAX_MOVES = 12 };

/* One digit of the row-major index. */
typedef struct {
    Dim extent, stride;
} Factor;

typedef struct {
    Arena *arena;
    Type type;
    Dim base_elements, offset;
    int count;
    Factor factors[MAX_FACTORS]; /* outermost first; none has extent 1, and no two could merge */
} View;

/* The same factors, cut so that axis i has those from first[i] up to first[i + 1]. */
typedef struct {
    Factor factors[MAX_FACTORS + MAX_RANK];
    int first[MAX_RANK + 1];
} ViewAxes;

/* Nodes that each move the result of the one before. */
typedef struct {
    int count;
    Node *nodes[MAX_MOVES];
} Moves;

/* A plain reshape or transpose. */
bool node_is_reordering(const Node *n);
/* The run that ends at `v`; with `picks`, slices and gathers of one index belong to it too. */
Moves moves_before(const Value *v, bool picks);
int moves_count_transposes(const Moves *moves, int first);
/* The same reordering, or those of a run from `first` on, of another operand. */
Value *build_move(const Node *n, Value *x);
Value *build_moves(const Moves *moves, int first, Value *x);

/* The functions that return bool fail where no view can say it. */
View view_dense(Arena *arena, const Type *type);
bool view_transpose(View *view, Ints perm);
bool view_apply(View *view, const Node *n);
/* Of the last result, in the operand of node `first`. */
bool view_of_moves(const Moves *moves, int first, View *view);
bool view_axes(const View *view, ViewAxes *axes);

/* Whether it is all of the base, in order: a reshape. */
bool view_is_dense(const View *view);
/* If the view is gather(base reshaped to have `length` along `axis`, indices): those indices. */
bool view_as_selection(const View *view, int axis, int64_t *length, Ints *indices);
/* One transpose between two reshapes, for a view of all of `base`. NULL if that cannot be. */
Value *view_build(const View *view, Value *base);

#endif
