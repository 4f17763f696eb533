#include "ir/ops/recurrent.h"
#include "tests/support/kernel_check.h"

static Value *weight(Fixture *t, int64_t rows, int64_t size) {
    Tensor w = random_tensor(t, random_int(t, 0, 1) ? ELEM_I8 : ELEM_F32, INTS(rows, size));
    Quant quant = {(int)rows, random_quant(t, (int)rows)->scale,
                   NEW_ARRAY(t->arena, uint8_t, rows)};
    w.quant = w.elem == ELEM_I8 ? arena_copy(t->arena, &quant, sizeof quant) : NULL;
    return build_const(t->g, w);
}

static void check_layer(Fixture *t, Opcode op) {
    fixture_reset(t);
    bool lstm = op == OP_LSTM;
    RecurrentAttrs attrs = {(Direction)random_int(t, 0, 2), !lstm && random_int(t, 0, 1)};
    int64_t steps = random_int(t, 1, 4), batch = random_int(t, 1, 14),
            size = random_int(t, 1, random_int(t, 0, 3) ? 20 : 200);
    int64_t directions = attrs.direction == DIRECTION_BOTH ? 2 : 1,
            rows = directions * (3 + lstm) * size;
    Tensor all[] = {random_tensor(t, ELEM_F32, INTS(steps, batch, rows)),
                    random_tensor(t, ELEM_F32, INTS(rows, size)),
                    random_tensor(t, ELEM_F32, INTS(directions, batch, size)),
                    random_tensor(t, ELEM_I32, INTS(batch)),
                    random_tensor(t, ELEM_F32, INTS(directions, lstm ? 3 * size : size)),
                    random_tensor(t, ELEM_F32, INTS(directions, batch, size))};
    for (int64_t i = 0; i < batch; i++)
        tensor_set_int(&all[RECURRENT_LENGTHS], i, random_int(t, 0, steps));
    Tensor inputs[COUNT(all)];
    Value *operands[COUNT(all)] = {0};
    for (int i = 0, used = 0; i < 5 + lstm; i++)
        if (i == RECURRENT_GATES || !random_int(t, 0, 2)) {
            inputs[used++] = all[i];
            operands[i] = input_like(t, arena_printf(t->arena, "x%d", i), &all[i]);
        }
    if (!operands[RECURRENT_WEIGHT])
        operands[RECURRENT_WEIGHT] = weight(t, rows, size);
    Node *n = graph_add(t->g, op, &attrs, 5 + lstm, operands);
    assert_ok(t, n);
    for (int i = 0; i < n->out_count; i++)
        build_output(t->g, arena_printf(t->arena, "y%d", i), n->out[i]);
    assert_kernels_match(t, inputs);
}

TEST(lstm) {
    for (int round = 0; round < 40; round++)
        check_layer(t, OP_LSTM);
}

TEST(gru) {
    for (int round = 0; round < 40; round++)
        check_layer(t, OP_GRU);
}

TEST_MAIN(CASE(lstm), CASE(gru))
