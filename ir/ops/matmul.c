#include "ir/graph.h"
#include "ir/ops/product.h"

static bool infer(Infer *s) {
    bool transposed = ((const MatmulAttrs *)s->attrs)->transpose_b;
    Type a = *s->in[0], b = *s->in[1], *y = &s->out[0];
    if (a.rank < 2 || b.rank < 2)
        return infer_error(s, "both operands need rank 2 or more");
    a.rank -= 2;
    b.rank -= 2;
    *y = a;
    if (!infer_elem(s, 0, ELEM_F32) || !infer_elem(s, 1, ELEM_F32) || !infer_broadcast(s, y, &b))
        return false;
    y->dim[y->rank++] = a.dim[a.rank];
    y->dim[y->rank++] = b.dim[b.rank + !transposed];
    return infer_equal(s, b.dim[b.rank + transposed], a.dim[a.rank + 1], "the summed extent");
}

/* Where the matrix of `t` that goes with matrix `index` of `y` starts. */
static int64_t matrix_start(const Tensor *t, const Tensor *y, int64_t index) {
    int64_t start = 0;
    for (int back = 3; back <= t->rank; back++) {
        int axis = t->rank - back;
        int64_t extent = y->shape[y->rank - back];
        start += index % extent % t->shape[axis] * tensor_product(t, axis + 1, t->rank);
        index /= extent;
    }
    return start;
}

static bool eval(Eval *e) {
    bool transposed = ((const MatmulAttrs *)e->attrs)->transpose_b;
    const Tensor *a = e->in[0], *b = e->in[1], *y = &e->out[0];
    int64_t rows = y->shape[y->rank - 2], columns = y->shape[y->rank - 1];
    int64_t depth = a->shape[a->rank - 1];
    for (int64_t i = 0, count = tensor_elements(y); i < count; i++) {
        int64_t matrix = i / columns / rows, exact = 0;
        int64_t from_a = matrix_start(a, y, matrix) + i / columns % rows * depth;
        int64_t from_b = matrix_start(b, y, matrix) + i % columns * (transposed ? depth : 1);
        float real = 0;
        for (int64_t k = 0; k < depth; k++, from_a++, from_b += transposed ? 1 : columns)
            if (a->quant)
                exact += (tensor_get_int(a, from_a) - a->quant->zero_point[0]) *
                         (tensor_get_int(b, from_b) - b->quant->zero_point[0]);
            else
                real = fmaf(((float *)a->data)[from_a], ((float *)b->data)[from_b], real);
        ((float *)y->data)[i] =
            a->quant ? (float)exact * (a->quant->scale[0] * b->quant->scale[0]) : real;
    }
    return true;
}

static Dim macs(Arena *arena, const Node *n) {
    const Type *a = &n->in[0]->type;
    return dim_mul(arena, type_elements(arena, &n->out[0]->type), a->dim[a->rank - 1]);
}

static const AttrDesc schema[] = {ATTR(MatmulAttrs, transpose_b, ATTR_BOOL), {0}};

const OpDesc op_matmul = {
    .name = "matmul",
    .inputs = 2,
    .outputs = 1,
    OP_ATTRS(MatmulAttrs, schema),
    .infer = infer,
    .eval = eval,
    .macs = macs,
    .quant = QUANT_INTEGER,
    .operands = {.activations = 1 << 0 | 1 << 1},
};
