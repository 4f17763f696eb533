/* qcc bench. */
#include "tools/qcc/command.h"

static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void print_profile(Arena *arena, const json_t *steps) {
    printf("%9s %6s %8s %8s  %-12s %-16s %s\n", "ms", "share", "GMAC/s", "of peak", "kernel",
           "algorithm", "name");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        double rate = number_at(step, "gmacs_per_second");
        printf("%9.4f %5.1f%% %8s %8s  %-12s %-16s %s\n", number_at(step, "ms"),
               100 * number_at(step, "share"), rate > 0 ? arena_printf(arena, "%.1f", rate) : "",
               rate > 0 ? arena_printf(arena, "%.0f%%", 100 * number_at(step, "share_of_peak"))
                        : "",
               text_at(step, "kernel"), text_at(step, "algorithm"),
               printable(arena, text_at(step, "name")));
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
    printf("setting  %s, %s, batch %.0f, threads %.0f\n", text_at(result, "precision"),
           text_at(result, "isa"), number_at(result, "batch"), number_at(result, "threads"));
    printf("median   %.4g ms over %.0f runs (80%% of them from %.4g to %.4g)\n",
           number_at(result, "median_ms"), number_at(result, "runs"), number_at(result, "p10_ms"),
           number_at(result, "p90_ms"));
    printf("min      %.4g ms\nrate     %.1f items a second\n", number_at(result, "min_ms"),
           number_at(result, "items_per_second"));
    json_decref(result);
}

static Outcome bench(Arguments *a) {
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
        print_json(result);
    else
        print_times(a->arena, result);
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
    "  qcc bench reader/ --input-shape x=1x3x32x320 --profile\n",
    bench,
};
