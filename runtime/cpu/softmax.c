/* softmax and log_softmax: a contiguous line at a time, or a block of strided lines side by side.
 */
#include "runtime/cpu/loops.h"
#include "runtime/cpu/rows.h"
#include "runtime/cpu/walk.h"

typedef struct {
    QccLines lines;
    int64_t strips;
    bool logarithm;
} Plan;

static QccStatus plan_lines(QccCall *call, bool logarithm) {
    Plan *p = call->plan;
    QccLines lines = qcc_lines(call->in, qcc_param_int(call, "axis"));
    *p = (Plan){lines, qcc_ceil_div(lines.inner, QCC_BLOCK), logarithm};
    call->tasks[0] = qcc_task_count(call, lines.outer * p->strips,
                                    8 * lines.length * qcc_min(lines.inner, QCC_BLOCK));
    call->scratch_bytes = lines.inner == 1 ? (size_t)lines.length * sizeof(float) : 0;
    return QCC_OK;
}

static void run_line(const QccCall *call, int64_t start, float *work) {
    const Plan *p = call->plan;
    QccRows y = qcc_result_rows(call);
    float *result = qcc_rows_target(&y, start, work);
    QCC_SIMD_PICK(norm_loops, call->isa)
        ->softmax(result, (const float *)call->in->data + start, work, p->logarithm,
                  p->lines.length);
    qcc_rows_store(&y, start, p->lines.length, result);
}

static void run_strip(const QccCall *call, int64_t start, int64_t count) {
    const Plan *p = call->plan;
    QccRows y = qcc_result_rows(call);
    const float *x = call->in->data;
    int64_t step = p->lines.inner, end = start + p->lines.length * step;
    _Alignas(QCC_ALIGNMENT) float best[QCC_BLOCK], totals[QCC_BLOCK], row[QCC_BLOCK];
    int64_t ties[QCC_BLOCK] = {0};
    qcc_fill(best, -INFINITY, count);
    qcc_fill(totals, 0, count);
    for (int64_t at = start; at < end; at += step)
        qcc_apply(call->isa, QCC_FN_MAX, best, best, x + at, count);
    for (int64_t at = start; at < end; at += step) {
        qcc_apply(call->isa, QCC_FN_SUB, row, x + at, best, count);
        qcc_apply(call->isa, QCC_FN_EXP, row, row, NULL, count);
        for (int64_t i = 0; p->logarithm && i < count; i++)
            if (x[at + i] - best[i] == 0) {
                ties[i]++;
                row[i] = 0;
            }
        qcc_apply(call->isa, QCC_FN_ADD, totals, totals, row, count);
    }
    for (int64_t i = 0; i < count; i++)
        totals[i] = p->logarithm ? qcc_log1p(totals[i] + (float)(ties[i] - 1)) : 1.0f / totals[i];
    for (int64_t at = start; at < end; at += step) {
        qcc_apply(call->isa, QCC_FN_SUB, row, x + at, best, count);
        if (!p->logarithm)
            qcc_apply(call->isa, QCC_FN_EXP, row, row, NULL, count);
        qcc_apply(call->isa, p->logarithm ? QCC_FN_SUB : QCC_FN_MUL, row, row, totals, count);
        qcc_rows_store(&y, at, count, row);
    }
}

static void run(QccCall *call, QccTask task) {
    const Plan *p = call->plan;
    QccSpan items = qcc_task_span(call, task, p->lines.outer * p->strips);
    for (int64_t item = items.begin; item < items.end; item++) {
        int64_t column = item % p->strips * QCC_BLOCK;
        int64_t start = item / p->strips * p->lines.length * p->lines.inner + column;
        if (p->lines.inner == 1)
            run_line(call, start, task.scratch);
        else
            run_strip(call, start, qcc_min(QCC_BLOCK, p->lines.inner - column));
    }
}

static QccStatus plan_softmax(QccCall *call) {
    return plan_lines(call, false);
}

static QccStatus plan_log_softmax(QccCall *call) {
    return plan_lines(call, true);
}

const QccKernel qcc_kernel_softmax = {"softmax",    sizeof(Plan), qcc_rows_pack,
                                      plan_softmax, run,          .in_place = 1};
const QccKernel qcc_kernel_log_softmax = {"log_softmax",    sizeof(Plan), qcc_rows_pack,
                                          plan_log_softmax, run,          .in_place = 1};
