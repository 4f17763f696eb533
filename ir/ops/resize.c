/* The taps of the last axis that changes, but at least of the last but one, are summed outermost.
 * Inside, those of all earlier axes are summed in row-major order, their weights multiplied. */
#include "ir/ops/resize.h"

#include "ir/ops/reference.h"
#include "qcc/sampling.h"

static bool infer_fractions(Infer *s, Floats list, const char *name, float least) {
    for (int i = 0; i < list.count; i++)
        if (!(list.items[i] >= least && isfinite(list.items[i])))
            return infer_error(s, "%s cannot have the entry %g", name, list.items[i]);
    return !list.count || infer_per_axis(s, list.count, name);
}

static bool infer(Infer *s) {
    const ResizeAttrs *a = s->attrs;
    const Type *x = s->in[0];
    if (x->rank < 1)
        return infer_error(s, "the input cannot be a scalar");
    if (!infer_per_axis(s, a->shape.count, "shape") ||
        !infer_fractions(s, a->scales, "scales", 0) ||
        !infer_fractions(s, a->crop_begin, "crop_begin", -FLT_MAX) ||
        !infer_fractions(s, a->crop_end, "crop_end", -FLT_MAX))
        return false;
    if ((a->mode != RESIZE_NEAREST || a->coordinates == COORDINATES_CROP) &&
        !infer_elem(s, 0, ELEM_F32))
        return false;
    for (int i = 0; i < x->rank; i++)
        if (!dim_equal(x->dim[i], a->shape.items[i]) &&
            !infer_at_least(s, x->dim[i], dim_min(s->arena, a->shape.items[i], dim_of(1)),
                            "an extent to resize"))
            return false;
    return infer_shape(s, x->elem, a->shape);
}

static QccResizeAxis resize_axis(const Eval *e, int i) {
    const ResizeAttrs *a = e->attrs;
    return (QccResizeAxis){
        .in = e->in[0]->shape[i],
        .out = e->out[0].shape[i],
        .scale = a->scales.count ? a->scales.items[i] : 0,
        .crop_begin = a->crop_begin.count ? a->crop_begin.items[i] : 0,
        .crop_end = a->crop_end.count ? a->crop_end.items[i] : 1,
        .cubic_a = a->cubic_a,
        .mode = (QccResizeMode)a->mode,
        .coordinates = (QccResizeCoordinates)a->coordinates,
        .rounding = (QccResizeRounding)a->rounding,
        .exclude_outside = a->exclude_outside,
        .antialias = a->antialias,
    };
}

/* The cells that one cell of the result is made from. */
typedef struct {
    Tensor box; /* their shape */
    int64_t first[MAX_RANK];
    float *weights[MAX_RANK];
} Footprint;

static float blend(const Tensor *x, Footprint f, int outermost) {
    int64_t taps = f.box.shape[outermost];
    float total = 0;
    f.box.shape[outermost] = 1;
    for (int64_t k = 0; k < taps; k++, f.first[outermost]++) {
        float sum = 0;
        FOR_EACH_PLACE (p, &f.box) {
            int64_t at[MAX_RANK];
            float weight = 1;
            for (int i = 0; i < x->rank; i++) {
                at[i] = f.first[i] + p.at[i];
                weight *= i < outermost ? f.weights[i][p.at[i]] : 1;
            }
            sum = fmaf(weight, tensor_floats(x)[tensor_index(x, at, x->rank)], sum);
        }
        total = fmaf(f.weights[outermost][k], sum, total);
    }
    return total;
}

static bool eval(Eval *e) {
    const ResizeAttrs *a = e->attrs;
    const Tensor *x = e->in[0];
    Tensor *y = &e->out[0];
    QccResizeAxis axes[MAX_RANK] = {0};
    Footprint f = {*x};
    if (!tensor_elements(y))
        return true;
    for (int i = 0; i < x->rank; i++) {
        axes[i] = resize_axis(e, i);
        f.weights[i] = NEW_ARRAY(e->arena, float, qcc_resize_max_taps(&axes[i]));
    }
    int outermost = x->rank - 1 - (x->rank > 1 && qcc_resize_keeps(&axes[x->rank - 1]));
    FOR_EACH_PLACE (p, y) {
        for (int i = 0; i < x->rank; i++) {
            QccTaps taps = qcc_resize_taps(&axes[i], p.at[i], f.weights[i]);
            f.first[i] = taps.first;
            f.box.shape[i] = taps.count;
        }
        if (!tensor_elements(&f.box))
            tensor_floats(y)[p.index] = a->outside_value;
        else if (a->mode == RESIZE_NEAREST)
            tensor_move(y, p.index, x, tensor_index(x, f.first, x->rank), 1);
        else
            tensor_floats(y)[p.index] = blend(x, f, outermost);
    }
    return true;
}

static bool picked_channels(const Node *n, int *source) {
    const ResizeAttrs *a = n->attrs;
    float scale = a->scales.count ? a->scales.items[a->scales.count - 1] : 0;
    return a->mode == RESIZE_NEAREST && a->coordinates != COORDINATES_CROP &&
           (scale == 0 || scale == 1) && op_same_channels(n, source);
}

static const char *const modes[] = {QCC_RESIZE_MODES, NULL};
static const char *const coordinates[] = {QCC_RESIZE_COORDINATES, NULL};
static const char *const roundings[] = {QCC_RESIZE_ROUNDINGS, NULL};

static const AttrDesc schema[] = {
    ATTR(ResizeAttrs, shape, ATTR_DIMS, .role = ROLE_PER_AXIS),
    ATTR(ResizeAttrs, scales, ATTR_FLOATS, .role = ROLE_PER_AXIS),
    ATTR(ResizeAttrs, mode, ATTR_ENUM, .choices = modes),
    ATTR(ResizeAttrs, coordinates, ATTR_ENUM, .choices = coordinates),
    ATTR(ResizeAttrs, rounding, ATTR_ENUM, .choices = roundings),
    ATTR(ResizeAttrs, cubic_a, ATTR_FLOAT),
    ATTR(ResizeAttrs, exclude_outside, ATTR_BOOL),
    ATTR(ResizeAttrs, antialias, ATTR_BOOL),
    ATTR(ResizeAttrs, crop_begin, ATTR_FLOATS, .role = ROLE_PER_AXIS),
    ATTR(ResizeAttrs, crop_end, ATTR_FLOATS, .role = ROLE_PER_AXIS),
    ATTR(ResizeAttrs, outside_value, ATTR_FLOAT),
    {0},
};

const OpDesc op_resize = {
    .name = "resize",
    .inputs = 1,
    .outputs = 1,
    .flags = OP_ANY_LAYOUT,
    OP_ATTRS(ResizeAttrs, schema),
    .infer = infer,
    .eval = eval,
    .quant = QUANT_ABSORBS,
    .channel_map = picked_channels,
};
