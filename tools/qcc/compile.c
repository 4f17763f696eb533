/* qcc compile, qcc export and qcc opt. */
#include "tools/qcc/command.h"

#include "compiler/export/export.h"
#include "ir/file.h"
#include "ir/picture.h"

#include <string.h>

enum { PRECISION_F32 = 2 };

/* `others` are the words besides names of passes that the option takes. */
static bool check_passes(const Arguments *a, const char *option, const Strings *names,
                         Strings others) {
    Strings known = {0};
    for (int i = 0; i < pass_count + others.count; i++)
        LIST_PUSH(a->arena, &known, i < pass_count ? passes[i].name : others.items[i - pass_count]);
    for (int i = 0; i < names->count; i++) {
        bool found = false;
        for (int k = 0; k < known.count; k++)
            found |= strcmp(known.items[k], names->items[i]) == 0;
        if (!found) {
            diag_error(a->diag, "%s: unknown pass '%s'%s", option, names->items[i],
                       suggestion(a->arena, names->items[i], &known));
            diag_note(a->diag, "`qcc --list-passes` names them");
            return false;
        }
    }
    return true;
}

static bool check_pass_names(Arguments *a) {
    static const char *stages[] = {"import", "all"};
    Inspection *in = &a->compile.inspection;
    return check_passes(a, "--passes", &a->passes, (Strings){0}) &&
           check_passes(a, "--disable-pass", &in->disabled, (Strings){0}) &&
           check_passes(a, "--print-before", &in->print_before, (Strings){stages + 1, 1}) &&
           check_passes(a, "--print-after", &in->print_after, (Strings){stages, 2}) &&
           check_passes(a, "--stop-after", &(Strings){&in->stop_after, in->stop_after != NULL},
                        (Strings){stages, 1});
}

static bool check_drawing(Arguments *a, bool draws_file) {
    const char *page = a->compile.page;
    Inspection *in = &a->compile.inspection;
    in->keeps_stages = page || draws_file;
    const char *fault = NULL;
    if (page && !path_has_extension(page, ".html") && !path_has_extension(page, ".htm"))
        fault = arena_printf(a->arena, "--report takes an .html file, not '%s'", page);
    else if (page && in->stop_after)
        fault = "--report needs the whole compile; with --stop-after, use --dump-dir";
    else if (a->has_radius && !in->focus.names.count)
        fault = "--radius goes with --focus NODE";
    else if (in->focus.names.count && !in->keeps_stages && !in->dump_dir)
        fault = "--focus is for pictures: give --dump-dir, compile's --report or opt's -o FILE.svg";
    if (fault)
        usage_error(a, "%s", fault);
    return !fault;
}

static bool settle_data_options(Arguments *a) {
    return a->stats ? adopt_statistics(a)
                    : preprocess_inherit_paddle(a->arena, &a->preprocess, a->path, a->diag);
}

static Outcome set_drop_target(Arguments *a) {
    const MetricOptions *s = &a->scoring;
    DropTarget *drop = &a->drop;
    if (!a->max_drop.given && s->output)
        return usage_error(a,
                           "--output names what --max-drop scores; -o names the folder to write");
    if (!a->max_drop.given &&
        (s->labels || s->dictionary || s->label_offset || a->metric || a->boxes || drop->data.path))
        return usage_error(a, "--input, --labels and the options of a metric go with --max-drop; "
                              "--calib gives the samples to calibrate on");
    if (!a->max_drop.given || a->compile.float_only)
        return OUTCOME_DONE;
    const char *path = drop->data.path;
    if (!s->labels || (!path && (!a->data.path || strcmp(a->data.path, "random") == 0)))
        return usage_error(a, "--max-drop needs --labels PATH, for the samples of --input DATA or "
                              "else of --calib");
    drop->most_points = a->max_drop.value;
    drop->data = a->data;
    drop->data.path = path ? path : a->data.path;
    drop->data.max_samples = path ? 0 : a->data.max_samples;
    drop->data.batch_limit = SCORING_BATCH_LIMIT;
    drop->scoring = *s;
    drop->scoring.partial = drop->data.max_samples > 0;
    drop->metric = chosen_metric(a);
    a->compile.drop = drop;
    return drop->metric ? OUTCOME_DONE : OUTCOME_USAGE;
}

