/* The result goes in rows: the last padded axis, and all that lies inside it. */
#include "runtime/cpu/loops.h"
#include "runtime/cpu/rows.h"
#include "runtime/cpu/walk.h"
#include "runtime/ops/movement.h"

typedef QccPadding Plan;

static QccStatus plan(QccCall *call) {
    Plan *p = call->plan;
    *p = qcc_padding(call);
    call->tasks[0] = qcc_task_count(call, p->rows, p->out * p->inner);
    return QCC_OK;
}

static void fill(const QccCall *call, int64_t to, int64_t count) {
    QccRows y = qcc_result_rows(call), value = qcc_operand_rows(call, 1);
    int64_t size = qcc_view_size(y.view), period = qcc_min(count, qcc_max(y.scales->period, 1));
    float block[QCC_BLOCK], real = 0;
    if (!count)
        return;
    if (!qcc_view_is_real(y.view)) {
        qcc_view_set_whole(y.view, to, value.view->present ? qcc_view_whole(value.view, 0) : 0);
    } else {
        if (value.view->present)
            qcc_rows_read(&value, 0, 1, &real);
        qcc_fill(block, real, qcc_min(period, QCC_BLOCK));
        for (int64_t done = 0; done < period; done += QCC_BLOCK)
            qcc_rows_store(&y, to + done, qcc_min(QCC_BLOCK, period - done), block);
    }
    qcc_repeat(qcc_rows_at(&y, to), period * size, count * size);
}

static void copy(const QccCall *call, int64_t to, int64_t from, int64_t count) {
    QccRows x = qcc_operand_rows(call, 0), y = qcc_result_rows(call);
    if (((const Plan *)call->plan)->copies)
        memcpy(qcc_rows_at(&y, to), qcc_rows_at(&x, from), (size_t)(count * qcc_view_size(y.view)));
    else
        qcc_rows_convert(&y, to, &x, from, count);
}

/* Where the operand's row for a row of the result starts, or -1 if it is all padding. */
static int64_t source_row(const QccCall *call, const Plan *p, int64_t row) {
    int64_t offset = 0;
    for (int i = p->axis - 1; i >= 0; row /= call->out->shape[i--]) {
        int64_t at =
            qcc_pad_source(p->mode, row % call->out->shape[i] - p->before[i], call->in->shape[i]);
        if (at < 0)
            return -1;
        offset += at * qcc_view_stride(call->in, i);
    }
    return p->in ? offset : -1;
}

static void pad_margin(const QccCall *call, int64_t to, int64_t from, int64_t before,
                       QccSpan cells) {
    const Plan *p = call->plan;
    if (p->mode == QCC_PAD_CONSTANT)
        fill(call, to + cells.begin * p->inner, (cells.end - cells.begin) * p->inner);
    else
        for (int64_t d = cells.begin; d < cells.end; d++)
            copy(call, to + d * p->inner,
                 from + qcc_pad_source(p->mode, d - before, p->in) * p->inner, p->inner);
}

static void run(QccCall *call, QccTask task) {
    const Plan *p = call->plan;
    QccSpan rows = qcc_task_span(call, task, p->rows);
    int64_t before = p->before[qcc_max(p->axis, 0)];
    for (int64_t row = rows.begin; row < rows.end; row++) {
        int64_t from = source_row(call, p, row), to = row * p->out * p->inner;
        if (from < 0) {
            fill(call, to, p->out * p->inner);
            continue;
        }
        pad_margin(call, to, from, before, (QccSpan){0, before});
        copy(call, to + before * p->inner, from, p->in * p->inner);
        pad_margin(call, to, from, before, (QccSpan){before + p->in, p->out});
    }
}

const QccKernel qcc_kernel_pad = {"pad", sizeof(Plan), qcc_rows_pack, plan, run};
