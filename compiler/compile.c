#include "compiler/compile.h"

#include "codegen/bundle.h"
#include "codegen/c_text.h"
#include "compiler/calibration.h"
#include "compiler/data/text.h"
#include "compiler/depfile.h"
#include "compiler/export/export.h"
#include "compiler/footprint.h"
#include "compiler/frames.h"
#include "compiler/inspect/explanation.h"
#include "compiler/inspect/names.h"
#include "compiler/inspect/page.h"
#include "compiler/library.h"
#include "compiler/precision/precision.h"
#include "ir/file.h"
#include "ir/read_log.h"
#include "passes/quantize/given.h"
#include "runtime/host.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    Arena *arena;
    const CompileOptions *options;
    Diag *diag;
    int threads;
    Graph *graph;
    const Graph *original; /* as it was before the first pass that quantizes */
    Samples samples;
    Calibration calibration;
    QuantizeOptions quantize;
    Precision precision;
    DimBindings typical;
    bool keeps_scales; /* the model is already quantized */
    bool saw_photos, stopped;
} Job;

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

static Job start_job(Arena *arena, const CompileOptions *options, Diag *diag) {
    return (Job){arena, options, diag, options->threads ? options->threads : qcc_host_cpus()};
}

static void end_job(Job *job) {
    samples_close(&job->samples);
    arena_free(job->calibration.arena);
}

static bool check_supported(const Job *job) {
    const char *file = job->diag->file;
    job->diag->file = job->options->model;
    bool supported = import_check_supported(job->graph, job->diag);
    job->diag->file = file;
    return supported;
}

static bool import(Job *job) {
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
    job->typical = samples_typical(job->arena, &samples->inputs, ok ? &feed : NULL);
    arena_free(arena);
    return ok;
}

static bool open_calibration_data(Job *job) {
    const CompileOptions *options = job->options;
    return (!options->calibration.path && !options->statistics) ||
           (open_samples(job, options->calibration, job->diag) &&
            footprint_check(job->graph, &job->typical));
}

