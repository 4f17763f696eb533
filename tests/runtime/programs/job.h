/* Work for the model of test_servers.py, through the API of a shared library. */
#ifndef QCC_TESTS_RUNTIME_PROGRAMS_JOB_H
#define QCC_TESTS_RUNTIME_PROGRAMS_JOB_H

#include <qcc/library.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_BATCH = 3, MOST_SIDE = 66, MOST_OUTPUTS = 8, CAPACITY = 1 << 15 };

/* Some frames of noise, which are the same for the same size. */
typedef struct {
    int batch, height, width;
} Frames;

/* One user's instance and memory. All zeros to begin with. */
typedef struct {
    QccInstance *instance;
    QccError error;
    QccTensor in, out[MOST_OUTPUTS];
    uint8_t photo[(MOST_SIDE * MOST_SIDE + MOST_BATCH) * 3];
    uint8_t input[MOST_BATCH * MOST_SIDE * MOST_SIDE];
    int64_t outputs[MOST_OUTPUTS][CAPACITY];
} Job;

/* Makes the input, and points the outputs at the job's memory. */
QccStatus job_fit(Job *job, Frames frames);
QccStatus job_run(Job *job);
/* A hash of the last run's outputs. */
uint64_t job_digest(const Job *job);

#define REQUIRE(job, condition)                                                                    \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: not %s; the last error: %s\n", __FILE__, __LINE__, #condition, \
                    (job)->error.message);                                                         \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

#endif
