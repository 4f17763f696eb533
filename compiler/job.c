#include "compiler/job.h"

#include "compiler/data/text.h"
#include "compiler/footprint.h"
#include "compiler/frames.h"
#include "compiler/inspect/names.h"
#include "ir/read_log.h"
#include "passes/quantize/given.h"
#include "runtime/host.h"

#include <string.h>

Job job_start(Arena *arena, const CompileOptions *options, Diag *diag) {
    char *path = arena_strdup(arena, options->model);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        path[end - 1] = '\0';
    return (Job){arena, options, diag, options->threads ? options->threads : qcc_host_cpus(),
                 path_base(path)};
}

void job_end(Job *job) {
    samples_close(&job->samples);
    arena_free(job->calibration.arena);
}

bool job_check_supported(const Job *job) {
    const char *file = job->diag->file;
    job->diag->file = job->options->model;
    bool supported = import_check_supported(job->graph, job->diag);
    job->diag->file = file;
    return supported;
}

bool job_import(Job *job) {
    Model model;
    if (!import_model(job->arena, job->options->model, &job->options->import, &model, job->diag))
        return false;
    if (model.missing && !job->options->only_to_look) {
        diag_file_error(job->diag, job->options->model, "its weights are missing: %s",
                        model.missing);
        diag_note(job->diag, "put them beside the graph; without them it can be listed and drawn");
        return false;
    }
    read_log_add(job->options->model);
    for (int i = 0; i < model.files.count; i++)
        read_log_add(model.files.items[i]);
    job->calibration.model_files = model.files;
    job->graph = model.graph;
    job->graph->scheme = job->options->scheme;
    job->keeps_scales = graph_has_scales(model.graph);
    return names_check_focus(job->graph, job->options->model, &job->options->inspection.focus) &&
           frames_take_bytes(job->graph, job->options->calibration.preprocess, job->options->model,
                             job->diag);
}

/* Reads the first feed too, so that bad data fails before the passes take their time. */
static bool open_samples(Job *job, DataOptions options, Diag *diag) {
    Samples *samples = &job->samples;
    *samples = (Samples){graph_input_ports(job->arena, job->graph), job->threads,
                         job->options->statistics};
    Arena *arena = arena_create();
    Feed feed;
    bool ok = samples_open(job->arena, samples, options, job->graph, diag) &&
              samples_read(samples, PART_TUNING, 0, arena, &feed, diag);
    job->saw_photos = ok && feed.placements && !samples->is_random;
    job->typical = samples_symbols(job->arena, &samples->inputs, ok ? &feed : NULL, 1);
    if (ok)
        job->fed = samples_symbols(job->arena, &samples->inputs, &feed, feed.rows);
    arena_free(arena);
    return ok;
}

static bool open_calibration_data(Job *job) {
    const CompileOptions *options = job->options;
    return (!options->calibration.path && !options->statistics) ||
           (open_samples(job, options->calibration, job->diag) &&
            footprint_check(job->graph, &job->typical, &job->fed));
}

void job_guess_typical_shapes(Job *job) {
    Diag silent = {0};
    DataOptions random = {.path = "random", .preprocess = job->options->calibration.preprocess};
    for (int i = 0; !job->samples.count && i < job->graph->inputs.count; i++)
        if (!type_is_static(&job->graph->inputs.items[i]->out[0]->type))
            open_samples(job, random, &silent);
}

static bool read_rules(Job *job, PassOptions *options) {
    const Strings *files = &job->options->rule_files;
    for (int i = 0; i < files->count; i++) {
        const char *text = text_read(job->arena, files->items[i], job->diag);
        const RuleSet *rules =
            text ? rules_parse(job->arena, files->items[i], text, job->diag) : NULL;
        if (!rules)
            return false;
        LIST_PUSH(job->arena, &options->rules, rules);
    }
    return true;
}

Pipeline whole_pipeline(Arena *arena, bool float_only) {
    Pipeline pipeline = {0};
    for (int i = 0; i < pass_count; i++)
        if (!float_only || !passes[i].quantizes)
            LIST_PUSH(arena, &pipeline, &passes[i]);
    return pipeline;
}

static bool run_pipeline(Job *job, const Pipeline *pipeline, const PassOptions *options) {
    PassRunner *runner = pass_runner_start(job->graph, options, &job->options->inspection);
    if (!runner)
        return false;
    bool ok = true;
    for (int i = 0; ok && i < pipeline->count; i++) {
        if (pipeline->items[i]->quantizes && !job->original) {
            job->original = graph_copy(job->arena, job->graph);
            ok = pass_runner_stopped(runner) || precision_prepare(&job->precision, job->original);
        }
        ok = ok && pass_runner_run(runner, pipeline->items[i]);
    }
    job->stopped = pass_runner_stopped(runner);
    return pass_runner_finish(runner) && ok;
}

static bool measure_ranges(void *context, Graph *g) {
    Job *job = context;
    return calibration_measure(&job->calibration, g) &&
           precision_tune_headroom(&job->precision, g, job->calibration.statistics);
}

bool job_run(Job *job, const Pipeline *pipeline) {
    if (!open_calibration_data(job))
        return false;
    job->quantize = (QuantizeOptions){.threads = job->threads, .recipe = job->options->recipe};
    job->quantize.recipe.without |= job->options->optimization ? 0 : ALL_TECHNIQUES;
    /* What lifting costs is known for qcc's kernels only, so an export lifts only on demand. */
    if (job->options->scheme != SCHEME_OWN && !has_accuracy_target(job->options) &&
        !job->options->max_slowdown.given)
        job->quantize.recipe.without |= TECHNIQUE_LIFTING;
    job->calibration.arena = arena_create();
    job->calibration.samples = &job->samples;
    job->calibration.options = job->options;
    job->calibration.model = job->file_name;
    job->calibration.imported = job->samples.count ? graph_copy(job->arena, job->graph) : NULL;
    job->calibration.quantize = &job->quantize;
    job->precision =
        (Precision){job->arena, job->options, &job->samples, &job->quantize, &job->typical};
    PassOptions options = {.use_global_stats = job->options->use_global_stats,
                           .measure = job->samples.count ? measure_ranges : NULL,
                           .measure_context = job,
                           .choose_precision = precision_choose,
                           .precision_context = &job->precision,
                           .quantize = &job->quantize};
    return read_rules(job, &options) && run_pipeline(job, pipeline, &options);
}
