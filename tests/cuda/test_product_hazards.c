/* What only the emulation can show of the product kernels: other cards, and that the comparison
 * with the CPU notices a missing barrier or wait. */
#include "tests/cuda/dies.h"
#include "tests/cuda/emulation/control.h"
#include "tests/cuda/products.h"

#include <string.h>

static void become(int arch) {
    EmulatedCuda *gpu = emulated_cuda();
    gpu->arch = arch;
    gpu->removed_barrier = gpu->distinct_barriers = 0;
    gpu->removed_waits = gpu->cublas_refuses = false;
    gpu->tensor_core_products = gpu->cublas_products = gpu->ldmatrix_conflicts = 0;
}

static const ProductCase *find_case(Opcode op, const char *algorithm) {
    const ProductCase *c = product_cases;
    while (c < product_cases + product_case_count - 1 &&
           (c->op != op || strcmp(c->algorithm, algorithm) != 0))
        c++;
    assert_string_equal(c->algorithm, algorithm);
    return c;
}

TEST(earlier_cards_give_the_same_bytes) {
    static const int archs[] = {61, 75};
    for (int a = 0; a < COUNT(archs); a++) {
        become(archs[a]);
        for (int i = 0; i < product_case_count; i++)
            check_product(t, &product_cases[i], 1 << (i + a) % 5);
        assert_int_equal(emulated_cuda()->tensor_core_products > 0, archs[a] >= 75);
        assert_int_equal(emulated_cuda()->ldmatrix_conflicts, 0);
    }
}

typedef struct {
    Fixture *t;
    const ProductCase *c;
} Attempt;

static void attempt(void *context) {
    const Attempt *a = context;
    a->t->random = 0;
    check_product(a->t, a->c, 16);
}

static void assert_each_barrier_matters(Fixture *t, int arch, const ProductCase *c, int barriers) {
    enum { NONE = 1000 };
    EmulatedCuda *gpu = emulated_cuda();
    become(arch);
    gpu->removed_barrier = NONE;
    attempt(&(Attempt){t, c});
    assert_int_equal(gpu->distinct_barriers, barriers);
    for (gpu->removed_barrier = 1; gpu->removed_barrier <= barriers; gpu->removed_barrier++)
        if (!dies(attempt, &(Attempt){t, c}))
            fail_msg("\"%s\" passes on sm_%d without barrier %d", c->algorithm, arch,
                     gpu->removed_barrier);
}

TEST(a_kernel_without_one_of_its_barriers_fails) {
    assert_each_barrier_matters(t, 80, find_case(OP_CONV, "int8 128x128"), 2);
    assert_each_barrier_matters(t, 75, find_case(OP_CONV, "int8 128x64"), 1);
    assert_each_barrier_matters(t, 80, find_case(OP_CONV, "f32 tiled"), 1);
    assert_each_barrier_matters(t, 80, find_case(OP_MATMUL, "int8"), 2);
    assert_each_barrier_matters(t, 80, find_case(OP_ATTENTION, "int8"), 3);
}

TEST(a_kernel_that_does_not_wait_for_its_copies_fails) {
    Attempt a = {t, find_case(OP_CONV, "int8 64x64")};
    become(80);
    attempt(&a);
    emulated_cuda()->removed_waits = true;
    assert_true(dies(attempt, &a));
}

TEST(our_kernel_steps_in_where_cublas_declines) {
    ProductCase c = *find_case(OP_CONV, "int8 cublas");
    become(80);
    check_product(t, &c, 1);
    assert_int_equal(emulated_cuda()->cublas_products, 1);
    emulated_cuda()->cublas_refuses = true;
    c.algorithm = "int8 128x64";
    check_product(t, &c, 1);
}

/* The grain is so coarse that the channels are as given. */
TEST(cublas_takes_a_deep_plain_product_where_it_has_faster_instructions) {
    ProductCase c = {OP_CONV, "int8 cublas", 600, 1024, 512, 1, 1, 1};
    become(100);
    check_product(t, &c, 1024);
    become(89);
    c.algorithm = "int8 128x128";
    check_product(t, &c, 1024);
}

TEST_MAIN(CASE(earlier_cards_give_the_same_bytes), CASE(a_kernel_without_one_of_its_barriers_fails),
          CASE(a_kernel_that_does_not_wait_for_its_copies_fails),
          CASE(our_kernel_steps_in_where_cublas_declines),
          CASE(cublas_takes_a_deep_plain_product_where_it_has_faster_instructions))
