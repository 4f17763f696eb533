/* Times a bundle on random inputs. */
#ifndef QCC_COMPILER_RUNNING_BENCH_H
#define QCC_COMPILER_RUNNING_BENCH_H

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

#endif
