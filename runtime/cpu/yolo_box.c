#include "qcc/boxes.h"
#include "runtime/cpu/loops.h"

typedef struct {
    QccYoloAxis axis; /* without the sizes */
    float threshold, iou_factor;
    bool iou_aware;
    int64_t anchor_count;
    float anchors[];
} Head;

static QccStatus pack(QccCall *call) {
    int count = qcc_param_floats(call, "anchors", NULL, 0);
    Head *h = call->packed = qcc_call_alloc(call, sizeof(Head) + (size_t)count * sizeof(float));
    if (!h)
        return QCC_NO_MEMORY;
    *h = (Head){{.stride = qcc_param_float(call, "stride"),
                 .centre_scale = qcc_param_float(call, "centre_scale"),
                 .clip = qcc_param_int(call, "clip")},
                qcc_param_float(call, "threshold"),
                qcc_param_float(call, "iou_factor"),
                qcc_param_int(call, "iou_aware"),
                count / 2};
    qcc_param_floats(call, "anchors", h->anchors, count);
    return QCC_OK;
}

static QccStatus plan(QccCall *call) {
    call->tasks[0] = qcc_task_count(call, qcc_view_product(call->in, 0, 3), 4 * call->in->shape[3]);
    return QCC_OK;
}

static void decode(const QccCall *call, int64_t pixel, int64_t anchor) {
    const Head *h = call->packed;
    const int64_t *x = call->in->shape;
    int64_t cells = x[1] * x[2], image = pixel / cells, classes = call->out[1].shape[2];
    int64_t row = (image * h->anchor_count + anchor) * cells + pixel % cells;
    const float *channels = (const float *)call->in->data + pixel * x[3];
    const float *v = channels + h->iou_aware * h->anchor_count + anchor * (5 + classes);
    float *box = (float *)call->out[0].data + 4 * row,
          *scores = (float *)call->out[1].data + classes * row;
    float confidence =
        qcc_yolo_confidence(v[4], h->iou_aware ? channels + anchor : NULL, h->iou_factor);
    if (confidence < h->threshold) {
        qcc_fill(box, 0, 4);
        qcc_fill(scores, 0, classes);
        return;
    }
    for (int k = 0; k < 2; k++) {
        QccYoloAxis axis = h->axis;
        axis.cells = (float)x[2 - k];
        axis.image = (float)((const int32_t *)call->in[1].data)[2 * image + 1 - k];
        int64_t cell = k ? pixel % cells / x[2] : pixel % x[2];
        qcc_yolo_edges(axis, (float)cell, h->anchors[2 * anchor + k], v + k, box + k);
    }
    qcc_apply(call->isa, QCC_FN_SIGMOID, scores, v + 5, NULL, classes);
    for (int64_t c = 0; c < classes; c++)
        scores[c] *= confidence;
}

static void run(QccCall *call, QccTask task) {
    QccSpan pixels = qcc_span(qcc_view_product(call->in, 0, 3), call->tasks[0], task.index);
    for (int64_t pixel = pixels.begin; pixel < pixels.end; pixel++)
        for (int64_t anchor = 0; anchor < ((const Head *)call->packed)->anchor_count; anchor++)
            decode(call, pixel, anchor);
}

const QccKernel qcc_kernel_yolo_box = {"yolo_box", .pack = pack, .plan = plan, .run = run};
