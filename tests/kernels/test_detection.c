#include "ir/ops/detection.h"
#include "tests/support/kernel_check.h"

static void check_node(Fixture *t, Opcode op, const void *attrs, const Tensor *in) {
    Value *a = input_like(t, "a", &in[0]), *b = input_like(t, "b", &in[1]);
    Node *n = graph_add(t->g, op, attrs, 2, (Value *[]){a, b});
    assert_ok(t, n);
    for (int i = 0; i < n->out_count; i++)
        build_output(t->g, arena_printf(t->arena, "y%d", i), n->out[i]);
    assert_kernels_match(t, in);
}

TEST(yolo_box) {
    static const float anchors[] = {10, 13, 16, 30, 33, 23};
    for (int round = 0; round < 30; round++) {
        fixture_reset(t);
        int64_t count = random_int(t, 1, 3), batch = random_int(t, 1, 2);
        YoloBoxAttrs attrs = {{2 * (int)count, anchors},
                              32,
                              random_float(t, 0.2f, 0.6f),
                              random_float(t, 1, 1.2f),
                              round % 2,
                              round % 3 == 0,
                              0.4f};
        int64_t channels = count * (5 + attrs.iou_aware + random_int(t, 1, 40));
        Tensor in[] = {
            random_tensor(t, ELEM_F32,
                          INTS(batch, random_int(t, 1, 9), random_int(t, 1, 9), channels)),
            random_tensor(t, ELEM_I32, INTS(batch, 2))};
        for (int64_t i = 0; i < 2 * batch; i++)
            tensor_set_int(&in[1], i, random_int(t, 50, 700));
        check_node(t, OP_YOLO_BOX, &attrs, in);
    }
}

static int64_t random_limit(Fixture *t) {
    return random_int(t, 0, 1) * random_int(t, 1, 20);
}

TEST(suppression) {
    for (int round = 0; round < 100; round++) {
        fixture_reset(t);
        int64_t batch = random_int(t, 1, 3), boxes = random_int(t, 0, round % 10 < 8 ? 60 : 700);
        NmsAttrs attrs = {"kept",
                          (QccBoxFormat)random_int(t, 0, QCC_BOX_CENTRE),
                          random_float(t, -1, 1.1f),
                          random_float(t, 0, 0.9f),
                          random_float(t, 0.7f, 1.3f),
                          random_limit(t),
                          random_limit(t),
                          random_limit(t),
                          round % 3 == 0,
                          random_int(t, 0, 3)};
        Tensor in[] = {random_tensor(t, ELEM_F32, INTS(batch, boxes, 4)),
                       random_tensor(t, ELEM_F32, INTS(batch, boxes, random_int(t, 1, 20)))};
        /* Coarse scores, so that ties are common. */
        for (int64_t i = 0; i < tensor_elements(&in[1]); i++)
            ((float *)in[1].data)[i] = (float)random_int(t, -16, 16) / 16;
        check_node(t, round % 2 ? OP_NMS : OP_MULTICLASS_NMS, &attrs, in);
    }
}

TEST_MAIN(CASE(yolo_box), CASE(suppression))
