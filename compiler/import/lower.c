/* Single nodes and constants. */
#include "compiler/import/lower.h"

#include "compiler/import/driver.h"
#include "ir/eval.h"

#include <inttypes.h>
#include <math.h>

Node *lower_node(Importer *im, Opcode op, const void *attrs, int in_count, Value *const *in) {
    return import_built(im, build(im->g, op, attrs, in_count, in))->def;
}

Value *lower_unary(Importer *im, Opcode op, Value *x) {
    if (op == OP_RELU && x->type.elem != ELEM_F32)
        return lower_with_number(im, OP_MAX, x, 0);
    return LOWER(im, op, NULL, x);
}

Value *lower_activation(Importer *im, Opcode op, Value *x, float alpha, float beta) {
    return LOWER(im, op, (&(UnaryAttrs){alpha, beta}), x);
}

Value *lower_binary(Importer *im, Opcode op, Value *a, Value *b) {
    return LOWER(im, op, NULL, a, b);
}

Value *lower_with_number(Importer *im, Opcode op, Value *x, double number) {
    if (((op == OP_ADD || op == OP_SUB) && number == 0) ||
        ((op == OP_MUL || op == OP_DIV) && number == 1))
        return x;
    return lower_binary(im, op, x, lower_scalar(im, x->type.elem, number));
}

Value *lower_exceeds(Importer *im, Value *x, double number) {
    return lower_binary(im, OP_LESS, lower_scalar(im, x->type.elem, number), x);
}

Value *lower_chain(Importer *im, Opcode op, Values operands) {
    if (!operands.count)
        import_fail(im, "it has no operands");
    Value *y = operands.items[0];
    for (int i = 1; i < operands.count; i++)
        y = lower_binary(im, op, y, operands.items[i]);
    return y;
}

Value *lower_select(Importer *im, Value *condition, Value *if_true, Value *if_false) {
    return LOWER(im, OP_SELECT, NULL, condition, if_true, if_false);
}

static bool known_bound(Value *bound, const Value *x, float *value) {
    const Tensor *t = bound ? value_known_tensor(bound) : NULL;
    if (t && tensor_elements(t) == 1 && t->rank <= x->type.rank)
        *value = (float)tensor_get(t, 0);
    else if (bound)
        return false;
    return true;
}

Value *lower_clip(Importer *im, Value *x, Value *low, Value *high) {
    float least = -INFINITY, most = INFINITY;
    if (x->type.elem == ELEM_F32 && known_bound(low, x, &least) && known_bound(high, x, &most) &&
        least <= most)
        return lower_activation(im, OP_CLIP, x, least, most);
    x = low ? lower_binary(im, OP_MAX, x, low) : x;
    return high ? lower_binary(im, OP_MIN, x, high) : x;
}

Value *lower_cast(Importer *im, Value *x, Elem to) {
    if (x->type.elem == ELEM_F32 && (to == ELEM_I32 || to == ELEM_I64))
        return lower_to_whole(im, OP_CAST, x, to);
    return import_built(im, build_cast(im->g, x, to));
}

Value *lower_cast_like_stored(Importer *im, Value *x, StoredType to) {
    x = lower_cast(im, x, stored_elem(to));
    if (x->type.elem == ELEM_F32 || stored_size(to) == elem_size(x->type.elem))
        return x;
    double span = ldexp(1, 8 * (int)stored_size(to));
    x = lower_with_number(im, OP_MOD, x, span);
    if (to != STORED_I16)
        return x;
    Value *is_positive = lower_with_number(im, OP_LESS, x, span / 2);
    return lower_select(im, is_positive, x, lower_with_number(im, OP_SUB, x, span));
}

Value *lower_const(Importer *im, Tensor t) {
    return import_built(im, build_const(im->g, t));
}

Value *lower_scalar(Importer *im, Elem elem, double value) {
    return import_built(im, build_scalar(im->g, elem, value));
}

Value *lower_dim(Importer *im, Elem elem, Dim value) {
    return import_built(im, build_dims(im->g, elem, (Ints){0}, (Dims){1, &value}));
}

