/* ONNX's convolutions, pools and products. */
#include "compiler/import/onnx/onnx.h"

#include <math.h>

static Sliding sliding(Importer *im) {
    enum { VALID = PADDING_SAME_LOWER + 1, UNSET };
    static const char *const modes[] = {[PADDING_EXPLICIT] = "NOTSET",
                                        [PADDING_SAME] = "SAME_UPPER",
                                        [PADDING_SAME_LOWER] = "SAME_LOWER",
                                        [VALID] = "VALID",
                                        [UNSET] = "",
                                        NULL};
    Sliding s = {.strides = import_ints(im, "strides"),
                 .dilations = import_ints(im, "dilations"),
                 .kernel = import_ints(im, "kernel_shape")};
    int mode = import_choice(im, "auto_pad", modes, PADDING_EXPLICIT);
    Ints pads = import_ints(im, "pads");
    if (pads.count % 2)
        import_fail(im, "it has an odd number of pads");
    s.padding = mode < VALID ? (Padding)mode : PADDING_EXPLICIT;
    if (pads.count && mode != VALID) {
        s.before = (Ints){pads.count / 2, pads.items};
        s.after = (Ints){pads.count / 2, pads.items + pads.count / 2};
    }
    return s;
}

Value *onnx_conv(Importer *im, Value *x, Value *weight, Value *bias) {
    Sliding s = sliding(im);
    return lower_conv(im, x, weight, bias, import_int(im, "group", 1), &s);
}

static void conv(Importer *im) {
    import_result(im, 0,
                  onnx_conv(im, import_input(im, 0), import_input(im, 1), import_optional(im, 2)));
}

static void conv_transpose(Importer *im) {
    Value *x = import_input(im, 0);
    Sliding s = sliding(im);
    s.output_padding = import_ints(im, "output_padding");
    s.output_size = import_dims_of(im, import_ints(im, "output_shape"));
    /* Some exporters write the batch and the channels too. */
    if (s.output_size.count == x->type.rank && x->type.rank > 2)
        s.output_size = (Dims){s.output_size.count - 2, s.output_size.items + 2};
    import_result(im, 0,
                  lower_conv_transpose(im, x, import_input(im, 1), import_optional(im, 2),
                                       import_int(im, "group", 1), &s));
}

static Sliding pool_sliding(Importer *im) {
    Sliding s = sliding(im);
    s.ceil = import_int(im, "ceil_mode", 0) ? CEIL_INSIDE : CEIL_NONE;
    return s;
}

static int64_t kernel_cells(Importer *im, const Sliding *s, int64_t most) {
    int64_t cells = 1;
    for (int i = 0; i < s->kernel.count; i++)
        if (__builtin_mul_overflow(cells, s->kernel.items[i], &cells) || cells > most)
            import_refuse(im, "its kernel is too large");
    return cells;
}

/* What each window of x[batch, channels, spatial...] holds, along a new first axis. */
static Value *windows(Importer *im, Value *x, const Sliding *s, Value *padding) {
    x = lower_unsqueeze(im, x, INTS(0));
    for (int i = s->kernel.count - 1; i >= 0; i--) {
        SlidingAxis axis = lower_sliding_axis(im, s, i, x->type.dim[3 + i], s->kernel.items[i]);
        x = lower_pad_axis(im, x, 3 + i, axis.window.before, axis.window.after, padding);
        x = lower_concat(im, lower_taps(im, x, 3 + i, axis), 0);
    }
    return x;
}

/* The flat index of each cell; `by_column` counts the spatial axes in reverse. */
static Value *cell_indices(Importer *im, const Type *t, bool by_column) {
    Type stored = *t;
    int64_t order[MAX_RANK];
    for (int i = 0; i < t->rank; i++) {
        order[i] = by_column && i >= 2 ? t->rank + 1 - i : i;
        stored.dim[i] = t->dim[order[i]];
    }
    return lower_transpose(im, lower_iota(im, type_shape(&stored)), (Ints){t->rank, order});
}

static Value *max_indices(Importer *im, Value *x, const Sliding *s, bool by_column) {
    kernel_cells(im, s, 1024);
    Value *values =
        windows(im, lower_cast(im, x, ELEM_F32), s, lower_scalar(im, ELEM_F32, -INFINITY));
    Value *indices = windows(im, cell_indices(im, &x->type, by_column), s, NULL);
    Value *winners = lower_arg(im, OP_ARG_MAX, values, 0, true, false);
    return lower_squeeze(im, LOWER(im, OP_GATHER_ELEMENTS, NULL, indices, winners), INTS(0));
}

