/* Paddle's operators that look along axes. */
#include "compiler/import/paddle/paddle.h"

/* No axes means all of them. */
static Ints reduced_axes(Importer *im, const Value *x, const char *name) {
    Ints axes = paddle_ints(im, name);
    bool all = import_int(im, "reduce_all", 0) || !axes.count || !x->type.rank;
    return all ? lower_axis_range(im, 0, x->type.rank) : axes;
}

static Value *reduced(Importer *im, Value *x) {
    return lower_reduce(im, im->argument, x, reduced_axes(im, x, "dim"),
                        import_int(im, "keep_dim", 0));
}

static void reduce(Importer *im) {
    Value *x = paddle_x(im);
    Elem elem = x->type.elem;
    if (im->argument == OP_REDUCE_SUM && (elem == ELEM_BOOL || elem == ELEM_I32))
        elem = ELEM_I64;
    paddle_result(im, reduced(im, lower_cast(im, x, paddle_elem(im, "out_dtype", elem))));
}

static void reduce_logical(Importer *im) {
    import_attr(im, "out_dtype");
    paddle_result(im, reduced(im, lower_cast(im, paddle_x(im), ELEM_BOOL)));
}

static void log_sum_exp(Importer *im) {
    Value *x = paddle_x(im);
    paddle_result(
        im, lower_log_sum_exp(im, x, reduced_axes(im, x, "axis"), import_int(im, "keepdim", 0)));
}

static void arg(Importer *im) {
    Value *x = paddle_x(im);
    int64_t axis = paddle_int(im, "axis", 0);
    bool keep = import_int(im, "keepdims", 0), flat = import_int(im, "flatten", 0);
    Value *y = lower_arg(im, im->argument, flat ? lower_as_vector(im, x) : x, flat ? 0 : axis,
                         keep && !flat, false);
    while (keep && y->type.rank < x->type.rank)
        y = lower_unsqueeze(im, y, INTS(0));
    paddle_result(im, lower_cast(im, y, paddle_elem(im, "dtype", ELEM_I64)));
}

static void ranked(Importer *im, Value *x, TopKAttrs attrs) {
    Node *n = lower_node(im, OP_TOP_K, &attrs, 1, &x);
    paddle_result(im, n->out[0]);
    import_slot_result(im, "Indices", n->out[1]);
}

static void top_k(Importer *im) {
    Value *x = paddle_x(im);
    Dims k = paddle_dims(im, "K k");
    import_attr(im, "sorted"); /* any order will do without it */
    if (k.count != 1)
        import_fail(im, "it needs one k");
    ranked(im, x,
           (TopKAttrs){import_axis(im, import_int(im, "axis", -1), x->type.rank), k.items[0],
                       !import_int(im, "largest", 1)});
}

static void sort(Importer *im) {
    Value *x = paddle_x(im);
    int axis = import_axis(im, import_int(im, "axis", -1), x->type.rank);
    import_attr(im, "stable"); /* it always is */
    ranked(im, x, (TopKAttrs){axis, x->type.dim[axis], !import_int(im, "descending", 0)});
}

static void cumsum(Importer *im) {
    Value *x = paddle_x(im);
    x = import_int(im, "flatten", 0) ? lower_as_vector(im, x) : x;
    CumsumAttrs attrs = {import_axis(im, paddle_int(im, "axis", -1), x->type.rank),
                         import_int(im, "exclusive", 0), import_int(im, "reverse", 0)};
    paddle_result(im, LOWER(im, OP_CUMSUM, &attrs, x));
}

const ImportRow paddle_reduce_rows[] = {
    {"arg_max", arg, OP_ARG_MAX},
    {"arg_min", arg, OP_ARG_MIN},
    {"argsort", sort},
    {"cumsum", cumsum},
    {"logsumexp", log_sum_exp},
    {"mean", reduce, OP_REDUCE_MEAN},
    {"reduce_all", reduce_logical, OP_REDUCE_MIN},
    {"reduce_amax", reduce, OP_REDUCE_MAX},
    {"reduce_amin", reduce, OP_REDUCE_MIN},
    {"reduce_any", reduce_logical, OP_REDUCE_MAX},
    {"reduce_max", reduce, OP_REDUCE_MAX},
    {"reduce_mean", reduce, OP_REDUCE_MEAN},
    {"reduce_min", reduce, OP_REDUCE_MIN},
    {"reduce_prod", reduce, OP_REDUCE_PROD},
    {"reduce_sum", reduce, OP_REDUCE_SUM},
    {"top_k", top_k},
    {"top_k_v2", top_k},
    {0},
};
