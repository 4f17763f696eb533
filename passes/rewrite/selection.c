/* Selections: gathers and slices that pick fixed indices along one axis. Along the channels, a
 * layer on either side can do the picking in its weight, for nothing. */
#include "ir/ops/movement.h"
#include "passes/rewrite/layer.h"
#include "passes/rewrite/shared.h"
#include "passes/rewrite/view.h"

enum {
    MAX_CHANNELS = 1 << 16,
    CHANNEL_BLOCK = 16, /* a layer is only split into pieces that fill the kernels' vectors */
};

static Value *build_indices(Graph *g, Ints indices) {
    Tensor t = tensor_create(g->arena, ELEM_I32, 1, &(int64_t){indices.count});
    for (int i = 0; i < indices.count; i++)
        tensor_set_int(&t, i, indices.items[i]);
    return build_const(g, t);
}

static Value *build_selection(Graph *g, Value *x, int axis, Ints indices) {
    int64_t step = indices.count > 1 ? indices.items[1] - indices.items[0] : 1;
    for (int i = 1; i < indices.count; i++)
        if (step < 1 || indices.items[i] - indices.items[i - 1] != step)
            return BUILD(g, OP_GATHER, &(AxisAttrs){axis}, x, build_indices(g, indices));
    if (dim_is(x->type.dim[axis], indices.count))
        return x;
    Type sizes = x->type;
    Dim starts[MAX_RANK] = {0};
    int64_t steps[MAX_RANK];
    for (int i = 0; i < sizes.rank; i++)
        steps[i] = i == axis ? step : 1;
    starts[axis] = dim_of(indices.items[0]);
    sizes.dim[axis] = dim_of(indices.count);
    SliceAttrs attrs = {{sizes.rank, starts}, type_shape(&sizes), {sizes.rank, steps}};
    return BUILD(g, OP_SLICE, &attrs, x);
}

static bool differ_only_along(const Type *a, const Type *b, int axis) {
    for (int i = 0; a->rank == b->rank && i < a->rank; i++)
        if (i != axis && !dim_equal(a->dim[i], b->dim[i]))
            return false;
    return a->rank == b->rank;
}

static bool select_from_base(Node *n, const Moves *moves, int first) {
    Value *base = moves->nodes[first]->in[0], *y = n->out[0];
    View view;
    if (base->type.rank != y->type.rank || !view_of_moves(moves, first, &view))
        return false;
    for (int axis = y->type.rank - 1; axis >= 0; axis--) {
        int64_t length;
        Ints indices;
        if (differ_only_along(&base->type, &y->type, axis) &&
            view_as_selection(&view, axis, &length, &indices) && length <= MAX_CHANNELS)
            return replace_value(y, build_selection(n->graph, base, axis, indices));
    }
    return false;
}

bool moves_to_selection(Node *n) {
    Moves moves = moves_before(n->out[0], true);
    for (int first = moves.count - 2; first >= 0; first--) {
        /* Starting at a reshape leaves alone the transposes around it, which may yet cancel. */
        if (moves.nodes[first]->op == OP_RESHAPE && n->op != OP_TRANSPOSE &&
            select_from_base(n, &moves, first))
            return true;
    }
    return false;
}

static bool gathered_channels(const Node *n, int64_t channels, Ints *indices) {
    const Tensor *t = value_constant(n->in[1]);
    if (!t || t->rank != 1 || t->shape[0] < 1 || t->shape[0] > MAX_CHANNELS ||
        ((const AxisAttrs *)n->attrs)->axis != n->in[0]->type.rank - 1)
        return false;
    int64_t *items = NEW_ARRAY(n->graph->arena, int64_t, t->shape[0]);
    for (int64_t i = 0; i < t->shape[0]; i++) {
        int64_t index = tensor_get_int(t, i);
        if (index < -channels || index >= channels)
            return false;
        items[i] = index < 0 ? index + channels : index;
    }
    *indices = (Ints){(int)t->shape[0], items};
    return true;
}

/* Whether `n` picks along the last axis of its operand 0, and what. */
static bool selected_channels(Node *n, Ints *indices) {
    if ((n->op != OP_GATHER && n->op != OP_SLICE) || !node_is_plain(n))
        return false;
    const Type *from = &n->in[0]->type;
    int last = from->rank - 1;
    if (last < 0 || !dim_is_constant(from->dim[last]) || from->dim[last].value > MAX_CHANNELS ||
        !differ_only_along(from, &n->out[0]->type, last))
        return false;
    if (n->op == OP_GATHER)
        return gathered_channels(n, from->dim[last].value, indices);
    View view;
    int64_t length;
    return view_of_moves(&(Moves){1, {n}}, 0, &view) &&
           view_as_selection(&view, last, &length, indices);
}

static bool select_from_selection(Node *n, Ints indices) {
    Node *inner = n->in[0]->def;
    Ints earlier;
    if (!selected_channels(inner, &earlier))
        return false;
    int64_t *items = NEW_ARRAY(n->graph->arena, int64_t, indices.count);
    for (int i = 0; i < indices.count; i++)
        items[i] = earlier.items[indices.items[i]];
    return replace_value(n->out[0],
                         build_selection(n->graph, inner->in[0], n->out[0]->type.rank - 1,
                                         (Ints){indices.count, items}));
}

