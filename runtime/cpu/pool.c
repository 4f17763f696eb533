/* The four pools. For each row of the result, the window's rows are folded into one line of the
 * image's width, which makes for long loops, and that line is then folded across. */
#include "runtime/cpu/loops.h"
#include "runtime/cpu/rows.h"
#include "runtime/cpu/walk.h"
#include "runtime/ops/sampling.h"

typedef struct {
    QccPoolAxis down, across;
    QccFunction function;
    bool bytes; /* works on what is stored */
    int64_t channels, line, row, rows;
} Plan;

static QccStatus plan_pool(QccCall *call, QccFunction function) {
    Plan *p = call->plan;
    const int64_t *x = call->in->shape, *y = call->out->shape;
    *p = (Plan){qcc_pool_axis(call, 0),
                qcc_pool_axis(call, 1),
                function,
                qcc_pools_bytes(call, function),
                x[3],
                x[2] * x[3],
                y[2] * y[3],
                y[0] * y[1]};
    int64_t height = p->down.kernel ? qcc_min(p->down.kernel, x[1]) : qcc_ceil_div(x[1], y[1]);
    call->tasks[0] = qcc_task_count(call, p->rows, p->line * height / 2 + p->row);
    call->scratch_bytes =
        (size_t)(2 * qcc_padded_floats(p->line) + qcc_padded_floats(p->row)) * sizeof(float);
    return QCC_OK;
}

/* One row of the result. */
typedef struct {
    QccPoolRow shape;
    int64_t from, step, to; /* the window's first row, and the distance to its next */
    float *line, *buffer, *result;
} Row;

static void max_of_bytes(const QccCall *call, const Row *r) {
    const Plan *p = call->plan;
    const QccPoolLoops *loops = QCC_SIMD_PICK(pool_loops, call->isa);
    const uint8_t *x = (const uint8_t *)call->in->data + r->from;
    uint8_t *line = (uint8_t *)r->line;
    if (!r->shape.down.count)
        memset(line, 0, (size_t)p->line);
    if (r->shape.down.count == 1)
        memcpy(line, x, (size_t)p->line);
    for (int64_t k = 1; k < r->shape.down.count; k++)
        loops->max_bytes(line, k == 1 ? x : line, x + k * r->step, p->line);
    loops->byte_maxima(r->result, line, &r->shape);
    memcpy(qcc_view_at(call->out, r->to), r->result, (size_t)p->row);
}

static void mean_of_bytes(const QccCall *call, const Row *r) {
    const Plan *p = call->plan;
    const QccPoolLoops *loops = QCC_SIMD_PICK(pool_loops, call->isa);
    QccRows y = qcc_result_rows(call);
    loops->sum_bytes((uint32_t *)r->line, (const uint8_t *)call->in->data + r->from, p->line,
                     r->step, r->shape.down.count);
    loops->exact_means(r->result, r->line, &r->shape);
    qcc_rows_store(&y, r->to, p->row, r->result);
}

static void pool_floats(const QccCall *call, const Row *r) {
    const Plan *p = call->plan;
    const QccPoolLoops *loops = QCC_SIMD_PICK(pool_loops, call->isa);
    QccRows x = qcc_operand_rows(call, 0), y = qcc_result_rows(call);
    qcc_fill(r->line, qcc_real_identity(p->function), p->line + QCC_SUM_LANES);
    for (int64_t k = 0; k < r->shape.down.count; k++)
        qcc_apply(call->isa, p->function, r->line, r->line,
                  qcc_rows_load(&x, r->from + k * r->step, p->line, r->buffer), p->line);
    (p->function == QCC_FN_MAX ? loops->maxima : loops->means)(r->result, r->line, &r->shape);
    qcc_rows_store(&y, r->to, p->row, r->result);
}

static void run(QccCall *call, QccTask task) {
    const Plan *p = call->plan;
    QccSpan rows = qcc_task_span(call, task, p->rows);
    Row r = {{p->across, p->channels, .scales = qcc_operand_rows(call, 0).scales},
             .step = p->down.dilation * p->line,
             .line = task.scratch};
    r.buffer = r.line + qcc_padded_floats(p->line);
    r.result = r.buffer + qcc_padded_floats(p->line);
    for (int64_t row = rows.begin; row < rows.end; row++) {
        r.shape.down = qcc_pool_cells(&p->down, row % p->down.out);
        r.from = (row / p->down.out * p->down.in + r.shape.down.first) * p->line;
        r.to = row * p->row;
        if (!p->bytes)
            pool_floats(call, &r);
        else if (p->function == QCC_FN_MAX)
            max_of_bytes(call, &r);
        else
            mean_of_bytes(call, &r);
    }
}

static QccStatus plan_max(QccCall *call) {
    return plan_pool(call, QCC_FN_MAX);
}

static QccStatus plan_mean(QccCall *call) {
    return plan_pool(call, QCC_FN_ADD);
}

#define KERNEL(op, planner)                                                                        \
    const QccKernel qcc_kernel_##op = {#op, sizeof(Plan), qcc_rows_pack, planner, run}

KERNEL(max_pool, plan_max);
KERNEL(avg_pool, plan_mean);
KERNEL(adaptive_max_pool, plan_max);
KERNEL(adaptive_avg_pool, plan_mean);
