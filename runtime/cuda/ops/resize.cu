/* One launch lists the taps of each axis, and another picks or blends. */
#include "runtime/cuda/ops/elements.cuh"
#include "runtime/ops/sampling.h"

struct TapTable {
    QccResizeAxis axis;
    QccTaps *taps;
    float *weights;
    QccDivisor cells;
    unsigned width, stride; /* weights for each cell; elements between cells of the operand */
};

struct Resize {
    QccTransfer transfer;
    TapTable tables[QCC_MAX_RANK];
    int axis;
    QccDivisor inner;
    unsigned count;
    float outside;
};

static __global__ void list_taps(QCC_ARGUMENT Resize r) {
    const TapTable &t = r.tables[blockIdx.y];
    if (qcc_item() < t.cells.value)
        t.taps[qcc_item()] =
            qcc_resize_taps(&t.axis, qcc_item(), t.weights + (size_t)qcc_item() * t.width);
}

static __global__ void pick_pieces(QCC_ARGUMENT Resize r) {
    unsigned to = qcc_item() * r.transfer.width;
    if (to >= r.count)
        return;
    unsigned from = to % r.inner, rest = to / r.inner;
#pragma unroll 1
    for (int i = r.axis; i >= 0; rest = rest / r.tables[i--].cells)
        from += (unsigned)r.tables[i].taps[rest % r.tables[i].cells].first * r.tables[i].stride;
    qcc_transfer_piece(r.transfer, to, from);
}

/* What the axes before the row's own give one row of the result. */
struct RowSources {
    unsigned cells[QCC_MAX_RANK];
    unsigned lines; /* the product of the cells' counts of taps */
};

QCC_DEVICE float blend_lines(const Resize &r, const RowSources &s, unsigned offset) {
    float sum = 0;
#pragma unroll 1
    for (unsigned k = 0; k < s.lines; k++) {
        unsigned from = offset, rest = s.lines;
        float weight = 1;
#pragma unroll 1
        for (int i = 0; i < r.axis; i++) {
            const TapTable &t = r.tables[i];
            QccTaps taps = t.taps[s.cells[i]];
            rest /= (unsigned)taps.count;
            unsigned tap = k / rest % (unsigned)taps.count;
            from += ((unsigned)taps.first + tap) * t.stride;
            weight *= t.weights[(size_t)s.cells[i] * t.width + tap];
        }
        sum = fmaf(weight, qcc_load(r.transfer.from, from), sum);
    }
    return sum;
}

static __global__ void blend_elements(QCC_ARGUMENT Resize r) {
    unsigned to = qcc_item();
    if (to >= r.count)
        return;
    const TapTable &own = r.tables[r.axis];
    unsigned cell = to / r.inner % own.cells, rest = to / r.inner / own.cells;
    RowSources s = {{}, 1};
#pragma unroll 1
    for (int i = r.axis - 1; i >= 0; rest = rest / r.tables[i--].cells) {
        s.cells[i] = rest % r.tables[i].cells;
        s.lines *= (unsigned)r.tables[i].taps[s.cells[i]].count;
    }
    QccTaps taps = own.taps[cell];
    float total = s.lines && taps.count ? 0 : r.outside;
#pragma unroll 1
    for (unsigned k = 0; s.lines && k < taps.count; k++)
        total =
            fmaf(own.weights[(size_t)cell * own.width + k],
                 blend_lines(r, s, ((unsigned)taps.first + k) * own.stride + to % r.inner), total);
    qcc_store(r.transfer.to, to, total);
}

static QccStatus plan_resize(QccCall *call) {
    qcc_resizing_plan(call, (QccResizing *)call->plan);
    return QCC_OK;
}

static void launch_resize(QccCall *call) {
    const QccResizing *p = (const QccResizing *)call->plan;
    Resize r = {qcc_transfer(call, call->out, call->in, p->copies, p->inner),
                {},
                p->axis,
                QccDivisor(p->inner),
                (unsigned)qcc_view_elements(call->out),
                p->outside};
    int64_t most_cells = 0;
    for (int i = 0; i <= p->axis; i++) {
        const QccResizeAxis &a = p->axes[i];
        QccTaps *taps = (QccTaps *)((char *)call->shared + p->tables[i]);
        r.tables[i] = {a,
                       taps,
                       (float *)(taps + a.out),
                       QccDivisor(a.out),
                       (unsigned)qcc_resize_max_taps(&a),
                       (unsigned)qcc_view_stride(call->in, i)};
        most_cells = qcc_max(most_cells, a.out);
    }
    QccGrid tables = qcc_grid(most_cells);
    tables.blocks.y = (unsigned)p->axis + 1;
    qcc_launch(call, list_taps, tables, r);
    if (p->picks)
        qcc_launch(call, pick_pieces, qcc_grid(r.count / r.transfer.width), r);
    else
        qcc_launch(call, blend_elements, qcc_grid(r.count), r);
}

QCC_CUDA_KERNEL(resize, .plan_size = sizeof(QccResizing), .plan = plan_resize,
                .launch = launch_resize);
