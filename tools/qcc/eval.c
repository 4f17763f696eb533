/* qcc eval. */
#include "tools/qcc/command.h"

#include "compiler/data/text.h"
#include "compiler/gates/accuracy.h"
#include "compiler/gates/agreement.h"

#include <inttypes.h>

enum { DEFAULT_TOLERANCE_POINTS = 1, SAMPLES_NAMED = 3 };

typedef struct {
    const Metric *metric;
    int sides;
    Arguments arguments[SIDES]; /* each with its own path and image options */
    Runner runners[SIDES];
    Dataset *data[SIDES];

    json_t *scores[SIDES]; /* NULL without labels */
    Scoring scorings[SIDES];
    double tolerance;
    AccuracyComparison accuracy;
    Agreement agreement; /* without outputs unless it was measured */
} Evaluation;

static bool open_runner(Arguments *a, Runner *runner) {
    a->compile.model = a->path;
    if (is_bundle(a->arena, a->path))
        return runner_open_bundle(a->arena, a->path, (int)a->threads, runner, a->diag);
    return runner_open_model(a->arena, &a->compile, runner, a->diag);
}

static int fixed_batch(const Runner *runner) {
    const Type *t = runner->inputs.count ? &runner->inputs.items[0].type : NULL;
    return t && t->rank > 0 && dim_is_constant(t->dim[0]) ? (int)t->dim[0].value : 0;
}

/* A model remembers no image options and may leave its batch free, so it follows the other side. */
static bool open_side_data(Evaluation *e, int side) {
    Arguments *a = &e->arguments[side];
    const Runner *other = &e->runners[(side + 1) % e->sides];
    a->data.preprocess = &a->preprocess;
    a->data.batch_limit = SCORING_BATCH_LIMIT;
    if (e->sides == SIDES && !a->data.batch)
        a->data.batch = fixed_batch(other);
    if (e->runners[side].executor) {
        preprocess_inherit(a->arena, &a->preprocess, &other->preprocess);
        if (!preprocess_inherit_paddle(a->arena, &a->preprocess, a->path, a->diag))
            return false;
    }
    e->data[side] = open_data(a, &e->runners[side]);
    return e->data[side] != NULL;
}

static bool open_sides(Evaluation *e, const Arguments *a) {
    for (int side = 0; side < e->sides; side++) {
        e->arguments[side] = *a;
        e->arguments[side].path = side == BASELINE ? a->baseline : a->path;
        /* Each side adds to the list, so neither may use its spare room. */
        e->arguments[side].preprocess.feeds.capacity = a->preprocess.feeds.count;
        if (!open_runner(&e->arguments[side], &e->runners[side]))
            return false;
    }
    for (int side = 0; side < e->sides; side++)
        if (!open_side_data(e, side))
            return false;
    int64_t own = dataset_sample_count(e->data[CANDIDATE]),
            theirs = dataset_sample_count(e->data[e->sides - 1]);
    return own == theirs || diag_file_error(a->diag, a->data.path,
                                            "is %" PRId64 " samples to %s, but %" PRId64 " to %s",
                                            own, a->path, theirs, a->baseline);
}

static bool measure(Evaluation *e, const Arguments *a) {
    for (int side = 0; a->scoring.labels && side < e->sides; side++)
        if (!(e->scores[side] = metric_score(a->arena, e->metric, &a->scoring, &e->runners[side],
                                             e->data[side], &e->scorings[side], a->diag)))
            return false;
    if (e->scores[BASELINE])
        e->accuracy = accuracy_compare(e->metric, e->scorings, e->tolerance);
    if (a->scoring.labels && !a->least_sqnr_db.given)
        return true;
    return agreement_measure(a->arena, e->runners, e->data, a->scoring.output, &e->agreement,
                             a->diag);
}

static bool misses_sqnr(const Evaluation *e, const Arguments *a) {
    return a->least_sqnr_db.given && e->agreement.worst->sqnr_db < a->least_sqnr_db.value;
}

