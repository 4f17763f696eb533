#include "ir/ops/movement.h"
#include "ir/ops/product.h"
#include "passes/simplify/rewrites.h"

bool matmul_to_linear(Node *n) {
    Graph *g = n->graph;
    const Tensor *b = n->op == OP_MATMUL ? float_constant(n->in[1]) : NULL;
    if (!b || b->rank > n->in[0]->type.rank || tensor_product(b, 0, b->rank - 2) != 1 ||
        !tensor_elements(b))
        return false;
    Tensor matrix = {ELEM_F32, 2, {b->shape[b->rank - 2], b->shape[b->rank - 1]}, NULL, b->data};
    Value *weight = build_const(g, matrix);
    if (!((const MatmulAttrs *)n->attrs)->transpose_b)
        weight = build_folded(build_transpose(g, weight, INTS(1, 0)));
    return replace_value(n->out[0], BUILD(g, OP_LINEAR, NULL, n->in[0], weight));
}

Value *build_matrix_transpose(Graph *g, Value *x) {
    int64_t perm[MAX_RANK];
    int rank = x->type.rank;
    for (int i = 0; i < rank; i++)
        perm[i] = i < rank - 2 ? i : 2 * rank - 3 - i;
    return build_transpose(g, x, (Ints){rank, perm});
}

/* What remains of the transpose, if anything, moves whole rows. */
bool absorb_matmul_transpose(Node *n) {
    const Node *transpose = n->op == OP_MATMUL ? made_by(n->in[1], OP_TRANSPOSE) : NULL;
    Ints perm = transpose ? ((const TransposeAttrs *)transpose->attrs)->perm : (Ints){0};
    if (!transpose || perm.items[perm.count - 2] != perm.count - 1)
        return false;
    MatmulAttrs attrs = {!((const MatmulAttrs *)n->attrs)->transpose_b};
    Value *b = build_matrix_transpose(n->graph, n->in[1]);
    Value *v = BUILD(n->graph, OP_MATMUL, &attrs, n->in[0], b);
    return replace_pattern(n->out[0], v, v);
}
