/* A byte has 256 values, so each channel's results, float or quantized, are looked up. */
#include "qcc/arithmetic.h"
#include "runtime/cpu/walk.h"

typedef struct {
    int channels;
    float real[QCC_MAX_PIXEL_CHANNELS][256];
    uint8_t stored[QCC_MAX_PIXEL_CHANNELS][256];
} Levels;

static QccStatus pack(QccCall *call) {
    Levels *l = call->packed = qcc_call_alloc(call, sizeof(Levels));
    if (!l)
        return QCC_NO_MEMORY;
    float mean[QCC_MAX_PIXEL_CHANNELS], std[QCC_MAX_PIXEL_CHANNELS];
    l->channels = qcc_param_floats(call, "mean", mean, QCC_MAX_PIXEL_CHANNELS);
    qcc_param_floats(call, "std", std, QCC_MAX_PIXEL_CHANNELS);
    const QccView *y = call->out;
    for (int c = 0; c < l->channels; c++)
        for (int i = 0; i < 256; i++) {
            l->real[c][i] = qcc_normalize_pixel(i, mean[c], std[c]);
            if (y->scale_count)
                l->stored[c][i] = qcc_quantize(l->real[c][i], y->inverse_scale[c % y->scale_count],
                                               y->zero_point[c % y->scale_count]);
        }
    return QCC_OK;
}

static int64_t pixel_count(const QccCall *call) {
    return qcc_view_product(call->out, 0, call->out->rank - 1);
}

static QccStatus plan(QccCall *call) {
    call->tasks[0] = qcc_task_count(call, pixel_count(call), 16);
    return QCC_OK;
}

static inline void look_up(int channels, const QccCall *call, QccSpan pixels) {
    const Levels *restrict l = call->packed;
    const uint8_t *restrict x = call->in->data;
    float *restrict real = call->out->data;
    uint8_t *restrict stored = call->out->data;
    bool quantizes = call->out->scale_count;
    for (int64_t at = pixels.begin * channels; at < pixels.end * channels; at += channels)
        for (int c = 0; c < channels; c++)
            if (quantizes)
                stored[at + c] = l->stored[c][x[at + c]];
            else
                real[at + c] = l->real[c][x[at + c]];
}

static void run(QccCall *call, QccTask task) {
    int channels = ((const Levels *)call->packed)->channels;
    QccSpan pixels = qcc_task_span(call, task, pixel_count(call));
    if (channels == 3)
        look_up(3, call, pixels);
    else
        look_up(channels, call, pixels);
}

const QccKernel qcc_kernel_normalize_pixels = {"normalize_pixels", .pack = pack, .plan = plan,
                                               .run = run};
