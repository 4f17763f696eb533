/* qcc bench. */
#include "tools/qcc/command.h"

#include "compiler/data/text.h"
#include "compiler/gates/speed.h"

#include <string.h>

enum { DEFAULT_TOLERANCE_PERCENT = 5, LAYERS_SHOWN = 8 };

static void print_profile(Arena *arena, const json_t *steps) {
    printf("%9s %6s %8s %8s  %-12s %-16s %s\n", "ms", "share", "GMAC/s", "of peak", "kernel",
           "algorithm", "name");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        double rate = json_number_at(step, "gmacs_per_second"),
               of_peak = json_number_at(step, "share_of_peak");
        printf("%9.4f %5.1f%% %8s %8s  %-12s %-16s %s\n", json_number_at(step, "ms"),
               100 * json_number_at(step, "share"),
               rate > 0 ? arena_printf(arena, "%.1f", rate) : "",
               of_peak > 0 ? arena_printf(arena, "%.0f%%", 100 * of_peak) : "",
               json_text_at(step, "kernel"), json_text_at(step, "algorithm"),
               printable(arena, json_text_at(step, "name")));
    }
    putchar('\n');
}

static void print_times(Arena *arena, json_t *result) {
    if (json_object_get(result, "profile"))
        print_profile(arena, json_object_get(result, "profile"));
    const char *name;
    json_t *shape;
    json_object_foreach(json_object_get(result, "inputs"), name, shape) {
        printf("input    %s=", printable(arena, name));
        for (size_t i = 0; i < json_array_size(shape); i++)
            printf("%s%lld", i ? "x" : "", (long long)json_integer_value(json_array_get(shape, i)));
        putchar('\n');
    }
    printf("setting  %s, %s, batch %.0f, threads %.0f\n", json_text_at(result, "precision"),
           json_text_at(result, "isa"), json_number_at(result, "batch"),
           json_number_at(result, "threads"));
    printf("median   %.4g ms over %.0f runs (80%% of them from %.4g to %.4g)\n",
           json_number_at(result, "median_ms"), json_number_at(result, "runs"),
           json_number_at(result, "p10_ms"), json_number_at(result, "p90_ms"));
    printf("min      %.4g ms\nrate     %.1f items a second\n", json_number_at(result, "min_ms"),
           json_number_at(result, "items_per_second"));
}

static json_t *steps_json(const StepTimes *side) {
    if (!side->steps)
        return json_null();
    return json_pack("{sf ss sI}", "ms", side->ms, "steps", side->steps, "macs",
                     (json_int_t)side->macs);
}

static json_t *comparison_json(Bench *benches[SIDES], const SpeedComparison *c, double tolerance) {
    json_t *layers = json_array(), *result = bench_figures(benches[CANDIDATE]);
    for (int i = 0; i < c->layers.count; i++) {
        const LayerTimes *layer = &c->layers.items[i];
        json_array_append_new(layers, json_pack("{ss sf so so}", "name",
                                                utf8_repair(benches[0]->arena, layer->name),
                                                "added_ms", layer_added_ms(layer), "candidate",
                                                steps_json(&layer->sides[CANDIDATE]), "baseline",
                                                steps_json(&layer->sides[BASELINE])));
    }
    json_t *more = json_pack(
        "{so sf s[ff] sf ss si so}", "baseline", bench_figures(benches[BASELINE]), "change",
        c->slowdown.value, "interval", c->slowdown.low, c->slowdown.high, "tolerance", tolerance,
        "verdict", verdict_names[c->verdict], "rounds", c->rounds, "layers", layers);
    json_object_update_new(result, more);
    return result;
}

static const char *what_changed(Arena *arena, const LayerTimes *layer) {
    const StepTimes *now = &layer->sides[CANDIDATE], *before = &layer->sides[BASELINE];
    if (!now->steps || !before->steps)
        return arena_printf(arena, "%s: %s", now->steps ? "new" : "gone",
                            now->steps ? now->steps : before->steps);
    if (strcmp(now->steps, before->steps) != 0)
        return arena_printf(arena, "%s, was %s", now->steps, before->steps);
    if (now->macs == before->macs || !before->macs)
        return now->steps;
    return arena_printf(arena, "%s, %.2f times the multiply-adds", now->steps,
                        (double)now->macs / (double)before->macs);
}

/* All of them, or those few that add a noticeable part of the baseline's time. */
static void print_layers(Arena *arena, const SpeedComparison *c, double baseline_ms, bool all) {
    printf("\n%9s %9s %9s  %s\n", "added ms", "ms", "baseline", "layer");
    for (int i = 0; i < c->layers.count; i++) {
        const LayerTimes *layer = &c->layers.items[i];
        if (!all && i && (i == LAYERS_SHOWN || layer_added_ms(layer) < baseline_ms / 200))
            break;
        printf("%+9.4f %9.4f %9.4f  %s: %s\n", layer_added_ms(layer), layer->sides[CANDIDATE].ms,
               layer->sides[BASELINE].ms, printable(arena, layer->name),
               what_changed(arena, layer));
    }
}

