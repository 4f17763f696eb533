/* Reductions, in the order that ir/ops/reduce.c defines. */
#include "runtime/cpu/loops.h"
#include "runtime/cpu/rows.h"
#include "runtime/cpu/walk.h"

typedef struct Plan Plan;

/* Computes `count` neighbouring elements of the result, from `to`, whose first cells start at
 * `from` in the operand. */
typedef void Reducer(const QccCall *call, int64_t to, int64_t from, int64_t count);

struct Plan {
    QccFunction function;
    bool mean;
    QccWalk kept, reduced;
    int64_t columns; /* the innermost axes, if they are kept; not in `kept` */
    int64_t run;     /* the innermost axes, if they are reduced; not in `reduced` */
    int64_t cells, width, strips, items;
    Reducer *reducer;
};

static void finish(const QccCall *call, int64_t to, int64_t count, float *totals) {
    const Plan *p = call->plan;
    QccRows y = qcc_result_rows(call);
    for (int64_t i = 0; p->mean && i < count; i++)
        totals[i] /= (float)p->cells;
    qcc_rows_store(&y, to, count, totals);
}

static void reduce_columns(const QccCall *call, int64_t to, int64_t from, int64_t count) {
    const Plan *p = call->plan;
    QccRows x = qcc_operand_rows(call, 0);
    _Alignas(QCC_ALIGNMENT) float totals[QCC_BLOCK], buffer[QCC_BLOCK];
    qcc_fill(totals, qcc_real_identity(p->function), count);
    for (int64_t k = 0; k < p->cells; k++) {
        const float *row =
            qcc_rows_load(&x, from + qcc_walk_offset(&p->reduced, 0, k), count, buffer);
        qcc_apply(call->isa, p->function, totals, totals, row, count);
    }
    finish(call, to, count, totals);
}

static void reduce_runs(const QccCall *call, int64_t to, int64_t from, int64_t count) {
    const Plan *p = call->plan;
    QccRows x = qcc_operand_rows(call, 0);
    _Alignas(QCC_ALIGNMENT) float lanes[QCC_SUM_LANES], buffer[QCC_BLOCK];
    qcc_fill(lanes, qcc_real_identity(p->function), QCC_SUM_LANES);
    for (int64_t k = 0, runs = qcc_walk_steps(&p->reduced); k < runs; k++)
        for (int64_t done = 0, start = from + qcc_walk_offset(&p->reduced, 0, k); done < p->run;
             done += QCC_BLOCK) {
            int64_t n = qcc_min(QCC_BLOCK, p->run - done);
            QCC_SIMD_PICK(function_loops, call->isa)
                ->fold(p->function, lanes, qcc_rows_load(&x, start + done, n, buffer), n);
        }
    lanes[0] = p->function == QCC_FN_ADD   ? qcc_sum_lanes(lanes)
               : p->function == QCC_FN_MUL ? qcc_fold_lanes(QCC_FN_MUL, lanes)
               : p->function == QCC_FN_MAX ? qcc_fold_lanes(QCC_FN_MAX, lanes)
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
    QccScales scales = {x.scales->period, x.scales->factor + c, x.scales->zero_point + c};
    /* As a pool whose window is one column. */
    QccPoolRow row = {{.in = 1, .out = 1}, count, {0, p->cells, p->cells}, &scales};
    loops->sum_bytes(sums, (const uint8_t *)x.data + from, count, p->reduced.axes[0].stride[0],
                     p->cells);
    loops->exact_means(means, sums, &row);
    qcc_rows_store(&y, to, count, means);
}

static void reduce_wholes(const QccCall *call, int64_t to, int64_t from, int64_t count) {
    const Plan *p = call->plan;
    for (int64_t i = 0; i < count; i++) {
        int64_t total = qcc_whole_identity(p->function, call->out->type);
        for (int64_t k = 0, runs = qcc_walk_steps(&p->reduced); k < runs; k++)
            for (int64_t j = 0, start = from + i + qcc_walk_offset(&p->reduced, 0, k); j < p->run;
                 j++)
                total =
                    qcc_whole_function(p->function, total, qcc_view_whole(call->in, start + j), 0);
        qcc_view_set_whole(call->out, to + i, p->mean ? qcc_whole_div(total, p->cells) : total);
    }
}

static bool is_exact(const QccCall *call, const Plan *p) {
    int64_t axes[QCC_MAX_RANK];
    int count = qcc_param_ints(call, "axes", axes, QCC_MAX_RANK);
    return p->mean && call->in->scale_count && count && axes[count - 1] - axes[0] < count &&
           axes[count - 1] < call->in->rank - 1 && p->cells <= QCC_EXACT_CELLS;
}

static void split_axes(const QccCall *call, Plan *p) {
    const QccView *x = call->in, *y = call->out;
    bool ends_reduced = false;
    for (int i = 0; i < x->rank; i++) {
        qcc_walk_push(y->shape[i] == 1 ? &p->reduced : &p->kept,
                      (QccWalkAxis){x->shape[i], {qcc_view_stride(x, i)}});
        ends_reduced = x->shape[i] == 1 ? ends_reduced : y->shape[i] == 1;
    }
    p->cells = qcc_walk_steps(&p->reduced);
    bool exact = is_exact(call, p);
    p->run = ends_reduced && !exact ? qcc_walk_pop(&p->reduced).extent : 1;
    p->columns = ends_reduced ? 1 : qcc_walk_pop(&p->kept).extent;
    p->reducer = !qcc_view_is_real(x) ? reduce_wholes
                 : exact              ? reduce_exactly
                 : ends_reduced       ? reduce_runs
                                      : reduce_columns;
}

static QccStatus plan_reduction(QccCall *call, QccFunction function, bool mean) {
    Plan *p = call->plan;
    *p = (Plan){function, mean};
    split_axes(call, p);
    int64_t rows = qcc_walk_steps(&p->kept);
    int64_t share = qcc_ceil_div(p->columns, qcc_ceil_div(call->threads, rows));
    p->width = qcc_min(QCC_BLOCK, qcc_round_up(share, QCC_ALIGNMENT));
    p->strips = qcc_ceil_div(p->columns, p->width);
    p->items = rows * p->strips;
    call->tasks[0] = qcc_task_count(call, p->items, qcc_min(p->width, p->columns) * p->cells + 1);
    return QCC_OK;
}

static void run(QccCall *call, QccTask task) {
    const Plan *p = call->plan;
    QccSpan items = qcc_task_span(call, task, p->items);
    for (int64_t item = items.begin; item < items.end; item++) {
        int64_t row = item / p->strips, column = item % p->strips * p->width;
        p->reducer(call, row * p->columns + column, qcc_walk_offset(&p->kept, 0, row) + column,
                   qcc_min(p->width, p->columns - column));
    }
}

#define KERNEL(op, function, mean)                                                                 \
    static QccStatus plan_##op(QccCall *call) {                                                    \
        return plan_reduction(call, function, mean);                                               \
    }                                                                                              \
    const QccKernel qcc_kernel_##op = {#op, sizeof(Plan), qcc_rows_pack, plan_##op, run}

KERNEL(reduce_sum, QCC_FN_ADD, false);
KERNEL(reduce_mean, QCC_FN_ADD, true);
KERNEL(reduce_max, QCC_FN_MAX, false);
KERNEL(reduce_min, QCC_FN_MIN, false);
KERNEL(reduce_prod, QCC_FN_MUL, false);
