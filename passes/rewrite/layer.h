/* A conv or a linear node taken apart, to be built again with changes. */
#ifndef QCC_PASSES_REWRITE_LAYER_H
#define QCC_PASSES_REWRITE_LAYER_H

#include "ir/ops/product.h"
#include "passes/rewrite/edit.h"

typedef struct {
    const Node *node;
    LayerAttrs attrs;
    Value *in[LAYER_RESIDUAL + 1];
} Layer;

/* False unless `n` is a plain conv or linear. Accepts NULL. */
bool layer_of(const Node *n, Layer *layer);
/* The same for the node of `v`, which must have one use. */
bool layer_only_making(const Value *v, Layer *layer);
/* The same, and why not; NULL if it is so. */
const char *layer_not_only_making(const Value *v, Layer *layer);
/* At the cursor, with the sources of the original. */
Value *layer_build(const Layer *layer);

/* Whether constants decide the weight and the bias. */
bool layer_is_constant(const Layer *layer);
int64_t layer_groups(const Layer *layer);
bool window_is_padded(const Window *window);
/* Whether each window of a pool holds a cell of the image. */
bool pool_always_meets_image(const PoolAttrs *pool);

#endif
