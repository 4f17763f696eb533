/* Paddle's convolutions, pools and matrix products. */
#include "compiler/import/paddle/paddle.h"

static Sliding sliding(Importer *im, const Value *x) {
    enum { EXPLICIT, SAME, VALID };
    static const char *const algorithms[] = {"EXPLICIT", "SAME", "VALID", NULL};
    Sliding s = {paddle_channels_last(im), import_ints(im, "strides"),
                 import_ints(im, "dilations")};
    Ints amounts = import_ints(im, "paddings");
    int algorithm = import_choice(im, "padding_algorithm", algorithms, EXPLICIT);
    if (algorithm == EXPLICIT && amounts.count == 2 * (x->type.rank - 2))
        lower_padding_pairs(im, &s, amounts);
    else if (algorithm == EXPLICIT)
        s.before = s.after = amounts;
    if (algorithm == SAME) {
        s.padding = PADDING_SAME;
        s.dilations = (Ints){0}; /* as Paddle does */
    }
    return s;
}

static int64_t groups(Importer *im) {
    paddle_without(im, "ResidualData");
    int64_t count = import_int(im, "groups", 1);
    return count ? count : 1;
}

static void conv(Importer *im) {
    Value *x = import_slot(im, "Input");
    Sliding s = sliding(im, x);
    paddle_result(im, lower_conv(im, x, import_slot(im, "Filter"), import_optional_slot(im, "Bias"),
                                 groups(im), &s));
}

/* Paddle works SAME out from the input's size, as for an ordinary convolution. */
static void settle_same_padding(Importer *im, Sliding *s, Value *x, const Value *weight) {
    int spatial = x->type.rank - 2;
    int64_t amounts[2 * MAX_SPATIAL] = {0};
    x = lower_sliding_input(im, x, s);
    if (weight->type.rank != x->type.rank)
        import_fail(im, "its weight does not fit an operand of rank %d", x->type.rank);
    for (ptrdiff_t i = 0; i < spatial; i++) {
        WindowAxis w =
            lower_sliding_axis(im, s, (int)i, x->type.dim[1 + i], weight->type.dim[2 + i].value)
                .window;
        if (!dim_is_constant(w.before) || !dim_is_constant(w.after))
            import_refuse(im,
                          "SAME padding cannot follow a free extent; pin it with --input-shape");
        amounts[2 * i] = w.before.value;
        amounts[2 * i + 1] = w.after.value;
    }
    s->padding = PADDING_EXPLICIT;
    lower_padding_pairs(im, s, (Ints){2 * spatial, amounts});
}

/* An output size only adds cells at the end: make all that it can ask for, and cut. */
static void conv_transpose(Importer *im) {
    Value *x = import_slot(im, "Input"), *weight = import_slot(im, "Filter");
    Sliding s = sliding(im, x);
    Dims size = paddle_dims(im, "output_size");
    s.output_padding = import_ints(im, "output_padding");
    if (s.padding == PADDING_SAME)
        settle_same_padding(im, &s, x, weight);
    s.output_padding = size.count ? s.strides : s.output_padding;
    Value *y =
        lower_conv_transpose(im, x, weight, import_optional_slot(im, "Bias"), groups(im), &s);
    for (int i = 0; i < size.count; i++)
        y = lower_take(im, y, i + (s.channels_last ? 1 : 2), dim_of(0), size.items[i], 1);
    paddle_result(im, y);
}

static bool is_symmetric(const Sliding *s) {
    for (int i = 0; i < s->before.count; i++)
        if (s->before.items[i] != s->after.items[i])
            return false;
    return s->padding == PADDING_EXPLICIT;
}

static void pool(Importer *im) {
    static const char *const kinds[] = {"max", "avg", NULL};
    Value *x = paddle_x(im);
    bool average = import_choice(im, "pooling_type", kinds, 0);
    bool global = import_int(im, "global_pooling", 0), adaptive = import_int(im, "adaptive", 0);
    Dims size = paddle_dims(im, "ksize");
    Sliding s = sliding(im, x);
    s.count_padding = !import_int(im, "exclusive", 1) && average;
    /* Paddle counts places with a division that rounds toward zero. */
    s.ceil = import_int(im, "ceil_mode", 0) ? CEIL_ALWAYS
             : s.count_padding              ? CEIL_NONE
                                            : CEIL_TO_ONE;
    if (global) {
        x = lower_global_pool(im, average ? OP_REDUCE_MEAN : OP_REDUCE_MAX, x, s.channels_last);
    } else if (adaptive) {
        x = lower_adaptive_pool(im, average ? OP_ADAPTIVE_AVG_POOL : OP_ADAPTIVE_MAX_POOL, x, size,
                                s.channels_last);
    } else {
        if (s.count_padding && !is_symmetric(&s))
            import_refuse(im, "counting uneven padding in an average is not supported");
        s.kernel = paddle_ints(im, "ksize");
        x = lower_pool(im, average ? OP_AVG_POOL : OP_MAX_POOL, x, &s);
    }
    paddle_result(im, x);
}

