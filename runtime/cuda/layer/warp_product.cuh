/* A warp's product of two panels in shared memory: rows of u8 on the left, and columns of i8 on the
 * right. In both, a row or column is a line of QCC_STEP bytes, in four chunks. */
#ifndef QCC_RUNTIME_CUDA_LAYER_WARP_PRODUCT_CUH
#define QCC_RUNTIME_CUDA_LAYER_WARP_PRODUCT_CUH

#include "runtime/cuda/launch.cuh"
#include "runtime/cuda/ptx.cuh"

enum { QCC_STEP = 64, QCC_CHUNK = 16, QCC_RUN = 8 };

/* The chunks of a line are permuted so that the eight lines of an ldmatrix lie in different banks,
 * whether they are neighbours (on the left) or four pairs eight apart (on the right). The pattern
 * repeats after 32 lines. */
QCC_DEVICE unsigned qcc_chunk_at(unsigned line, unsigned chunk) {
    return line * QCC_STEP + ((chunk ^ line >> 1 ^ line >> 3) & 3) * QCC_CHUNK;
}

/* A lane has every eighth row, and in each 32 columns a run of eight. The tensor cores would give
 * it pairs of columns; the right panel's lines are taken out of order to join those, so that a run
 * is stored as one vector. */
template <int ROWS, int COLUMNS> struct QccWarpSums {
    enum { LANE_ROWS = ROWS / 8, LANE_RUNS = COLUMNS / 32 };
    int32_t tiles[ROWS / 16][COLUMNS / 8][4];

    __device__ __forceinline__ int32_t &at(int row, int run, int i) {
        return tiles[row / 2][run * 4 + i / 2][row % 2 * 2 + i % 2];
    }
};

/* Where this lane's `row` and `run` are among the warp's. */
QCC_DEVICE unsigned qcc_lane_row(int row) {
    return row * 8 + threadIdx.x % QCC_WARP / 4;
}

QCC_DEVICE unsigned qcc_lane_column(int run) {
    return run * 32 + threadIdx.x % 4 * QCC_RUN;
}

/* The warp's first lines: multiples of 32, or of 16 for 16 rows. */
struct QccWarpPlace {
    unsigned row, column;
};

/* Half a step of both operands, in registers. */
template <int ROWS, int COLUMNS> struct QccFragments {
    uint32_t left[ROWS / 16][4], right[COLUMNS / 16][4];

    /* Going 16 rows or 4 columns on, like going to the other half, swaps the halves of a line. So
     * all addresses are constants away from two. */
    __device__ __forceinline__ void load(const uint8_t *left_panel, const uint8_t *right_panel,
                                         QccWarpPlace warp, int half) {
        unsigned lane = threadIdx.x % QCC_WARP;
        unsigned row = qcc_chunk_at(warp.row + lane % 16, lane / 16);
        unsigned column =
            qcc_chunk_at(warp.column + lane % 8 / 2 * 8 + lane / 16 * 2 + lane % 2, lane / 8 % 2);
#pragma unroll
        for (int i = 0; i < ROWS / 16; i++)
            qcc_ptx_ldmatrix_x4(left[i],
                                left_panel + (row ^ (half + i) % 2 * 32) + i * 16 * QCC_STEP);
#pragma unroll
        for (int i = 0; i < COLUMNS / 16; i++)
            qcc_ptx_ldmatrix_x4(right[i], right_panel + (column ^ (half + i) % 2 * 32) +
                                              (i / 2 * 32 + i % 2 * 4) * QCC_STEP);
    }

    __device__ __forceinline__ void multiply(QccWarpSums<ROWS, COLUMNS> &sums) const {
#pragma unroll
        for (int j = 0; j < COLUMNS / 8; j++)
#pragma unroll
            for (int i = 0; i < ROWS / 16; i++)
                qcc_mma(sums.tiles[i][j], left[i], right[j / 2][j % 2 * 2],
                        right[j / 2][j % 2 * 2 + 1]);
    }
};

/* Half a chunk of each line, since whole ones would not fit in registers beside the largest sums.
 */
template <int ROWS, int COLUMNS>
QCC_DEVICE void qcc_multiply_by_dp4a(QccWarpSums<ROWS, COLUMNS> &sums, const uint8_t *left,
                                     const uint8_t *right, QccWarpPlace warp, unsigned depth) {
    unsigned first_row = qcc_chunk_at(warp.row + qcc_lane_row(0), 0) ^ depth;
    unsigned first_column = qcc_chunk_at(warp.column + qcc_lane_column(0), 0) ^ depth;
    /* The lane's other lines differ from its first in bits of their own, and so by a constant. */
    auto load = [](const uint8_t *panel, unsigned first, unsigned lines_on) {
        unsigned at = qcc_chunk_at(lines_on, 0);
        return *(const uint2 *)(panel + (first ^ at % QCC_STEP) + lines_on * QCC_STEP);
    };
    uint2 rows[ROWS / 8];
#pragma unroll
    for (int r = 0; r < ROWS / 8; r++)
        rows[r] = load(left, first_row, 8 * r);
#pragma unroll
    for (int c = 0; c < COLUMNS / 4; c++) {
        int run = c / QCC_RUN, i = c % QCC_RUN;
        uint2 column = load(right, first_column, 32 * run + i);
#pragma unroll
        for (int r = 0; r < ROWS / 8; r++)
            sums.at(r, run, i) =
                qcc_dp4a(rows[r].y, column.y, qcc_dp4a(rows[r].x, column.x, sums.at(r, run, i)));
    }
}

/* Adds a whole step, on tensor cores if the card has them for bytes. */
template <int ROWS, int COLUMNS>
QCC_DEVICE void qcc_multiply_panels(QccWarpSums<ROWS, COLUMNS> &sums, const uint8_t *left,
                                    const uint8_t *right, QccWarpPlace warp) {
    if (qcc_arch() < 75) {
#pragma unroll 1
        for (unsigned depth = 0; depth < QCC_STEP; depth += sizeof(uint2))
            qcc_multiply_by_dp4a(sums, left, right, warp, depth);
    } else {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            QccFragments<ROWS, COLUMNS> fragments;
            fragments.load(left, right, warp, half);
            fragments.multiply(sums);
        }
    }
}

#endif
