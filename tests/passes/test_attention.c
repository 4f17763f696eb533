#include "tests/support/rewrites.h"

#define INPUTS                                                                                     \
    "%q = input : f32[n, s, 8]\n"                                                                  \
    "%k = input : f32[n, l, 8]\n"                                                                  \
    "%v = input : f32[n, l, 12]\n"                                                                 \
    "%m = input : f32[n, 1, 1, l]\n"                                                               \
    "%c = const {value = f32[] [0.7]}\n"                                                           \
    "%zero = const {value = f32[] [0]}\n"
#define HEADS                                                                                      \
    INPUTS "%q4 = reshape %q {shape = [n, s, 2, 4]}\n"                                             \
           "%qh = transpose %q4 {perm = [0, 2, 1, 3]}\n"                                           \
           "%k4 = reshape %k {shape = [n, l, 2, 4]}\n"                                             \
           "%kt = transpose %k4 {perm = [0, 2, 3, 1]}\n"                                           \
           "%v4 = reshape %v {shape = [n, l, 2, 6]}\n"                                             \
           "%vh = transpose %v4 {perm = [0, 2, 1, 3]}\n"
#define SCORES HEADS "%a = matmul %qh, %kt\n"
#define SOFTMAX "%p = softmax %b {axis = 3}\n"
#define JOIN                                                                                       \
    "%o = matmul %p, %vh\n"                                                                        \
    "%t = transpose %o {perm = [0, 2, 1, 3]}\n"                                                    \
    "%y = reshape %t {shape = [n, s, 12]}\n"                                                       \
    "output %y\n"

TEST(scaled_scores_and_an_added_mask) {
    check_pair(t, "simplify",
               SCORES "%d = mul %a, %c\n"
                      "%b = add %d, %m\n" SOFTMAX JOIN,
               INPUTS "%y = attention %q, %k, %v, %m {heads = 2, scale = 0.7}\n"
                      "output %y\n");
}

TEST(a_scale_after_the_mask) {
    check_operators(t, "simplify",
                    SCORES "%d = add %a, %m\n"
                           "%b = div %d, %c\n" SOFTMAX JOIN,
                    "mul attention");
}

TEST(scaled_operands_and_a_guard_against_nan) {
    check_operators(t, "simplify",
                    HEADS "%qs = mul %qh, %c\n"
                          "%ks = mul %kt, %c\n"
                          "%b = matmul %qs, %ks\n"
                          "%r = softmax %b {axis = 3}\n"
                          "%nan = is_nan %r\n"
                          "%p = select %nan, %zero, %r\n" JOIN,
                    "attention");
}

#define FILLED(fill, limit)                                                                        \
    SCORES "%f = const {value = f32[] [" #fill "]}\n%limit = const {value = f32[] [" #limit "]}\n" \
           "%hide = less %m, %limit\n"                                                             \
           "%b = select %hide, %f, %a\n" SOFTMAX JOIN

TEST(a_selected_mask) {
    check_operators(t, "simplify", FILLED(-1e9, 0), "less select attention");
    /* Rows that are wholly masked weigh all keys alike. */
    check_operators(t, "simplify", FILLED(-1e4, 2), "less select attention");
}

TEST(a_mild_fill_is_no_mask) {
    check_operators(t, "simplify", FILLED(-2, 0),
                    "reshape transpose reshape reshape transpose transpose matmul less select "
                    "softmax matmul transpose reshape");
}

TEST(heads_that_share_an_axis_with_the_batch) {
    check_operators(t, "simplify",
                    HEADS "%q3 = reshape %qh {shape = [2*n, s, 4]}\n"
                          "%k3 = reshape %kt {shape = [2*n, 4, l]}\n"
                          "%v3 = reshape %vh {shape = [2*n, l, 6]}\n"
                          "%a = matmul %q3, %k3\n"
                          "%a4 = reshape %a {shape = [n, 2, s, l]}\n"
                          "%b4 = add %a4, %m\n"
                          "%b = reshape %b4 {shape = [2*n, s, l]}\n"
                          "%p = softmax %b {axis = 2}\n"
                          "%o3 = matmul %p, %v3\n"
                          "%o = reshape %o3 {shape = [n, 2, s, 6]}\n"
                          "%t = transpose %o {perm = [0, 2, 1, 3]}\n"
                          "%y = reshape %t {shape = [n, s, 12]}\n"
                          "output %y\n",
                    "attention");
}

TEST(a_single_head) {
    check_operators(t, "simplify",
                    INPUTS "%a = matmul %q, %k {transpose_b = true}\n"
                           "%p = softmax %a {axis = 2}\n"
                           "%y = matmul %p, %v\n"
                           "output %y\n",
                    "attention");
}

TEST(weights_that_are_an_output_stay) {
    check_operators(t, "simplify",
                    INPUTS "%a = matmul %q, %k {transpose_b = true}\n"
                           "%p = softmax %a {axis = 2}\n"
                           "%y = matmul %p, %v\n"
                           "output %y\n"
                           "output %p\n",
                    "matmul softmax matmul");
}

#define PART(name, index)                                                                          \
    "%i" name " = const {value = i64[] [" #index "]}\n%" name " = gather %parts, %i" name "\n"

TEST(one_projection_for_all_three_splits) {
    check_operators(t, FLOAT_PASSES,
                    "%x = input : f32[n, s, 8]\n"
                    "%w = input : f32[8, 48]\n"
                    "%wb = input : f32[48]\n"
                    "%l = matmul %x, %w\n"
                    "%lb = add %l, %wb\n"
                    "%r = reshape %lb {shape = [n, s, 3, 2, 8]}\n"
                    "%parts = transpose %r {perm = [2, 0, 3, 1, 4]}\n" PART("q", 0) PART("k", 1)
                        PART("v", 2) "%a = matmul %q, %k {transpose_b = true}\n"
                                     "%p = softmax %a {axis = 3}\n"
                                     "%o = matmul %p, %v\n"
                                     "%t = transpose %o {perm = [0, 2, 1, 3]}\n"
                                     "%y = reshape %t {shape = [n, s, 16]}\n"
                                     "output %y\n",
                    "linear linear linear attention");
}

TEST(a_scale_before_the_transpose) {
    check_operators(t, "simplify",
                    INPUTS "%ks = mul %k, %c\n"
                           "%kt = transpose %ks {perm = [0, 2, 1]}\n"
                           "%a = matmul %q, %kt\n"
                           "%p = softmax %a {axis = 2}\n"
                           "%y = matmul %p, %v\n"
                           "output %y\n",
                    "attention");
}

TEST_MAIN(CASE(scaled_scores_and_an_added_mask), CASE(a_scale_after_the_mask),
          CASE(scaled_operands_and_a_guard_against_nan), CASE(a_selected_mask),
          CASE(a_mild_fill_is_no_mask), CASE(heads_that_share_an_axis_with_the_batch),
          CASE(a_single_head), CASE(weights_that_are_an_output_stay),
          CASE(one_projection_for_all_three_splits), CASE(a_scale_before_the_transpose))
