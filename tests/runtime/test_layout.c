/* Random programs of made-up kernels, against an evaluation in which nothing shares memory. */
#include "runtime/instance.h"
#include "tests/support/test.h"

#include <string.h>

enum { STEPS = 24, INPUTS = 2, OUTPUTS = 4, TENSORS = INPUTS + STEPS, WIDTHS = 3 };

static QccStatus plan_parts(QccCall *call) {
    call->tasks[0] = qcc_min(qcc_view_elements(call->out), 5);
    return QCC_OK;
}

/* Reads operand 0 where it writes, and operand 1 backwards. */
static uint32_t blend(const uint32_t *a, int64_t a_size, const uint32_t *b, int64_t b_size,
                      int64_t i) {
    return a[i % a_size] * 31 + b[b_size - 1 - i % b_size] * 7 + (uint32_t)i;
}

static void run_blend(QccCall *call, QccTask task) {
    QccSpan span = qcc_span(qcc_view_elements(call->out), call->tasks[0], task.index);
    for (int64_t i = span.begin; i < span.end; i++)
        ((uint32_t *)call->out->data)[i] =
            blend(call->in[0].data, qcc_view_elements(&call->in[0]), call->in[1].data,
                  qcc_view_elements(&call->in[1]), i);
}

static const QccKernel apart = {"apart", .plan = plan_parts, .run = run_blend};
static const QccKernel over = {"over", .plan = plan_parts, .run = run_blend, .in_place = 1};
static const QccKernel view = {"view", .is_view = true};

typedef struct {
    QccProgram program;
    QccTensorDesc tensors[TENSORS];
    QccStep steps[STEPS];
    QccPortDesc inputs[INPUTS], outputs[OUTPUTS];
    int slots[STEPS][3];
} Sample;

static const QccExpr length = {QCC_EXPR_SYMBOL, 1, 0, "n"};

static QccTensorDesc matrix(QccTensorKind kind, int64_t width) {
    return (QccTensorDesc){kind, QCC_I32, 2, {QCC_EXPR(0), width}, .last_use = -1};
}

static Sample *sample_create(Fixture *t) {
    Sample *s = NEW(t->arena, Sample);
    s->program = (QccProgram){QCC_PROGRAM_VERSION,     .expr_count = 1,       .exprs = &length,
                              .tensor_count = TENSORS, .tensors = s->tensors, .input_count = INPUTS,
                              .inputs = s->inputs,     .outputs = s->outputs, .step_count = STEPS,
                              .steps = s->steps};
    for (int i = 0; i < INPUTS; i++) {
        s->tensors[i] = matrix(QCC_TENSOR_INPUT, 1);
        s->inputs[i] = (QccPortDesc){"in", i};
    }
    return s;
}

static void set_step(Sample *s, int index, const QccKernel *kernel, int a, int b, int64_t width) {
    int *slots = memcpy(s->slots[index], (int[]){a, b, INPUTS + index}, sizeof s->slots[index]);
    s->steps[index] =
        (QccStep){kernel, "", kernel->is_view ? 1 : 2, 1, .in = slots, .out = slots + 2};
    s->tensors[INPUTS + index] =
        matrix(QCC_TENSOR_RESULT, kernel->is_view ? s->tensors[a].shape[1] : width);
    for (int i = 0; i < s->steps[index].in_count; i++)
        s->tensors[slots[i]].last_use = index;
}

static void add_output(Sample *s, int tensor) {
    s->outputs[s->program.output_count++] = (QccPortDesc){"out", tensor};
    s->tensors[tensor].last_use = STEPS;
}

static int earlier_tensor(Fixture *t, int count) {
    return (int)random_int(t, random_int(t, 0, 3) ? qcc_max(count - 2, 0) : 0, count - 1);
}

static Sample *random_sample(Fixture *t) {
    static const QccKernel *const kernels[] = {&apart, &over, &over, &view};
    Sample *s = sample_create(t);
    for (int i = 0; i < STEPS; i++) {
        const QccKernel *kernel = kernels[random_int(t, 0, COUNT(kernels) - 1)];
        int a = earlier_tensor(t, INPUTS + i), b = earlier_tensor(t, INPUTS + i);
        set_step(s, i, kernel, a, b, random_int(t, 1, WIDTHS));
    }
    for (int i = 0; i < OUTPUTS; i++)
        add_output(s, earlier_tensor(t, TENSORS));
    return s;
}

