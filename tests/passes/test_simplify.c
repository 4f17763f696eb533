#include "tests/support/rewrites.h"

#define K(name, value) "%" name " = const {value = f32[] [" #value "]}\n"

static void check_function(Fixture *t, const char *body, const char *operators) {
    check_operators(t, "simplify",
                    arena_printf(t->arena, "%%x = input : f32[n, 5, 5, 8]\n%s%soutput %%y",
                                 K("zero", 0) K("half", 0.5) K("one", 1) K("two", 2) K("three", 3)
                                     K("six", 6),
                                 body),
                    operators);
}

TEST(identities) {
    check_function(
        t,
        "%a = mul %one, %x\n"
        "%b = add %a, %zero\n"
        "%c = concat %b {axis = 1}\n"
        "%d = reshape %c {shape = [n, 200]}\n"
        "%e = reshape %d {shape = [n, 5, 5, 8]}\n"
        "%y = slice %e {starts = [0, 0, 0, 0], sizes = [n, 5, 5, 8], steps = [1, 1, 1, 1]}\n",
        "");
}

TEST(a_reversal_is_no_identity) {
    check_function(
        t, "%y = slice %x {starts = [0, 0, 0, 7], sizes = [n, 5, 5, 8], steps = [1, 1, 1, -1]}\n",
        "slice");
}

TEST(equal_nodes_merge) {
    check_function(t,
                   "%e = exp %x\n"
                   "%f = exp %x\n"
                   "%a = add %x, %e\n"
                   "%b = add %f, %x\n"
                   "%y = mul %a, %b\n",
                   "exp add mul");
}

TEST(clips) {
    check_function(t,
                   "%a = max %x, %zero\n"
                   "%y = min %half, %a\n",
                   "clip");
    check_function(t,
                   "%a = mul %x, %half\n"
                   "%y = max %a, %x\n",
                   "leaky_relu");
    check_function(t,
                   "%a = mul %x, %two\n"
                   "%y = max %a, %x\n",
                   "mul max");
}

TEST(prelu_as_tensorflow_spells_it) {
    check_function(t,
                   "%w = input : f32[8]\n"
                   "%r = relu %x\n"
                   "%a = abs %x\n"
                   "%d = sub %x, %a\n"
                   "%m = mul %w, %d\n"
                   "%h = mul %m, %half\n"
                   "%y = add %r, %h\n",
                   "prelu");
    check_function(t,
                   "%w = input : f32[8]\n"
                   "%r = relu %x\n"
                   "%a = neg %x\n"
                   "%d = relu %a\n"
                   "%m = mul %w, %d\n"
                   "%y = add %r, %m\n",
                   "prelu");
}

#define RAMP                                                                                       \
    "%a = add %x, %three\n"                                                                        \
    "%c = clip %a {beta = 6}\n"

TEST(hard_activations) {
    check_function(t, RAMP "%y = div %c, %six\n", "hard_sigmoid");
    check_function(t,
                   RAMP "%m = mul %x, %c\n"
                        "%y = div %m, %six\n",
                   "hard_swish");
    check_function(t,
                   RAMP "%m = div %c, %six\n"
                        "%y = mul %m, %x\n",
                   "hard_swish");
    check_function(t,
                   RAMP "%m = mul %x, %c\n"
                        "%y = div %m, %two\n",
                   "hard_swish mul");
}

TEST(swish_and_mish) {
    check_function(t,
                   "%s = sigmoid %x\n"
                   "%y = mul %s, %x\n",
                   "swish");
    check_function(t,
                   "%a = mul %x, %two\n"
                   "%s = sigmoid %a\n"
                   "%y = mul %s, %x\n",
                   "mul swish mul");
    check_function(t,
                   "%a = add %x, %two\n"
                   "%s = sigmoid %a\n"
                   "%y = mul %s, %x\n",
                   "add sigmoid mul");
    check_function(t,
                   "%e = exp %x\n"
                   "%p = add %e, %one\n"
                   "%l = log %p\n"
                   "%s = tanh %l\n"
                   "%y = mul %x, %s\n",
                   "mish");
}

#define ERF(root)                                                                                  \
    K("r", root)                                                                                   \
    "%d = div %x, %r\n"                                                                            \
    "%e = erf %d\n"                                                                                \
    "%p = add %e, %one\n"

TEST(gelu) {
    check_function(t,
                   ERF(1.4142135) "%m = mul %x, %p\n"
                                  "%y = mul %m, %half\n",
                   "gelu");
    check_function(t,
                   ERF(1.4142135) "%m = mul %half, %x\n"
                                  "%y = mul %m, %p\n",
                   "gelu");
    check_function(t,
                   ERF(1.4142135) "%m = mul %half, %p\n"
                                  "%y = mul %x, %m\n",
                   "gelu");
    check_function(t,
                   ERF(1.414) "%m = mul %half, %p\n"
                              "%y = mul %x, %m\n",
                   "div erf add mul mul");
    check_function(t,
                   K("k", 0.044715) K("r", 0.7978846) "%c = pow %x, %three\n"
                                                      "%a = mul %c, %k\n"
                                                      "%b = add %x, %a\n"
                                                      "%d = mul %b, %r\n"
                                                      "%e = tanh %d\n"
                                                      "%p = add %one, %e\n"
                                                      "%m = mul %x, %half\n"
                                                      "%y = mul %m, %p\n",
                   "gelu_tanh");
}