/* Its four amounts are top, left, bottom, right. */
static void unfold(Importer *im) {
    Ints amounts = import_ints(im, "paddings");
    Sliding s = {.strides = import_ints(im, "strides"),
                 .dilations = import_ints(im, "dilations"),
                 .kernel = import_ints(im, "kernel_sizes")};
    Value *x = paddle_x(im);
    enum { MAX_SIDE = 64 };
    if (amounts.count != 4 || s.kernel.count != 2 || x->type.rank != 4)
        import_fail(im, "it needs an image, two kernel sizes and four amounts of padding");
    s.before = (Ints){2, amounts.items};
    s.after = (Ints){2, amounts.items + 2};
    lower_sliding_input(im, x, &s);
    /* Each axis in turn gains one of taps, which ends up after the channels. */
    for (int i = 0; i < 2; i++) {
        int axis = i - 2;
        SlidingAxis a =
            lower_sliding_axis(im, &s, i, x->type.dim[x->type.rank + axis], s.kernel.items[i]);
        if (a.kernel > MAX_SIDE)
            import_refuse(im, "a kernel beyond %d cells a side is not supported", MAX_SIDE);
        x = lower_pad_axis(im, x, axis, a.window.before, a.window.after, NULL);
        x = lower_stack(im, lower_taps(im, x, axis, a), -3);
    }
    paddle_result(im, lower_flatten(im, lower_flatten(im, x, 4, 6), 1, 4));
}

static void matmul(Importer *im) {
    if (import_int(im, "head_number", 1) != 1)
        import_refuse(im, "several heads are not supported");
    Value *y = lower_matmul(im, paddle_x(im), import_slot(im, "Y"),
                            import_int(im, im->argument ? "trans_x" : "transpose_X", 0),
                            import_int(im, im->argument ? "trans_y" : "transpose_Y", 0));
    paddle_result(im, lower_with_number(im, OP_MUL, y, import_float(im, "alpha", 1)));
}

/* Multiplies the axes of x from `x_axes` on with those of y before `y_axes`. */
static Value *flat_product(Importer *im, Value *x, int64_t x_axes, Value *y, int64_t y_axes) {
    int x_split = import_axis(im, x_axes, x->type.rank);
    int y_split = import_axis(im, y_axes, y->type.rank);
    Type t = x->type;
    t.rank = x_split;
    for (int i = y_split; i < y->type.rank; i++)
        lower_push(im, &t, y->type.dim[i]);
    Value *product = lower_matmul(im, lower_flatten(im, x, x_split, x->type.rank),
                                  lower_as_matrix(im, y, y_split), false, false);
    return lower_reshape(im, product, type_shape(&t));
}

static void mul(Importer *im) {
    paddle_result(im, flat_product(im, paddle_x(im), import_int(im, "x_num_col_dims", 1),
                                   import_slot(im, "Y"), import_int(im, "y_num_col_dims", 1)));
}

static Value *with_bias(Importer *im, Value *y, const char *slot) {
    Value *bias = import_optional_slot(im, slot);
    return bias ? lower_binary(im, OP_ADD, y, lower_as_vector(im, bias)) : y;
}

static void fully_connected(Importer *im) {
    static const char *const activations[] = {"", "relu", NULL};
    Value *y = flat_product(im, import_slot(im, "Input"), import_int(im, "in_num_col_dims", 1),
                            import_slot(im, "W"), 1);
    y = with_bias(im, y, "Bias");
    bool rectifies = import_choice(im, "activation_type", activations, 0);
    paddle_result(im, rectifies ? lower_unary(im, OP_RELU, y) : y);
}

static void linear(Importer *im) {
    Value *y = lower_matmul(im, import_slot(im, "input"), import_slot(im, "weight"), false,
                            import_int(im, "transpose_weight", 0));
    paddle_result(im, with_bias(im, y, "bias"));
}

static void addmm(Importer *im) {
    Value *y = lower_matmul(im, paddle_x(im), import_slot(im, "Y"), false, false);
    y = lower_with_number(im, OP_MUL, y, import_float(im, "Alpha", 1));
    Value *term =
        lower_with_number(im, OP_MUL, import_slot(im, "Input"), import_float(im, "Beta", 1));
    paddle_result(im, lower_binary(im, OP_ADD, y, term));
}

static void dot(Importer *im) {
    Value *terms = lower_binary(im, OP_MUL, paddle_x(im), import_slot(im, "Y"));
    paddle_result(im, lower_reduce(im, OP_REDUCE_SUM, terms, INTS(-1), false));
}

static void einsum(Importer *im) {
    paddle_result(
        im, lower_einsum(im, import_string(im, "equation", ""), import_slot_list(im, "Operands")));
}

const ImportRow paddle_layer_rows[] = {
    {"addmm", addmm},
    {"bmm", matmul},
    {"conv2d", conv},
    {"conv2d_transpose", conv_transpose},
    {"conv3d", conv},
    {"conv3d_transpose", conv_transpose},
    {"depthwise_conv2d", conv},
    {"depthwise_conv2d_transpose", conv_transpose},
    {"dot", dot},
    {"einsum", einsum},
    {"fc", fully_connected},
    {"linear_v2", linear},
    {"matmul", matmul},
    {"matmul_v2", matmul, true},
    {"max_pool2d_with_index", pool, .limits = "no indices"},
    {"max_pool3d_with_index", pool, .limits = "no indices"},
    {"mul", mul},
    {"pool2d", pool, .limits = "uneven padding only if `exclusive`"},
    {"pool3d", pool, .limits = "uneven padding only if `exclusive`"},
    {"unfold", unfold},
    {0},
};
