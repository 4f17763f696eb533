#include "ir/type.h"

#include "qcc/arithmetic.h"

#include <assert.h>
#include <string.h>

const char *const elem_names[] = {"f32", "i32", "i64", "bool", "u8", "i8", NULL};

size_t elem_size(Elem elem) {
    static const size_t sizes[] = {4, 4, 8, 1, 1, 1};
    return sizes[elem];
}

bool quant_equal(const Quant *a, const Quant *b) {
    if (a == b || !a || !b)
        return a == b;
    for (int c = 0; a->count == b->count && c < a->count; c++)
        if (a->scale[c] != b->scale[c] || a->zero_point[c] != b->zero_point[c])
            return false;
    return a->count == b->count;
}

bool type_same_shape(const Type *a, const Type *b) {
    for (int i = 0; a->rank == b->rank && i < a->rank; i++)
        if (!dim_equal(a->dim[i], b->dim[i]))
            return false;
    return a->rank == b->rank;
}

bool type_equal(const Type *a, const Type *b) {
    return a->elem == b->elem && type_same_shape(a, b) && quant_equal(a->quant, b->quant);
}

bool type_is_static(const Type *t) {
    for (int i = 0; i < t->rank; i++)
        if (!dim_is_constant(t->dim[i]))
            return false;
    return t->rank != RANK_UNKNOWN;
}

Dim type_product(Arena *arena, const Type *t, int begin, int end) {
    Dim product = dim_of(1);
    for (int i = begin; i < end; i++)
        product = dim_mul(arena, product, t->dim[i]);
    return product;
}

Dim type_elements(Arena *arena, const Type *t) {
    return type_product(arena, t, 0, t->rank);
}

Type type_real(Type t) {
    t.elem = t.quant ? ELEM_F32 : t.elem;
    t.quant = NULL;
    return t;
}

const char *type_text(Arena *arena, const Type *t) {
    if (t->rank == RANK_UNKNOWN)
        return "?";
    const char *dims = "";
    for (int i = 0; i < t->rank; i++)
        dims = arena_printf(arena, "%s%s%s", dims, i ? ", " : "", dim_text(arena, t->dim[i]));
    return arena_printf(arena, "%s[%s]", elem_names[t->elem], dims);
}

Tensor tensor_create(Arena *arena, Elem elem, int rank, const int64_t *shape) {
    Tensor t = {.elem = elem, .rank = rank};
    for (int i = 0; i < rank; i++)
        t.shape[i] = shape[i];
    t.data = arena_alloc(arena, (size_t)tensor_elements(&t), elem_size(elem));
    return t;
}

Tensor tensor_copy(Arena *arena, const Tensor *t) {
    Tensor copy = *t;
    copy.data = arena_copy(arena, t->data, tensor_bytes(t));
    return copy;
}

Tensor tensor_of_type(const Type *type) {
    assert(type_is_static(type));
    Tensor t = {.elem = type->elem, .rank = type->rank, .quant = type->quant};
    for (int i = 0; i < t.rank; i++)
        t.shape[i] = type->dim[i].value;
    return t;
}

Type tensor_type(const Tensor *t) {
    Type type = {.elem = t->elem, .rank = t->rank, .quant = t->quant};
    for (int i = 0; i < t->rank; i++)
        type.dim[i] = dim_of(t->shape[i]);
    return type;
}

int64_t tensor_product(const Tensor *t, int begin, int end) {
    int64_t product = 1;
    for (int i = begin; i < end; i++)
        product *= t->shape[i];
    return product;
}

int64_t tensor_elements(const Tensor *t) {
    return tensor_product(t, 0, t->rank);
}

size_t tensor_bytes(const Tensor *t) {
    return (size_t)tensor_elements(t) * elem_size(t->elem);
}

bool shape_is_sane(int rank, const int64_t *shape) {
    /* Zeros are skipped so that no partial product overflows either. */
    int64_t product = 1;
    for (int i = 0; i < rank; i++)
        if (shape[i] < 0 || __builtin_mul_overflow(product, shape[i] ? shape[i] : 1, &product) ||
            product > TENSOR_MAX_ELEMENTS)
            return false;
    return true;
}

double tensor_get(const Tensor *t, int64_t i) {
    return t->elem == ELEM_F32 ? ((const float *)t->data)[i] : (double)tensor_get_int(t, i);
}

int64_t tensor_get_int(const Tensor *t, int64_t i) {
    assert(t->elem != ELEM_F32);
    switch (t->elem) {
    case ELEM_I64:
        return ((const int64_t *)t->data)[i];
    case ELEM_I32:
        return ((const int32_t *)t->data)[i];
    case ELEM_I8:
        return ((const int8_t *)t->data)[i];
    default:
        return ((const uint8_t *)t->data)[i];
    }
}

void tensor_set_int(Tensor *t, int64_t i, int64_t value) {
    switch (t->elem) {
    case ELEM_F32:
        ((float *)t->data)[i] = (float)value;
        break;
    case ELEM_I64:
        ((int64_t *)t->data)[i] = value;
        break;
    case ELEM_I32:
        ((int32_t *)t->data)[i] = (int32_t)value;
        break;
    default:
        ((uint8_t *)t->data)[i] = t->elem == ELEM_BOOL ? value != 0 : (uint8_t)value;
    }
}

Tensor tensor_dequantize(Arena *arena, const Tensor *t) {
    const Quant *q = t->quant;
    if (!q)
        return *t;
    Tensor real = tensor_create(arena, ELEM_F32, t->rank, t->shape);
    int64_t run = t->elem == ELEM_I8 ? tensor_product(t, 1, t->rank) : 1;
    for (int64_t i = 0, count = tensor_elements(t); i < count; i++) {
        int64_t c = i / run % q->count;
        ((float *)real.data)[i] =
            qcc_dequantize((int)tensor_get_int(t, i), q->scale[c], q->zero_point[c]);
    }
    return real;
}

Tensor tensor_quantize(Arena *arena, const Tensor *t, const Quant *quant) {
    Tensor stored = tensor_create(arena, ELEM_U8, t->rank, t->shape);
    stored.quant = quant;
    for (int64_t i = 0, count = tensor_elements(t); i < count; i++) {
        int64_t c = i % quant->count;
        ((uint8_t *)stored.data)[i] =
            qcc_quantize(((const float *)t->data)[i], 1.0f / quant->scale[c], quant->zero_point[c]);
    }
    return stored;
}
