/* ONNX's operators that pick, place or pad elements. */
#include "compiler/import/onnx/onnx.h"

static Dims bounds(Importer *im, const char *name, int index, int since) {
    if (im->version < since)
        return import_dims_of(im, import_ints(im, name));
    return import_known_dims(im, import_input(im, index), arena_printf(im->arena, "the %s", name));
}

static void slice(Importer *im) {
    Value *x = import_input(im, 0);
    Dims starts = bounds(im, "starts", 1, 10), ends = bounds(im, "ends", 2, 10);
    Ints axes = onnx_ints(im, "axes", 3, 10), steps = onnx_ints(im, "steps", 4, 10);
    import_result(im, 0, lower_slice(im, x, axes, starts, ends, steps));
}

static void pad(Importer *im) {
    static const char *const modes[] = {[PAD_CONSTANT] = "constant",
                                        [PAD_REFLECT] = "reflect",
                                        [PAD_EDGE] = "edge",
                                        [PAD_WRAP] = "wrap",
                                        NULL};
    Value *x = import_input(im, 0), *value = import_optional(im, 2);
    if (im->version < 11)
        value = lower_scalar(im, x->type.elem, import_float(im, "value", 0));
    int rank = x->type.rank;
    Dims amounts = bounds(im, "pads", 1, 11);
    Ints axes =
        import_optional(im, 3) ? onnx_ints(im, "axes", 3, 0) : lower_axis_range(im, 0, rank);
    if (amounts.count != 2 * axes.count)
        import_fail(im, "it has %d amounts of padding for %d axes", amounts.count, axes.count);
    Dim before[MAX_RANK] = {0}, after[MAX_RANK] = {0};
    for (int i = 0; i < axes.count; i++) {
        before[import_axis(im, axes.items[i], rank)] = amounts.items[i];
        after[import_axis(im, axes.items[i], rank)] = amounts.items[axes.count + i];
    }
    PadMode mode = import_choice(im, "mode", modes, PAD_CONSTANT);
    import_result(im, 0, lower_pad(im, x, (Dims){rank, before}, (Dims){rank, after}, mode, value));
}

static void center_crop_pad(Importer *im) {
    Arena *arena = im->arena;
    Value *x = import_input(im, 0);
    Dims sizes = import_known_dims(im, import_input(im, 1), "the shape");
    Ints axes =
        import_attr(im, "axes") ? import_ints(im, "axes") : lower_axis_range(im, 0, x->type.rank);
    if (sizes.count != axes.count)
        import_fail(im, "it has %d sizes for %d axes", sizes.count, axes.count);
    for (int i = 0; i < axes.count; i++) {
        Dim extent = x->type.dim[import_axis(im, axes.items[i], x->type.rank)];
        Dim kept = dim_min(arena, extent, sizes.items[i]),
            added = dim_sub(arena, sizes.items[i], kept);
        Dim start = dim_div(arena, dim_sub(arena, extent, kept), dim_of(2));
        Dim before = dim_div(arena, added, dim_of(2));
        x = lower_take(im, x, axes.items[i], start, kept, 1);
        x = lower_pad_axis(im, x, axes.items[i], before, dim_sub(arena, added, before), NULL);
    }
    import_result(im, 0, x);
}

static int axis_of(Importer *im, const Value *x) {
    return import_axis(im, import_int(im, "axis", 0), x->type.rank);
}

static void gather(Importer *im) {
    Value *x = import_input(im, 0);
    import_result(im, 0,
                  LOWER(im, im->argument, &(AxisAttrs){axis_of(im, x)}, x, import_input(im, 1)));
}

static void gather_nd(Importer *im) {
    GatherNdAttrs attrs = {import_int(im, "batch_dims", 0)};
    import_result(im, 0, LOWER(im, OP_GATHER_ND, &attrs, import_input(im, 0), import_input(im, 1)));
}

static Value *scattered(Importer *im, Value *x, Value *updates, ScatterMode mode) {
    ScatterAttrs attrs = {im->argument == OP_SCATTER_ND ? 0 : axis_of(im, x), mode};
    return LOWER(im, im->argument, &attrs, x, import_input(im, 1), updates);
}

static Value *ones_like(Importer *im, const Value *x) {
    return lower_filled(im, x->type.elem, 1, type_shape(&x->type));
}

