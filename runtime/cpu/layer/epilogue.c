#include "runtime/cpu/layer/epilogue.h"

#include "runtime/cpu/layer/product.h"

bool qcc_epilogue_init(QccEpilogue *e, QccCall *call, int64_t channels, const QccView *out,
                       const QccView *residual) {
    enum { BYTES_PER_CHANNEL = 4 * sizeof(float) + 2 * sizeof(int32_t) + 2 };
    int64_t room = qcc_round_up(channels, QCC_MAX_BLOCK) + QCC_MAX_BLOCK;
    e->scale = qcc_call_alloc(call, (size_t)room * BYTES_PER_CHANNEL);
    if (!e->scale)
        return false;
    e->bias = e->scale + room;
    e->inverse_scale = e->bias + room;
    e->zero_point = (int32_t *)(e->inverse_scale + room);
    e->low = (uint8_t *)(e->zero_point + room);
    e->high = e->low + room;
    e->residual_scale = (float *)(e->high + room);
    e->residual_zero_point = (int32_t *)(e->residual_scale + room);
    e->uniform = !channels;
    e->quantizes = out->scale_count > 0;
    if (residual && residual->present)
        e->residual = residual->scale_count ? QCC_RESIDUAL_U8 : QCC_RESIDUAL_F32;
    for (int64_t c = 0; c < room; c++) {
        e->scale[c] = 1;
        if (e->quantizes) {
            e->inverse_scale[c] = out->inverse_scale[c % out->scale_count];
            e->zero_point[c] = out->zero_point[c % out->scale_count];
        }
        if (residual && e->residual == QCC_RESIDUAL_U8) {
            e->residual_scale[c] = residual->scale[c % residual->scale_count];
            e->residual_zero_point[c] = residual->zero_point[c % residual->scale_count];
        }
    }
    return true;
}

void qcc_epilogue_bound(QccEpilogue *e, int64_t channels, int64_t greatest_sum) {
    bool clamps = (e->act == QCC_ACT_RELU || e->act == QCC_ACT_CLIP) && !e->residual_last;
    bool cheap = (e->act == QCC_ACT_LEAKY_RELU && e->alpha >= 0 && e->alpha <= 1) ||
                 (e->act == QCC_ACT_HARD_SWISH && isfinite(e->alpha + e->beta));
    bool bounded =
        e->quantizes && e->residual != QCC_RESIDUAL_F32 &&
        (e->act == QCC_ACT_NONE || clamps || (cheap && (!e->residual || e->residual_last)));
    for (int64_t c = 0; bounded && c < channels; c++) {
        float most =
            (float)greatest_sum * e->scale[c] + fabsf(e->bias[c]) + 255 * e->residual_scale[c];
        bounded = most * e->inverse_scale[c] < 0x1p30f;
        /* Quantizing is monotonic, so clamping commutes with it. */
        float low = clamps ? qcc_activate(e->act, -INFINITY, e->alpha, e->beta) : -INFINITY;
        float high = clamps ? qcc_activate(e->act, INFINITY, e->alpha, e->beta) : INFINITY;
        e->low[c] = qcc_quantize(low, e->inverse_scale[c], e->zero_point[c]);
        e->high[c] = qcc_quantize(high, e->inverse_scale[c], e->zero_point[c]);
    }
    e->bounded = bounded;
}
