/* The reductions, and cumsum. */
#include "runtime/cuda/ops/lanes.cuh"
#include "runtime/ops/reduction.h"

struct Reduction {
    QccElements x, y;
    QccPlaces kept, reduced;
    QccGroups groups; /* one for each element of the result */
    unsigned runs, run, cells;
    QccFunction function;
    bool mean;
};

template <class T> QCC_DEVICE T load_as(const QccElements &t, unsigned i) {
    if constexpr (sizeof(T) == sizeof(float))
        return qcc_load(t, i);
    else
        return qcc_load_whole(t, i);
}

template <class T> QCC_DEVICE T fold_cells(const Reduction &r, const QccLane &lane, T total) {
    unsigned start = qcc_place(r.kept, lane.item).in[0];
#pragma unroll 1
    for (unsigned k = 0; k < r.runs; k++) {
        unsigned run = start + qcc_place(r.reduced, k).in[0];
#pragma unroll 1
        for (unsigned i = lane.index; i < r.run; i += lane.count)
            total = qcc_combine(r.function, total, load_as<T>(r.x, run + i));
    }
    return qcc_fold(lane, r.function, total);
}

static __global__ void reduce_cells(QCC_ARGUMENT Reduction r) {
    QccLane lane = qcc_lane(r.groups);
    if (lane.item >= r.groups.items)
        return;
    if (r.x.type == QCC_F32 || r.x.scale_count) {
        float total = fold_cells(r, lane, qcc_real_identity(r.function));
        if (!lane.index)
            qcc_store(r.y, lane.item, r.mean ? total / (float)r.cells : total);
    } else {
        int64_t total = fold_cells(r, lane, qcc_whole_identity(r.function, r.y.type));
        if (!lane.index)
            qcc_store_whole(r.y, lane.item, r.mean ? qcc_whole_div(total, r.cells) : total);
    }
}

/* Integers add in any order, so the warps of a block share out the cells of 32 results. */
static __global__ void mean_of_bytes(QCC_ARGUMENT Reduction r) {
    QCC_SHARED(unsigned[QCC_THREADS], partial);
    unsigned item = blockIdx.x * QCC_WARP + threadIdx.x % QCC_WARP, sum = 0;
    unsigned start = qcc_place(r.kept, item).in[0], stride = r.reduced.stride[0][0];
    for (unsigned k = threadIdx.x / QCC_WARP; item < r.groups.items && k < r.cells;
         k += QCC_THREADS / QCC_WARP)
        sum += ((const uint8_t *)r.x.data)[start + k * stride];
    partial[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x >= QCC_WARP || item >= r.groups.items)
        return;
    for (unsigned i = threadIdx.x + QCC_WARP; i < QCC_THREADS; i += QCC_WARP)
        sum += partial[i];
    unsigned channel = start % r.x.period;
    int32_t steps = (int32_t)(sum - r.x.zero_point[channel] * r.cells);
    qcc_store(r.y, item, qcc_exact_mean(steps, (float)r.cells, r.x.scale[channel]));
}

static void launch_reduction(QccCall *call, QccFunction function, bool mean) {
    QccReduction p = qcc_reduction(call, function, mean);
    qcc_walk_push(&p.kept, {p.columns, {1}});
    int64_t count = qcc_view_elements(call->out);
    Reduction r = {qcc_elements(call, call->in),
                   qcc_elements(call, call->out),
                   qcc_places(p.kept),
                   qcc_places(p.reduced),
                   qcc_groups(count, p.run),
                   (unsigned)qcc_walk_steps(&p.reduced),
                   (unsigned)p.run,
                   (unsigned)p.cells,
                   function,
                   mean};
    if (p.exact)
        qcc_launch(call, mean_of_bytes, qcc_blocks(qcc_ceil_div(count, QCC_WARP)), r);
    else
        qcc_launch(call, reduce_cells, qcc_grid(r.groups), r);
}

#define REDUCTION_KERNEL(op, function, mean)                                                       \
    static void launch_##op(QccCall *call) {                                                       \
        launch_reduction(call, function, mean);                                                    \
    }                                                                                              \
    QCC_CUDA_KERNEL(op, .launch = launch_##op);

QCC_REDUCTIONS(REDUCTION_KERNEL)

/* A thread for each line, since floats must be added in order. */
static __global__ void sum_along(QccElements x, QccElements y, QccLines lines, bool exclusive,
                                 bool reverse) {
    if (qcc_item() >= lines.outer * lines.inner)
        return;
    unsigned start = qcc_line_at(lines, qcc_item()), length = (unsigned)lines.length;
    float real = 0;
    int64_t whole = 0;
#pragma unroll 1
    for (unsigned k = 0; k < length; k++) {
        unsigned at = start + (reverse ? length - 1 - k : k) * (unsigned)lines.inner;
        if (x.type == QCC_F32) {
            float before = real;
            real += ((const float *)x.data)[at];
            ((float *)y.data)[at] = exclusive ? before : real;
        } else {
            int64_t before = whole;
            whole = qcc_whole_add(whole, qcc_load_whole(x, at));
            qcc_store_whole(y, at, exclusive ? before : whole);
        }
    }
}

static void launch_cumsum(QccCall *call) {
    QccLines lines = qcc_lines(call->in, qcc_param_int(call, "axis"));
    qcc_launch(call, sum_along, qcc_grid(lines.outer * lines.inner), qcc_elements(call, call->in),
               qcc_elements(call, call->out), lines, qcc_param_int(call, "exclusive") != 0,
               qcc_param_int(call, "reverse") != 0);
}

QCC_CUDA_KERNEL(cumsum, .launch = launch_cumsum, .in_place = 1);
