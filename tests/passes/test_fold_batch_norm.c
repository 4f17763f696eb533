#include "tests/support/rewrites.h"

#define PARTS                                                                                      \
    "%x = input : f32[n, 3, 3, 2]\n"                                                               \
    "%w = input : f32[2, 3, 3, 2]\n"                                                               \
    "%ws = input : f32[2]\n"                                                                       \
    "%wb = input : f32[2]\n"                                                                       \
    "%wm = input : f32[2]\n"                                                                       \
    "%v = const {value = f32[2] [0.5, 2]}\n"
#define NORM(x, attrs)                                                                             \
    "%y = batch_norm %" x ", %ws, %wb, %wm, %v {epsilon = 0.001" attrs "} from \"bn\"\n"

TEST(works_out_the_weight_and_the_bias) {
    check_pair(t, "fold-batch-norm",
               "%x = input : f32[n, 1]\n"
               "%k = const {value = f32[2, 1] [1, 3]}\n"
               "%l = linear %x, %k\n"
               "%a = const {value = f32[2] [4, 16]}\n"
               "%y = batch_norm %l, %a, %a, %a, %a\n"
               "output %y\n",
               "%x = input : f32[n, 1]\n"
               "%k = const {value = f32[2, 1] [2, 12]}\n"
               "%b = const {value = f32[2] [-4, -48]}\n"
               "%y = linear %x, %k, %b\n"
               "output %y\n");
}

TEST(folds_through_an_importers_transposes) {
    Graph *g =
        check_operators(t, "fold-batch-norm",
                        PARTS "%k = transpose %w {perm = [0, 2, 1, 3]}\n"
                              "%c = conv %x, %k from \"conv\"\n"
                              "%t = transpose %c {perm = [0, 3, 1, 2]}\n"
                              "%u = transpose %t {perm = [0, 2, 3, 1]}\n" NORM("u", "") "output %y",
                        "conv");
    const Strings *sources = &g->outputs.items[0]->in[0]->def->sources;
    assert_int_equal(sources->count, 2);
    assert_string_equal(sources->items[0], "conv");
    assert_string_equal(sources->items[1], "bn");
}

TEST(a_shared_weight_is_copied) {
    check_operators(t, "fold-batch-norm",
                    PARTS "%c = conv %x, %w\n"
                          "%d = conv %x, %w\n" NORM("c", "") "output %y\n"
                                                             "output %d\n",
                    "conv conv");
}

TEST(folds_arithmetic) {
    check_operators(t, "fold-batch-norm",
                    PARTS "%c = conv %x, %w, %wb\n"
                          "%m = mul %ws, %c\n"
                          "%s = sub %wm, %m\n"
                          "%d = div %s, %v\n"
                          "%y = add %d, %wb\n"
                          "output %y\n",
                    "conv");
}

TEST(a_division_by_the_result_stays) {
    check_operators(t, "fold-batch-norm",
                    PARTS "%c = conv %x, %w\n"
                          "%y = div %v, %c\n"
                          "output %y\n",
                    "conv div");
}

TEST(folds_into_an_unpadded_reader) {
    check_operators(t, "fold-batch-norm",
                    PARTS NORM("x", "") "%wg = input : f32[4, 2, 2, 1]\n"
                                        "%c = conv %y, %wg {groups = 2}\n"
                                        "output %c\n",
                    "conv");
}

TEST(stays_before_padding) {
    check_operators(t, "fold-batch-norm",
                    PARTS NORM("x", "") "%c = conv %y, %w {pad_after = [0, 1]}\n"
                                        "output %c\n",
                    "mul add conv");
}

TEST(stays_when_the_layer_has_another_reader) {
    check_operators(t, "fold-batch-norm",
                    PARTS "%c = conv %x, %w\n" NORM("c", "") "output %y\n"
                                                             "output %c\n",
                    "conv mul add");
}

TEST(batch_statistics_stay_unless_overridden) {
    Graph *g = check_operators(
        t, "fold-batch-norm",
        PARTS "%c = conv %x, %w\n" NORM("c", ", batch_statistics = true") "output %y",
        "conv batch_norm");
    assert_int_equal(t->diag.warnings, 1);
    run_passes(t, g, "fold-batch-norm", &(PassOptions){.use_global_stats = true});
    assert_string_equal(operator_list(t, g), "conv");
    assert_int_equal(t->diag.warnings, 1);
}

TEST_MAIN(CASE(works_out_the_weight_and_the_bias), CASE(folds_through_an_importers_transposes),
          CASE(a_shared_weight_is_copied), CASE(folds_arithmetic),
          CASE(a_division_by_the_result_stays), CASE(folds_into_an_unpadded_reader),
          CASE(stays_before_padding), CASE(stays_when_the_layer_has_another_reader),
          CASE(batch_statistics_stay_unless_overridden))
