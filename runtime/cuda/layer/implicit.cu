/* Convolution as an implicit matrix product on tensor cores. A block of four warps takes a tile of
 * windows by filters through the depth a step at a time, and finishes it. */
#include "runtime/cuda/layer/dense.cuh"
#include "runtime/cuda/layer/tiling.cuh"

struct Problem : QccDense {
    QccTiling tiling;
    unsigned steps_each; /* of a part of the depth */
    /* If there are several parts: where their sums go, unfinished. */
    int4 *sums;
    unsigned sums_pitch, part_size; /* in fours */
};

/* A thread copies one chunk of every LINES_AT_ONCE lines, and finishes RUNS_AT_ONCE runs between
 * its visits to the registers. */
enum { LINES_AT_ONCE = QCC_TILE_THREADS / 4, RUNS_AT_ONCE = 4 };

template <int ROWS_, int COLUMNS_, int WARPS_ACROSS, int STAGES_> struct Shape {
    enum {
        ROWS = ROWS_,
        COLUMNS = COLUMNS_,
        STAGES = STAGES_,
        WARP_ROWS = ROWS * WARPS_ACROSS / 4,
        WARP_COLUMNS = COLUMNS / WARPS_ACROSS,
        LEFT_BYTES = ROWS * QCC_STEP,
        STAGE_BYTES = LEFT_BYTES + COLUMNS * QCC_STEP,
    };
    using Sums = QccWarpSums<WARP_ROWS, WARP_COLUMNS>;
    using Fragments = QccFragments<WARP_ROWS, WARP_COLUMNS>;

    QCC_DEVICE QccWarpPlace warp() {
        unsigned index = threadIdx.x / QCC_WARP;
        return {index / WARPS_ACROSS * WARP_ROWS, index % WARPS_ACROSS * WARP_COLUMNS};
    }
};

/* Where the lines that a thread copies start. */
template <class S> struct Sources {
    enum { WINDOWS = S::ROWS / LINES_AT_ONCE, FILTERS = S::COLUMNS / LINES_AT_ONCE };
    QccWindowPlace corners[WINDOWS];
    unsigned filters[FILTERS], first_channel;
};

template <class S> QCC_DEVICE Sources<S> find_sources(const Problem &p, QccTile tile) {
    Sources<S> s;
    unsigned line = threadIdx.x / 4;
#pragma unroll
    for (int i = 0; i < s.WINDOWS; i++)
        s.corners[i] = qcc_corner(p.windows, tile.row + line + i * LINES_AT_ONCE);
#pragma unroll
    for (int i = 0; i < s.FILTERS; i++) {
        unsigned column = min(tile.column + line + i * LINES_AT_ONCE, p.outputs - 1);
        s.filters[i] = (tile.matrix * p.outputs + column) * p.depth;
    }
    s.first_channel = tile.matrix * p.inputs;
    return s;
}

QCC_DEVICE unsigned own_depth(unsigned step) {
    return step * QCC_STEP + threadIdx.x % 4 * QCC_CHUNK;
}

/* The thread's chunk in its line `i` of a stage, where the filters' lines follow the windows'. */
QCC_DEVICE uint8_t *own_chunk(uint8_t *stage, int i) {
    return stage + qcc_chunk_at(threadIdx.x / 4, threadIdx.x % 4) + i * LINES_AT_ONCE * QCC_STEP;
}

template <int BYTES, int COUNT>
QCC_DEVICE void copy_windows(uint8_t *stage, const uint8_t *const (&from)[COUNT]) {
#pragma unroll
    for (int i = 0; i < COUNT; i++)
#pragma unroll
        for (int at = 0; at < QCC_CHUNK; at += BYTES)
            qcc_ptx_cp_async_cached<BYTES>(own_chunk(stage, i) + at, from[i] + at);
}

/* Windows go through the first-level cache: they overlap, and all blocks read the same padding. */
template <class S>
QCC_DEVICE void start_copying(const Problem &p, const Sources<S> &s, unsigned step,
                              uint8_t *stage) {
    QccTap tap = qcc_tap(p.windows, own_depth(step), s.first_channel);
    const uint8_t *from[Sources<S>::WINDOWS];
#pragma unroll
    for (int i = 0; i < s.WINDOWS; i++)
        from[i] = qcc_window_bytes(p.windows, s.corners[i], tap);
    if (p.alignment == 16)
        copy_windows<16>(stage, from);
    else if (p.alignment == 8)
        copy_windows<8>(stage, from);
    else
        copy_windows<4>(stage, from);
#pragma unroll
    for (int i = 0; i < s.FILTERS; i++)
        qcc_ptx_cp_async(own_chunk(stage, s.WINDOWS + i),
                         p.filters + (s.filters[i] + own_depth(step)));
}

