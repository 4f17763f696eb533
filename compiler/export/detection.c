/* The operators that end a detector. */
#include "ir/ops/detection.h"

#include "compiler/export/exporter.h"
#include "ir/build.h"

static Term *as_floats(Exporter *e, Term *whole, Dims shape) {
    return emit_reshape(e, emit_cast(e, whole, ELEM_F32), shape);
}

/* [height, width, 2]: each cell's column and row. */
static Term *cell_places(Exporter *e, Dim height, Dim width) {
    Term *shape = export_dims(e, DIMS(height, width, dim_of(1)));
    Term *columns = as_floats(e, export_range(e, width), DIMS(dim_of(1), width, dim_of(1)));
    Term *rows = as_floats(e, export_range(e, height), DIMS(height, dim_of(1), dim_of(1)));
    return emit_concat(e, EMIT(e, "Expand", columns, shape), EMIT(e, "Expand", rows, shape), 2);
}

/* From `count` channels for each anchor, to [images, anchors, height, width, count]. */
static Term *by_anchor(Exporter *e, int64_t first, int64_t anchors, int64_t count) {
    Term *x =
        emit_slice(e, export_operand_as(e, 0, CHANNELS_FIRST), 1, first, first + anchors * count);
    const Dim *d = e->node->in[0]->type.dim;
    x = emit_reshape(e, x, DIMS(d[0], dim_of(anchors), dim_of(count), d[1], d[2]));
    return emit_transpose(e, x, INTS(0, 1, 3, 4, 2));
}

static Term *yolo_corners(Exporter *e, const YoloBoxAttrs *a, Term *v) {
    const Dim *d = e->node->in[0]->type.dim, one = dim_of(1), two = dim_of(2);
    Term *image = with_int(EMIT(e, "Gather", export_plain_operand(e, 1), emit_ints(e, INTS(1, 0))),
                           "axis", 1);
    image = as_floats(e, image, DIMS(d[0], one, one, one, two));
    Term *cell = EMIT(e, "Div", image, emit_cast(e, export_dims(e, DIMS(d[2], d[1])), ELEM_F32));
    Term *offset = EMIT(e, "Mul", EMIT(e, "Sigmoid", emit_slice(e, v, 4, 0, 2)),
                        emit_float(e, a->centre_scale));
    offset = EMIT(e, "Sub", offset, emit_float(e, 0.5 * (a->centre_scale - 1)));
    Term *centre = EMIT(e, "Mul", EMIT(e, "Add", offset, cell_places(e, d[1], d[2])), cell);
    Term *anchors = emit_reshape(e, emit_floats(e, a->anchors),
                                 DIMS(dim_of(a->anchors.count / 2), one, one, two));
    Term *half = EMIT(e, "Mul", EMIT(e, "Exp", emit_slice(e, v, 4, 2, 4)), anchors);
    half = EMIT(e, "Mul", half, EMIT(e, "Div", cell, emit_float(e, 2 * a->stride)));
    Term *low = EMIT(e, "Sub", centre, half), *high = EMIT(e, "Add", centre, half);
    if (a->clip) {
        low = EMIT(e, "Relu", low);
        high = EMIT(e, "Min", high, EMIT(e, "Sub", image, emit_float(e, 1)));
    }
    return emit_concat(e, low, high, 4);
}

static void yolo_box(Exporter *e) {
    const YoloBoxAttrs *a = e->node->attrs;
    int64_t anchors = a->anchors.count / 2, width = 5 + e->node->out[1]->type.dim[2].value;
    Term *v = by_anchor(e, a->iou_aware ? anchors : 0, anchors, width);
    Term *confidence = EMIT(e, "Sigmoid", emit_slice(e, v, 4, 4, 5));
    if (a->iou_aware)
        confidence = EMIT(e, "Mul", EMIT(e, "Pow", confidence, emit_float(e, 1 - a->iou_factor)),
                          EMIT(e, "Pow", EMIT(e, "Sigmoid", by_anchor(e, 0, anchors, 1)),
                               emit_float(e, a->iou_factor)));
    Term *unsure = EMIT(e, "Less", confidence, emit_float(e, a->threshold));
    Term *results[] = {
        yolo_corners(e, a, v),
        EMIT(e, "Mul", EMIT(e, "Sigmoid", emit_slice(e, v, 4, 5, width)), confidence)};
    for (int i = 0; i < 2; i++)
        export_plain_result(e, i,
                            emit_reshape(e, EMIT(e, "Where", unsure, emit_float(e, 0), results[i]),
                                         type_shape(&e->node->out[i]->type)));
}

static Term *hopeless(Exporter *e, Term *scores) {
    return EMIT(e, "Expand", emit_float(e, -INFINITY), EMIT(e, "Shape", scores));
}

