/* qcc run. */
#include "tools/qcc/command.h"

#include "compiler/inspect/taps.h"
#include "compiler/metrics/ctc.h"
#include "compiler/running/outputs.h"

#include <string.h>

static bool changes(const ChannelValues *given, const ChannelValues *own) {
    bool same = given->count == own->count;
    for (int i = 0; same && i < given->count; i++)
        same = given->items[i] == own->items[i];
    return given->count && !same;
}

Dataset *open_data(Arguments *a, const Runner *runner) {
    if (runner->timing_only)
        diag_warning(a->diag, "%s was calibrated on random data, for timing only", runner->path);
    const Preprocess *own = &runner->preprocess;
    if (own->input_type == INPUT_U8 &&
        (changes(&a->preprocess.mean, &own->mean) || changes(&a->preprocess.std, &own->std))) {
        diag_file_error(a->diag, runner->path,
                        "has --mean and --std compiled in, by --input-type u8");
        diag_note(a->diag, "leave them out here, or compile the model again with the new ones");
        return NULL;
    }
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