/* From sm_80 on. While one half of a step is multiplied, the next goes to registers and later steps
 * go to shared memory. At the barrier all have read the step, so its stage is filled at once. */
template <class S>
QCC_DEVICE void sum_pipelined(typename S::Sums &sums, const Problem &p, const Sources<S> &sources,
                              unsigned begin, unsigned end) {
    uint8_t *stages = qcc_dynamic_shared();
#pragma unroll 1
    for (unsigned i = 0; i < S::STAGES; i++) {
        if (begin + i < end)
            start_copying(p, sources, begin + i, stages + i * S::STAGE_BYTES);
        qcc_ptx_commit_group();
    }
    qcc_ptx_wait_group<S::STAGES - 1>();
    __syncthreads();
    typename S::Fragments first, second;
    first.load(stages, stages + S::LEFT_BYTES, S::warp(), 0);
#pragma unroll 1
    for (unsigned step = begin, at = 0; step < end; step++) {
        uint8_t *stage = stages + at;
        second.load(stage, stage + S::LEFT_BYTES, S::warp(), 1);
        first.multiply(sums);
        qcc_ptx_wait_group<S::STAGES - 2>();
        __syncthreads();
        at = at == (S::STAGES - 1) * S::STAGE_BYTES ? 0 : at + S::STAGE_BYTES;
        if (step + 1 < end)
            first.load(stages + at, stages + at + S::LEFT_BYTES, S::warp(), 0);
        second.multiply(sums);
        if (step + S::STAGES < end)
            start_copying(p, sources, step + S::STAGES, stage);
        qcc_ptx_commit_group();
    }
}

template <class S, int LINES>
QCC_DEVICE void fetch(uint4 (&chunks)[LINES], const Problem &p, const Sources<S> &s,
                      unsigned step) {
    QccTap tap = qcc_tap(p.windows, own_depth(step), s.first_channel);
#pragma unroll
    for (int i = 0; i < s.WINDOWS; i++)
        chunks[i] = qcc_load_chunk(qcc_window_bytes(p.windows, s.corners[i], tap), p.alignment);
#pragma unroll
    for (int i = 0; i < s.FILTERS; i++)
        chunks[s.WINDOWS + i] = *(const uint4 *)(p.filters + (s.filters[i] + own_depth(step)));
}

/* Earlier cards have no cp.async, so each step waits in registers while the last is multiplied. */
template <class S>
QCC_DEVICE void sum_in_two_stages(typename S::Sums &sums, const Problem &p,
                                  const Sources<S> &sources, unsigned begin, unsigned end) {
    constexpr int LINES = (S::ROWS + S::COLUMNS) / LINES_AT_ONCE;
    uint8_t *stages = qcc_dynamic_shared();
#pragma unroll 1
    for (unsigned step = begin; step <= end; step++) {
        uint4 chunks[LINES] = {};
        if (step < end)
            fetch(chunks, p, sources, step);
        uint8_t *last = stages + (step + 1) % 2 * S::STAGE_BYTES;
        if (step > begin)
            qcc_multiply_panels(sums, last, last + S::LEFT_BYTES, S::warp());
#pragma unroll
        for (int i = 0; i < LINES; i++)
            *(uint4 *)own_chunk(stages + step % 2 * S::STAGE_BYTES, i) = chunks[i];
        __syncthreads();
    }
}

template <class Sums> QCC_DEVICE int4 half_run(Sums &sums, int row, int run, int half) {
    return {sums.at(row, run, 4 * half), sums.at(row, run, 4 * half + 1),
            sums.at(row, run, 4 * half + 2), sums.at(row, run, 4 * half + 3)};
}

template <class Sums> QCC_DEVICE void store_sums(Sums &sums, const Problem &p, QccTile warp) {
    int4 *part = p.sums + (size_t)blockIdx.y * p.part_size;
#pragma unroll
    for (int i = 0; i < Sums::LANE_ROWS * Sums::LANE_RUNS; i++) {
        int r = i / Sums::LANE_RUNS, run = i % Sums::LANE_RUNS;
        unsigned row = warp.row + qcc_lane_row(r), column = warp.column + qcc_lane_column(run);
        if (row < p.windows.count && column < p.outputs) {
            int4 *to = part + (row * p.sums_pitch + column / 4);
            to[0] = half_run(sums, r, run, 0);
            to[1] = half_run(sums, r, run, 1);
        }
    }
}

