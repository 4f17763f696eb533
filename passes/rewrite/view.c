#include "passes/rewrite/view.h"

#include "ir/eval.h"
#include "ir/ops/movement.h"
#include "passes/rewrite/edit.h"

enum { MAX_INDICES = 1 << 20 };

bool node_is_reordering(const Node *n) {
    return (n->op == OP_RESHAPE || n->op == OP_TRANSPOSE) && node_is_plain(n);
}

static bool is_pick(const Node *n) {
    if (n->op == OP_GATHER && node_is_plain(n)) {
        const Tensor *index = value_constant(n->in[1]);
        return index && tensor_elements(index) == 1;
    }
    return n->op == OP_SLICE && node_is_plain(n);
}

Moves moves_before(const Value *v, bool picks) {
    Node *reversed[MAX_MOVES];
    Moves moves = {0};
    for (; moves.count < MAX_MOVES && (node_is_reordering(v->def) || (picks && is_pick(v->def)));
         v = v->def->in[0])
        reversed[moves.count++] = v->def;
    for (int i = 0; i < moves.count; i++)
        moves.nodes[i] = reversed[moves.count - 1 - i];
    return moves;
}

int moves_count_transposes(const Moves *moves, int first) {
    int count = 0;
    for (int i = first; i < moves->count; i++)
        count += moves->nodes[i]->op == OP_TRANSPOSE;
    return count;
}

Value *build_move(const Node *n, Value *x) {
    Graph *g = n->graph;
    Strings sources = g->sources;
    g->sources = n->sources;
    Value *v = n->op == OP_RESHAPE
                   ? build_reshape(g, x, type_shape(&n->out[0]->type))
                   : build_transpose(g, x, ((const TransposeAttrs *)n->attrs)->perm);
    g->sources = sources;
    return v;
}

Value *build_moves(const Moves *moves, int first, Value *x) {
    for (int i = first; i < moves->count; i++)
        x = build_move(moves->nodes[i], x);
    return x;
}

static bool divides(Arena *arena, Dim divisor, Dim whole, Dim *quotient) {
    *quotient = dim_div(arena, whole, divisor);
    return dim_is_valid(*quotient) && dim_equal(dim_mul(arena, *quotient, divisor), whole);
}

static bool append(View *view, Factor f) {
    Factor *last = view->count ? &view->factors[view->count - 1] : NULL;
    if (dim_is(f.extent, 1))
        return true;
    if (last && dim_equal(last->stride, dim_mul(view->arena, f.extent, f.stride))) {
        *last = (Factor){dim_mul(view->arena, last->extent, f.extent), f.stride};
        return dim_is_valid(last->extent);
    }
    if (view->count == MAX_FACTORS)
        return false;
    view->factors[view->count++] = f;
    return true;
}

static bool append_axis(View *view, const ViewAxes *axes, int axis) {
    for (int i = axes->first[axis]; i < axes->first[axis + 1]; i++)
        if (!append(view, axes->factors[i]))
            return false;
    return true;
}

View view_dense(Arena *arena, const Type *type) {
    View view = {.arena = arena, .type = *type, .base_elements = type_elements(arena, type)};
    append(&view, (Factor){view.base_elements, dim_of(1)});
    return view;
}

bool view_axes(const View *view, ViewAxes *axes) {
    Arena *arena = view->arena;
    if (!dim_is_valid(view->base_elements) || dim_is(view->base_elements, 0))
        return false;
    int next = 0, count = 0;
    Factor rest = {dim_of(1), dim_of(1)};
    for (int axis = 0; axis < view->type.rank; axis++) {
        axes->first[axis] = count;
        for (Dim needed = view->type.dim[axis], quotient; !dim_is(needed, 1);) {
            if (dim_is(rest.extent, 1) && next == view->count)
                return false;
            if (dim_is(rest.extent, 1))
                rest = view->factors[next++];
            if (divides(arena, needed, rest.extent, &quotient)) {
                axes->factors[count++] = (Factor){needed, dim_mul(arena, rest.stride, quotient)};
                rest.extent = quotient;
                needed = dim_of(1);
            } else if (divides(arena, rest.extent, needed, &quotient)) {
                axes->factors[count++] = rest;
                rest.extent = dim_of(1);
                needed = quotient;
            } else {
                return false;
            }
        }
    }
    axes->first[view->type.rank] = count;
    return next == view->count && dim_is(rest.extent, 1);
}

bool view_transpose(View *view, Ints perm) {
    ViewAxes axes;
    if (!view_axes(view, &axes))
        return false;
    Type before = view->type;
    view->count = 0;
    for (int i = 0; i < perm.count; i++) {
        view->type.dim[i] = before.dim[perm.items[i]];
        if (!append_axis(view, &axes, (int)perm.items[i]))
            return false;
    }
    return true;
}

