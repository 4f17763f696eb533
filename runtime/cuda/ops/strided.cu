/* transpose, slice, expand, concat and reshape: each is a walk with strides on both sides. */
#include "runtime/cuda/ops/elements.cuh"
#include "runtime/ops/movement.h"

struct Move {
    QccTransfer transfer;
    QccPlaces places;
    unsigned from, to, count;
};

static __global__ void move_pieces(QCC_ARGUMENT Move m) {
    unsigned i = qcc_item() * m.transfer.width;
    if (i >= m.count)
        return;
    QccPlace at = qcc_place(m.places, i);
    qcc_transfer_piece(m.transfer, m.to + at.in[QCC_TO], m.from + at.in[QCC_FROM]);
}

enum { TILE_SIDE = QCC_WARP, TILE_PASS = QCC_THREADS / TILE_SIDE };

/* The operand is contiguous along the rows, and the result along the columns. */
struct Tiles {
    unsigned rows, columns, row_stride, column_stride;
    QccDivisor down, across;
};

/* Through shared memory, so that a warp reads neighbours and writes neighbours. */
static __global__ void move_tiles(QCC_ARGUMENT Move m, Tiles t) {
    QCC_SHARED(float[TILE_SIDE][TILE_SIDE + 1], tile);
    const QccTransfer &x = m.transfer;
    unsigned strip = blockIdx.x / t.across, lane = threadIdx.x % TILE_SIDE;
    unsigned row = strip % t.down * TILE_SIDE, column = blockIdx.x % t.across * TILE_SIDE;
    QccPlace at = qcc_place(m.places, strip / t.down);
    for (unsigned c = threadIdx.x / TILE_SIDE; c < TILE_SIDE; c += TILE_PASS)
        if (row + lane < t.rows && column + c < t.columns) {
            unsigned from = m.from + at.in[QCC_FROM] + (column + c) * t.column_stride + row + lane;
            tile[c][lane] =
                x.size == 1 ? ((const uint8_t *)x.from.data)[from] : qcc_load(x.from, from);
        }
    __syncthreads();
    for (unsigned r = threadIdx.x / TILE_SIDE; r < TILE_SIDE; r += TILE_PASS)
        if (row + r < t.rows && column + lane < t.columns) {
            unsigned to = at.in[QCC_TO] + (row + r) * t.row_stride + column + lane;
            if (x.size == 1)
                ((uint8_t *)x.to.data)[to] = (uint8_t)tile[lane][r];
            else
                qcc_store(x.to, to, tile[lane][r]);
        }
}

/* The greatest power of two that divides the length and the start of every run. */
static int64_t granule(const QccMove &move, int64_t to) {
    QccWalk outer = move.walk;
    QccWalkAxis run = qcc_walk_pop(&outer);
    int64_t bits = run.extent | move.start | to;
    for (int i = 0; i < outer.rank; i++)
        bits |= outer.axes[i].stride[QCC_FROM] | outer.axes[i].stride[QCC_TO];
    return run.stride[QCC_FROM] == 1 && run.stride[QCC_TO] == 1 ? bits & -bits : 1;
}

static void launch_pieces(QccCall *call, const QccView *x, bool copies, const QccMove &move,
                          int64_t to) {
    Move m = {qcc_transfer(call, call->out, x, copies, granule(move, to)), qcc_places(move.walk),
              (unsigned)move.start, (unsigned)to, (unsigned)qcc_walk_steps(&move.walk)};
    qcc_launch(call, move_pieces, qcc_grid(m.count / m.transfer.width), m);
}

static void launch_move(QccCall *call, QccMove move) {
    enum { LEAST_SIDE = 8 }; /* below this the cache gathers as well as a tile would */
    bool copies = call->in->type == call->out->type;
    QccWalk &walk = move.walk;
    int axis = qcc_contiguous_axis(&walk);
    if (axis < 0 || axis == walk.rank - 1 ||
        (call->in->type != QCC_F32 && qcc_view_size(call->in) > 1) ||
        qcc_min(walk.axes[axis].extent, walk.axes[walk.rank - 1].extent) < LEAST_SIDE) {
        launch_pieces(call, call->in, copies, move, 0);
        return;
    }
    QccWalkAxis rows = qcc_walk_take(&walk, axis), columns = qcc_walk_pop(&walk);
    Tiles t = {(unsigned)rows.extent,
               (unsigned)columns.extent,
               (unsigned)rows.stride[QCC_TO],
               (unsigned)columns.stride[QCC_FROM],
               QccDivisor(qcc_ceil_div(rows.extent, TILE_SIDE)),
               QccDivisor(qcc_ceil_div(columns.extent, TILE_SIDE))};
    Move m = {qcc_transfer(call, call->out, call->in, copies, 1), qcc_places(walk),
              (unsigned)move.start};
    qcc_launch(call, move_tiles, qcc_blocks(qcc_walk_steps(&walk) * t.down.value * t.across.value),
               m, t);
}

static void launch_transpose(QccCall *call) {
    launch_move(call, qcc_transpose_move(call));
}

static void launch_slice(QccCall *call) {
    launch_move(call, qcc_slice_move(call));
}

static void launch_expand(QccCall *call) {
    launch_move(call, qcc_expand_move(call));
}

static void launch_concat(QccCall *call) {
    const QccView *y = call->out;
    int axis = (int)qcc_param_int(call, "axis");
    int64_t first = 0, row = qcc_view_product(y, axis, y->rank);
    for (const QccView *x = call->in; x < call->in + call->in_count; x++) {
        int64_t length = qcc_view_product(x, axis, x->rank);
        QccMove move = {};
        qcc_walk_push(&move.walk, {qcc_view_product(y, 0, axis), {length, row}});
        qcc_walk_push(&move.walk, {length, {1, 1}});
        launch_pieces(call, x, qcc_views_agree(x, y, axis == y->rank - 1 ? first : 0), move, first);
        first += length;
    }
}

static void launch_reshape(QccCall *call) {
    if (call->out->data != call->in->data)
        qcc_copy_view(call, call->out, call->in);
}

QCC_CUDA_KERNEL(transpose, .launch = launch_transpose);
QCC_CUDA_KERNEL(slice, .launch = launch_slice);
QCC_CUDA_KERNEL(expand, .launch = launch_expand);
QCC_CUDA_KERNEL(concat, .launch = launch_concat);
QCC_CUDA_KERNEL(reshape, .launch = launch_reshape, .is_view = true);
