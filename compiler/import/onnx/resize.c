/* ONNX's Resize and Upsample. */
#include "compiler/import/onnx/onnx.h"

#include <math.h>

static ResizeMode resize_mode(Importer *im) {
    static const char *const modes[] = {"nearest", "linear", "cubic", "bilinear", NULL};
    int mode = import_choice(im, "mode", modes, RESIZE_NEAREST);
    return mode > RESIZE_CUBIC ? RESIZE_LINEAR : (ResizeMode)mode;
}

/* Upsample, and Resize before opset 11: the nearest cell is rounded down when enlarging and up
 * when shrinking. */
static void upsample(Importer *im) {
    Value *x = import_input(im, 0);
    ResizeAttrs attrs = {.mode = resize_mode(im)};
    attrs.scales = im->version < 9 ? import_floats(im, "scales")
                                   : import_known_floats(im, import_input(im, 1), "the scales");
    bool enlarges = false, shrinks = false;
    for (int i = 0; attrs.mode == RESIZE_NEAREST && i < attrs.scales.count; i++) {
        enlarges = enlarges || attrs.scales.items[i] > 1;
        shrinks = shrinks || attrs.scales.items[i] < 1;
    }
    if (enlarges && shrinks)
        import_refuse(im, "before opset 11 it cannot enlarge one axis and shrink another");
    attrs.rounding = shrinks ? NEAREST_CEIL : NEAREST_FLOOR;
    import_result(im, 0, lower_resize(im, x, attrs));
}

static ResizeAttrs resize_attrs(Importer *im) {
    static const char *const coordinates[] = {
        [COORDINATES_ASYMMETRIC] = "asymmetric",
        [COORDINATES_HALF_PIXEL] = "half_pixel",
        [COORDINATES_PYTORCH_HALF_PIXEL] = "pytorch_half_pixel",
        [COORDINATES_HALF_PIXEL_SYMMETRIC] = "half_pixel_symmetric",
        [COORDINATES_ALIGN_CORNERS] = "align_corners",
        [COORDINATES_CENTRE] = "tf_half_pixel_for_nn",
        [COORDINATES_CROP] = "tf_crop_and_resize",
        NULL};
    static const char *const roundings[] = {[NEAREST_FLOOR] = "floor",
                                            [NEAREST_CEIL] = "ceil",
                                            [NEAREST_HALF_DOWN] = "round_prefer_floor",
                                            [NEAREST_HALF_UP] = "round_prefer_ceil",
                                            NULL};
    ResizeAttrs attrs = {
        .mode = resize_mode(im),
        .coordinates = import_choice(im, "coordinate_transformation_mode", coordinates,
                                     COORDINATES_HALF_PIXEL),
        .rounding = import_choice(im, "nearest_mode", roundings, NEAREST_HALF_DOWN),
        .cubic_a = import_float(im, "cubic_coeff_a", -0.75f),
        .exclude_outside = import_int(im, "exclude_outside", 0),
        .antialias = import_int(im, "antialias", 0),
        .outside_value = import_float(im, "extrapolation_value", 0),
    };
    attrs.cubic_a = attrs.mode == RESIZE_CUBIC ? attrs.cubic_a : 0;
    return attrs;
}

/* An unused operand may be omitted or empty. */
static Value *used(Importer *im, int index) {
    Value *v = import_optional(im, index);
    return v && !dim_is(type_elements(im->arena, &v->type), 0) ? v : NULL;
}

static void check_length(Importer *im, int count, int wanted, const char *what) {
    if (count != wanted)
        import_fail(im, "it has %d %s, but needs %d", count, what, wanted);
}

/* An entry for each axis of x: from `values` for those in `axes`, and `fill` for the others. */
static Floats spread(Importer *im, const Value *x, Ints axes, const float *values, float fill) {
    int rank = x->type.rank;
    float *items = NEW_ARRAY(im->arena, float, rank);
    for (int i = 0; i < rank; i++)
        items[i] = fill;
    for (int i = 0; i < axes.count; i++)
        items[import_axis(im, axes.items[i], rank)] = values[i];
    return (Floats){rank, items};
}

/* One scale for all the axes, the least or the greatest that the sizes ask for. */
static void keep_aspect(Importer *im, const Value *x, Ints axes, bool greatest, Dim *shape,
                        ResizeAttrs *attrs) {
    double scale = greatest ? 0 : INFINITY;
    for (int i = 0; i < axes.count; i++) {
        int axis = import_axis(im, axes.items[i], x->type.rank);
        if (!dim_is_constant(shape[axis]) || !dim_is_constant(x->type.dim[axis]))
            import_refuse(
                im, "keeping the aspect ratio needs fixed extents; pin them with --input-shape");
        scale = (greatest ? fmax : fmin)(scale, (double)shape[axis].value /
                                                    (double)x->type.dim[axis].value);
    }
    if (!(scale > 0 && scale < 0x1p20))
        import_fail(im, "the scale %g is out of range", scale);
    float *scales = NEW_ARRAY(im->arena, float, axes.count);
    for (int i = 0; i < axes.count; i++) {
        int axis = import_axis(im, axes.items[i], x->type.rank);
        shape[axis] = dim_of(llround(scale * (double)x->type.dim[axis].value));
        scales[i] = (float)scale;
    }
    attrs->scales = spread(im, x, axes, scales, 1);
}

static void set_sizes(Importer *im, const Value *x, Ints axes, int policy, ResizeAttrs *attrs) {
    Dims sizes = import_known_dims(im, import_input(im, 3), "the sizes");
    check_length(im, sizes.count, axes.count, "sizes");
    Dim *shape = arena_copy(im->arena, x->type.dim, sizeof x->type.dim);
    for (int i = 0; i < axes.count; i++)
        shape[import_axis(im, axes.items[i], x->type.rank)] = sizes.items[i];
    if (policy)
        keep_aspect(im, x, axes, policy == 2, shape, attrs);
    attrs->shape = (Dims){x->type.rank, shape};
}

static void set_scales(Importer *im, const Value *x, Ints axes, ResizeAttrs *attrs) {
    Floats scales = import_known_floats(im, import_input(im, 2), "the scales");
    check_length(im, scales.count, axes.count, "scales");
    attrs->scales = spread(im, x, axes, scales.items, 1);
}

static void resize(Importer *im) {
    static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};
    if (im->version < 11) {
        upsample(im);
        return;
    }
    Value *x = import_input(im, 0);
    ResizeAttrs attrs = resize_attrs(im);
    Ints axes =
        import_attr(im, "axes") ? import_ints(im, "axes") : lower_axis_range(im, 0, x->type.rank);
    int policy = import_choice(im, "keep_aspect_ratio_policy", policies, 0);
    if (used(im, 3)) {
        set_sizes(im, x, axes, policy, &attrs);
    } else {
        set_scales(im, x, axes, &attrs);
    }
    if (attrs.coordinates == COORDINATES_CROP) {
        Floats region = import_known_floats(im, import_input(im, 1), "the region");
        check_length(im, region.count, 2 * axes.count, "bounds of the region");
        attrs.crop_begin = spread(im, x, axes, region.items, 0);
        attrs.crop_end = spread(im, x, axes, region.items + axes.count, 1);
    }
    import_result(im, 0, lower_resize(im, x, attrs));
}

const ImportRow onnx_resize_rows[] = {
    {"Resize", resize, .limits = "known sizes, or constant scales"},
    {"Upsample", upsample, .limits = "constant scales"},
    {0},
};
