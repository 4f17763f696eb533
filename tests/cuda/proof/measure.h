/* Runs one program on the CPU and on the GPU, compares their bytes, and times the GPU. */
#ifndef QCC_TESTS_CUDA_PROOF_MEASURE_H
#define QCC_TESTS_CUDA_PROOF_MEASURE_H

#include "runtime/weights.h"
#include "tests/support/test.h"

/* The program may be for either target. */
typedef struct {
    const char *name;
    const QccProgram *program;
    QccWeights weights;
} Subject;

typedef struct {
    bool equal; /* to the CPU's bytes, in the first run and in the last */
    double seconds;
    int64_t int8_macs;
    LIST(QccStepProfile) steps;
} Measurement;

typedef struct {
    double seconds; /* to spend on timing each provider */
    bool profiles;  /* also times each step */
} Effort;

/* As qcc chooses, and with cuBLAS for every layer that it can take. */
enum { BY_QCC, BY_CUBLAS, PROVIDERS };

/* The first extent of the first input; 0 if it varies. */
int64_t fixed_batch(const QccProgram *program);
/* On random inputs that lie in device memory. Ends the process if a run fails. */
void measure(Fixture *t, const Subject *subject, int64_t batch, const Effort *effort,
             Measurement results[PROVIDERS]);

#endif
