/* The parameters and the results of yolo_box, nms and multiclass_nms, on any device. */
#ifndef QCC_RUNTIME_OPS_DETECTION_H
#define QCC_RUNTIME_OPS_DETECTION_H

#include "qcc/boxes.h"
#include "runtime/kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    QccYoloAxis axis; /* without the sizes */
    float threshold, iou_factor;
    bool iou_aware;
    int64_t anchor_count;
    const float *anchors;

    /* From qcc_yolo. */
    int64_t height, width, channels, classes;
    const float *x;
    const int32_t *image_sizes;
    float *edges, *scores;
} QccYolo;

/* Leaves the first half of a QccYolo in `packed`. */
QccStatus qcc_yolo_pack(QccCall *call);
/* While the step runs. */
QccYolo qcc_yolo(const QccCall *call);

/* What one anchor predicts at one pixel. */
typedef struct {
    int64_t image, cell, anchor;
    const float *values; /* four for the box, the objectness, and the classes */
    float *edges, *scores;
    float confidence;
    bool dropped; /* so its edges and scores are zeros */
} QccYoloBox;

QCC_COMMON QccYoloBox qcc_yolo_box(const QccYolo *y, int64_t pixel, int64_t anchor) {
    int64_t cells = y->height * y->width;
    QccYoloBox b = {pixel / cells, pixel % cells, anchor};
    int64_t row = (b.image * y->anchor_count + anchor) * cells + b.cell;
    const float *channels = y->x + pixel * y->channels;
    b.values = channels + y->iou_aware * y->anchor_count + anchor * (5 + y->classes);
    b.edges = y->edges + 4 * row;
    b.scores = y->scores + y->classes * row;
    b.confidence =
        qcc_yolo_confidence(b.values[4], y->iou_aware ? channels + anchor : NULL, y->iou_factor);
    b.dropped = b.confidence < y->threshold;
    return b;
}

/* Writes left and right for k = 0, and top and bottom for k = 1. */
QCC_COMMON void qcc_yolo_box_edges(const QccYolo *y, const QccYoloBox *b, int k) {
    QccYoloAxis axis = y->axis;
    axis.cells = (float)(k ? y->height : y->width);
    axis.image = (float)y->image_sizes[2 * b->image + 1 - k];
    int64_t cell = k ? b->cell / y->width : b->cell % y->width;
    qcc_yolo_edges(axis, (float)cell, y->anchors[2 * b->anchor + k], b->values + k, b->edges + k);
}

typedef struct {
    QccBoxFormat format;
    float score_threshold, overlap_threshold, overlap_decay;
    int64_t images, boxes, classes, background;
    int64_t candidates, per_class, per_image;
} QccSuppression;

QccStatus qcc_suppression_plan(QccCall *call, QccSuppression *p);

typedef struct {
    float score;
    int32_t box;
} QccCandidate;

QCC_COMMON bool qcc_is_better(QccCandidate a, QccCandidate b) {
    return a.score > b.score || (a.score == b.score && a.box < b.box);
}

/* The results of a suppression while it runs. */
typedef struct {
    const float *boxes;
    int64_t boxes_per_image;
    void *rows;
    int32_t *indices, *counts; /* NULL for nms */
} QccBoxRows;

QccBoxRows qcc_box_rows(const QccCall *call);

QCC_COMMON void qcc_write_box(const QccBoxRows *r, int64_t row, int64_t image, int64_t label,
                              QccCandidate c) {
    if (!r->indices) {
        int64_t *picked = (int64_t *)r->rows + 3 * row;
        picked[0] = image;
        picked[1] = label;
        picked[2] = c.box;
        return;
    }
    int64_t box = image * r->boxes_per_image + c.box;
    float *values = (float *)r->rows + 6 * row;
    values[0] = (float)label;
    values[1] = c.score;
    for (int i = 0; i < 4; i++)
        values[2 + i] = r->boxes[4 * box + i];
    r->indices[row] = (int32_t)box;
}

#ifdef __cplusplus
}
#endif

#endif
