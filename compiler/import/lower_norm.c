/* Normalisations. */
#include "compiler/import/lower.h"

#include <inttypes.h>

/* A vector for the channels (the last axis of x), or `fill` for each of them. */
static Value *per_channel(Importer *im, const Value *x, Value *given, float fill) {
    if (given)
        return lower_folded(im, lower_as_vector(im, given));
    Value *v = lower_filled(im, ELEM_F32, fill, DIMS(x->type.dim[x->type.rank - 1]));
    return lower_folded(im, v);
}

Value *lower_batch_norm(Importer *im, Value *x, Norm norm, Value *mean, Value *variance,
                        bool batch_statistics) {
    if (x->type.rank < 2)
        import_fail(im, "it needs an operand of rank 2 or more");
    bool stored = mean && variance;
    x = lower_channels_last(im, x, norm.channels_last);
    Value *y =
        LOWER(im, OP_BATCH_NORM, (&(BatchNormAttrs){norm.epsilon, batch_statistics || !stored}), x,
              per_channel(im, x, norm.scale, 1), per_channel(im, x, norm.bias, 0),
              stored ? per_channel(im, x, mean, 0) : NULL,
              stored ? per_channel(im, x, variance, 1) : NULL);
    return lower_channels_back(im, y, norm.channels_last);
}

/* Whether v has one element for each of those that are normalised together. */
static bool covers(Importer *im, const Value *v, const Value *x, int axis) {
    int rank = x->type.rank, leading = v->type.rank - (rank - axis);
    return dim_equal(type_elements(im->arena, &v->type),
                     type_product(im->arena, &x->type, axis, rank)) &&
           dim_is(type_product(im->arena, &v->type, 0, leading), 1);
}

static Value *scaled_and_shifted(Importer *im, Value *x, Value *scale, Value *bias) {
    x = scale ? lower_binary(im, OP_MUL, x, scale) : x;
    return bias ? lower_binary(im, OP_ADD, x, bias) : x;
}

Value *lower_layer_norm(Importer *im, Value *x, Norm norm, int64_t axis) {
    int first = import_axis(im, axis, x->type.rank);
    bool flat = (!norm.scale || covers(im, norm.scale, x, first)) &&
                (!norm.bias || covers(im, norm.bias, x, first));
    Value *rows = lower_flatten(im, x, first, x->type.rank);
    Value *y = LOWER(im, OP_LAYER_NORM, &(LayerNormAttrs){norm.epsilon}, rows,
                     flat && norm.scale ? per_channel(im, rows, norm.scale, 1) : NULL,
                     flat && norm.bias ? per_channel(im, rows, norm.bias, 0) : NULL);
    y = lower_reshape(im, y, type_shape(&x->type));
    return flat ? y : scaled_and_shifted(im, y, norm.scale, norm.bias);
}

static Value *on_channels(Importer *im, Value *v, int rank) {
    return v ? lower_align(im, lower_as_vector(im, v), 1, rank) : NULL;
}

/* With 0 groups, each channel is one. */
static Value *normalise_groups(Importer *im, Value *x, Norm norm, int64_t groups) {
    int rank = x->type.rank;
    if (rank < 2)
        import_fail(im, "it needs an operand of rank 2 or more");
    x = lower_channels_back(im, x, !norm.channels_last);
    const Dim *d = x->type.dim, count = groups ? dim_of(groups) : d[1];
    Dim size = dim_mul(im->arena, dim_div(im->arena, d[1], count),
                       type_product(im->arena, &x->type, 2, rank));
    Value *y = lower_reshape(im, x, DIMS(d[0], count, size));
    y = lower_reshape(im, lower_layer_norm(im, y, (Norm){.epsilon = norm.epsilon}, 2),
                      type_shape(&x->type));
    y = scaled_and_shifted(im, y, on_channels(im, norm.scale, rank),
                           on_channels(im, norm.bias, rank));
    return lower_channels_last(im, y, !norm.channels_last);
}

Value *lower_group_norm(Importer *im, Value *x, Norm norm, int64_t groups) {
    if (groups < 1)
        import_fail(im, "it cannot have %" PRId64 " groups", groups);
    return normalise_groups(im, x, norm, groups);
}

Value *lower_instance_norm(Importer *im, Value *x, Norm norm) {
    return normalise_groups(im, x, norm, 0);
}

Value *lower_lrn(Importer *im, Value *x, LrnAttrs attrs, bool channels_last) {
    Value *y = LOWER(im, OP_LRN, &attrs, lower_channels_last(im, x, channels_last));
    return lower_channels_back(im, y, channels_last);
}
