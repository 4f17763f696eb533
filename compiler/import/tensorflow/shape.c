/* Operators that measure, make, reshape, join and split tensors. */
#include "compiler/import/tensorflow/tensorflow.h"

static void import_shape(Importer *im) {
    for (int i = 0; i < im->node->inputs.count; i++)
        import_result(im, i,
                      lower_vector(im, tf_elem(im, "out_type", ELEM_I32),
                                   type_shape(&import_input(im, i)->type)));
}

static void import_size(Importer *im) {
    Dim size = type_elements(im->arena, &import_input(im, 0)->type);
    import_result(im, 0, lower_dim(im, tf_elem(im, "out_type", ELEM_I32), size));
}

static void import_rank(Importer *im) {
    import_result(im, 0, lower_scalar(im, ELEM_I32, import_input(im, 0)->type.rank));
}

static Dims shape_operand(Importer *im, int index) {
    return import_known_dims(im, import_input(im, index), "the shape");
}

static int64_t axis_operand(Importer *im, int index) {
    return import_known_int(im, import_input(im, index), "the axis");
}

/* The argument is the position of the shape. */
static void import_broadcast(Importer *im) {
    Value *x = import_input(im, !im->argument);
    import_result(im, 0, lower_expand(im, x, shape_operand(im, im->argument)));
}

static void import_reshape(Importer *im) {
    Value *x = import_input(im, 0);
    import_result(im, 0, lower_reshape_like_numpy(im, x, shape_operand(im, 1), false));
}

static void import_expand_dims(Importer *im) {
    Value *x = import_input(im, 0);
    import_result(im, 0, lower_unsqueeze(im, x, INTS(axis_operand(im, 1))));
}

static void import_squeeze(Importer *im) {
    import_result(im, 0, lower_squeeze(im, import_input(im, 0), import_ints(im, "squeeze_dims")));
}

static void import_transpose(Importer *im) {
    Value *x = import_input(im, 0);
    Ints perm = import_known_ints(im, import_input(im, 1), "the permutation");
    import_result(im, 0, lower_transpose(im, x, perm));
}

enum { AXIS_FIRST, AXIS_LAST };

static void import_concat(Importer *im) {
    Values all = import_inputs(im);
    bool first = im->argument == AXIS_FIRST;
    if (all.count < 2)
        import_fail(im, "it has nothing to join");
    Values parts = {all.items + first, all.count - 1, all.count - 1};
    import_result(im, 0, lower_concat(im, parts, axis_operand(im, first ? 0 : parts.count)));
}

static void import_pack(Importer *im) {
    import_result(im, 0, lower_stack(im, import_inputs(im), import_int(im, "axis", 0)));
}

/* Equal parts, which must use up the whole extent. */
static Values split_equally(Importer *im, Value *x, int axis, int64_t count, Dim size) {
    if (count != im->node->outputs.count)
        import_fail(im, "it has the wrong number of results");
    Dim *sizes = NEW_ARRAY(im->arena, Dim, count);
    for (int i = 0; i < count; i++)
        sizes[i] = size;
    Type whole = x->type;
    whole.dim[axis] = dim_mul(im->arena, size, dim_of(count));
    return lower_split(im, lower_reshape(im, x, type_shape(&whole)), axis,
                       (Dims){(int)count, sizes});
}

static void import_unpack(Importer *im) {
    Value *x = import_input(im, 0);
    int axis = import_axis(im, import_int(im, "axis", 0), x->type.rank);
    Values parts = split_equally(im, x, axis, import_required_int(im, "num"), dim_of(1));
    for (int i = 0; i < parts.count; i++)
        import_result(im, i, lower_squeeze(im, parts.items[i], INTS(axis)));
}

static void give_parts(Importer *im, Values parts) {
    for (int i = 0; i < parts.count; i++)
        import_result(im, i, parts.items[i]);
}

static void import_split(Importer *im) {
    Value *x = import_input(im, 1);
    int axis = import_axis(im, axis_operand(im, 0), x->type.rank);
    int64_t count = import_required_int(im, "num_split");
    give_parts(im, split_equally(im, x, axis, count,
                                 dim_div(im->arena, x->type.dim[axis], dim_of(count))));
}

static void import_split_by_sizes(Importer *im) {
    Value *x = import_input(im, 0);
    Dims sizes = import_known_dims(im, import_input(im, 1), "the sizes");
    give_parts(im, lower_split(im, x, axis_operand(im, 2), sizes));
}

static void import_pad(Importer *im) {
    static const char *const modes[] = {"REFLECT", "SYMMETRIC", NULL};
    Value *x = import_input(im, 0);
    Dims before, after;
    tf_amounts(im, import_input(im, 1), x->type.rank, &before, &after);
    PadMode mode = import_choice(im, "mode", modes, 0) ? PAD_SYMMETRIC : (PadMode)im->argument;
    import_result(im, 0, lower_pad(im, x, before, after, mode, import_optional(im, 2)));
}

const ImportRow tf_shape_rows[] = {
    {"Shape", import_shape},
    {"ShapeN", import_shape},
    {"Size", import_size},
    {"Rank", import_rank},
    {"Fill", import_broadcast, 0},
    {"BroadcastTo", import_broadcast, 1},
    {"Range", row_range},
    {"Reshape", import_reshape},
    {"ExpandDims", import_expand_dims},
    {"Squeeze", import_squeeze},
    {"Transpose", import_transpose},
    {"Tile", row_tile},
    {"Concat", import_concat, AXIS_FIRST},
    {"ConcatV2", import_concat, AXIS_LAST},
    {"Pack", import_pack},
    {"Unpack", import_unpack},
    {"Split", import_split},
    {"SplitV", import_split_by_sizes},
    {"Pad", import_pad, PAD_CONSTANT},
    {"PadV2", import_pad, PAD_CONSTANT},
    {"MirrorPad", import_pad, PAD_REFLECT},
    {0},
};
