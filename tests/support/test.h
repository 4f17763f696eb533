/* What every C test includes: cmocka, a graph to build in, and seeded random data. */
#ifndef QCC_TESTS_SUPPORT_TEST_H
#define QCC_TESTS_SUPPORT_TEST_H

#include "ir/build.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

typedef struct {
    Arena *arena;
    Diag diag; /* prints nothing */
    Graph *g;  /* empty at first */
    uint64_t random;
} Fixture;

/* TEST(name) { ... } has the Fixture `t`; list it in main as CASE(name). */
#define TEST(name)                                                                                 \
    static void name##_body(Fixture *t);                                                           \
    static void name(void **state) {                                                               \
        name##_body(*state);                                                                       \
    }                                                                                              \
    static void name##_body(Fixture *t)
#define CASE(name) cmocka_unit_test_setup_teardown(name, fixture_setup, fixture_teardown)
#define TEST_MAIN(...)                                                                             \
    int main(void) {                                                                               \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return cmocka_run_group_tests(tests, NULL, NULL);                                          \
    }

int fixture_setup(void **state);
int fixture_teardown(void **state);
/* Frees everything but the random state, and starts an empty graph. */
void fixture_reset(Fixture *t);

/* Fails with the diagnostic if `ok` is false. */
#define assert_ok(t, ok)                                                                           \
    do {                                                                                           \
        if (!(ok))                                                                                 \
            fail_msg("%s", (t)->diag.last_error);                                                  \
    } while (0)
void assert_error_has(const Fixture *t, const char *text);

/* Both ends included. */
int64_t random_int(Fixture *t, int64_t low, int64_t high);
float random_float(Fixture *t, float low, float high);
/* f32 in -1..1, u8 and i8 over their range (without -128), other integers in -9..9. */
Tensor random_tensor(Fixture *t, Elem elem, Ints shape);
/* Scales that cover about -1..1, with random zero points. */
const Quant *random_quant(Fixture *t, int count);

/* Adds an input shaped like `tensor`. */
Value *input_like(Fixture *t, const char *name, const Tensor *tensor);
/* Of `actual` against `expected`, which must have one shape and type; infinite if they are equal.
 */
double sqnr_db(const Tensor *expected, const Tensor *actual);

#endif
