#include "tests/support/rewrites.h"

static const char trainer[] = "%x = input : f32[n, 4]\n"
                              "%label = input : f32[n, 4]\n"
                              "%sized = input : f32[m]\n"
                              "%h = relu %x : f32[n, 4] named \"hidden\"\n"
                              "%dead = exp %h\n"
                              "%loss = sub %h, %label\n"
                              "%m = dims {elem = i64, values = [m]}\n"
                              "output %loss\n"
                              "output %m\n";

static Graph *cut(Fixture *t, const char *name) {
    Graph *g = parse_with_weights(t, trainer);
    run_passes(t, g, "prune", &(PassOptions){.outputs = {&name, 1}});
    assert_int_equal(g->outputs.count, 1);
    assert_string_equal(port_name(g->outputs.items[0]), name);
    assert_int_equal(g->inputs.count, 1);
    return g;
}

TEST(drops_dead_nodes) {
    check_operators(t, "prune", trainer, "relu sub dims");
}

TEST(cuts_at_an_inner_value) {
    assert_string_equal(operator_list(t, cut(t, "hidden")), "relu");
}

TEST(keeps_an_input_for_its_symbol) {
    assert_string_equal(port_name(cut(t, "m")->inputs.items[0]), "sized");
}

TEST(refuses_an_unknown_name) {
    Graph *g = parse_with_weights(t, trainer);
    assert_false(pass_prune(g, &(PassOptions){.outputs = {(const char *[]){"nope"}, 1}}));
    assert_error_has(t, "'nope'");
    assert_int_equal(g->outputs.count, 2);
}

TEST_MAIN(CASE(drops_dead_nodes), CASE(cuts_at_an_inner_value), CASE(keeps_an_input_for_its_symbol),
          CASE(refuses_an_unknown_name))
