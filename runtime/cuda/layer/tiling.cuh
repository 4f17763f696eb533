/* Which tile of which matrix a block computes. */
#ifndef QCC_RUNTIME_CUDA_LAYER_TILING_CUH
#define QCC_RUNTIME_CUDA_LAYER_TILING_CUH

#include "runtime/cuda/launch.cuh"
#include "runtime/cuda/ptx.cuh"

enum { QCC_TILE_THREADS = 4 * QCC_WARP };

struct QccTiling {
    unsigned rows, columns; /* of a tile */
    QccDivisor down, across;
    unsigned blocks;
};

static inline QccTiling qcc_tiling(int64_t matrices, int64_t rows, int64_t columns,
                                   unsigned tile_rows, unsigned tile_columns) {
    int64_t down = qcc_ceil_div(rows, tile_rows), across = qcc_ceil_div(columns, tile_columns);
    return {tile_rows, tile_columns, QccDivisor(down), QccDivisor(across),
            (unsigned)(matrices * down * across)};
}

struct QccTile {
    unsigned matrix, row, column;
};

/* Blocks that run together share their rows, which then come from the cache. */
QCC_DEVICE QccTile qcc_tile(const QccTiling &t) {
    unsigned strip = blockIdx.x / t.across, matrix = strip / t.down;
    return {matrix, (strip - matrix * t.down.value) * t.rows,
            (blockIdx.x - strip * t.across.value) * t.columns};
}

/* The axes that matrices are stacked along, innermost first, and each operand's strides. */
struct QccStack {
    enum { MOST_AXES = QCC_MAX_RANK - 2 };
    struct {
        QccDivisor extent;
        unsigned left, right;
    } axes[MOST_AXES];
    int rank;

    void add(int64_t extent, int64_t left, int64_t right) {
        axes[rank++] = {QccDivisor(extent), (unsigned)left, (unsigned)right};
    }
    int64_t matrices() const {
        int64_t count = 1;
        for (int i = 0; i < rank; i++)
            count *= axes[i].extent.value;
        return count;
    }
};

/* Where a matrix starts in the left operand (x) and the right (y). */
QCC_DEVICE uint2 qcc_matrix_starts(const QccStack &s, unsigned matrix) {
    uint2 starts = {0, 0};
#pragma unroll
    for (int i = 0; i < QccStack::MOST_AXES; i++)
        if (i < s.rank) {
            unsigned index = matrix % s.axes[i].extent;
            starts = {starts.x + index * s.axes[i].left, starts.y + index * s.axes[i].right};
            matrix = matrix / s.axes[i].extent;
        }
    return starts;
}

#endif
