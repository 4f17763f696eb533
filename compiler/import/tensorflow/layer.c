/* Convolutions, pools and matrix products. The argument of a convolution's row is its rank. */
#include "compiler/import/tensorflow/tensorflow.h"

enum { VALID, SAME, EXPLICIT };

/* TensorFlow's lists also have entries for the batch and the channels, which must be `neutral`.
 * `width` is the number of entries for each axis. */
static Ints spatial_part(Importer *im, Ints all, const char *name, int rank, int width) {
    int first = (tf_channels_last(im) ? 1 : 2) * width, count = (rank - 2) * width;
    int64_t neutral = width == 1;
    if (!all.count)
        return all;
    if (all.count != rank * width || rank < 3)
        import_fail(im, "%s does not fit an input of rank %d", name, rank);
    for (int i = 0; i < all.count; i++)
        if ((i < first || i >= first + count) && all.items[i] != neutral)
            import_refuse(im, "%s along the batch or the channels is not supported", name);
    return (Ints){count, all.items + first};
}

static Ints spatial_attr(Importer *im, const char *name, int rank) {
    return spatial_part(im, import_ints(im, name), name, rank, 1);
}

static Sliding read_sliding(Importer *im, int rank) {
    static const char *const paddings[] = {"VALID", "SAME", "EXPLICIT", NULL};
    int padding = import_choice(im, "padding", paddings, VALID);
    Sliding s = {tf_channels_last(im), spatial_attr(im, "strides", rank),
                 spatial_attr(im, "dilations", rank),
                 padding == SAME ? PADDING_SAME : PADDING_EXPLICIT};
    if (padding == EXPLICIT)
        lower_padding_pairs(
            im, &s, spatial_part(im, import_ints(im, "explicit_paddings"), "padding", rank, 2));
    return s;
}

static Value *ranked_input(Importer *im, int index, int rank) {
    Value *v = import_input(im, index);
    if (v->type.rank != rank)
        import_fail(im, "operand %d must have rank %d, but is %s", index, rank,
                    type_text(im->arena, &v->type));
    return v;
}

/* From [spatial..., a, b] to [b, a, spatial...]. */
static Value *channels_first(Importer *im, Value *filter) {
    if (!type_is_static(&filter->type))
        import_refuse(im, "its filter must have a fixed shape");
    return lower_transpose(im, filter,
                           filter->type.rank == 4 ? INTS(3, 2, 0, 1) : INTS(4, 3, 0, 1, 2));
}

/* What SpaceToBatchND pads and BatchToSpaceND crops again cancels, often to a constant. */
static Value *dilate(Importer *im, Value *x, Sliding *s) {
    Dims pads[2], crops[2];
    s->dilations = import_known_ints(im, import_input(im, TF_DILATED_BLOCK), "the block");
    tf_amounts(im, import_input(im, TF_DILATED_PADDINGS), 2, &pads[0], &pads[1]);
    tf_amounts(im, import_input(im, TF_DILATED_CROPS), 2, &crops[0], &crops[1]);
    int64_t *own = NEW_ARRAY(im->arena, int64_t, 4);
    Dim rest[2][4] = {0};
    bool has_rest = false;
    for (int i = 0; i < 4; i++) {
        Dim net = dim_sub(im->arena, pads[i / 2].items[i % 2], crops[i / 2].items[i % 2]);
        bool plain = dim_is_constant(net) && net.value >= 0;
        own[i] = plain ? net.value : 0;
        rest[i / 2][1 + i % 2] = plain ? dim_of(0) : net;
        has_rest = has_rest || !plain;
    }
    s->before = (Ints){2, own};
    s->after = (Ints){2, own + 2};
    return has_rest ? lower_pad(im, x, (Dims){4, rest[0]}, (Dims){4, rest[1]}, PAD_CONSTANT, NULL)
                    : x;
}

static void convolve(Importer *im, Value *x, Value *filter, int64_t groups) {
    Sliding s = read_sliding(im, x->type.rank);
    if (x->type.rank == 4 && import_optional(im, TF_DILATED_BLOCK))
        x = dilate(im, x, &s);
    import_result(im, 0, lower_conv(im, x, channels_first(im, filter), NULL, groups, &s));
}

/* No attribute says so: a filter with fewer channels than the image makes groups. */
static int64_t group_count(Importer *im, const Dim *image, int rank, Dim filter_channels) {
    Dim groups = dim_div(im->arena, image[tf_channels_last(im) ? rank - 1 : 1], filter_channels);
    return dim_is_constant(groups) && groups.value > 1 ? groups.value : 1;
}

