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

TEST_MAIN(CASE(bias_residual_and_activation), CASE(activation_and_then_residual),
          CASE(the_later_layer_takes_the_other), CASE(what_cannot_fuse_stays),
          CASE(a_residual_passes_a_reshape), CASE(a_monotonic_activation_passes_a_pool),
          CASE(strides_move_up), CASE(a_stride_stays_if_another_reader_needs_all),
          CASE(a_lone_scaling_and_activation_become_a_layer), CASE(a_shift_stays_before_padding))
