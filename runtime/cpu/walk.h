/* A task's part of a walk. */
#ifndef QCC_RUNTIME_CPU_WALK_H
#define QCC_RUNTIME_CPU_WALK_H

#include "runtime/ops/walk.h"

/* A task's share of the items that its phase was planned for. */
static inline QccSpan qcc_task_span(const QccCall *call, QccTask task, int64_t items) {
    return qcc_span(items, call->tasks[task.phase], task.index);
}

/* Room for `count` floats in scratch, and for loops that spill a vector past them. */
static inline int64_t qcc_padded_floats(int64_t count) {
    return qcc_round_up(count, QCC_ALIGNMENT) + QCC_ALIGNMENT;
}

#endif
