#include "compiler/product.h"

#include "codegen/bundle.h"
#include "compiler/depfile.h"
#include "compiler/export/export.h"
#include "compiler/frames.h"
#include "compiler/inspect/explanation.h"
#include "compiler/inspect/page.h"
#include "compiler/library.h"

#include <ctype.h>
#include <string.h>

static bool is_name_character(char c) {
    return c == '_' || ((unsigned char)c < 128 && isalnum((unsigned char)c));
}

/* That of --name, or else the model's file name without its extension, as a C identifier. */
static const char *product_name(const Job *job) {
    enum { LONGEST_NAME = 48 };
    if (job->options->name)
        return job->options->name;
    char *name = arena_strdup(job->arena, job->file_name), *extension = strrchr(name, '.');
    if (extension && !path_is_folder(job->options->model))
        *extension = '\0';
    for (char *c = name; *c; c++)
        *c = is_name_character(*c) ? *c : '_';
    name += strspn(name, "_");
    name[strnlen(name, LONGEST_NAME)] = '\0';
    if (!*name)
        return "model";
    bool needs_prefix = isdigit((unsigned char)*name) || bundle_name_is_taken(name);
    return needs_prefix ? arena_printf(job->arena, "model_%s", name) : name;
}

bool product_can_write_extras(const Job *job) {
    const CompileOptions *options = job->options;
    return (!options->page || path_can_write(job->arena, options->page, "the report", job->diag)) &&
           (!options->depfile ||
            path_can_write(job->arena, options->depfile, "a depfile", job->diag));
}

bool product_write_depfile(const Job *job, const char *target) {
    const CompileOptions *options = job->options;
    target = options->depfile_target ? options->depfile_target : target;
    return !options->depfile || depfile_write(job->arena, options->depfile, target, job->diag);
}

/* Quantizes the model again, as for a bundle, to say what an export's scheme costs. */
static const OutputFidelity *bundle_fidelity(const Job *exporting) {
    CompileOptions options = *exporting->options;
    options.scheme = SCHEME_OWN;
    options.inspection = (Inspection){.disabled = options.inspection.disabled};
    Diag silent = {0};
    Job job = job_start(arena_create(), &options, &silent);
    Pipeline pipeline = whole_pipeline(job.arena, false);
    Fidelity fidelity = {0};
    bool ok = job_import(&job) && job_run(&job, &pipeline) &&
              fidelity_measure(exporting->arena, job.original, job.graph, &job.samples, PART_CHECK,
                               &fidelity);
    job_end(&job);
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
        return product_write_depfile(job, options->onnx);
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
    return written && product_write_depfile(job, path_join(job->arena, options->folder, last));
}

bool product_can_write(const Job *job) {
    const CompileOptions *options = job->options;
    if (options->inspection.stop_after)
        return true;
    BundleOptions bundle = {options->folder, product_name(job), .has_library = options->shared};
    if (!options->onnx)
        return bundle_can_write(&bundle, job->diag) &&
               (!options->shared || library_can_build(job->arena, options->target, job->diag));
    NewFile file;
    if (!new_file_open(job->arena, options->onnx, &file, job->diag))
        return false;
    new_file_discard(&file);
    return true;
}

Outcome product_deliver(Job *job) {
    const CompileOptions *options = job->options;
    bool data = job->original && job->samples.count;
    bool calibrated = data && job->calibration.statistics;
    job_guess_typical_shapes(job);
    Report report = {
        .options = options,
        .name = product_name(job),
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
