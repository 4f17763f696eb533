/* Paddle's operators that pick, set or pad elements. */
#include "compiler/import/paddle/paddle.h"

static const char start_names[] = "StartsTensor StartsTensorList starts";
static const char end_names[] = "EndsTensor EndsTensorList ends";

static Value *without_axes(Importer *im, Value *x, Ints axes) {
    return axes.count ? lower_squeeze(im, x, axes) : x;
}

/* x[-1] is written as the range from -1 to 0, and x[i] is never clamped. */
static Value *take_indexed(Importer *im, Value *x, Ints axes, Dims starts, Dim *ends) {
    Ints dropped = import_axes(im, import_ints(im, "decrease_axis"), x->type.rank);
    for (int i = 0; i < axes.count; i++)
        for (int k = 0; k < dropped.count; k++)
            if (import_axis(im, axes.items[i], x->type.rank) == dropped.items[k] &&
                dim_is(starts.items[i], -1) && dim_is(ends[i], 0))
                ends[i] = dim_of(INT64_MAX);
    Ints steps = paddle_ints(im, "StridesTensor StridesTensorList strides");
    return without_axes(im, lower_slice(im, x, axes, starts, (Dims){axes.count, ends}, steps),
                        dropped);
}

static void slice(Importer *im) {
    Ints axes = import_ints(im, "axes");
    Dims starts = paddle_dims(im, start_names);
    Dims ends = paddle_dims(im, end_names);
    if (!axes.count || starts.count != axes.count || ends.count != axes.count)
        import_fail(im, "its starts, ends and axes differ in length");
    Dim *own = arena_copy(im->arena, ends.items, (size_t)ends.count * sizeof(Dim));
    paddle_result(im, take_indexed(im, import_slot(im, "Input"), axes, starts, own));
}

static Value *assigned_values(Importer *im, Elem elem) {
    Ints shape = import_ints(im, "shape");
    const SourceAttr *values = paddle_value_list(im);
    Value *v = import_optional_slot(im, "ValueTensor");
    import_attr(im, "dtype");
    if (v)
        return lower_cast(im, v, elem);
    return paddle_literal(im, values, elem,
                          values->ints.count + values->floats.count == 1 ? (Ints){0} : shape);
}

/* The slice of a tensor of positions says where each value goes. */
static void set_value(Importer *im) {
    Value *x = import_slot(im, "Input"), *values = assigned_values(im, x->type.elem);
    Ints steps = paddle_ints(im, "StepsTensorList steps");
    Value *places = lower_iota(im, type_shape(&x->type));
    places = lower_slice(im, places, import_ints(im, "axes"), paddle_dims(im, start_names),
                         paddle_dims(im, end_names), steps);
    if (import_ints(im, "none_axes").count)
        import_refuse(im, "new axes in its index are not supported");
    places = without_axes(im, places, import_ints(im, "decrease_axes"));
    while (values->type.rank > places->type.rank)
        values = lower_squeeze(im, values, INTS(0));
    values = lower_expand(im, values, type_shape(&places->type));
    Value *y =
        lower_scatter_nd(im, lower_as_vector(im, x), lower_as_matrix(im, places, places->type.rank),
                         lower_as_vector(im, values), SCATTER_SET);
    paddle_result(im, lower_reshape(im, y, type_shape(&x->type)));
}

static void flip(Importer *im) {
    paddle_result(im, lower_flip(im, paddle_x(im), import_ints(im, "axis")));
}

static Value *rolled(Importer *im, Value *x, int64_t axis, Dim shift) {
    Dim extent = x->type.dim[import_axis(im, axis, x->type.rank)];
    Values parts = lower_split(im, x, axis, DIMS(dim_of(-1), dim_mod(im->arena, shift, extent)));
    return lower_concat_two(im, parts.items[1], parts.items[0], axis);
}

static void roll(Importer *im) {
    Value *x = paddle_x(im);
    Dims shifts = paddle_dims(im, "ShiftsTensor shifts");
    Ints axes = import_ints(im, "axis");
    Value *y = axes.count ? x : lower_as_vector(im, x);
    if (shifts.count != (axes.count ? axes.count : 1))
        import_fail(im, "its shifts and axes differ in length");
    for (int i = 0; i < shifts.count; i++)
        y = rolled(im, y, axes.count ? axes.items[i] : 0, shifts.items[i]);
    paddle_result(im, lower_reshape(im, y, type_shape(&x->type)));
}

