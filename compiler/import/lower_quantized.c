#include "compiler/import/lower_quantized.h"

#include "compiler/import/driver.h"
#include "ir/eval.h"

#include <math.h>

enum { MAX_MOVES = 32 };

static bool is_per_tensor(const Grid *grid) {
    return grid->scale.count == 1 && grid->zero_point.count <= 1;
}

static float scale_at(const Grid *grid, int64_t index) {
    return grid->scale.items[index % grid->scale.count];
}

static float zero_point_at(const Grid *grid, int64_t index) {
    Ints points = grid->zero_point;
    return points.count ? (float)points.items[index % points.count] : 0;
}

/* How many scales there are along the grid's axis. A filter of zeros may have a scale of 0. */
static int64_t checked_count(Importer *im, Value *x, const Grid *grid) {
    int scales = grid->scale.count, points = grid->zero_point.count;
    int count = scales > points ? scales : points;
    if (!scales || (scales > 1 && points > 1 && scales != points) ||
        (count > 1 && !dim_is(x->type.dim[import_axis(im, grid->axis, x->type.rank)], count)))
        import_fail(im, "%d scales and %d zero points do not fit %s", scales, points,
                    type_text(im->arena, &x->type));
    for (int i = 0; i < scales; i++) {
        float scale = grid->scale.items[i];
        if (!(scale >= 0 && scale <= 1e30f) || (scale < 1e-30f && !value_known_tensor(x)))
            import_fail(im, "it has the scale %g", scale);
    }
    return count;
}

static float nearest(float steps, Ties ties) {
    if (ties == TIES_UP)
        return floorf(steps + 0.5f);
    return ties == TIES_AWAY ? roundf(steps) : rintf(steps);
}

static float quantized_element(const Grid *grid, float x, int64_t index) {
    float steps = scale_at(grid, index) > 0 ? x / scale_at(grid, index) : 0;
    float stored = nearest(steps, grid->ties) + zero_point_at(grid, index);
    return fminf(fmaxf(stored, (float)grid->least), (float)grid->most);
}

static float dequantized_element(const Grid *grid, float stored, int64_t index) {
    return (stored - zero_point_at(grid, index)) * scale_at(grid, index);
}

/* In one pass, where folding a formula would copy each weight several times. */
static Value *converted_constant(Importer *im, const Tensor *t, const Grid *grid,
                                 float (*convert)(const Grid *, float, int64_t)) {
    Tensor result = tensor_create(im->arena, ELEM_F32, t->rank, t->shape);
    int first_inner = is_per_tensor(grid) ? 0 : import_axis(im, grid->axis, t->rank) + 1;
    int64_t run = tensor_product(t, first_inner, t->rank), count = tensor_elements(t);
    for (int64_t i = 0, index = 0; i < count; index++)
        for (int64_t end = i + run; i < end; i++)
            ((float *)result.data)[i] = convert(grid, (float)tensor_get(t, i), index);
    driver_keep(im->attempt->scope->driver, result.data);
    return lower_const(im, result);
}

/* The scales or the zero points, lined up with x. */
static Value *parameter(Importer *im, Value *x, const Grid *grid,
                        float (*at)(const Grid *, int64_t)) {
    int64_t count = checked_count(im, x, grid);
    Tensor t = tensor_create(im->arena, ELEM_F32, count > 1, &count);
    for (int64_t i = 0; i < count; i++)
        ((float *)t.data)[i] = at(grid, i);
    Value *v = lower_const(im, t);
    return count > 1 ? lower_align(im, v, import_axis(im, grid->axis, x->type.rank), x->type.rank)
                     : v;
}

/* Whether fake_quantize can express it. */
static bool fits_8_bits(const Grid *grid) {
    float zero = zero_point_at(grid, 0);
    return is_per_tensor(grid) && grid->most - grid->least <= 255 && zero >= (float)grid->least &&
           zero <= (float)grid->most;
}

/* A grid of fewer than 256 numbers takes the top of the u8 range. */
static UnaryAttrs rounding_of(const Grid *grid) {
    return (UnaryAttrs){scale_at(grid, 0), 255 - (float)grid->most + zero_point_at(grid, 0)};
}

