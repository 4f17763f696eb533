/* ONNX's NonMaxSuppression. */
#include "ir/ops/detection.h"
#include "compiler/import/onnx/onnx.h"

#include <math.h>

static float threshold(Importer *im, int index, const char *what, float fallback) {
    Value *v = import_optional(im, index);
    return v ? import_known_float(im, v, what) : fallback;
}

static void non_max_suppression(Importer *im) {
    Value *boxes = import_input(im, 0), *scores = import_input(im, 1),
          *limit = import_optional(im, 2);
    Dim most = limit ? import_known_dim(im, limit, "the most boxes of a class") : dim_of(0);
    /* Exporters pass the number of boxes to mean no limit. */
    bool unlimited =
        boxes->type.rank == 3 && dim_low(dim_sub(im->arena, most, boxes->type.dim[1])) >= 0;
    if (!unlimited && !dim_is_constant(most))
        import_refuse(
            im, "the most boxes of a class cannot follow a free extent; pin it with --input-shape");
    NmsAttrs attrs = {
        .count = import_count_name(im),
        .format = import_int(im, "center_point_box", 0) ? QCC_BOX_CENTRE : QCC_BOX_ANY_CORNERS,
        .overlap_threshold = threshold(im, 3, "the overlap threshold", 0),
        .score_threshold = threshold(im, 4, "the score threshold", -INFINITY),
        .per_class = unlimited ? 0 : most.value,
    };
    if (!unlimited && most.value <= 0)
        import_result(im, 0,
                      lower_const(im, tensor_create(im->arena, ELEM_I64, 2, (int64_t[]){0, 3})));
    else
        import_result(im, 0,
                      LOWER(im, OP_NMS, &attrs, boxes, lower_transpose(im, scores, INTS(0, 2, 1))));
}

const ImportRow onnx_detection_rows[] = {
    {"NonMaxSuppression", non_max_suppression, .limits = "constant limit and thresholds"},
    {0},
};
