#include "compiler/metrics/metric.h"

#include "compiler/data/array.h"
#include "compiler/data/text.h"

#include <inttypes.h>
#include <math.h>

const Metric *const metrics[] = {&metric_top1, &metric_ctc, &metric_map, &metric_cosine, NULL};

int metric_choose_output(Arena *arena, const Metric *metric, const Runner *runner, const char *name,
                         Diag *diag) {
    if (name)
        return runner_find_output(arena, runner, name, diag);
    for (int i = 0; metric->suits && i < runner->outputs.count; i++)
        if (metric->suits(&runner->outputs.items[i].type))
            return i;
    return 0;
}

const int64_t *scoring_row_starts(const Scoring *s, const Result *result) {
    const int64_t *starts = result_row_starts(result, s->output);
    const Tensor *t = &result->outputs[s->output];
    if (!starts) {
        diag_file_error(
            s->diag, s->runner->path,
            "output '%s' has shape %s, which does not tell the rows of %d samples apart",
            s->runner->outputs.items[s->output].name, shape_text(s->arena, t->rank, t->shape),
            result->feed->rows);
        diag_note(s->diag, "run with --batch 1, or choose another output with --output");
    }
    return starts;
}

typedef struct {
    const Metric *metric;
    Scoring scoring;
} Evaluation;

static bool add_result(void *context, const Result *result) {
    Evaluation *e = context;
    Scoring *s = &e->scoring;
    const Tensor *t = &result->outputs[s->output];
    for (int64_t i = 0, count = tensor_elements(t); i < count; i++)
        if (isnan(tensor_get(t, i)))
            return diag_file_error(s->diag, result->feed->files[0],
                                   "output '%s' holds NaN in the run from sample %" PRId64,
                                   s->runner->outputs.items[s->output].name,
                                   result->feed->first_sample);
    return e->metric->add(s, result);
}

json_t *metric_score(Arena *arena, const Metric *metric, const MetricOptions *options,
                     Runner *runner, Dataset *data, Scoring *kept, Diag *diag) {
    int output = metric_choose_output(arena, metric, runner, options->output, diag);
    if (output < 0)
        return NULL;
    Evaluation e = {metric,
                    {arena, diag, options, runner, output, dataset_sample_count(data),
                     dataset_files(arena, data),
                     NEW_ARRAY(arena, double, dataset_sample_count(data))}};
    json_t *scores = json_pack("{ss ss sI}", "metric", metric->name, "output",
                               utf8_repair(arena, runner->outputs.items[output].name), "samples",
                               (json_int_t)e.scoring.samples);
    bool ok = metric->start(&e.scoring) && runner_run_all(runner, data, add_result, &e, diag) &&
              metric->finish(&e.scoring, scores);
    if (metric->close && e.scoring.state)
        metric->close(&e.scoring);
    *kept = e.scoring;
    if (ok)
        return scores;
    json_decref(scores);
    return NULL;
}
