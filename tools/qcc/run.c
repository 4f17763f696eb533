/* qcc run and qcc eval. */
#include "tools/qcc/command.h"

#include "compiler/inspect/taps.h"
#include "compiler/metrics/ctc.h"
#include "compiler/running/outputs.h"

#include <string.h>

/* Scoring needs no large batch, and memory grows with it. */
enum { EVAL_BATCH_LIMIT = 32 };

static Dataset *open_data(Arguments *a, const Runner *runner) {
    if (runner->timing_only)
        diag_warning(a->diag, "%s was calibrated on random data, for timing only", a->path);
    preprocess_inherit(a->arena, &a->preprocess, &runner->preprocess);
    return dataset_open(a->arena, &a->data, &runner->inputs, a->diag);
}

typedef struct {
    Diag *diag;
    OutputWriter *writer; /* may be NULL */
    Dictionary dictionary;
    int decoded; /* the output, or -1 */
    Arena *arena;
    Strings lines;
} Run;

static bool take_result(void *context, const Result *result) {
    Run *run = context;
    if (run->decoded >= 0) {
        const char *const *texts = ctc_decode(&run->dictionary, result, run->decoded, run->diag);
        if (!texts)
            return false;
        for (int i = 0; i < result->feed->samples; i++)
            LIST_PUSH(run->arena, &run->lines,
                      arena_printf(run->arena, "%s\t%s", result->feed->files[i], texts[i]));
    }
    return !run->writer || outputs_add(run->writer, result);
}

static bool run_data(Arguments *a, Runner *runner, Dataset *data) {
    Run run = {a->diag, .decoded = -1, .arena = a->arena};
    if (a->decode) {
        run.decoded =
            metric_choose_output(a->arena, &metric_ctc, runner, a->scoring.output, a->diag);
        if (run.decoded < 0 ||
            !dictionary_read(a->arena, a->scoring.dictionary, &run.dictionary, a->diag))
            return false;
    }
    if (a->destination && !(run.writer = outputs_open(a->arena, runner, a->destination, a->diag)))
        return false;
    bool ok = runner_run_all(runner, data, take_result, &run, a->diag) &&
              (!run.writer || outputs_commit(run.writer, a->decode ? NULL : stdout));
    outputs_close(run.writer);
    for (int i = 0; ok && i < run.lines.count; i++)
        puts(run.lines.items[i]);
    return ok;
}

static Outcome run(Arguments *a) {
    if (!a->data.path)
        return usage_error(a, "run needs --input DATA");
    if (!a->destination && !a->decode)
        return usage_error(a, "run needs -o DIR, the folder for the outputs");
    if (a->decode && !a->scoring.dictionary)
        return usage_error(a, "--decode ctc needs --dict FILE");
    if (!a->decode && (a->scoring.dictionary || a->scoring.output))
        return usage_error(
            a, "--dict and --output go with --decode ctc; -o names the folder to write");
    if (a->taps.count && !a->destination)
        return usage_error(a, "--tap needs -o DIR, the folder for the tensors");
    Runner runner;
    Dataset *data = NULL;
    bool ok = runner_open_bundle(a->arena, a->path, (int)a->threads, &runner, a->diag) &&
              taps_open(a->arena, &runner, a->taps, a->diag) && (data = open_data(a, &runner)) &&
              run_data(a, &runner, data);
    dataset_close(data);
    runner_close(&runner);
    return ok ? OUTCOME_DONE : OUTCOME_FAILED;
}

const Command command_run = {
    "run",
    RUN,
    "DIR",
    "--input DATA -o OUT [options]",
    "build a bundle, run it on data and save its outputs as .npy",
    "  qcc run resnet50/ --input cat.jpg -o out/\n"
    "  qcc run bert/ --input sentences.npz --batch 8 -o out/\n"
    "  qcc run reader/ --input words/ --decode ctc --dict dict.txt\n",
    run,
};

static void print_scores(Arena *arena, json_t *scores) {
    const char *key;
    json_t *value;
    json_object_foreach(scores, key, value) {
        if (json_is_string(value))
            printf("%-21s %s\n", key, printable(arena, json_string_value(value)));
        else if (json_is_number(value))
            printf(json_is_real(value) ? "%-21s %.4f\n" : "%-21s %.0f\n", key,
                   json_number_value(value));
    }
    json_decref(scores);
}

static bool changes_the_model(const CompileOptions *c) {
    return c->import.inputs.count || c->import.outputs.count || c->import.input_shapes.count ||
           c->rule_files.count || c->use_global_stats;
}

static Outcome eval(Arguments *a) {
    const Metric *metric = a->metric               ? metrics[a->metric - 1]
                           : a->scoring.dictionary ? &metric_ctc
                                                   : &metric_top1;
    bool bundle = is_bundle(a->arena, a->path);
    if (!a->data.path || !a->scoring.labels)
        return usage_error(a, "eval needs --input DATA and --labels PATH");
    if ((metric == &metric_ctc) != (a->scoring.dictionary != NULL))
        return usage_error(a, "--metric ctc and --dict FILE go together");
    if (bundle && changes_the_model(&a->compile))
        return usage_error(a, "%s is a bundle; options that change the model go to compile",
                           a->path);
    a->data.batch_limit = EVAL_BATCH_LIMIT;
    Runner runner;
    bool ok = bundle ? runner_open_bundle(a->arena, a->path, (int)a->threads, &runner, a->diag)
                     : runner_open_model(a->arena, &a->compile, &runner, a->diag) &&
                           preprocess_inherit_paddle(a->arena, &a->preprocess, a->path, a->diag);
    Dataset *data = ok ? open_data(a, &runner) : NULL;
    json_t *scores =
        data ? metric_evaluate(a->arena, metric, &a->scoring, &runner, data, a->diag) : NULL;
    dataset_close(data);
    runner_close(&runner);
    if (!scores)
        return OUTCOME_FAILED;
    if (a->json)
        print_json(scores);
    else
        print_scores(a->arena, scores);
    return OUTCOME_DONE;
}

const Command command_eval = {
    "eval",
    EVAL,
    "DIR|MODEL",
    "--input DATA --labels PATH [options]",
    "score a bundle, or a model in float, on labelled data",
    "  qcc eval resnet50/ --input val/ --labels val/labels.txt\n"
    "  qcc eval digits.onnx --input images.npy --labels labels.npy --json\n"
    "  qcc eval reader/ --input words/ --labels words/labels.txt --metric ctc --dict dict.txt\n"
    "  qcc eval detector/ --input images/ --labels instances.json --metric map\n",
    eval,
};
