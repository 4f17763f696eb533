/* How close a model's outputs are to its baseline's. It needs no labels. */
#ifndef QCC_COMPILER_GATES_AGREEMENT_H
#define QCC_COMPILER_GATES_AGREEMENT_H

#include "compiler/gates/verdict.h"
#include "compiler/running/runner.h"

typedef struct {
    const char *name;
    double sqnr_db;
    const char *left_out; /* why it has no figure, else NULL */
} OutputAgreement;

typedef struct {
    LIST(OutputAgreement) outputs;
    const OutputAgreement *worst;
    int batch; /* the most samples in one run */
} Agreement;

/* Runs both on the same samples. `only` may name one output. It is an error if none can be
 * compared. */
bool agreement_measure(Arena *arena, Runner runners[SIDES], Dataset *data[SIDES], const char *only,
                       Agreement *out, Diag *diag);

#endif
