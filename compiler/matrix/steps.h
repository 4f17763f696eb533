/* The commands that a matrix stands for, and what came of them. */
#ifndef QCC_COMPILER_MATRIX_STEPS_H
#define QCC_COMPILER_MATRIX_STEPS_H

#include "compiler/json.h"
#include "compiler/matrix/matrix.h"

typedef enum { STEP_PASSED, STEP_FAILED, STEP_SKIPPED, STEP_STATUSES } StepStatus;

typedef struct Step Step;
struct Step {
    const MatrixEntry *entry;
    const char *action; /* "compile", "eval" or "bench" */
    const char *device, *precision;
    int threads, batch;  /* 0 where they do not apply */
    const Step *needs;   /* the one that compiles its bundle */
    const char *name;    /* as in "cpu-int8-t1-b2-eval" */
    Strings words;       /* from "qcc" on */
    const char *command; /* the same, quoted for a shell */
    const char *log;     /* within the results folder */

    StepStatus status;
    const char *reason; /* unless it passed */
    const char *output; /* all that it printed */
    json_t *result;     /* what it printed as JSON, or NULL */
    double seconds;
};
typedef LIST(Step *) Steps;

/* plan.c. Adds an entry's steps, in order. `results` is an absolute path. */
void steps_plan(Arena *arena, const MatrixEntry *entry, const char *results, Steps *steps);
const char *shell_quoted(Arena *arena, const char *word);

/* execute.c. Runs the step as a process of its own in `folder`. A step that fails is no error; one
 * that cannot be started is. */
bool step_execute(Arena *arena, Step *step, const char *folder, Diag *diag);
/* Why no CUDA device can be used, or NULL if one can. */
const char *cuda_absence(Arena *arena);

/* results.c */
extern const char *const step_status_names[];
int steps_count(Steps steps, StepStatus status);
/* Its line of the results log. */
const char *step_verdict_line(Arena *arena, const Step *step);
bool step_write_log(Arena *arena, const Step *step, const char *folder, const char *results,
                    Diag *diag);
bool steps_write_json(Arena *arena, Steps steps, const char *path, Diag *diag);
bool steps_write_junit(Arena *arena, Steps steps, const char *path, Diag *diag);

#endif
