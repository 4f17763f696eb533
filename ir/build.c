#include "ir/build.h"

#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/structure.h"

Value *build(Graph *g, Opcode op, const void *attrs, int in_count, Value *const *in) {
    Node *n = graph_add(g, op, attrs, in_count, in);
    return n && n->out_count ? n->out[0] : NULL;
}

Value *build_input(Graph *g, const char *name, const Type *type) {
    Value *v = build(g, OP_INPUT, &(InputAttrs){name, type->elem, type_shape(type)}, 0, NULL);
    if (v)
        v->name = port_name(v->def);
    return v;
}

Node *build_output(Graph *g, const char *name, Value *v) {
    return graph_add(g, OP_OUTPUT, &(OutputAttrs){name}, 1, &v);
}

Value *build_const(Graph *g, Tensor t) {
    return build(g, OP_CONST, &(ConstAttrs){t}, 0, NULL);
}

Value *build_scalar(Graph *g, Elem elem, double value) {
    Tensor t = tensor_create(g->arena, elem, 0, NULL);
    if (elem == ELEM_F32)
        *(float *)t.data = (float)value;
    else
        tensor_set_int(&t, 0,
                       value >= 0x1p63   ? INT64_MAX
                       : value > -0x1p63 ? (int64_t)value
                                         : INT64_MIN);
    return build_const(g, t);
}

Value *build_dims(Graph *g, Elem elem, Ints shape, Dims values) {
    Value *v = build(g, OP_DIMS, &(DimsAttrs){elem, shape, values}, 0, NULL);
    for (int i = 0; i < values.count; i++)
        if (!dim_is_constant(values.items[i]))
            return v;
    if (!v)
        return NULL;
    node_erase(v->def);
    Tensor t = tensor_create(g->arena, elem, shape.count, shape.items);
    for (int i = 0; i < values.count; i++)
        tensor_set_int(&t, i, values.items[i].value);
    return build_const(g, t);
}

Value *build_shape_of(Graph *g, Elem elem, Value *x) {
    return x ? build_dims(g, elem, INTS(x->type.rank), type_shape(&x->type)) : NULL;
}

static bool has_shape(const Value *x, Dims shape) {
    for (int i = 0; x->type.rank == shape.count && i < shape.count; i++)
        if (!dim_equal(x->type.dim[i], shape.items[i]))
            return false;
    return x->type.rank == shape.count;
}

/* Whether a new node could read the operand of x's node in place of x. */
static bool made_plainly_by(const Value *x, Opcode op) {
    return x && x->def->op == op && !x->type.quant && !x->def->in[0]->type.quant;
}

Value *build_reshape(Graph *g, Value *x, Dims shape) {
    if (x && !has_shape(x, shape) && made_plainly_by(x, OP_RESHAPE))
        x = x->def->in[0];
    return x && has_shape(x, shape) ? x : BUILD(g, OP_RESHAPE, &(ShapeAttrs){shape}, x);
}

Value *build_transpose(Graph *g, Value *x, Ints perm) {
    bool fits = x && perm.count == x->type.rank, identity = true;
    for (int i = 0; fits && i < perm.count; i++) {
        fits = perm.items[i] >= 0 && perm.items[i] < perm.count;
        identity = identity && perm.items[i] == i;
    }
    if (fits && identity)
        return x;
    if (!fits || !made_plainly_by(x, OP_TRANSPOSE))
        return BUILD(g, OP_TRANSPOSE, &(TransposeAttrs){perm}, x);
    int64_t merged[MAX_RANK];
    for (int i = 0; i < perm.count; i++)
        merged[i] = ((const TransposeAttrs *)x->def->attrs)->perm.items[perm.items[i]];
    return build_transpose(g, x->def->in[0], (Ints){perm.count, merged});
}

Value *build_cast(Graph *g, Value *x, Elem to) {
    return x && x->type.elem == to ? x : BUILD(g, OP_CAST, &(CastAttrs){to}, x);
}

Value *build_slice(Graph *g, Value *x, int axis, Dim start, Dim size) {
    if (!x)
        return NULL;
    int rank = x->type.rank;
    if (axis < 0 || axis >= rank)
        return graph_fail(g, "axis %d is out of range for rank %d", axis, rank);
    if (dim_is(start, 0) && dim_equal(size, x->type.dim[axis]))
        return x;
    Dim starts[MAX_RANK], sizes[MAX_RANK];
    int64_t steps[MAX_RANK];
    for (int i = 0; i < rank; i++) {
        starts[i] = i == axis ? start : dim_of(0);
        sizes[i] = i == axis ? size : x->type.dim[i];
        steps[i] = 1;
    }
    SliceAttrs attrs = {{rank, starts}, {rank, sizes}, {rank, steps}};
    return BUILD(g, OP_SLICE, &attrs, x);
}

Value *build_with_rank(Graph *g, Value *x, int rank) {
    if (!x || x->type.rank >= rank)
        return x;
    if (rank > MAX_RANK)
        return graph_fail(g, "rank %d is beyond the limit of %d", rank, MAX_RANK);
    Dim shape[MAX_RANK];
    for (int i = 0, added = rank - x->type.rank; i < rank; i++)
        shape[i] = i < added ? dim_of(1) : x->type.dim[i - added];
    return build_reshape(g, x, (Dims){rank, shape});
}

Value *build_quantize(Graph *g, Value *x, const Quant *quant) {
    Value *v = BUILD(g, OP_QUANTIZE, NULL, x);
    if (!v)
        return NULL;
    v->def->quant = quant;
    g->failed = !node_infer(v->def);
    return g->failed ? NULL : v;
}
