/* Each algorithm of the product kernels against the CPU. It also runs on a real GPU. */
#include "tests/cuda/products.h"

/* The grain decides how wide the copies and stores can be. */
TEST(each_algorithm_gives_the_bytes_of_the_cpu) {
    static const int grains[] = {16, 8, 4, 1};
    for (int i = 0; i < product_case_count; i++)
        for (int g = 0; g < COUNT(grains); g++)
            check_product(t, &product_cases[i], grains[g]);
}

TEST_MAIN(CASE(each_algorithm_gives_the_bytes_of_the_cpu))
