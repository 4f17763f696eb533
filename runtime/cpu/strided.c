/* transpose, slice and expand. What is contiguous in the operand goes as runs of bytes if it is
 * contiguous in the result too, and else through transposed tiles. */
#include "runtime/cpu/loops.h"
#include "runtime/cpu/rows.h"
#include "runtime/cpu/walk.h"
#include "runtime/ops/movement.h"

enum { TILE_SIDE = 64, TILE_AREA = TILE_SIDE * TILE_SIDE };

typedef struct {
    int64_t start;
    QccWalk outer;
    QccWalkAxis rows, columns; /* the result is contiguous along the columns */
    bool tiled;
    int64_t run; /* untiled: the elements that each column stands for */
    int64_t row_tiles, column_tiles;
    int64_t items;
} Plan;

static bool quantizes(const QccCall *call) {
    return call->in->type != call->out->type;
}

static void plan_tiles(QccCall *call, Plan *p) {
    p->rows = qcc_walk_take(&p->outer, qcc_contiguous_axis(&p->outer));
    p->columns = qcc_walk_pop(&p->outer);
    p->row_tiles = qcc_max(1, p->rows.extent * qcc_min(p->columns.extent, TILE_SIDE) / TILE_AREA);
    p->column_tiles =
        qcc_max(1, p->columns.extent * qcc_min(p->rows.extent, TILE_SIDE) / TILE_AREA);
    p->items = qcc_walk_steps(&p->outer) * p->row_tiles * p->column_tiles;
    if (quantizes(call))
        call->scratch_bytes = (size_t)(qcc_ceil_div(p->rows.extent, p->row_tiles) *
                                       qcc_ceil_div(p->columns.extent, p->column_tiles)) *
                              sizeof(float);
    call->algorithm = "tiles";
}

static void plan_runs(QccCall *call, Plan *p) {
    p->run =
        qcc_contiguous_axis(&p->outer) == p->outer.rank - 1 ? qcc_walk_pop(&p->outer).extent : 1;
    p->columns = qcc_walk_pop(&p->outer);
    p->items = qcc_walk_steps(&p->outer) * p->columns.extent;
    call->algorithm = "runs";
}

static QccStatus plan_strided(QccCall *call, QccMove move) {
    Plan *p = call->plan;
    const QccView *y = call->out;
    *p = (Plan){move.start, move.walk};
    int axis = qcc_contiguous_axis(&p->outer);
    p->tiled = axis >= 0 && axis < p->outer.rank - 1 && qcc_view_size(y) <= 4;
    if (p->tiled)
        plan_tiles(call, p);
    else
        plan_runs(call, p);
    call->tasks[0] = qcc_task_count(call, p->items, qcc_view_elements(y) / p->items);
    return QCC_OK;
}

/* Through scratch, so that the floats are read once and never stored far. */
static void quantize_tile(const QccCall *call, int64_t to, int64_t from, QccTransposition t,
                          float *scratch) {
    QccRows y = qcc_result_rows(call);
    QccTransposition dense = {t.rows, t.columns, t.columns, t.from_stride};
    QCC_SIMD_PICK(transpose_loops, call->isa)->words(scratch, qcc_view_at(call->in, from), dense);
    int64_t step = t.to_stride == t.columns ? t.rows : 1;
    for (int64_t r = 0; r < t.rows; r += step)
        qcc_rows_store(&y, to + r * t.to_stride, step * t.columns, scratch + r * t.columns);
}

static void copy_tile(const QccCall *call, const Plan *p, int64_t item, void *scratch) {
    const QccTransposeLoops *loops = QCC_SIMD_PICK(transpose_loops, call->isa);
    int64_t step = item / p->column_tiles / p->row_tiles;
    QccSpan rows = qcc_span(p->rows.extent, p->row_tiles, item / p->column_tiles % p->row_tiles);
    QccSpan columns = qcc_span(p->columns.extent, p->column_tiles, item % p->column_tiles);
    QccTransposition t = {rows.end - rows.begin, columns.end - columns.begin,
                          p->rows.stride[QCC_TO], p->columns.stride[QCC_FROM]};
    int64_t to =
        qcc_walk_offset(&p->outer, QCC_TO, step) + rows.begin * t.to_stride + columns.begin;
    int64_t from = p->start + qcc_walk_offset(&p->outer, QCC_FROM, step) +
                   columns.begin * t.from_stride + rows.begin;
    if (quantizes(call))
        quantize_tile(call, to, from, t, scratch);
    else
        (qcc_view_size(call->out) == 1 ? loops->bytes : loops->words)(
            qcc_view_at(call->out, to), qcc_view_at(call->in, from), t);
}

/* Copies from `item` to the end of its line, but not past `end`, and returns how many items. */
static int64_t copy_line(const QccCall *call, const Plan *p, int64_t item, int64_t end) {
    int64_t size = qcc_view_size(call->out), column = item % p->columns.extent;
    int64_t count = qcc_min(p->columns.extent - column, end - item),
            stride = p->columns.stride[QCC_FROM];
    int64_t from =
        p->start + qcc_walk_offset(&p->outer, QCC_FROM, item / p->columns.extent) + column * stride;
    if (quantizes(call)) {
        QccRows x = qcc_operand_rows(call, 0), y = qcc_result_rows(call);
        for (int64_t i = 0; i < count; i++)
            qcc_rows_convert(&y, (item + i) * p->run, &x, from + i * stride, p->run);
        return count;
    }
    qcc_copy_runs(qcc_view_at(call->out, item * p->run), p->run * size, qcc_view_at(call->in, from),
                  stride * size, p->run * size, count);
    return count;
}

static void run(QccCall *call, QccTask task) {
    const Plan *p = call->plan;
    QccSpan span = qcc_task_span(call, task, p->items);
    for (int64_t item = span.begin; item < span.end;)
        if (p->tiled)
            copy_tile(call, p, item++, task.scratch);
        else
            item += copy_line(call, p, item, span.end);
}

static QccStatus plan_transpose(QccCall *call) {
    return plan_strided(call, qcc_transpose_move(call));
}

static QccStatus plan_slice(QccCall *call) {
    return plan_strided(call, qcc_slice_move(call));
}

static QccStatus plan_expand(QccCall *call) {
    return plan_strided(call, qcc_expand_move(call));
}

const QccKernel qcc_kernel_transpose = {"transpose", sizeof(Plan), qcc_rows_pack, plan_transpose,
                                        run};
const QccKernel qcc_kernel_slice = {"slice", sizeof(Plan), .plan = plan_slice, .run = run};
const QccKernel qcc_kernel_expand = {"expand", sizeof(Plan), .plan = plan_expand, .run = run};
