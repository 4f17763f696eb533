#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/reduction.h"
#include "passes/rewrite/layer.h"
#include "passes/simplify/rewrites.h"

/* The constant pad of the height and the width alone that makes `v`, or NULL. */
static const Node *image_pad(const Value *v, double *fill) {
    const Node *pad = made_by(v, OP_PAD);
    const PadAttrs *a = pad ? pad->attrs : NULL;
    *fill = 0;
    if (!a || a->mode != PAD_CONSTANT || (pad->in[1] && !scalar_constant(pad->in[1], fill)))
        return NULL;
    for (int axis = 0; axis < 4; axis += 3)
        if (!dim_is(a->before.items[axis], 0) || !dim_is(a->after.items[axis], 0))
            return NULL;
    return pad;
}

static void add_padding(Window *window, const Node *pad) {
    Arena *arena = pad->graph->arena;
    const PadAttrs *a = pad->attrs;
    Dim *before = NEW_ARRAY(arena, Dim, 2), *after = NEW_ARRAY(arena, Dim, 2);
    for (int axis = 0; axis < 2; axis++) {
        WindowAxis w = window_axis(window, axis);
        before[axis] = dim_add(arena, w.before, a->before.items[1 + axis]);
        after[axis] = dim_add(arena, w.after, a->after.items[1 + axis]);
    }
    window->pad_before = (Dims){2, before};
    window->pad_after = (Dims){2, after};
}

static bool is_never_negative(const Value *v) {
    const Node *clip = made_by(v, OP_CLIP);
    const UnaryAttrs *a = clip ? clip->attrs : NULL;
    return made_by(v, OP_RELU) || (a && a->alpha >= 0 && a->beta >= 0);
}

static Value *build_padded_conv(const Node *n, const Node *pad) {
    Layer layer;
    layer_of(n, &layer);
    add_padding(&layer.attrs.window, pad);
    layer.in[LAYER_INPUT] = pad->in[0];
    return layer_build(&layer);
}

/* NULL where the pool's own padding would give another result. */
static Value *build_padded_pool(const Node *n, const Node *pad, double fill) {
    PoolAttrs attrs = *(const PoolAttrs *)n->attrs;
    add_padding(&attrs.window, pad);
    bool same = n->op == OP_AVG_POOL
                    ? fill == 0 && (attrs.count_padding ||
                                    !window_is_padded(&((const PoolAttrs *)n->attrs)->window))
                    : (fill == -INFINITY || (fill <= 0 && is_never_negative(pad->in[0]))) &&
                          pool_always_meets_image(&attrs);
    attrs.count_padding = n->op == OP_AVG_POOL;
    return same ? BUILD(n->graph, n->op, &attrs, pad->in[0]) : NULL;
}

bool absorb_padding(Node *n) {
    double fill;
    bool pools = n->op == OP_MAX_POOL || n->op == OP_AVG_POOL;
    const Node *pad = pools || n->op == OP_CONV ? image_pad(n->in[0], &fill) : NULL;
    if (!pad || (!pools && fill != 0))
        return false;
    Value *v = pools ? build_padded_pool(n, pad, fill) : build_padded_conv(n, pad);
    return v && replace_pattern(n->out[0], v, v);
}

static bool window_is_image(const Node *pool) {
    const PoolAttrs *a = pool->attrs;
    const Dim *image = pool->in[0]->type.dim;
    for (int i = 0; i < a->overhang.count; i++)
        if (!dim_is(a->overhang.items[i], 0))
            return false;
    return !window_is_padded(&a->window) && dim_is(image[1], a->kernel.items[0]) &&
           dim_is(image[2], a->kernel.items[1]);
}

bool global_pool_to_reduction(Node *n) {
    bool adaptive = n->op == OP_ADAPTIVE_AVG_POOL || n->op == OP_ADAPTIVE_MAX_POOL;
    const Type *y = &n->out[0]->type;
    if (adaptive ? !dim_is(y->dim[1], 1) || !dim_is(y->dim[2], 1)
                 : (n->op != OP_AVG_POOL && n->op != OP_MAX_POOL) || !window_is_image(n))
        return false;
    Opcode op =
        n->op == OP_AVG_POOL || n->op == OP_ADAPTIVE_AVG_POOL ? OP_REDUCE_MEAN : OP_REDUCE_MAX;
    return y->elem == ELEM_F32 &&
           replace_value(n->out[0], BUILD(n->graph, op, &(ReduceAttrs){INTS(1, 2)}, n->in[0]));
}
