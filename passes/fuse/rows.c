#include "ir/ops/movement.h"
#include "ir/ops/product.h"
#include "passes/fuse/unread.h"
#include "passes/rewrite/edit.h"

enum { QUERY = 0, MASK = 3, MAX_OPERANDS = 4 };

typedef struct {
    int axis;
    Dim index;
} Pick;

static bool gather_pick(const Node *n, Pick *pick) {
    const Tensor *t = value_constant(n->in[1]);
    if (!t || tensor_elements(t) != 1)
        return false;
    int axis = (int)((const AxisAttrs *)n->attrs)->axis;
    int64_t index = tensor_get_int(t, 0);
    Dim extent = n->in[0]->type.dim[axis];
    *pick = (Pick){axis, dim_add(n->graph->arena, dim_of(index), index < 0 ? extent : dim_of(0))};
    return index >= -dim_high(extent) && index < dim_high(extent);
}

static bool slice_pick(const Node *n, Pick *pick) {
    const SliceAttrs *a = n->attrs;
    const Type *x = &n->in[0]->type;
    pick->axis = -1;
    for (int i = 0; i < x->rank; i++) {
        if (dim_equal(a->sizes.items[i], x->dim[i]) && a->steps.items[i] == 1)
            continue;
        if (pick->axis >= 0 || !dim_is(a->sizes.items[i], 1))
            return false;
        *pick = (Pick){i, a->starts.items[i]};
    }
    return pick->axis >= 0;
}

/* Whether all users take the same one index of an axis other than the last. */
static bool common_pick(const Value *v, Pick *common) {
    FOR_EACH_USE (use, v) {
        const Node *n = use->node;
        Pick pick;
        if (use->operand != 0 || !node_is_plain(n) ||
            !(n->op == OP_GATHER ? gather_pick(n, &pick)
                                 : n->op == OP_SLICE && slice_pick(n, &pick)))
            return false;
        if (use != v->uses && (pick.axis != common->axis || !dim_equal(pick.index, common->index)))
            return false;
        *common = pick;
    }
    return v->uses && common->axis < v->type.rank - 1 && !dim_is(v->type.dim[common->axis], 1) &&
           !dim_find_count(common->index);
}

static bool works_row_by_row(const Node *n, int axis) {
    return n->op == OP_LINEAR || n->op == OP_LAYER_NORM || (n->op == OP_ATTENTION && axis == 1) ||
           (n->desc->flags & OP_ELEMENTWISE && n->in_count <= MAX_OPERANDS);
}

/* The axis of an operand that runs along `axis` of the result; negative if it has none. */
static int operand_axis(const Node *n, int operand, int axis) {
    if (!n->in[operand] || (n->op == OP_LINEAR && operand == LAYER_WEIGHT))
        return -1;
    if (n->op == OP_ATTENTION)
        return operand == QUERY ? 1 : operand == MASK ? 2 : -1;
    return axis - (n->out[0]->type.rank - n->in[operand]->type.rank);
}

static void compute_picked_row(Node *n) {
    Graph *g = n->graph;
    Pick pick = {0};
    if (!node_is_plain(n) || !common_pick(n->out[0], &pick) || !works_row_by_row(n, pick.axis))
        return;
    Value *v = n->out[0], *in[MAX_OPERANDS];
    int axes[MAX_OPERANDS] = {0};
    for (int i = 0; i < n->in_count; i++) {
        axes[i] = operand_axis(n, i, pick.axis);
        if (axes[i] >= 0 && dim_is(n->in[i]->type.dim[axes[i]], 1))
            axes[i] = -1;
        if (axes[i] >= 0 && !dim_equal(n->in[i]->type.dim[axes[i]], v->type.dim[pick.axis]))
            return;
    }
    graph_build_before(g, n);
    graph_because(g, "only the one row that is read is computed");
    for (int i = 0; i < n->in_count; i++)
        in[i] = axes[i] < 0
                    ? n->in[i]
                    : build_folded(build_slice(g, n->in[i], axes[i], pick.index, dim_of(1)));
    Value *row = build_like(n, in);
    while (!g->failed && v->uses) {
        Value *picked = v->uses->node->out[0];
        graph_build_before(g, picked->def);
        replace_value(picked, build_reshape(g, row, type_shape(&picked->type)));
    }
}

void hoist_row_picks(Graph *g) {
    FOR_EACH_NODE_REVERSED (n, g)
        compute_picked_row(n);
    graph_sweep(g);
}
