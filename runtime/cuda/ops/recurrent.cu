/* lstm and gru. A block takes one sequence through time in one direction, with a thread for each
 * row of the weights, and keeps its states in the results that end up holding them. */
#include "runtime/cuda/ops/elements.cuh"
#include "runtime/ops/layer.h"

#include <stdlib.h>

enum { GATES, WEIGHT, HIDDEN, LENGTHS, EXTRA, CELL };
enum { MOST_ROW_THREADS = 512 };

/* Cell k of a row is at row * row_stride + k * cell_stride. A cell is a float or four i8. */
struct RecurrentWeights {
    const void *cells;
    unsigned depth, row_stride, cell_stride;
};

struct Recurrence {
    RecurrentWeights weights;
    QccElements scales; /* of the weights, if they are i8 */
    const float *x, *extra, *first_hidden, *first_cell;
    const int32_t *lengths;
    float *y, *hidden, *cell;
    float *work; /* for each block: the state's share of each gate, and two more rows */
    QccCudaReport report;
    unsigned steps, batch, directions, gates, size;
    bool reverse, reset_first;
};

/* One block's part of a Recurrence. */
struct Sequence {
    unsigned direction;
    const float *extra;
    float *hidden, *cell, *share;
    int8_t *quantized;
};

QCC_DEVICE float quantize_state(const Recurrence &r, const Sequence &s, const float *state) {
    float scale = qcc_symmetric_scale(state, r.size);
    for (unsigned u = threadIdx.x; u < 4 * r.weights.depth; u += blockDim.x)
        s.quantized[u] = (int8_t)(u < r.size ? qcc_quantize(state[u], 1 / scale, 128) - 128 : 0);
    __syncthreads();
    return scale;
}

/* Finds the share of `state` in a run of gates. */
QCC_DEVICE void multiply_state(const Recurrence &r, const Sequence &s, const float *state,
                               unsigned first_gate, unsigned end_gate) {
    const RecurrentWeights &w = r.weights;
    float scale = r.scales.scale_count ? quantize_state(r, s, state) : 0;
    for (unsigned i = first_gate * r.size + threadIdx.x; i < end_gate * r.size; i += blockDim.x) {
        unsigned row = s.direction * r.gates * r.size + i, at = row * w.row_stride;
        float real = 0;
        int exact = 0;
        if (!r.scales.scale_count) {
            for (unsigned k = 0; k < w.depth; k++, at += w.cell_stride)
                real = fmaf(state[k], ((const float *)w.cells)[at], real);
        } else {
            for (unsigned k = 0; k < w.depth; k++, at += w.cell_stride)
                exact = __dp4a(((const int *)s.quantized)[k], ((const int *)w.cells)[at], exact);
            real = (float)exact * (r.scales.scale[row * r.size / r.scales.period] * scale);
        }
        s.share[i] = real;
    }
    __syncthreads();
}

/* The hidden state of unit u after the step whose gates are at `x`. */
QCC_DEVICE float next_hidden(const Recurrence &r, const Sequence &s, const float *x, unsigned u) {
    auto gate = [&](unsigned g) { return x[g * r.size + u] + s.share[g * r.size + u]; };
    auto extra = [&](unsigned part) { return s.extra ? s.extra[part * r.size + u] : 0; };
    if (r.gates == 3) {
        float reset = r.reset_first ? 1 : qcc_sigmoid(gate(1));
        float candidate =
            qcc_tanh(fmaf(reset, s.share[2 * r.size + u] + extra(0), x[2 * r.size + u]));
        return fmaf(qcc_sigmoid(gate(0)), s.hidden[u] - candidate, candidate);
    }
    float input = qcc_sigmoid(fmaf(extra(0), s.cell[u], gate(0)));
    float forget = qcc_sigmoid(fmaf(extra(1), s.cell[u], gate(1)));
    s.cell[u] = fmaf(forget, s.cell[u], input * qcc_tanh(gate(2)));
    return qcc_sigmoid(fmaf(extra(2), s.cell[u], gate(3))) * qcc_tanh(s.cell[u]);
}

QCC_DEVICE void run_step(const Recurrence &r, const Sequence &s, const float *x, float *y) {
    multiply_state(r, s, s.hidden, 0, r.gates - r.reset_first);
    if (r.reset_first) {
        for (unsigned u = threadIdx.x; u < r.size; u += blockDim.x)
            s.cell[u] = qcc_sigmoid(x[r.size + u] + s.share[r.size + u]) * s.hidden[u];
        __syncthreads();
        multiply_state(r, s, s.cell, 2, 3);
    }
#pragma unroll 1
    for (unsigned u = threadIdx.x; u < r.size; u += blockDim.x)
        y[u] = s.hidden[u] = next_hidden(r, s, x, u);
}

