/* Operators that look along axes. */
#include "compiler/import/tensorflow/tensorflow.h"
#include "ir/eval.h"

static void import_reduce(Importer *im) {
    Value *x = import_input(im, 0);
    Ints axes = import_known_ints(im, import_input(im, 1), "the axes");
    import_result(im, 0,
                  lower_reduce(im, (Opcode)im->argument, x, axes, import_int(im, "keep_dims", 0)));
}

/* Flattening and tensordot multiply extents this way, and the product must stay known. */
static void import_product(Importer *im) {
    Value *x = import_input(im, 0);
    Ints axes = import_known_ints(im, import_input(im, 1), "the axes");
    const Dim *extents = x->type.rank == 1 && x->type.elem != ELEM_F32 ? value_known_dims(x) : NULL;
    if (!extents || !import_axes(im, axes, 1).count) {
        import_reduce(im);
        return;
    }
    Dim product = dim_of(1);
    for (int i = 0; i < x->type.dim[0].value; i++)
        product = dim_mul(im->arena, product, extents[i]);
    import_result(im, 0,
                  import_int(im, "keep_dims", 0) ? lower_vector(im, x->type.elem, DIMS(product))
                                                 : lower_dim(im, x->type.elem, product));
}

static void import_arg(Importer *im) {
    Value *x = import_input(im, 0);
    int64_t axis = import_known_int(im, import_input(im, 1), "the axis");
    Value *index = lower_arg(im, (Opcode)im->argument, x, axis, false, false);
    import_result(im, 0, lower_cast(im, index, tf_elem(im, "output_type", ELEM_I64)));
}

static void import_top_k(Importer *im) {
    Value *x = import_input(im, 0), *k = import_optional(im, 1);
    TopKAttrs attrs = {import_axis(im, -1, x->type.rank),
                       k ? import_known_dim(im, k, "k") : dim_of(import_required_int(im, "k"))};
    Node *n = lower_node(im, OP_TOP_K, &attrs, 1, &x);
    import_result(im, 0, n->out[0]);
    import_result(im, 1, lower_cast(im, n->out[1], tf_elem(im, "index_type", ELEM_I32)));
}

static void import_cumsum(Importer *im) {
    Value *x = import_input(im, 0);
    int64_t axis = import_known_int(im, import_input(im, 1), "the axis");
    CumsumAttrs attrs = {import_axis(im, axis, x->type.rank), import_int(im, "exclusive", 0),
                         import_int(im, "reverse", 0)};
    import_result(im, 0, LOWER(im, OP_CUMSUM, &attrs, x));
}

static void import_softmax(Importer *im) {
    import_result(im, 0, lower_softmax(im, (Opcode)im->argument, import_input(im, 0), -1));
}

/* A graph built for training may give empty statistics. */
static Value *statistic(Importer *im, int index) {
    Value *v = import_input(im, index);
    return dim_is(type_elements(im->arena, &v->type), 0) ? NULL : v;
}

static void import_batch_norm(Importer *im) {
    Value *x = import_input(im, 0);
    Norm norm = {import_input(im, 1), import_input(im, 2), import_float(im, "epsilon", 1e-4f),
                 tf_channels_last(im)};
    bool training = import_int(im, "is_training", 1);
    Value *mean = statistic(im, 3), *variance = statistic(im, 4);
    if (!training && (!mean || !variance))
        import_fail(im, "it is not training, and has no stored statistics");
    import_result(im, 0, lower_batch_norm(im, x, norm, mean, variance, training));
}

static void import_global_batch_norm(Importer *im) {
    Value *x = import_input(im, 0), *mean = import_input(im, 1), *variance = import_input(im, 2);
    Norm norm = {import_int(im, "scale_after_normalization", 0) ? import_input(im, 4) : NULL,
                 import_input(im, 3), import_float(im, "variance_epsilon", 0), true};
    import_result(im, 0, lower_batch_norm(im, x, norm, mean, variance, false));
}

static void import_lrn(Importer *im) {
    int64_t radius = import_int(im, "depth_radius", 5);
    LrnAttrs attrs = {radius, radius, import_float(im, "alpha", 1), import_float(im, "beta", 0.5f),
                      import_float(im, "bias", 1)};
    import_result(im, 0, lower_lrn(im, import_input(im, 0), attrs, true));
}

static const char first_result[] = "first result only";

const ImportRow tf_reduce_rows[] = {
    {"Sum", import_reduce, OP_REDUCE_SUM},
    {"Mean", import_reduce, OP_REDUCE_MEAN},
    {"Max", import_reduce, OP_REDUCE_MAX},
    {"Min", import_reduce, OP_REDUCE_MIN},
    {"Prod", import_product, OP_REDUCE_PROD},
    {"Any", import_reduce, OP_REDUCE_MAX},
    {"All", import_reduce, OP_REDUCE_MIN},
    {"ArgMax", import_arg, OP_ARG_MAX},
    {"ArgMin", import_arg, OP_ARG_MIN},
    {"TopK", import_top_k},
    {"TopKV2", import_top_k},
    {"Cumsum", import_cumsum},
    {"Softmax", import_softmax, OP_SOFTMAX},
    {"LogSoftmax", import_softmax, OP_LOG_SOFTMAX},
    {"FusedBatchNorm", import_batch_norm, .limits = first_result},
    {"FusedBatchNormV2", import_batch_norm, .limits = first_result},
    {"FusedBatchNormV3", import_batch_norm, .limits = first_result},
    {"BatchNormWithGlobalNormalization", import_global_batch_norm},
    {"LRN", import_lrn},
    {0},
};
