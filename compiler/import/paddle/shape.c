/* Paddle's operators that rearrange or repeat whole tensors. */
#include "compiler/import/paddle/paddle.h"

/* Old files name a layout on operators that have none. */
static Value *any_layout_x(Importer *im) {
    import_attr(im, "data_format");
    return paddle_x(im);
}

static void reshape(Importer *im) {
    paddle_result(im, lower_reshape_like_numpy(im, paddle_x(im),
                                               paddle_dims(im, "ShapeTensor Shape shape"), true));
}

static void flatten_to_matrix(Importer *im) {
    paddle_result(im, lower_as_matrix(im, paddle_x(im), import_int(im, "axis", 1)));
}

static void flatten_range(Importer *im) {
    Value *x = paddle_x(im);
    x = x->type.rank ? x : lower_unsqueeze(im, x, INTS(0));
    int first = import_axis(im, import_int(im, "start_axis", 1), x->type.rank);
    int last = import_axis(im, import_int(im, "stop_axis", 1), x->type.rank);
    paddle_result(im, lower_flatten(im, x, first, last + 1));
}

/* Paddle passes over a named axis whose extent is not 1. A bundle's ranks are fixed, so a free
 * extent must be 1 where the graph goes on, and stays where it ends. */
static void squeeze(Importer *im) {
    Value *x = paddle_x(im);
    Ints given = paddle_ints(im, "axes");
    Ints axes = x->type.rank ? import_axes(im, given, x->type.rank) : (Ints){0};
    int64_t kept[MAX_RANK];
    int count = 0;
    bool keeps_free = import_attr(im, PADDLE_ANY_RANK);
    for (int i = 0; i < axes.count; i++) {
        Dim extent = x->type.dim[axes.items[i]];
        if (dim_is(extent, 1) || !(dim_is_constant(extent) || keeps_free))
            kept[count++] = axes.items[i];
    }
    paddle_result(im, given.count && !count ? x : lower_squeeze(im, x, (Ints){count, kept}));
}

/* Each axis counts in the result of those before it. */
static void unsqueeze(Importer *im) {
    Value *y = paddle_x(im);
    Ints axes = paddle_ints(im, "AxesTensorList AxesTensor axes");
    for (int i = 0; i < axes.count; i++)
        y = lower_unsqueeze(im, y, INTS(axes.items[i]));
    paddle_result(im, y);
}

static void transpose(Importer *im) {
    paddle_result(im, lower_transpose(im, any_layout_x(im), import_ints(im, "axis")));
}

static void concat(Importer *im) {
    paddle_result(
        im, lower_concat(im, import_slot_list(im, "X"), paddle_int(im, "AxisTensor axis", 0)));
}

static void stack(Importer *im) {
    paddle_result(im, lower_stack(im, import_slot_list(im, "X"), import_int(im, "axis", 0)));
}

static void split(Importer *im) {
    Value *x = paddle_x(im);
    int64_t axis = paddle_int(im, "AxisTensor axis", 0), count = import_int(im, "num", 0);
    Dims sizes = paddle_dims(im, "SectionsTensorList sections");
    paddle_results(im, "Out",
                   count > 0 ? lower_split_evenly(im, x, axis, count)
                             : lower_split(im, x, axis, sizes));
}

static void unstack(Importer *im) {
    Value *x = paddle_x(im);
    int64_t axis = import_int(im, "axis", 0);
    import_attr(im, "num");
    Values parts = lower_split_evenly(im, x, axis, im->node->outputs.count);
    for (int i = 0; i < parts.count; i++)
        parts.items[i] = lower_squeeze(im, parts.items[i], INTS(axis));
    paddle_results(im, import_result_index(im, "Y") >= 0 ? "Y" : "Out", parts);
}

/* An extent of -1 is the operand's own. */
static void expand_to(Importer *im, Dims shape) {
    Type t = {0};
    for (int i = 0; i < shape.count; i++)
        lower_push(im, &t, dim_is(shape.items[i], -1) ? dim_of(1) : shape.items[i]);
    paddle_result(im, lower_expand(im, paddle_x(im), type_shape(&t)));
}

