#include "runtime/cuda/layer/float_product.cuh"

#include "runtime/cuda/layer/layer.cuh"

/* A block's tile is SIDE by SIDE, and a thread's ROWS by COLUMNS. It loads LOADS of each operand
 * for a step. */
enum { SIDE = 64, STEP = 16, ROWS = 4, COLUMNS = 8, LOADS = SIDE * STEP / QCC_TILE_THREADS };

struct alignas(16) Stage {
    float left[STEP][SIDE + 4], right[STEP][SIDE + 4];
};

struct Cell {
    unsigned line, depth;
};

/* A thread's load `i`, such that neighbouring threads read neighbouring floats. */
QCC_DEVICE Cell own_cell(int i, bool along_depth) {
    unsigned index = i * QCC_TILE_THREADS + threadIdx.x;
    return along_depth
               ? Cell{threadIdx.x / STEP + i * (QCC_TILE_THREADS / STEP), threadIdx.x % STEP}
               : Cell{index % SIDE, index / SIDE};
}

QCC_DEVICE void fetch_left(float (&to)[LOADS], const QccFloatProduct &p,
                           const QccWindowPlace (&corners)[LOADS], unsigned start, unsigned done) {
    unsigned depth = done + own_cell(0, true).depth;
    QccWindowPlace tap = qcc_tap(p.left, depth, start).place;
#pragma unroll
    for (int i = 0; i < LOADS; i++)
        to[i] = depth < p.depth && qcc_is_inside(p.left, corners[i], tap)
                    ? ((const float *)p.left.data)[corners[i].at + tap.at]
                    : 0;
}

QCC_DEVICE void fetch_right(float (&to)[LOADS], const QccFloatProduct &p, unsigned first_column,
                            unsigned start, unsigned done) {
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
        Cell cell = own_cell(i, p.depth_stride == 1);
        unsigned column = first_column + cell.line, depth = done + cell.depth;
        to[i] = column < p.columns && depth < p.depth
                    ? p.right[start + column * p.column_stride + depth * p.depth_stride]
                    : 0;
    }
}

QCC_DEVICE unsigned own_row() {
    return threadIdx.x / (SIDE / COLUMNS) * ROWS;
}

QCC_DEVICE unsigned own_column() {
    return threadIdx.x % (SIDE / COLUMNS) * COLUMNS;
}

QCC_DEVICE void multiply(float (&sums)[ROWS][COLUMNS], const Stage &stage) {
#pragma unroll 4
    for (int k = 0; k < STEP; k++) {
        using Four = QccVector<float, 4>;
        Four left = *(const Four *)&stage.left[k][own_row()];
        Four right[] = {*(const Four *)&stage.right[k][own_column()],
                        *(const Four *)&stage.right[k][own_column() + 4]};
#pragma unroll
        for (int r = 0; r < ROWS; r++)
#pragma unroll
            for (int c = 0; c < COLUMNS; c++)
                sums[r][c] = fmaf(left.at[r], right[c / 4].at[c % 4], sums[r][c]);
    }
}

/* Each step waits in registers while the last is multiplied. */
QCC_DEVICE void sum_tile(float (&sums)[ROWS][COLUMNS], const QccFloatProduct &p, QccTile tile) {
    QCC_SHARED(Stage[2], stages);
    uint2 starts = qcc_matrix_starts(p.stack, tile.matrix);
    QccWindowPlace corners[LOADS];
#pragma unroll
    for (int i = 0; i < LOADS; i++)
        corners[i] = qcc_corner(p.left, tile.row + own_cell(i, true).line);
#pragma unroll 1
    for (unsigned step = 0;; step++) {
        float left[LOADS], right[LOADS];
        fetch_left(left, p, corners, starts.x, step * STEP);
        fetch_right(right, p, tile.column, starts.y, step * STEP);
        if (step)
            multiply(sums, stages[(step + 1) % 2]);
        if (step * STEP >= p.depth)
            return;
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            Cell a = own_cell(i, true), b = own_cell(i, p.depth_stride == 1);
            stages[step % 2].left[a.depth][a.line] = left[i];
            stages[step % 2].right[b.depth][b.line] = right[i];
        }
        __syncthreads();
    }
}

