/* Reductions, in the order that ir/ops/reduce.c defines. */
#include "runtime/cpu/loops.h"
#include "runtime/cpu/rows.h"
#include "runtime/cpu/walk.h"
#include "runtime/ops/reduction.h"

/* Computes `count` neighbouring elements of the result, from `to`, whose first cells start at
 * `from` in the operand. */
typedef void Reducer(const QccCall *call, int64_t to, int64_t from, int64_t count);

typedef struct {
    QccReduction r;
    int64_t width, strips, items;
    Reducer *reducer;
} Plan;

static void finish(const QccCall *call, int64_t to, int64_t count, float *totals) {
    const Plan *p = call->plan;
    QccRows y = qcc_result_rows(call);
    for (int64_t i = 0; p->r.mean && i < count; i++)
        totals[i] /= (float)p->r.cells;
    qcc_rows_store(&y, to, count, totals);
}

static void reduce_columns(const QccCall *call, int64_t to, int64_t from, int64_t count) {
    const Plan *p = call->plan;
    QccRows x = qcc_operand_rows(call, 0);
    _Alignas(QCC_ALIGNMENT) float totals[QCC_BLOCK], buffer[QCC_BLOCK];
    qcc_fill(totals, qcc_real_identity(p->r.function), count);
    for (int64_t k = 0; k < p->r.cells; k++) {
        const float *row =
            qcc_rows_load(&x, from + qcc_walk_offset(&p->r.reduced, 0, k), count, buffer);
        qcc_apply(call->isa, p->r.function, totals, totals, row, count);
    }
    finish(call, to, count, totals);
}

static void reduce_runs(const QccCall *call, int64_t to, int64_t from, int64_t count) {
    const Plan *p = call->plan;
    QccRows x = qcc_operand_rows(call, 0);
    _Alignas(QCC_ALIGNMENT) float lanes[QCC_SUM_LANES], buffer[QCC_BLOCK];
    qcc_fill(lanes, qcc_real_identity(p->r.function), QCC_SUM_LANES);
    for (int64_t k = 0, runs = qcc_walk_steps(&p->r.reduced); k < runs; k++)
        for (int64_t done = 0, start = from + qcc_walk_offset(&p->r.reduced, 0, k); done < p->r.run;
             done += QCC_BLOCK) {
            int64_t n = qcc_min(QCC_BLOCK, p->r.run - done);
            QCC_SIMD_PICK(function_loops, call->isa)
                ->fold(p->r.function, lanes, qcc_rows_load(&x, start + done, n, buffer), n);
        }
    lanes[0] = p->r.function == QCC_FN_ADD   ? qcc_sum_lanes(lanes)
               : p->r.function == QCC_FN_MUL ? qcc_fold_lanes(QCC_FN_MUL, lanes)
               : p->r.function == QCC_FN_MAX ? qcc_fold_lanes(QCC_FN_MAX, lanes)
                                             : qcc_fold_lanes(QCC_FN_MIN, lanes);
    finish(call, to, count, lanes);
}

static void reduce_exactly(const QccCall *call, int64_t to, int64_t from, int64_t count) {
    const Plan *p = call->plan;
    QccRows x = qcc_operand_rows(call, 0), y = qcc_result_rows(call);
    _Alignas(QCC_ALIGNMENT) uint32_t sums[QCC_BLOCK];
    _Alignas(QCC_ALIGNMENT) float means[QCC_BLOCK];
    const QccPoolLoops *loops = QCC_SIMD_PICK(pool_loops, call->isa);
    int64_t c = from % x.scales->period;
    QccRowScales scales = {x.scales->period, x.scales->factor + c, x.scales->zero_point + c};
    /* As a pool whose window is one column. */
    QccPoolRow row = {{.in = 1, .out = 1}, count, {0, p->r.cells, p->r.cells}, &scales};
    loops->sum_bytes(sums, (const uint8_t *)x.data + from, count, p->r.reduced.axes[0].stride[0],
                     p->r.cells);
    loops->exact_means(means, sums, &row);
    qcc_rows_store(&y, to, count, means);
}

static void reduce_wholes(const QccCall *call, int64_t to, int64_t from, int64_t count) {
    const Plan *p = call->plan;
    for (int64_t i = 0; i < count; i++) {
        int64_t total = qcc_whole_identity(p->r.function, call->out->type);
        for (int64_t k = 0, runs = qcc_walk_steps(&p->r.reduced); k < runs; k++)
            for (int64_t j = 0, start = from + i + qcc_walk_offset(&p->r.reduced, 0, k);
                 j < p->r.run; j++)
                total = qcc_whole_function(p->r.function, total,
                                           qcc_view_whole(call->in, start + j), 0);
        qcc_view_set_whole(call->out, to + i, p->r.mean ? qcc_whole_div(total, p->r.cells) : total);
    }
}

static QccStatus plan_reduction(QccCall *call, QccFunction function, bool mean) {
    Plan *p = call->plan;
    p->r = qcc_reduction(call, function, mean);
    p->reducer = !qcc_view_is_real(call->in) ? reduce_wholes
                 : p->r.exact                ? reduce_exactly
                 : p->r.ends_reduced         ? reduce_runs
                                             : reduce_columns;
    int64_t rows = qcc_walk_steps(&p->r.kept);
    int64_t share = qcc_ceil_div(p->r.columns, qcc_ceil_div(call->threads, rows));
    p->width = qcc_min(QCC_BLOCK, qcc_round_up(share, QCC_ALIGNMENT));
    p->strips = qcc_ceil_div(p->r.columns, p->width);
    p->items = rows * p->strips;
    call->tasks[0] =
        qcc_task_count(call, p->items, qcc_min(p->width, p->r.columns) * p->r.cells + 1);
    return QCC_OK;
}

static void run(QccCall *call, QccTask task) {
    const Plan *p = call->plan;
    QccSpan items = qcc_task_span(call, task, p->items);
    for (int64_t item = items.begin; item < items.end; item++) {
        int64_t row = item / p->strips, column = item % p->strips * p->width;
        p->reducer(call, row * p->r.columns + column, qcc_walk_offset(&p->r.kept, 0, row) + column,
                   qcc_min(p->width, p->r.columns - column));
    }
}

#define KERNEL(op, function, mean)                                                                 \
    static QccStatus plan_##op(QccCall *call) {                                                    \
        return plan_reduction(call, function, mean);                                               \
    }                                                                                              \
    const QccKernel qcc_kernel_##op = {#op, sizeof(Plan), qcc_rows_pack, plan_##op, run};

QCC_REDUCTIONS(KERNEL)
