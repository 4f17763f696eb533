/* Paddle's normalisations. */
#include "compiler/import/paddle/paddle.h"

#include <math.h>

static Norm norm_of(Importer *im) {
    return (Norm){import_optional_slot(im, "Scale"), import_optional_slot(im, "Bias"),
                  import_float(im, "epsilon", 1e-5f), paddle_channels_last(im)};
}

static void batch_norm(Importer *im) {
    bool is_test = import_int(im, "is_test", 0);
    bool trainable = import_int(im, "trainable_statistics", 0);
    bool stored = import_int(im, "use_global_stats", 0) || (is_test && !trainable);
    paddle_result(im, lower_batch_norm(im, paddle_x(im), norm_of(im), import_slot(im, "Mean"),
                                       import_slot(im, "Variance"), !stored));
}

static void layer_norm(Importer *im) {
    paddle_result(
        im, lower_layer_norm(im, paddle_x(im), norm_of(im), import_int(im, "begin_norm_axis", 1)));
}

static void group_norm(Importer *im) {
    paddle_result(im, lower_group_norm(im, paddle_x(im), norm_of(im), import_int(im, "groups", 1)));
}

static void instance_norm(Importer *im) {
    paddle_result(im, lower_instance_norm(im, paddle_x(im), norm_of(im)));
}

static void affine_channel(Importer *im) {
    Value *y = paddle_x(im);
    int axis = paddle_channels_last(im) ? -1 : 1, rank = y->type.rank;
    y = lower_binary(im, OP_MUL, y, lower_align(im, import_slot(im, "Scale"), axis, rank));
    paddle_result(
        im, lower_binary(im, OP_ADD, y, lower_align(im, import_slot(im, "Bias"), axis, rank)));
}

static void lrn(Importer *im) {
    int64_t size = import_int(im, "n", 5);
    if (size < 1)
        import_fail(im, "its window is empty");
    LrnAttrs attrs = {(size - 1) / 2, size / 2, import_float(im, "alpha", 1e-4f),
                      import_float(im, "beta", 0.75f), import_float(im, "k", 2)};
    paddle_result(im, lower_lrn(im, paddle_x(im), attrs, paddle_channels_last(im)));
}

static void softmax(Importer *im) {
    import_attr(im, "data_format");
    paddle_result(im, lower_softmax(im, im->argument, paddle_x(im), import_int(im, "axis", -1)));
}

static Value *sum_of_squares(Importer *im, Value *x, Ints axes, bool keep_axes) {
    return lower_reduce(im, OP_REDUCE_SUM, lower_binary(im, OP_MUL, x, x), axes, keep_axes);
}

static void unit_length(Importer *im) {
    Value *x = paddle_x(im), *sum = sum_of_squares(im, x, INTS(import_int(im, "axis", 1)), true);
    sum = lower_with_number(im, OP_ADD, sum, import_float(im, "epsilon", 1e-10f));
    paddle_result(im, lower_binary(im, OP_DIV, x, lower_unary(im, OP_SQRT, sum)));
}

static Value *length(Importer *im, Value *x, float order, Ints axes, bool keep) {
    if (order == 2)
        return lower_unary(im, OP_SQRT, sum_of_squares(im, x, axes, keep));
    x = lower_unary(im, OP_ABS, x);
    if (isinf(order))
        return lower_reduce(im, order > 0 ? OP_REDUCE_MAX : OP_REDUCE_MIN, x, axes, keep);
    if (order == 0 || order == 1)
        return lower_reduce(im, OP_REDUCE_SUM, order == 0 ? lower_unary(im, OP_SIGN, x) : x, axes,
                            keep);
    x = lower_reduce(im, OP_REDUCE_SUM, lower_with_number(im, OP_POW, x, order), axes, keep);
    return lower_with_number(im, OP_POW, x, 1.0 / order);
}

static void p_norm(Importer *im) {
    Value *x = paddle_x(im);
    int64_t axis = import_int(im, "axis", -1);
    import_attr(im, "epsilon"); /* of the gradient */
    Ints axes = import_int(im, "asvector", 0) ? lower_axis_range(im, 0, x->type.rank) : INTS(axis);
    paddle_result(im,
                  length(im, x, import_float(im, "porder", 2), axes, import_int(im, "keepdim", 0)));
}

const ImportRow paddle_norm_rows[] = {
    {"affine_channel", affine_channel},
    {"batch_norm", batch_norm},
    {"group_norm", group_norm},
    {"instance_norm", instance_norm},
    {"layer_norm", layer_norm},
    {"log_softmax", softmax, OP_LOG_SOFTMAX},
    {"lrn", lrn},
    {"norm", unit_length},
    {"p_norm", p_norm},
    {"softmax", softmax, OP_SOFTMAX},
    {"sync_batch_norm", batch_norm},
    {0},
};
