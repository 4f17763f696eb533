/* A test matrix: models, and the settings in which each is compiled, checked and timed. */
#ifndef QCC_COMPILER_MATRIX_MATRIX_H
#define QCC_COMPILER_MATRIX_MATRIX_H

#include "ir/arena.h"
#include "ir/diag.h"

typedef LIST(int) Counts;

/* The fields are the keys that docs/ci.md lists. */
typedef struct {
    const char *name, *model, *calib, *input;
    Strings options, int8_options, eval_options, bench_options;
    Strings devices, precisions;
    Counts threads, batches;
    double min_sqnr, min_float_sqnr, timeout;
} MatrixEntry;

typedef struct {
    const char *folder; /* where its paths start */
    LIST(MatrixEntry) entries;
} Matrix;

bool matrix_read(Arena *arena, const char *path, Matrix *matrix, Diag *diag);

#endif
