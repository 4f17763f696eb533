/* SSD's fixed boxes, and the decoding of offsets from them. */
#include "compiler/import/paddle/paddle.h"

#include <math.h>

enum { MAX_RATIOS = 256, MAX_SIZES = 256 };

typedef LIST(float) FloatList;

static Value *float_rows(Importer *im, Floats values, int64_t columns) {
    return paddle_literal(im, &(SourceAttr){"boxes", .floats = values}, ELEM_F32,
                          INTS(values.count / columns, columns));
}

/* 1 comes first, and none twice. */
static FloatList aspect_ratios(Importer *im) {
    Floats given = import_floats(im, "aspect_ratios");
    bool flip = import_int(im, "flip", 1);
    FloatList ratios = {0};
    LIST_PUSH(im->arena, &ratios, 1);
    if (given.count > MAX_RATIOS)
        import_refuse(im, "more than %d aspect ratios are not supported", MAX_RATIOS);
    for (int i = 0; i < given.count; i++) {
        bool is_new = true;
        for (int k = 0; k < ratios.count; k++)
            is_new = is_new && fabsf(given.items[i] - ratios.items[k]) >= 1e-6f;
        if (is_new)
            LIST_PUSH(im->arena, &ratios, given.items[i]);
        if (is_new && flip)
            LIST_PUSH(im->arena, &ratios, 1 / given.items[i]);
    }
    return ratios;
}

static void add_box(Importer *im, FloatList *corners, float side, float ratio) {
    float half[2] = {side * sqrtf(ratio) / 2, side / sqrtf(ratio) / 2};
    for (int i = 0; i < 4; i++)
        LIST_PUSH(im->arena, corners, i < 2 ? -half[i] : half[i - 2]);
}

/* [boxes, 4] around a centre at 0, in pixels. */
static Value *box_shapes(Importer *im) {
    Floats least = import_floats(im, "min_sizes"), most = import_floats(im, "max_sizes");
    FloatList ratios = aspect_ratios(im), corners = {0};
    int large_after = import_int(im, "min_max_aspect_ratios_order", 0) ? 0 : ratios.count - 1;
    if (!least.count || (most.count && most.count != least.count))
        import_fail(im, "its sizes do not pair up");
    if (least.count > MAX_SIZES)
        import_refuse(im, "more than %d sizes are not supported", MAX_SIZES);
    for (int i = 0; i < least.count; i++)
        for (int k = 0; k < ratios.count; k++) {
            add_box(im, &corners, least.items[i], ratios.items[k]);
            if (most.count && k == large_after)
                add_box(im, &corners, sqrtf(least.items[i] * most.items[i]), 1);
        }
    return float_rows(im, (Floats){corners.count, corners.items}, 4);
}

static Value *twice(Importer *im, Value *pair) {
    return lower_tile(im, pair, DIMS(dim_of(2)));
}

static Value *width_and_height(Importer *im, const Value *image) {
    if (image->type.rank != 4)
        import_fail(im, "it needs operands of rank 4");
    return lower_vector(im, ELEM_F32, DIMS(image->type.dim[3], image->type.dim[2]));
}

/* [height, width, 1, 2]: the column and the row of each cell. */
static Value *cells(Importer *im, Dim height, Dim width) {
    Dim one = dim_of(1);
    Value *both[] = {lower_iota(im, DIMS(one, width, one, one)),
                     lower_iota(im, DIMS(height, one, one, one))};
    for (int i = 0; i < 2; i++)
        both[i] =
            lower_expand(im, lower_cast(im, both[i], ELEM_F32), DIMS(height, width, one, one));
    return lower_concat(im, (Values){both, 2}, -1);
}

static void prior_box(Importer *im) {
    Value *x = import_slot(im, "Input"), *size = width_and_height(im, import_slot(im, "Image"));
    Value *step = lower_binary(im, OP_DIV, size, width_and_height(im, x));
    float steps[] = {import_float(im, "step_w", 0), import_float(im, "step_h", 0)};
    step = steps[0] == 0 || steps[1] == 0 ? step : float_rows(im, (Floats){2, steps}, 2);
    Value *y = cells(im, x->type.dim[2], x->type.dim[3]);
    y = lower_with_number(im, OP_ADD, y, import_float(im, "offset", 0.5f));
    y = lower_binary(im, OP_ADD, twice(im, lower_binary(im, OP_MUL, y, step)), box_shapes(im));
    y = lower_binary(im, OP_DIV, y, twice(im, size));
    y = import_int(im, "clip", 1) ? lower_activation(im, OP_CLIP, y, 0, 1) : y;
    import_slot_result(im, "Boxes", y);
    Value *variances = float_rows(im, import_floats(im, "variances"), 4);
    import_slot_result(im, "Variances", lower_expand(im, variances, type_shape(&y->type)));
}

static Value *pair_at(Importer *im, Value *boxes, int first) {
    return lower_take(im, boxes, -1, dim_of(first), dim_of(2), 1);
}

static Value *scaled_offsets(Importer *im) {
    Value *offsets = import_slot(im, "TargetBox"),
          *spread = import_optional_slot(im, "PriorBoxVar");
    Floats fixed = import_floats(im, "variance");
    spread = spread || !fixed.count ? spread : float_rows(im, fixed, 4);
    return spread ? lower_binary(im, OP_MUL, offsets, spread) : offsets;
}

static void box_coder(Importer *im) {
    static const char *const codes[] = {"decode_center_size", NULL};
    if (import_choice(im, "code_type", codes, -1) < 0 || import_int(im, "axis", 0))
        import_refuse(im, "only decoding on axis 0 is supported");
    Value *priors = import_slot(im, "PriorBox"), *offsets = scaled_offsets(im);
    bool in_pixels = !import_int(im, "box_normalized", 1);
    Value *low = pair_at(im, priors, 0),
          *side = lower_binary(im, OP_SUB, pair_at(im, priors, 2), low);
    side = lower_with_number(im, OP_ADD, side, in_pixels);
    Value *shift = lower_with_number(im, OP_ADD, pair_at(im, offsets, 0), 0.5);
    Value *centre = lower_binary(im, OP_ADD, low, lower_binary(im, OP_MUL, shift, side));
    Value *half = lower_binary(im, OP_MUL, lower_unary(im, OP_EXP, pair_at(im, offsets, 2)),
                               lower_with_number(im, OP_MUL, side, 0.5));
    Value *corners[] = {
        lower_binary(im, OP_SUB, centre, half),
        lower_with_number(im, OP_SUB, lower_binary(im, OP_ADD, centre, half), in_pixels)};
    paddle_result(im, lower_concat(im, (Values){corners, 2}, -1));
}

const ImportRow paddle_anchors_rows[] = {
    {"box_coder", box_coder, .limits = "decoding, on axis 0"},
    {"prior_box", prior_box},
    {0},
};