/* What the stages hold once the sums are done. A thread uses only its own entries. */
template <class Sums> struct Parked {
    int4 sums[RUNS_AT_ONCE * 2][QCC_TILE_THREADS];
    uint2 residual[Sums::LANE_RUNS * Sums::LANE_ROWS][QCC_TILE_THREADS];
};

/* All at once, so that finishing waits for memory once and not for each run. */
template <class Sums>
QCC_DEVICE void fetch_residual(Parked<Sums> &parked, const Problem &p, const QccFinish &f,
                               QccTile warp) {
#pragma unroll
    for (int i = 0; i < Sums::LANE_RUNS * Sums::LANE_ROWS; i++) {
        unsigned row = min(warp.row + qcc_lane_row(i % Sums::LANE_ROWS), p.windows.count - 1);
        unsigned column =
            min(warp.column + qcc_lane_column(i / Sums::LANE_ROWS), p.outputs - QCC_RUN);
        const uint8_t *from =
            (const uint8_t *)f.residual.data + (row * f.pitch + warp.matrix * p.outputs + column);
        if (qcc_arch() >= 80)
            qcc_ptx_cp_async_cached<QCC_RUN>(&parked.residual[i][threadIdx.x], from);
        else
            parked.residual[i][threadIdx.x] = *(const uint2 *)from;
    }
    if (qcc_arch() >= 80) {
        qcc_ptx_commit_group();
        qcc_ptx_wait_group<0>();
    }
}

/* Registers have no addresses, so a loop can go over the sums only if they are parked in memory. */
template <class Sums> QCC_DEVICE void park_sums(Parked<Sums> &parked, Sums &sums, int first) {
#pragma unroll
    for (int i = 0; i < Sums::LANE_RUNS * Sums::LANE_ROWS * 2; i++)
        if (i / 2 / RUNS_AT_ONCE * RUNS_AT_ONCE == first)
            parked.sums[i % (RUNS_AT_ONCE * 2)][threadIdx.x] =
                half_run(sums, i / 2 % Sums::LANE_ROWS, i / 2 / Sums::LANE_ROWS, i % 2);
}

