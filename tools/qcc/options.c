/* Every option is one row of the table here. */
#include "tools/qcc/options.h"

#include "compiler/data/text.h"
#include "passes/quantize/methods.h"

#include <string.h>

#define FIELD(T) (*(T *)((char *)a + o->offset))

static const char *set_switch(Arguments *a, const Option *o, const char *value) {
    (void)value;
    FIELD(bool) = true;
    return NULL;
}

static const char *set_text(Arguments *a, const Option *o, const char *value) {
    FIELD(const char *) = value;
    return *value ? NULL : o->value;
}

static const char *add_text(Arguments *a, const Option *o, const char *value) {
    LIST_PUSH(a->arena, &FIELD(Strings), value);
    return *value ? NULL : o->value;
}

static const char *add_list(Arguments *a, const Option *o, const char *value) {
    for (char *rest = arena_strdup(a->arena, value); rest;)
        if (add_text(a, o, strsep(&rest, ",")))
            return "names with commas between them";
    return NULL;
}

static const char *set_integer(Arguments *a, const Option *o, const char *value) {
    int64_t *field = &FIELD(int64_t);
    bool ok = text_to_integer(value, field) && *field >= -INT32_MAX && *field <= INT32_MAX;
    return ok ? NULL : "a whole number";
}

static const char *set_count(Arguments *a, const Option *o, const char *value) {
    return !set_integer(a, o, value) && FIELD(int64_t) > 0 ? NULL : "a whole number above 0";
}

static const char *set_threads(Arguments *a, const Option *o, const char *value) {
    bool ok = !set_integer(a, o, value) && a->threads >= 0 && a->threads <= 1024;
    return ok ? NULL : "a number from 1 to 1024, or 0 for all";
}

static const char *set_radius(Arguments *a, const Option *o, const char *value) {
    int64_t radius = 0;
    a->has_radius = text_to_integer(value, &radius) && radius >= 0 && radius <= INT32_MAX;
    FIELD(int) = (int)radius;
    return a->has_radius ? NULL : "a number of edges, from 0";
}

static const char *set_seconds(Arguments *a, const Option *o, const char *value) {
    return text_to_number(value, &FIELD(double)) && FIELD(double) >= 0 ? NULL
                                                                       : "a number of seconds";
}

static const char *set_percentage(Arguments *a, const Option *o, const char *value) {
    size_t length = strlen(value);
    value = arena_strndup(a->arena, value, length - (length && value[length - 1] == '%'));
    Limit *limit = &FIELD(Limit);
    limit->given = text_to_number(value, &limit->value) && limit->value >= 0;
    return limit->given ? NULL : "a percentage, as in 5 or 0.5";
}

static const char *set_decibels(Arguments *a, const Option *o, const char *value) {
    Limit *limit = &FIELD(Limit);
    limit->given = text_to_number(value, &limit->value);
    return limit->given ? NULL : "a number of decibels";
}

/* Counted from 1, or 0 if it is none of the choices. */
static int place_among(Arena *arena, const char *choices, const char *word) {
    char *rest = arena_strdup(arena, choices);
    for (int place = 1; rest; place++)
        if (strcmp(strsep(&rest, "|"), word) == 0)
            return place;
    return 0;
}

static const char *set_choice(Arguments *a, const Option *o, const char *value) {
    FIELD(int) = place_among(a->arena, o->value, value);
    return FIELD(int) ? NULL : o->value;
}

static const char *set_level(Arguments *a, const Option *o, const char *value) {
    (void)value;
    a->compile.optimization = o->name[2] - '0';
    return NULL;
}

static const char *set_method(Arguments *a, const Option *o, const char *value) {
    FIELD(const RangeMethod *) = range_method_find(value);
    const char *names = range_methods[0].name;
    for (const RangeMethod *m = range_methods + 1; m->name; m++)
        names = arena_printf(a->arena, m->paddle_name ? "%s, %s (%s)" : "%s, %s", names, m->name,
                             m->paddle_name);
    return FIELD(const RangeMethod *) ? NULL : names;
}

static const char *set_percentile(Arguments *a, const Option *o, const char *value) {
    bool ok = text_to_number(value, &FIELD(double)) && FIELD(double) >= 50 && FIELD(double) <= 100;
    return ok ? NULL : "a number from 50 to 100, as in 99.99";
}

static const char *set_shard(Arguments *a, const Option *o, const char *value) {
    return shard_parse(a->arena, value, &FIELD(Shard)) ? NULL : "I/N with I from 0 to N-1";
}

/* In the order of the Technique bits. */
#define TECHNIQUES "channels|balance|headroom|rounding|bias-correction|lifting"