static Value *rounded(Importer *im, Value *x, const Grid *grid) {
    UnaryAttrs attrs = rounding_of(grid);
    return LOWER(im, OP_FAKE_QUANTIZE, &attrs, x);
}

Value *lower_fake_quantize(Importer *im, Value *x, const Grid *grid) {
    checked_count(im, x, grid);
    if (value_known_tensor(x) || !fits_8_bits(grid))
        return lower_dequantize(im, lower_quantize(im, x, grid), grid);
    if (grid->most - grid->least < 255)
        x = lower_activation(im, OP_CLIP, x, dequantized_element(grid, (float)grid->least, 0),
                             INFINITY);
    return rounded(im, x, grid);
}

/* Makes round(fake_quantize(x) / scale + zero_point) where it can, which before_storing knows. */
Value *lower_quantize(Importer *im, Value *x, const Grid *grid) {
    Value *scale = parameter(im, x, grid, scale_at), *zero = parameter(im, x, grid, zero_point_at);
    if (value_known_tensor(x))
        return converted_constant(im, value_known_tensor(x), grid, quantized_element);
    if (fits_8_bits(grid)) {
        Value *steps = lower_binary(im, OP_DIV, lower_fake_quantize(im, x, grid), scale);
        return lower_unary(im, OP_ROUND, lower_binary(im, OP_ADD, steps, zero));
    }
    Value *steps = lower_unary(im, OP_ROUND, lower_binary(im, OP_DIV, x, scale));
    return lower_activation(im, OP_CLIP, lower_binary(im, OP_ADD, steps, zero), (float)grid->least,
                            (float)grid->most);
}

/* Operand 0 of the node of `v`, if that is `op` with this number. Accepts NULL. */
static Value *before_number(const Value *v, Opcode op, float number) {
    const Tensor *t = v && v->def->op == op ? value_constant(v->def->in[1]) : NULL;
    return t && !t->rank && tensor_get(t, 0) == number ? v->def->in[0] : NULL;
}

/* The real value that `v` is the stored form of, or NULL. */
static Value *before_storing(Importer *im, Value *v, const Grid *grid, Elem stored, int depth) {
    const Node *n = v->def;
    if (n->op == OP_ROUND) {
        Value *real = before_number(before_number(n->in[0], OP_ADD, zero_point_at(grid, 0)), OP_DIV,
                                    scale_at(grid, 0));
        UnaryAttrs attrs = rounding_of(grid);
        bool same = real && real->def->op == OP_FAKE_QUANTIZE &&
                    attrs_equal(real->def->desc->attrs, real->def->attrs, &attrs);
        return same ? real : NULL;
    }
    bool keeps_number = n->op == OP_CAST && (v->type.elem == ELEM_F32 || v->type.elem == stored);
    if (depth == MAX_MOVES || (!keeps_number && n->desc->quant != QUANT_KEEPS_SCALE))
        return NULL;
    Value **in = arena_copy(im->arena, n->in, (size_t)n->in_count * sizeof(Value *));
    in[0] = before_storing(im, n->in[0], grid, stored, depth + 1);
    if (!in[0] || keeps_number)
        return in[0];
    Node *twin = lower_node(im, n->op, n->attrs, n->in_count, in);
    twin->sources = (Strings){0};
    node_add_sources(twin, n);
    return twin->out[0];
}

Value *lower_dequantize(Importer *im, Value *stored, const Grid *grid) {
    checked_count(im, stored, grid);
    if (value_known_tensor(stored))
        return converted_constant(im, value_known_tensor(stored), grid, dequantized_element);
    Elem elem = stored->type.elem;
    Value *x = fits_8_bits(grid) ? before_storing(im, stored, grid, elem, 0) : NULL;
    if (x)
        return x;
    x = lower_cast(im, stored, ELEM_F32);
    x = lower_binary(im, OP_SUB, x, parameter(im, x, grid, zero_point_at));
    x = lower_binary(im, OP_MUL, x, parameter(im, x, grid, scale_at));
    /* It changes no number, but tells that they have 8 bits. */
    return fits_8_bits(grid) && elem_size(elem) == 1 ? rounded(im, x, grid) : x;
}