/* A column of indices counts as a vector. */
static Value *index_vector(Importer *im, const char *slot) {
    Value *v = import_slot(im, slot);
    return v->type.rank == 2 && dim_is(v->type.dim[1], 1) ? lower_squeeze(im, v, INTS(1)) : v;
}

static void gather(Importer *im) {
    import_attr(im, "overwrite"); /* of the gradient */
    int64_t axis = paddle_int(im, im->argument ? "dim" : "Axis axis", 0);
    paddle_result(im, lower_gather(im, paddle_x(im), index_vector(im, "Index"), axis));
}

static void gather_nd(Importer *im) {
    paddle_result(im, LOWER(im, OP_GATHER_ND, NULL, paddle_x(im), import_slot(im, "Index")));
}

static void gather_elements(Importer *im) {
    Value *x = import_slot(im, im->argument ? "X" : "Input");
    AxisAttrs attrs = {import_axis(im, im->argument ? 1 : import_int(im, "Axis", 0), x->type.rank)};
    paddle_result(im, LOWER(im, OP_GATHER_ELEMENTS, &attrs, x, import_slot(im, "Index")));
}

static void put_along_axis(Importer *im) {
    static const char *const modes[] = {"assign", "add", "mul", "amax", "amin", "multiply", NULL};
    Value *x = import_slot(im, "Input");
    int mode = import_choice(im, "Reduce", modes, SCATTER_SET);
    ScatterAttrs attrs = {import_axis(im, import_int(im, "Axis", 0), x->type.rank),
                          mode > SCATTER_MIN ? SCATTER_MUL : (ScatterMode)mode};
    if (!import_int(im, "Include_self", 1) && mode != SCATTER_SET)
        import_refuse(im, "leaving out the old values is not supported");
    paddle_result(im, LOWER(im, OP_SCATTER_ELEMENTS, &attrs, x, import_slot(im, "Index"),
                            import_slot(im, "Value")));
}

/* Without `overwrite`, the rows that are named become the sums of their updates. */
static void scatter(Importer *im) {
    Value *x = paddle_x(im), *updates = import_slot(im, "Updates");
    Value *rows = lower_unsqueeze(im, index_vector(im, "Ids"), INTS(-1));
    bool overwrite = import_int(im, "overwrite", 1);
    Value *zeros = lower_filled(im, x->type.elem, 0, type_shape(&updates->type));
    x = lower_scatter_nd(im, x, rows, overwrite ? updates : zeros, SCATTER_SET);
    paddle_result(im, overwrite ? x : lower_scatter_nd(im, x, rows, updates, SCATTER_ADD));
}

static void scatter_nd_add(Importer *im) {
    paddle_result(im, lower_scatter_nd(im, paddle_x(im), import_slot(im, "Index"),
                                       import_slot(im, "Updates"), SCATTER_ADD));
}

static void non_zero(Importer *im) {
    paddle_result(im, lower_non_zero(im, import_slot(im, "Condition")));
}

static void masked_select(Importer *im) {
    Value *mask = import_slot(im, "Mask");
    Value *x = lower_expand(im, paddle_x(im), type_shape(&mask->type));
    mask = lower_expand(im, mask, type_shape(&x->type));
    paddle_result(im, LOWER(im, OP_GATHER_ND, NULL, x, lower_non_zero(im, mask)));
}

/* The first versions of these two take indices with a last extent of 1. */
static Value *old_indices(Importer *im, const char *slot) {
    Value *v = import_slot(im, slot);
    return im->argument ? lower_squeeze(im, v, INTS(-1)) : v;
}

/* The padding row reads as 0, whatever the table holds. */
static void embedding(Importer *im) {
    Value *table = import_slot(im, "W");
    int64_t padding = import_int(im, "padding_idx", -1);
    if (table->type.rank != 2)
        import_fail(im, "its table must have rank 2");
    if (padding != -1) {
        Value *rows = lower_iota(im, DIMS(table->type.dim[0], dim_of(1)));
        Value *is_padding = lower_with_number(im, OP_EQUAL, rows, (double)padding);
        table = lower_folded(
            im, lower_select(im, is_padding, lower_scalar(im, table->type.elem, 0), table));
    }
    paddle_result(im, lower_gather(im, table, old_indices(im, "Ids"), 0));
}

