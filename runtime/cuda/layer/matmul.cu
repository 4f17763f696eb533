/* The matmul kernel. */
#include "runtime/cuda/layer/float_product.cuh"
#include "runtime/cuda/layer/operands.cuh"
#include "runtime/ops/walk.h"

struct Matmul {
    QccOperand left, right;
    QccStack stack;
    float scale;
};

static __global__ void __launch_bounds__(QCC_TILE_THREADS)
    matmul_product(Matmul m, QccTiling tiling, QccFinish f) {
    QCC_SHARED(QccOperandPanels, panels);
    QccTile tile = qcc_tile(tiling);
    uint2 starts = qcc_matrix_starts(m.stack, tile.matrix);
    QccOperand left = m.left, right = m.right;
    left.start = starts.x;
    right.start = starts.y;
    QccOperandSums sums = qcc_multiply_operands(panels, left, right, tile, false);
#pragma unroll
    for (int run = 0; run < sums.LANE_RUNS; run++) {
        unsigned column = tile.column + qcc_lane_column(run);
        if (column >= right.lines)
            return;
        auto channels = qcc_stored_channels<QCC_RUN>(f, column, (int)(right.lines - column));
#pragma unroll
        for (int r = 0; r < sums.LANE_ROWS; r++) {
            unsigned row = tile.row + qcc_operand_warp().row + qcc_lane_row(r);
            float x[QCC_RUN];
#pragma unroll
            for (int i = 0; i < QCC_RUN; i++)
                x[i] = fmaf((float)sums.at(r, run, i), m.scale, 0);
            if (row < left.lines)
                qcc_store(f, channels, tile.matrix * left.lines + row, x);
        }
    }
}

static Matmul describe(const QccCall *call) {
    const QccView *a = &call->in[0], *b = &call->in[1], *y = call->out;
    auto rows = (unsigned)y->shape[y->rank - 2], columns = (unsigned)y->shape[y->rank - 1];
    auto depth = (unsigned)a->shape[a->rank - 1];
    bool transposed = qcc_param_int(call, "transpose_b");
    Matmul m = {{a->data, rows, depth, depth, 1},
                {b->data, columns, transposed ? depth : 1, depth, transposed ? 1 : columns}};
    for (int axis = y->rank - 3; axis >= 0; axis--)
        m.stack.add(y->shape[axis], qcc_broadcast_stride(a, axis, y->rank),
                    qcc_broadcast_stride(b, axis, y->rank));
    if (a->scale_count) {
        m.left.zero_point = a->zero_point[0];
        m.right.zero_point = b->zero_point[0];
        m.scale = a->scale[0] * b->scale[0];
    }
    return m;
}

static QccStatus plan(QccCall *call) {
    int64_t depth = call->in[0].shape[call->in[0].rank - 1];
    call->algorithm = call->in[0].scale_count ? "int8" : "f32";
    call->macs = qcc_view_elements(call->out) * depth;
    return qcc_check_depth(call, depth);
}

static void launch(QccCall *call) {
    Matmul m = describe(call);
    const QccOperand &a = m.left, &b = m.right;
    if (!call->in[0].scale_count) {
        qcc_float_product(call,
                          {qcc_matrix_rows(a.data, a.lines, a.depth), (const float *)b.data,
                           b.lines, b.line_stride, b.depth, b.depth_stride, m.stack, QccDivisor(1)},
                          qcc_plain_finish(call));
        return;
    }
    QccTiling tiling = qcc_tiling(m.stack.matrices(), a.lines, b.lines, QCC_SIDE, QCC_SIDE);
    qcc_launch(call, matmul_product, {dim3(tiling.blocks), dim3(QCC_TILE_THREADS)}, m, tiling,
               qcc_plain_finish(call));
}

QCC_CUDA_KERNEL(matmul, .plan = plan, .launch = launch);
