/* Operators that resize images or trade their space for depth or batch. */
#include "compiler/import/tensorflow/tensorflow.h"

static void import_resize(Importer *im) {
    Value *x = import_input(im, 0);
    Dims size = import_known_dims(im, import_input(im, 1), "the size");
    if (x->type.rank != 4 || size.count != 2)
        import_fail(im, "it needs an image of rank 4, and a height and a width");
    bool corners = import_int(im, "align_corners", 0), nearest = im->argument == RESIZE_NEAREST;
    bool centres = import_int(im, "half_pixel_centers", 0), cubic = im->argument == RESIZE_CUBIC;
    ResizeAttrs attrs = {
        .shape = DIMS(x->type.dim[0], size.items[0], size.items[1], x->type.dim[3]),
        .mode = (ResizeMode)im->argument,
        .coordinates = corners    ? COORDINATES_ALIGN_CORNERS
                       : !centres ? COORDINATES_ASYMMETRIC
                       : nearest  ? COORDINATES_CENTRE
                                  : COORDINATES_HALF_PIXEL,
        .rounding = nearest && corners ? NEAREST_HALF_UP : NEAREST_FLOOR,
        .cubic_a = !cubic    ? 0
                   : centres ? -0.5f
                             : -0.75f,
        .exclude_outside = cubic && centres,
    };
    import_result(im, 0, lower_resize(im, nearest ? x : lower_cast(im, x, ELEM_F32), attrs));
}

static Blocks read_blocks(Importer *im) {
    return (Blocks){import_required_int(im, "block_size"), tf_channels_last(im)};
}

static void import_depth_to_space(Importer *im) {
    import_result(im, 0, lower_depth_to_space(im, import_input(im, 0), read_blocks(im)));
}

static void import_space_to_depth(Importer *im) {
    import_result(im, 0, lower_space_to_depth(im, import_input(im, 0), read_blocks(im)));
}

/* The block, and the amounts to pad or crop with zeros for the other axes. */
typedef struct {
    Ints block;
    Dim before[MAX_RANK], after[MAX_RANK];
} BatchBlocks;

static BatchBlocks read_batch_blocks(Importer *im, int rank, int sign) {
    BatchBlocks b = {import_known_ints(im, import_input(im, 1), "the block")};
    Dims before, after;
    if (b.block.count >= rank)
        import_fail(im, "its block has too many axes");
    tf_amounts(im, import_input(im, 2), b.block.count, &before, &after);
    for (int i = 0; i < b.block.count; i++) {
        if (b.block.items[i] < 1)
            import_fail(im, "its block must be positive");
        b.before[1 + i] = dim_mul(im->arena, before.items[i], dim_of(sign));
        b.after[1 + i] = dim_mul(im->arena, after.items[i], dim_of(sign));
    }
    return b;
}

static Value *pad_blocks(Importer *im, Value *x, const BatchBlocks *b) {
    int rank = x->type.rank;
    return lower_pad(im, x, (Dims){rank, b->before}, (Dims){rank, b->after}, PAD_CONSTANT, NULL);
}

/* Makes two axes of one. */
static Value *unflatten(Importer *im, Value *x, int axis, Dim outer, Dim inner) {
    Type t = {0};
    for (int i = 0; i < x->type.rank; i++) {
        lower_push(im, &t, i == axis ? outer : x->type.dim[i]);
        if (i == axis)
            lower_push(im, &t, inner);
    }
    return lower_reshape(im, x, type_shape(&t));
}

/* An axis at a time, which keeps the rank low. The first axis of the block ends up outermost. */
static void import_space_to_batch(Importer *im) {
    Value *x = import_input(im, 0);
    BatchBlocks b = read_batch_blocks(im, x->type.rank, 1);
    x = pad_blocks(im, x, &b);
    for (int axis = b.block.count; axis >= 1; axis--) {
        Dim block = dim_of(b.block.items[axis - 1]);
        x = unflatten(im, x, axis, dim_div(im->arena, x->type.dim[axis], block), block);
        x = lower_flatten(im, lower_move_axis(im, x, axis + 1, 0), 0, 2);
    }
    import_result(im, 0, x);
}

static void import_batch_to_space(Importer *im) {
    Value *x = import_input(im, 0);
    BatchBlocks b = read_batch_blocks(im, x->type.rank, -1);
    for (int axis = 1; axis <= b.block.count; axis++) {
        Dim block = dim_of(b.block.items[axis - 1]);
        x = unflatten(im, x, 0, block, dim_div(im->arena, x->type.dim[0], block));
        x = lower_flatten(im, lower_move_axis(im, x, 0, axis + 1), axis, axis + 2);
    }
    import_result(im, 0, pad_blocks(im, x, &b));
}

const ImportRow tf_image_rows[] = {
    {"ResizeNearestNeighbor", import_resize, RESIZE_NEAREST},
    {"ResizeBilinear", import_resize, RESIZE_LINEAR},
    {"ResizeBicubic", import_resize, RESIZE_CUBIC,
     "exact weights, where TensorFlow rounds positions to 1/1024"},
    {"DepthToSpace", import_depth_to_space},
    {"SpaceToDepth", import_space_to_depth},
    {"SpaceToBatchND", import_space_to_batch},
    {"BatchToSpaceND", import_batch_to_space},
    {0},
};