static const char *add_techniques(Arguments *a, const Option *o, const char *value) {
    for (char *rest = arena_strdup(a->arena, value); rest;) {
        int place = place_among(a->arena, TECHNIQUES, strsep(&rest, ","));
        if (!place)
            return TECHNIQUES ", with commas between them";
        FIELD(unsigned) |= 1U << (place - 1);
    }
    return NULL;
}

static const char *set_image(Arguments *a, const Option *o, const char *value) {
    return preprocess_set(a->arena, &a->preprocess, o->name + 2, value);
}

static const char *set_color(Arguments *a, const Option *o, const char *value) {
    (void)value;
    return preprocess_set(a->arena, &a->preprocess, "color", o->name + 2);
}

#define AT(field) offsetof(Arguments, field)
#define INSPECTION(field) AT(compile.inspection.field)

enum {
    MODELS = COMPILE | EXPORT | EVAL | OPT | INFO | CALIBRATE,
    PASSES = COMPILE | EXPORT | OPT,
    DATA = COMPILE | EXPORT | RUN | EVAL | OPT | CALIBRATE,
    ALL = MODELS | RUN | BENCH | TEST | EXPLAIN | MERGE,
};

/* clang-format off */
const Option option_table[] = {
    {"Options", NULL, ALL},
    {"-o", "DIR", COMPILE | RUN, set_text, AT(destination), "the folder to write"},
    {"-o", "FILE", OPT, set_text, AT(destination), "write .qir, .onnx, .dot, .svg, .png or .pdf, not stdout"},
    {"-o", "FILE.onnx", EXPORT, set_text, AT(destination), "the model to write"},
    {"--symmetric", NULL, EXPORT, set_switch, AT(symmetric), "int8 with zero points of 0, as TensorRT wants it"},
    {"-o", "FILE", CALIBRATE | MERGE, set_text, AT(destination), "the statistics to write"},
    {"--shard", "I/N", CALIBRATE, set_shard, AT(shard), "I counts from 0; default: the MPI or Slurm rank, into FILE.I-of-N"},
    {"--passes", "A,B", OPT, add_list, AT(passes), "the passes to run, in this order"},
    {"--calib", "DATA|random", PASSES | CALIBRATE, set_text, AT(data.path), "samples to calibrate on; random is for timing only"},
    {"--input", "DATA", RUN | EVAL, set_text, AT(data.path), "an array, an image, a list file or a folder"},
    {"--input", "DATA", COMPILE, set_text, AT(drop.data.path), "the samples that --labels is for; default: --calib"},
    {"--labels", "PATH", COMPILE | EVAL, set_text, AT(scoring.labels), "the right answers"},
    {"--metric", "top1|ctc|map|cosine", COMPILE | EVAL, set_choice, AT(metric), "default: top1, or ctc with --dict"},
    {"--decode", "ctc", RUN, set_choice, AT(decode), "print the text that each sample shows"},
    {"--tap", "NODE", RUN, add_text, AT(taps), "also save this inner tensor; may be repeated"},
    {"--dict", "FILE", COMPILE | RUN | EVAL, set_text, AT(scoring.dictionary), "the symbols for ctc, one a line"},
    {"--output", "NAME", COMPILE | RUN | EVAL, set_text, AT(scoring.output), "the output to score or decode"},
    {"--label-offset", "N", COMPILE | EVAL, set_integer, AT(scoring.label_offset), "added to a label to give the model's class"},
    {"--boxes", "photo|input|fraction", COMPILE | EVAL, set_choice, AT(boxes), "the units of a detector's boxes"},
    {"--name", "NAME", COMPILE, set_text, AT(compile.name), "of the bundle's files and symbols"},
    {"--precision", "int8|f32", COMPILE | EXPORT, set_choice, AT(precision), "default: int8; f32 needs no data"},
    {"--target", "cpu|cuda", COMPILE, set_choice, AT(target), "default: cpu"},
    {"--embed-weights", NULL, COMPILE, set_switch, AT(compile.embed_weights), "put the weights into the object file of NAME.c"},
    {"--shared", NULL, COMPILE, set_switch, AT(compile.shared), "also build libNAME.so, with the weights and the runtime"},
    {"--stats", "FILE", COMPILE | OPT, set_text, AT(stats), "from qcc calibrate or merge, in place of --calib"},
    {"-O0", NULL, PASSES, set_level, 0, "plain ranges, and weights rounded to nearest"},
    {"-O1", NULL, PASSES, set_level, 0, "the default: both tuned, and the worst layers lifted"},
    {"-O2", NULL, PASSES, set_level, 0, "searches longer for the layers to lift"},
    {"--ranges", "METHOD", PASSES, set_method, AT(compile.recipe.method), "headroom (default), minmax, absmax, average, percentile, kl, mse"},
    {"--percentile", "P", PASSES, set_percentile, AT(compile.recipe.percentile), "for --ranges percentile; default: 99.999"},
    {"--without", "A,B", PASSES, add_techniques, AT(compile.recipe.without), "leave out " TECHNIQUES},
    {"--min-sqnr", "DB", COMPILE | EXPORT, set_decibels, AT(compile.min_sqnr_db), "lift layers until each output has this; else exit with 3"},
    {"--max-drop", "POINTS", COMPILE, set_percentage, AT(max_drop), "likewise for the loss of --metric on --labels"},
    {"--max-slowdown", "PERCENT", PASSES, set_percentage, AT(compile.max_slowdown), "the time that lifting may add; default: 5, or any for a target"},
    {"--overrides", "FILE", PASSES, set_text, AT(compile.overrides), "pin layers to float or INT8"},
    {"--max-samples", "N", DATA, set_count, AT(data.max_samples), "use only the first N samples"},
    {"--batch", "N", DATA | BENCH, set_count, AT(batch), "samples in one run, where the model leaves it free"},
    {"--threads", "N", DATA | BENCH, set_threads, AT(threads), "default: all that the process may use"},
    {"--input-shape", "NAME=1x3x32x100", BENCH, add_text, AT(bench.input_shapes), "default: the shape seen in calibration"},
    {"--seconds", "S", BENCH, set_seconds, AT(bench.seconds), "how long to measure; default: 1"},
    {"--runs", "N", BENCH, set_count, AT(runs), "measure this many runs instead"},
    {"--profile", NULL, BENCH, set_switch, AT(bench.profile), "time each step too"},
    {"--baseline", "DIR", BENCH, set_text, AT(baseline), "time this bundle too, and exit with 3 on a slowdown"},
    {"--tolerance", "PERCENT", BENCH, set_percentage, AT(tolerance), "the slowdown that passes; default: 5"},
    {"--baseline", "DIR|MODEL", EVAL, set_text, AT(baseline), "run this too, and exit with 3 on a loss"},
    {"--tolerance", "POINTS", EVAL, set_percentage, AT(tolerance), "the loss that passes; default: 1"},
    {"--min-sqnr", "DB", EVAL, set_decibels, AT(least_sqnr_db), "of each output against the baseline's; needs no labels"},
    {"-o", "DIR", TEST, set_text, AT(destination), "for logs, reports and bundles; default: test-results"},
    {"--models", "A,B", TEST, add_list, AT(only_models), "test only these"},
    {"--require-gpu", NULL, TEST, set_switch, AT(require_gpu), "without a GPU, fail the cuda steps, not skip them"},
    {"--feed", "NAME=VALUES", DATA | BENCH, set_image, 0, "the values of an input that the data lacks"},
    {"--json", NULL, EVAL | BENCH | INFO | EXPLAIN, set_switch, AT(json), "print the result as JSON"},
    {"--options", "FILE.json", MODELS, add_text, AT(option_files), "more options, which yield to those given here"},
    {"--depfile", "FILE", COMPILE | EXPORT | CALIBRATE, set_text, AT(compile.depfile), "list all that was read, for Make or Ninja"},
    {"--depfile-target", "PATH", COMPILE | EXPORT | CALIBRATE, set_text, AT(compile.depfile_target), "the target of that rule; default: the last file written"},
    {"--help", NULL, ALL, set_switch, AT(help), "show this"},
    {"-h", NULL, ALL, set_switch, AT(help)},

    {"The model", NULL, MODELS},
    {"--input-shape", "NAME=1x3x32xW", MODELS, add_text, AT(compile.import.input_shapes), "numbers pin extents and letters free them"},
    {"--inputs", "A,B", MODELS, add_list, AT(compile.import.inputs), "start the model at these tensors"},
    {"--outputs", "A,B", MODELS, add_list, AT(compile.import.outputs), "end the model at these tensors"},
    {"--use-global-stats", NULL, PASSES | EVAL | CALIBRATE, set_switch, AT(compile.use_global_stats), "fold batch norm even where it is set to train"},
    {"--rules", "FILE", PASSES | EVAL | CALIBRATE, add_text, AT(compile.rule_files), "more rewrite rules for simplify"},

    {"Images (a bundle remembers these)", NULL, DATA},
    {"--resize", "N|HxW", DATA, set_image, 0, "N is the shorter side; default: the input's size"},
    {"--fit", "stretch|height|letterbox", DATA, set_image, 0, "how to reach that size"},
    {"--crop", "N|HxW", DATA, set_image, 0, "then keep the centre"},
    {"--mean", "M[,M,M]", DATA, set_image, 0, "on the 0..1 scale, in the model's channel order"},
    {"--std", "S[,S,S]", DATA, set_image, 0, "likewise; 1/255 gives pixels from 0 to 255"},
    {"--rgb", NULL, DATA, set_color, 0, "the default channel order"},
    {"--bgr", NULL, DATA, set_color, 0, "blue first"},
    {"--gray", NULL, DATA, set_color, 0, "luma; the default for one channel"},
    {"--min-width", "N", DATA, set_image, 0, "with --fit height, pad to at least this"},
    {"--max-side", "N", DATA, set_image, 0, "shrink a photo whose free side would be longer"},
    {"--multiple", "N", DATA, set_image, 0, "round free sides to a multiple of this"},
    {"--pad-color", "V[,V,V]", DATA, set_image, 0, "on the 0..1 scale; a letterbox has 114/255"},
    {"--filter", "bilinear|bicubic", DATA, set_image, 0, "default: bilinear; both are antialiased"},
    {"--layout", "nchw|nhwc", DATA, set_image, 0, "where the input's shape does not tell"},
    {"--input-type", "f32|u8", PASSES | CALIBRATE, set_image, 0, "u8: take interleaved bytes, and normalise in the model"},

    {"Looking inside", NULL, PASSES},
    {"--list-passes", NULL, PASSES, set_switch, AT(list_passes), "name the passes in order, and stop"},
    {"--report", "FILE.html", COMPILE | EXPORT, set_text, AT(compile.page), "write stages, errors and ranges as one page"},
    {"--dump-dir", "DIR", PASSES, set_text, INSPECTION(dump_dir), "write each stage as numbered .qir and .dot"},
    {"--focus", "NODE", PASSES, add_text, INSPECTION(focus.names), "draw only what is near this; may be repeated"},
    {"--radius", "N", PASSES, set_radius, INSPECTION(focus.radius), "how near, in edges; default: 3"},
    {"--print-changed", NULL, PASSES, set_switch, INSPECTION(print_changed), "print what each pass removes, adds and changes"},
    {"--print-before", "PASS|all", PASSES, add_list, INSPECTION(print_before), "print the graph that a pass gets"},
    {"--print-after", "PASS|all", PASSES, add_list, INSPECTION(print_after), "print the graph that a pass leaves"},
    {"--stop-after", "PASS", PASSES, set_text, INSPECTION(stop_after), "run no later pass"},
    {"--disable-pass", "PASS", PASSES, add_list, INSPECTION(disabled), "skip a pass"},
    {"--time-passes", NULL, PASSES, set_switch, INSPECTION(time_passes), "report each pass's time"},
    {0},
};
/* clang-format on */

