/* qcc test. */
#include "tools/qcc/command.h"

#include "compiler/matrix/steps.h"
#include "ir/file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const Arguments *a;
    char folder[PATH_MAX], results[PATH_MAX]; /* the matrix's, and the one to write */
    Steps steps;
} Test;

static bool contains(const Strings *names, const char *name) {
    for (int i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return true;
    return false;
}

static bool check_model_names(const Arguments *a, const Matrix *matrix) {
    Strings known = {0};
    for (int i = 0; i < matrix->entries.count; i++)
        LIST_PUSH(a->arena, &known, matrix->entries.items[i].name);
    for (int i = 0; i < a->only_models.count; i++) {
        const char *name = a->only_models.items[i];
        if (!contains(&known, name))
            return diag_file_error(a->diag, a->path, "has no model '%s'%s", name,
                                   suggestion(a->arena, name, &known));
    }
    return true;
}

static bool resolve(const char *path, char *absolute, Diag *diag) {
    return realpath(path, absolute) ||
           diag_file_error(diag, path, "cannot open: %s", strerror(errno));
}

static bool plan(Test *t) {
    const Arguments *a = t->a;
    const char *results = a->destination ? a->destination : "test-results";
    Matrix matrix;
    if (!matrix_read(a->arena, a->path, &matrix, a->diag) || !check_model_names(a, &matrix) ||
        !path_make_folders(a->arena, path_join(a->arena, results, "logs"), a->diag) ||
        !resolve(matrix.folder, t->folder, a->diag) || !resolve(results, t->results, a->diag))
        return false;
    for (int i = 0; i < matrix.entries.count; i++)
        if (!a->only_models.count || contains(&a->only_models, matrix.entries.items[i].name))
            steps_plan(a->arena, &matrix.entries.items[i], t->results, &t->steps);
    return true;
}

static bool run_step(const Test *t, Step *step) {
    const Arguments *a = t->a;
    const char *no_device = strcmp(step->device, "cuda") == 0 ? cuda_absence(a->arena) : NULL;
    if (no_device || (step->needs && step->needs->status != STEP_PASSED)) {
        step->status = no_device && a->require_gpu ? STEP_FAILED : STEP_SKIPPED;
        step->reason = no_device ? no_device : "its bundle did not compile";
    } else if (!step_execute(a->arena, step, t->folder, a->diag)) {
        return false;
    }
    fprintf(stderr, "%-7s %s %s%s%s\n", step_status_names[step->status], step->entry->name,
            step->name, step->reason ? ": " : "", step->reason ? step->reason : "");
    return step_write_log(a->arena, step, t->folder, t->results, a->diag);
}

/* The log grows step by step. The other two go first, lest a run that is cut short look passed. */
static bool run_steps(const Test *t) {
    Arena *arena = t->a->arena;
    Diag *diag = t->a->diag;
    const char *junit = path_join(arena, t->results, "junit.xml"),
               *json = path_join(arena, t->results, "results.json"),
               *path = path_join(arena, t->results, "results.log");
    unlink(junit);
    unlink(json);
    FILE *log = fopen(path, "we");
    if (!log)
        return diag_file_error(diag, path, "cannot write: %s", strerror(errno));
    bool ok = true;
    for (int i = 0; ok && i < t->steps.count; i++) {
        ok = run_step(t, t->steps.items[i]);
        if (ok && (fprintf(log, "%s\n",
                           printable(arena, step_verdict_line(arena, t->steps.items[i]))) < 0 ||
                   fflush(log) != 0))
            ok = diag_file_error(diag, path, "cannot write: %s", strerror(errno));
    }
    fclose(log);
    return ok && steps_write_json(arena, t->steps, json, diag) &&
           steps_write_junit(arena, t->steps, junit, diag);
}

/* The step of the same model, device, threads and batch as `row`, or NULL. */
static const Step *find_step(const Test *t, const Step *row, const char *precision,
                             const char *action) {
    for (int i = 0; i < t->steps.count; i++) {
        const Step *s = t->steps.items[i];
        if (s->entry == row->entry && s->threads == row->threads && s->batch == row->batch &&
            strcmp(s->device, row->device) == 0 && strcmp(s->precision, precision) == 0 &&
            strcmp(s->action, action) == 0)
            return s;
    }
    return NULL;
}

static const char *cell(Arena *arena, const Step *step, const char *key) {
    if (!step || step->status != STEP_PASSED)
        return step ? step_status_names[step->status] : "-";
    return arena_printf(arena, "%.1f", json_number_at(step->result, key));
}

static const char *speedup(Arena *arena, const Step *f32, const Step *int8) {
    if (!f32 || !int8 || f32->status != STEP_PASSED || int8->status != STEP_PASSED)
        return "-";
    return arena_printf(arena, "%.2fx",
                        json_number_at(f32->result, "median_ms") /
                            json_number_at(int8->result, "median_ms"));
}

static void print_table(const Test *t) {
    static const char format[] = "%-*s  %-6s %7s %5s %12s %12s %8s %8s %8s\n";
    Arena *arena = t->a->arena;
    int width = (int)strlen("model");
    for (int i = 0; i < t->steps.count; i++) {
        int length = (int)strlen(t->steps.items[i]->entry->name);
        width = length > width ? length : width;
    }
    printf(format, width, "model", "device", "threads", "batch", "f32 items/s", "int8 items/s",
           "speed", "f32 dB", "int8 dB");
    for (int i = 0; i < t->steps.count; i++) {
        const Step *row = t->steps.items[i];
        const Step *f32 = find_step(t, row, "f32", "bench"),
                   *int8 = find_step(t, row, "int8", "bench");
        if (row == (f32 ? f32 : int8))
            printf(format, width, row->entry->name, row->device,
                   row->threads ? arena_printf(arena, "%d", row->threads) : "-",
                   arena_printf(arena, "%d", row->batch), cell(arena, f32, "items_per_second"),
                   cell(arena, int8, "items_per_second"), speedup(arena, f32, int8),
                   cell(arena, find_step(t, row, "f32", "eval"), "worst_sqnr_db"),
                   cell(arena, find_step(t, row, "int8", "eval"), "worst_sqnr_db"));
    }
}

static Outcome summarize(const Test *t) {
    const Arguments *a = t->a;
    int passed = steps_count(t->steps, STEP_PASSED), failed = steps_count(t->steps, STEP_FAILED);
    print_table(t);
    printf("\n%d passed, %d failed, %d skipped\n", passed, failed,
           steps_count(t->steps, STEP_SKIPPED));
    fflush(stdout);
    if (passed && !failed)
        return OUTCOME_DONE;
    if (failed)
        diag_file_error(a->diag, a->path, "%d of %d steps failed", failed, t->steps.count);
    else
        diag_file_error(a->diag, a->path, "every step was skipped, so nothing was tested");
    diag_note(a->diag, "each step's command and output are in %s/logs", t->results);
    return OUTCOME_GATE_MISSED;
}

static Outcome test(Arguments *a) {
    Test t = {a};
    Outcome outcome = plan(&t) && run_steps(&t) ? summarize(&t) : OUTCOME_FAILED;
    for (int i = 0; i < t.steps.count; i++)
        json_decref(t.steps.items[i]->result);
    return outcome;
}

const Command command_test = {
    "test",
    TEST,
    "MATRIX.json",
    "[-o DIR] [options]",
    "compile, check and time models on each device, precision, thread count and batch size",
    "  qcc test matrix.json\n"
    "  qcc test matrix.json --models resnet50 --require-gpu -o results/\n",
    test,
};