template <class Sums>
QCC_DEVICE void finish_tile(Sums &sums, const Problem &p, const QccFinish &f, QccTile warp) {
    auto &parked = *(Parked<Sums> *)qcc_dynamic_shared();
    bool fetches = f.residual.scale_count && p.outputs % QCC_RUN == 0;
    if (fetches)
        fetch_residual(parked, p, f, warp);
#pragma unroll 1
    for (int run = 0; run < Sums::LANE_RUNS; run++) {
        unsigned column = warp.column + qcc_lane_column(run);
        if (column >= p.outputs)
            return;
        auto channels =
            qcc_channels<QCC_RUN>(f, warp.matrix * p.outputs + column, (int)(p.outputs - column));
#pragma unroll 1
        for (int r = 0; r < Sums::LANE_ROWS && warp.row + qcc_lane_row(r) < p.windows.count; r++) {
            int i = run * Sums::LANE_ROWS + r, slot = r % RUNS_AT_ONCE * 2;
            if (!slot)
                park_sums(parked, sums, i);
            int4 low = parked.sums[slot][threadIdx.x], high = parked.sums[slot + 1][threadIdx.x];
            const int32_t x[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
            qcc_finish(f, channels, warp.row + qcc_lane_row(r), x,
                       fetches ? &parked.residual[i][threadIdx.x] : nullptr);
        }
    }
}

template <class S>
static __global__ void __launch_bounds__(QCC_TILE_THREADS, 2)
    implicit_product(Problem p, QccFinish f) {
    QccTile tile = qcc_tile(p.tiling);
    Sources<S> sources = find_sources<S>(p, tile);
    unsigned begin = blockIdx.y * p.steps_each, end = min(begin + p.steps_each, p.depth / QCC_STEP);
    typename S::Sums sums = {};
    if (qcc_arch() >= 80)
        sum_pipelined(sums, p, sources, begin, end);
    else
        sum_in_two_stages(sums, p, sources, begin, end);
    QccTile warp = {tile.matrix, tile.row + S::warp().row, tile.column + S::warp().column};
    if (p.sums)
        store_sums(sums, p, warp);
    else
        finish_tile(sums, p, f, warp);
}

struct Tile {
    const char *name, *split_name;
    void (*kernel)(Problem, QccFinish);
    int rows, columns, stages;
    size_t parked_bytes;
};

#define TILE(rows, columns, warps_across, stages)                                                  \
    {                                                                                              \
        "int8 " #rows "x" #columns, "int8 " #rows "x" #columns " split",                           \
            implicit_product<Shape<rows, columns, warps_across, stages>>, rows, columns, stages,   \
            sizeof(Parked<Shape<rows, columns, warps_across, stages>::Sums>)                       \
    }

/* None needs over 48 KiB, or 32 with two stages, so any multiprocessor holds two blocks. */
static const Tile tiles[] = {TILE(128, 128, 2, 3), TILE(128, 64, 2, 4), TILE(64, 64, 2, 4),
                             TILE(128, 32, 1, 4)};

/* From the published rates of an A100's multiprocessor, not from measurement. A step takes as long
 * as its bytes take from the second-level cache, which is never less than its products take. */
static double estimate_cycles(const QccCudaDevice &device, const QccDense &d, const Tile &tile,
                              int parts) {
    enum { BYTES_PER_CYCLE = 32, FINISHED_PER_CYCLE = 10, STARTING = 400, SECOND_LAUNCH = 4000 };
    int64_t blocks =
        qcc_tiling(d.groups, d.windows.count, d.outputs, tile.rows, tile.columns).blocks;
    int64_t waves = qcc_ceil_div(blocks * parts, device.multiprocessors);
    int64_t bytes = qcc_ceil_div(d.depth / QCC_STEP, parts) * (tile.rows + tile.columns) * QCC_STEP;
    double block = (double)bytes / BYTES_PER_CYCLE + STARTING +
                   (double)(tile.rows * tile.columns) / FINISHED_PER_CYCLE;
    double adding =
        2.0 * parts * (double)qcc_sums_bytes(d) / BYTES_PER_CYCLE / device.multiprocessors;
    return (double)waves * block + (parts > 1 ? SECOND_LAUNCH + adding : 0);
}

QccTileChoice qcc_implicit_choose(const QccCudaDevice &device, const QccDense &d) {
    enum { MOST_PARTS = 16, LEAST_STEPS = 4, MOST_SPLIT_BYTES = 16 << 20 };
    int steps = (int)(d.depth / QCC_STEP);
    bool may_split = d.groups == 1 && qcc_sums_bytes(d) <= MOST_SPLIT_BYTES;
    int most_parts = may_split ? (int)qcc_min(qcc_ceil_div(steps, LEAST_STEPS), MOST_PARTS) : 1;
    QccTileChoice best = {};
    double least = INFINITY;
    for (int tile = 0; tile < (int)(sizeof tiles / sizeof *tiles); tile++)
        for (int parts = 1; parts <= most_parts; parts++) {
            double cycles = estimate_cycles(device, d, tiles[tile], parts);
            bool all_have_steps = (parts - 1) * qcc_ceil_div(steps, parts) < steps;
            if (all_have_steps && cycles < least) {
                best = {tile, parts};
                least = cycles;
            }
        }
    return best;
}

const char *qcc_implicit_name(QccTileChoice choice) {
    return choice.parts > 1 ? tiles[choice.tile].split_name : tiles[choice.tile].name;
}

void qcc_implicit_launch(QccCall *call, const QccDense &d, QccTileChoice choice, void *work,
                         const QccFinish &finish) {
    const Tile &tile = tiles[choice.tile];
    Problem p = {d,
                 qcc_tiling(d.groups, d.windows.count, d.outputs, tile.rows, tile.columns),
                 (unsigned)qcc_ceil_div(d.depth / QCC_STEP, choice.parts),
                 choice.parts > 1 ? (int4 *)work : nullptr,
                 (unsigned)(qcc_sums_pitch(d) / 4),
                 (unsigned)(qcc_sums_bytes(d) / sizeof(int4))};
    /* Stages that a shallow product never fills are better spent on more blocks. */
    int64_t stages =
        qcc_cuda_device(call)->capability < 80 ? 2 : qcc_min(qcc_max(p.steps_each, 2), tile.stages);
    int64_t shared_bytes =
        qcc_max(stages * (tile.rows + tile.columns) * QCC_STEP, (int64_t)tile.parked_bytes);
    qcc_launch(call, tile.kernel,
               {dim3(p.tiling.blocks, choice.parts), dim3(QCC_TILE_THREADS), (size_t)shared_bytes},
               p, finish);
    if (choice.parts > 1)
        qcc_finish_sums(call, d, work, choice.parts, finish);
}
