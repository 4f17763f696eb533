/* Runs of reshapes and transposes: shortening them, and getting element-wise nodes past them. */
#include "ir/eval.h"
#include "ir/ops/movement.h"
#include "ir/ops/reduction.h"
#include "passes/rewrite/shared.h"
#include "passes/rewrite/view.h"

#include <string.h>

enum { MAX_OPERANDS = 5 };

static bool transposes_to_reshape(Node *n, const Moves *moves) {
    View view;
    for (int first = 0; first < moves->count; first++)
        if (view_of_moves(moves, first, &view) && view_is_dense(&view))
            return replace_value(n->out[0], build_reshape(n->graph, moves->nodes[first]->in[0],
                                                          type_shape(&view.type)));
    return false;
}

static bool transposes_to_one(Node *n, const Moves *moves) {
    View view;
    for (int first = 0; moves_count_transposes(moves, first) > 1; first++) {
        Value *v = view_of_moves(moves, first, &view)
                       ? view_build(&view, moves->nodes[first]->in[0])
                       : NULL;
        if (v)
            return replace_value(n->out[0], v);
    }
    return false;
}

static bool merge_slices(Node *n) {
    Arena *arena = n->graph->arena;
    const Node *earlier = made_by(n->in[0], OP_SLICE);
    if (!earlier || dim_is(type_elements(arena, &n->out[0]->type), 0))
        return false;
    const SliceAttrs *inner = earlier->attrs, *outer = n->attrs;
    Dim starts[MAX_RANK];
    int64_t steps[MAX_RANK];
    int rank = outer->sizes.count;
    for (int i = 0; i < rank; i++) {
        Dim skipped = dim_mul(arena, outer->starts.items[i], dim_of(inner->steps.items[i]));
        starts[i] = dim_add(arena, inner->starts.items[i], skipped);
        if (__builtin_mul_overflow(inner->steps.items[i], outer->steps.items[i], &steps[i]) ||
            steps[i] < 1 || steps[i] > DIM_LIMIT)
            return false;
    }
    SliceAttrs both = {{rank, starts}, outer->sizes, {rank, steps}};
    Value *v = BUILD(n->graph, OP_SLICE, &both, earlier->in[0]);
    return replace_pattern(n->out[0], v, v);
}

bool merge_moves(Node *n) {
    if (n->op == OP_SLICE)
        return merge_slices(n);
    if (!node_is_reordering(n))
        return false;
    Value *x = n->in[0], *y = n->out[0];
    bool repeats = made_by(x, n->op);
    if (n->op == OP_RESHAPE)
        return (repeats || type_same_shape(&x->type, &y->type)) &&
               replace_value(y, build_move(n, x));
    Moves moves = moves_before(y, false);
    return transposes_to_reshape(n, &moves) ||
           (repeats ? replace_value(y, build_move(n, x)) : transposes_to_one(n, &moves));
}

/* The axis of a result of `rank` along which `t` varies: -1 for none, `rank` for several. */
static int varying_axis(const Tensor *t, int rank) {
    int axis = -1;
    for (int i = 0; i < t->rank; i++)
        if (t->shape[i] != 1)
            axis = axis < 0 ? rank - t->rank + i : rank;
    return axis;
}

/* Whether the index along `axis` follows from the channel of the base alone. */
static bool follows_channels(const ViewAxes *axes, int axis, Dim channels) {
    for (int i = axes->first[axis]; i < axes->first[axis + 1]; i++) {
        Factor f = axes->factors[i];
        if (!dim_is_constant(f.extent) || !dim_is_constant(f.stride) ||
            channels.value % (f.extent.value * f.stride.value))
            return false;
    }
    return dim_is_constant(channels);
}