#define MOMENTS(axis)                                                                              \
    K("eps", 1e-5)                                                                                 \
    "%wg = input : f32[8]\n"                                                                       \
    "%wb = input : f32[8]\n"                                                                       \
    "%m = reduce_mean %x {axes = [" #axis "]}\n"                                                   \
    "%d = sub %x, %m\n"                                                                            \
    "%q = pow %d, %two\n"                                                                          \
    "%v = reduce_mean %q {axes = [" #axis "]}\n"                                                   \
    "%e = add %v, %eps\n"                                                                          \
    "%s = sqrt %e\n"

TEST(layer_norm) {
    check_function(t,
                   MOMENTS(3) "%n = div %d, %s\n"
                              "%g = mul %n, %wg\n"
                              "%y = add %g, %wb\n",
                   "layer_norm");
    check_function(t,
                   MOMENTS(3) "%i = div %one, %s\n"
                              "%k = mul %i, %wg\n"
                              "%a = mul %x, %k\n"
                              "%b = mul %m, %k\n"
                              "%c = sub %wb, %b\n"
                              "%y = add %a, %c\n",
                   "layer_norm");
    check_function(t, MOMENTS(2) "%y = div %d, %s\n",
                   "reduce_mean sub mul reduce_mean add sqrt div");
}

#define PAD(x, fill) "%p = pad %" x ", %" fill " {before = [0, 1, 0, 0], after = [0, 1, 2, 0]}\n"

TEST(padding) {
    check_function(t,
                   PAD("x", "zero") "%w = input : f32[2, 3, 3, 8]\n"
                                    "%y = conv %p, %w {pad_before = [1, 1]}\n",
                   "conv");
    check_function(t,
                   PAD("x", "one") "%w = input : f32[2, 3, 3, 8]\n"
                                   "%y = conv %p, %w\n",
                   "pad conv");
    check_function(t, PAD("x", "zero") "%y = avg_pool %p {kernel = [3, 3]}\n", "avg_pool");
    check_function(t, PAD("x", "zero") "%y = avg_pool %p {kernel = [3, 3], pad_before = [1, 1]}\n",
                   "pad avg_pool");
    check_function(t, PAD("x", "zero") "%y = max_pool %p {kernel = [3, 3]}\n", "pad max_pool");
    check_function(t, "%r = relu %x\n" PAD("r", "zero") "%y = max_pool %p {kernel = [3, 3]}\n",
                   "relu max_pool");
    check_function(t, "%r = relu %x\n" PAD("r", "zero") "%y = max_pool %p {kernel = [2, 2]}\n",
                   "relu pad max_pool");
}

TEST(global_pools) {
    check_function(t, "%y = avg_pool %x {kernel = [5, 5]}\n", "reduce_mean");
    check_function(t, "%y = adaptive_max_pool %x {size = [1, 1]}\n", "reduce_max");
    check_function(t, "%y = avg_pool %x {kernel = [4, 4], strides = [4, 4]}\n", "avg_pool");
}

TEST(products) {
    check_pair(t, "simplify",
               "%x = input : f32[n, 2]\n"
               "%k = const {value = f32[2, 3] [1, 2, 3, 4, 5, 6]}\n"
               "%y = matmul %x, %k\n"
               "output %y\n",
               "%x = input : f32[n, 2]\n"
               "%k = const {value = f32[3, 2] [1, 4, 2, 5, 3, 6]}\n"
               "%y = linear %x, %k\n"
               "output %y\n");
    check_function(t,
                   "%t = transpose %x {perm = [0, 1, 3, 2]}\n"
                   "%y = matmul %x, %t\n",
                   "matmul");
}

TEST(the_users_rules_apply) {
    const RuleSet *rules =
        rules_parse(t->arena, "mine", "rule r: (exp (log x)) => (abs x)", &t->diag);
    Graph *g = parse_with_weights(t, "%x = input : f32[2]\n"
                                     "%l = log %x\n"
                                     "%y = exp %l\n"
                                     "output %y\n");
    run_passes(t, g, "simplify", &(PassOptions){.rules = {&rules, 1}});
    assert_string_equal(operator_list(t, g), "abs");
}

TEST(pools_of_one_cell) {
    check_function(t, "%y = avg_pool %x {kernel = [1, 1]}\n", "");
    check_function(t, "%y = max_pool %x {kernel = [1, 1], strides = [2, 2]}\n", "max_pool");
}

TEST(slices_merge) {
    check_function(
        t,
        "%a = slice %x {starts = [0, 1, 0, 1], sizes = [n, 2, 5, 4], steps = [1, 2, 1, 2]}\n"
        "%y = slice %a {starts = [0, 1, 2, 1], sizes = [n, 1, 3, 2], steps = [1, 1, 1, 2]}\n",
        "slice");
}

TEST_MAIN(CASE(identities), CASE(a_reversal_is_no_identity), CASE(equal_nodes_merge), CASE(clips),
          CASE(prelu_as_tensorflow_spells_it), CASE(hard_activations), CASE(swish_and_mish),
          CASE(gelu), CASE(layer_norm), CASE(padding), CASE(global_pools), CASE(products),
          CASE(the_users_rules_apply), CASE(pools_of_one_cell), CASE(slices_merge))