bool option_takes_path(const Option *o) {
    return o->value && (strstr(o->value, "FILE") || strstr(o->value, "DIR") ||
                        strstr(o->value, "DATA") || strstr(o->value, "PATH"));
}

bool option_repeats(const Option *o) {
    return o->set == add_text || o->set == add_list || o->set == add_techniques ||
           strcmp(o->name, "--feed") == 0;
}

Strings option_choices(Arena *arena, const Option *o) {
    Strings choices = {0};
    const char *listed = o->set == add_techniques ? TECHNIQUES : o->value;
    for (char *rest = listed ? arena_strdup(arena, listed) : NULL; rest;) {
        const char *word = strsep(&rest, "|");
        if (*word >= 'a' && *word <= 'z')
            LIST_PUSH(arena, &choices, word);
    }
    for (const RangeMethod *m = range_methods; o->set == set_method && m->name; m++)
        LIST_PUSH(arena, &choices, m->name);
    bool names_passes = strcmp(o->name, "--passes") == 0 || (listed && strstr(listed, "PASS"));
    for (int i = 0; names_passes && i < pass_count; i++)
        LIST_PUSH(arena, &choices, passes[i].name);
    return choices;
}

void options_print(const Command *command, FILE *stream) {
    enum { COLUMN = 31 };
    for (const Option *o = option_table; o->name; o++) {
        if (!(o->commands & command->bit))
            continue;
        if (!o->set)
            fprintf(stream, "\n%s:\n", o->name);
        else if (o->help)
            fprintf(stream, "  %s %-*s %s\n", o->name, COLUMN - (int)strlen(o->name),
                    o->value ? o->value : "", o->help);
    }
}
