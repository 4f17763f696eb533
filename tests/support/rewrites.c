#include "tests/support/rewrites.h"

#include "grammar/qir.h"
#include "ir/eval.h"
#include "ir/print.h"

#include <string.h>

enum { SYMBOL_VALUE = 6, LEAST_SQNR_DB = 90 };

static Graph *parse(Fixture *t, const char *text) {
    Graph *g = qir_parse(t->arena, arena_printf(t->arena, "qir 1\n%s\n", text), NULL, &t->diag);
    assert_ok(t, g);
    return g;
}

static bool stands_for_constant(const Node *n) {
    return n->op == OP_INPUT && port_name(n)[0] == 'w';
}

static Tensor random_like(Fixture *t, const Type *type) {
    int64_t shape[MAX_RANK];
    for (int i = 0; i < type->rank; i++)
        shape[i] = dim_is_constant(type->dim[i]) ? type->dim[i].value : SYMBOL_VALUE;
    return random_tensor(t, type->elem, (Ints){type->rank, shape});
}

Graph *parse_with_weights(Fixture *t, const char *text) {
    Graph *g = parse(t, text);
    FOR_EACH_NODE (n, g)
        if (stands_for_constant(n)) {
            graph_build_before(g, n);
            value_replace_uses(n->out[0], build_const(g, random_like(t, &n->out[0]->type)));
            node_erase(n);
        }
    assert_ok(t, graph_verify(g, "parsing"));
    return g;
}

void run_passes(Fixture *t, Graph *g, const char *names, const PassOptions *options) {
    PassRunner *runner = pass_runner_start(g, options, NULL);
    for (char *rest = arena_strdup(t->arena, names); rest;) {
        const Pass *pass = pass_find(strsep(&rest, " "));
        assert_non_null(pass);
        assert_ok(t, pass_runner_run(runner, pass));
    }
}

void assert_same_results(Fixture *t, const Graph *expected, const Graph *actual) {
    assert_int_equal(expected->inputs.count, actual->inputs.count);
    assert_int_equal(expected->outputs.count, actual->outputs.count);
    Tensor *in = NEW_ARRAY(t->arena, Tensor, expected->inputs.count);
    Tensor *want = NEW_ARRAY(t->arena, Tensor, expected->outputs.count);
    Tensor *got = NEW_ARRAY(t->arena, Tensor, expected->outputs.count);
    for (int i = 0; i < expected->inputs.count; i++)
        in[i] = random_like(t, &expected->inputs.items[i]->out[0]->type);
    assert_ok(t, graph_eval(t->arena, expected, in, want, &t->diag));
    assert_ok(t, graph_eval(t->arena, actual, in, got, &t->diag));
    for (int i = 0; i < expected->outputs.count; i++)
        if (!(sqnr_db(&want[i], &got[i]) >= LEAST_SQNR_DB)) {
            graph_print(expected, stderr);
            graph_print(actual, stderr);
            fail_msg("output %d agrees to %.1f dB only", i, sqnr_db(&want[i], &got[i]));
        }
}

const char *operator_list(Fixture *t, const Graph *g) {
    const char *list = "";
    FOR_EACH_NODE (n, g)
        if (n->op != OP_INPUT && n->op != OP_OUTPUT && n->op != OP_CONST)
            list = arena_printf(t->arena, "%s%s%s", list, *list ? " " : "", n->desc->name);
    return list;
}

static bool values_match(const Value *expected, const Value *actual) {
    if (!expected || !actual || !type_equal(&expected->type, &actual->type))
        return expected == actual;
    const Node *a = expected->def, *b = actual->def;
    if (stands_for_constant(a))
        return b->op == OP_CONST;
    if (a->op != b->op || a->in_count != b->in_count || expected->index != actual->index ||
        !attrs_equal(a->desc->attrs, a->attrs, b->attrs))
        return false;
    for (int i = 0; i < a->in_count; i++)
        if (!values_match(a->in[i], b->in[i]))
            return false;
    return true;
}

static Graph *rewritten(Fixture *t, const char *names, const char *before) {
    Graph *original = parse_with_weights(t, before), *g = graph_copy(t->arena, original);
    run_passes(t, g, names, NULL);
    assert_same_results(t, original, g);
    return g;
}

Graph *check_pair(Fixture *t, const char *names, const char *before, const char *after) {
    Graph *g = rewritten(t, names, before), *expected = parse(t, after);
    bool same = strlen(operator_list(t, g)) == strlen(operator_list(t, expected));
    assert_int_equal(expected->outputs.count, g->outputs.count);
    for (int i = 0; same && i < g->outputs.count; i++)
        same = values_match(expected->outputs.items[i]->in[0], g->outputs.items[i]->in[0]);
    if (!same) {
        graph_print(g, stderr);
        fail_msg("the graph above is not\n%s", after);
    }
    return g;
}

Graph *check_operators(Fixture *t, const char *names, const char *before, const char *operators) {
    Graph *g = rewritten(t, names, before);
    assert_string_equal(operator_list(t, g), operators);
    return g;
}