/* Of each element and its updates; integers round down. */
static Value *scattered_mean(Importer *im, Value *x, Value *updates) {
    if (elem_size(x->type.elem) == 1)
        import_refuse(im, "the mean of %s is not supported", elem_names[x->type.elem]);
    Value *sum = scattered(im, x, updates, SCATTER_ADD), *ones = ones_like(im, x);
    Value *count = scattered(im, ones, ones_like(im, updates), SCATTER_ADD);
    if (x->type.elem != ELEM_F32)
        sum = lower_binary(im, OP_SUB, sum, lower_binary(im, OP_MOD, sum, count));
    return lower_binary(im, OP_DIV, sum, count);
}

static void scatter(Importer *im) {
    enum { MEAN = SCATTER_MIN + 1 };
    static const char *const modes[] = {[SCATTER_SET] = "none",
                                        [SCATTER_ADD] = "add",
                                        [SCATTER_MUL] = "mul",
                                        [SCATTER_MAX] = "max",
                                        [SCATTER_MIN] = "min",
                                        [MEAN] = "mean",
                                        NULL};
    Value *x = import_input(im, 0), *updates = import_input(im, 2);
    int mode = import_choice(im, "reduction", modes, SCATTER_SET);
    import_result(im, 0,
                  mode == MEAN ? scattered_mean(im, x, updates) : scattered(im, x, updates, mode));
}

static void non_zero(Importer *im) {
    import_result(im, 0, lower_transpose(im, lower_non_zero(im, import_input(im, 0)), INTS(1, 0)));
}

static void compress(Importer *im) {
    Value *x = import_input(im, 0);
    x = import_attr(im, "axis") ? x : lower_as_vector(im, x);
    Value *indices = lower_squeeze(im, lower_non_zero(im, import_input(im, 1)), INTS(1));
    import_result(im, 0, lower_gather(im, x, indices, axis_of(im, x)));
}

static Value *element(Importer *im, Value *x, int64_t index) {
    return lower_reshape(im, lower_take(im, x, 0, dim_of(index), dim_of(1), 1), (Dims){0});
}

static void one_hot(Importer *im) {
    Value *indices = lower_cast(im, import_input(im, 0), ELEM_I64), *values = import_input(im, 2);
    Dim depth = import_known_dim(im, lower_cast(im, import_input(im, 1), ELEM_I64), "the depth");
    if (im->version >= 11) {
        Value *wrapped = lower_binary(im, OP_ADD, indices, lower_dim(im, ELEM_I64, depth));
        indices = lower_select(im, lower_with_number(im, OP_LESS, indices, 0), wrapped, indices);
    }
    Value *off = element(im, values, 0), *on = element(im, values, 1);
    import_result(im, 0, lower_one_hot(im, indices, depth, import_int(im, "axis", -1), off, on));
}

static void trilu(Importer *im) {
    Value *x = import_input(im, 0), *k = import_optional(im, 1);
    k = k ? lower_reshape(im, k, (Dims){0}) : lower_scalar(im, ELEM_I64, 0);
    import_result(im, 0, lower_triangle(im, x, k, import_int(im, "upper", 1)));
}

static void reverse_sequence(Importer *im) {
    Value *x = import_input(im, 0);
    int rank = x->type.rank, time = import_axis(im, import_int(im, "time_axis", 0), rank);
    Value *lengths = lower_align(im, import_input(im, 1), import_int(im, "batch_axis", 1), rank);
    Value *steps = lower_align(im, lower_iota(im, DIMS(x->type.dim[time])), time, rank);
    Value *mirrored = lower_binary(im, OP_SUB, lower_with_number(im, OP_SUB, lengths, 1), steps);
    Value *indices = lower_select(im, lower_binary(im, OP_LESS, steps, lengths), mirrored, steps);
    indices = lower_expand(im, indices, type_shape(&x->type));
    import_result(im, 0, LOWER(im, OP_GATHER_ELEMENTS, &(AxisAttrs){time}, x, indices));
}

const ImportRow onnx_index_rows[] = {
    {"CenterCropPad", center_crop_pad, .limits = "known shape"},
    {"Compress", compress},
    {"Gather", gather, OP_GATHER},
    {"GatherElements", gather, OP_GATHER_ELEMENTS},
    {"GatherND", gather_nd},
    {"NonZero", non_zero},
    {"OneHot", one_hot, .limits = "known depth"},
    {"Pad", pad, .limits = "known amounts"},
    {"ReverseSequence", reverse_sequence},
    {"Scatter", scatter, OP_SCATTER_ELEMENTS},
    {"ScatterElements", scatter, OP_SCATTER_ELEMENTS},
    {"ScatterND", scatter, OP_SCATTER_ND},
    {"Slice", slice, .limits = "known bounds, constant axes and steps"},
    {"Trilu", trilu},
    {0},
};
