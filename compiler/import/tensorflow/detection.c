/* Non-maximum suppression of one class in one image. A row's argument is the operator's version. */
#include "ir/ops/detection.h"
#include "compiler/import/tensorflow/tensorflow.h"

#include <math.h>

static float number_operand(Importer *im, int index, const char *what) {
    return import_known_float(im, import_input(im, index), what);
}

static NmsAttrs read_settings(Importer *im) {
    int version = im->argument;
    NmsAttrs attrs = {
        .count = import_count_name(im),
        .format = QCC_BOX_ANY_CORNERS,
        .per_class = import_known_int(im, import_input(im, 2), "the number of boxes"),
        .overlap_threshold = number_operand(im, 3, "the overlap threshold"),
        .score_threshold = version >= 3 ? number_operand(im, 4, "the score threshold") : -INFINITY,
    };
    if (attrs.per_class < 1)
        import_refuse(im, "it must keep at least one box");
    if (version >= 5 && number_operand(im, 5, "soft_nms_sigma") != 0)
        import_refuse(im, "soft suppression is not supported");
    if (import_int(im, "pad_to_max_output_size", 0))
        import_refuse(im, "pad_to_max_output_size is not supported");
    return attrs;
}

static void import_nms(Importer *im) {
    Value *boxes = import_input(im, 0), *scores = import_input(im, 1);
    NmsAttrs attrs = read_settings(im);
    Value *rows = LOWER(im, OP_NMS, &attrs, lower_unsqueeze(im, boxes, INTS(0)),
                        lower_unsqueeze(im, scores, INTS(0, 2)));
    Value *kept = lower_squeeze(im, lower_take(im, rows, 1, dim_of(2), dim_of(1), 1), INTS(1));
    Value *count = lower_dim(im, ELEM_I32, kept->type.dim[0]);
    import_result(im, 0, lower_cast(im, kept, ELEM_I32));
    import_result(im, 1, im->argument >= 5 ? lower_gather(im, scores, kept, 0) : count);
    import_result(im, 2, count);
}

const ImportRow tf_detection_rows[] = {
    {"NonMaxSuppressionV2", import_nms, 2, "constant thresholds"},
    {"NonMaxSuppressionV3", import_nms, 3, "constant thresholds"},
    {"NonMaxSuppressionV4", import_nms, 4, "constant thresholds; no padding"},
    {"NonMaxSuppressionV5", import_nms, 5, "constant thresholds; no padding or soft suppression"},
    {0},
};
