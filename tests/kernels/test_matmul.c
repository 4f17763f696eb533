/* Products of two activations, and attention, against the reference evaluator. */
#include "ir/ops/product.h"
#include "tests/support/kernel_check.h"

#include <math.h>

static Value *operand(Fixture *t, const char *name, const Tensor *tensor, int scales) {
    Value *v = input_like(t, name, tensor);
    return scales ? build_quantize(t->g, v, random_quant(t, scales)) : v;
}

static void check_result(Fixture *t, Value *y, const Tensor *inputs) {
    assert_ok(t, y);
    int64_t choice = random_int(t, 0, 2);
    if (choice) {
        y->def->quant = random_quant(t, choice == 1 ? 1 : (int)y->type.dim[y->type.rank - 1].value);
        assert_ok(t, node_infer(y->def));
        y = BUILD(t->g, OP_DEQUANTIZE, NULL, y);
    }
    assert_ok(t, build_output(t->g, "y", y));
    assert_kernels_match(t, inputs);
}

TEST(matrix_products) {
    for (int round = 0; round < 80; round++) {
        fixture_reset(t);
        int64_t rows = random_int(t, 1, 30), columns = random_int(t, 1, 140),
                depth = random_int(t, 0, round % 2 ? 5 : 70);
        bool int8 = random_int(t, 0, 2), transposed = random_int(t, 0, 1);
        int64_t batch = random_int(t, 1, 3);
        Tensor in[] = {
            random_tensor(t, ELEM_F32, INTS(2, round % 3 ? batch : 1, rows, depth)),
            random_tensor(t, ELEM_F32,
                          INTS(batch, transposed ? columns : depth, transposed ? depth : columns))};
        Value *a = operand(t, "a", &in[0], int8), *b = operand(t, "b", &in[1], int8);
        check_result(t, BUILD(t->g, OP_MATMUL, &(MatmulAttrs){transposed}, a, b), in);
    }
}

static Tensor random_mask(Fixture *t, Ints full) {
    int64_t shape[4];
    for (int i = 0; i < 4; i++)
        shape[i] = random_int(t, 0, 2) ? full.items[i] : 1;
    Tensor mask = random_tensor(t, ELEM_F32, (Ints){4, shape});
    for (int64_t i = 0; i < tensor_elements(&mask); i++)
        if (!random_int(t, 0, 3))
            ((float *)mask.data)[i] = random_int(t, 0, 1) ? -INFINITY : -FLT_MAX;
    return mask;
}

TEST(attention) {
    for (int round = 0; round < 60; round++) {
        fixture_reset(t);
        int64_t batch = random_int(t, 1, 2), heads = random_int(t, 1, 3);
        int64_t queries = random_int(t, 1, 40), keys = random_int(t, 1, 90);
        int64_t width = heads * random_int(t, 1, 34), values = heads * random_int(t, 1, 70);
        bool int8 = random_int(t, 0, 2);
        Tensor in[] = {random_tensor(t, ELEM_F32, INTS(batch, queries, width)),
                       random_tensor(t, ELEM_F32, INTS(batch, keys, width)),
                       random_tensor(t, ELEM_F32, INTS(batch, keys, values)),
                       random_mask(t, INTS(batch, heads, queries, keys))};
        Value *q = operand(t, "q", &in[0], int8), *k = operand(t, "k", &in[1], int8);
        Value *v = operand(t, "v", &in[2], int8 * (round % 2 ? 1 : (int)values));
        Value *mask = round % 3 ? input_like(t, "mask", &in[3]) : NULL;
        AttentionAttrs attrs = {heads, random_float(t, 0.1f, 2)};
        check_result(t, BUILD(t->g, OP_ATTENTION, &attrs, q, k, v, mask), in);
    }
}

TEST_MAIN(CASE(matrix_products), CASE(attention))
