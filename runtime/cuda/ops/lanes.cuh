/* A few neighbouring threads that share an item, each taking every so manyth element of it.
 *
 * With QCC_SUM_LANES of them, a fold has the order that arithmetic.h defines. A shorter line gets
 * fewer, which changes no bit, since the others would hold only the identity. With one, elements
 * are folded in turn, as the CPU does along an axis that is not the last. */
#ifndef QCC_RUNTIME_CUDA_OPS_LANES_CUH
#define QCC_RUNTIME_CUDA_OPS_LANES_CUH

#include "runtime/cuda/ops/elements.cuh"

struct QccGroups {
    unsigned items, shift; /* an item has 2^shift lanes */
};

static inline QccGroups qcc_groups(int64_t items, int64_t length, int most_lanes = QCC_SUM_LANES) {
    QccGroups groups = {(unsigned)items, 0};
    while (1 << groups.shift < qcc_min(length, most_lanes))
        groups.shift++;
    return groups;
}

static inline QccGroups qcc_line_groups(QccLines lines) {
    return qcc_groups(lines.outer * lines.inner, lines.inner == 1 ? lines.length : 1);
}

static inline QccGrid qcc_grid(QccGroups groups) {
    return qcc_grid((int64_t)groups.items << groups.shift);
}

struct QccLane {
    unsigned item, index, count;
    unsigned mask; /* of its group within the warp */
};

QCC_DEVICE QccLane qcc_lane(QccGroups groups) {
    unsigned count = 1U << groups.shift, index = threadIdx.x & (count - 1);
    return {blockIdx.x * (QCC_THREADS >> groups.shift) + (threadIdx.x >> groups.shift), index,
            count, ~0U >> (QCC_WARP - count) << (threadIdx.x % QCC_WARP - index)};
}

/* Every lane of the group must call it, and gets the result. */
template <class T> QCC_DEVICE T qcc_fold(const QccLane &lane, QccFunction f, T value) {
    for (unsigned half = lane.count / 2; half; half /= 2) {
        T other = __shfl_xor_sync(lane.mask, value, (int)half);
        value = lane.index & half ? qcc_combine(f, other, value) : qcc_combine(f, value, other);
    }
    return value;
}

/* qcc_line_start in 32 bits. */
QCC_DEVICE unsigned qcc_line_at(const QccLines &lines, unsigned line) {
    unsigned inner = (unsigned)lines.inner;
    return line / inner * (unsigned)lines.length * inner + line % inner;
}

#endif
