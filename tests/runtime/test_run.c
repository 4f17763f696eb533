/* Counts, checks and bad arguments, on a program that is written out by hand. */
#include "runtime/instance.h"
#include "tests/support/test.h"

#include <math.h>
#include <string.h>

static QccStatus plan_one(QccCall *call) {
    call->tasks[0] = 1;
    return QCC_OK;
}

static void run_positives(QccCall *call, QccTask task) {
    (void)task;
    const float *x = call->in->data;
    for (int64_t i = 0; i < call->in->shape[0]; i++)
        if (isnan(x[i]))
            qcc_call_fail(call, QCC_BAD_DATA, "element %d is NaN", (int)i);
        else if (x[i] > 0)
            ((float *)call->out->data)[call->count++] = x[i];
}

/* Wants the most memory when the count is least. */
static QccStatus plan_fill(QccCall *call) {
    call->tasks[0] = call->tasks[2] = qcc_view_elements(call->out);
    call->shared_bytes = call->scratch_bytes = (size_t)call->tasks[0] * 1000 * sizeof(float);
    *(float *)call->plan = (float)qcc_param_int(call, "value");
    return QCC_OK;
}

static void run_fill(QccCall *call, QccTask task) {
    float *shared = (float *)call->shared + task.index * 1000;
    memset(task.scratch, 0xff, call->scratch_bytes);
    if (task.phase == 0)
        *shared = *(float *)call->plan;
    else
        ((float *)call->out->data)[task.index] = *shared;
}

static const QccKernel positives = {"positives", .plan = plan_one, .run = run_positives};
static const QccKernel fill = {"fill", sizeof(float), .plan = plan_fill, .run = run_fill};

enum { N = QCC_EXPR(0), FOUND = QCC_EXPR(1), REST = QCC_EXPR(4) };
static const QccExpr exprs[] = {
    {QCC_EXPR_SYMBOL, 4, 0, "n"},       {QCC_EXPR_COUNT, N, 0, "found"}, {QCC_EXPR_NUMBER, -1},
    {QCC_EXPR_MUL, FOUND, QCC_EXPR(2)}, {QCC_EXPR_ADD, N, QCC_EXPR(3)},
};
static const QccTensorDesc tensors[] = {
    {QCC_TENSOR_INPUT, QCC_F32, 1, {N}, .last_use = 0},
    {QCC_TENSOR_INPUT, QCC_F32, 2, {N, 2}, .last_use = -1},
    {QCC_TENSOR_RESULT, QCC_F32, 1, {FOUND}, .last_use = 2},
    {QCC_TENSOR_RESULT, QCC_F32, 1, {REST}, .last_use = 2},
};
static const QccStep steps[] = {
    {&positives, "pick", QCC_IN(0), QCC_OUT(2), .count = FOUND,
     QCC_CHECKS({QCC_CHECK_AT_LEAST, N, 2, "the length"})},
    {&fill, "rest", QCC_OUT(3), QCC_PARAMS(QCC_DIMS("value", FOUND)),
     QCC_CHECKS({QCC_CHECK_AT_LEAST, 5, FOUND, "the room"})},
};
static const QccProgram program = {
    QCC_PROGRAM_VERSION,
    .expr_count = COUNT(exprs),
    .exprs = exprs,
    .tensor_count = COUNT(tensors),
    .tensors = tensors,
    .step_count = COUNT(steps),
    .steps = steps,
    QCC_LIST(input_count, inputs, QccPortDesc, {"x", 0}, {"pairs", 1}),
    QCC_LIST(output_count, outputs, QccPortDesc, {"kept", 2}, {"others", 3}),
};

enum { ROOM = 8 };

typedef struct {
    QccModel *model;
    QccInstance *instance;
    float x[ROOM], pairs[2 * ROOM], kept[ROOM], others[ROOM];
    QccTensor in[2], out[2];
    QccError error;
} Session;

static Session *open_session(Fixture *t, int threads) {
    Session *s = NEW(t->arena, Session);
    assert_int_equal(qcc_model_create(&program, &(QccWeights){0}, "", "", &s->model, NULL), QCC_OK);
    assert_int_equal(qcc_instance_create(s->model, threads, &s->instance, NULL), QCC_OK);
    return s;
}

static void close_session(Session *s) {
    qcc_instance_free(s->instance);
    qcc_model_free(s->model);
}

static void feed(Session *s, int length, int positive) {
    for (int i = 0; i < length; i++)
        s->x[i] = i >= length - positive ? (float)i + 1 : -1;
    s->in[0] = (QccTensor){s->x, 1, {length}};
    s->in[1] = (QccTensor){s->pairs, 2, {length, 2}};
    s->out[0] = (QccTensor){s->kept, .capacity = ROOM};
    s->out[1] = (QccTensor){s->others, .capacity = ROOM};
}

static void check_good_run(Session *s, int length, int positive) {
    feed(s, length, positive);
    assert_int_equal(qcc_prepare(s->instance, s->in, s->out, NULL), QCC_OK);
    assert_int_equal(s->out[0].capacity, length);
    assert_int_equal(s->out[1].capacity, length);
    assert_int_equal(qcc_run(s->instance, s->in, s->out, NULL), QCC_OK);
    assert_int_equal(s->out[0].shape[0], positive);
    assert_int_equal(s->out[1].shape[0], length - positive);
    for (int i = 0; i < length; i++)
        assert_true(i < positive ? s->kept[i] == s->x[length - positive + i]
                                 : s->others[i - positive] == (float)positive);
}

