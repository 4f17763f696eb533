#include "tests/support/rewrites.h"

TEST(dead_nodes_go_and_inputs_stay) {
    Graph *g = check_operators(t, "prune",
                               "%x = input : f32[n, 4]\n"
                               "%label = input : f32[n, 4]\n"
                               "%h = relu %x\n"
                               "%dead = exp %h\n"
                               "%loss = sub %dead, %label\n"
                               "output %h\n",
                               "relu");
    assert_int_equal(g->inputs.count, 2);
}

TEST_MAIN(CASE(dead_nodes_go_and_inputs_stay))
