/* The parts of the driver that ONNX does not use, on a format of a few rows. */
#include "compiler/import/driver.h"
#include "compiler/import/lower.h"
#include "ir/eval.h"
#include "tests/support/test.h"

#include <string.h>

static void subtract(Importer *im) {
    import_slot_result(im, "Out",
                       lower_binary(im, OP_SUB, import_slot(im, "X"), import_slot(im, "Y")));
}

static void negate(Importer *im) {
    import_result(im, 0, lower_unary(im, OP_NEG, import_input(im, 0)));
}

static void switch_to_second(Importer *im) {
    import_dead_result(im, 0);
    import_result(im, 1, import_input(im, 0));
}

static void merge(Importer *im) {
    import_result(im, 0, import_optional(im, 0) ? import_input(im, 0) : import_input(im, 1));
}

static void project(Importer *im) {
    import_result(im, 0, lower_matmul(im, import_input(im, 0), import_input(im, 1), false, false));
}

static const ImportRow rows[] = {{"sub", subtract},
                                 {"neg", negate},
                                 {"switch", switch_to_second},
                                 {"merge", merge, .merges = true},
                                 {"project", project},
                                 {0}};
static const Format format = {.name = "test", .tables = (const ImportRow *const[]){rows, NULL}};

/* As in "X=a Y=b": names with optional slots. "^c" is a control. */
static void add_node(Fixture *t, Source *source, const char *op, const char *inputs,
                     const char *outputs) {
    SourceNode node = {"", op};
    for (int side = 0; side < 2; side++)
        for (char *rest = arena_strdup(t->arena, side ? outputs : inputs); rest;) {
            char *name = strsep(&rest, " ");
            const char *slot = strchr(name, '=') ? strsep(&name, "=") : NULL;
            if (side)
                LIST_PUSH(t->arena, &node.outputs, (SourceEdge){name, slot});
            else if (*name == '^')
                LIST_PUSH(t->arena, &node.controls, name + 1);
            else
                LIST_PUSH(t->arena, &node.inputs, (SourceEdge){name, slot});
        }
    LIST_PUSH(t->arena, &source->nodes, node);
}

static Source from_x_to_y(Fixture *t) {
    Source source = {0};
    LIST_PUSH(t->arena, &source.tensors, (SourceTensor){"x", {ELEM_F32, 1, {dim_of(1)}}});
    LIST_PUSH(t->arena, &source.inputs, "x");
    LIST_PUSH(t->arena, &source.outputs, "y");
    return source;
}

static Graph *translated(Fixture *t, const Source *source) {
    return translate_source(t->arena, &format, source, &(ImportOptions){0}, &t->diag);
}

static void assert_gives(Fixture *t, const Source *source, float x, float y) {
    Graph *g = translated(t, source);
    Tensor out;
    assert_ok(t, g && import_check_supported(g, &t->diag));
    assert_ok(t, graph_eval(t->arena, g, &(Tensor){ELEM_F32, 1, {1}, .data = &x}, &out, &t->diag));
    assert_float_equal(tensor_get(&out, 0), y, 0);
}

TEST(operands_go_by_slot_not_position) {
    Source source = from_x_to_y(t);
    add_node(t, &source, "sub", "Y=x X=n", "Unread=u Out=y");
    add_node(t, &source, "neg", "x", "n");
    assert_gives(t, &source, 3, -6);
}

TEST(a_dead_branch_may_hold_unknown_operators) {
    Source source = from_x_to_y(t);
    add_node(t, &source, "switch", "x", "dead live");
    add_node(t, &source, "mystery", "dead", "a");
    add_node(t, &source, "neg", "live", "b");
    add_node(t, &source, "merge", "a b", "y");
    assert_gives(t, &source, 3, -3);
}

TEST(deadness_follows_controls) {
    Source source = from_x_to_y(t);
    add_node(t, &source, "switch", "x", "dead live");
    add_node(t, &source, "neg", "x ^dead", "a");
    add_node(t, &source, "merge", "a live", "y");
    assert_gives(t, &source, 3, 3);
}

TEST(an_unknown_operator_that_only_controls_is_dropped) {
    Source source = from_x_to_y(t);
    add_node(t, &source, "assert", "x", "checked");
    add_node(t, &source, "neg", "x ^checked", "y");
    assert_gives(t, &source, 3, -3);
}

TEST(a_dead_output_is_an_error) {
    Source source = from_x_to_y(t);
    add_node(t, &source, "switch", "x", "dead live");
    add_node(t, &source, "merge", "dead dead", "y");
    assert_null(translated(t, &source));
    assert_error_has(t, "never taken");
}

TEST(a_loop_is_refused_by_name) {
    Source source = from_x_to_y(t);
    add_node(t, &source, "merge", "x again", "y");
    add_node(t, &source, "next_iteration", "y", "again");
    Graph *g = translated(t, &source);
    assert_ok(t, g);
    assert_false(import_check_supported(g, &t->diag));
    assert_error_has(t, "next_iteration");
}

TEST(a_shared_weight_is_kept_once_and_outlives_the_source) {
    Source source = from_x_to_y(t);
    float data[] = {1, 2, 3, 4};
    source.tensors.items[0].type = (Type){ELEM_F32, 2, {dim_of(1), dim_of(2)}};
    Tensor weight = {ELEM_F32, 2, {2, 2}, .data = data};
    LIST_PUSH(t->arena, &source.tensors, (SourceTensor){"w", .value = &weight});
    add_node(t, &source, "project", "x w", "a");
    add_node(t, &source, "project", "a w", "y");
    Graph *g = translated(t, &source);
    assert_ok(t, g);
    memset(data, 0, sizeof data);
    const Node *second = g->outputs.items[0]->in[0]->def, *first = second->in[0]->def;
    assert_int_equal(second->op, OP_LINEAR);
    assert_ptr_equal(first->in[1], second->in[1]);
    assert_memory_equal(value_constant(first->in[1])->data, ((float[]){1, 3, 2, 4}), sizeof data);
}

TEST_MAIN(CASE(operands_go_by_slot_not_position), CASE(a_dead_branch_may_hold_unknown_operators),
          CASE(deadness_follows_controls), CASE(an_unknown_operator_that_only_controls_is_dropped),
          CASE(a_dead_output_is_an_error), CASE(a_loop_is_refused_by_name),
          CASE(a_shared_weight_is_kept_once_and_outlives_the_source))
