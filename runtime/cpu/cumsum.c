#include "qcc/functions.h"
#include "runtime/cpu/rows.h"
#include "runtime/cpu/walk.h"

typedef struct {
    QccLines lines;
    bool exclusive, reverse;
} Plan;

static QccStatus plan(QccCall *call) {
    Plan *p = call->plan;
    *p = (Plan){qcc_lines(call->in, qcc_param_int(call, "axis")), qcc_param_int(call, "exclusive"),
                qcc_param_int(call, "reverse")};
    call->tasks[0] = qcc_task_count(call, p->lines.outer * p->lines.inner, 4 * p->lines.length);
    return QCC_OK;
}

static void sum_line(const QccCall *call, const Plan *p, int64_t start) {
    float real = 0;
    int64_t whole = 0;
    for (int64_t k = 0; k < p->lines.length; k++) {
        int64_t at = start + (p->reverse ? p->lines.length - 1 - k : k) * p->lines.inner;
        if (call->in->type == QCC_F32) {
            float before = real;
            real += ((const float *)call->in->data)[at];
            ((float *)call->out->data)[at] = p->exclusive ? before : real;
        } else {
            int64_t before = whole;
            whole = qcc_whole_add(whole, qcc_view_whole(call->in, at));
            qcc_view_set_whole(call->out, at, p->exclusive ? before : whole);
        }
    }
}

static void run(QccCall *call, QccTask task) {
    const Plan *p = call->plan;
    QccSpan lines = qcc_task_span(call, task, p->lines.outer * p->lines.inner);
    for (int64_t i = lines.begin; i < lines.end; i++)
        sum_line(call, p, qcc_line_start(p->lines, i));
}

const QccKernel qcc_kernel_cumsum = {"cumsum", sizeof(Plan), .plan = plan, .run = run,
                                     .in_place = 1};
