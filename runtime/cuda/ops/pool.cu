/* The four pools. Like the CPU, a thread folds each column of its window, and then those. */
#include "runtime/cuda/ops/elements.cuh"
#include "runtime/ops/sampling.h"

struct Pool {
    QccElements x, y;
    QccPoolAxis down, across;
    QccDivisor channels, width, height; /* of the result */
    unsigned count, column_step, row_step;
    QccFunction function;
    bool bytes;
};

struct PoolWindow {
    unsigned first, rows, columns;
    float divisor;
};

QCC_DEVICE PoolWindow window_of(const Pool &p, unsigned i) {
    unsigned pixel = i / p.channels, row = pixel / p.width;
    QccCells down = qcc_pool_cells(&p.down, row % p.height),
             across = qcc_pool_cells(&p.across, pixel % p.width);
    unsigned first_row = row / p.height * (unsigned)p.down.in + (unsigned)down.first;
    unsigned first_pixel = first_row * (unsigned)p.across.in + (unsigned)across.first;
    return {first_pixel * p.channels.value + i % p.channels, (unsigned)down.count,
            (unsigned)across.count, (float)down.divisor * (float)across.divisor};
}

template <class Visit>
QCC_DEVICE void for_each_cell(const Pool &p, const PoolWindow &w, Visit visit) {
#pragma unroll 1
    for (unsigned r = 0; r < w.rows; r++)
#pragma unroll 1
        for (unsigned c = 0; c < w.columns; c++)
            visit((const uint8_t *)p.x.data + (w.first + r * p.row_step + c * p.column_step));
}

QCC_DEVICE float fold_window(const Pool &p, const PoolWindow &w) {
    float total = qcc_real_identity(p.function);
#pragma unroll 1
    for (unsigned c = 0; c < w.columns; c++) {
        float column = qcc_real_identity(p.function);
#pragma unroll 1
        for (unsigned r = 0; r < w.rows; r++)
            column = qcc_combine(p.function, column,
                                 qcc_load(p.x, w.first + r * p.row_step + c * p.column_step));
        total = qcc_combine(p.function, total, column);
    }
    return p.function == QCC_FN_ADD ? total / w.divisor : total;
}

static __global__ void pool_elements(QCC_ARGUMENT Pool p) {
    unsigned i = qcc_item(), total = 0;
    if (i >= p.count)
        return;
    PoolWindow w = window_of(p, i);
    if (!p.bytes) {
        qcc_store(p.y, i, fold_window(p, w));
    } else if (p.function == QCC_FN_MAX) {
        for_each_cell(p, w, [&](const uint8_t *x) { total = max(total, (unsigned)*x); });
        ((uint8_t *)p.y.data)[i] = (uint8_t)total;
    } else {
        unsigned channel = i % p.x.period;
        for_each_cell(p, w, [&](const uint8_t *x) { total += *x; });
        total -= p.x.zero_point[channel] * w.rows * w.columns;
        qcc_store(p.y, i, qcc_exact_mean((int32_t)total, w.divisor, p.x.scale[channel]));
    }
}

static __global__ void max_of_sixteens(QCC_ARGUMENT Pool p) {
    unsigned i = qcc_item() * (unsigned)sizeof(uint4);
    if (i >= p.count)
        return;
    uint4 best = {};
    for_each_cell(p, window_of(p, i), [&](const uint8_t *x) {
        uint4 v = *(const uint4 *)x;
        best = {__vmaxu4(best.x, v.x), __vmaxu4(best.y, v.y), __vmaxu4(best.z, v.z),
                __vmaxu4(best.w, v.w)};
    });
    ((uint4 *)p.y.data)[qcc_item()] = best;
}

template <QccFunction FUNCTION> static void launch_pool(QccCall *call) {
    const int64_t *x = call->in->shape, *y = call->out->shape;
    QccPoolAxis down = qcc_pool_axis(call, 0), across = qcc_pool_axis(call, 1);
    Pool p = {qcc_elements(call, call->in),
              qcc_elements(call, call->out),
              down,
              across,
              QccDivisor(y[3]),
              QccDivisor(y[2]),
              QccDivisor(y[1]),
              (unsigned)qcc_view_elements(call->out),
              (unsigned)(across.dilation * x[3]),
              (unsigned)(down.dilation * x[2] * x[3]),
              FUNCTION,
              qcc_pools_bytes(call, FUNCTION)};
    if (p.bytes && FUNCTION == QCC_FN_MAX && x[3] % sizeof(uint4) == 0)
        qcc_launch(call, max_of_sixteens, qcc_grid(p.count / sizeof(uint4)), p);
    else
        qcc_launch(call, pool_elements, qcc_grid(p.count), p);
}

QCC_CUDA_KERNEL(max_pool, .launch = launch_pool<QCC_FN_MAX>);
QCC_CUDA_KERNEL(avg_pool, .launch = launch_pool<QCC_FN_ADD>);
QCC_CUDA_KERNEL(adaptive_max_pool, .launch = launch_pool<QCC_FN_MAX>);
QCC_CUDA_KERNEL(adaptive_avg_pool, .launch = launch_pool<QCC_FN_ADD>);