Value *lower_vector(Importer *im, Elem elem, Dims values) {
    return import_built(im, build_dims(im->g, elem, INTS(values.count), values));
}

Value *lower_filled(Importer *im, Elem elem, double value, Dims shape) {
    return lower_expand(im, lower_scalar(im, elem, value), shape);
}

Value *lower_iota(Importer *im, Dims shape) {
    return lower_node(im, OP_IOTA, &(ShapeAttrs){shape}, 0, NULL)->out[0];
}

static Dim range_length(Importer *im, Value *start, Value *limit, Value *step) {
    if (import_known_float(im, step, "the step") == 0)
        import_fail(im, "the step is 0");
    if (start->type.elem != ELEM_F32 ||
        (value_known_dims(start) && value_known_dims(limit) && value_known_dims(step))) {
        Dim back = dim_sub(im->arena, import_known_dim(im, start, "the start"),
                           import_known_dim(im, limit, "the limit"));
        Dim steps = dim_div(im->arena, back, import_known_dim(im, step, "the step"));
        return dim_max(im->arena, dim_sub(im->arena, dim_of(0), steps), dim_of(0));
    }
    double span = (double)import_known_float(im, limit, "the limit") -
                  import_known_float(im, start, "the start");
    double length = ceil(span / import_known_float(im, step, "the step"));
    if (!(length <= (double)TENSOR_MAX_ELEMENTS))
        import_fail(im, "the range has %g elements", length);
    return dim_of(length > 0 ? (int64_t)length : 0);
}

static bool is_number(Value *v, int64_t number) {
    const Dim *known = value_known_dims(v);
    return known && dim_is(known[0], number);
}

Value *lower_range(Importer *im, Value *start, Value *limit, Value *step) {
    Value *y = lower_iota(im, DIMS(range_length(im, start, limit, step)));
    y = lower_cast(im, y, start->type.elem);
    y = is_number(step, 1) ? y : lower_binary(im, OP_MUL, y, lower_reshape(im, step, (Dims){0}));
    return is_number(start, 0) ? y
                               : lower_binary(im, OP_ADD, y, lower_reshape(im, start, (Dims){0}));
}

/* Whether the transpose only moves axes of extent 1, as for the weight of a 1x1 convolution. */
static bool keeps_order(const Tensor *t, Ints perm) {
    int64_t last = -1;
    for (int i = 0; i < perm.count; i++) {
        if (t->shape[perm.items[i]] == 1)
            continue;
        if (perm.items[i] < last)
            return false;
        last = perm.items[i];
    }
    return true;
}

static Value *evaluated(Importer *im, Value *v) {
    const Tensor *t = value_known_tensor(v);
    if (!t)
        return v;
    driver_keep(im->attempt->scope->driver, t->data);
    return lower_const(im, *t);
}

/* A weight that several layers share is transposed once. */
static Value *transposed_weight(Importer *im, Value *v) {
    Value *original = v->def->in[0];
    Ints perm = ((const TransposeAttrs *)v->def->attrs)->perm;
    if (keeps_order(value_constant(original), perm))
        return lower_reshape(im, original, type_shape(&v->type));
    Driver *driver = im->attempt->scope->driver;
    const char *key = arena_printf(driver->scratch, "%d", original->id);
    for (int i = 0; i < perm.count; i++)
        key = arena_printf(driver->scratch, "%s %" PRId64, key, perm.items[i]);
    Value *weight = map_get(&driver->weights, key);
    weight = weight ? weight : evaluated(im, v);
    map_put(driver->scratch, &driver->weights, key, weight);
    return weight;
}

Value *lower_folded(Importer *im, Value *v) {
    if (value_constant(v))
        return v;
    if (v->def->op == OP_TRANSPOSE && value_constant(v->def->in[0]))
        return transposed_weight(im, v);
    return evaluated(im, v);
}

void lower_push(Importer *im, Type *t, Dim extent) {
    if (t->rank == MAX_RANK)
        import_refuse(im, "it needs a tensor of rank beyond the limit of %d", MAX_RANK);
    t->dim[t->rank++] = extent;
}
