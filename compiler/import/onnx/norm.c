/* ONNX's normalisations. */
#include "compiler/import/onnx/onnx.h"

#include <inttypes.h>

static Norm norm_of(Importer *im, Value *bias) {
    /* The statistics are f32 whatever precision this asks for. */
    import_attr(im, "stash_type");
    return (Norm){import_input(im, 1), bias, import_float(im, "epsilon", 1e-5f)};
}

static Value *mean_of(Importer *im, Value *x, Ints axes) {
    return lower_reduce(im, OP_REDUCE_MEAN, x, axes, true);
}

static Value *centred(Importer *im, Value *x, Ints axes) {
    return lower_binary(im, OP_SUB, x, mean_of(im, x, axes));
}

static Value *mean_square(Importer *im, Value *x, Ints axes) {
    return mean_of(im, lower_binary(im, OP_MUL, x, x), axes);
}

static Value *root_mean_square(Importer *im, Value *x, Ints axes, float epsilon) {
    return lower_unary(im, OP_SQRT,
                       lower_with_number(im, OP_ADD, mean_square(im, x, axes), epsilon));
}

static Value *running(Importer *im, Value *stored, Value *seen, float momentum) {
    seen = lower_with_number(im, OP_MUL, lower_as_vector(im, seen), 1 - momentum);
    return lower_binary(im, OP_ADD, lower_with_number(im, OP_MUL, stored, momentum), seen);
}

/* Before the attribute existed, having more than one output meant training. */
static bool is_training(Importer *im) {
    if (im->version >= 14)
        return import_int(im, "training_mode", 0);
    for (int i = 1; i < im->node->outputs.count; i++)
        if (*im->node->outputs.items[i].name)
            return true;
    return false;
}

static void batch_norm(Importer *im) {
    if (!import_int(im, "spatial", 1))
        import_refuse(im, "spatial=0 is not supported");
    float momentum = import_float(im, "momentum", 0.9f);
    Value *x = import_input(im, 0), *mean = import_input(im, 3), *variance = import_input(im, 4);
    Value *batch = x->type.rank == 1 ? lower_unsqueeze(im, x, INTS(1)) : x;
    Value *y = lower_batch_norm(im, batch, norm_of(im, import_input(im, 2)), mean, variance,
                                is_training(im));
    import_result(im, 0, lower_reshape(im, y, type_shape(&x->type)));
    if (!is_training(im) || (!import_wants(im, 1) && !import_wants(im, 2)))
        return;
    x = lower_channels_last(im, batch, false);
    Ints axes = lower_axis_range(im, 0, x->type.rank - 1);
    import_result(im, 1, running(im, mean, mean_of(im, x, axes), momentum));
    import_result(im, 2,
                  running(im, variance, mean_square(im, centred(im, x, axes), axes), momentum));
}

static Ints trailing_axes(Importer *im, const Value *x) {
    return lower_axis_range(im, import_axis(im, import_int(im, "axis", -1), x->type.rank),
                            x->type.rank);
}

static void layer_norm(Importer *im) {
    Value *x = import_input(im, 0);
    Norm norm = norm_of(im, import_optional(im, 2));
    Ints axes = trailing_axes(im, x);
    import_result(im, 0, lower_layer_norm(im, x, norm, axes.items[0]));
    if (import_wants(im, 1))
        import_result(im, 1, mean_of(im, x, axes));
    if (import_wants(im, 2)) {
        Value *deviation = root_mean_square(im, centred(im, x, axes), axes, norm.epsilon);
        import_result(im, 2, lower_formula(im, FORMULA_RECIPROCAL, deviation));
    }
}

static void rms_norm(Importer *im) {
    Value *x = import_input(im, 0);
    Norm norm = norm_of(im, NULL);
    Value *y =
        lower_binary(im, OP_DIV, x, root_mean_square(im, x, trailing_axes(im, x), norm.epsilon));
    import_result(im, 0, lower_binary(im, OP_MUL, y, norm.scale));
}

static void instance_norm(Importer *im) {
    import_result(im, 0,
                  lower_instance_norm(im, import_input(im, 0), norm_of(im, import_input(im, 2))));
}

static Value *for_each_channel(Importer *im, Value *per_group, Dim channels) {
    Dim size = dim_div(im->arena, channels, type_elements(im->arena, &per_group->type));
    return lower_expand(im, lower_unsqueeze(im, per_group, INTS(-1)), DIMS(size));
}

static void group_norm(Importer *im) {
    Value *x = import_input(im, 0);
    Norm norm = norm_of(im, import_input(im, 2));
    if (im->version < 21) {
        Dim channels = x->type.dim[import_axis(im, 1, x->type.rank)];
        norm.scale = for_each_channel(im, norm.scale, channels);
        norm.bias = for_each_channel(im, norm.bias, channels);
    }
    import_result(im, 0, lower_group_norm(im, x, norm, import_required_int(im, "num_groups")));
}

static void mean_variance_norm(Importer *im) {
    Ints axes = import_attr(im, "axes") ? import_ints(im, "axes") : INTS(0, 2, 3);
    Value *x = import_input(im, 0);
    axes = axes.count ? axes : lower_axis_range(im, 0, x->type.rank);
    x = centred(im, x, axes);
    Value *deviation = root_mean_square(im, x, axes, 0);
    deviation = lower_with_number(im, OP_ADD, deviation, import_float(im, "epsilon", 1e-9f));
    import_result(im, 0, lower_binary(im, OP_DIV, x, deviation));
}

static void lp_norm(Importer *im) {
    Value *x = import_input(im, 0);
    int64_t p = import_int(im, "p", 2);
    if (p != 1 && p != 2)
        import_fail(im, "p must be 1 or 2, not %" PRId64, p);
    Value *terms = p == 1 ? lower_unary(im, OP_ABS, x) : lower_binary(im, OP_MUL, x, x);
    Value *length = lower_reduce(im, OP_REDUCE_SUM, terms, INTS(import_int(im, "axis", -1)), true);
    length = p == 1 ? length : lower_unary(im, OP_SQRT, length);
    /* A vector of zeros stays as it is. */
    length = lower_select(im, lower_with_number(im, OP_EQUAL, length, 0),
                          lower_scalar(im, ELEM_F32, 1), length);
    import_result(im, 0, lower_binary(im, OP_DIV, x, length));
}

static void lrn(Importer *im) {
    int64_t size = import_required_int(im, "size");
    if (size < 1)
        import_fail(im, "its size must be positive");
    LrnAttrs attrs = {(size - 1) / 2, size / 2, import_float(im, "alpha", 1e-4f) / (float)size,
                      import_float(im, "beta", 0.75f), import_float(im, "bias", 1)};
    import_result(im, 0, lower_lrn(im, import_input(im, 0), attrs, false));
}

const ImportRow onnx_norm_rows[] = {
    {"BatchNormalization", batch_norm, .limits = "not `spatial=0`"},
    {"GroupNormalization", group_norm},
    {"InstanceNormalization", instance_norm},
    {"LRN", lrn},
    {"LayerNormalization", layer_norm},
    {"LpNormalization", lp_norm},
    {"MeanVarianceNormalization", mean_variance_norm},
    {"RMSNormalization", rms_norm},
    {0},
};
