/* The gathers and scatters, and non_zero. */
#include "runtime/cuda/ops/lanes.cuh"
#include "runtime/ops/movement.h"

struct Picks {
    QccPlaces places;
    QccElements indices;
    QccCudaReport report;
    QccDivisor run;
    unsigned count;  /* of the elements in all runs */
    unsigned stride; /* in the data, of the last axis that the indices count along */
    int depth, extents[QCC_MAX_RANK];
};

static Picks picks_of(QccCall *call, const QccIndexing &indexing) {
    const QccView *x = &call->in[QCC_DATA];
    Picks p = {qcc_places(indexing.picks),
               qcc_elements(call, &call->in[QCC_INDICES]),
               qcc_cuda_report(call),
               QccDivisor(indexing.run),
               (unsigned)(qcc_walk_steps(&indexing.picks) * indexing.run),
               (unsigned)qcc_view_stride(x, indexing.axis + indexing.depth - 1),
               indexing.depth};
    for (int i = 0; i < p.depth; i++)
        p.extents[i] = (int)x->shape[indexing.axis + i];
    return p;
}

/* Where element i of the runs is in the data. False for an index that is out of range. */
QCC_DEVICE bool locate(const Picks &p, unsigned i, unsigned *offset) {
    QccPlace place = qcc_place(p.places, i / p.run);
    unsigned at = 0;
#pragma unroll 1
    for (int k = 0; k < p.depth; k++) {
        int64_t index = qcc_load_whole(p.indices, place.in[QCC_INDICES] + k), extent = p.extents[k];
        if (index < -extent || index >= extent) {
            qcc_out_of_range(p.report, index, extent);
            return false;
        }
        at = (unsigned)(at * extent + (index < 0 ? index + extent : index));
    }
    *offset = place.in[QCC_DATA] + at * p.stride + i % p.run;
    return true;
}

static __global__ void gather_pieces(QCC_ARGUMENT Picks p, QCC_ARGUMENT QccTransfer transfer) {
    unsigned to = qcc_item() * transfer.width, from;
    if (to < p.count && locate(p, to, &from))
        qcc_transfer_piece(transfer, to, from);
}

static void launch_gathering(QccCall *call, const QccIndexing &indexing) {
    Picks p = picks_of(call, indexing);
    QccTransfer transfer =
        qcc_transfer(call, call->out, call->in, call->in->type == call->out->type, indexing.run);
    qcc_launch(call, gather_pieces, qcc_grid(p.count / transfer.width), p, transfer);
}

/* Of the updates that set one run, the last must win, so each first bids with its number. */
static __global__ void bid_for_runs(QCC_ARGUMENT Picks p, int *winners) {
    unsigned pick = qcc_item(), to;
    if (pick < p.count / p.run && locate(p, pick * p.run.value, &to))
        atomicMax(&winners[to / p.run], (int)pick);
}

static __global__ void set_runs(QCC_ARGUMENT Picks p, QCC_ARGUMENT QccTransfer transfer,
                                const int *winners) {
    unsigned from = qcc_item() * transfer.width, to;
    if (from < p.count && locate(p, from, &to) && winners[to / p.run] == (int)(from / p.run))
        qcc_transfer_piece(transfer, to, from);
}

/* Updates that may meet lie on one line, which one thread merges in order. */
static __global__ void merge_lines(QCC_ARGUMENT Picks p, QCC_ARGUMENT QccTransfer transfer,
                                   QccLines lines, QccFunction f) {
    if (qcc_item() >= lines.outer * lines.inner)
        return;
    const QccElements &y = transfer.to, &updates = transfer.from;
    unsigned from = qcc_line_at(lines, qcc_item()), to;
#pragma unroll 1
    for (int64_t k = 0; k < lines.length && locate(p, from, &to);
         k++, from += (unsigned)lines.inner)
        if (y.type == QCC_F32)
            ((float *)y.data)[to] =
                qcc_combine(f, ((float *)y.data)[to], ((const float *)updates.data)[from]);
        else
            qcc_store_whole(y, to,
                            qcc_combine(f, qcc_load_whole(y, to), qcc_load_whole(updates, from)));
}

static void launch_scattering(QccCall *call, const QccIndexing &indexing, QccLines lines) {
    Picks p = picks_of(call, indexing);
    QccTransfer transfer =
        qcc_transfer(call, call->out, &call->in[QCC_UPDATES], true, indexing.run);
    qcc_copy_view(call, call->out, &call->in[QCC_DATA]);
    if (indexing.merge != QCC_FN_NONE) {
        qcc_launch(call, merge_lines, qcc_grid(lines.outer * lines.inner), p, transfer, lines,
                   indexing.merge);
        return;
    }
    qcc_cuda_check(
        call, cudaMemsetAsync(call->shared, 0, call->shared_bytes, qcc_cuda_context(call)->stream));
    qcc_launch(call, bid_for_runs, qcc_grid(p.count / p.run.value), p, (int *)call->shared);
    qcc_launch(call, set_runs, qcc_grid(p.count / transfer.width), p, transfer,
               (const int *)call->shared);
}

