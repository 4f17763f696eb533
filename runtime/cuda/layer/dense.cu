/* INT8 layers other than depthwise ones: how they become a product, and who computes it. */
#include "runtime/cuda/layer/dense.cuh"

/* Narrow groups would leave a tile mostly empty, so neighbours are taken as one group whose filters
 * are zero outside their own inputs. */
static int64_t merged_groups(const QccLayerShape &s) {
    enum { MOST_OUTPUTS = 32, MOST_INPUTS = 64 };
    int64_t groups = s.groups;
    for (int64_t merged = 2; merged <= MOST_OUTPUTS; merged++)
        if (s.groups % merged == 0 && s.outputs / s.groups * merged <= MOST_OUTPUTS &&
            s.inputs / s.groups * merged <= MOST_INPUTS)
            groups = s.groups / merged;
    return groups;
}

static void pack_filters(const QccCudaLayer &layer, const QccLayerShape &s, const int8_t *from,
                         int8_t *to) {
    int64_t own = s.inputs / s.groups, inputs = s.inputs / layer.groups;
    for (int64_t o = 0; o < s.outputs; o++)
        for (int64_t tap = 0; tap < s.y.kernel * s.x.kernel; tap++, from += own) {
            int64_t at = layer.joins_taps ? tap / s.x.kernel * layer.tap + tap % s.x.kernel * inputs
                                          : tap * layer.tap;
            memcpy(to + o * layer.depth + at + o / (s.outputs / s.groups) * own % inputs, from,
                   (size_t)own);
        }
}

static const uint8_t *upload_joined(QccCall *call, const QccCudaLayer &layer, int64_t inputs,
                                    const uint8_t *zero_point) {
    QccStaged<uint8_t> joined(layer.groups * layer.tap);
    for (int64_t i = 0; joined.data && i < layer.groups * layer.tap; i++)
        joined.data[i] = zero_point[i / layer.tap * inputs + i % layer.tap % inputs];
    return joined.data ? joined.upload(call) : nullptr;
}

static QccStatus pack(QccCall *call, QccCudaLayer *layer, const QccLayerShape &s,
                      const uint8_t *zero_point) {
    layer->groups = merged_groups(s);
    int64_t inputs = s.inputs / layer->groups;
    layer->joins_taps = inputs % 4 || (inputs == 4 && s.x.kernel > 1);
    layer->tap = qcc_round_up(inputs * (layer->joins_taps ? s.x.kernel : 1), QCC_CHUNK);
    layer->depth =
        qcc_round_up(layer->tap * s.y.kernel * (layer->joins_taps ? 1 : s.x.kernel), QCC_STEP);
    int64_t bytes = qcc_round_up(s.outputs, QCC_RUN) * layer->depth;
    if (bytes > INT32_MAX)
        return qcc_call_fail(call, QCC_UNSUPPORTED, "its weights are too many for a GPU");
    QccStaged<int8_t> filters(bytes);
    if (!filters.data)
        return QCC_NO_MEMORY;
    pack_filters(*layer, s, (const int8_t *)call->in[QCC_LAYER_WEIGHT].data, filters.data);
    layer->weights = filters.upload(call);
    layer->signed_initial = qcc_cuda_initial_sums(call, s, zero_point, 128);
    layer->joined_zero_point =
        layer->joins_taps ? upload_joined(call, *layer, inputs, zero_point) : layer->zero_point;
    return layer->weights && layer->signed_initial && layer->joined_zero_point ? QCC_OK
                                                                               : QCC_NO_MEMORY;
}

/* Pixels that are not whole words, such as an image's, cannot be copied where they lie. So the taps
 * of each line of a window are first joined into one aligned pixel, of a layer one pixel wide. */
struct Joining {
    QccWindows windows; /* one line high */
    unsigned inputs;    /* of a group */
    QccDivisor chunks, groups;
};

static __global__ void join_taps(Joining j, uint4 *joined) {
    const QccWindows &w = j.windows;
    unsigned run = qcc_item() / j.chunks, pixel = run / j.groups;
    if (pixel >= w.count)
        return;
    QccWindowPlace corner = qcc_corner(w, pixel);
    unsigned column = qcc_item() % j.chunks * QCC_CHUNK, first = run % j.groups * j.inputs;
    unsigned tap = column / w.tap, channel = column % w.tap;
    uint32_t words[4] = {};
#pragma unroll
    for (int i = 0; i < QCC_CHUNK; i++) {
        unsigned x = tap * w.x.dilation;
        QccTap at = {{0, x, x * w.pitch + first + channel}, first + channel};
        words[i / 4] |= (uint32_t)*qcc_window_bytes(w, corner, at) << i % 4 * 8;
        tap += ++channel == j.inputs;
        channel = channel == j.inputs ? 0 : channel;
    }
    joined[qcc_item()] = {words[0], words[1], words[2], words[3]};
}

static int64_t joined_bytes(const QccCudaLayer &layer, const QccLayerShape &s) {
    return layer.joins_taps ? s.images * s.y.in * s.x.out * layer.groups * layer.tap : 0;
}

