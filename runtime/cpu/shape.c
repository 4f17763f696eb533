/* dims, iota and reshape. */
#include "runtime/cpu/rows.h"
#include "runtime/cpu/walk.h"
#include "runtime/ops/movement.h"

#include <string.h>

static QccStatus plan_dims(QccCall *call) {
    qcc_param_ints(call, "values", call->plan, QCC_MOST_DIMS);
    call->tasks[0] = 1;
    return QCC_OK;
}

static void run_dims(QccCall *call, QccTask task) {
    (void)task;
    for (int64_t i = 0, count = qcc_view_elements(call->out); i < count; i++)
        qcc_view_set_whole(call->out, i, ((const int64_t *)call->plan)[i]);
}

const QccKernel qcc_kernel_dims = {"dims", QCC_MOST_DIMS * sizeof(int64_t), qcc_dims_pack,
                                   plan_dims, run_dims};

static QccStatus plan_elements(QccCall *call) {
    call->tasks[0] = qcc_task_count(call, qcc_view_elements(call->out), 1);
    return QCC_OK;
}

static void run_iota(QccCall *call, QccTask task) {
    QccSpan span = qcc_task_span(call, task, qcc_view_elements(call->out));
    for (int64_t i = span.begin; i < span.end; i++)
        ((int64_t *)call->out->data)[i] = i;
}

const QccKernel qcc_kernel_iota = {"iota", .plan = plan_elements, .run = run_iota};

static void run_reshape(QccCall *call, QccTask task) {
    QccSpan span = qcc_task_span(call, task, qcc_view_elements(call->out));
    if (call->out->data != call->in->data)
        memcpy(qcc_view_at(call->out, span.begin), qcc_view_at(call->in, span.begin),
               (size_t)((span.end - span.begin) * qcc_view_size(call->out)));
}

const QccKernel qcc_kernel_reshape = {"reshape", .plan = plan_elements, .run = run_reshape,
                                      .is_view = true};
