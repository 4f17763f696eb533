/* INT8 depthwise convolution. A thread takes four channels of four adjacent pixels. Each weight is
 * stored alone in a word, at its channel's byte, so dp4a picks that byte from the input itself. */
#include "runtime/cuda/layer/layer.cuh"

enum { CHANNELS = 4, PIXELS = 4 };

static QccStatus pack(QccCall *call, QccCudaLayer *layer, const QccLayerShape &s, const uint8_t *) {
    int64_t pitch = qcc_round_up(s.outputs, CHANNELS);
    const auto *from = (const uint8_t *)call->in[QCC_LAYER_WEIGHT].data;
    QccStaged<uint32_t> words(s.depth * pitch);
    if (!words.data)
        return QCC_NO_MEMORY;
    for (int64_t c = 0; c < s.outputs; c++)
        for (int64_t tap = 0; tap < s.depth; tap++)
            words.data[tap * pitch + c] = (uint32_t)*from++ << c % CHANNELS * 8;
    layer->weights = words.upload(call);
    return layer->weights ? QCC_OK : QCC_NO_MEMORY;
}

/* The common windows load each pixel once for all the taps that read it. */
enum Form { ANY, WIDTH_3, WIDTH_3_STRIDE_2, WIDTH_5 };

struct Depthwise {
    QccWindows windows;
    const uint4 *weights;
    Form form;
    QccDivisor quads, strips; /* in a pixel, and in a line */
    unsigned lines, lines_each;
};

/* A line of the input under a thread's windows. */
struct Line {
    QccWindowPlace start;
    uint32_t padding;
    const uint4 *weights;
};

template <bool ALIGNED> QCC_DEVICE uint32_t load_pixel(const QccWindows &w, Line line, unsigned x) {
    unsigned at = line.start.at + x * w.pitch;
    if (!qcc_is_inside(w, line.start, {0, x}))
        return line.padding;
    return ALIGNED ? *(const uint32_t *)((const uint8_t *)w.data + at) : qcc_load_word(w.data, at);
}

QCC_DEVICE void add_tap(int32_t (&sums)[CHANNELS], uint32_t pixel, uint4 weights) {
    sums[0] = qcc_dp4a(pixel, weights.x, sums[0]);
    sums[1] = qcc_dp4a(pixel, weights.y, sums[1]);
    sums[2] = qcc_dp4a(pixel, weights.z, sums[2]);
    sums[3] = qcc_dp4a(pixel, weights.w, sums[3]);
}

template <int WIDTH, int STRIDE>
QCC_DEVICE void add_line(int32_t (&sums)[PIXELS][CHANNELS], const Depthwise &d, Line line) {
    constexpr int SPAN = (PIXELS - 1) * STRIDE + WIDTH;
    uint32_t pixels[SPAN];
#pragma unroll
    for (int x = 0; x < SPAN; x++)
        pixels[x] = load_pixel<true>(d.windows, line, x);
#pragma unroll
    for (int x = 0; x < WIDTH; x++) {
        uint4 weights = line.weights[x * d.quads.value];
#pragma unroll
        for (int p = 0; p < PIXELS; p++)
            add_tap(sums[p], pixels[p * STRIDE + x], weights);
    }
}

QCC_DEVICE void add_any_line(int32_t (&sums)[PIXELS][CHANNELS], const Depthwise &d, Line line) {
    const QccWindows &w = d.windows;
#pragma unroll 1
    for (unsigned x = 0; x < w.x.kernel.value; x++) {
        uint4 weights = line.weights[x * d.quads.value];
#pragma unroll
        for (int p = 0; p < PIXELS; p++)
            add_tap(sums[p], load_pixel<false>(w, line, p * w.x.stride + x * w.x.dilation),
                    weights);
    }
}

QCC_DEVICE void sum_windows(int32_t (&sums)[PIXELS][CHANNELS], const Depthwise &d, Line line) {
    const QccWindows &w = d.windows;
#pragma unroll 1
    for (unsigned y = 0; y < w.y.kernel.value; y++) {
        if (d.form == WIDTH_3)
            add_line<3, 1>(sums, d, line);
        else if (d.form == WIDTH_3_STRIDE_2)
            add_line<3, 2>(sums, d, line);
        else if (d.form == WIDTH_5)
            add_line<5, 1>(sums, d, line);
        else
            add_any_line(sums, d, line);
        line.start.y += w.y.dilation;
        line.start.at += w.y.dilation * w.x.in * w.pitch;
        line.weights += w.x.kernel.value * d.quads.value;
    }
}

static __global__ void __launch_bounds__(QCC_THREADS) depthwise_product(Depthwise d, QccFinish f) {
    const QccWindows &w = d.windows;
    unsigned quad = qcc_item() % d.quads, strip = qcc_item() / d.quads;
    unsigned x = strip % d.strips * PIXELS, first = strip / d.strips * d.lines_each;
    if (first >= d.lines)
        return;
    auto channels = qcc_channels<CHANNELS>(f, quad * CHANNELS, (int)(f.pitch - quad * CHANNELS));
    uint32_t padding = ((const uint32_t *)w.padding)[quad];
#pragma unroll 1
    for (unsigned line = first; line < min(first + d.lines_each, d.lines); line++) {
        unsigned pixel = line * w.x.out.value + x;
        QccWindowPlace start = qcc_corner(w, pixel);
        start.at += channels.first;
        int32_t sums[PIXELS][CHANNELS] = {};
        sum_windows(sums, d, {start, padding, d.weights + quad});
#pragma unroll 1
        for (unsigned p = 0; p < PIXELS && x + p < w.x.out.value; p++) {
            qcc_finish(f, channels, pixel + p, sums[0]);
            qcc_next_row(sums);
        }
    }
}

static Form form_of(const QccLayerShape &s) {
    if (s.inputs % CHANNELS || s.x.dilation != 1)
        return ANY;
    if (s.x.kernel == 3 && s.x.stride <= 2)
        return s.x.stride == 1 ? WIDTH_3 : WIDTH_3_STRIDE_2;
    return s.x.kernel == 5 && s.x.stride == 1 ? WIDTH_5 : ANY;
}

static void launch(QccCall *call, const QccCudaLayer &layer, const QccCudaLayerPlan &plan,
                   const QccFinish &finish) {
    const QccLayerShape &s = plan.shape;
    int64_t quads = qcc_ceil_div(s.outputs, CHANNELS), strips = qcc_ceil_div(s.x.out, PIXELS);
    int64_t lines = s.images * s.y.out;
    Depthwise d = {qcc_windows(s, call->in[QCC_LAYER_INPUT].data, 1),
                   (const uint4 *)layer.weights,
                   form_of(s),
                   QccDivisor(quads),
                   QccDivisor(strips),
                   (unsigned)lines,
                   qcc_rows_for_each_thread(call, lines * strips * quads)};
    d.windows.padding = layer.zero_point;
    qcc_launch(call, depthwise_product,
               qcc_grid(qcc_ceil_div(lines, d.lines_each) * strips * quads), d, finish);
}

const QccCudaAlgorithm qcc_cuda_depthwise = {"int8 depthwise", pack, nullptr, launch};
