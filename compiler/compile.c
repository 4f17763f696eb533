#include "compiler/compile.h"

#include "codegen/c_text.h"
#include "compiler/job.h"
#include "compiler/product.h"

static Ports ports_of(Arena *arena, const Nodes *nodes) {
    Ports ports = {0};
    for (int i = 0; i < nodes->count; i++) {
        const Node *n = nodes->items[i];
        LIST_PUSH(arena, &ports, (Port){port_name(n), (n->out_count ? n->out : n->in)[0]->type});
    }
    return ports;
}

Ports graph_input_ports(Arena *arena, const Graph *g) {
    return ports_of(arena, &g->inputs);
}

Ports graph_output_ports(Arena *arena, const Graph *g) {
    return ports_of(arena, &g->outputs);
}

static bool named_pipeline(Arena *arena, const Strings *names, Pipeline *pipeline, Diag *diag) {
    for (int i = 0; i < names->count; i++) {
        const Pass *pass = pass_find(names->items[i]);
        if (!pass)
            return diag_error(diag, "there is no pass '%s'; see --list-passes", names->items[i]);
        LIST_PUSH(arena, pipeline, pass);
    }
    return true;
}

Graph *compile_graph(Arena *arena, const CompileOptions *options, const Strings *pass_names,
                     Diag *diag) {
    Job job = job_start(arena, options, diag);
    Pipeline pipeline = pass_names ? (Pipeline){0} : whole_pipeline(arena, true);
    bool ok = (!pass_names || named_pipeline(arena, pass_names, &pipeline, diag)) &&
              job_import(&job) && (pass_names || job_check_supported(&job)) &&
              job_run(&job, &pipeline);
    job_end(&job);
    return ok ? job.graph : NULL;
}

bool compile_statistics(const CompileOptions *options, Shard shard, const char *path, Diag *diag) {
    Job job = job_start(arena_create(), options, diag);
    Pipeline pipeline = whole_pipeline(job.arena, true);
    bool ok = job_import(&job) && job_check_supported(&job) && product_can_write_extras(&job) &&
              job_run(&job, &pipeline) &&
              calibration_save(&job.calibration, job.graph, shard, path) &&
              product_write_depfile(&job, path);
    job_end(&job);
    arena_free(job.arena);
    return ok;
}

static bool check_usage(const CompileOptions *options, Diag *diag) {
    return !options->name || c_is_identifier(options->name) ||
           diag_error(diag, "--name '%s' is not a C identifier", options->name);
}

static bool check_has_samples(const Job *job) {
    const CompileOptions *options = job->options;
    Diag *diag = job->diag;
    if (options->float_only || options->calibration.path || options->statistics ||
        options->inspection.stop_after)
        return true;
    if (job->keeps_scales)
        return !options->min_sqnr_db.given ||
               diag_error(diag, "--min-sqnr needs samples to measure on: give --calib DATA");
    diag_error(diag, "INT8 needs samples, unless the model is already quantized");
    diag_note(diag, "give --calib DATA; --calib random serves for timing, and --precision f32 "
                    "needs no data");
    return false;
}

Outcome compile_bundle(const CompileOptions *options, Diag *diag) {
    if (!check_usage(options, diag))
        return OUTCOME_USAGE;
    Job job = job_start(arena_create(), options, diag);
    Pipeline pipeline = whole_pipeline(job.arena, options->float_only);
    bool supported = job_import(&job) && job_check_supported(&job);
    bool lacks_samples = supported && !check_has_samples(&job);
    bool ok = supported && !lacks_samples && product_can_write(&job) &&
              product_can_write_extras(&job) && job_run(&job, &pipeline);
    Outcome failure = lacks_samples ? OUTCOME_USAGE : OUTCOME_FAILED;
    Outcome outcome = !ok ? failure : job.stopped ? OUTCOME_DONE : product_deliver(&job);
    job_end(&job);
    arena_free(job.arena);
    return outcome;
}
