/* The result is rows, and each operand gives a run of every row. An operand whose scales are the
 * result's is copied. Short runs of another are converted many at a time, and then copied. */
#include "runtime/cpu/rows.h"
#include "runtime/cpu/walk.h"

enum { STAGED = 2048, KNOWN_OPERANDS = 64, BAND_BYTES = 16384 };

typedef struct {
    int axis;
    int64_t rows, length;
    uint64_t agreeing; /* a bit for each of the first operands that can be copied */
} Plan;

static bool splits_scales(const QccCall *call, int64_t axis) {
    return call->out->scale_count > 1 && axis == call->out->rank - 1;
}

static QccRowScales *part_scales(const QccCall *call, int k) {
    return (QccRowScales *)call->packed + call->in_count + 1 + k;
}

/* The scales of each operand's part of the result, as long as the parts' widths stay as they are.
 */
static QccStatus pack(QccCall *call) {
    int64_t axis = qcc_param_int(call, "axis"), first = 0;
    QccStatus status = qcc_rows_pack_extra(call, call->in_count);
    for (int k = 0; status == QCC_OK && splits_scales(call, axis) && k < call->in_count; k++) {
        int64_t width = call->in[k].shape[axis];
        if (width > 0 && first + width <= call->out->scale_count)
            status = qcc_scales_of_part(call, first, width, part_scales(call, k));
        first += qcc_max(width, 0);
    }
    return status;
}

static bool agrees(const QccCall *call, int k, int64_t first) {
    const Plan *p = call->plan;
    return qcc_views_agree(&call->in[k], call->out, p->axis == call->out->rank - 1 ? first : 0);
}

static QccStatus plan(QccCall *call) {
    Plan *p = call->plan;
    int axis = (int)qcc_param_int(call, "axis");
    *p = (Plan){axis, qcc_view_product(call->out, 0, axis),
                qcc_view_product(call->out, axis, call->out->rank)};
    for (int64_t k = 0, first = 0; k < qcc_min(call->in_count, KNOWN_OPERANDS); k++) {
        p->agreeing |= (uint64_t)agrees(call, (int)k, first) << k;
        first += call->in[k].shape[axis];
    }
    /* With few rows, each task takes a share of every run instead. */
    call->tasks[0] = qcc_task_count(call, p->rows * p->length, 1);
    call->scratch_bytes = STAGED * sizeof(float);
    return QCC_OK;
}

/* Part of what one operand gives: `count` elements from `begin` of its run in some rows. */
typedef struct {
    int operand;
    int64_t first, length; /* of the run, within a row of the result */
    QccSpan rows;
    int64_t begin, count;
    bool stageable; /* no part before it has changed its width since packing */
} Piece;

static void convert_staged(const QccCall *call, const Piece *piece, void *scratch) {
    const Plan *p = call->plan;
    QccRows x = qcc_operand_rows(call, piece->operand), staged = qcc_result_rows(call);
    int64_t size = qcc_view_size(call->out), bytes = piece->length * size,
            step = STAGED / piece->length;
    staged.data = scratch;
    if (splits_scales(call, p->axis))
        staged.scales = part_scales(call, piece->operand);
    for (int64_t row = piece->rows.begin; row < piece->rows.end; row += step) {
        int64_t rows = qcc_min(step, piece->rows.end - row);
        qcc_rows_convert(&staged, 0, &x, row * piece->length, rows * piece->length);
        qcc_copy_runs(qcc_view_at(call->out, row * p->length + piece->first), p->length * size,
                      scratch, bytes, bytes, rows);
    }
}

static void move_piece(const QccCall *call, const Piece *piece, void *scratch) {
    const Plan *p = call->plan;
    int k = piece->operand;
    QccRows x = qcc_operand_rows(call, k), y = qcc_result_rows(call);
    int64_t rows = piece->rows.end - piece->rows.begin, size = qcc_view_size(call->out);
    int64_t from = piece->rows.begin * piece->length + piece->begin;
    int64_t to = piece->rows.begin * p->length + piece->first + piece->begin;
    if (k < KNOWN_OPERANDS ? p->agreeing >> k & 1 : agrees(call, k, piece->first))
        qcc_copy_runs(qcc_rows_at(&y, to), p->length * size, qcc_rows_at(&x, from),
                      piece->length * size, piece->count * size, rows);
    else if (piece->stageable && piece->count == piece->length && piece->length <= QCC_BLOCK / 2)
        convert_staged(call, piece, scratch);
    else
        for (int64_t i = 0; i < rows; i++)
            qcc_rows_convert(&y, to + i * p->length, &x, from + i * piece->length, piece->count);
}

static void move_band(const QccCall *call, QccSpan rows, int64_t share, int64_t shares,
                      void *scratch) {
    const Plan *p = call->plan;
    Piece piece = {.rows = rows, .stageable = true};
    for (; piece.operand < call->in_count; piece.operand++, piece.first += piece.length) {
        const QccView *x = &call->in[piece.operand];
        piece.length = qcc_view_product(x, p->axis, x->rank);
        QccSpan part = qcc_span(piece.length, shares, share);
        piece.begin = part.begin;
        piece.count = part.end - part.begin;
        if (splits_scales(call, p->axis) &&
            part_scales(call, piece.operand)->period != piece.length)
            piece.stageable = false;
        if (piece.count)
            move_piece(call, &piece, scratch);
    }
}

/* In bands, so that the result's lines are still in the cache when the next operand comes. */
static void run(QccCall *call, QccTask task) {
    const Plan *p = call->plan;
    if (p->rows < call->tasks[0]) {
        move_band(call, (QccSpan){0, p->rows}, task.index, call->tasks[0], task.scratch);
        return;
    }
    QccSpan rows = qcc_task_span(call, task, p->rows);
    int64_t band = qcc_ceil_div(BAND_BYTES, p->length * qcc_view_size(call->out));
    for (int64_t row = rows.begin; row < rows.end; row += band)
        move_band(call, (QccSpan){row, qcc_min(row + band, rows.end)}, 0, 1, task.scratch);
}

const QccKernel qcc_kernel_concat = {"concat", sizeof(Plan), pack, plan, run};
