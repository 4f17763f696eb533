#include "tests/cuda/products.h"

#include "runtime/cuda/backend.h"
#include "tests/cuda/device.h"
#include "tests/cuda/layers.h"
#include "tests/support/trial.h"

#include <string.h>

/* Each is deep enough to reuse every stage of shared memory. */
const ProductCase product_cases[] = {
    {OP_CONV, "int8 128x128", 256, 48, 128, 3, 1, 1},
    {OP_CONV, "int8 128x64", 256, 48, 64, 3, 1, 1},
    {OP_CONV, "int8 64x64", 64, 400, 192, 1, 1, 3},
    {OP_CONV, "int8 128x32", 256, 48, 32, 3, 1, 1},
    {OP_CONV, "int8 64x64 split", 49, 256, 128, 3, 1, 100},
    {OP_CONV, "int8 128x128 split", 128, 768, 128, 3, 1, 4},
    {OP_CONV, "int8 128x128", 128, 32, 128, 3, 2, 1},
    {OP_CONV, "int8 128x32", 128, 4, 4, 3, 32, 1},
    {OP_CONV, "int8 128x64", 256, 3, 64, 7, 1, 1},
    {OP_CONV, "int8 cublas", 128, 48, 64, 3, 1, 1, "cublas"},
    {OP_CONV, "int8 cublas", 128, 3, 32, 3, 1, 1, "cublas"},
    {OP_CONV, "int8 depthwise", 1600, 1, 1, 3, 96, 1},
    {OP_CONV, "int8 depthwise", 100, 1, 1, 5, 40, 1},
    {OP_CONV, "f32 tiled", 100, 16, 80, 3, 1, 1},
    {OP_CONV, "f32 narrow", 100, 2, 2, 3, 8, 1},
    {OP_MATMUL, "int8", 100, 200, 100, 1, 2, 1},
    {OP_ATTENTION, "int8", 150, 96, 80, 1, 2, 1},
    {OP_ATTENTION, "int8", 150, 32, 32, 1, 2, 1},
};
const int product_case_count = COUNT(product_cases);

static int claimed_multiprocessors;

static QccStatus open_claiming(QccModel *model, QccError *error) {
    QccStatus status = qcc_cuda_open(model, error);
    if (status == QCC_OK)
        ((QccCudaModel *)model->device)->device.multiprocessors = claimed_multiprocessors;
    return status;
}

static int64_t draw(Fixture *t, int64_t most, int grain) {
    return most - random_int(t, 0, most / 8 / grain) * grain;
}

static Value *operand(Trial *r, Ints shape, int64_t scales) {
    Value *x = trial_input(r, ELEM_F32, shape);
    return scales ? build_quantize(r->g, x, random_quant(r->t, (int)scales)) : x;
}

static Value *build_case(Trial *r, const ProductCase *c, int grain) {
    enum { WIDTH = 7 };
    Fixture *t = r->t;
    int64_t rows = draw(t, c->pixels, 1), inputs = draw(t, c->inputs, grain);
    int64_t outputs = draw(t, c->outputs, grain), groups = c->groups;
    if (c->op == OP_MATMUL) {
        Value *a = operand(r, INTS(groups, rows, inputs), 1);
        return BUILD(r->g, OP_MATMUL, &(MatmulAttrs){0}, a, operand(r, INTS(inputs, outputs), 1));
    }
    if (c->op == OP_ATTENTION) {
        Value *q = operand(r, INTS(1, rows, groups * inputs), 1);
        Value *k = operand(r, INTS(1, rows, groups * inputs), 1);
        Value *v = operand(r, INTS(1, rows, groups * outputs), groups * outputs);
        return BUILD(r->g, OP_ATTENTION, (&(AttentionAttrs){groups, 0.3f}), q, k, v);
    }
    bool int8 = strncmp(c->algorithm, "int8", 4) == 0;
    Conv conv = {groups * outputs, c->kernel, 1, groups};
    Value *x = operand(r, INTS(1, rows / WIDTH, WIDTH, groups * inputs), int8 * groups * inputs);
    conv.act = random_chance(t, 2) ? QCC_ACT_NONE : QCC_ACT_SWISH;
    if (!random_chance(t, 4))
        conv.residual = operand(r, INTS(1, rows / WIDTH, WIDTH, conv.outputs), conv.outputs);
    return add_conv(t, x, conv);
}

static Tensor run(Trial *r, const ExecutorOptions *options, const Node *n, const char **algorithm) {
    Tensor result = {0};
    Executor *executor = executor_create(r->g, options, &r->t->diag);
    bool ran =
        executor && executor_run(executor, r->t->arena, r->inputs.items, &result, &r->t->diag);
    *algorithm = ran ? arena_printf(r->t->arena, "%s", executor_algorithm(executor, n)) : "";
    executor_free(executor);
    assert_ok(r->t, ran);
    return result;
}

void check_product(Fixture *t, const ProductCase *c, int grain) {
    Trial r = trial_begin(t);
    Value *y = build_case(&r, c, grain);
    assert_ok(t, y);
    build_output(r.g, "y", y->type.quant ? BUILD(r.g, OP_DEQUANTIZE, NULL, y) : y);

    QccBackend backend = *guarded_cuda_device.backend;
    backend.open = open_claiming;
    claimed_multiprocessors = c->multiprocessors;
    const ExecutorDevice device = {&backend, cuda_device.find_kernel};
    const char *algorithm;
    Tensor expected = run(&r, &(ExecutorOptions){1, .provider = "own"}, y->def, &algorithm);
    Tensor actual =
        run(&r, &(ExecutorOptions){.provider = c->provider ? c->provider : "", .device = &device},
            y->def, &algorithm);
    if (strcmp(algorithm, c->algorithm) != 0)
        fail_msg("the case for \"%s\" ran as \"%s\"", c->algorithm, algorithm);
    if (memcmp(expected.data, actual.data, tensor_bytes(&expected)) != 0)
        fail_msg("\"%s\" differs from the CPU for %s", algorithm, type_text(t->arena, &y->type));
}
