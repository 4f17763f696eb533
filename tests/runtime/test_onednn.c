/* The two providers against each other. oneDNN takes its cap once in a process, so each QCC_ISA
 * gets a process of its own. */
#include "codegen/executor.h"
#include "ir/ops/product.h"
#include "tests/support/test.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    int64_t batch, side, inputs, outputs, kernel; /* a kernel of 0 makes a linear layer */
    int64_t stride, dilation, pad, groups;
} Case;

static const Case cases[] = {
    {2, 9, 3, 20, 3, 2, 1, 1, 1},  {1, 12, 32, 70, 3, 1, 2, 2, 1},  {1, 9, 64, 300, 1, 1, 1, 0, 1},
    {3, 5, 17, 1, 1, 2, 1, 1, 1},  {1, 1, 130, 513, 0, 1, 1, 0, 1}, {2, 6, 1, 5, 0, 1, 1, 0, 1},
    {1, 7, 16, 16, 3, 1, 1, 1, 2},
};

static Value *add_weight(Fixture *t, const Case *c, bool int8, int fill) {
    Ints shape = c->kernel ? INTS(c->outputs, c->kernel, c->kernel, c->inputs / c->groups)
                           : INTS(c->outputs, c->inputs);
    Tensor w = random_tensor(t, int8 ? ELEM_I8 : ELEM_F32, shape);
    float *scale = NEW_ARRAY(t->arena, float, c->outputs);
    for (int64_t o = 0; o < c->outputs; o++)
        scale[o] = random_float(t, 5e-6f, 1e-5f);
    Quant quant = {(int)c->outputs, scale, NEW_ARRAY(t->arena, uint8_t, c->outputs)};
    w.quant = int8 ? arena_copy(t->arena, &quant, sizeof quant) : NULL;
    if (fill)
        memset(w.data, fill, tensor_bytes(&w));
    return build_const(t->g, w);
}

/* The result stays float, where a sum that is off by one shows. */
static Tensor add_layer(Fixture *t, const Case *c, bool int8, int fill) {
    Tensor input = random_tensor(t, ELEM_F32, INTS(c->batch, c->side, c->side, c->inputs));
    Value *x = input_like(t, "x", &input);
    x = int8 ? build_quantize(t->g, x, random_quant(t, (int)c->inputs)) : x;
    Dims pad = DIMS(dim_of(c->pad), dim_of(c->pad));
    LayerAttrs conv = {{INTS(c->stride, c->stride), INTS(c->dilation, c->dilation), pad, pad},
                       .groups = c->groups,
                       .act = QCC_ACT_LEAKY_RELU,
                       .alpha = 0.5f};
    Value *w = add_weight(t, c, int8, fill);
    Value *bias = build_const(t->g, random_tensor(t, ELEM_F32, INTS(c->outputs)));
    build_output(t->g, "y",
                 c->kernel ? BUILD(t->g, OP_CONV, &conv, x, w, bias)
                           : BUILD(t->g, OP_LINEAR, NULL, x, w, bias));
    assert_ok(t, !t->g->failed);
    return input;
}

#ifdef QCC_ONEDNN

static Tensor run_with(Fixture *t, const char *provider, int threads, const Tensor *input,
                       bool by_onednn) {
    Tensor output = {0};
    Executor *executor =
        executor_create(t->g, &(ExecutorOptions){threads, NULL, provider}, &t->diag);
    assert_ok(t, executor && executor_run(executor, t->arena, input, &output, &t->diag));
    assert_int_equal(
        strstr(executor_algorithm(executor, t->g->outputs.items[0]->in[0]->def), "onednn") != NULL,
        by_onednn);
    executor_free(executor);
    return output;
}

static void check_case(Fixture *t, const Case *c, bool int8, int fill, bool by_onednn) {
    Tensor input = add_layer(t, c, int8, fill);
    Tensor own = run_with(t, "own", 1, &input, false);
    int host_threads = omp_get_max_threads();
    for (int threads = 1; threads <= 3; threads += 2) {
        Tensor theirs = run_with(t, "onednn", threads, &input, by_onednn);
        assert_true(sqnr_db(&own, &theirs) >= (int8 ? INFINITY : 100));
    }
    assert_int_equal(omp_get_max_threads(), host_threads);
    fixture_reset(t);
}

TEST(float_sums_agree_closely) {
    for (int i = 0; i < COUNT(cases); i++)
        check_case(t, &cases[i], false, 0, cases[i].groups == 1);
}

TEST(integer_sums_are_identical) {
    for (int i = 0; i < COUNT(cases); i++)
        check_case(t, &cases[i], true, 0, cases[i].groups == 1);
}

/* 518 * 127 * 255 is the last such sum below 2^24. */
TEST(the_largest_weights_stay_exact) {
    check_case(t, &(Case){1, 5, 518, 8, .groups = 1}, true, 127, true);
    check_case(t, &(Case){1, 5, 518, 8, .groups = 1}, true, -127, true);
    check_case(t, &(Case){1, 5, 519, 8, .groups = 1}, true, -127, false);
}

#define CASES                                                                                      \
    CASE(float_sums_agree_closely), CASE(integer_sums_are_identical),                              \
        CASE(the_largest_weights_stay_exact)
#else

TEST(a_build_without_onednn_says_so) {
    add_layer(t, &cases[0], true, 0);
    assert_null(executor_create(t->g, &(ExecutorOptions){.provider = "onednn"}, &t->diag));
    assert_error_has(t, "built without it");
}

#define CASES CASE(a_build_without_onednn_says_so)
#endif

int main(void) {
    static const char *const caps[] = {"", "portable", "avx2", "avx-vnni", "avx512-vnni"};
    const struct CMUnitTest tests[] = {CASES};
    int failures = 0;
    for (int i = 0; i < COUNT(caps); i++) {
        pid_t child = fork();
        if (child == 0) {
            setenv("QCC_ISA", caps[i], 1);
            return cmocka_run_group_tests_name(caps[i], tests, NULL, NULL);
        }
        int status = 1;
        if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
            failures += fprintf(stderr, "failed with QCC_ISA=%s\n", caps[i]) > 0;
    }
    return failures;
}
