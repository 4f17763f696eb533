/* Operators that pick elements. */
#include "compiler/import/tensorflow/tensorflow.h"

static void import_slice(Importer *im) {
    Value *x = import_input(im, 0);
    Dims begin = import_known_dims(im, import_input(im, 1), "the start");
    Dims given = import_known_dims(im, import_input(im, 2), "the size");
    int rank = x->type.rank;
    if (begin.count != rank || given.count != rank)
        import_fail(im, "it needs a start and a size for each of %d axes", rank);
    Dim sizes[MAX_RANK];
    int64_t steps[MAX_RANK];
    for (int i = 0; i < rank; i++) {
        sizes[i] = dim_is(given.items[i], -1) ? dim_sub(im->arena, x->type.dim[i], begin.items[i])
                                              : given.items[i];
        steps[i] = 1;
    }
    import_result(im, 0,
                  LOWER(im, OP_SLICE, (&(SliceAttrs){begin, {rank, sizes}, {rank, steps}}), x));
}

/* Python's x[...]: one entry for each thing between the commas. */
typedef struct {
    Dims begin, end;
    Ints strides;
} Subscripts;

static bool has_bit(Importer *im, const char *mask, int i) {
    return (uint64_t)import_int(im, mask, 0) >> i & 1;
}

/* How many axes an ellipsis stands for. */
static int unnamed_axes(Importer *im, int entries, int rank) {
    for (int i = 0; i < entries; i++)
        rank -= !has_bit(im, "ellipsis_mask", i) && !has_bit(im, "new_axis_mask", i);
    int64_t ellipses = import_int(im, "ellipsis_mask", 0);
    if (rank < 0 || ellipses < 0 || (ellipses & (ellipses - 1)))
        import_fail(im, "it has more subscripts than axes, or several ellipses");
    return rank;
}

static Value *subscript_axis(Importer *im, Value *x, int axis, const Subscripts *s, int i) {
    Dim begin = s->begin.items[i], end = s->end.items[i];
    int64_t stride = s->strides.items[i];
    if (has_bit(im, "shrink_axis_mask", i))
        return lower_take(
            im, x, axis, dim_high(begin) < 0 ? dim_add(im->arena, begin, x->type.dim[axis]) : begin,
            dim_of(1), 1);
    if (has_bit(im, "begin_mask", i))
        begin = dim_of(stride > 0 ? 0 : -1);
    if (has_bit(im, "end_mask", i))
        end = dim_of(stride > 0 ? INT64_MAX : INT64_MIN);
    return lower_slice(im, x, INTS(axis), DIMS(begin), DIMS(end), INTS(stride));
}

static void import_strided_slice(Importer *im) {
    enum { MASK_BITS = 32 };
    Value *x = import_input(im, 0);
    Subscripts s = {import_known_dims(im, import_input(im, 1), "the start"),
                    import_known_dims(im, import_input(im, 2), "the end"),
                    import_known_ints(im, import_input(im, 3), "the strides")};
    if (s.begin.count > MASK_BITS || s.end.count != s.begin.count ||
        s.strides.count != s.begin.count)
        import_fail(im, "its start, end and strides must have one length, of at most 32");
    int unnamed = unnamed_axes(im, s.begin.count, x->type.rank), axis = 0;
    Type result = {0};
    for (int i = 0; i < s.begin.count; i++)
        if (has_bit(im, "ellipsis_mask", i)) {
            for (int k = 0; k < unnamed; k++)
                lower_push(im, &result, x->type.dim[axis++]);
        } else if (has_bit(im, "new_axis_mask", i)) {
            lower_push(im, &result, dim_of(1));
        } else {
            x = subscript_axis(im, x, axis++, &s, i);
            if (!has_bit(im, "shrink_axis_mask", i))
                lower_push(im, &result, x->type.dim[axis - 1]);
        }
    while (axis < x->type.rank)
        lower_push(im, &result, x->type.dim[axis++]);
    import_result(im, 0, lower_reshape(im, x, type_shape(&result)));
}

static void import_reverse(Importer *im) {
    Ints axes = import_known_ints(im, import_input(im, 1), "the axes");
    import_result(im, 0, lower_flip(im, import_input(im, 0), axes));
}