/* NULL where nothing is gated. */
static const char *verdict_name(const Evaluation *e, const Arguments *a) {
    if (!e->scores[BASELINE] && !a->least_sqnr_db.given)
        return NULL;
    return verdict_names[misses_sqnr(e, a) ? VERDICT_FAILED : e->accuracy.verdict];
}

static json_t *result_json(const Evaluation *e, const Arguments *a) {
    json_t *result = json_object();
    if (e->scores[CANDIDATE])
        json_object_update(result, e->scores[CANDIDATE]);
    const AccuracyComparison *c = &e->accuracy;
    if (e->scores[BASELINE])
        json_object_update_new(
            result, json_pack("{sO ss sf s[ff] sf}", "baseline", e->scores[BASELINE], "score",
                              e->metric->main_score, "change", c->gain.value, "interval",
                              c->gain.low, c->gain.high, "tolerance", e->tolerance));
    if (e->scores[BASELINE] && !e->metric->rescore)
        json_object_update_new(result, json_pack("{si sI}", "worse_samples", c->worse.count,
                                                 "better_samples", (json_int_t)c->better));
    if (e->agreement.worst) {
        json_t *outputs = json_array();
        for (int i = 0; i < e->agreement.outputs.count; i++) {
            const OutputAgreement *output = &e->agreement.outputs.items[i];
            json_array_append_new(
                outputs,
                json_pack("{ss so ss?}", "name", utf8_repair(a->arena, output->name), "sqnr_db",
                          output->left_out ? json_null() : json_real(output->sqnr_db), "left_out",
                          output->left_out));
        }
        json_object_update_new(result,
                               json_pack("{sI si so sf}", "samples",
                                         (json_int_t)dataset_sample_count(e->data[CANDIDATE]),
                                         "batch", e->agreement.batch, "outputs", outputs,
                                         "worst_sqnr_db", e->agreement.worst->sqnr_db));
    }
    if (verdict_name(e, a))
        json_object_set_new(result, "verdict", json_string(verdict_name(e, a)));
    return result;
}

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
}

static void print_result(const Evaluation *e, const Arguments *a) {
    const AccuracyComparison *c = &e->accuracy;
    if (e->scores[CANDIDATE])
        print_scores(a->arena, e->scores[CANDIDATE]);
    if (e->scores[BASELINE]) {
        printf("%-21s %.4f\n", "baseline",
               json_number_at(e->scores[BASELINE], e->metric->main_score));
        printf("%-21s %+.2f points of %s (95%% interval %+.2f to %+.2f)\n", "change",
               100 * c->gain.value, e->metric->main_score, 100 * c->gain.low, 100 * c->gain.high);
        if (!e->metric->rescore)
            printf("%-21s %d worse, %" PRId64 " better\n", "samples that changed", c->worse.count,
                   c->better);
    }
    for (int i = 0; i < e->agreement.outputs.count; i++) {
        const OutputAgreement *output = &e->agreement.outputs.items[i];
        if (output->left_out)
            printf("%-21s %s: %s\n", "not compared", printable(a->arena, output->name),
                   output->left_out);
        else
            printf("%-21s %.1f dB  %s\n", "SQNR against baseline", output->sqnr_db,
                   printable(a->arena, output->name));
    }
    if (verdict_name(e, a))
        printf("%-21s %s\n", "verdict", verdict_name(e, a));
}

