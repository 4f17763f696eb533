#include "passes/rewrite/layer.h"

#include <string.h>

bool layer_of(const Node *n, Layer *layer) {
    if (!n || !node_is_layer(n) || !node_is_plain(n))
        return false;
    *layer = (Layer){n, *(const LayerAttrs *)n->attrs};
    memcpy(layer->in, n->in, sizeof layer->in);
    return true;
}

bool layer_only_making(const Value *v, Layer *layer) {
    return value_only_user(v) && layer_of(v->def, layer);
}

const char *layer_not_only_making(const Value *v, Layer *layer) {
    Arena *arena = v->def->graph->arena;
    if (!layer_of(v->def, layer))
        return arena_printf(arena, "it follows %s, which is no float conv or linear",
                            node_label(v->def));
    if (value_only_user(v))
        return NULL;
    /* Each reader may ask, so counting them all would be quadratic. */
    enum { MANY = 100 };
    int readers = 0;
    for (const Use *use = v->uses; use && readers < MANY; use = use->next)
        readers++;
    return arena_printf(arena, "the result of %s has %d%s readers", node_label(v->def), readers,
                        readers == MANY ? " or more" : "");
}

Value *layer_build(const Layer *layer) {
    Node changed = *layer->node;
    LayerAttrs attrs = layer->attrs;
    changed.attrs = &attrs;
    return build_like(&changed, layer->in);
}

bool layer_is_constant(const Layer *layer) {
    return float_constant(layer->in[LAYER_WEIGHT]) &&
           (!layer->in[LAYER_BIAS] || float_constant(layer->in[LAYER_BIAS]));
}

int64_t layer_groups(const Layer *layer) {
    return layer->attrs.groups ? layer->attrs.groups : 1;
}

bool window_is_padded(const Window *window) {
    for (int axis = 0; axis < 2; axis++) {
        WindowAxis w = window_axis(window, axis);
        if (!dim_is(w.before, 0) || !dim_is(w.after, 0))
            return true;
    }
    return false;
}

bool pool_always_meets_image(const PoolAttrs *pool) {
    for (int axis = 0; axis < 2; axis++) {
        WindowAxis w = window_axis(&pool->window, axis);
        int64_t limit = w.dilation == 1 ? pool->kernel.items[axis] : 1;
        if (dim_high(w.before) >= limit || dim_high(w.after) >= limit)
            return false;
    }
    return true;
}
