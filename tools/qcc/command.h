/* The commands, and what a command line says. */
#ifndef QCC_TOOLS_QCC_COMMAND_H
#define QCC_TOOLS_QCC_COMMAND_H

#include "compiler/metrics/metric.h"
#include "compiler/precision/drop.h"
#include "compiler/running/bench.h"
#include "compiler/terminal.h"

typedef struct Command Command;

typedef struct {
    Arena *arena;
    Diag *diag;
    const Command *command;
    const char *path; /* the model or the bundle */
    const char *node; /* explain's second operand */
    Strings operands; /* of a command that takes several */
    Strings option_files;
    const char *destination;
    CompileOptions compile;
    DataOptions data;
    Preprocess preprocess;
    MetricOptions scoring;
    BenchOptions bench;
    const char *baseline;
    Limit tolerance, least_sqnr_db; /* against the baseline */
    Strings only_models;
    bool require_gpu;
    Strings passes, taps;
    /* Choices: 0 if absent, else the place in the option's list, from 1. */
    int precision, target, metric, decode, boxes;
    int64_t threads, batch, runs;
    const char *stats;
    Limit max_drop;
    DropTarget drop;
    Shard shard; /* all zeros if absent */
    bool symmetric, json, help, list_passes, has_radius;
} Arguments;

enum {
    COMPILE = 1 << 0,
    RUN = 1 << 1,
    EVAL = 1 << 2,
    BENCH = 1 << 3,
    OPT = 1 << 4,
    INFO = 1 << 5,
    EXPLAIN = 1 << 6,
    MERGE = 1 << 7,
    CALIBRATE = 1 << 8,
    TEST = 1 << 9,
    EXPORT = 1 << 10,
};

struct Command {
    const char *name;
    unsigned bit;
    const char *operand; /* as in "MODEL", or "FILE..." for several */
    const char *usage;   /* what follows it */
    const char *summary;
    const char *examples;
    Outcome (*run)(Arguments *a);
};

extern const Command command_compile, command_run, command_eval, command_bench, command_opt,
    command_info, command_test, command_explain, command_calibrate, command_merge, command_export;

/* Ends with NULL. */
extern const Command *const commands[];

/* What may stand in place of a command, to ask about qcc itself. */
typedef struct {
    const char *name, *value, *help;
    Outcome (*answer)(const Arguments *a, const char *value);
} Query;

/* Ends with a row without a name. */
extern const Query queries[];

#define EXIT_STATUSES "0 done, 1 bad input or failure, 2 wrong usage, 3 a gate missed."

/* calibrate.c: opens the file of --stats, and adopts or checks its options for the data. */
bool adopt_statistics(Arguments *a);

/* run.c. The data of --input, prepared as the runner remembers where no flag says otherwise. */
Dataset *open_data(Arguments *a, const Runner *runner);

/* arguments.c */
Outcome arguments_parse(Arguments *a, int argc, char **argv);
/* options.c */
void options_print(const Command *command, FILE *stream);

/* man_page.c */
void man_page_print(Arena *arena);
/* completion.c. False for a shell that it does not know. */
bool completion_print(Arena *arena, const char *shell);

/* eval.c. The one that --metric names or the other options imply; NULL after a usage error. */
const Metric *chosen_metric(const Arguments *a);

/* messages.c */
Outcome usage_error(const Arguments *a, const char *format, ...) DIAG_FORMAT(2);
/* As in "; did you mean 'run'?", or empty if none of `known` is close. */
const char *suggestion(Arena *arena, const char *word, const Strings *known);
/* Takes the reference. */
void print_json(Arena *arena, json_t *json);

#endif
