/* Scalings: runs of nodes that together give x * scale[c] + shift[c] along the last axis. */
#ifndef QCC_PASSES_REWRITE_SCALING_H
#define QCC_PASSES_REWRITE_SCALING_H

#include "passes/rewrite/edit.h"

typedef struct {
    const Node *first;
    Value *from, *to;
    int steps;
    int64_t channels;
    double *scale, *shift;
} Scaling;

/* The longest run that starts with `first`: mul, div, add and sub with constants, and if asked
 * batch norm with stored statistics. False if there is none. */
bool scaling_from(Node *first, bool with_batch_norm, Scaling *s);
/* Whether all channels are treated alike. */
bool scaling_is_uniform(const Scaling *s);

/* Each replaces the scaling, or remarks why not and returns false. */
bool scaling_fold_into_producer(const Scaling *s);
bool scaling_fold_into_user(const Scaling *s);

#endif