static bool select_from_concat(Node *n, Ints indices) {
    const Node *concat = made_by(n->in[0], OP_CONCAT);
    int last = n->out[0]->type.rank - 1;
    if (!concat || ((const AxisAttrs *)concat->attrs)->axis != last)
        return false;
    int64_t *items = NEW_ARRAY(n->graph->arena, int64_t, indices.count), start = 0;
    for (int k = 0; k < concat->in_count; k++) {
        Value *part = concat->in[k];
        int64_t end = start + part->type.dim[last].value;
        if (!dim_is_constant(part->type.dim[last]))
            return false;
        int i = 0;
        for (; i < indices.count && indices.items[i] >= start && indices.items[i] < end; i++)
            items[i] = indices.items[i] - start;
        if (i == indices.count && differ_only_along(&part->type, &n->out[0]->type, last))
            return replace_value(n->out[0],
                                 build_selection(n->graph, part, last, (Ints){i, items}));
        start = end;
    }
    return false;
}

/* Whether a layer for each user of `v` would be no more work than the one that makes it. */
static bool is_worth_splitting(const Value *v) {
    int64_t left = v->type.dim[v->type.rank - 1].value;
    FOR_EACH_USE (use, v) {
        Ints indices;
        if (use->operand != 0 || !selected_channels(use->node, &indices) ||
            (!value_only_user(v) && indices.count % CHANNEL_BLOCK))
            return false;
        left -= indices.count;
        if (left < 0)
            return false;
    }
    return true;
}

static bool select_from_layer(Node *n, Ints indices) {
    Graph *g = n->graph;
    Layer layer;
    if (!layer_of(n->in[0]->def, &layer) || layer_groups(&layer) != 1 || layer.in[LAYER_RESIDUAL] ||
        !layer_is_constant(&layer) || !is_worth_splitting(n->in[0]))
        return false;
    for (int i = LAYER_WEIGHT; i <= LAYER_BIAS && layer.in[i]; i++)
        layer.in[i] = build_folded(build_selection(g, layer.in[i], 0, indices));
    Value *v = layer_build(&layer);
    return replace_pattern(n->out[0], v, v);
}

static bool select_before_reshape(Node *n, Ints indices) {
    const Node *reshape = made_by(n->in[0], OP_RESHAPE);
    Layer layer;
    if (!reshape || !layer_of(reshape->in[0]->def, &layer))
        return false;
    const Type *from = &reshape->in[0]->type, *to = &reshape->out[0]->type;
    if (!dim_equal(from->dim[from->rank - 1], to->dim[to->rank - 1]) ||
        !is_worth_splitting(n->in[0]))
        return false;
    Value *v = build_selection(n->graph, reshape->in[0], from->rank - 1, indices);
    return replace_value(n->out[0], build_reshape(n->graph, v, type_shape(&n->out[0]->type)));
}

bool fold_selection(Node *n) {
    Ints indices;
    return selected_channels(n, &indices) &&
           (select_from_selection(n, indices) || select_from_concat(n, indices) ||
            select_from_layer(n, indices) || select_before_reshape(n, indices));
}

static bool is_permutation(Arena *arena, Ints indices, int64_t length) {
    if (indices.count != length)
        return false;
    bool *seen = NEW_ARRAY(arena, bool, length);
    for (int i = 0; i < indices.count; i++) {
        if (seen[indices.items[i]])
            return false;
        seen[indices.items[i]] = true;
    }
    return true;
}

/* The value of which `x` is a reshape with the channels permuted, or NULL. */
static Value *before_reordering(Value *x, Ints *order) {
    Arena *arena = x->def->graph->arena;
    int last = x->type.rank - 1;
    if (x->def->op == OP_GATHER && selected_channels(x->def, order))
        return is_permutation(arena, *order, x->def->in[0]->type.dim[last].value) ? x->def->in[0]
                                                                                  : NULL;
    Moves moves = moves_before(x, false);
    for (int first = 0; moves_count_transposes(&moves, first); first++) {
        View view;
        int64_t length;
        if (view_of_moves(&moves, first, &view) && !view_is_dense(&view) &&
            view_as_selection(&view, last, &length, order) && is_permutation(arena, *order, length))
            return moves.nodes[first]->in[0];
    }
    return NULL;
}

bool absorb_input_order(Node *n) {
    Graph *g = n->graph;
    Layer layer;
    Ints order;
    if (!layer_of(n, &layer) || layer_groups(&layer) != 1)
        return false;
    Value *source = before_reordering(n->in[LAYER_INPUT], &order);
    const Tensor *w = source ? float_constant(n->in[LAYER_WEIGHT]) : NULL;
    if (!w || !graph_afford(g, (int64_t)tensor_bytes(w)))
        return false;
    Tensor reordered = tensor_create(g->arena, ELEM_F32, w->rank, w->shape);
    for (int64_t row = 0, end = tensor_elements(w); row < end; row += order.count)
        for (int i = 0; i < order.count; i++)
            ((float *)reordered.data)[row + order.items[i]] = ((const float *)w->data)[row + i];
    layer.in[LAYER_WEIGHT] = build_const(g, reordered);
    layer.in[LAYER_INPUT] = build_reshape(g, source, type_shape(&n->in[LAYER_INPUT]->type));
    return replace_value(n->out[0], layer_build(&layer));
}
