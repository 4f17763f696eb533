#include "tests/support/rewrites.h"

#define IMAGE                                                                                      \
    "%x = input : f32[n, 4, h, v]\n%w = input : f32[4, 1, 1, 4]\n%w2 = input : f32[4, 1, 1, 4]\n"
/* A convolution as importers give it. */
#define CONV(y, x, w)                                                                              \
    "%" y "i = transpose %" x " {perm = [0, 2, 3, 1]}\n%" y "c = conv %" y "i, %" w "\n%" y        \
    " = transpose %" y "c {perm = [0, 3, 1, 2]}\n"

TEST(residual_block) {
    check_pair(t, "layout",
               IMAGE CONV("a", "x", "w") "%r = relu %a\n" CONV("b", "r", "w2") "%y = add %b, %r\n"
                                                                               "output %y\n",
               IMAGE "%i = transpose %x {perm = [0, 2, 3, 1]}\n"
                     "%a = conv %i, %w\n"
                     "%r = relu %a\n"
                     "%b = conv %r, %w2\n"
                     "%s = add %b, %r\n"
                     "%y = transpose %s {perm = [0, 3, 1, 2]}\n"
                     "output %y\n");
}

TEST(squeeze_and_excite) {
    check_operators(t, "layout",
                    IMAGE CONV("a", "x", "w") "%p = reduce_mean %a {axes = [2, 3]}\n" CONV(
                        "b", "p", "w2") "%g = sigmoid %b\n"
                                        "%y = mul %a, %g\n"
                                        "output %y\n",
                    "transpose conv reduce_mean conv sigmoid mul transpose");
}

TEST(attributes_and_constants_follow) {
    check_operators(
        t, "layout",
        IMAGE CONV("a", "x",
                   "w") "%w3 = input : f32[8, 1, 1]\n"
                        "%w4 = input : f32[2, 1, 1, 8]\n"
                        "%p = pad %a {before = [0, 0, 1, 0], after = [0, 0, h - 1, 2*v]}\n"
                        "%u = resize %a {shape = [n, 4, 2*h, 3*v]}\n"
                        "%k = concat %p, %u {axis = 1}\n"
                        "%s = prelu %k, %w3\n" CONV("y", "s", "w4") "output %y",
        "transpose conv pad resize concat prelu conv transpose");
}

TEST(one_transpose_serves_many_readers) {
    check_operators(t, "layout",
                    IMAGE CONV("a", "x", "w") "%e = exp %a\n"
                                              "%s = sin %a\n"
                                              "output %e\n"
                                              "output %s\n",
                    "transpose conv transpose exp sin");
}

TEST(moving_extents_of_one_is_a_reshape) {
    check_operators(t, "layout",
                    "%x = input : f32[n, 1, 3, 5]\n"
                    "%y = transpose %x {perm = [0, 2, 3, 1]}\n"
                    "output %y\n",
                    "reshape");
}

TEST(patches_need_no_transpose) {
    check_operators(t, "layout",
                    IMAGE CONV("a", "x", "w") "%f = reshape %a {shape = [n, 4, h*v]}\n"
                                              "%y = transpose %f {perm = [0, 2, 1]}\n"
                                              "output %y\n",
                    "transpose conv reshape");
}

TEST(flattening_permutes_the_weight) {
    check_operators(t, "layout",
                    "%x = input : f32[n, 2, 3, 4]\n"
                    "%w = input : f32[5, 24]\n"
                    "%t = transpose %x {perm = [0, 3, 1, 2]}\n"
                    "%f = reshape %t {shape = [n, 24]}\n"
                    "%y = linear %f, %w\n"
                    "output %y\n",
                    "reshape linear");
}

#define SHUFFLED                                                                                   \
    IMAGE CONV("a", "x", "w") CONV("b", "x", "w2") "%k = concat %a, %b {axis = 1}\n"               \
                                                   "%g = reshape %k {shape = [n, 2, 4, h, v]}\n"   \
                                                   "%t = transpose %g {perm = [0, 2, 1, 3, 4]}\n"  \
                                                   "%s = reshape %t {shape = [n, 8, h, v]}\n"

