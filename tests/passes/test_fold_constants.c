#include "tests/support/rewrites.h"

TEST(computes_constants) {
    check_pair(t, "fold-constants",
               "%x = input : f32[2]\n"
               "%a = const {value = f32[2] [4, 9]}\n"
               "%b = sqrt %a\n"
               "%y = add %x, %b\n"
               "output %y\n",
               "%x = input : f32[2]\n"
               "%b = const {value = f32[2] [2, 3]}\n"
               "%y = add %x, %b\n"
               "output %y\n");
}

TEST(shape_arithmetic_becomes_dims) {
    check_pair(t, "fold-constants",
               "%x = input : f32[n, 4]\n"
               "%s = dims {elem = i64, shape = [2], values = [n, 4]}\n"
               "%k = const {value = i64[] [3]}\n"
               "%y = mul %s, %k\n"
               "output %y\n",
               "%y = dims {elem = i64, shape = [2], values = [3*n, 12]}\n"
               "output %y\n");
}

TEST(a_broadcast_constant_stays_small) {
    check_pair(t, "fold-constants",
               "%x = input : f32[64, 4]\n"
               "%w = input : f32[1, 4]\n"
               "%e = expand %w {shape = [64, 4]}\n"
               "%n = exp %e\n"
               "%y = mul %x, %n\n"
               "output %y\n",
               "%x = input : f32[64, 4]\n"
               "%w = input : f32[1, 4]\n"
               "%y = mul %x, %w\n"
               "output %y\n");
}

TEST(an_expand_that_shapes_the_result_stays) {
    check_operators(t, "fold-constants",
                    "%x = input : f32[n, 1]\n"
                    "%w = input : f32[1, 1]\n"
                    "%e = expand %w {shape = [n, 4]}\n"
                    "%y = mul %x, %e\n"
                    "output %y\n",
                    "mul expand");
}

TEST_MAIN(CASE(computes_constants), CASE(shape_arithmetic_becomes_dims),
          CASE(a_broadcast_constant_stays_small), CASE(an_expand_that_shapes_the_result_stays))
