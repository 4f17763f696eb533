/* An instance, as planning, running and the compiler's executor see it. */
#ifndef QCC_RUNTIME_INSTANCE_H
#define QCC_RUNTIME_INSTANCE_H

#include "runtime/call.h"
#include "runtime/layout.h"
#include "runtime/team.h"

/* Sees each result that is computed, after its step, on any of the run's threads. */
typedef void QccWatch(void *context, int tensor, const QccView *view);

typedef struct QccStepState {
    QccCall call;
    QccCallOwner owner;
    bool late;      /* it depends on a count, so it is planned again in each run */
    bool backwards; /* its first phase */
    struct QccStepState *next_with_weights; /* NULL if there is none */
    double seconds;
} QccStepState;

struct QccInstance {
    QccModel *model;
    const QccProgram *program;
    int threads;
    QccTeam *team; /* NULL for one thread */
    QccPool pool;
    QccStepState *steps;
    QccExtent *extents;
    bool has_counts;
    QccFailure failure;

    /* The plan. */
    bool planned;
    bool parallel; /* some phase may have more than one task */
    QccLayout layout;
    QccBlock arena;
    QccBlock work; /* a step's shared memory, then each thread's scratch */
    size_t shared_size, scratch_size;

    /* Where the caller's memory was in the last run: the inputs, then the outputs. */
    void **ports;
    bool bound; /* the views point there */

    void *device; /* the backend's own */

    bool profiling;
    QccWatch *watch;
    void *watch_context;
    const bool *skipped; /* NULL, or for each step whether the watch fills in its results instead */
};

/* Checks the inputs' shapes, and plans unless they are those of the last plan. */
QccStatus qcc_plan(QccInstance *instance, const QccTensor *inputs, QccError *error);
/* Plans a late step once the counts before it are found. A failure is left in the instance. */
QccStatus qcc_plan_late_step(QccInstance *instance, QccStepState *state);
/* Gives the extents the count that a step has found. A failure is left in the instance. */
bool qcc_record_count(QccInstance *instance, QccCall *call);

#endif
