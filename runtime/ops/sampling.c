#include "runtime/ops/sampling.h"

QccPoolAxis qcc_pool_axis(const QccCall *call, int i) {
    int64_t kernel[2] = {0}, strides[2] = {1, 1}, dilations[2] = {1, 1};
    int64_t before[2] = {0}, after[2] = {0}, overhang[2] = {0}, in = call->in->shape[1 + i];
    qcc_param_ints(call, "kernel", kernel, 2);
    qcc_param_ints(call, "strides", strides, 2);
    qcc_param_ints(call, "dilations", dilations, 2);
    qcc_param_ints(call, "pad_before", before, 2);
    qcc_param_ints(call, "pad_after", after, 2);
    qcc_param_ints(call, "overhang", overhang, 2);
    bool padding = qcc_param_int(call, "count_padding");
    return (QccPoolAxis){in,
                         call->out->shape[1 + i],
                         kernel[i],
                         strides[i],
                         dilations[i],
                         before[i],
                         padding ? -before[i] : 0,
                         in + (padding ? after[i] - overhang[i] : 0)};
}

bool qcc_pools_bytes(const QccCall *call, QccFunction function) {
    const QccView *x = call->in;
    return x->type == QCC_U8 &&
           (function == QCC_FN_MAX || x->shape[1] * x->shape[2] <= QCC_EXACT_CELLS);
}

static void read_axes(const QccCall *call, QccResizeAxis *axes) {
    static const char *const modes[] = {QCC_RESIZE_MODES, NULL};
    static const char *const coordinates[] = {QCC_RESIZE_COORDINATES, NULL};
    static const char *const roundings[] = {QCC_RESIZE_ROUNDINGS, NULL};
    float scales[QCC_MAX_RANK] = {0}, begins[QCC_MAX_RANK] = {0}, ends[QCC_MAX_RANK];
    for (int i = 0; i < QCC_MAX_RANK; i++)
        ends[i] = 1;
    qcc_param_floats(call, "scales", scales, QCC_MAX_RANK);
    qcc_param_floats(call, "crop_begin", begins, QCC_MAX_RANK);
    qcc_param_floats(call, "crop_end", ends, QCC_MAX_RANK);
    for (int i = 0; i < call->in->rank; i++)
        axes[i] = (QccResizeAxis){
            .in = call->in->shape[i],
            .out = call->out->shape[i],
            .scale = scales[i],
            .crop_begin = begins[i],
            .crop_end = ends[i],
            .cubic_a = qcc_param_float(call, "cubic_a"),
            .mode = (QccResizeMode)qcc_param_choice(call, "mode", modes),
            .coordinates = (QccResizeCoordinates)qcc_param_choice(call, "coordinates", coordinates),
            .rounding = (QccResizeRounding)qcc_param_choice(call, "rounding", roundings),
            .exclude_outside = qcc_param_int(call, "exclude_outside"),
            .antialias = qcc_param_int(call, "antialias"),
        };
}

static size_t table_bytes(const QccResizeAxis *a) {
    int64_t cell = (int64_t)sizeof(QccTaps) + qcc_resize_max_taps(a) * (int64_t)sizeof(float);
    return (size_t)qcc_round_up(a->out * cell, QCC_ALIGNMENT);
}

void qcc_resizing_plan(QccCall *call, QccResizing *p) {
    const QccView *x = call->in, *y = call->out;
    read_axes(call, p->axes);
    p->axis = x->rank - 1 - (x->rank > 1 && qcc_resize_keeps(&p->axes[x->rank - 1]));
    p->rows = qcc_view_product(y, 0, p->axis);
    p->inner = qcc_view_stride(y, p->axis);
    p->line = x->shape[p->axis] * p->inner;
    p->row = y->shape[p->axis] * p->inner;
    p->outside = qcc_param_float(call, "outside_value");
    bool mixes_scales = p->axis == x->rank - 1 && (x->scale_count > 1 || y->scale_count > 1);
    p->picks = p->axes->mode == QCC_NEAREST && p->axes->coordinates != QCC_CROP && !mixes_scales;
    p->copies = p->picks && qcc_views_agree(x, y, 0);
    for (int i = 0; i <= p->axis; i++) {
        p->tables[i] = call->shared_bytes;
        call->shared_bytes += table_bytes(&p->axes[i]);
    }
}
