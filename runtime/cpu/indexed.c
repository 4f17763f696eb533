/* The gathers and scatters. Each index, or tuple of them, picks a run of the data. */
#include "qcc/functions.h"
#include "runtime/cpu/rows.h"
#include "runtime/cpu/walk.h"
#include "runtime/ops/movement.h"

typedef QccIndexing Plan;

static QccStatus plan_picks(QccCall *call, QccIndexing indexing) {
    *(Plan *)call->plan = indexing;
    /* A scatter is one task, since updates of one element must land in order. */
    call->tasks[0] = call->in_count > QCC_UPDATES
                         ? 1
                         : qcc_task_count(call, qcc_walk_steps(&indexing.picks), indexing.run + 8);
    return QCC_OK;
}

static QccStatus plan_gather(QccCall *call) {
    return plan_picks(call, qcc_index_slices(call));
}

static QccStatus plan_elements(QccCall *call) {
    return plan_picks(call, qcc_index_elements(call));
}

static QccStatus plan_tuples(QccCall *call) {
    return plan_picks(call, qcc_index_tuples(call));
}

/* Where a pick's run starts in the data; -1 once the call has failed. */
static int64_t locate(QccCall *call, const Plan *p, int64_t pick) {
    int64_t first = qcc_walk_offset(&p->picks, QCC_INDICES, pick), at = 0;
    for (int i = 0; i < p->depth; i++) {
        int64_t index = qcc_view_whole(&call->in[QCC_INDICES], first + i),
                extent = call->in[QCC_DATA].shape[p->axis + i];
        if (index < -extent || index >= extent) {
            qcc_refuse_index(call, index, extent);
            return -1;
        }
        at = at * extent + (index < 0 ? index + extent : index);
    }
    return qcc_walk_offset(&p->picks, QCC_DATA, pick) +
           at * qcc_view_stride(&call->in[QCC_DATA], p->axis + p->depth - 1);
}

static void run_gather(QccCall *call, QccTask task) {
    const Plan *p = call->plan;
    QccRows x = {&call->in[QCC_DATA], &(QccRowScales){0}, call->isa, call->in[QCC_DATA].data};
    QccSpan picks = qcc_task_span(call, task, qcc_walk_steps(&p->picks));
    for (int64_t pick = picks.begin; pick < picks.end; pick++) {
        int64_t from = locate(call, p, pick);
        void *to = qcc_view_at(call->out, pick * p->run);
        if (from < 0)
            return;
        if (x.view->type == call->out->type)
            memcpy(to, qcc_rows_at(&x, from), (size_t)(p->run * qcc_view_size(x.view)));
        else /* an i8 table */
            qcc_rows_read(&x, from, p->run, to);
    }
}

static void merge(QccFunction f, const QccView *y, int64_t to, const QccView *updates,
                  int64_t from) {
    float *real = y->data;
    if (y->type == QCC_F32)
        real[to] = qcc_real_function(f, real[to], ((const float *)updates->data)[from], 0, 0, 0);
    else
        qcc_view_set_whole(
            y, to, qcc_whole_function(f, qcc_view_whole(y, to), qcc_view_whole(updates, from), 0));
}

static void run_scatter(QccCall *call, QccTask task) {
    (void)task;
    const Plan *p = call->plan;
    const QccView *y = call->out, *updates = &call->in[QCC_UPDATES];
    memcpy(y->data, call->in[QCC_DATA].data, (size_t)(qcc_view_elements(y) * qcc_view_size(y)));
    for (int64_t pick = 0, picks = qcc_walk_steps(&p->picks); pick < picks; pick++) {
        int64_t to = locate(call, p, pick);
        if (to < 0)
            return;
        if (p->merge == QCC_FN_NONE)
            memcpy(qcc_view_at(y, to), qcc_view_at(updates, pick * p->run),
                   (size_t)(p->run * qcc_view_size(y)));
        else
            for (int64_t i = 0; i < p->run; i++)
                merge(p->merge, y, to + i, updates, pick * p->run + i);
    }
}

#define KERNEL(op, planner, runner)                                                                \
    const QccKernel qcc_kernel_##op = {#op, sizeof(Plan), .plan = (planner), .run = (runner)}

KERNEL(gather, plan_gather, run_gather);
KERNEL(gather_elements, plan_elements, run_gather);
KERNEL(gather_nd, plan_tuples, run_gather);
KERNEL(scatter_elements, plan_elements, run_scatter);
KERNEL(scatter_nd, plan_tuples, run_scatter);
