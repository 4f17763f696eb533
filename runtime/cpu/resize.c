/* The first phase lists the taps, and the second makes the rows. */
#include "runtime/cpu/loops.h"
#include "runtime/cpu/rows.h"
#include "runtime/cpu/walk.h"
#include "runtime/ops/sampling.h"

typedef QccResizing Plan;

static QccStatus plan(QccCall *call) {
    Plan *p = call->plan;
    qcc_resizing_plan(call, p);
    call->tasks[0] = 1;
    call->tasks[1] = qcc_task_count(call, p->rows, p->picks ? p->row : 4 * p->row);
    call->scratch_bytes =
        (size_t)(2 * qcc_padded_floats(p->line) + qcc_padded_floats(p->row)) * sizeof(float);
    return QCC_OK;
}

static QccTapTable table_of(const QccCall *call, int axis) {
    const Plan *p = call->plan;
    QccTaps *taps = (QccTaps *)((char *)call->shared + p->tables[axis]);
    return (QccTapTable){p->axes[axis].out, qcc_resize_max_taps(&p->axes[axis]), taps,
                         (float *)(taps + p->axes[axis].out)};
}

/* What the axes before the row's own give one row of the result. */
typedef struct {
    QccTaps taps[QCC_MAX_RANK];
    const float *weights[QCC_MAX_RANK];
    int64_t lines; /* the product of the counts */
} Sources;

static Sources find_sources(const Plan *p, const QccTapTable *tables, int64_t row) {
    Sources s = {.lines = 1};
    for (int i = p->axis - 1; i >= 0; row /= p->axes[i--].out) {
        int64_t d = row % p->axes[i].out;
        s.taps[i] = tables[i].taps[d];
        s.weights[i] = tables[i].weights + d * tables[i].width;
        s.lines *= s.taps[i].count;
    }
    return s;
}

/* Where source line k starts in the operand. */
static int64_t source_line(const Plan *p, const Sources *s, int64_t k, float *weight) {
    int64_t line = 0, rest = s->lines;
    *weight = 1;
    for (int i = 0; i < p->axis; i++) {
        rest /= s->taps[i].count;
        int64_t tap = k / rest % s->taps[i].count;
        line = line * p->axes[i].in + s->taps[i].first + tap;
        *weight *= s->weights[i][tap];
    }
    return line * p->line;
}

static void blend_row(const QccCall *call, const QccTapTable *tables, int64_t row, float *scratch) {
    const Plan *p = call->plan;
    const QccResizeLoops *loops = QCC_SIMD_PICK(resize_loops, call->isa);
    QccRows x = qcc_operand_rows(call, 0), y = qcc_result_rows(call);
    float *line = scratch, *buffer = line + qcc_padded_floats(p->line);
    float *result = buffer + qcc_padded_floats(p->line), weight;
    Sources s = find_sources(p, tables, row);
    qcc_fill(line, 0, p->line + QCC_SUM_LANES);
    for (int64_t k = 0; k < s.lines; k++) {
        const float *source = qcc_rows_load(&x, source_line(p, &s, k, &weight), p->line, buffer);
        loops->accumulate(line, source, weight, p->line);
    }
    if (s.lines)
        loops->blend(result, line, &tables[p->axis], p->inner, p->outside);
    else
        qcc_fill(result, p->outside, p->row);
    qcc_rows_store(&y, row * p->row, p->row, result);
}

static void pick_pixels(const QccCall *call, const QccTapTable *table, int64_t from, char *to,
                        void *scratch) {
    const Plan *p = call->plan;
    QccRows x = qcc_operand_rows(call, 0), staged = qcc_result_rows(call);
    int64_t pixel = p->inner * qcc_view_size(call->out);
    staged.data = scratch;
    if (!p->copies)
        qcc_rows_convert(&staged, 0, &x, from, p->line);
    const char *line = p->copies ? qcc_rows_at(&x, from) : scratch;
    for (int64_t d = 0, end; d < table->cells; d = end) {
        for (end = d + 1; end < table->cells && table->taps[end].first == table->taps[d].first;)
            end++;
        qcc_copy_runs(to + d * pixel, pixel, line + table->taps[d].first * pixel, 0, pixel,
                      end - d);
    }
}

static void pick_rows(const QccCall *call, const QccTapTable *tables, QccSpan rows, void *scratch) {
    const Plan *p = call->plan;
    int64_t bytes = p->row * qcc_view_size(call->out), previous = -1;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        Sources s = find_sources(p, tables, row);
        float weight;
        int64_t from = source_line(p, &s, 0, &weight);
        char *to = qcc_view_at(call->out, row * p->row);
        if (from == previous)
            memcpy(to, to - bytes, (size_t)bytes);
        else
            pick_pixels(call, &tables[p->axis], from, to, scratch);
        previous = from;
    }
}

static void run(QccCall *call, QccTask task) {
    const Plan *p = call->plan;
    QccTapTable tables[QCC_MAX_RANK] = {0};
    for (int i = 0; i <= p->axis; i++) {
        tables[i] = table_of(call, i);
        for (int64_t d = 0; task.phase == 0 && d < tables[i].cells; d++)
            tables[i].taps[d] =
                qcc_resize_taps(&p->axes[i], d, tables[i].weights + d * tables[i].width);
    }
    if (task.phase == 0)
        return;
    QccSpan rows = qcc_task_span(call, task, p->rows);
    if (p->picks)
        pick_rows(call, tables, rows, task.scratch);
    else
        for (int64_t row = rows.begin; row < rows.end; row++)
            blend_row(call, tables, row, task.scratch);
}

const QccKernel qcc_kernel_resize = {"resize", sizeof(Plan), qcc_rows_pack, plan, run};
