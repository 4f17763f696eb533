#include "ir/ops/movement.h"
#include "passes/fuse/unread.h"
#include "passes/rewrite/layer.h"

/* Whether each pixel of the result comes from one pixel of the input. */
static bool is_pointwise(const Node *n, Layer *layer) {
    if (!layer_of(n, layer) || n->op != OP_CONV)
        return false;
    const Dim *w = layer->in[LAYER_WEIGHT]->type.dim;
    return dim_is(w[1], 1) && dim_is(w[2], 1) && !window_is_padded(&layer->attrs.window);
}

/* The strides at which all users read `v`, unless they read every pixel. */
static bool common_strides(const Value *v, int64_t strides[2]) {
    strides[0] = strides[1] = 1;
    FOR_EACH_USE (use, v) {
        Layer user;
        if (use->operand != LAYER_INPUT || !is_pointwise(use->node, &user))
            return false;
        for (int axis = 0; axis < 2; axis++) {
            int64_t stride = window_axis(&user.attrs.window, axis).stride;
            if (use != v->uses && stride != strides[axis])
                return false;
            strides[axis] = stride;
        }
    }
    return strides[0] > 1 || strides[1] > 1;
}

/* Symbolic extents must come out in the same form, or the users' types would change. */
static bool keeps_extents(const Layer *layer, const int64_t strides[2], const Type *wanted) {
    enum { MAX_STRIDE = 1 << 10 };
    Arena *arena = layer->node->graph->arena;
    for (int axis = 0; axis < 2; axis++) {
        WindowAxis w = window_axis(&layer->attrs.window, axis);
        int64_t span = (layer->in[LAYER_WEIGHT]->type.dim[1 + axis].value - 1) * w.dilation + 1;
        Dim padded = dim_add(arena, layer->in[LAYER_INPUT]->type.dim[1 + axis],
                             dim_add(arena, w.before, w.after));
        Dim steps = dim_div(arena, dim_sub(arena, padded, dim_of(span)), dim_of(strides[axis]));
        if (strides[axis] > MAX_STRIDE ||
            !dim_equal(dim_add(arena, steps, dim_of(1)), wanted->dim[1 + axis]))
            return false;
    }
    return true;
}

static Value *build_subsampled(Graph *g, Value *x, const int64_t strides[2], const Type *wanted) {
    const Dim *extents = x->type.dim;
    SliceAttrs attrs = {DIMS(dim_of(0), dim_of(0), dim_of(0), dim_of(0)),
                        DIMS(extents[0], wanted->dim[1], wanted->dim[2], extents[3]),
                        INTS(1, strides[0], strides[1], 1)};
    return BUILD(g, OP_SLICE, &attrs, x);
}

static void take_users_stride(Node *n) {
    Graph *g = n->graph;
    Layer layer;
    int64_t strides[2];
    if (n->op != OP_CONV || !layer_of(n, &layer) || !common_strides(n->out[0], strides))
        return;
    Value *v = n->out[0];
    const Type *wanted = &v->uses->node->out[0]->type;
    int64_t both[] = {strides[0] * window_axis(&layer.attrs.window, 0).stride,
                      strides[1] * window_axis(&layer.attrs.window, 1).stride};
    if (!keeps_extents(&layer, both, wanted))
        return;
    graph_build_before(g, n);
    graph_because(g,
                  "it took the stride of its readers, and computes only the pixels that they read");
    layer.attrs.window.strides = (Ints){2, both};
    if (layer.in[LAYER_RESIDUAL])
        layer.in[LAYER_RESIDUAL] = build_subsampled(g, layer.in[LAYER_RESIDUAL], strides, wanted);
    Value *subsampled = layer_build(&layer);
    while (subsampled && v->uses) {
        Node *user = v->uses->node;
        ((LayerAttrs *)user->attrs)->window.strides = (Ints){0};
        node_set_input(user, LAYER_INPUT, subsampled);
        g->failed = !node_infer(user) || g->failed;
    }
    node_erase_if_dead(n);
}

void hoist_strides(Graph *g) {
    FOR_EACH_NODE_REVERSED (n, g)
        take_users_stride(n);
}
