/* The operators that end Paddle's detectors. */
#include "ir/ops/detection.h"
#include "compiler/import/paddle/paddle.h"

static void yolo_box(Importer *im) {
    YoloBoxAttrs attrs = {import_floats(im, "anchors"),
                          import_float(im, "downsample_ratio", 32),
                          import_float(im, "conf_thresh", 0.01f),
                          import_float(im, "scale_x_y", 1),
                          import_int(im, "clip_bbox", 1),
                          import_int(im, "iou_aware", 0),
                          import_float(im, "iou_aware_factor", 0.5f)};
    Value *in[] = {lower_channels_last(im, paddle_x(im), false),
                   lower_cast(im, import_slot(im, "ImgSize"), ELEM_I32)};
    Node *n = lower_node(im, OP_YOLO_BOX, &attrs, COUNT(in), in);
    if (!dim_is(n->out[1]->type.dim[2], import_required_int(im, "class_num")))
        import_fail(im, "its classes and anchors do not fit its operand's channels");
    import_slot_result(im, "Boxes", n->out[0]);
    import_slot_result(im, "Scores", n->out[1]);
}

/* Paddle's -1 is our 0. */
static int64_t limit(Importer *im, const char *name) {
    int64_t most = import_required_int(im, name);
    if (!most)
        import_refuse(im, "a '%s' of 0 is not supported", name);
    return most < 0 ? 0 : most;
}

static void multiclass_nms(Importer *im) {
    paddle_without(im, "RoisNum");
    Value *scores = import_slot(im, "Scores");
    if (scores->type.rank != 3)
        import_refuse(im, "boxes that differ from class to class are not supported");
    int64_t background = import_int(im, "background_label", 0);
    NmsAttrs attrs = {.count = import_count_name(im),
                      .format =
                          import_int(im, "normalized", 1) ? QCC_BOX_CORNERS : QCC_BOX_PIXEL_CORNERS,
                      .score_threshold = import_float(im, "score_threshold", 0),
                      .overlap_threshold = import_float(im, "nms_threshold", 0.3f),
                      .overlap_decay = import_float(im, "nms_eta", 1),
                      .candidates_per_class = limit(im, "nms_top_k"),
                      .per_image = limit(im, "keep_top_k"),
                      .has_background = background >= 0,
                      .background = background >= 0 ? background : 0};
    Value *in[] = {import_slot(im, "BBoxes"), lower_move_axis(im, scores, 1, 2)};
    Node *n = lower_node(im, OP_MULTICLASS_NMS, &attrs, COUNT(in), in);
    paddle_result(im, n->out[0]);
    import_slot_result(im, "Index", n->out[1]);
    import_slot_result(im, "NmsRoisNum", n->out[2]);
}

#define SHARED_BOXES .limits = "boxes shared by the classes; no hits give no rows"

const ImportRow paddle_detection_rows[] = {
    {"multiclass_nms", multiclass_nms, SHARED_BOXES},
    {"multiclass_nms2", multiclass_nms, SHARED_BOXES},
    {"multiclass_nms3", multiclass_nms, SHARED_BOXES},
    {"yolo_box", yolo_box},
    {0},
};