static Outcome compile(Arguments *a) {
    CompileOptions *options = &a->compile;
    options->float_only = a->precision == PRECISION_F32;
    options->target = a->target ? (Target)(a->target - 1) : TARGET_CPU;
    if (!check_pass_names(a) || !check_drawing(a, false) || set_drop_target(a) != OUTCOME_DONE)
        return OUTCOME_USAGE;
    if (!a->destination && !options->inspection.stop_after)
        return usage_error(a, "compile needs -o DIR, the folder for the bundle");
    if (!settle_data_options(a))
        return OUTCOME_FAILED;
    /* Stopping early writes no bundle, so there must be something to show for it. */
    Inspection *in = &options->inspection;
    if (in->stop_after && !in->dump_dir && !in->print_after.count && !in->print_before.count &&
        !in->print_changed)
        LIST_PUSH(a->arena, &in->print_after, in->stop_after);
    options->calibration = a->data;
    options->folder = a->destination;
    options->summary = stdout;
    return compile_bundle(options, a->diag);
}

const Command command_compile = {
    "compile",
    COMPILE,
    "MODEL",
    "--calib DATA|random -o DIR [options]",
    "quantize a model and write it as a C bundle",
    "  qcc compile resnet50.onnx --calib photos/ --resize 256 --crop 224 \\\n"
    "      --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225 -o resnet50/\n"
    "  qcc compile bert.onnx --calib sentences.npz --min-sqnr 20 -o bert/\n"
    "  qcc compile model.onnx --precision f32 --dump-dir stages/ -o float/\n",
    compile,
};

static Outcome export_onnx(Arguments *a) {
    if (!a->destination || !path_has_extension(a->destination, ".onnx"))
        return usage_error(a, "export needs -o FILE.onnx");
    if (a->symmetric && a->precision == PRECISION_F32)
        return usage_error(a, "--symmetric goes with INT8, not --precision f32");
    a->compile.onnx = a->destination;
    a->compile.scheme = a->symmetric ? SCHEME_SYMMETRIC : SCHEME_PORTABLE;
    return compile(a);
}

const Command command_export = {
    "export",
    EXPORT,
    "MODEL",
    "--calib DATA -o FILE.onnx [options]",
    "quantize a model and write it as ONNX, for other runtimes",
    "  qcc export resnet50.onnx --calib photos/ --resize 256 --crop 224 -o int8.onnx\n"
    "  qcc export model.pdmodel --calib samples.npz --symmetric -o for_tensorrt.onnx\n"
    "  qcc export frozen.pb --precision f32 -o float.onnx\n",
    export_onnx,
};

static bool is_picture(const char *path) {
    static const char *const extensions[] = {".dot", ".svg", ".png", ".pdf"};
    for (int i = 0; i < COUNT(extensions); i++)
        if (path_has_extension(path, extensions[i]))
            return true;
    return false;
}

static bool write_graph(Arguments *a, Graph *g, const char *file) {
    if (path_has_extension(file, ".onnx"))
        return import_check_supported(g, a->diag) && graph_write_onnx(g, file, a->diag);
    return is_picture(file) ? stage_write_picture(g, &a->compile.inspection.focus, file)
                            : graph_write_qir(g, file, NULL, a->diag);
}

static Outcome opt(Arguments *a) {
    const char *file = a->destination;
    bool onnx = file && path_has_extension(file, ".onnx");
    if (onnx && a->data.path && !a->passes.count)
        return usage_error(a, "no pass would use --calib; `qcc export` runs them all");
    if (file && !onnx && !path_has_extension(file, ".qir") && !is_picture(file))
        return usage_error(a, "-o takes a .qir, .onnx, .dot, .svg, .png or .pdf file, not '%s'",
                           file);
    if (!check_pass_names(a) || !check_drawing(a, file && is_picture(file)))
        return OUTCOME_USAGE;
    if ((a->data.path || a->stats) && !settle_data_options(a))
        return OUTCOME_FAILED;
    a->compile.calibration = a->data;
    a->compile.scheme = onnx ? SCHEME_PORTABLE : SCHEME_OWN;
    a->compile.only_to_look = !file || is_picture(file);
    Graph *g = compile_graph(a->arena, &a->compile, &a->passes, a->diag);
    if (g && !file && !a->compile.inspection.print_changed)
        graph_print(g, stdout);
    return g && (!file || write_graph(a, g, file)) ? OUTCOME_DONE : OUTCOME_FAILED;
}

const Command command_opt = {
    "opt",
    OPT,
    "MODEL",
    "[--passes A,B] [-o FILE] [options]",
    "run chosen passes, then print, save or draw the graph",
    "  qcc opt model.onnx -o model.svg\n"
    "  qcc opt model.onnx --passes fold-constants,layout,fold-batch-norm -o folded.qir\n"
    "  qcc opt folded.qir --passes simplify --rules mine.rules\n",
    opt,
};
