/* What a matrix's run leaves behind: logs, JSON and JUnit XML. */
#include "compiler/data/text.h"
#include "compiler/matrix/steps.h"

#include <inttypes.h>

enum { FORMAT_VERSION = 1 };

const char *const step_status_names[] = {"passed", "failed", "skipped"};

int steps_count(Steps steps, StepStatus status) {
    int count = 0;
    for (int i = 0; i < steps.count; i++)
        count += steps.items[i]->status == status;
    return count;
}

const char *step_verdict_line(Arena *arena, const Step *step) {
    return arena_printf(arena, "Run %s with command - %s - %s !",
                        step->status == STEP_PASSED ? "successfully"
                                                    : step_status_names[step->status],
                        step->entry->name, step->command);
}

bool step_write_log(Arena *arena, const Step *step, const char *folder, const char *results,
                    Diag *diag) {
    NewFile file;
    if (!new_file_open(arena, path_join(arena, results, step->log), &file, diag))
        return false;
    fprintf(file.stream, "$ cd %s\n$ %s\n%s%s%s%s\n", shell_quoted(arena, folder), step->command,
            step->output ? step->output : "", step_status_names[step->status],
            step->reason ? ": " : "", step->reason ? step->reason : "");
    return new_file_commit(&file, diag);
}

static json_t *step_json(Arena *arena, const Step *step) {
    return json_pack("{ss ss ss ss so so ss so so ss sf sO?}", "model", step->entry->name, "step",
                     step->action, "device", step->device, "precision", step->precision, "threads",
                     step->threads ? json_integer(step->threads) : json_null(), "batch",
                     step->batch ? json_integer(step->batch) : json_null(), "status",
                     step_status_names[step->status], "reason", json_of_text(arena, step->reason),
                     "command", json_of_text(arena, step->command), "log", step->log, "seconds",
                     step->seconds, "result", step->result);
}

bool steps_write_json(Arena *arena, Steps steps, const char *path, Diag *diag) {
    NewFile file;
    if (!new_file_open(arena, path, &file, diag))
        return false;
    json_t *root = json_pack("{si}", "format_version", FORMAT_VERSION), *list = json_array();
    for (StepStatus status = 0; status < STEP_STATUSES; status++)
        json_object_set_new(root, step_status_names[status],
                            json_integer(steps_count(steps, status)));
    for (int i = 0; i < steps.count; i++)
        json_array_append_new(list, step_json(arena, steps.items[i]));
    json_object_set_new(root, "steps", list);
    fputs(json_to_text(arena, root, JSON_FOR_RESULTS), file.stream);
    return new_file_commit(&file, diag);
}

/* Characters that XML cannot hold become U+FFFD. */
static void write_escaped(FILE *stream, const char *text) {
    while (*text) {
        uint32_t c = utf8_next(&text);
        bool legal = c == '\t' || (c >= ' ' && c < 0xd800) || (c >= 0xe000 && c < 0xfffe) ||
                     (c >= 0x10000 && c < 0x110000);
        if (c == '\n' || (c >= ' ' && c < 0x7f && c != '<' && c != '>' && c != '&' && c != '"'))
            fputc((int)c, stream);
        else
            fprintf(stream, "&#%" PRIu32 ";", legal ? c : 0xfffd);
    }
}

static void write_totals(FILE *stream, const char *element, const char *name, Steps steps) {
    double seconds = 0;
    for (int i = 0; i < steps.count; i++)
        seconds += steps.items[i]->seconds;
    fprintf(
        stream,
        "<%s name=\"%s\" tests=\"%d\" failures=\"%d\" errors=\"0\" skipped=\"%d\" time=\"%.3f\">\n",
        element, name, steps.count, steps_count(steps, STEP_FAILED),
        steps_count(steps, STEP_SKIPPED), seconds);
}

static void write_case(FILE *stream, const Step *step) {
    fprintf(stream, "  <testcase classname=\"%s\" name=\"%s\" time=\"%.3f\">\n", step->entry->name,
            step->name, step->seconds);
    if (step->status != STEP_PASSED) {
        fprintf(stream, "    <%s message=\"", step->status == STEP_FAILED ? "failure" : "skipped");
        write_escaped(stream, step->reason);
        fputs("\"/>\n", stream);
    }
    fputs("    <system-out>$ ", stream);
    write_escaped(stream, step->command);
    fputc('\n', stream);
    write_escaped(stream, step->output ? step->output : "");
    fputs("</system-out>\n  </testcase>\n", stream);
}

bool steps_write_junit(Arena *arena, Steps steps, const char *path, Diag *diag) {
    NewFile file;
    if (!new_file_open(arena, path, &file, diag))
        return false;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", file.stream);
    write_totals(file.stream, "testsuites", "qcc test", steps);
    for (int at = 0; at < steps.count;) {
        Steps suite = {steps.items + at};
        for (; at < steps.count && steps.items[at]->entry == suite.items[0]->entry; at++)
            suite.count++;
        write_totals(file.stream, "testsuite", suite.items[0]->entry->name, suite);
        for (int i = 0; i < suite.count; i++)
            write_case(file.stream, suite.items[i]);
        fputs("</testsuite>\n", file.stream);
    }
    fputs("</testsuites>\n", file.stream);
    return new_file_commit(&file, diag);
}
