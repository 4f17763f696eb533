/* Matrix products. */
#include "compiler/import/lower.h"
#include "ir/ops/product.h"

static Value *swapped(Importer *im, Value *x, bool swap) {
    return swap && x->type.rank >= 2 ? lower_move_axis(im, x, -1, -2) : x;
}

/* The weight [outputs, inputs] if b is one constant matrix, else NULL. */
static Value *as_weight(Importer *im, Value *b, bool transposed) {
    int rank = b->type.rank;
    if (!type_is_static(&b->type) || dim_is(type_elements(im->arena, &b->type), 0) ||
        !dim_is(type_product(im->arena, &b->type, 0, rank - 2), 1))
        return NULL;
    Value *weight = lower_folded(im, swapped(im, b, !transposed));
    return value_constant(weight) ? lower_flatten(im, weight, 0, rank - 1) : NULL;
}

/* Integers are multiplied one by one, which keeps them exact. */
static Value *exact_product(Importer *im, Value *a, Value *b) {
    Value *terms = lower_binary(im, OP_MUL, lower_unsqueeze(im, a, INTS(-1)),
                                lower_unsqueeze(im, b, INTS(-3)));
    return lower_reduce(im, OP_REDUCE_SUM, terms, INTS(-2), false);
}

static Value *product(Importer *im, Value *a, Value *b, bool transpose_b) {
    if (a->type.elem != ELEM_F32)
        return exact_product(im, a, swapped(im, b, transpose_b));
    Value *weight = as_weight(im, b, transpose_b);
    if (!weight)
        return LOWER(im, OP_MATMUL, &(MatmulAttrs){transpose_b}, a, b);
    return import_built(
        im, build_with_rank(im->g, LOWER(im, OP_LINEAR, NULL, a, weight), b->type.rank));
}

Value *lower_matmul(Importer *im, Value *a, Value *b, bool transpose_a, bool transpose_b) {
    if (!a->type.rank || !b->type.rank)
        import_fail(im, "it cannot multiply scalars");
    bool row = a->type.rank == 1, column = b->type.rank == 1;
    Value *y = product(im, row ? lower_unsqueeze(im, a, INTS(0)) : swapped(im, a, transpose_a),
                       column ? lower_unsqueeze(im, b, INTS(0)) : b, column || transpose_b);
    y = row ? lower_squeeze(im, y, INTS(-2)) : y;
    return column ? lower_squeeze(im, y, INTS(-1)) : y;
}
