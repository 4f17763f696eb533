/* The parameters of the pools and of resize, on any device. */
#ifndef QCC_RUNTIME_OPS_SAMPLING_H
#define QCC_RUNTIME_OPS_SAMPLING_H

#include "qcc/functions.h"
#include "qcc/sampling.h"
#include "runtime/ops/view.h"
#include "runtime/ops/walk.h"

#ifdef __cplusplus
extern "C" {
#endif

/* 0 is down the image, and 1 across. */
QccPoolAxis qcc_pool_axis(const QccCall *call, int i);
/* Whether a pool by max or add works on the stored bytes. */
bool qcc_pools_bytes(const QccCall *call, QccFunction function);

/* The result is rows: one axis, the last that changes but at least the last but one, and what lies
 * inside it. That axis and each before it has a table: the QccTaps of its cells, and then
 * qcc_resize_max_taps weights for each. */
typedef struct {
    QccResizeAxis axes[QCC_MAX_RANK];
    size_t tables[QCC_MAX_RANK]; /* where each starts in shared memory */
    int axis;
    int64_t rows, inner, line, row;
    float outside;
    bool picks;  /* whole pixels are copied */
    bool copies; /* and need no conversion */
} QccResizing;

/* Also asks for the tables' shared memory. */
void qcc_resizing_plan(QccCall *call, QccResizing *p);

#ifdef __cplusplus
}
#endif

#endif
