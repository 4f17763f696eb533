/* Times a bundle on random inputs. */
#ifndef QCC_COMPILER_RUNNING_BENCH_H
#define QCC_COMPILER_RUNNING_BENCH_H

#include "compiler/gates/verdict.h"
#include "compiler/running/runner.h"

typedef struct {
    const Preprocess *preprocess;
    Strings input_shapes; /* as in "x=1x3x32x100" */
    int batch;            /* 0: the model's own, or 1 */
    int runs;             /* 0: as many as `seconds` allows */
    double seconds;
    bool profile;
} BenchOptions;

/* The figures under the keys that docs/commands.md lists, or NULL. */
json_t *bench_bundle(Arena *arena, Runner *runner, const BenchOptions *options, Diag *diag);

/* Its parts, for timing several bundles in turns. The caller fills in the first three fields. */
typedef struct {
    Arena *arena;
    Diag *diag;
    Runner *runner;
    Feed feed;
    BundleCall call;
    Numbers times; /* in ms, of the runs that count */
} Bench;

/* Chooses the shapes and makes the inputs. */
bool bench_prepare(Bench *b, const BenchOptions *options);
/* Runs at least so many times and for at least so long, and adds each run's ms to `times`. */
bool bench_time(Bench *b, int least, double seconds, Numbers *times);
json_t *bench_figures(Bench *b);
/* In seconds. */
double bench_clock(void);

#endif
