/* The gathers and scatters. Each index, or tuple of them, picks a run of the data. */
#include "qcc/functions.h"
#include "runtime/cpu/rows.h"
#include "runtime/cpu/walk.h"

#include <inttypes.h>

enum { DATA, INDICES, UPDATES };

typedef struct {
    /* For each pick: where the data's other coordinates put it, and where its indices are. */
    QccWalk picks;
    int axis, depth; /* the axes of the data that the indices count along */
    int64_t run;
    QccFunction merge;
} Plan;

static QccStatus finish_plan(QccCall *call, Plan *p) {
    static const char *const modes[] = {QCC_SCATTER_MODES, NULL};
    static const QccFunction merges[] = {QCC_SCATTER_FUNCTIONS};
    if (call->in_count <= UPDATES) {
        call->tasks[0] = qcc_task_count(call, qcc_walk_steps(&p->picks), p->run + 8);
        return QCC_OK;
    }
    p->merge = merges[qcc_param_choice(call, "mode", modes)];
    call->tasks[0] = 1; /* updates of one element must land in order */
    return QCC_OK;
}

static QccStatus plan_gather(QccCall *call) {
    Plan *p = call->plan;
    int axis = (int)qcc_param_int(call, "axis");
    QccLines x = qcc_lines(&call->in[DATA], axis);
    *p = (Plan){.axis = axis, .depth = 1, .run = x.inner};
    qcc_walk_push(&p->picks, (QccWalkAxis){x.outer, {x.length * x.inner, 0}});
    qcc_walk_push(&p->picks, (QccWalkAxis){qcc_view_elements(&call->in[INDICES]), {0, 1}});
    return finish_plan(call, p);
}

static QccStatus plan_elements(QccCall *call) {
    Plan *p = call->plan;
    const QccView *indices = &call->in[INDICES];
    *p = (Plan){.axis = (int)qcc_param_int(call, "axis"), .depth = 1, .run = 1};
    for (int i = 0; i < indices->rank; i++)
        qcc_walk_push(&p->picks,
                      (QccWalkAxis){indices->shape[i],
                                    {i == p->axis ? 0 : qcc_view_stride(&call->in[DATA], i),
                                     qcc_view_stride(indices, i)}});
    return finish_plan(call, p);
}

static QccStatus plan_tuples(QccCall *call) {
    Plan *p = call->plan;
    const QccView *x = &call->in[DATA], *indices = &call->in[INDICES];
    int axis = (int)qcc_param_int(call, "batch_axes"),
        depth = (int)indices->shape[indices->rank - 1];
    *p = (Plan){.axis = axis, .depth = depth, .run = qcc_view_product(x, axis + depth, x->rank)};
    for (int i = 0; i < indices->rank - 1; i++)
        qcc_walk_push(&p->picks, (QccWalkAxis){indices->shape[i],
                                               {i < axis ? qcc_view_stride(x, i) : 0,
                                                qcc_view_stride(indices, i)}});
    return finish_plan(call, p);
}

/* Where a pick's run starts in the data; -1 once the call has failed. */
static int64_t locate(QccCall *call, const Plan *p, int64_t pick) {
    int64_t first = qcc_walk_offset(&p->picks, INDICES, pick), at = 0;
    for (int i = 0; i < p->depth; i++) {
        int64_t index = qcc_view_whole(&call->in[INDICES], first + i),
                extent = call->in[DATA].shape[p->axis + i];
        if (index < -extent || index >= extent) {
            qcc_call_fail(call, QCC_BAD_DATA,
                          "index %" PRId64 " is out of range for an extent of %" PRId64, index,
                          extent);
            return -1;
        }
        at = at * extent + (index < 0 ? index + extent : index);
    }
    return qcc_walk_offset(&p->picks, DATA, pick) +
           at * qcc_view_stride(&call->in[DATA], p->axis + p->depth - 1);
}

static void run_gather(QccCall *call, QccTask task) {
    const Plan *p = call->plan;
    QccRows x = {&call->in[DATA], &(QccScales){0}, call->isa, call->in[DATA].data};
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
    const QccView *y = call->out, *updates = &call->in[UPDATES];
    memcpy(y->data, call->in[DATA].data, (size_t)(qcc_view_elements(y) * qcc_view_size(y)));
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