/* Makes all but the best `limit` of the `count` scores along the last axis -inf. */
static Term *best_only(Exporter *e, Term *scores, Dim count, int64_t limit) {
    Term *best = EMIT(e, "TopK", scores, export_dim(e, dim_min(e->arena, count, dim_of(limit))));
    return with_int(EMIT(e, "ScatterElements", hopeless(e, scores), term_result(best, 1, 2), best),
                    "axis", -1);
}

/* ONNX takes corners in any order, and leaves out the pixel at the second. */
static Term *comparable_boxes(Exporter *e, QccBoxFormat format) {
    Term *boxes = export_plain_operand(e, 0);
    if (format != QCC_BOX_CORNERS && format != QCC_BOX_PIXEL_CORNERS)
        return boxes;
    Term *low = emit_slice(e, boxes, 2, 0, 2), *high = emit_slice(e, boxes, 2, 2, 4);
    if (format == QCC_BOX_PIXEL_CORNERS)
        high = EMIT(e, "Add", high, emit_float(e, 1));
    return emit_concat(e, low, EMIT(e, "Max", high, low), 2);
}

static Term *limit_each_image(Exporter *e, Term *rows, Term *scores, int64_t limit) {
    const Dim *d = e->node->in[1]->type.dim;
    Dim count = dim_mul(e->arena, d[1], d[2]);
    Term *kept = EMIT(e, "ScatterND", hopeless(e, scores), rows, EMIT(e, "GatherND", scores, rows));
    kept = best_only(e, emit_reshape(e, kept, DIMS(d[0], count)), count, limit);
    kept = EMIT(e, "GatherND", emit_reshape(e, kept, DIMS(d[0], d[2], d[1])), rows);
    Term *numbers = EMIT(e, "NonZero", EMIT(e, "Greater", kept, emit_float(e, -INFINITY)));
    return EMIT(e, "Gather", rows, EMIT(e, "Squeeze", numbers, emit_ints(e, INTS(0))));
}

/* i64[count, 3]: image, class and box. `scores` is [images, classes, boxes]. */
static Term *suppress(Exporter *e, Term *scores) {
    const NmsAttrs *a = e->node->attrs;
    const Dim *d = e->node->in[1]->type.dim;
    if (a->overlap_decay > 0 && a->overlap_decay < 1 && a->overlap_threshold > 0.5f)
        export_refuse(e, "an overlap threshold that decays");
    if (a->has_background) {
        Term *classes = emit_reshape(e, export_range(e, d[2]), DIMS(d[2], dim_of(1)));
        scores = EMIT(e, "Where", EMIT(e, "Equal", classes, emit_ints(e, INTS(a->background))),
                      emit_float(e, -INFINITY), scores);
    }
    if (a->candidates_per_class)
        scores = best_only(e, scores, d[1], a->candidates_per_class);
    Term *rows = EMIT(e, "NonMaxSuppression", comparable_boxes(e, a->format), scores,
                      export_dim(e, a->per_class ? dim_of(a->per_class) : d[1]),
                      emit_floats(e, (Floats){1, &a->overlap_threshold}),
                      emit_floats(e, (Floats){1, &a->score_threshold}));
    with_int(rows, "center_point_box", a->format == QCC_BOX_CENTRE);
    return a->per_image ? limit_each_image(e, rows, scores, a->per_image) : rows;
}

static Term *scores_by_class(Exporter *e) {
    return export_operand_as(e, 1, (Order){3, {0, 2, 1}});
}

static void nms(Exporter *e) {
    export_plain_result(e, 0, suppress(e, scores_by_class(e)));
}

static void multiclass_nms(Exporter *e) {
    const Dim *d = e->node->in[1]->type.dim;
    Term *scores = scores_by_class(e), *rows = suppress(e, scores);
    Term *image = emit_slice(e, rows, 1, 0, 1), *box = emit_slice(e, rows, 1, 2, 3);
    Term *found =
        EMIT(e, "Concat", emit_cast(e, emit_slice(e, rows, 1, 1, 2), ELEM_F32),
             EMIT(e, "Unsqueeze", EMIT(e, "GatherND", scores, rows), emit_ints(e, INTS(1))),
             EMIT(e, "GatherND", export_plain_operand(e, 0), emit_concat(e, image, box, 1)));
    export_plain_result(e, 0, with_int(found, "axis", 1));
    Term *number = EMIT(e, "Add", EMIT(e, "Mul", image, export_dim(e, d[1])), box);
    export_plain_result(e, 1, emit_cast(e, number, ELEM_I32));
    Term *belongs = emit_cast(e, EMIT(e, "Equal", image, export_range(e, d[0])), ELEM_I32);
    export_plain_result(
        e, 2, with_int(EMIT(e, "ReduceSum", belongs, emit_ints(e, INTS(0))), "keepdims", 0));
}

const ExportRow export_detection_rows[] = {
    {OP_YOLO_BOX, yolo_box},
    {OP_NMS, nms},
    {OP_MULTICLASS_NMS, multiclass_nms},
    {0},
};
