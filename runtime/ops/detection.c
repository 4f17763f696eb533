#include "runtime/ops/detection.h"

QccStatus qcc_yolo_pack(QccCall *call) {
    int count = qcc_param_floats(call, "anchors", NULL, 0);
    QccYolo *y = call->packed = qcc_call_alloc(call, sizeof *y);
    float *anchors = qcc_call_alloc(call, (size_t)count * sizeof *anchors);
    if (!y || !anchors)
        return QCC_NO_MEMORY;
    qcc_param_floats(call, "anchors", anchors, count);
    *y = (QccYolo){{.stride = qcc_param_float(call, "stride"),
                    .centre_scale = qcc_param_float(call, "centre_scale"),
                    .clip = qcc_param_int(call, "clip")},
                   qcc_param_float(call, "threshold"),
                   qcc_param_float(call, "iou_factor"),
                   qcc_param_int(call, "iou_aware"),
                   count / 2,
                   anchors};
    return QCC_OK;
}

QccYolo qcc_yolo(const QccCall *call) {
    QccYolo y = *(const QccYolo *)call->packed;
    y.height = call->in->shape[1];
    y.width = call->in->shape[2];
    y.channels = call->in->shape[3];
    y.classes = call->out[1].shape[2];
    y.x = call->in[0].data;
    y.image_sizes = call->in[1].data;
    y.edges = call->out[0].data;
    y.scores = call->out[1].data;
    return y;
}

static int64_t limited(const QccCall *call, int64_t most, const char *limit) {
    return qcc_param_int(call, limit) ? qcc_min(most, qcc_param_int(call, limit)) : most;
}

QccStatus qcc_suppression_plan(QccCall *call, QccSuppression *p) {
    int format = qcc_param_choice(call, "format", (const char *[]){QCC_BOX_FORMAT_NAMES, NULL});
    const int64_t *shape = call->in[1].shape;
    if (format < 0 || shape[0] * shape[1] > INT32_MAX)
        return qcc_call_fail(call, QCC_UNSUPPORTED,
                             "has too many boxes, or a format that needs a later runtime");
    *p = (QccSuppression){(QccBoxFormat)format,
                          qcc_param_float(call, "score_threshold"),
                          qcc_param_float(call, "overlap_threshold"),
                          qcc_param_float(call, "overlap_decay"),
                          shape[0],
                          shape[1],
                          shape[2],
                          qcc_param_int(call, "has_background") ? qcc_param_int(call, "background")
                                                                : -1};
    p->candidates = limited(call, p->boxes, "candidates_per_class");
    p->per_class = limited(call, limited(call, p->candidates, "per_class"), "per_image");
    p->per_image = limited(call, p->per_class * p->classes, "per_image");
    return QCC_OK;
}

QccBoxRows qcc_box_rows(const QccCall *call) {
    bool multiclass = call->out_count > 1;
    return (QccBoxRows){call->in->data, call->in->shape[1], call->out->data,
                        multiclass ? call->out[1].data : NULL,
                        multiclass ? call->out[2].data : NULL};
}
