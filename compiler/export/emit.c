/* Short ways to make terms. */
#include "compiler/export/exporter.h"
#include "ir/ops/reference.h"

Term *emit(Exporter *e, const char *op, int in_count, Term *const *in) {
    Term *term = term_node(e->arena, op, in_count, in);
    term->source = e->node->sources.count ? e->node->sources.items[0] : NULL;
    return term;
}

Term *emit_scalar(Exporter *e, Elem elem, double value) {
    Tensor t = tensor_create(e->arena, elem, 0, NULL);
    if (elem == ELEM_F32)
        *tensor_floats(&t) = (float)value;
    else
        tensor_set_int(&t, 0, (int64_t)value);
    return term_constant(e->arena, t);
}

Term *emit_float(Exporter *e, double value) {
    return emit_scalar(e, ELEM_F32, value);
}

static Term *vector(Exporter *e, Elem elem, int64_t count, const void *items) {
    Tensor t = tensor_create(e->arena, elem, 1, &count);
    if (count)
        memcpy(t.data, items, tensor_bytes(&t));
    return term_constant(e->arena, t);
}

Term *emit_ints(Exporter *e, Ints values) {
    return vector(e, ELEM_I64, values.count, values.items);
}

Term *emit_floats(Exporter *e, Floats values) {
    return vector(e, ELEM_F32, values.count, values.items);
}

Term *emit_cast(Exporter *e, Term *x, Elem to) {
    return with_int(EMIT(e, "Cast", x), "to", onnx_elem(to));
}

/* A -1 in place of a lone free extent spares the file the arithmetic on shapes. */
Term *emit_reshape(Exporter *e, Term *x, Dims shape) {
    Dim extents[MAX_RANK + 1];
    int free_extents = 0;
    bool has_zero = false, may_be_empty = false;
    for (int i = 0; i < shape.count; i++) {
        free_extents += !dim_is_constant(shape.items[i]);
        has_zero |= dim_is(shape.items[i], 0);
        may_be_empty |= dim_low(shape.items[i]) <= 0;
        extents[i] = dim_is_constant(shape.items[i]) ? shape.items[i] : dim_of(-1);
    }
    if (free_extents == 1 && !has_zero)
        return EMIT(e, "Reshape", x, export_dims(e, (Dims){shape.count, extents}));
    Term *y = EMIT(e, "Reshape", x, export_dims(e, shape));
    return may_be_empty ? with_int(y, "allowzero", 1) : y;
}

static Tensor transposed(Arena *arena, const Tensor *t, Ints perm) {
    int64_t shape[MAX_RANK], strides[MAX_RANK];
    for (int i = 0; i < perm.count; i++) {
        shape[i] = t->shape[perm.items[i]];
        strides[i] = tensor_product(t, (int)perm.items[i] + 1, t->rank);
    }
    Tensor y = tensor_create(arena, t->elem, t->rank, shape);
    FOR_EACH_PLACE (p, &y) {
        int64_t from = 0;
        for (int i = 0; i < perm.count; i++)
            from += p.at[i] * strides[i];
        tensor_move(&y, p.index, t, from, 1);
    }
    return y;
}

Term *emit_transpose(Exporter *e, Term *x, Ints perm) {
    bool moves = false;
    for (int i = 0; i < perm.count; i++)
        moves |= perm.items[i] != i;
    if (!moves)
        return x;
    if (x->kind == TERM_CONSTANT)
        return term_constant(e->arena, transposed(e->arena, &x->constant, perm));
    return with_ints(EMIT(e, "Transpose", x), "perm", perm);
}

Term *emit_slice(Exporter *e, Term *x, int64_t axis, int64_t begin, int64_t end) {
    return EMIT(e, "Slice", x, emit_ints(e, INTS(begin)), emit_ints(e, INTS(end)),
                emit_ints(e, INTS(axis)));
}

Term *emit_concat(Exporter *e, Term *a, Term *b, int64_t axis) {
    return with_int(EMIT(e, "Concat", a, b), "axis", axis);
}