/* The constant that does to the base of `moves` what `t` does to their result, or NULL. */
static Value *constant_for_base(const Moves *moves, int first, const Tensor *t, bool as_vector) {
    Graph *g = moves->nodes[first]->graph;
    const Type *base = &moves->nodes[first]->in[0]->type;
    int rank = moves->nodes[moves->count - 1]->out[0]->type.rank,
        axis = as_vector ? rank - 1 : varying_axis(t, rank);
    if (axis < 0)
        return build_const(g, (Tensor){.elem = t->elem, .data = t->data});
    View view;
    ViewAxes axes;
    if (axis == rank || !base->rank || !view_of_moves(moves, first, &view) ||
        !view_axes(&view, &axes) || !follows_channels(&axes, axis, base->dim[base->rank - 1]))
        return NULL;
    Tensor mapped = tensor_create(g->arena, t->elem, 1, &base->dim[base->rank - 1].value);
    size_t size = elem_size(t->elem);
    for (int64_t c = 0; c < mapped.shape[0]; c++) {
        int64_t index = 0;
        for (const Factor *f = &axes.factors[axes.first[axis]];
             f < &axes.factors[axes.first[axis + 1]]; f++)
            index = index * f->extent.value + c / f->stride.value % f->extent.value;
        memcpy((char *)mapped.data + c * size, (const char *)t->data + index * size, size);
    }
    return build_const(g, mapped);
}

static bool acts_on_each_element(const Node *n) {
    if (n->op == OP_BATCH_NORM)
        return !((const BatchNormAttrs *)n->attrs)->batch_statistics;
    return n->desc->flags & OP_ELEMENTWISE;
}

/* The one operand that is not a constant, if it has the result's shape. */
static Value *only_variable_operand(const Node *n) {
    Value *x = NULL;
    for (int i = 0; i < n->in_count; i++) {
        if (!n->in[i] || value_known_tensor(n->in[i]))
            continue;
        if (x)
            return NULL;
        x = n->in[i];
    }
    return x && type_same_shape(&x->type, &n->out[0]->type) ? x : NULL;
}

static bool may_lead_to_layer(const Node *n) {
    return n->desc->quant == QUANT_INTEGER || acts_on_each_element(n);
}

/* The trimming of an image's border that ends a padded transposed convolution. */
static bool is_crop(const Node *n) {
    enum { MAX_BORDER = 16 };
    const SliceAttrs *a = n->attrs;
    const Type *x = &n->in[0]->type;
    if (x->rank != 4 || !made_by(n->in[0], OP_RESHAPE))
        return false;
    for (int i = 0; i < 4; i++) {
        Dim border = dim_sub(n->graph->arena, x->dim[i], a->sizes.items[i]);
        if (a->steps.items[i] != 1 || dim_high(border) > (i == 1 || i == 2 ? MAX_BORDER : 0))
            return false;
    }
    Moves moves = moves_before(n->in[0], false);
    return value_only_user(n->in[0]) && may_lead_to_layer(moves.nodes[0]->in[0]->def);
}

static bool hoist_above_crop(Node *n, Value *x) {
    if (!value_only_user(x) || !is_crop(x->def))
        return false;
    Value *in[MAX_OPERANDS] = {0};
    for (int i = 0; i < n->in_count; i++) {
        int axis = n->in[i] && n->in[i] != x ? varying_axis(value_known_tensor(n->in[i]), 4) : -1;
        if (axis >= 0 && axis != 3)
            return false;
        in[i] = n->in[i] == x ? x->def->in[0] : n->in[i];
    }
    Value *whole = build_like(n, in);
    Value *cropped = build_like(x->def, &whole);
    replace_value(n->out[0], cropped);
    if (cropped) {
        graph_build_before(n->graph, whole->def);
        hoist_above_moves(whole->def);
    }
    return true;
}

bool hoist_above_moves(Node *n) {
    Value *x = acts_on_each_element(n) ? only_variable_operand(n) : NULL;
    if (!x || n->in_count > MAX_OPERANDS || (n->op == OP_BATCH_NORM && x != n->in[0]))
        return false;
    if (made_by(x, OP_SLICE))
        return hoist_above_crop(n, x);
    Moves moves = moves_before(x, false);
    int first = moves.count;
    while (first > 0 && value_only_user(moves.nodes[first - 1]->out[0]))
        first--;
    if (first == moves.count || !may_lead_to_layer(moves.nodes[first]->in[0]->def))
        return false;
    Value *in[MAX_OPERANDS] = {0};
    for (int i = 0; i < n->in_count; i++) {
        if (!n->in[i])
            continue;
        in[i] = n->in[i] == x ? moves.nodes[first]->in[0]
                              : constant_for_base(&moves, first, value_known_tensor(n->in[i]),
                                                  n->op == OP_BATCH_NORM);
        if (!in[i])
            return false;
    }
    return replace_value(n->out[0], build_moves(&moves, first, build_like(n, in)));
}