static __global__ void __launch_bounds__(QCC_TILE_THREADS)
    float_product(QccFloatProduct p, QccTiling tiling, QccFinish f) {
    QccTile tile = qcc_tile(tiling);
    float sums[ROWS][COLUMNS] = {};
    sum_tile(sums, p, tile);
    unsigned first = tile.row + own_row(), column = tile.column + own_column();
    if (column >= p.columns)
        return;
    auto channels = qcc_channels<COLUMNS>(f, tile.matrix % p.abreast * p.columns + column,
                                          (int)(p.columns - column));
#pragma unroll 1
    for (unsigned row = first; row < min(first + ROWS, p.left.count); row++) {
        float scale = p.row_scale ? p.row_scale[tile.matrix * p.left.count + row] : 1;
#pragma unroll
        for (int c = 0; c < COLUMNS; c++)
            sums[0][c] *= scale;
        qcc_finish(f, channels, tile.matrix / p.abreast * p.left.count + row, sums[0]);
        qcc_next_row(sums);
    }
}

void qcc_float_product(QccCall *call, const QccFloatProduct &p, const QccFinish &finish) {
    QccTiling tiling = qcc_tiling(p.stack.matrices(), p.left.count, p.columns, SIDE, SIDE);
    qcc_launch(call, float_product, {dim3(tiling.blocks), dim3(QCC_TILE_THREADS)}, p, tiling,
               finish);
}

static QccFloatProduct describe(const QccCall *call, const QccLayerShape &s) {
    int64_t inputs = s.inputs / s.groups, outputs = s.outputs / s.groups;
    QccFloatProduct p = {qcc_windows(s, call->in[QCC_LAYER_INPUT].data, inputs),
                         (const float *)call->in[QCC_LAYER_WEIGHT].data,
                         (unsigned)outputs,
                         (unsigned)s.depth,
                         (unsigned)s.depth,
                         1};
    p.stack.add(s.groups, inputs, outputs * s.depth);
    p.abreast = QccDivisor(s.groups);
    return p;
}

static void launch_dense(QccCall *call, const QccCudaLayer &, const QccCudaLayerPlan &plan,
                         const QccFinish &finish) {
    qcc_float_product(call, describe(call, plan.shape), finish);
}

/* A thread for each result, where a group has too few outputs for a tile. */
static __global__ void __launch_bounds__(QCC_THREADS)
    narrow_product(QccFloatProduct p, QccDivisor outputs, QccDivisor of_group, QccFinish f) {
    const QccWindows &w = p.left;
    unsigned row = qcc_item() / outputs, channel = qcc_item() % outputs;
    if (row >= w.count)
        return;
    QccWindowPlace corner = qcc_corner(w, row);
    const float *weights = p.right + channel * p.depth;
    float sum[1] = {};
    for (unsigned k = 0; k < p.depth; k += w.tap.value) {
        QccWindowPlace tap = qcc_tap(w, k, channel / of_group * w.tap.value).place;
        bool inside = qcc_is_inside(w, corner, tap);
        for (unsigned c = 0; c < w.tap.value; c++)
            sum[0] = fmaf(inside ? ((const float *)w.data)[corner.at + tap.at + c] : 0,
                          weights[k + c], sum[0]);
    }
    qcc_finish(f, qcc_channels<1>(f, channel, 1), row, sum);
}

static void launch_narrow(QccCall *call, const QccCudaLayer &, const QccCudaLayerPlan &plan,
                          const QccFinish &finish) {
    const QccLayerShape &s = plan.shape;
    qcc_launch(call, narrow_product, qcc_grid(s.pixels * s.outputs), describe(call, s),
               QccDivisor(s.outputs), QccDivisor(s.outputs / s.groups), finish);
}

const QccCudaAlgorithm qcc_cuda_float_dense = {"f32 tiled", nullptr, nullptr, launch_dense},
                       qcc_cuda_float_narrow = {"f32 narrow", nullptr, nullptr, launch_narrow};