static Outcome judge(const Evaluation *e, const Arguments *a) {
    const AccuracyComparison *c = &e->accuracy;
    fflush(stdout);
    if (c->verdict == VERDICT_INCONCLUSIVE) {
        diag_warning(a->diag,
                     "%s loses %.2f points against %s, but %" PRId64
                     " samples are too few to tell that from chance",
                     a->path, -100 * c->gain.value, a->baseline, e->scorings->samples);
        diag_note(a->diag, "score more samples, or add --min-sqnr, which needs few");
    }
    if (c->verdict == VERDICT_FAILED) {
        diag_file_error(a->diag, a->path, "loses %.2f points of %s against %s, where %g is allowed",
                        -100 * c->gain.value, e->metric->main_score, a->baseline,
                        100 * e->tolerance);
        for (int i = 0; i < c->worse.count && i < SAMPLES_NAMED; i++)
            diag_note(a->diag, "sample %" PRId64 " (%s) got worse", c->worse.items[i],
                      e->scorings->files[c->worse.items[i]]);
    }
    if (misses_sqnr(e, a))
        diag_file_error(a->diag, a->path, "output '%s' has an SQNR of %.1f dB against %s, below %g",
                        e->agreement.worst->name, e->agreement.worst->sqnr_db, a->baseline,
                        a->least_sqnr_db.value);
    if (c->verdict != VERDICT_FAILED && !misses_sqnr(e, a))
        return OUTCOME_DONE;
    diag_note(a->diag, "check that the calibration data is like this data and is prepared alike; "
                       "`qcc compile --min-sqnr DB` trades speed for accuracy");
    return OUTCOME_GATE_MISSED;
}

static bool changes_the_model(const CompileOptions *c) {
    return c->import.inputs.count || c->import.outputs.count || c->import.input_shapes.count ||
           c->rule_files.count || c->use_global_stats;
}

const Metric *chosen_metric(const Arguments *a) {
    const Metric *metric = a->metric               ? metrics[a->metric - 1]
                           : a->scoring.dictionary ? &metric_ctc
                                                   : &metric_top1;
    if ((metric == &metric_ctc) == (a->scoring.dictionary != NULL))
        return metric;
    usage_error(a, "--metric ctc and --dict FILE go together");
    return NULL;
}

static Outcome check_usage(const Arguments *a) {
    if (!a->data.path || (!a->scoring.labels && !a->baseline))
        return usage_error(a, "eval needs --input DATA, and --labels PATH or --baseline DIR|MODEL");
    if (a->tolerance.given && !(a->baseline && a->scoring.labels))
        return usage_error(a, "--tolerance goes with --baseline and --labels");
    if (a->least_sqnr_db.given && !a->baseline)
        return usage_error(a, "--min-sqnr goes with --baseline, the model to compare with");
    if (!a->scoring.labels && (a->metric || a->scoring.dictionary))
        return usage_error(a, "a metric needs --labels PATH");
    if (is_bundle(a->arena, a->path) && (!a->baseline || is_bundle(a->arena, a->baseline)) &&
        changes_the_model(&a->compile))
        return usage_error(a, "%s is a bundle; options that change the model go to compile",
                           a->path);
    return OUTCOME_DONE;
}

static Outcome eval(Arguments *a) {
    Evaluation e = {.sides = a->baseline ? SIDES : 1,
                    .tolerance =
                        (a->tolerance.given ? a->tolerance.value : DEFAULT_TOLERANCE_POINTS) / 100};
    if (check_usage(a) != OUTCOME_DONE || !(e.metric = chosen_metric(a)))
        return OUTCOME_USAGE;
    Outcome outcome = OUTCOME_FAILED;
    if (open_sides(&e, a) && measure(&e, a)) {
        if (a->json)
            print_json(a->arena, result_json(&e, a));
        else
            print_result(&e, a);
        outcome = judge(&e, a);
    }
    for (int side = 0; side < SIDES; side++) {
        json_decref(e.scores[side]);
        dataset_close(e.data[side]);
        runner_close(&e.runners[side]);
    }
    return outcome;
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
    "  qcc eval detector/ --input images/ --labels instances.json --metric map\n"
    "  qcc eval resnet50/ --input val/ --labels val/labels.txt --baseline resnet50.onnx\n"
    "  qcc eval resnet50/ --input photos/ --baseline resnet50.onnx --min-sqnr 25\n",
    eval,
};