/* Brings the axis next to the batch axes, gathers there, and puts those between back in front. */
static Value *gather_in_batches(Importer *im, Value *x, Value *indices, int axis, int batch_axes) {
    int index_axes = indices->type.rank - batch_axes;
    x = lower_move_axis(im, x, axis, batch_axes);
    x = LOWER(im, OP_GATHER_ND, &(GatherNdAttrs){batch_axes}, x,
              lower_unsqueeze(im, indices, INTS(-1)));
    for (int i = batch_axes; i < axis; i++)
        x = lower_move_axis(im, x, i + index_axes, i);
    return x;
}

static void import_gather(Importer *im) {
    Value *x = import_input(im, 0), *indices = import_input(im, 1), *given = import_optional(im, 2);
    int axis = import_axis(im, given ? import_known_int(im, given, "the axis") : 0, x->type.rank);
    int64_t batch_axes = import_int(im, "batch_dims", 0);
    batch_axes += batch_axes < 0 ? indices->type.rank : 0;
    if (batch_axes < 0 || batch_axes > axis || batch_axes > indices->type.rank)
        import_fail(im, "batch_dims is out of range");
    import_result(im, 0,
                  batch_axes ? gather_in_batches(im, x, indices, axis, (int)batch_axes)
                             : lower_gather(im, x, indices, axis));
}

/* Refuses a node that is to pass over indices that are out of range. */
static Value *strict_indices(Importer *im, int index) {
    static const char *const policies[] = {"", "DEFAULT", "ERROR", NULL};
    import_choice(im, "bad_indices_policy", policies, 0);
    return import_input(im, index);
}

static void import_gather_nd(Importer *im) {
    Value *x = import_input(im, 0);
    import_result(im, 0, LOWER(im, OP_GATHER_ND, NULL, x, strict_indices(im, 1)));
}

static Value *scatter(Importer *im, Value *x, int first) {
    Value *indices = strict_indices(im, first), *updates = import_input(im, first + 1);
    return lower_scatter_nd(im, x, indices, updates, (ScatterMode)im->argument);
}

static void import_tensor_scatter(Importer *im) {
    import_result(im, 0, scatter(im, import_input(im, 0), 1));
}

static void import_scatter(Importer *im) {
    Elem elem = import_input(im, 1)->type.elem;
    Dims shape = import_known_dims(im, import_input(im, 2), "the shape");
    import_result(im, 0, scatter(im, lower_filled(im, elem, 0, shape), 0));
}

static void import_one_hot(Importer *im) {
    Value *indices = import_input(im, 0), *on = import_input(im, 2), *off = import_input(im, 3);
    Dim depth = import_known_dim(im, import_input(im, 1), "the depth");
    import_result(im, 0, lower_one_hot(im, indices, depth, import_int(im, "axis", -1), off, on));
}

static void import_where(Importer *im) {
    import_result(im, 0, lower_non_zero(im, import_input(im, 0)));
}

/* A negative number of diagonals keeps the whole triangle. */
static void import_band_part(Importer *im) {
    Value *x = import_input(im, 0);
    int64_t below = import_known_int(im, import_input(im, 1), "the number of diagonals");
    int64_t above = import_known_int(im, import_input(im, 2), "the number of diagonals");
    if (below >= 0)
        x = lower_triangle(im, x, lower_dim(im, ELEM_I64, dim_of(-below)), true);
    if (above >= 0)
        x = lower_triangle(im, x, lower_dim(im, ELEM_I64, dim_of(above)), false);
    import_result(im, 0, x);
}

const ImportRow tf_index_rows[] = {
    {"Slice", import_slice},
    {"StridedSlice", import_strided_slice},
    {"ReverseV2", import_reverse},
    {"Gather", import_gather},
    {"GatherV2", import_gather},
    {"GatherNd", import_gather_nd},
    {"ScatterNd", import_scatter, SCATTER_ADD},
    {"TensorScatterUpdate", import_tensor_scatter, SCATTER_SET},
    {"TensorScatterAdd", import_tensor_scatter, SCATTER_ADD},
    {"OneHot", import_one_hot},
    {"Where", import_where},
    {"MatrixBandPart", import_band_part},
    {0},
};
