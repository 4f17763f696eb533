/* Something to run data through: a bundle, or a model in float. */
#ifndef QCC_COMPILER_RUNNING_RUNNER_H
#define QCC_COMPILER_RUNNING_RUNNER_H

#include "codegen/executor.h"
#include "compiler/compile.h"
#include "compiler/data/preprocess.h"
#include "compiler/running/input_watch.h"
#include "qcc/runtime.h"

typedef struct Taps Taps;

typedef struct {
    const char *path;
    const char *precision;
    Ports inputs, outputs;
    bool *counted;         /* for each output: whether only a run can tell its number of rows */
    Preprocess preprocess; /* what a bundle remembers */
    DimBindings typical;   /* the extents that a bundle was tuned for */
    InputRange *ranges;    /* for each input of a bundle, as calibrated */
    bool timing_only;
    Target target;

    void *library;
    const QccProgram *program;
    const char *weights;
    QccModel *model;
    QccInstance *instance;
    Executor *executor;
    Taps *taps; /* NULL, or inner tensors that count as the last outputs */
} Runner;

/* Whether `path` is a folder with a report.json. */
bool is_bundle(Arena *arena, const char *path);
/* After any of these, whether it succeeds or not, call runner_close. */
bool runner_open_bundle(Arena *arena, const char *folder, int threads, Runner *runner, Diag *diag);
bool runner_open_model(Arena *arena, const CompileOptions *options, Runner *runner, Diag *diag);
/* For a graph that outlives it, and reports to its diag. */
bool runner_open_graph(Arena *arena, const char *path, const Graph *g,
                       const ExecutorOptions *options, Runner *runner);
void runner_close(Runner *runner);
/* Gives a bundle a new model and instance. */
bool runner_reload(Runner *runner, Diag *diag);

/* The arguments of qcc_run. */
typedef struct {
    QccTensor *inputs, *outputs;
} BundleCall;

/* Plans the bundle for the feed, and makes room for its outputs in `arena`. */
bool runner_prepare(Runner *runner, Arena *arena, const Feed *feed, BundleCall *call, Diag *diag);
bool runner_call(Runner *runner, const Feed *feed, const BundleCall *call, Diag *diag);
/* Fills in a tensor for each output, made in `arena`. */
bool runner_run(Runner *runner, Arena *arena, const Feed *feed, Tensor *outputs, Diag *diag);

/* One feed and what it gave. */
typedef struct {
    Arena *arena; /* lasts for the call to the consumer */
    const Runner *runner;
    const Feed *feed;
    const Tensor *outputs;
} Result;

typedef bool ResultConsumer(void *context, const Result *result);

bool runner_run_all(Runner *runner, Dataset *data, ResultConsumer *consume, void *context,
                    Diag *diag);
/* Sample i has the output's rows starts[i] up to starts[i + 1]. NULL if axis 0 of the output does
 * not go by sample. */
const int64_t *result_row_starts(const Result *result, int output);
/* The index of the output called `name`, or -1 after an error. */
int runner_find_output(Arena *arena, const Runner *runner, const char *name, Diag *diag);

/* report.c: fills in all that report.json tells, and returns the bundle's name or NULL. */
const char *runner_read_report(Arena *arena, Runner *runner, Diag *diag);

#endif
