/* Paddle's interpolations. */
#include "compiler/import/paddle/paddle.h"

/* The first versions sample by the ratio of the sizes, even when they are given a scale. */
enum { FIRST_VERSION = 1 << 4 };

/* Empty if it is not given. */
static Floats given_scales(Importer *im) {
    Value *v = paddle_setting(im, "Scale scale");
    Floats scales = v ? import_known_floats(im, v, "the scale") : import_floats(im, "scale");
    return scales.count && scales.items[0] > 0 ? scales : (Floats){0};
}

static Dims given_size(Importer *im, int spatial, bool is_scaled) {
    static const char *const names[] = {"out_d", "out_h", "out_w"};
    int64_t extents[MAX_SPATIAL];
    for (int i = 0; i < MAX_SPATIAL; i++)
        extents[i] = import_int(im, names[i], -1);
    if (paddle_setting(im, "SizeTensor OutSize"))
        return paddle_dims(im, "SizeTensor OutSize");
    return is_scaled ? (Dims){0}
                     : import_dims_of(im, (Ints){spatial, extents + MAX_SPATIAL - spatial});
}

static ResizeAttrs sampling(Importer *im) {
    static const char *const methods[] = {"nearest",  "bicubic",   "linear",
                                          "bilinear", "trilinear", NULL};
    ResizeAttrs attrs = {.mode = im->argument & ~FIRST_VERSION};
    int method = import_choice(im, "interp_method", methods, -1);
    if (method >= 0)
        attrs.mode = method > 1 ? RESIZE_LINEAR : method ? RESIZE_CUBIC : RESIZE_NEAREST;
    bool centred = import_int(im, "align_mode", 1) == 0;
    if (attrs.mode == RESIZE_CUBIC)
        attrs.cubic_a = -0.75f;
    if (import_int(im, "align_corners", 1)) {
        attrs.coordinates = COORDINATES_ALIGN_CORNERS;
        attrs.rounding = attrs.mode == RESIZE_NEAREST ? NEAREST_HALF_UP : NEAREST_FLOOR;
    } else if (attrs.mode == RESIZE_CUBIC || (attrs.mode == RESIZE_LINEAR && centred)) {
        attrs.coordinates = COORDINATES_PYTORCH_HALF_PIXEL;
    }
    return attrs;
}

static void interpolate(Importer *im) {
    Value *x = paddle_x(im);
    bool last = paddle_channels_last(im);
    x = lower_sliding_input(im, x, &(Sliding){last});
    int rank = x->type.rank, spatial = rank - 2;
    Floats scales = given_scales(im);
    Dims size = given_size(im, spatial, scales.count);
    if (size.count ? size.count != spatial : scales.count != 1 && scales.count < spatial)
        import_fail(im, "it needs a size or a scale for each of %d axes", spatial);
    Type t = x->type;
    float factors[MAX_RANK] = {0};
    for (int i = 0; i < spatial; i++) {
        factors[1 + i] = size.count ? 0 : scales.items[scales.count == 1 ? 0 : i];
        t.dim[1 + i] =
            size.count ? size.items[i] : lower_scaled_extent(im, t.dim[1 + i], factors[1 + i]);
    }
    ResizeAttrs attrs = sampling(im);
    attrs.shape = type_shape(&t);
    for (int i = 1; attrs.mode == RESIZE_CUBIC && i <= spatial; i++)
        if (dim_is(t.dim[i], 1) && attrs.coordinates != COORDINATES_ALIGN_CORNERS)
            import_refuse(im, "a cubic result with an extent of 1 is not supported");
    /* Paddle copies an image that its scales leave at the same size. */
    if (!size.count && !(im->argument & FIRST_VERSION) && !type_same_shape(&t, &x->type) &&
        attrs.coordinates != COORDINATES_ALIGN_CORNERS)
        attrs.scales = (Floats){rank, factors};
    paddle_result(im, lower_channels_back(im, lower_resize(im, x, attrs), last));
}

static void grid_sample(Importer *im) {
    static const char *const modes[] = {"nearest", "bilinear", NULL};
    static const char *const outsides[] = {"zeros", "border", "reflection", NULL};
    Sampling s = {import_choice(im, "mode", modes, RESIZE_LINEAR),
                  import_choice(im, "padding_mode", outsides, OUTSIDE_ZEROS),
                  import_int(im, "align_corners", 1)};
    paddle_result(im, lower_grid_sample(im, paddle_x(im), import_slot(im, "Grid"), s));
}

const ImportRow paddle_resize_rows[] = {
    {"bicubic_interp_v2", interpolate, RESIZE_CUBIC},
    {"bilinear_interp", interpolate, RESIZE_LINEAR | FIRST_VERSION},
    {"bilinear_interp_v2", interpolate, RESIZE_LINEAR},
    {"grid_sampler", grid_sample},
    {"linear_interp_v2", interpolate, RESIZE_LINEAR},
    {"nearest_interp", interpolate, RESIZE_NEAREST | FIRST_VERSION},
    {"nearest_interp_v2", interpolate, RESIZE_NEAREST},
    {"trilinear_interp_v2", interpolate, RESIZE_LINEAR},
    {0},
};