static __global__ void __launch_bounds__(MOST_ROW_THREADS)
    run_sequences(QCC_ARGUMENT Recurrence r) {
    unsigned direction = blockIdx.x / r.batch, sample = blockIdx.x % r.batch,
             state = blockIdx.x * r.size;
    int length = r.lengths ? r.lengths[sample] : (int)r.steps;
    if ((unsigned)length > r.steps) {
        qcc_out_of_range(r.report, length, -1);
        return;
    }
    float *share = r.work + (size_t)state * (r.gates + 2), *spare = share + r.gates * r.size;
    Sequence s = {direction,
                  r.extra ? r.extra + direction * (r.cell ? 3 : 1) * r.size : NULL,
                  r.hidden + state,
                  r.cell ? r.cell + state : spare,
                  share,
                  (int8_t *)(spare + r.size)};
    for (unsigned u = threadIdx.x; u < r.size; u += blockDim.x) {
        s.hidden[u] = r.first_hidden ? r.first_hidden[state + u] : 0;
        s.cell[u] = r.first_cell ? r.first_cell[state + u] : 0;
    }
    for (int step = 0; step < (int)r.steps; step++) {
        unsigned time =
            (unsigned)((direction || r.reverse) && step < length ? length - 1 - step : step);
        unsigned at = ((time * r.batch + sample) * r.directions + direction) * r.size;
        __syncthreads();
        if (step < length)
            run_step(r, s, r.x + at * r.gates, r.y + at);
        else
            for (unsigned u = threadIdx.x; u < r.size; u += blockDim.x)
                r.y[at + u] = 0;
    }
}

/* Puts the rows side by side, so that neighbouring threads read neighbouring cells. */
static QccStatus pack_recurrent(QccCall *call) {
    enum { CELL_BYTES = 4 };
    const QccView *w = &call->in[WEIGHT];
    QccStatus status = qcc_recurrent_check_weight(call, w);
    if (status != QCC_OK || !w->constant)
        return status;
    int64_t rows = w->shape[0], row_bytes = w->shape[1] * qcc_view_size(w),
            depth = qcc_ceil_div(row_bytes, CELL_BYTES);
    size_t bytes = (size_t)(rows * depth * CELL_BYTES);
    char *cells = (char *)calloc(bytes + 1, 1);
    if (!cells)
        return QCC_NO_MEMORY;
    for (int64_t row = 0; row < rows; row++)
        for (int64_t i = 0; i < row_bytes; i++)
            cells[(i / CELL_BYTES * rows + row) * CELL_BYTES + i % CELL_BYTES] =
                ((const char *)w->data)[row * row_bytes + i];
    call->packed = qcc_cuda_upload(call, cells, bytes);
    call->consumed = 1U << WEIGHT;
    free(cells);
    return call->packed ? QCC_OK : QCC_NO_MEMORY;
}

static QccStatus plan_recurrent(QccCall *call) {
    const QccView *w = &call->in[WEIGHT];
    call->shared_bytes =
        (size_t)(qcc_view_elements(&call->out[1]) * (call->out_count + 3)) * sizeof(float);
    call->algorithm = w->scale_count ? "int8" : "f32";
    call->macs = qcc_view_elements(&call->in[GATES]) * w->shape[1];
    return QCC_OK;
}

static void launch_recurrent(QccCall *call) {
    const QccView *in = call->in, *out = call->out, *w = &in[WEIGHT];
    bool lstm = call->out_count == 3;
    unsigned size = (unsigned)w->shape[1];
    RecurrentWeights packed = {call->packed, w->scale_count ? (size + 3) / 4 : size, 1,
                               (unsigned)w->shape[0]};
    RecurrentWeights plain = {w->data, size, size, 1};
    Recurrence r = {.weights = w->constant ? packed : plain,
                    .scales = qcc_elements(call, w),
                    .x = (const float *)in[GATES].data,
                    .extra = (const float *)in[EXTRA].data,
                    .first_hidden = (const float *)in[HIDDEN].data,
                    .first_cell = lstm ? (const float *)in[CELL].data : NULL,
                    .lengths = (const int32_t *)in[LENGTHS].data,
                    .y = (float *)out[0].data,
                    .hidden = (float *)out[1].data,
                    .cell = lstm ? (float *)out[2].data : NULL,
                    .work = (float *)call->shared,
                    .steps = (unsigned)in[GATES].shape[0],
                    .batch = (unsigned)in[GATES].shape[1],
                    .directions = (unsigned)out[1].shape[0],
                    .gates = lstm ? 4U : 3U,
                    .size = size,
                    .reverse = qcc_recurrent_is_reverse(call),
                    .reset_first = qcc_param_int(call, "reset_first") != 0};
    if (r.lengths)
        r.report = qcc_cuda_report(call);
    int threads = (int)qcc_min(qcc_round_up(r.gates * size, QCC_WARP), MOST_ROW_THREADS);
    qcc_launch(call, run_sequences, qcc_blocks(r.directions * r.batch, threads), r);
}

QCC_CUDA_KERNEL(lstm, .pack = pack_recurrent, .plan = plan_recurrent, .launch = launch_recurrent);
QCC_CUDA_KERNEL(gru, .pack = pack_recurrent, .plan = plan_recurrent, .launch = launch_recurrent);