template <QccIndexing INDEXING(const QccCall *)> static void launch_gather(QccCall *call) {
    launch_gathering(call, INDEXING(call));
}

template <QccIndexing INDEXING(const QccCall *)> static QccStatus plan_scatter(QccCall *call) {
    QccIndexing indexing = INDEXING(call);
    if (indexing.merge == QCC_FN_NONE)
        call->shared_bytes = (size_t)(qcc_view_elements(call->out) / indexing.run) * sizeof(int);
    return QCC_OK;
}

static void launch_scatter_elements(QccCall *call) {
    QccIndexing indexing = qcc_index_elements(call);
    launch_scattering(call, indexing, qcc_lines(&call->in[QCC_INDICES], indexing.axis));
}

static void launch_scatter_nd(QccCall *call) {
    QccIndexing indexing = qcc_index_tuples(call);
    launch_scattering(call, indexing, {1, qcc_walk_steps(&indexing.picks), indexing.run});
}

QCC_CUDA_KERNEL(gather, .launch = launch_gather<qcc_index_slices>);
QCC_CUDA_KERNEL(gather_elements, .launch = launch_gather<qcc_index_elements>);
QCC_CUDA_KERNEL(gather_nd, .launch = launch_gather<qcc_index_tuples>);
QCC_CUDA_KERNEL(scatter_elements, .plan = plan_scatter<qcc_index_elements>,
                .launch = launch_scatter_elements);
QCC_CUDA_KERNEL(scatter_nd, .plan = plan_scatter<qcc_index_tuples>, .launch = launch_scatter_nd);

/* A warp takes a segment of the operand: first to count, and then to write after those before. */
struct Segments {
    QccElements x;
    QccGroups warps;
    unsigned count, length;
    unsigned *found; /* in each segment */
    int rank;
    QccDivisor extents[QCC_MAX_RANK];
};

/* Counts if `coordinates` is NULL. */
static __global__ void find_non_zero(QCC_ARGUMENT Segments s, int64_t *coordinates,
                                     QccCudaFindings *findings) {
    QccLane lane = qcc_lane(s.warps);
    if (lane.item >= s.warps.items)
        return;
    int64_t row = 0;
    for (unsigned i = lane.index; coordinates && i < lane.item; i += QCC_WARP)
        row += s.found[i];
    row = qcc_fold(lane, QCC_FN_ADD, row);
    unsigned first = lane.item * s.length, end = min(first + s.length, s.count);
    for (; first < end; first += QCC_WARP) {
        unsigned i = first + lane.index;
        bool is_set = i < end && (s.x.type == QCC_F32 ? ((const float *)s.x.data)[i] != 0
                                                      : qcc_load_whole(s.x, i) != 0);
        unsigned set = __ballot_sync(lane.mask, is_set);
        int64_t place = (row + __popc(set & ((1U << lane.index) - 1))) * s.rank;
#pragma unroll 1
        for (int axis = s.rank - 1; coordinates && is_set && axis >= 0; i = i / s.extents[axis--])
            coordinates[place + axis] = i % s.extents[axis];
        row += __popc(set);
    }
    if (!lane.index && !coordinates)
        s.found[lane.item] = (unsigned)row;
    if (!lane.index && coordinates && lane.item == s.warps.items - 1)
        findings->count = row;
}

enum { MOST_SEGMENTS = 1024, LEAST_SEGMENT = 2 * QCC_WARP };

static QccStatus plan_non_zero(QccCall *call) {
    call->shared_bytes = MOST_SEGMENTS * sizeof(unsigned);
    return QCC_OK;
}

static void launch_non_zero(QccCall *call) {
    const QccView *x = call->in;
    int64_t count = qcc_view_elements(x),
            length = qcc_round_up(qcc_ceil_div(count, MOST_SEGMENTS), LEAST_SEGMENT);
    Segments s = {
        qcc_elements(call, x),    qcc_groups(qcc_ceil_div(count, length), QCC_WARP, QCC_WARP),
        (unsigned)count,          (unsigned)length,
        (unsigned *)call->shared, x->rank};
    for (int i = 0; i < x->rank; i++)
        s.extents[i] = QccDivisor(x->shape[i]);
    QccCudaFindings *findings = qcc_cuda_report(call).findings;
    qcc_launch(call, find_non_zero, qcc_grid(s.warps), s, (int64_t *)NULL, findings);
    qcc_launch(call, find_non_zero, qcc_grid(s.warps), s, (int64_t *)call->out->data, findings);
}

QCC_CUDA_KERNEL(non_zero, .plan = plan_non_zero, .launch = launch_non_zero);
