/* ONNX's operators that look along axes. */
#include "compiler/import/onnx/onnx.h"

#include <string.h>

static Ints reduced_axes(Importer *im) {
    Ints axes = onnx_ints(im, "axes", 1, strcmp(im->node->op, "ReduceSum") == 0 ? 13 : 18);
    bool none = import_int(im, "noop_with_empty_axes", 0);
    return axes.count || none ? axes : lower_axis_range(im, 0, import_input(im, 0)->type.rank);
}

static Value *reduced(Importer *im, Opcode op, Value *x) {
    return lower_reduce(im, op, x, reduced_axes(im), import_int(im, "keepdims", 1));
}

static void reduce(Importer *im) {
    import_result(im, 0, reduced(im, im->argument, import_input(im, 0)));
}

static void reduce_l1(Importer *im) {
    import_result(im, 0, reduced(im, OP_REDUCE_SUM, lower_unary(im, OP_ABS, import_input(im, 0))));
}

static Value *sum_of_squares(Importer *im, Value *x) {
    return reduced(im, OP_REDUCE_SUM, lower_binary(im, OP_MUL, x, x));
}

static void reduce_sum_square(Importer *im) {
    import_result(im, 0, sum_of_squares(im, import_input(im, 0)));
}

static Value *real_operand(Importer *im) {
    return lower_cast(im, import_input(im, 0), ELEM_F32);
}

static void result_in_operand_type(Importer *im, Value *y) {
    import_result(im, 0, lower_cast(im, y, import_input(im, 0)->type.elem));
}

static void reduce_l2(Importer *im) {
    result_in_operand_type(im, lower_unary(im, OP_SQRT, sum_of_squares(im, real_operand(im))));
}

static void reduce_log_sum(Importer *im) {
    result_in_operand_type(im,
                           lower_unary(im, OP_LOG, reduced(im, OP_REDUCE_SUM, real_operand(im))));
}

static void reduce_log_sum_exp(Importer *im) {
    result_in_operand_type(im, lower_log_sum_exp(im, real_operand(im), reduced_axes(im),
                                                 import_int(im, "keepdims", 1)));
}

static void arg(Importer *im) {
    import_result(im, 0,
                  lower_arg(im, im->argument, import_input(im, 0), import_int(im, "axis", 0),
                            import_int(im, "keepdims", 1), import_int(im, "select_last_index", 0)));
}

static void top_k(Importer *im) {
    Value *x = import_input(im, 0);
    /* Sorted results serve where any order would. */
    import_attr(im, "sorted");
    TopKAttrs attrs = {import_axis(im, import_int(im, "axis", -1), x->type.rank),
                       im->version < 10 ? dim_of(import_required_int(im, "k"))
                                        : import_known_dim(im, import_input(im, 1), "k"),
                       !import_int(im, "largest", 1)};
    Node *n = lower_node(im, OP_TOP_K, &attrs, 1, &x);
    import_result(im, 0, n->out[0]);
    import_result(im, 1, n->out[1]);
}

static void cumsum(Importer *im) {
    Value *x = import_input(im, 0);
    CumsumAttrs attrs = {
        import_axis(im, import_known_int(im, import_input(im, 1), "the axis"), x->type.rank),
        import_int(im, "exclusive", 0), import_int(im, "reverse", 0)};
    import_result(im, 0, LOWER(im, OP_CUMSUM, &attrs, x));
}

static Value *hardmax_of(Importer *im, Value *x, int axis) {
    Value *winners = lower_arg(im, OP_ARG_MAX, x, axis, false, false);
    return lower_one_hot(im, winners, x->type.dim[axis], axis, lower_scalar(im, ELEM_F32, 0),
                         lower_scalar(im, ELEM_F32, 1));
}

/* Before opset 13 these work on all the axes from theirs on. */
static void softmax(Importer *im) {
    Value *x = import_input(im, 0);
    int rank = x->type.rank,
        axis = import_axis(im, import_int(im, "axis", im->version < 13 ? 1 : -1), rank);
    Value *y = im->version < 13 ? lower_flatten(im, x, axis, rank) : x;
    y = im->argument == OP_ARG_MAX ? hardmax_of(im, y, axis)
                                   : lower_softmax(im, im->argument, y, axis);
    import_result(im, 0, lower_reshape(im, y, type_shape(&x->type)));
}

static const char constant_axes[] = "constant axes";

const ImportRow onnx_reduce_rows[] = {
    {"ArgMax", arg, OP_ARG_MAX},
    {"ArgMin", arg, OP_ARG_MIN},
    {"CumSum", cumsum, .limits = "constant axis"},
    {"Hardmax", softmax, OP_ARG_MAX},
    {"LogSoftmax", softmax, OP_LOG_SOFTMAX},
    {"ReduceL1", reduce_l1, .limits = constant_axes},
    {"ReduceL2", reduce_l2, .limits = constant_axes},
    {"ReduceLogSum", reduce_log_sum, .limits = constant_axes},
    {"ReduceLogSumExp", reduce_log_sum_exp, .limits = constant_axes},
    {"ReduceMax", reduce, OP_REDUCE_MAX, constant_axes},
    {"ReduceMean", reduce, OP_REDUCE_MEAN, constant_axes},
    {"ReduceMin", reduce, OP_REDUCE_MIN, constant_axes},
    {"ReduceProd", reduce, OP_REDUCE_PROD, constant_axes},
    {"ReduceSum", reduce, OP_REDUCE_SUM, constant_axes},
    {"ReduceSumSquare", reduce_sum_square, .limits = constant_axes},
    {"Softmax", softmax, OP_SOFTMAX},
    {"TopK", top_k, .limits = "known `k`"},
    {0},
};
