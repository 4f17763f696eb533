#include "grammar/qir.h"
#include "tests/support/rewrites.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char model[] = "%x = input : f32[2, 8]\n"
                            "%w = input : f32[4, 8]\n"
                            "%l = linear %x, %w\n"
                            "%y = relu %l\n"
                            "output %y\n";

static void run_float_pipeline(Fixture *t, Graph *g, const Inspection *inspection) {
    PassRunner *runner = pass_runner_start(g, NULL, inspection);
    assert_ok(t, runner);
    for (int i = 0; i < pass_count; i++)
        assert_ok(t, passes[i].quantizes || pass_runner_run(runner, &passes[i]));
    assert_int_equal(pass_runner_stopped(runner), inspection->stop_after != NULL);
    assert_ok(t, pass_runner_finish(runner));
}

TEST(each_dump_reads_back) {
    char folder[] = "/tmp/qcc-dumps-XXXXXX";
    assert_non_null(mkdtemp(folder));
    Graph *g = parse_with_weights(t, model);
    run_float_pipeline(t, g, &(Inspection){.dump_dir = folder, .stop_after = "fold-constants"});
    const char *const stems[] = {"00-import", "01-prune", "02-fold-constants"};
    for (int i = 0; i < COUNT(stems); i++) {
        const char *qir = arena_printf(t->arena, "%s/%s.qir", folder, stems[i]);
        Graph *dumped = qir_read(t->arena, qir, &t->diag);
        assert_ok(t, dumped);
        assert_same_results(t, g, dumped);
        assert_int_equal(unlink(qir), 0);
        assert_int_equal(unlink(arena_printf(t->arena, "%s/%s.dot", folder, stems[i])), 0);
    }
    assert_int_equal(unlink(path_join(t->arena, folder, "constants.data")), 0);
    assert_int_equal(rmdir(folder), 0);
}

TEST(prints_and_times) {
    char *text;
    size_t size;
    const char *fuse[] = {"fuse"};
    t->diag.stream = open_memstream(&text, &size);
    Inspection inspection = {.print_before = {fuse, 1},
                             .print_after = {fuse, 1},
                             .time_passes = true,
                             .out = t->diag.stream};
    run_float_pipeline(t, parse_with_weights(t, model), &inspection);
    fclose(t->diag.stream);
    const char *const pieces[] = {"# before fuse", "= relu",    "# after fuse",
                                  "act = relu",    "\nlayout ", "\ntotal "};
    const char *rest = text;
    for (int i = 0; rest && i < COUNT(pieces); i++)
        rest = strstr(rest, pieces[i]);
    assert_non_null(rest);
    free(text);
}

TEST(a_disabled_pass_does_not_run) {
    Graph *g = parse_with_weights(t, model);
    run_float_pipeline(t, g, &(Inspection){.disabled = {(const char *[]){"fuse"}, 1}});
    assert_string_equal(operator_list(t, g), "linear relu");
}

TEST(an_unknown_name_is_refused) {
    assert_null(pass_runner_start(t->g, NULL, &(Inspection){.stop_after = "fuze"}));
    assert_error_has(t, "no pass 'fuze'");
}

static bool break_a_type(Graph *g, const PassOptions *options) {
    (void)options;
    g->outputs.items[0]->in[0]->type.dim[0] = dim_of(3);
    return true;
}

TEST(the_verifier_names_the_pass) {
    PassRunner *runner = pass_runner_start(parse_with_weights(t, model), NULL, NULL);
    assert_false(pass_runner_run(runner, &(Pass){.name = "breaker", .run = break_a_type}));
    assert_error_has(t, "after breaker");
}

TEST_MAIN(CASE(each_dump_reads_back), CASE(prints_and_times), CASE(a_disabled_pass_does_not_run),
          CASE(an_unknown_name_is_refused), CASE(the_verifier_names_the_pass))
