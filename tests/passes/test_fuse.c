#include "tests/support/rewrites.h"

#define PARTS                                                                                      \
    "%x = input : f32[n, h, 7, 4]\n"                                                               \
    "%w = input : f32[4, 1, 1, 4]\n"                                                               \
    "%w3 = input : f32[4, 3, 3, 4]\n"                                                              \
    "%wb = input : f32[4]\n"

TEST(bias_residual_and_activation) {
    Graph *g = check_pair(t, "fuse",
                          PARTS "%c = conv %x, %w named \"sums\" from \"conv\"\n"
                                "%late = exp %x\n"
                                "%b = add %c, %wb\n"
                                "%s = add %late, %b\n"
                                "%y = clip %s {beta = 2} named \"block\" from \"clip\"\n"
                                "output %y\n",
                          PARTS "%late = exp %x\n"
                                "%y = conv %x, %w, %wb, %late {act = clip, beta = 2}\n"
                                "output %y\n");
    const Value *y = g->outputs.items[0]->in[0];
    assert_string_equal(y->name, "block");
    assert_int_equal(y->def->sources.count, 2);
    assert_string_equal(y->def->sources.items[0], "conv");
}

TEST(activation_and_then_residual) {
    check_pair(t, "fuse",
               PARTS "%c = conv %x, %w\n"
                     "%a = leaky_relu %c {alpha = 0.1}\n"
                     "%s = add %x, %a\n"
                     "%b = add %s, %wb\n"
                     "%y = relu %b\n"
                     "output %y\n",
               PARTS
               "%s = conv %x, %w, none, %x {act = leaky_relu, alpha = 0.1, residual_last = true}\n"
               "%b = add %s, %wb\n"
               "%y = relu %b\n"
               "output %y\n");
}

TEST(the_later_layer_takes_the_other) {
    check_pair(t, "fuse",
               PARTS "%a = conv %x, %w3 {pad_before = [2, 2]}\n"
                     "%b = conv %x, %w\n"
                     "%y = add %b, %a\n"
                     "output %y\n",
               PARTS "%a = conv %x, %w3 {pad_before = [2, 2]}\n"
                     "%y = conv %x, %w, none, %a\n"
                     "output %y\n");
}

TEST(what_cannot_fuse_stays) {
    check_operators(t, "fuse",
                    PARTS "%m = reduce_mean %x {axes = [1]}\n"
                          "%c = conv %x, %w\n"
                          "%y = add %c, %m\n"
                          "output %y\n",
                    "reduce_mean conv add");
    check_operators(t, "fuse",
                    PARTS "%c = conv %x, %w\n"
                          "%y = relu %c\n"
                          "output %y\n"
                          "output %c\n",
                    "conv relu");
    check_operators(t, "fuse",
                    PARTS "%c = conv %x, %w\n"
                          "%y = add %c, %c\n"
                          "output %y\n",
                    "conv add");
}

TEST(a_residual_passes_a_reshape) {
    check_operators(t, "fuse",
                    "%x = input : f32[n, 3, 4]\n"
                    "%w = input : f32[4, 4]\n"
                    "%r = reshape %x {shape = [3*n, 4]}\n"
                    "%l = linear %r, %w\n"
                    "%b = reshape %l {shape = [n, 3, 4]}\n"
                    "%y = add %b, %x\n"
                    "output %y\n",
                    "reshape reshape linear reshape");
}

#define POOLED                                                                                     \
    PARTS "%c = conv %x, %w\n"                                                                     \
          "%p = max_pool %c {kernel = [2, 2]}\n"

TEST(a_monotonic_activation_passes_a_pool) {
    check_operators(t, "fuse",
                    POOLED "%y = relu %p\n"
                           "output %y\n",
                    "conv max_pool");
    check_operators(t, "fuse",
                    POOLED "%y = leaky_relu %p {alpha = -1}\n"
                           "output %y\n",
                    "conv max_pool leaky_relu");
    check_operators(t, "fuse",
                    POOLED "%y = gelu %p\n"
                           "output %y\n",
                    "conv max_pool gelu");
}

TEST(strides_move_up) {
    check_pair(t, "fuse",
               PARTS "%a = conv %x, %w3 {pad_before = [1, 1], pad_after = [1, 1]}\n"
                     "%b = conv %a, %w, none, %x\n"
                     "%y = conv %b, %w {strides = [2, 2]}\n"
                     "%z = conv %b, %w, %wb {strides = [2, 2]}\n"
                     "output %y\n"
                     "output %z\n",
               PARTS
               "%a = conv %x, %w3 {strides = [2, 2], pad_before = [1, 1], pad_after = [1, 1]}\n"
               "%r = slice %x {starts = [0, 0, 0, 0], sizes = [n, div(h + 1, 2), 4, 4], steps = "
               "[1, 2, 2, 1]}\n"
               "%b = conv %a, %w, none, %r\n"
               "%y = conv %b, %w\n"
               "%z = conv %b, %w, %wb\n"
               "output %y\n"
               "output %z\n");
}