static void expand(Importer *im) {
    expand_to(im, paddle_dims(im, "Shape expand_shapes_tensor shape"));
}

static void expand_as(Importer *im) {
    Dims declared = paddle_dims(im, "target_shape");
    Value *like = import_optional_slot(im, "Y");
    like = like ? like : import_optional_slot(im, "target_tensor");
    expand_to(im, like ? type_shape(&like->type) : declared);
}

static void tile(Importer *im) {
    const char *names = im->argument ? "ExpandTimes expand_times_tensor expand_times"
                                     : "RepeatTimes repeat_times_tensor repeat_times";
    paddle_result(im, lower_tile(im, paddle_x(im), paddle_dims(im, names)));
}

static void repeat_interleave(Importer *im) {
    paddle_without(im, "RepeatsTensor");
    import_attr(im, "output_size");
    Value *x = paddle_x(im);
    int axis = import_axis(im, import_int(im, "dim", 0), x->type.rank);
    x = lower_unsqueeze(im, x, INTS(axis + 1));
    Type t = x->type;
    t.dim[axis + 1] = dim_of(import_required_int(im, "Repeats"));
    paddle_result(im, lower_flatten(im, lower_expand(im, x, type_shape(&t)), axis, axis + 2));
}

static void meshgrid(Importer *im) {
    Values lines = import_slot_list(im, "X");
    Type t = {0};
    for (int i = 0; i < lines.count; i++)
        lower_push(im, &t, type_elements(im->arena, &lines.items[i]->type));
    for (int i = 0; i < lines.count; i++)
        lines.items[i] =
            lower_expand(im, lower_align(im, lines.items[i], i, t.rank), type_shape(&t));
    paddle_results(im, "Out", lines);
}

static void pixel_shuffle(Importer *im) {
    Blocks blocks = {import_int(im, "upscale_factor", 1), paddle_channels_last(im), true};
    paddle_result(im, lower_depth_to_space(im, paddle_x(im), blocks));
}

static void pixel_unshuffle(Importer *im) {
    Blocks blocks = {import_int(im, "downscale_factor", 1), paddle_channels_last(im), true};
    paddle_result(im, lower_space_to_depth(im, paddle_x(im), blocks));
}

static void channel_shuffle(Importer *im) {
    bool last = paddle_channels_last(im);
    Value *x = lower_channels_last(im, paddle_x(im), last);
    Dim groups = dim_of(import_int(im, im->argument ? "group" : "groups", 1));
    if (x->type.rank != 4 || groups.value < 1)
        import_fail(im, "it needs an operand of rank 4 and a positive number of groups");
    const Dim *d = x->type.dim;
    Value *y = lower_reshape_like_numpy(im, x, DIMS(d[0], d[1], d[2], groups, dim_of(-1)), false);
    y = lower_flatten(im, lower_move_axis(im, y, 3, 4), 3, 5);
    paddle_result(im, lower_channels_back(im, y, last));
}

const ImportRow paddle_shape_rows[] = {
    {"channel_shuffle", channel_shuffle},
    {"concat", concat},
    {"expand", tile, true},
    {"expand_as_v2", expand_as},
    {"expand_v2", expand},
    {"flatten", flatten_to_matrix},
    {"flatten2", flatten_to_matrix},
    {"flatten_contiguous_range", flatten_range},
    {"meshgrid", meshgrid},
    {"pixel_shuffle", pixel_shuffle},
    {"pixel_unshuffle", pixel_unshuffle},
    {"repeat_interleave", repeat_interleave, .limits = "one count for all"},
    {"reshape", reshape},
    {"reshape2", reshape},
    {"shuffle_channel", channel_shuffle, true},
    {"split", split},
    {"squeeze", squeeze},
    {"squeeze2", squeeze},
    {"stack", stack},
    {"tile", tile},
    {"transpose", transpose},
    {"transpose2", transpose},
    {"unbind", unstack},
    {"unsqueeze", unsqueeze},
    {"unsqueeze2", unsqueeze},
    {"unstack", unstack},
    {0},
};
