#include "tests/support/kernel_check.h"

#include "ir/eval.h"

#include <inttypes.h>
#include <math.h>

static bool same_element(const Tensor *a, const Tensor *b, int64_t i, bool signed_zeros) {
    if (a->elem != ELEM_F32)
        return tensor_get_int(a, i) == tensor_get_int(b, i);
    double x = tensor_get(a, i), y = tensor_get(b, i);
    return (x == y && (!signed_zeros || !signbit(x) == !signbit(y))) || (isnan(x) && isnan(y));
}

/* NULL if there is none. */
static const char *difference(Arena *arena, const Tensor *expected, const Tensor *actual,
                              bool signed_zeros) {
    Type want = tensor_type(expected), got = tensor_type(actual);
    if (!type_equal(&want, &got))
        return arena_printf(arena, "is %s, not %s", type_text(arena, &got),
                            type_text(arena, &want));
    for (int64_t i = 0, count = tensor_elements(expected); i < count; i++)
        if (!same_element(expected, actual, i, signed_zeros))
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

static void assert_outputs_match(Fixture *t, const ExecutorOptions *options, const Tensor *expected,
                                 const Tensor *actual, bool signed_zeros) {
    for (int i = 0; i < t->g->outputs.count; i++) {
        const char *fault = difference(t->arena, &expected[i], &actual[i], signed_zeros);
        if (fault) {
            list_nodes(t);
            fail_msg("on %s with %d threads, output %d %s",
                     options->device ? "the device"
                     : options->isa  ? options->isa
                                     : "the CPU",
                     options->threads, i, fault);
        }
    }
}

/* A device runs twice, since it records the second run and replays that. */
static const Tensor *run_kernels(Fixture *t, const ExecutorOptions *options, const Tensor *inputs) {
    Tensor *first = NEW_ARRAY(t->arena, Tensor, t->g->outputs.count),
           *second = NEW_ARRAY(t->arena, Tensor, t->g->outputs.count);
    Executor *executor = executor_create(t->g, options, &t->diag);
    bool ran = executor && executor_run(executor, t->arena, inputs, first, &t->diag) &&
               (!options->device || executor_run(executor, t->arena, inputs, second, &t->diag));
    executor_free(executor);
    assert_ok(t, ran);
    if (options->device)
        assert_outputs_match(t, options, first, second, true);
    return first;
}

void assert_kernels_match(Fixture *t, const Tensor *inputs) {
    Tensor *expected = NEW_ARRAY(t->arena, Tensor, t->g->outputs.count);
    assert_ok(t, !t->g->failed && graph_verify(t->g, "building"));
    assert_true(t->g->outputs.count > 0);
    assert_ok(t, graph_eval(t->arena, t->g, inputs, expected, &t->diag));
    const Tensor *first = run_kernels(t, kernel_settings, inputs);
    assert_outputs_match(t, kernel_settings, expected, first, false);
    for (int i = 1; i < kernel_setting_count; i++)
        assert_outputs_match(t, &kernel_settings[i], first,
                             run_kernels(t, &kernel_settings[i], inputs), true);
}
