#include "tests/support/kernel_check.h"

#include "codegen/executor.h"
#include "ir/eval.h"

#include <inttypes.h>
#include <math.h>

static bool same_element(const Tensor *a, const Tensor *b, int64_t i) {
    if (a->elem != ELEM_F32)
        return tensor_get_int(a, i) == tensor_get_int(b, i);
    return tensor_get(a, i) == tensor_get(b, i) ||
           (isnan(tensor_get(a, i)) && isnan(tensor_get(b, i)));
}

/* NULL if there is none. */
static const char *difference(Arena *arena, const Tensor *expected, const Tensor *actual) {
    Type want = tensor_type(expected), got = tensor_type(actual);
    if (!type_equal(&want, &got))
        return arena_printf(arena, "is %s, not %s", type_text(arena, &got),
                            type_text(arena, &want));
    for (int64_t i = 0, count = tensor_elements(expected); i < count; i++)
        if (!same_element(expected, actual, i))
            return arena_printf(arena, "has %.9g, not %.9g, as element %" PRId64,
                                tensor_get(actual, i), tensor_get(expected, i), i);
    return NULL;
}

static void list_nodes(Fixture *t) {
    FOR_EACH_NODE (n, t->g)
        if (n->out_count)
            print_error("  %s: %s, %d scales\n", n->desc->name,
                        type_text(t->arena, &n->out[0]->type),
                        n->out[0]->type.quant ? n->out[0]->type.quant->count : 0);
}

static void assert_run_matches(Fixture *t, const ExecutorOptions *options, const Tensor *inputs,
                               const Tensor *expected) {
    Tensor *actual = NEW_ARRAY(t->arena, Tensor, t->g->outputs.count);
    Executor *executor = executor_create(t->g, options, &t->diag);
    bool ran = executor && executor_run(executor, t->arena, inputs, actual, &t->diag);
    executor_free(executor);
    assert_ok(t, ran);
    for (int i = 0; i < t->g->outputs.count; i++) {
        const char *fault = difference(t->arena, &expected[i], &actual[i]);
        if (fault) {
            list_nodes(t);
            fail_msg("on %s with %d threads, output %d %s", options->isa, options->threads, i,
                     fault);
        }
    }
}

void assert_kernels_match(Fixture *t, const Tensor *inputs) {
    static const char *const isas[] = {"portable", "avx2", "avx-vnni", "avx512-vnni"};
    Tensor *expected = NEW_ARRAY(t->arena, Tensor, t->g->outputs.count);
    assert_ok(t, !t->g->failed && graph_verify(t->g, "building"));
    assert_true(t->g->outputs.count > 0);
    assert_ok(t, graph_eval(t->arena, t->g, inputs, expected, &t->diag));
    for (int i = 0; i < COUNT(isas); i++)
        for (int threads = 1; threads <= 3; threads += 2)
            assert_run_matches(t, &(ExecutorOptions){threads, isas[i], "own"}, inputs, expected);
}
