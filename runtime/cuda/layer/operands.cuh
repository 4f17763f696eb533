/* Products of two u8 activations. The right one goes to the tensor cores as b - 128, so
 *   sum (a - za)(b - zb) = sum a (b - 128) - za sum (b - 128) + (128 - zb) sum (a - za):
 * the product itself, a term for each column, and a term for each row.
 * A block computes QCC_SIDE rows by as many columns, and each warp a quarter of the rows. */
#ifndef QCC_RUNTIME_CUDA_LAYER_OPERANDS_CUH
#define QCC_RUNTIME_CUDA_LAYER_OPERANDS_CUH

#include "runtime/cuda/layer/tiling.cuh"
#include "runtime/cuda/layer/warp_product.cuh"
#include "runtime/cuda/layer/windows.cuh"

enum { QCC_SIDE = 64 };

/* Its lines are the rows of a left operand, or the columns of a right one. */
struct QccOperand {
    const void *data;
    unsigned lines, line_stride, depth, depth_stride; /* one of the strides is 1 */
    int zero_point;
    unsigned start; /* of the block's matrix */
};

struct alignas(QCC_CHUNK) QccPanel {
    uint8_t bytes[QCC_SIDE * QCC_STEP];
};

QCC_DEVICE uint8_t *qcc_panel_at(QccPanel &panel, unsigned line, unsigned depth) {
    return panel.bytes + qcc_chunk_at(line, depth / QCC_CHUNK) + depth % QCC_CHUNK;
}

/* Four neighbouring bytes, less 128 if `is_right`; 0 if the first is outside the matrix. */
QCC_DEVICE uint32_t qcc_operand_word(const QccOperand &o, unsigned line, unsigned depth,
                                     bool is_right) {
    if (line >= o.lines || depth >= o.depth)
        return 0;
    uint32_t word = qcc_load_word(o.data, o.start + line * o.line_stride + depth * o.depth_stride);
    return is_right ? word ^ 0x80808080 : word;
}

QCC_DEVICE void qcc_load_along_depth(QccPanel &panel, const QccOperand &o, unsigned first_line,
                                     unsigned done, bool is_right) {
    constexpr int AT_ONCE = QCC_TILE_THREADS / 16, LOADS = QCC_SIDE / AT_ONCE;
    unsigned line = threadIdx.x / 16, depth = threadIdx.x % 16 * 4, rest = o.depth - done - depth;
    uint32_t words[LOADS], mask = rest < 4 ? (1U << 8 * rest) - 1 : ~0U;
#pragma unroll
    for (int i = 0; i < LOADS; i++)
        words[i] = qcc_operand_word(o, first_line + line + i * AT_ONCE, done + depth, is_right);
#pragma unroll
    for (int i = 0; i < LOADS; i++)
        *(uint32_t *)qcc_panel_at(panel, line + i * AT_ONCE, depth) = words[i] & mask;
}

/* Transposes squares of four lines by four bytes in registers. */
QCC_DEVICE void qcc_load_across_depth(QccPanel &panel, const QccOperand &o, unsigned first_line,
                                      unsigned done) {
    unsigned line = threadIdx.x % 16 * 4, depth = threadIdx.x / 16 * 8;
    uint32_t words[8];
#pragma unroll
    for (int i = 0; i < 8; i++)
        words[i] = qcc_operand_word(o, first_line + line, done + depth + i, true);
#pragma unroll
    for (int i = 0; i < 4; i++) {
        uint32_t pairs[4];
#pragma unroll
        for (int k = 0; k < 4; k++)
            pairs[k] = __byte_perm(words[2 * k], words[2 * k + 1], i < 2 ? 0x5140 : 0x7362);
        unsigned halves = i % 2 ? 0x7632 : 0x5410;
        *(uint2 *)qcc_panel_at(panel, line + i, depth) = {__byte_perm(pairs[0], pairs[1], halves),
                                                          __byte_perm(pairs[2], pairs[3], halves)};
    }
}

using QccOperandSums = QccWarpSums<QCC_SIDE / 4, QCC_SIDE>;

QCC_DEVICE QccWarpPlace qcc_operand_warp() {
    return {threadIdx.x / QCC_WARP * (QCC_SIDE / 4), 0};
}

struct QccOperandPanels {
    QccPanel left, right;
    uint32_t terms[2 * QCC_SIDE]; /* of the rows, then of the columns */
};

QCC_DEVICE int32_t qcc_dot_chunks(uint4 a, uint4 b, int32_t sum) {
    return qcc_dp4a(a.w, b.w, qcc_dp4a(a.z, b.z, qcc_dp4a(a.y, b.y, qcc_dp4a(a.x, b.x, sum))));
}

/* The first threads add a line of the left panel, and the others one of the right. */
QCC_DEVICE int32_t qcc_add_own_line(QccOperandPanels &panels, int32_t sum) {
    constexpr uint32_t ONES = 0x01010101;
    const uint4 ones = {ONES, ONES, ONES, ONES};
    bool is_left = threadIdx.x < QCC_SIDE;
#pragma unroll
    for (int depth = 0; depth < QCC_STEP; depth += QCC_CHUNK) {
        uint4 chunk = *(const uint4 *)qcc_panel_at(is_left ? panels.left : panels.right,
                                                   threadIdx.x % QCC_SIDE, depth);
        sum = is_left ? qcc_dot_chunks(chunk, ones, sum) : qcc_dot_chunks(ones, chunk, sum);
    }
    return sum;
}

/* The exact sums of a tile. The whole block calls it; `same_rows` tells that it last did so with
 * the same left operand and rows. */
QCC_DEVICE QccOperandSums qcc_multiply_operands(QccOperandPanels &panels, const QccOperand &a,
                                                const QccOperand &b, QccTile tile, bool same_rows) {
    QccOperandSums sums = {};
    QccWarpPlace warp = qcc_operand_warp();
    int32_t line_sum = 0;
#pragma unroll 1
    for (unsigned done = 0; done < a.depth || !done; done += QCC_STEP) {
        if (!same_rows || a.depth > QCC_STEP)
            qcc_load_along_depth(panels.left, a, tile.row, done, false);
        if (b.depth_stride == 1)
            qcc_load_along_depth(panels.right, b, tile.column, done, true);
        else
            qcc_load_across_depth(panels.right, b, tile.column, done);
        __syncthreads();
        qcc_multiply_panels(sums, panels.left.bytes, panels.right.bytes, warp);
        line_sum = qcc_add_own_line(panels, line_sum);
        panels.terms[threadIdx.x] = threadIdx.x < QCC_SIDE
                                        ? (line_sum - a.depth * a.zero_point) * (128 - b.zero_point)
                                        : (uint32_t)line_sum * -a.zero_point;
        __syncthreads();
    }
#pragma unroll
    for (int k = 0; k < sums.LANE_ROWS * sums.LANE_RUNS * QCC_RUN; k++) {
        int row = k % sums.LANE_ROWS, run = k / sums.LANE_ROWS / QCC_RUN,
            i = k / sums.LANE_ROWS % QCC_RUN;
        sums.at(row, run, i) =
            (int32_t)(sums.at(row, run, i) + panels.terms[warp.row + qcc_lane_row(row)] +
                      panels.terms[QCC_SIDE + qcc_lane_column(run) + i]);
    }
    return sums;
}

#endif
