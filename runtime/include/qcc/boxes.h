/* The arithmetic of detection boxes, shared by the reference evaluator and the kernels. */
#ifndef QCC_BOXES_H
#define QCC_BOXES_H

#include "qcc/functions.h"

#include <stdbool.h>

typedef enum {
    QCC_BOX_CORNERS,       /* x1 y1 x2 y2; empty if the second corner comes before the first */
    QCC_BOX_PIXEL_CORNERS, /* the same, but both are included, so a side is one longer */
    QCC_BOX_ANY_CORNERS,   /* two opposite corners in any order */
    QCC_BOX_CENTRE,        /* x y width height */
} QccBoxFormat;

#define QCC_BOX_FORMAT_NAMES "corners", "pixel_corners", "any_corners", "centre"

typedef struct {
    float low[2], high[2];
    float area;
} QccBox;

QCC_INLINE QccBox qcc_box(QccBoxFormat format, const float *v) {
    QccBox box = {.area = 1};
    for (int i = 0; i < 2; i++) {
        bool swap = format == QCC_BOX_ANY_CORNERS && v[2 + i] < v[i];
        box.low[i] = format == QCC_BOX_CENTRE ? v[i] - v[2 + i] / 2 : v[i + 2 * swap];
        box.high[i] = format == QCC_BOX_CENTRE ? v[i] + v[2 + i] / 2 : v[i + 2 * !swap];
        float side = box.high[i] - box.low[i];
        box.area *= side < 0 ? 0 : side + (float)(format == QCC_BOX_PIXEL_CORNERS);
    }
    return box;
}

/* Intersection over union; 0 for boxes that have neither. */
QCC_INLINE float qcc_box_overlap(QccBoxFormat format, const QccBox *a, const QccBox *b) {
    float shared = 1;
    for (int i = 0; i < 2; i++) {
        if (b->low[i] > a->high[i] || b->high[i] < a->low[i])
            return 0;
        float low = a->low[i] > b->low[i] ? a->low[i] : b->low[i];
        float high = a->high[i] < b->high[i] ? a->high[i] : b->high[i];
        shared *= high - low + (float)(format == QCC_BOX_PIXEL_CORNERS);
    }
    return shared == 0 ? 0 : shared / (a->area + b->area - shared);
}

/* The threshold after a box has been kept. */
QCC_INLINE float qcc_box_next_threshold(float threshold, float decay) {
    return decay > 0 && decay < 1 && threshold > 0.5f ? threshold * decay : threshold;
}

/* A YOLO head's confidence, mixed with its predicted overlap where `overlap` is not NULL. */
QCC_INLINE float qcc_yolo_confidence(float objectness, const float *overlap, float factor) {
    float confidence = qcc_sigmoid(objectness);
    return overlap ? qcc_pow(confidence, 1 - factor) * qcc_pow(qcc_sigmoid(*overlap), factor)
                   : confidence;
}

/* One axis of a YOLO head. */
typedef struct {
    float cells, stride, image, centre_scale;
    bool clip;
} QccYoloAxis;

/* Reads the offset at v[0] and the size at v[2], and writes the edges to box[0] and box[2]. */
QCC_INLINE void qcc_yolo_edges(QccYoloAxis a, float cell, float anchor, const float *v,
                               float *box) {
    float offset = qcc_sigmoid(v[0]) * a.centre_scale - 0.5f * (a.centre_scale - 1);
    float centre = (cell + offset) * a.image / a.cells;
    float size = qcc_exp(v[2]) * anchor * a.image / (a.stride * a.cells);
    box[0] = a.clip ? qcc_clip(centre - size / 2, 0, INFINITY) : centre - size / 2;
    box[2] = a.clip ? qcc_clip(centre + size / 2, -INFINITY, a.image - 1) : centre + size / 2;
}

#endif