static bool view_slice(View *view, const SliceAttrs *a) {
    Arena *arena = view->arena;
    ViewAxes axes;
    if (!view_axes(view, &axes))
        return false;
    view->count = 0;
    for (int i = 0; i < view->type.rank; i++) {
        Factor *f = &axes.factors[axes.first[i]];
        int64_t step = a->steps.count ? a->steps.items[i] : 1;
        if (step != 1 || !dim_equal(a->sizes.items[i], view->type.dim[i])) {
            if (step < 1 || axes.first[i + 1] != axes.first[i] + 1 || dim_is(a->sizes.items[i], 0))
                return false;
            view->offset =
                dim_add(arena, view->offset, dim_mul(arena, a->starts.items[i], f->stride));
            *f = (Factor){a->sizes.items[i], dim_mul(arena, f->stride, dim_of(step))};
        }
        if (!append_axis(view, &axes, i))
            return false;
    }
    return true;
}

static bool view_pick(View *view, const Node *gather) {
    int64_t axis = ((const AxisAttrs *)gather->attrs)->axis;
    int64_t index = tensor_get_int(value_constant(gather->in[1]), 0);
    Type sizes = view->type;
    Dim starts[MAX_RANK] = {0}, extent = sizes.dim[axis];
    if (!dim_is_constant(extent) || index < -extent.value || index >= extent.value)
        return false;
    starts[axis] = dim_of(index < 0 ? index + extent.value : index);
    sizes.dim[axis] = dim_of(1);
    return view_slice(view, &(SliceAttrs){{sizes.rank, starts}, type_shape(&sizes)});
}

bool view_apply(View *view, const Node *n) {
    bool known = n->op == OP_RESHAPE;
    if (n->op == OP_TRANSPOSE)
        known = view_transpose(view, ((const TransposeAttrs *)n->attrs)->perm);
    else if (n->op == OP_SLICE)
        known = view_slice(view, n->attrs);
    else if (n->op == OP_GATHER)
        known = view_pick(view, n);
    view->type = n->out[0]->type;
    return known;
}

bool view_of_moves(const Moves *moves, int first, View *view) {
    *view = view_dense(moves->nodes[first]->graph->arena, &moves->nodes[first]->in[0]->type);
    for (int i = first; i < moves->count; i++)
        if (!view_apply(view, moves->nodes[i]))
            return false;
    return true;
}

bool view_is_dense(const View *view) {
    Factor f = view->count ? view->factors[0] : (Factor){dim_of(1), dim_of(1)};
    return view->count <= 1 && dim_is(f.stride, 1) && dim_equal(f.extent, view->base_elements);
}

/* Whether the axes from `begin` up to `end` count in steps of `stride`. */
static bool axes_are_dense(const View *view, const ViewAxes *axes, int begin, int end, Dim stride) {
    for (int i = axes->first[end] - 1; i >= axes->first[begin]; i--) {
        if (!dim_equal(axes->factors[i].stride, stride))
            return false;
        stride = dim_mul(view->arena, stride, axes->factors[i].extent);
    }
    return true;
}

static bool constant_quotient(Arena *arena, Dim whole, Dim divisor, int64_t *value) {
    Dim quotient;
    bool exact = divides(arena, divisor, whole, &quotient) && dim_is_constant(quotient);
    *value = quotient.value;
    return exact;
}

bool view_as_selection(const View *view, int axis, int64_t *length, Ints *indices) {
    Arena *arena = view->arena;
    const Type *t = &view->type;
    Dim outer = type_product(arena, t, 0, axis), inner = type_product(arena, t, axis + 1, t->rank);
    ViewAxes axes;
    int64_t start, count = t->dim[axis].value, filled = 1;
    if (!dim_is_constant(t->dim[axis]) || count > MAX_INDICES || !view_axes(view, &axes) ||
        !constant_quotient(arena, view->base_elements, dim_mul(arena, outer, inner), length) ||
        !constant_quotient(arena, view->offset, inner, &start) ||
        !axes_are_dense(view, &axes, axis + 1, t->rank, dim_of(1)) ||
        !axes_are_dense(view, &axes, 0, axis, dim_mul(arena, inner, dim_of(*length))))
        return false;
    int64_t *items = NEW_ARRAY(arena, int64_t, count);
    items[0] = start;
    for (int i = axes.first[axis + 1] - 1; i >= axes.first[axis]; i--) {
        int64_t step, extent = axes.factors[i].extent.value;
        if (!constant_quotient(arena, axes.factors[i].stride, inner, &step))
            return false;
        for (int64_t j = filled; j < filled * extent; j++)
            items[j] = items[j - filled] + step;
        filled *= extent;
    }
    *indices = (Ints){(int)count, items};
    return items[count - 1] < *length;
}

Value *view_build(const View *view, Value *base) {
    Graph *g = base->def->graph;
    Dim shape[MAX_RANK], stride = dim_of(1);
    int64_t perm[MAX_RANK];
    if (view->count > MAX_RANK)
        return NULL;
    for (int axis = view->count - 1; axis >= 0; axis--) {
        int i = 0;
        while (i < view->count && !dim_equal(view->factors[i].stride, stride))
            i++;
        if (i == view->count)
            return NULL;
        perm[i] = axis;
        shape[axis] = view->factors[i].extent;
        stride = dim_mul(g->arena, stride, shape[axis]);
    }
    Value *v = build_reshape(g, base, (Dims){view->count, shape});
    v = build_transpose(g, v, (Ints){view->count, perm});
    return build_reshape(g, v, type_shape(&view->type));
}
