/* The operators that end a detector. */
#ifndef QCC_IR_OPS_DETECTION_H
#define QCC_IR_OPS_DETECTION_H

#include "ir/attr.h"
#include "qcc/boxes.h"

/* yolo_box(x[N, H, W, A * (5 + C)], image_size i32[N, 2] as height and width) gives corners
 * [N, A * H * W, 4] and scores [N, A * H * W, C]; both are 0 where the confidence is below the
 * threshold. With iou_aware, A more channels come first. */
typedef struct {
    Floats anchors; /* width and height of each */
    float stride, threshold, centre_scale;
    bool clip, iou_aware;
    float iou_factor;
} YoloBoxAttrs;

/* Non-maximum suppression of boxes[N, M, 4] by scores[N, M, C], class by class. Results are grouped
 * by image, then by class, best first; the earlier of equal scores wins.
 *
 * nms gives i64[count, 3]: image, class, box.
 * multiclass_nms gives f32[count, 6] (class, score, the box), i32[count, 1] (image * M + box) and
 * i32[N] (the rows of each image). */
typedef struct {
    const char *count; /* the count's name, unique in the graph */
    QccBoxFormat format;
    float score_threshold;   /* a candidate's score is above it */
    float overlap_threshold; /* a candidate goes if it overlaps a kept box by more */
    float overlap_decay;     /* between 0 and 1, scales a threshold above 0.5 after each kept box */
    /* 0 means no limit. */
    int64_t candidates_per_class, per_class, per_image;
    bool has_background; /* a class that is passed over */
    int64_t background;
} NmsAttrs;

#endif
