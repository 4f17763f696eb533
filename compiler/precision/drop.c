#include "compiler/precision/drop.h"

#include <math.h>

bool drop_score(const DropTarget *target, const Graph *g, const CompileOptions *options,
                double *points) {
    Arena *arena = arena_create();
    Runner runner;
    ExecutorOptions running = {.threads = options->threads, .provider = "own"};
    Dataset *data = runner_open_graph(arena, options->model, g, &running, &runner)
                        ? dataset_open(arena, &target->data, &runner.inputs, g->diag)
                        : NULL;
    json_t *scores = data ? metric_score(arena, target->metric, &target->scoring, &runner, data,
                                         &(Scoring){0}, g->diag)
                          : NULL;
    bool ok = scores != NULL;
    *points = rint(1e6 * json_number_at(scores, target->metric->main_score)) / 1e4;
    json_decref(scores);
    dataset_close(data);
    runner_close(&runner);
    arena_free(arena);
    return ok;
}
