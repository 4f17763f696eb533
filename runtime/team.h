/* Runs a series of phases in one parallel region, without barriers. */
#ifndef QCC_RUNTIME_TEAM_H
#define QCC_RUNTIME_TEAM_H

#include "runtime/memory.h"

#define QCC_MAX_TASKS INT32_MAX

typedef struct {
    const QccKernel *kernel;
    QccCall *call;
    int phase;
    bool backwards; /* each thread starts at the end of its share */
    int64_t tasks;  /* 1 to QCC_MAX_TASKS */
} QccTasks;

typedef struct {
    QccTasks now;
    QccTasks later; /* the next with weights to fetch; its kernel is NULL if there are none */
    char *scratch;  /* of thread 0 */
    size_t scratch_stride;
} QccPhase;

/* Gives the next phase, or false at the end. Called while no task runs, by whichever thread
 * finished the phase before. */
typedef bool QccNextPhase(void *context, QccPhase *phase);

typedef struct QccTeam QccTeam;

/* `crowded` says that there are more threads than CPUs. NULL without memory. */
QccTeam *qcc_team_create(QccPool *pool, int threads, bool crowded);
/* With a NULL team the calling thread does it all. */
void qcc_team_run(QccTeam *team, QccNextPhase *next, void *context);

#endif
