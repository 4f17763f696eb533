#include "ir/eval.h"
#include "ir/ops/movement.h"
#include "tests/support/test.h"

static Value *vector_input(Fixture *t, Tensor *x) {
    *x = tensor_create(t->arena, ELEM_F32, 1, (int64_t[]){5});
    ((float *)x->data)[1] = ((float *)x->data)[4] = 2;
    return input_like(t, "x", x);
}

TEST(a_count_keeps_its_node_alive) {
    Tensor x, size;
    Value *found = BUILD(t->g, OP_NON_ZERO, &(NonZeroAttrs){"found"}, vector_input(t, &x));
    Node *output = build_output(t->g, "size", build_shape_of(t->g, ELEM_I64, found));
    assert_int_equal(graph_sweep(t->g), 0);
    assert_ok(t, graph_eval(t->arena, t->g, &x, &size, &t->diag));
    assert_int_equal(tensor_get_int(&size, 0), 2);
    node_erase(output);
    assert_int_equal(graph_sweep(t->g), 2);
}

TEST(the_verifier_names_a_value_used_too_early) {
    Tensor x;
    Value *first = BUILD(t->g, OP_RELU, NULL, vector_input(t, &x));
    graph_build_before(t->g, first->def);
    BUILD(t->g, OP_EXP, NULL, first);
    assert_false(graph_verify(t->g, "shuffle"));
    assert_error_has(t, "after shuffle: exp: it reads a value that is not defined before it");
}

TEST(the_verifier_names_a_stale_type) {
    Tensor x;
    BUILD(t->g, OP_RELU, NULL, vector_input(t, &x))->type.dim[0] = dim_of(6);
    assert_false(graph_verify(t->g, "stretch"));
    assert_error_has(t, "typed f32[6], but is f32[5]");
}

TEST(a_copy_has_its_own_edges) {
    Tensor x;
    Value *input = vector_input(t, &x), *y = BUILD(t->g, OP_RELU, NULL, input);
    build_output(t->g, "y", y);
    Graph *copy = graph_copy(t->arena, t->g);
    value_replace_uses(y, input);
    assert_int_equal(graph_sweep(t->g), 1);
    assert_ok(t, graph_verify(copy, "copy"));
    assert_int_equal(copy->outputs.items[0]->in[0]->def->op, OP_RELU);
}

TEST_MAIN(CASE(a_count_keeps_its_node_alive), CASE(the_verifier_names_a_value_used_too_early),
          CASE(the_verifier_names_a_stale_type), CASE(a_copy_has_its_own_edges))
