#include "compiler/matrix/steps.h"

#include <string.h>

const char *shell_quoted(Arena *arena, const char *word) {
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+=.,/:@%";
    if (*word && !word[strspn(word, plain)])
        return word;
    const char *quoted = "";
    for (const char *quote; (quote = strchr(word, '\'')); word = quote + 1)
        quoted = arena_printf(arena, "%s%.*s'\\''", quoted, (int)(quote - word), word);
    return arena_printf(arena, "'%s%s'", quoted, word);
}

static void add_words(Arena *arena, Step *step, const Strings *words) {
    for (int i = 0; i < words->count; i++) {
        const char *word = shell_quoted(arena, words->items[i]);
        step->command = step->command ? arena_printf(arena, "%s %s", step->command, word) : word;
        LIST_PUSH(arena, &step->words, words->items[i]);
    }
}

#define ADD(arena, step, ...)                                                                      \
    add_words(arena, step,                                                                         \
              &(Strings){(const char *[]){__VA_ARGS__}, COUNT(((const char *[]){__VA_ARGS__}))})

static Step *add_step(Arena *arena, Steps *steps, Step settings, const char *operand) {
    Step *step = arena_copy(arena, &settings, sizeof settings);
    step->name =
        arena_printf(arena, "%s-%s%s%s-%s", step->device, step->precision,
                     step->threads ? arena_printf(arena, "-t%d", step->threads) : "",
                     step->batch ? arena_printf(arena, "-b%d", step->batch) : "", step->action);
    step->log = arena_printf(arena, "logs/%s-%s.log", step->entry->name, step->name);
    ADD(arena, step, "qcc", step->action, operand);
    LIST_PUSH(arena, steps, step);
    return step;
}

/* Last on the line, so that no option of the matrix can override what the step is named for. */
static void add_setting(Arena *arena, Step *step) {
    if (step->threads)
        ADD(arena, step, "--threads", arena_printf(arena, "%d", step->threads));
    ADD(arena, step, "--batch", arena_printf(arena, "%d", step->batch), "--json");
}

static bool is_int8(const Step *step) {
    return strcmp(step->precision, "int8") == 0;
}

static void plan_runs(Arena *arena, Steps *steps, Step settings, const char *bundle) {
    const MatrixEntry *entry = settings.entry;
    settings.action = "eval";
    Step *eval = add_step(arena, steps, settings, bundle);
    add_words(arena, eval, &entry->options);
    add_words(arena, eval, &entry->eval_options);
    ADD(arena, eval, "--input", entry->input, "--baseline", entry->model, "--min-sqnr",
        arena_printf(arena, "%g", is_int8(eval) ? entry->min_sqnr : entry->min_float_sqnr));
    add_setting(arena, eval);

    settings.action = "bench";
    Step *bench = add_step(arena, steps, settings, bundle);
    add_words(arena, bench, &entry->bench_options);
    add_setting(arena, bench);
}

static void plan_bundle(Arena *arena, Steps *steps, Step settings, const char *results) {
    const MatrixEntry *entry = settings.entry;
    const char *bundle = arena_printf(arena, "%s/bundles/%s-%s-%s", results, entry->name,
                                      settings.device, settings.precision);
    Step *compile = add_step(arena, steps, settings, entry->model);
    add_words(arena, compile, &entry->options);
    if (is_int8(compile)) {
        add_words(arena, compile, &entry->int8_options);
        ADD(arena, compile, "--calib", entry->calib);
    }
    ADD(arena, compile, "--target", settings.device, "--precision", settings.precision, "-o",
        bundle);

    settings.needs = compile;
    bool has_threads = strcmp(settings.device, "cpu") == 0;
    for (int t = 0; t < (has_threads ? entry->threads.count : 1); t++)
        for (int b = 0; b < entry->batches.count; b++) {
            settings.threads = has_threads ? entry->threads.items[t] : 0;
            settings.batch = entry->batches.items[b];
            plan_runs(arena, steps, settings, bundle);
        }
}

void steps_plan(Arena *arena, const MatrixEntry *entry, const char *results, Steps *steps) {
    for (int d = 0; d < entry->devices.count; d++)
        for (int p = 0; p < entry->precisions.count; p++)
            plan_bundle(
                arena, steps,
                (Step){entry, "compile", entry->devices.items[d], entry->precisions.items[p]},
                results);
}