/* A refusal must also leave the instance fit for the next run. */
static void check_refusal(Session *s, QccStatus status, const char *message) {
    assert_int_equal(qcc_run(s->instance, s->in, s->out, NULL), status);
    assert_int_equal(qcc_run(s->instance, s->in, s->out, &s->error), status);
    assert_string_equal(s->error.message, message);
    check_good_run(s, 4, 1);
}

TEST(later_steps_follow_a_count) {
    for (int threads = 1; threads <= 3; threads += 2) {
        Session *s = open_session(t, threads);
        for (int length = 2; length <= ROOM; length += 3)
            for (int i = 0; i < 8; i++)
                check_good_run(s, length, i * 5 % (int)(qcc_min(length, 5) + 1));
        close_session(s);
    }
}

TEST(bad_shapes_are_named) {
    Session *s = open_session(t, 2);
    feed(s, 1, 0);
    check_refusal(s, QCC_BAD_SHAPE, "positives 'pick': the length is 1, but must be at least 2");
    feed(s, 7, 6);
    check_refusal(s, QCC_BAD_SHAPE, "fill 'rest': the room is 5, but must be at least 6");
    s->in[0].rank = 2;
    check_refusal(s, QCC_BAD_SHAPE, "input 'x' has rank 2, but must have rank 1");
    s->in[1].shape[1] = 3;
    check_refusal(s, QCC_BAD_SHAPE, "input 'pairs' has shape [4, 3]: axis 1 is 3, but must be 2");
    s->in[1].shape[0] = 5;
    check_refusal(s, QCC_BAD_SHAPE,
                  "input 'pairs' has shape [5, 2]: axis 0 is 5, but must be 4, which 'n' is in "
                  "input 'x'");
    s->in[0].shape[0] = 0;
    check_refusal(s, QCC_BAD_SHAPE,
                  "input 'x' has shape [0]: axis 0 is 0, but must be 1 to 2147483647");
    close_session(s);
}

TEST(bad_memory_and_data_are_named) {
    Session *s = open_session(t, 2);
    feed(s, 4, 1);
    s->x[2] = NAN;
    check_refusal(s, QCC_BAD_DATA, "positives 'pick': element 2 is NaN");
    s->out[1].capacity = 3;
    check_refusal(s, QCC_BAD_ARGUMENT,
                  "output 'others' has a capacity of 3 elements, but needs 4; qcc_prepare tells "
                  "the sizes");
    s->in[0].data = NULL;
    check_refusal(s, QCC_BAD_ARGUMENT, "input 'x' has no data");
    s->in[0].data = (char *)s->x + 1;
    check_refusal(s, QCC_BAD_ARGUMENT, "input 'x' is not aligned to 4 bytes");
    s->out[0].data = s->x + 3;
    check_refusal(s, QCC_BAD_ARGUMENT,
                  "output 'kept' overlaps input 'x'; give it memory of its own");
    assert_int_equal(qcc_run(NULL, s->in, s->out, NULL), QCC_BAD_ARGUMENT);
    assert_int_equal(qcc_run(s->instance, NULL, s->out, NULL), QCC_BAD_ARGUMENT);
    QccInstance *other;
    assert_int_equal(qcc_instance_create(s->model, -1, &other, NULL), QCC_BAD_ARGUMENT);
    assert_null(other);
    close_session(s);
}

TEST(ports_and_steps_describe_themselves) {
    Session *s = open_session(t, 0);
    assert_true(qcc_instance_threads(s->instance) >= 1);
    QccPort pairs = qcc_input(&program, 1);
    assert_string_equal(pairs.name, "pairs");
    assert_memory_equal(pairs.shape, ((int64_t[]){-1, 2}), 2 * sizeof(int64_t));
    assert_null(qcc_output(&program, 2).name);
    qcc_profile_enable(s->instance, 1);
    check_good_run(s, 4, 1);
    assert_int_equal(qcc_profile_count(s->instance), 2);
    QccStepProfile step = qcc_profile_step(s->instance, 1);
    assert_string_equal(step.name, "rest");
    assert_string_equal(step.kernel, "fill");
    assert_true(step.seconds > 0);
    close_session(s);
}

TEST(expressions_round_down_and_do_not_wrap) {
    (void)t;
    static const QccExpr rows[] = {
        {QCC_EXPR_NUMBER, -7},          {QCC_EXPR_DIV, QCC_EXPR(0), 2},
        {QCC_EXPR_MUL, INT64_MAX, 2},   {QCC_EXPR_MIN, QCC_EXPR(2), 1},
        {QCC_EXPR_COUNT, 6, 0, "c"},    {QCC_EXPR_DIV, 12, QCC_EXPR(4)},
        {QCC_EXPR_DIV, QCC_EXPR(0), 0},
    };
    QccExtent e[COUNT(rows)] = {0};
    qcc_extents_evaluate(&(QccProgram){.expr_count = COUNT(rows), .exprs = rows}, e);
    assert_int_equal(e[1].value, -4);
    assert_true(e[2].invalid && e[3].invalid && e[6].invalid);
    assert_int_equal(e[5].low, 2);
    assert_int_equal(e[5].high, 12);
}

TEST_MAIN(CASE(later_steps_follow_a_count), CASE(bad_shapes_are_named),
          CASE(bad_memory_and_data_are_named), CASE(ports_and_steps_describe_themselves),
          CASE(expressions_round_down_and_do_not_wrap))
