/* The little of cmocka that the kernels' tests use, for a machine that lacks it. The first failure
 * ends the program. */
#ifndef QCC_TESTS_CUDA_PROOF_CMOCKA_H
#define QCC_TESTS_CUDA_PROOF_CMOCKA_H

#include <stdio.h>
#include <stdlib.h>

#define print_error(...) fprintf(stderr, __VA_ARGS__)
#define fail_msg(...)                                                                              \
    (print_error("%s:%d: ", __FILE__, __LINE__), print_error(__VA_ARGS__), print_error("\n"),      \
     exit(1))
#define assert_true(x) ((x) ? (void)0 : fail_msg("%s is false", #x))
#define assert_false(x) assert_true(!(x))
#define assert_non_null(x) assert_true(x)
#define assert_null(x) assert_true(!(x))
#define assert_int_equal(a, b) assert_true((long long)(a) == (long long)(b))

struct CMUnitTest {
    const char *name;
    void (*test)(void **state);
    int (*setup)(void **state), (*teardown)(void **state);
};

#define cmocka_unit_test_setup_teardown(test, setup, teardown)                                     \
    { #test, test, setup, teardown }

static inline int run_in_order(const struct CMUnitTest *tests, size_t count) {
    for (const struct CMUnitTest *t = tests; t < tests + count; t++) {
        void *state = NULL;
        print_error("%s\n", t->name);
        assert_false(t->setup(&state));
        t->test(&state);
        assert_false(t->teardown(&state));
    }
    return 0;
}

#define cmocka_run_group_tests(tests, setup, teardown)                                             \
    run_in_order(tests, sizeof(tests) / sizeof *(tests))

#endif
