#include "ir/graph.h"
#include "ir/ops/detection.h"

static bool infer(Infer *s) {
    const YoloBoxAttrs *a = s->attrs;
    if (!infer_elem(s, 0, ELEM_F32) || !infer_rank(s, 0, 4) || !infer_elem(s, 1, ELEM_I32) ||
        !infer_rank(s, 1, 2))
        return false;
    const Dim *x = s->in[0]->dim;
    int64_t anchors = a->anchors.count / 2;
    if (!anchors || a->anchors.count % 2 || !dim_is_constant(x[3]) || x[3].value % anchors ||
        x[3].value / anchors < 5 + a->iou_aware)
        return infer_error(
            s, "the channels do not hold a box, a confidence and the classes for each anchor");
    Dim boxes = dim_mul(s->arena, dim_of(anchors), dim_mul(s->arena, x[1], x[2]));
    s->out[0] = (Type){ELEM_F32, 3, {x[0], boxes, dim_of(4)}};
    s->out[1] = (Type){ELEM_F32, 3, {x[0], boxes, dim_of(x[3].value / anchors - 5 - a->iou_aware)}};
    return infer_equal(s, s->in[1]->dim[0], x[0], "the number of image sizes") &&
           infer_equal(s, s->in[1]->dim[1], dim_of(2), "the length of an image size");
}

static bool eval(Eval *e) {
    const YoloBoxAttrs *a = e->attrs;
    const int64_t *x = e->in[0]->shape;
    int64_t anchors = a->anchors.count / 2, cells = x[1] * x[2], classes = e->out[1].shape[2];
    for (int64_t i = 0; i < x[0] * anchors * cells; i++) {
        int64_t image = i / cells / anchors, anchor = i / cells % anchors;
        const float *pixel = (float *)e->in[0]->data + (image * cells + i % cells) * x[3];
        const float *v = pixel + a->iou_aware * anchors + anchor * (5 + classes);
        float confidence =
            qcc_yolo_confidence(v[4], a->iou_aware ? pixel + anchor : NULL, a->iou_factor);
        if (confidence < a->threshold)
            continue;
        const int64_t place[] = {i % x[2], i % cells / x[2]};
        for (int k = 0; k < 2; k++) {
            QccYoloAxis axis = {(float)x[2 - k], a->stride,
                                (float)tensor_get(e->in[1], 2 * image + 1 - k), a->centre_scale,
                                a->clip};
            qcc_yolo_edges(axis, (float)place[k], a->anchors.items[2 * anchor + k], v + k,
                           (float *)e->out[0].data + 4 * i + k);
        }
        for (int64_t c = 0; c < classes; c++)
            ((float *)e->out[1].data)[i * classes + c] = qcc_sigmoid(v[5 + c]) * confidence;
    }
    return true;
}

static const AttrDesc schema[] = {
    ATTR(YoloBoxAttrs, anchors, ATTR_FLOATS),   ATTR(YoloBoxAttrs, stride, ATTR_FLOAT),
    ATTR(YoloBoxAttrs, threshold, ATTR_FLOAT),  ATTR(YoloBoxAttrs, centre_scale, ATTR_FLOAT),
    ATTR(YoloBoxAttrs, clip, ATTR_BOOL),        ATTR(YoloBoxAttrs, iou_aware, ATTR_BOOL),
    ATTR(YoloBoxAttrs, iou_factor, ATTR_FLOAT), {0},
};

const OpDesc op_yolo_box = {
    .name = "yolo_box",
    .inputs = 2,
    .outputs = 2,
    .flags = OP_THRESHOLDS,
    OP_ATTRS(YoloBoxAttrs, schema),
    .infer = infer,
    .eval = eval,
};