static void launch_joining(QccCall *call, const QccCudaLayer &layer, QccLayerShape s) {
    s.y = {s.y.in, s.y.in, 1, 1, 1};
    s.pixels = s.images * s.y.in * s.x.out;
    int64_t inputs = s.inputs / layer.groups;
    Joining j = {qcc_windows(s, call->in[QCC_LAYER_INPUT].data, inputs), (unsigned)inputs,
                 QccDivisor(layer.tap / QCC_CHUNK), QccDivisor(layer.groups)};
    j.windows.padding = layer.zero_point;
    qcc_launch(call, join_taps, qcc_grid(joined_bytes(layer, s) / QCC_CHUNK), j,
               (uint4 *)call->shared);
}

static QccDense describe(const QccCudaLayer &layer, QccLayerShape s, const void *input) {
    if (layer.joins_taps) {
        s.x = {s.x.out, s.x.out, 1, 1, 1};
        s.inputs = layer.groups * layer.tap;
    }
    auto inputs = (unsigned)(s.inputs / layer.groups);
    QccDense d = {qcc_windows(s, input, layer.tap),
                  inputs % 16 == 0  ? 16
                  : inputs % 8 == 0 ? 8
                                    : 4,
                  (const int8_t *)layer.weights,
                  (unsigned)layer.groups,
                  inputs,
                  (unsigned)(s.outputs / layer.groups),
                  (unsigned)layer.depth};
    d.windows.padding = layer.joined_zero_point;
    return d;
}

static QccStatus plan_dense(QccCall *call, const QccCudaLayer &layer, QccCudaLayerPlan *plan) {
    const QccCudaDevice &device = *qcc_cuda_device(call);
    int64_t joined = joined_bytes(layer, plan->shape);
    if (joined > INT32_MAX)
        return qcc_call_fail(call, QCC_BAD_SHAPE,
                             "its input is too large for a GPU; use a smaller batch");
    QccDense d = describe(layer, plan->shape, nullptr);
    plan->choice = qcc_implicit_choose(device, d);
    plan->by_cublas = qcc_cublas_can(d) && (call->provider == QCC_PROVIDER_CUBLAS ||
                                            (call->provider == QCC_PROVIDER_BEST &&
                                             plan->shape.flat && qcc_cublas_should_win(device, d)));
    plan->work_at = (size_t)qcc_round_up(joined, 256);
    /* cuBLAS may decline only when it is called, so there is room to do without it. */
    size_t own = plan->choice.parts > 1 ? plan->choice.parts * qcc_sums_bytes(d) : 0;
    size_t theirs = plan->by_cublas ? qcc_cublas_work_bytes(device, d) : 0;
    call->shared_bytes = plan->work_at + (own > theirs ? own : theirs);
    call->algorithm = plan->by_cublas ? "int8 cublas" : qcc_implicit_name(plan->choice);
    return plan->by_cublas ? qcc_cublas_open(call) : QCC_OK;
}

struct Sums {
    const int4 *data;
    unsigned rows, rows_each, parts;
    QccDivisor quads; /* in a row */
    size_t part_quads;
};

static __global__ void __launch_bounds__(QCC_THREADS, 3) finish_sums(Sums s, QccFinish f) {
    unsigned quad = qcc_item() % s.quads, first = qcc_item() / s.quads * s.rows_each;
    if (first >= s.rows || quad * 4 >= f.pitch)
        return;
    QccChannels<4> channels = qcc_channels<4>(f, quad * 4, (int)(f.pitch - quad * 4));
#pragma unroll 1
    for (unsigned row = first; row < min(first + s.rows_each, s.rows); row++) {
        uint4 sum = {};
        for (unsigned part = 0; part < s.parts; part++) {
            int4 more = s.data[part * s.part_quads + (size_t)row * s.quads.value + quad];
            sum = {sum.x + more.x, sum.y + more.y, sum.z + more.z, sum.w + more.w};
        }
        const int32_t sums[] = {(int32_t)sum.x, (int32_t)sum.y, (int32_t)sum.z, (int32_t)sum.w};
        qcc_finish(f, channels, row, sums);
    }
}

void qcc_finish_sums(QccCall *call, const QccDense &d, const void *sums, int parts,
                     const QccFinish &finish) {
    int64_t quads = qcc_sums_pitch(d) / 4, rows = d.windows.count;
    unsigned each = qcc_rows_for_each_thread(call, rows * quads);
    Sums s = {(const int4 *)sums, (unsigned)rows,    each,
              (unsigned)parts,    QccDivisor(quads), qcc_sums_bytes(d) / sizeof(int4)};
    qcc_launch(call, finish_sums, qcc_grid(qcc_ceil_div(rows, each) * quads), s, finish);
}

static void launch(QccCall *call, const QccCudaLayer &layer, const QccCudaLayerPlan &plan,
                   const QccFinish &finish) {
    if (layer.joins_taps)
        launch_joining(call, layer, plan.shape);
    QccDense d = describe(layer, plan.shape,
                          layer.joins_taps ? call->shared : call->in[QCC_LAYER_INPUT].data);
    void *work = (char *)call->shared + plan.work_at;
    if (plan.by_cublas && qcc_cublas_launch(call, d, work)) {
        QccFinish of_signed = finish;
        of_signed.initial = layer.signed_initial;
        qcc_finish_sums(call, d, work, 1, of_signed);
        return;
    }
    call->algorithm = qcc_implicit_name(plan.choice);
    qcc_implicit_launch(call, d, plan.choice, work, finish);
}

const QccCudaAlgorithm qcc_cuda_dense = {nullptr, pack, plan_dense, launch};
