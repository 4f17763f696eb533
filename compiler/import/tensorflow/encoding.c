#include "compiler/import/tensorflow/encoding.h"

#include "runtime/include/qcc/arithmetic.h"

const char *const tf_mode_names[] = {"MIN_COMBINED", "MIN_FIRST", "SCALED", NULL};

TfRange tf_usable_range(TfRange range, float least_width) {
    float width = fmaxf(1, fmaxf(fabsf(range.low), fabsf(range.high))) * least_width;
    float low = fminf(0, range.low);
    return (TfRange){low, fmaxf(0, fmaxf(range.high, low + width))};
}

uint8_t tf_encode(float x, TfRange range, TfMode mode) {
    float scale = UINT8_MAX / (range.high - range.low);
    float code = mode == TF_MIN_FIRST ? roundf(x * scale) - roundf(range.low * scale)
                                      : (x - range.low) * scale + 0.5f;
    return (uint8_t)qcc_clip(code, 0, UINT8_MAX);
}

bool tf_holds_codes(Elem elem) {
    return elem == ELEM_U8 || elem == ELEM_I8 || elem == ELEM_I32;
}

TfDecoding tf_decoding(Elem elem, TfRange range, TfMode mode, bool narrow_range) {
    float least = elem == ELEM_U8 ? 0 : elem == ELEM_I8 ? INT8_MIN : (float)INT32_MIN;
    float most = elem == ELEM_U8 ? UINT8_MAX : -least - 1;
    if (mode == TF_SCALED) {
        float below = least < 0 ? range.low / (least + (float)narrow_range) : 0;
        return (TfDecoding){fmaxf(below, range.high / most), 0};
    }
    float step = (range.high - range.low) / (most - least);
    float low = mode == TF_MIN_FIRST && step != 0 ? roundf(range.low / step) * step : range.low;
    return (TfDecoding){step, low - least * step};
}