static void max_pool(Importer *im) {
    Value *x = import_input(im, 0);
    Sliding s = pool_sliding(im);
    bool by_column = import_int(im, "storage_order", 0);
    import_result(im, 0, lower_pool(im, OP_MAX_POOL, x, &s));
    if (import_wants(im, 1))
        import_result(im, 1, max_indices(im, x, &s, by_column));
}

/* The mean of each whole window: what a ceil mode adds counts as zeros too. */
static Value *whole_window_means(Importer *im, Value *x, const Sliding *s) {
    lower_sliding_input(im, x, s);
    for (int i = 0; i < s->kernel.count; i++) {
        WindowAxis w = lower_sliding_axis(im, s, i, x->type.dim[2 + i], s->kernel.items[i]).window;
        x = lower_pad_axis(im, x, 2 + i, w.before, w.after, NULL);
    }
    Sliding unpadded = {.strides = s->strides, .dilations = s->dilations, .kernel = s->kernel};
    return lower_pool(im, OP_AVG_POOL, x, &unpadded);
}

/* Runtimes differ on whether count_include_pad counts a ceil mode's overhang. Without dilation it
 * does not, as in the frameworks that export the operator; with it, ONNX's reference decides. */
Value *onnx_average_pool(Importer *im, Value *x) {
    Sliding s = pool_sliding(im);
    s.count_padding = import_int(im, "count_include_pad", 0);
    bool dilated = false;
    for (int i = 0; i < s.dilations.count; i++)
        dilated = dilated || s.dilations.items[i] > 1;
    return dilated && s.count_padding ? whole_window_means(im, x, &s)
                                      : lower_pool(im, OP_AVG_POOL, x, &s);
}

static void average_pool(Importer *im) {
    import_result(im, 0, onnx_average_pool(im, import_input(im, 0)));
}

static void global_pool(Importer *im) {
    import_result(im, 0, lower_global_pool(im, im->argument, import_input(im, 0), false));
}

static Value *window_sums(Importer *im, Value *x) {
    Sliding s = pool_sliding(im);
    Value *means = whole_window_means(im, x, &s);
    return lower_with_number(im, OP_MUL, means, (double)kernel_cells(im, &s, DIM_LIMIT));
}

static void lp_pool(Importer *im) {
    double p = (double)import_int(im, "p", 2);
    Value *x = lower_with_number(im, OP_POW, lower_unary(im, OP_ABS, import_input(im, 0)), p);
    x = im->argument ? lower_global_pool(im, OP_REDUCE_SUM, x, false) : window_sums(im, x);
    import_result(im, 0, lower_with_number(im, OP_POW, x, 1 / p));
}

static void matmul(Importer *im) {
    import_result(im, 0, lower_matmul(im, import_input(im, 0), import_input(im, 1), false, false));
}

static Value *scaled(Importer *im, Value *x, float factor) {
    if (x->type.elem != ELEM_F32 && factor != truncf(factor))
        import_refuse(im, "integers cannot be scaled by %g", factor);
    return lower_with_number(im, OP_MUL, x, factor);
}

static void gemm(Importer *im) {
    Value *a = import_input(im, 0), *b = import_input(im, 1), *c = import_optional(im, 2);
    Value *y = lower_matmul(im, a, b, import_int(im, "transA", 0), import_int(im, "transB", 0));
    y = scaled(im, y, import_float(im, "alpha", 1));
    float beta = import_float(im, "beta", 1);
    import_result(im, 0, c && beta != 0 ? lower_binary(im, OP_ADD, y, scaled(im, c, beta)) : y);
}

static const char up_to_3d[] = "1-D to 3-D";

const ImportRow onnx_layer_rows[] = {
    {"AveragePool", average_pool, .limits = up_to_3d},
    {"Conv", conv, .limits = up_to_3d},
    {"ConvTranspose", conv_transpose, .limits = up_to_3d},
    {"Einsum", row_einsum},
    {"Gemm", gemm},
    {"GlobalAveragePool", global_pool, OP_REDUCE_MEAN},
    {"GlobalLpPool", lp_pool, true},
    {"GlobalMaxPool", global_pool, OP_REDUCE_MAX},
    {"LpPool", lp_pool, .limits = up_to_3d},
    {"MatMul", matmul},
    {"MaxPool", max_pool, .limits = up_to_3d},
    {0},
};