TEST(a_stride_stays_if_another_reader_needs_all) {
    const char *text = PARTS "%b = conv %x, %w\n"
                             "%y = conv %b, %w {strides = [2, 2]}\n"
                             "%z = conv %b, %w3 {strides = [2, 2]}\n"
                             "output %y\n"
                             "output %z\n";
    check_pair(t, "fuse", text, text);
}

TEST(a_lone_scaling_and_activation_become_a_layer) {
    check_operators(t, "fuse",
                    "%x = input : f32[n, 2, 2, 16]\n"
                    "%ws = input : f32[16]\n"
                    "%wb = input : f32[16]\n"
                    "%m = mul %x, %ws\n"
                    "%a = add %m, %wb\n"
                    "%y = relu %a\n"
                    "output %y\n",
                    "conv");
}

TEST(a_shift_stays_before_padding) {
    check_operators(t, "fuse",
                    PARTS "%k = const {value = f32[] [3]}\n"
                          "%m = mul %x, %k\n"
                          "%a = add %m, %k\n"
                          "%y = conv %a, %w3 {pad_before = [1, 1]}\n"
                          "output %y\n",
                    "add conv");
}

#define ENCODER                                                                                    \
    "%x = input : f32[n, s, 4]\n"                                                                  \
    "%m = input : f32[n, 1, s, s]\n"                                                               \
    "%w = input : f32[4, 4]\n"                                                                     \
    "%wp = input : f32[4]\n"

TEST(only_the_token_that_is_read_is_computed) {
    check_pair(
        t, "fuse",
        ENCODER "%q = linear %x, %w\n"
                "%a = attention %q, %x, %x, %m {heads = 2, scale = 1}\n"
                "%l = layer_norm %a, %wp {epsilon = 1}\n"
                "%f = linear %l, %w\n"
                "%r = add %f, %l\n"
                "%i = const {value = i64[] [-1]}\n"
                "%y = gather %r, %i {axis = 1}\n"
                "output %y\n",
        ENCODER
        "%t = slice %x {starts = [0, s - 1, 0], sizes = [n, 1, 4], steps = [1, 1, 1]}\n"
        "%q = linear %t, %w\n"
        "%u = slice %m {starts = [0, 0, s - 1, 0], sizes = [n, 1, 1, s], steps = [1, 1, 1, 1]}\n"
        "%a = attention %q, %x, %x, %u {heads = 2, scale = 1}\n"
        "%l = layer_norm %a, %wp {epsilon = 1}\n"
        "%f = linear %l, %w, none, %l\n"
        "%y = reshape %f {shape = [n, 4]}\n"
        "output %y\n");
}

TEST(different_rows_are_picked_afterwards) {
    check_operators(t, "fuse",
                    ENCODER "%l = linear %x, %w\n"
                            "%i = const {value = i64[] [0]}\n"
                            "%j = const {value = i64[] [1]}\n"
                            "%y = gather %l, %i {axis = 1}\n"
                            "%z = gather %l, %j {axis = 1}\n"
                            "output %y\n"
                            "output %z\n",
                    "linear gather gather");
}

TEST(a_flattened_projection_splits) {
    check_operators(t, "fuse",
                    "%x = input : f32[6, 4]\n"
                    "%w = input : f32[32, 4]\n"
                    "%l = linear %x, %w\n"
                    "%r = reshape %l {shape = [2, 3, 32]}\n"
                    "%y = slice %r {starts = [0, 0, 0], sizes = [2, 3, 16], steps = [1, 1, 1]}\n"
                    "%z = slice %r {starts = [0, 0, 16], sizes = [2, 3, 16], steps = [1, 1, 1]}\n"
                    "output %y\n"
                    "output %z\n",
                    "linear reshape linear reshape");
}

TEST_MAIN(CASE(bias_residual_and_activation), CASE(activation_and_then_residual),
          CASE(the_later_layer_takes_the_other), CASE(what_cannot_fuse_stays),
          CASE(a_residual_passes_a_reshape), CASE(a_monotonic_activation_passes_a_pool),
          CASE(strides_move_up), CASE(a_stride_stays_if_another_reader_needs_all),
          CASE(a_lone_scaling_and_activation_become_a_layer), CASE(a_shift_stays_before_padding),
          CASE(only_the_token_that_is_read_is_computed), CASE(different_rows_are_picked_afterwards),
          CASE(a_flattened_projection_splits))