static void one_hot(Importer *im) {
    Dims depth = paddle_dims(im, "depth_tensor depth");
    Elem elem = paddle_elem(im, "dtype", ELEM_F32);
    import_attr(im, "allow_out_of_range");
    if (depth.count != 1)
        import_fail(im, "it needs one depth");
    paddle_result(im, lower_one_hot(im, old_indices(im, "X"), depth.items[0], -1,
                                    lower_scalar(im, elem, 0), lower_scalar(im, elem, 1)));
}

static void triangle(Importer *im) {
    paddle_result(im, lower_triangle(im, paddle_x(im), paddle_scalar(im, "diagonal", ELEM_I64, 0),
                                     !import_int(im, "lower", im->argument)));
}

static void pad(Importer *im) {
    Value *x = paddle_x(im);
    Dims before, after;
    lower_amount_pairs(im, paddle_dims(im, "paddings"), x->type.rank, &before, &after);
    paddle_result(im, lower_pad(im, x, before, after, PAD_CONSTANT,
                                paddle_scalar(im, "pad_value", x->type.elem, 0)));
}

static PadMode pad_mode(Importer *im) {
    static const char *const modes[] = {"constant", "reflect", "replicate",
                                        "circular", "edge",    NULL};
    int mode = import_choice(im, "mode", modes, PAD_CONSTANT);
    return mode > PAD_WRAP ? PAD_EDGE : (PadMode)mode;
}

/* pad2d lists the height first, and pad3d the width. Paddle pads an image as a volume of depth 1;
 * leaving that axis out lets the padding join a convolution. */
static void pad_image(Importer *im) {
    Value *x = paddle_x(im);
    int spatial = im->argument, first = paddle_channels_last(im) ? 1 : 2;
    Dims amounts = paddle_dims(im, "Paddings paddings");
    if (x->type.rank != spatial + 2 || amounts.count != 2 * spatial)
        import_fail(im, "it needs an operand of rank %d and %d amounts", spatial + 2, 2 * spatial);
    Dim before[MAX_RANK] = {0}, after[MAX_RANK] = {0};
    bool is_flat = spatial == 3 && dim_is(x->type.dim[first], 1) && dim_is(amounts.items[4], 0) &&
                   dim_is(amounts.items[5], 0);
    x = is_flat ? lower_squeeze(im, x, INTS(first)) : x;
    int rank = x->type.rank;
    for (ptrdiff_t i = 0; i < rank - 2; i++) {
        ptrdiff_t axis = first + (spatial == 2 ? i : rank - 3 - i);
        before[axis] = amounts.items[2 * i];
        after[axis] = amounts.items[2 * i + 1];
    }
    Value *y = lower_pad(im, x, (Dims){rank, before}, (Dims){rank, after}, pad_mode(im),
                         paddle_scalar(im, spatial == 2 ? "pad_value" : "value", x->type.elem, 0));
    paddle_result(im, is_flat ? lower_unsqueeze(im, y, INTS(first)) : y);
}

const ImportRow paddle_index_rows[] = {
    {"flip", flip},
    {"gather", gather},
    {"gather_nd", gather_nd},
    {"index_sample", gather_elements, true},
    {"index_select", gather, true},
    {"lookup_table", embedding, true},
    {"lookup_table_v2", embedding},
    {"masked_select", masked_select},
    {"one_hot", one_hot, true},
    {"one_hot_v2", one_hot},
    {"pad", pad},
    {"pad2d", pad_image, 2},
    {"pad3d", pad_image, 3},
    {"put_along_axis", put_along_axis, .limits = "no `mean`; `include_self`"},
    {"roll", roll},
    {"scatter", scatter},
    {"scatter_nd_add", scatter_nd_add},
    {"set_value", set_value, .limits = "no new axes in the index"},
    {"slice", slice},
    {"strided_slice", slice},
    {"take_along_axis", gather_elements},
    {"tril", triangle, true},
    {"tril_triu", triangle, true},
    {"triu", triangle},
    {"where_index", non_zero},
    {0},
};