static void import_conv(Importer *im) {
    int rank = im->argument;
    Value *x = ranked_input(im, 0, rank), *filter = ranked_input(im, 1, rank);
    convolve(im, x, filter, group_count(im, x->type.dim, rank, filter->type.dim[rank - 2]));
}

static void import_depthwise(Importer *im) {
    Value *x = ranked_input(im, 0, 4), *filter = ranked_input(im, 1, 4);
    const Dim *d = filter->type.dim;
    Value *grouped =
        lower_reshape(im, filter, DIMS(d[0], d[1], dim_of(1), dim_mul(im->arena, d[2], d[3])));
    convolve(im, x, lower_folded(im, grouped), d[2].value);
}

/* The operands are the result's shape, the filter of the forward convolution, and the input. */
static void import_conv_transpose(Importer *im) {
    Arena *arena = im->arena;
    int rank = im->argument, count = rank - 2;
    Value *x = ranked_input(im, 2, rank), *weight = channels_first(im, ranked_input(im, 1, rank));
    Dims shape = import_known_dims(im, import_input(im, 0), "the result's shape");
    Sliding s = read_sliding(im, rank);
    if (shape.count != rank)
        import_fail(im, "the result's shape must have %d extents", rank);
    int first = s.channels_last ? 1 : 2;
    /* Explicit padding is made as part of the result, and then cut off. */
    Ints before = s.before;
    Dim padded[MAX_RANK];
    for (int i = 0; i < count; i++) {
        Dim padding = before.count
                          ? dim_add(arena, dim_of(before.items[i]), dim_of(s.after.items[i]))
                          : dim_of(0);
        padded[i] = dim_add(arena, shape.items[first + i], padding);
    }
    s.before = s.after = (Ints){0};
    s.output_size = (Dims){count, padded};
    int64_t groups = group_count(im, shape.items, rank, weight->type.dim[1]);
    Value *y = lower_conv_transpose(im, x, weight, NULL, groups, &s);
    for (int i = 0; i < before.count; i++)
        y = lower_take(im, y, first + i, dim_of(before.items[i]), shape.items[first + i], 1);
    import_result(im, 0, y);
}

/* MaxPoolV2 has the kernel and the strides as operands. */
static void import_pool(Importer *im) {
    Value *x = import_input(im, 0), *kernel = import_optional(im, 1);
    int rank = x->type.rank;
    Sliding s = read_sliding(im, rank);
    s.kernel =
        spatial_part(im, kernel ? import_known_ints(im, kernel, "ksize") : import_ints(im, "ksize"),
                     "ksize", rank, 1);
    if (kernel)
        s.strides = spatial_part(im, import_known_ints(im, import_input(im, 2), "strides"),
                                 "strides", rank, 1);
    import_result(im, 0, lower_pool(im, (Opcode)im->argument, x, &s));
}

/* BatchMatMulV3 may sum in a wider type than its operands have. */
static Value *factor(Importer *im, int index) {
    Value *v = import_input(im, index);
    return lower_cast(im, v, tf_elem(im, "Tout", v->type.elem));
}

static void multiply(Importer *im, const char *transpose_a, const char *transpose_b) {
    Value *a = factor(im, 0), *b = factor(im, 1);
    import_result(
        im, 0,
        lower_matmul(im, a, b, import_int(im, transpose_a, 0), import_int(im, transpose_b, 0)));
}

static void import_matmul(Importer *im) {
    ranked_input(im, 0, 2);
    ranked_input(im, 1, 2);
    multiply(im, "transpose_a", "transpose_b");
}

static void import_batch_matmul(Importer *im) {
    multiply(im, "adj_x", "adj_y");
}

static const char spatial_pool[] = "not across channels";

const ImportRow tf_layer_rows[] = {
    {"Conv2D", import_conv, 4},
    {"Conv3D", import_conv, 5},
    {"DepthwiseConv2dNative", import_depthwise},
    {"Conv2DBackpropInput", import_conv_transpose, 4},
    {"Conv3DBackpropInputV2", import_conv_transpose, 5},
    {"MaxPool", import_pool, OP_MAX_POOL, spatial_pool},
    {"MaxPoolV2", import_pool, OP_MAX_POOL, spatial_pool},
    {"MaxPool3D", import_pool, OP_MAX_POOL, spatial_pool},
    {"AvgPool", import_pool, OP_AVG_POOL, spatial_pool},
    {"AvgPool3D", import_pool, OP_AVG_POOL, spatial_pool},
    {"MatMul", import_matmul},
    {"BatchMatMul", import_batch_matmul},
    {"BatchMatMulV2", import_batch_matmul},
    {"BatchMatMulV3", import_batch_matmul},
    {"Einsum", row_einsum},
    {0},
};
