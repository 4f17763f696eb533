/* softmax, log_softmax, layer_norm, batch_norm and lrn. Where one works in place, each element is
 * read only by the thread that then writes it. */
#include "runtime/cuda/ops/lanes.cuh"
#include "runtime/ops/reduction.h"

static __global__ void softmax_lines(const float *x, QccElements y, QccLines lines,
                                     QccGroups groups, bool logarithm) {
    QccLane lane = qcc_lane(groups);
    if (lane.item >= groups.items)
        return;
    unsigned start = qcc_line_at(lines, lane.item), inner = (unsigned)lines.inner;
    unsigned first = start + lane.index * inner, step = lane.count * inner;
    unsigned end = start + (unsigned)lines.length * inner;
    float best = -INFINITY, total = 0;
    for (unsigned i = first; i < end; i += step)
        best = qcc_larger(best, x[i]);
    best = qcc_fold(lane, QCC_FN_MAX, best);
    int64_t ties = 0;
#pragma unroll 1
    for (unsigned i = first; i < end; i += step) {
        bool is_tie = logarithm && x[i] - best == 0;
        ties += is_tie;
        total += is_tie ? 0 : qcc_exp(x[i] - best);
    }
    total = qcc_fold(lane, QCC_FN_ADD, total);
    total =
        logarithm ? qcc_log1p(total + (float)(qcc_fold(lane, QCC_FN_ADD, ties) - 1)) : 1.0f / total;
#pragma unroll 1
    for (unsigned i = first; i < end; i += step)
        qcc_store(y, i, logarithm ? x[i] - best - total : qcc_exp(x[i] - best) * total);
}

template <bool LOGARITHM> static void launch_softmax(QccCall *call) {
    QccLines lines = qcc_lines(call->in, qcc_param_int(call, "axis"));
    QccGroups groups = qcc_line_groups(lines);
    qcc_launch(call, softmax_lines, qcc_grid(groups), (const float *)call->in->data,
               qcc_elements(call, call->out), lines, groups, LOGARITHM);
}

QCC_CUDA_KERNEL(softmax, .launch = launch_softmax<false>, .in_place = 1);
QCC_CUDA_KERNEL(log_softmax, .launch = launch_softmax<true>, .in_place = 1);

/* The others see their operand as rows of channels. */
struct Norm {
    QccElements x, scale, bias, mean, variance, y;
    QccDivisor channels;
    unsigned count;
    float epsilon;
};

static Norm norm_of(const QccCall *call) {
    Norm n = {.y = qcc_elements(call, call->out),
              .channels = QccDivisor(call->in->shape[call->in->rank - 1]),
              .count = (unsigned)qcc_view_elements(call->in),
              .epsilon = qcc_param_float(call, "epsilon")};
    QccElements *operands[] = {&n.x, &n.scale, &n.bias, &n.mean, &n.variance};
    for (int k = 0; k < call->in_count; k++)
        *operands[k] = qcc_elements(call, &call->in[k]);
    return n;
}

static __global__ void normalise_rows(QCC_ARGUMENT Norm n, QccGroups groups) {
    QccLane lane = qcc_lane(groups);
    if (lane.item >= groups.items)
        return;
    unsigned channels = n.channels.value, start = lane.item * channels;
    const float *x = (const float *)n.x.data + start;
    float sum = 0, squares = 0;
    for (unsigned c = lane.index; c < channels; c += lane.count)
        sum += x[c];
    float mean = qcc_fold(lane, QCC_FN_ADD, sum) / (float)channels;
    for (unsigned c = lane.index; c < channels; c += lane.count)
        squares += (x[c] - mean) * (x[c] - mean);
    float inverse = 1.0f / sqrtf(qcc_fold(lane, QCC_FN_ADD, squares) / (float)channels + n.epsilon);
#pragma unroll 1
    for (unsigned c = lane.index; c < channels; c += lane.count)
        qcc_store(n.y, start + c,
                  fmaf((x[c] - mean) * inverse, n.scale.data ? qcc_load(n.scale, c) : 1,
                       n.bias.data ? qcc_load(n.bias, c) : 0));
}

static void launch_layer_norm(QccCall *call) {
    Norm n = norm_of(call);
    QccGroups groups = qcc_groups(n.count / n.channels.value, n.channels.value);
    qcc_launch(call, normalise_rows, qcc_grid(groups), n, groups);
}

QCC_CUDA_KERNEL(layer_norm, .launch = launch_layer_norm, .in_place = 1);

struct Gain {
    float mean, gain, bias;
};

QCC_DEVICE void measure_channel(const Norm &n, unsigned c, float *mean, float *variance) {
    double rows = n.count / n.channels, centre = 0, squares = 0;
#pragma unroll 1
    for (unsigned i = c; i < n.count; i += n.channels.value)
        centre += qcc_load(n.x, i);
    centre /= rows;
#pragma unroll 1
    for (unsigned i = c; i < n.count; i += n.channels.value) {
        double distance = qcc_load(n.x, i) - centre;
        squares += distance * distance;
    }
    *mean = (float)centre;
    *variance = (float)(squares / rows);
}

static __global__ void find_gains(QCC_ARGUMENT Norm n, bool batch_statistics, Gain *gains) {
    unsigned c = qcc_item();
    if (c >= n.channels.value)
        return;
    float mean, variance;
    if (batch_statistics) {
        measure_channel(n, c, &mean, &variance);
    } else {
        mean = qcc_load(n.mean, c);
        variance = qcc_load(n.variance, c);
    }
    gains[c] = {mean, qcc_load(n.scale, c) / sqrtf(variance + n.epsilon), qcc_load(n.bias, c)};
}

static __global__ void apply_gains(QCC_ARGUMENT Norm n, const Gain *gains) {
    unsigned i = qcc_item();
    if (i >= n.count)
        return;
    Gain g = gains[i % n.channels];
    qcc_store(n.y, i, fmaf(qcc_load(n.x, i) - g.mean, g.gain, g.bias));
}

static QccStatus plan_batch_norm(QccCall *call) {
    call->shared_bytes = (size_t)call->in->shape[call->in->rank - 1] * sizeof(Gain);
    return QCC_OK;
}

static void launch_batch_norm(QccCall *call) {
    Norm n = norm_of(call);
    qcc_launch(call, find_gains, qcc_grid(n.channels.value), n,
               qcc_param_int(call, "batch_statistics") != 0, (Gain *)call->shared);
    qcc_launch(call, apply_gains, qcc_grid(n.count), n, (const Gain *)call->shared);
}

QCC_CUDA_KERNEL(batch_norm, .plan = plan_batch_norm, .launch = launch_batch_norm, .in_place = 1);

static __global__ void divide_by_neighbours(QCC_ARGUMENT Norm n, QccLrn lrn) {
    unsigned i = qcc_item();
    if (i >= n.count)
        return;
    unsigned c = i % n.channels, last = i + min((unsigned)lrn.after, n.channels.value - 1 - c);
    float sum = 0;
#pragma unroll 1
    for (unsigned k = i - min((unsigned)lrn.before, c); k <= last; k++)
        sum += qcc_load(n.x, k) * qcc_load(n.x, k);
    qcc_store(n.y, i, qcc_lrn_divide(qcc_load(n.x, i), fmaf(sum, lrn.alpha, lrn.bias), lrn.beta));
}

static void launch_lrn(QccCall *call) {
    Norm n = norm_of(call);
    qcc_launch(call, divide_by_neighbours, qcc_grid(n.count), n, qcc_lrn(call));
}

QCC_CUDA_KERNEL(lrn, .launch = launch_lrn);