static void evaluate(Fixture *t, const Sample *s, int64_t n, uint32_t **data) {
    for (int i = 0; i < STEPS; i++) {
        const int *slots = s->slots[i];
        int64_t size = n * s->tensors[slots[2]].shape[1];
        data[slots[2]] = NEW_ARRAY(t->arena, uint32_t, size);
        for (int64_t j = 0; j < size; j++)
            data[slots[2]][j] = s->steps[i].kernel->is_view
                                    ? data[slots[0]][j]
                                    : blend(data[slots[0]], n * s->tensors[slots[0]].shape[1],
                                            data[slots[1]], n * s->tensors[slots[1]].shape[1], j);
    }
}

static void check_run(Fixture *t, const Sample *s, QccInstance *instance, int64_t n) {
    uint32_t *expected[TENSORS];
    QccTensor in[INPUTS], out[OUTPUTS];
    size_t input_size = (size_t)n * sizeof(uint32_t);
    for (int i = 0; i < INPUTS; i++) {
        expected[i] = random_tensor(t, ELEM_I32, INTS(n)).data;
        in[i] = (QccTensor){arena_copy(t->arena, expected[i], input_size), 2, {n, 1}};
    }
    evaluate(t, s, n, expected);
    assert_int_equal(qcc_prepare(instance, in, out, NULL), QCC_OK);
    for (int i = 0; i < s->program.output_count; i++)
        out[i].data = NEW_ARRAY(t->arena, uint32_t, out[i].capacity);
    assert_int_equal(qcc_run(instance, in, out, NULL), QCC_OK);
    for (int i = 0; i < s->program.output_count; i++) {
        assert_int_equal(out[i].capacity, n * s->tensors[s->outputs[i].tensor].shape[1]);
        assert_memory_equal(out[i].data, expected[s->outputs[i].tensor],
                            out[i].capacity * sizeof(uint32_t));
    }
    for (int i = 0; i < INPUTS; i++)
        assert_memory_equal(in[i].data, expected[i], input_size);
}

/* Runs at each length in turn, and returns the size of the last arena. */
static size_t check_sample(Fixture *t, const Sample *s, int threads, Ints lengths) {
    QccModel *model = NULL;
    QccInstance *instance = NULL;
    assert_int_equal(qcc_model_create(&s->program, &(QccWeights){0}, "", "", &model, NULL), QCC_OK);
    assert_int_equal(qcc_instance_create(model, threads, &instance, NULL), QCC_OK);
    for (int i = 0; i < lengths.count; i++)
        check_run(t, s, instance, lengths.items[i]);
    size_t size = instance->layout.arena_size;
    qcc_instance_free(instance);
    qcc_model_free(model);
    return size;
}

TEST(sharing_memory_changes_no_result) {
    for (int round = 0; round < 400; round++) {
        check_sample(t, random_sample(t), round % 20 ? 1 : 3, INTS(5, 5, 200, 1, 33));
        fixture_reset(t);
    }
}

static size_t chain_memory(Fixture *t, const QccKernel *kernel, int64_t n) {
    Sample *s = sample_create(t);
    for (int i = 0; i < STEPS; i++)
        set_step(s, i, i % 3 == 1 ? &view : kernel, INPUTS + i - 1, 0, 1);
    add_output(s, TENSORS - 1);
    return check_sample(t, s, 1, INTS(n)) / ((size_t)n * sizeof(uint32_t));
}

TEST(a_chain_needs_two_buffers_or_none_in_place) {
    assert_int_equal(chain_memory(t, &apart, 1 << 18), 2);
    assert_int_equal(chain_memory(t, &over, 1024), 0);
}

TEST_MAIN(CASE(sharing_memory_changes_no_result), CASE(a_chain_needs_two_buffers_or_none_in_place))
