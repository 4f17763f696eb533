/* Extents that frameworks scale in f32, kept as exact dimensions. */
#include "compiler/import/lower.h"
#include "ir/eval.h"

#include <math.h>

enum { MAX_DENOMINATOR = 1024, CHECKED_EXTENT = 1 << 14 };

typedef struct {
    float factor;
    bool divide, round_up;
} Scaling;

static float scaled(Scaling s, int64_t extent) {
    float exact = s.divide ? (float)extent / s.factor : (float)extent * s.factor;
    return s.round_up ? ceilf(exact) : floorf(exact);
}

static bool fraction_agrees(Scaling s, int64_t numerator, int64_t denominator) {
    for (int64_t extent = 1; extent <= CHECKED_EXTENT; extent++) {
        int64_t whole = (extent * numerator + (s.round_up ? denominator - 1 : 0)) / denominator;
        if ((float)whole != scaled(s, extent))
            return false;
    }
    return true;
}

/* A free extent is scaled by a fraction, if one rounds as f32 does on all sizes of image. */
static bool scale_extent(Arena *arena, Scaling s, Dim extent, Dim *out) {
    double ratio = s.divide ? 1.0 / s.factor : s.factor;
    if (!(ratio > 0 && ratio < 0x1p20))
        return false;
    if (dim_is_constant(extent)) {
        bool fits = extent.value >= 0 && extent.value <= TENSOR_MAX_ELEMENTS;
        *out = dim_of(fits ? (int64_t)scaled(s, extent.value) : 0);
        return fits;
    }
    for (int64_t denominator = 1; denominator <= MAX_DENOMINATOR; denominator++) {
        int64_t numerator = llround(ratio * (double)denominator);
        if (!numerator || !fraction_agrees(s, numerator, denominator))
            continue;
        Dim product = dim_mul(arena, extent, dim_of(numerator));
        *out = (s.round_up ? dim_ceil_div : dim_div)(arena, product, dim_of(denominator));
        return true;
    }
    return false;
}

Dim lower_scaled_extent(Importer *im, Dim extent, float scale) {
    Dim result;
    if (scale_extent(im->arena, (Scaling){scale}, extent, &result))
        return result;
    if (dim_is_constant(extent) || !(scale > 0))
        import_fail(im, "the scale %g is out of range", scale);
    import_refuse(
        im, "the scale %g of the free extent %s rounds irregularly; pin it with --input-shape",
        scale, dim_text(im->arena, extent));
}

/* The whole parts of a product or quotient of extents and constants, or NULL. */
static const Dim *scaled_extents(Arena *arena, Opcode rounding, Value *x) {
    const Node *n = x->def;
    if ((n->op != OP_MUL && n->op != OP_DIV) || value_known_tensor(x))
        return NULL;
    int side = n->op == OP_MUL && value_known_tensor(n->in[0]);
    const Dim *extents = value_known_dims(n->in[side]);
    const Tensor *factors = value_known_tensor(n->in[!side]);
    if (!extents || !factors)
        return NULL;
    int64_t count = type_elements(arena, &x->type).value, factor_count = tensor_elements(factors);
    if (!dim_is(type_elements(arena, &n->in[side]->type), count) ||
        (factor_count != 1 && factor_count != count))
        return NULL;
    Dim *out = NEW_ARRAY(arena, Dim, count);
    for (int64_t i = 0; i < count; i++) {
        Scaling s = {(float)tensor_get(factors, i % factor_count), n->op == OP_DIV,
                     rounding == OP_CEIL};
        if ((rounding == OP_CAST && dim_low(extents[i]) < 0) ||
            !scale_extent(arena, s, extents[i], &out[i]))
            return NULL;
    }
    return out;
}

Value *lower_to_whole(Importer *im, Opcode op, Value *x, Elem to) {
    const Dim *known = x->type.elem == ELEM_F32 ? scaled_extents(im->arena, op, x) : NULL;
    if (!known)
        return import_built(im, build_cast(im->g, op == OP_CAST ? x : lower_unary(im, op, x), to));
    Tensor t = tensor_of_type(&x->type);
    return import_built(im, build_dims(im->g, to, (Ints){t.rank, t.shape},
                                       (Dims){(int)tensor_elements(&t), known}));
}

Value *lower_resize(Importer *im, Value *x, ResizeAttrs attrs) {
    Dim shape[MAX_RANK];
    int rank = x->type.rank;
    if ((attrs.shape.count ? attrs.shape.count : attrs.scales.count) != rank)
        import_fail(im, "it needs a size or a scale for each of %d axes", rank);
    for (int i = 0; !attrs.shape.count && i < rank; i++)
        shape[i] = lower_scaled_extent(im, x->type.dim[i], attrs.scales.items[i]);
    if (!attrs.shape.count &&
        (attrs.coordinates == COORDINATES_ALIGN_CORNERS || attrs.coordinates == COORDINATES_CROP))
        attrs.scales = (Floats){0};
    attrs.shape = attrs.shape.count ? attrs.shape : (Dims){rank, shape};
    if (x->type.elem == ELEM_F32 || attrs.mode != RESIZE_NEAREST)
        return LOWER(im, OP_RESIZE, &attrs, x);
    if (elem_size(x->type.elem) > 1)
        import_refuse(im, "resizing %s is not supported", elem_names[x->type.elem]);
    return lower_cast(im, LOWER(im, OP_RESIZE, &attrs, lower_cast(im, x, ELEM_F32)), x->type.elem);
}