TEST(a_shuffle_goes_into_the_next_weight) {
    check_operators(t, "layout",
                    SHUFFLED "%w3 = input : f32[2, 1, 1, 8]\n" CONV("y", "s", "w3") "output %y",
                    "transpose conv conv concat conv transpose");
}

TEST(a_shuffle_and_a_split_are_one_gather) {
    check_operators(
        t, "layout",
        SHUFFLED
        "%l = slice %s {starts = [0, 4, 0, 0], sizes = [n, 4, h, v], steps = [1, 1, 1, 1]}\n" CONV(
            "y", "l", "w") "output %y",
        "transpose conv conv concat gather conv transpose");
}

TEST(odd_channels_come_from_the_layer) {
    check_operators(t, "layout",
                    IMAGE CONV("a", "x", "w") "%g = reshape %a {shape = [2*n, 2, h*v]}\n"
                                              "%t = transpose %g {perm = [1, 0, 2]}\n"
                                              "%s = reshape %t {shape = [2, n, 2, h, v]}\n"
                                              "%one = const {value = i64[] [1]}\n"
                                              "%y = gather %s, %one\n"
                                              "output %y\n",
                    "transpose conv transpose");
}

TEST(an_epilogue_passes_depth_to_space) {
    check_operators(t, "layout",
                    IMAGE "%w3 = input : f32[16, 1, 1, 4]\n"
                          "%w4 = input : f32[4, 1, 1]\n" CONV(
                              "a", "x", "w3") "%g = reshape %a {shape = [n, 4, 2, 2, h, v]}\n"
                                              "%t = transpose %g {perm = [0, 1, 4, 2, 5, 3]}\n"
                                              "%s = reshape %t {shape = [n, 4, 2*h, 2*v]}\n"
                                              "%b = add %s, %w4\n"
                                              "%r = relu %b\n" CONV("y", "r", "w") "output %y",
                    "transpose conv add relu reshape transpose reshape conv transpose");
}

TEST(a_name_stays_with_its_layout) {
    Graph *g =
        check_operators(t, "layout",
                        IMAGE CONV("a", "x", "w") "%y = relu %a named \"features\" from \"act\"\n"
                                                  "output %y\n",
                        "transpose conv relu transpose");
    const Value *y = g->outputs.items[0]->in[0], *relu = y->def->in[0];
    assert_string_equal(y->name, "features");
    assert_null(relu->name);
    assert_string_equal(relu->def->sources.items[0], "act");
}

TEST(an_epilogue_passes_the_crop_of_a_transposed_convolution) {
    check_operators(
        t, "layout fuse",
        "%x = input : f32[n, h, 3, 2]\n"
        "%w = input : f32[8, 1, 1, 2]\n"
        "%wb = input : f32[2]\n"
        "%c = conv %x, %w\n"
        "%g = reshape %c {shape = [n, h, 3, 2, 2, 2]}\n"
        "%t = transpose %g {perm = [0, 1, 3, 2, 4, 5]}\n"
        "%s = reshape %t {shape = [n, 2*h, 6, 2]}\n"
        "%u = slice %s {starts = [0, 1, 0, 0], sizes = [n, 2*h - 2, 6, 2], steps = [1, 1, 1, 1]}\n"
        "%v = slice %u {starts = [0, 0, 1, 0], sizes = [n, 2*h - 2, 4, 2], steps = [1, 1, 1, 1]}\n"
        "%b = mul %v, %wb\n"
        "%y = relu %b\n"
        "output %y\n",
        "conv reshape transpose reshape slice");
}

TEST_MAIN(CASE(residual_block), CASE(squeeze_and_excite), CASE(attributes_and_constants_follow),
          CASE(one_transpose_serves_many_readers), CASE(moving_extents_of_one_is_a_reshape),
          CASE(patches_need_no_transpose), CASE(flattening_permutes_the_weight),
          CASE(a_shuffle_goes_into_the_next_weight), CASE(a_shuffle_and_a_split_are_one_gather),
          CASE(odd_channels_come_from_the_layer), CASE(an_epilogue_passes_depth_to_space),
          CASE(a_name_stays_with_its_layout),
          CASE(an_epilogue_passes_the_crop_of_a_transposed_convolution))