/* Without data, the typical shapes are those that random samples would have. */
static void guess_typical_shapes(Job *job) {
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

typedef LIST(const Pass *) Pipeline;

static Pipeline whole_pipeline(Arena *arena, bool float_only) {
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

static bool run_passes(Job *job, const Pipeline *pipeline) {
    job->quantize = (QuantizeOptions){.threads = job->threads, .recipe = job->options->recipe};
    job->quantize.recipe.without |= job->options->optimization ? 0 : ALL_TECHNIQUES;
    /* What lifting costs is known for qcc's kernels only, so an export lifts only on demand. */
    if (job->options->scheme != SCHEME_OWN && !has_accuracy_target(job->options) &&
        !job->options->max_slowdown.given)
        job->quantize.recipe.without |= TECHNIQUE_LIFTING;
    job->calibration.arena = arena_create();
    job->calibration.samples = &job->samples;
    job->calibration.wants_histograms = job->options->page != NULL;
    job->calibration.model = job->options->model;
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
    Job job = start_job(arena, options, diag);
    Pipeline pipeline = pass_names ? (Pipeline){0} : whole_pipeline(arena, true);
    bool ok = (!pass_names || named_pipeline(arena, pass_names, &pipeline, diag)) && import(&job) &&
              (pass_names || check_supported(&job)) && open_calibration_data(&job) &&
              run_passes(&job, &pipeline);
    end_job(&job);
    return ok ? job.graph : NULL;
}

static bool can_write_extras(const Job *job) {
    const CompileOptions *options = job->options;
    return (!options->page || path_can_write(job->arena, options->page, "the report", job->diag)) &&
           (!options->depfile ||
            path_can_write(job->arena, options->depfile, "a depfile", job->diag));
}

static bool write_depfile(const Job *job, const char *target) {
    const CompileOptions *options = job->options;
    target = options->depfile_target ? options->depfile_target : target;
    return !options->depfile || depfile_write(job->arena, options->depfile, target, job->diag);
}

bool compile_statistics(const CompileOptions *options, Shard shard, const char *path, Diag *diag) {
    Job job = start_job(arena_create(), options, diag);
    Pipeline pipeline = whole_pipeline(job.arena, true);
    bool ok = import(&job) && check_supported(&job) && can_write_extras(&job) &&
              open_calibration_data(&job) && run_passes(&job, &pipeline) &&
              calibration_save(&job.calibration, job.graph, shard, path) &&
              write_depfile(&job, path);
    end_job(&job);
    arena_free(job.arena);
    return ok;
}

static bool is_name_character(char c) {
    return c == '_' || ((unsigned char)c < 128 && isalnum((unsigned char)c));
}

/* The model's file name without its extension, as a C identifier. */
static const char *default_name(Arena *arena, const char *model) {
    enum { LONGEST_NAME = 48 };
    char *path = arena_strdup(arena, model);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        path[end - 1] = '\0';
    char *name = arena_strdup(arena, path_base(path)), *extension = strrchr(name, '.');
    if (extension && !path_is_folder(path))
        *extension = '\0';
    for (char *c = name; *c; c++)
        *c = is_name_character(*c) ? *c : '_';
    name += strspn(name, "_");
    name[strnlen(name, LONGEST_NAME)] = '\0';
    if (!*name)
        return "model";
    bool needs_prefix = isdigit((unsigned char)*name) || bundle_name_is_taken(name);
    return needs_prefix ? arena_printf(arena, "model_%s", name) : name;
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

/* Quantizes the model again, as for a bundle, to say what an export's scheme costs. */
static const OutputFidelity *bundle_fidelity(const Job *exporting) {
    CompileOptions options = *exporting->options;
    options.scheme = SCHEME_OWN;
    options.inspection = (Inspection){.disabled = options.inspection.disabled};
    Diag silent = {0};
    Job job = start_job(arena_create(), &options, &silent);
    Pipeline pipeline = whole_pipeline(job.arena, false);
    Fidelity fidelity = {0};
    bool ok = import(&job) && open_calibration_data(&job) && run_passes(&job, &pipeline) &&
              fidelity_measure(exporting->arena, job.original, job.graph, &job.samples, PART_CHECK,
                               &fidelity);
    end_job(&job);
    arena_free(job.arena);
    return ok ? fidelity.outputs : NULL;
}

static bool write_product(const Job *job, Report *report, const char *explanation) {
    const CompileOptions *options = job->options;
    if (options->onnx) {
        if (!graph_write_onnx(job->graph, options->onnx, job->diag))
            return false;
        if (report->calibration_samples && !report->timing_only)
            report->bundle_fidelity = bundle_fidelity(job);
        return write_depfile(job, options->onnx);
    }
    Ports inputs = graph_input_ports(job->arena, job->graph);
    const QccFraming *framing =
        frames_framing(job->arena, &inputs, options->calibration.preprocess, job->saw_photos);
    BundleOptions bundle = {options->folder,
                            report->name,
                            report_json(job->arena, report),
                            job->typical,
                            explanation,
                            framing,
                            options->target,
                            options->embed_weights,
                            options->shared};
    bool written = options->shared
                       ? library_write_bundle(job->arena, job->graph, &bundle, job->diag)
                       : bundle_write(job->graph, &bundle, job->diag);
    const char *last = options->shared ? bundle_library_name(job->arena, report->name)
                                       : arena_printf(job->arena, "%s.c", report->name);
    return written && write_depfile(job, path_join(job->arena, options->folder, last));
}

static bool can_write_product(const Job *job, const char *name) {
    const CompileOptions *options = job->options;
    if (options->inspection.stop_after)
        return true;
    BundleOptions bundle = {options->folder, name, .has_library = options->shared};
    if (!options->onnx)
        return bundle_can_write(&bundle, job->diag) &&
               (!options->shared || library_can_build(job->arena, options->target, job->diag));
    NewFile file;
    if (!new_file_open(job->arena, options->onnx, &file, job->diag))
        return false;
    new_file_discard(&file);
    return true;
}

static Outcome deliver(Job *job, const char *name) {
    const CompileOptions *options = job->options;
    bool data = job->original && job->samples.count;
    bool calibrated = data && job->calibration.statistics;
    guess_typical_shapes(job);
    Report report = {
        .options = options,
        .name = name,
        .graph = job->graph,
        .original = job->original ? job->original : job->graph,
        .typical = job->typical,
        .keeps_scales = job->keeps_scales && job->original,
        .timing_only = calibrated && job->samples.is_random,
        .calibration_samples = calibrated ? job->samples.count : 0,
        .sets_aside = calibrated && job->samples.sets_aside,
        .input_ranges = job->calibration.input_ranges,
    };
    report_survey(job->arena, &report);
    if (data && !report_measure(&report, &job->precision))
        return OUTCOME_FAILED;
    /* The page comes before the gate, since it shows why one is missed. */
    Page page = {&report, explanation_json(job->arena, &report, job->diag),
                 job->calibration.statistics};
    if (!page.explanation || (options->page && !page_write(&page, options->page, job->diag)))
        return OUTCOME_FAILED;
    if (!summary_meets_target(&report, job->diag))
        return OUTCOME_GATE_MISSED;
    if (!write_product(job, &report, page.explanation))
        return OUTCOME_FAILED;
    if (options->summary)
        summary_print(&report, options->summary);
    summary_warn(&report, job->diag);
    return OUTCOME_DONE;
}

Outcome compile_bundle(const CompileOptions *options, Diag *diag) {
    if (!check_usage(options, diag))
        return OUTCOME_USAGE;
    Job job = start_job(arena_create(), options, diag);
    Pipeline pipeline = whole_pipeline(job.arena, options->float_only);
    const char *name = options->name ? options->name : default_name(job.arena, options->model);
    bool supported = import(&job) && check_supported(&job);
    bool lacks_samples = supported && !check_has_samples(&job);
    bool ok = supported && !lacks_samples && can_write_product(&job, name) &&
              can_write_extras(&job) && open_calibration_data(&job) && run_passes(&job, &pipeline);
    Outcome failure = lacks_samples ? OUTCOME_USAGE : OUTCOME_FAILED;
    Outcome outcome = !ok ? failure : job.stopped ? OUTCOME_DONE : deliver(&job, name);
    end_job(&job);
    arena_free(job.arena);
    return outcome;
}