static void explain_slowdown(const Arguments *a, const SpeedComparison *c, double tolerance) {
    static const char *const advice[] = {
        [CAUSE_SAME_STEPS] = "the same kernels take longer: compare the `inputs` and `layers` in "
                             "the two report.json files, and time again on an idle machine",
        [CAUSE_FLOAT] = "layers that were INT8 run in float: report.json gives each one's reason, "
                        "and a lower accuracy target keeps more in INT8",
        [CAUSE_MORE_WORK] = "the model does more multiply-adds: compare the two with `qcc info`",
        [CAUSE_OTHER_STEPS] = "the model became other steps, as when a fusion is lost: compare the "
                              "two compiles' --dump-dir",
    };
    fflush(stdout);
    diag_file_error(a->diag, a->path, "takes %.1f%% longer than %s, where %g%% is allowed",
                    100 * c->slowdown.value, a->baseline, 100 * tolerance);
    diag_note(a->diag, "%s", advice[speed_main_cause(c)]);
    diag_note(a->diag, "if that is meant, make this bundle the baseline, or raise --tolerance");
}

static Outcome report_comparison(const Arguments *a, Bench *benches[SIDES],
                                 const SpeedComparison *c, double tolerance) {
    json_t *result = comparison_json(benches, c, tolerance);
    if (a->json) {
        print_json(a->arena, result);
    } else {
        double baseline_ms = json_number_at(json_object_get(result, "baseline"), "median_ms");
        print_times(a->arena, result);
        printf("baseline %.4g ms\nchange   %+.1f%% (99%% interval %+.1f%% to %+.1f%%, from %d "
               "rounds)\n"
               "verdict  %s, at a tolerance of %g%%\n",
               baseline_ms, 100 * c->slowdown.value, 100 * c->slowdown.low, 100 * c->slowdown.high,
               c->rounds, verdict_names[c->verdict], 100 * tolerance);
        if (a->bench.profile || c->verdict != VERDICT_PASSED)
            print_layers(a->arena, c, baseline_ms, a->bench.profile);
        json_decref(result);
    }
    if (c->verdict == VERDICT_INCONCLUSIVE) {
        diag_warning(a->diag, "%s seems slower than %s, but the timing is too noisy to tell",
                     a->path, a->baseline);
        diag_note(a->diag, "time on an idle machine, or for more --seconds");
    }
    if (c->verdict != VERDICT_FAILED)
        return OUTCOME_DONE;
    explain_slowdown(a, c, tolerance);
    return OUTCOME_GATE_MISSED;
}

static Outcome bench_against_baseline(Arguments *a) {
    if (a->runs)
        return usage_error(a, "--baseline times in rounds: give --seconds, not --runs");
    double tolerance = (a->tolerance.given ? a->tolerance.value : DEFAULT_TOLERANCE_PERCENT) / 100;
    const char *paths[SIDES] = {a->path, a->baseline};
    Runner runners[SIDES] = {0};
    Bench *benches[SIDES];
    bool ok = true;
    for (int side = 0; ok && side < SIDES; side++) {
        Bench *b = benches[side] = NEW(a->arena, Bench);
        *b = (Bench){a->arena, a->diag, &runners[side]};
        Preprocess preprocess = a->preprocess;
        BenchOptions options = a->bench;
        options.preprocess = &preprocess;
        ok = runner_open_bundle(a->arena, paths[side], (int)a->threads, b->runner, a->diag);
        preprocess_inherit(a->arena, &preprocess, &b->runner->preprocess);
        ok = ok && (side == CANDIDATE ? bench_prepare(b, &options)
                                      : speed_prepare_baseline(b, benches[CANDIDATE], options));
    }
    SpeedComparison comparison;
    Outcome outcome = ok && speed_compare(benches, a->bench.seconds, tolerance, &comparison)
                          ? report_comparison(a, benches, &comparison, tolerance)
                          : OUTCOME_FAILED;
    for (int side = 0; side < SIDES; side++)
        runner_close(&runners[side]);
    return outcome;
}

static Outcome bench(Arguments *a) {
    if (a->baseline)
        return bench_against_baseline(a);
    if (a->tolerance.given)
        return usage_error(a, "--tolerance goes with --baseline DIR");
    Runner runner;
    json_t *result = NULL;
    if (runner_open_bundle(a->arena, a->path, (int)a->threads, &runner, a->diag)) {
        preprocess_inherit(a->arena, &a->preprocess, &runner.preprocess);
        result = bench_bundle(a->arena, &runner, &a->bench, a->diag);
    }
    runner_close(&runner);
    if (!result)
        return OUTCOME_FAILED;
    if (a->json)
        print_json(a->arena, json_incref(result));
    else
        print_times(a->arena, result);
    json_decref(result);
    return OUTCOME_DONE;
}

const Command command_bench = {
    "bench",
    BENCH,
    "DIR",
    "[options]",
    "time a bundle on random inputs",
    "  qcc bench resnet50/ --threads 1\n"
    "  qcc bench resnet50/ --batch 8 --json\n"
    "  qcc bench reader/ --input-shape x=1x3x32x320 --profile\n"
    "  qcc bench resnet50/ --baseline released/resnet50/ --tolerance 5\n",
    bench,
};
