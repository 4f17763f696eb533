/* ONNX's operators that read or change shapes. */
#include "compiler/import/onnx/onnx.h"

static int clamped_axis(int64_t axis, int rank) {
    axis += axis < 0 ? rank : 0;
    return (int)(axis < 0 ? 0 : axis > rank ? rank : axis);
}

static void shape(Importer *im) {
    const Type *t = &import_input(im, 0)->type;
    int start = clamped_axis(import_int(im, "start", 0), t->rank);
    int end = clamped_axis(import_int(im, "end", t->rank), t->rank);
    import_result(
        im, 0, lower_vector(im, ELEM_I64, (Dims){end > start ? end - start : 0, t->dim + start}));
}

static void size(Importer *im) {
    import_result(im, 0,
                  lower_dim(im, ELEM_I64, type_elements(im->arena, &import_input(im, 0)->type)));
}

static void reshape(Importer *im) {
    Value *x = import_input(im, 0);
    Dims wanted = import_known_dims(im, import_input(im, 1), "the shape");
    import_result(im, 0, lower_reshape_like_numpy(im, x, wanted, !import_int(im, "allowzero", 0)));
}

static void flatten(Importer *im) {
    import_result(im, 0, lower_as_matrix(im, import_input(im, 0), import_int(im, "axis", 1)));
}

static void squeeze(Importer *im) {
    import_result(im, 0, lower_squeeze(im, import_input(im, 0), onnx_ints(im, "axes", 1, 13)));
}

static void unsqueeze(Importer *im) {
    import_result(im, 0, lower_unsqueeze(im, import_input(im, 0), onnx_ints(im, "axes", 1, 13)));
}

static void transpose(Importer *im) {
    Value *x = import_input(im, 0);
    int64_t reversed[MAX_RANK];
    for (int i = 0; i < x->type.rank; i++)
        reversed[i] = x->type.rank - 1 - i;
    Ints perm = import_ints(im, "perm");
    import_result(im, 0,
                  lower_transpose(im, x, perm.count ? perm : (Ints){x->type.rank, reversed}));
}

static void expand(Importer *im) {
    Value *x = import_input(im, 0);
    import_result(im, 0,
                  lower_expand(im, x, import_known_dims(im, import_input(im, 1), "the shape")));
}

static void concat(Importer *im) {
    import_result(im, 0, lower_concat(im, import_inputs(im), import_required_int(im, "axis")));
}

static void split(Importer *im) {
    Value *x = import_input(im, 0), *given = import_optional(im, 1);
    int64_t axis = import_int(im, "axis", 0);
    Dims sizes = given ? import_known_dims(im, given, "the sizes")
                       : import_dims_of(im, import_ints(im, "split"));
    int64_t count = import_int(im, "num_outputs", im->node->outputs.count);
    Values parts =
        sizes.count ? lower_split(im, x, axis, sizes) : lower_split_evenly(im, x, axis, count);
    if (parts.count != im->node->outputs.count)
        import_fail(im, "it makes %d parts for %d outputs", parts.count, im->node->outputs.count);
    for (int i = 0; i < parts.count; i++)
        import_result(im, i, parts.items[i]);
}

static Blocks blocks(Importer *im) {
    static const char *const modes[] = {"DCR", "CRD", NULL};
    return (Blocks){import_required_int(im, "blocksize"), false,
                    import_choice(im, "mode", modes, 0)};
}

static void depth_to_space(Importer *im) {
    import_result(im, 0, lower_depth_to_space(im, import_input(im, 0), blocks(im)));
}

static void space_to_depth(Importer *im) {
    import_result(im, 0, lower_space_to_depth(im, import_input(im, 0), blocks(im)));
}

const ImportRow onnx_shape_rows[] = {
    {"Concat", concat},
    {"DepthToSpace", depth_to_space},
    {"Expand", expand, .limits = "known shape"},
    {"Flatten", flatten},
    {"Reshape", reshape, .limits = "known shape"},
    {"Shape", shape},
    {"Size", size},
    {"SpaceToDepth", space_to_depth},
    {"Split", split, .limits = "known sizes"},
    {"Squeeze", squeeze, .limits = "constant axes; without axes, free extents stay"},
    {"Tile", row_tile, .limits = "known repeats"},
    {"Transpose", transpose},
    {"Unsqueeze", unsqueeze, .limits = "constant axes"},
    {0},
};
