/* arg_max, arg_min and top_k. */
#include "runtime/cuda/ops/lanes.cuh"
#include "runtime/cuda/ops/merge.cuh"
#include "runtime/ops/reduction.h"

struct Ranking : QccRanking {
    QccElements x;
};

QCC_DEVICE unsigned ranked_at(const Ranking &r, unsigned start, unsigned k) {
    return start + k * (unsigned)r.from.inner;
}

QCC_DEVICE int64_t key_at(const Ranking &r, unsigned start, unsigned k) {
    unsigned i = ranked_at(r, start, k);
    return r.x.type == QCC_F32 ? qcc_real_key(&r, ((const float *)r.x.data)[i])
                               : qcc_load_whole(r.x, i) ^ r.flip;
}

static __global__ void find_best(QCC_ARGUMENT Ranking r, QccGroups groups, int64_t *y) {
    QccLane lane = qcc_lane(groups);
    if (lane.item >= groups.items)
        return;
    unsigned start = qcc_line_at(r.from, lane.item);
    int64_t best = INT64_MIN, winner = -1;
#pragma unroll 1
    for (unsigned k = lane.index; k < r.from.length; k += lane.count) {
        int64_t key = key_at(r, start, k);
        winner = winner < 0 || key > best || (key == best && r.last) ? k : winner;
        best = qcc_max(best, key);
    }
    if (qcc_fold(lane, QCC_FN_MAX, best) != best || winner < 0)
        winner = r.last ? 0 : INT32_MAX;
    winner = qcc_fold(lane, r.last ? QCC_FN_MAX : QCC_FN_MIN, winner);
    if (!lane.index)
        y[lane.item] = r.from.length ? winner : 0;
}

template <bool SMALLEST> static void launch_arg(QccCall *call) {
    Ranking r = {qcc_ranking(call, SMALLEST), qcc_elements(call, call->in)};
    QccGroups groups = qcc_line_groups(r.from);
    qcc_launch(call, find_best, qcc_grid(groups), r, groups, (int64_t *)call->out->data);
}

QCC_CUDA_KERNEL(arg_max, .launch = launch_arg<false>);
QCC_CUDA_KERNEL(arg_min, .launch = launch_arg<true>);

static __global__ void number_lines(unsigned *order, QccDivisor length, unsigned count) {
    if (qcc_item() < count)
        order[qcc_item()] = qcc_item() % length;
}

static __global__ void merge_ranks(QCC_ARGUMENT Ranking r, QccMergePass pass, QccDivisor items,
                                   const unsigned *from, unsigned *to) {
    if (qcc_item() >= r.from.outer * r.from.inner * items.value)
        return;
    unsigned line = qcc_item() / items, start = qcc_line_at(r.from, line);
    qcc_merge_item(pass, qcc_item() % items, from + line * pass.count, to + line * pass.count,
                   [&](unsigned a, unsigned b) {
                       int64_t left = key_at(r, start, a), right = key_at(r, start, b);
                       return left > right || (left == right && a < b);
                   });
}

static __global__ void write_ranks(QCC_ARGUMENT Ranking r, QCC_ARGUMENT QccTransfer values,
                                   int64_t *indices, const unsigned *order) {
    if (qcc_item() >= r.to.outer * r.to.inner * r.to.length)
        return;
    unsigned line = qcc_item() / (unsigned)r.to.length, place = qcc_item() % (unsigned)r.to.length;
    unsigned index = order[line * r.from.length + place],
             to = ranked_at(r, qcc_line_at(r.to, line), place);
    qcc_transfer_piece(values, to, ranked_at(r, qcc_line_at(r.from, line), index));
    indices[to] = index;
}

static QccStatus plan_top_k(QccCall *call) {
    call->shared_bytes = 2 * (size_t)qcc_view_elements(call->in) * sizeof(unsigned);
    return QCC_OK;
}

static void launch_top_k(QccCall *call) {
    Ranking r = {qcc_ranking(call, qcc_param_int(call, "smallest")), qcc_elements(call, call->in)};
    int64_t lines = r.from.outer * r.from.inner, count = lines * r.from.length;
    unsigned *order = (unsigned *)call->shared, *spare = order + count;
    qcc_launch(call, number_lines, qcc_grid(count), order, QccDivisor(r.from.length),
               (unsigned)count);
    for (QccMergePass pass = {(unsigned)r.from.length, (unsigned)r.to.length, 1};
         pass.width < pass.count; pass.width *= 2) {
        QccDivisor items(qcc_merge_items(pass));
        const unsigned *from = order;
        qcc_launch(call, merge_ranks, qcc_grid(lines * items.value), r, pass, items, from, spare);
        qcc_swap(order, spare);
    }
    qcc_launch(call, write_ranks, qcc_grid(lines * r.to.length), r,
               qcc_transfer(call, call->out, call->in, true, 1), (int64_t *)call->out[1].data,
               (const unsigned *)order);
}

QCC_CUDA_KERNEL(top_k, .plan = plan_top_k, .launch = launch_top_k);
