/* Types of values, and tensors that hold data. */
#ifndef QCC_IR_TYPE_H
#define QCC_IR_TYPE_H

#include "ir/dim.h"

enum { MAX_RANK = 8, RANK_UNKNOWN = -1 };

/* In the order of the runtime's QccType. A bool is one byte, 0 or 1. */
typedef enum { ELEM_F32, ELEM_I32, ELEM_I64, ELEM_BOOL, ELEM_U8, ELEM_I8 } Elem;

/* "f32", "i32" and so on, then NULL. */
extern const char *const elem_names[];
size_t elem_size(Elem elem);

/* real = (stored - zero_point[c]) * scale[c]. With a count of 1 they serve the whole tensor.
 * Otherwise c runs along the last axis of an activation (u8) or the first of a weight (i8), whose
 * zero points are 0. Immutable once a value uses it. */
typedef struct {
    int count;
    const float *scale;
    const uint8_t *zero_point;
} Quant;

/* Compares contents, and accepts NULL. */
bool quant_equal(const Quant *a, const Quant *b);

typedef struct {
    Elem elem;
    int rank; /* RANK_UNKNOWN only after an opaque node */
    Dim dim[MAX_RANK];
    const Quant *quant; /* NULL unless quantized */
} Type;

bool type_equal(const Type *a, const Type *b);
bool type_same_shape(const Type *a, const Type *b);
bool type_is_static(const Type *t);
/* The product of the dimensions from `begin` up to `end`. */
Dim type_product(Arena *arena, const Type *t, int begin, int end);
Dim type_elements(Arena *arena, const Type *t);
/* What a quantized type stands for: f32 of the same shape. Other types are returned as they are. */
Type type_real(Type t);
/* As in "f32[batch, 3, 224, 224]", without the scales. */
const char *type_text(Arena *arena, const Type *t);

/* Dense and row-major. */
typedef struct {
    Elem elem;
    int rank;
    int64_t shape[MAX_RANK];
    const Quant *quant;
    void *data;
} Tensor;

/* Zero-filled. */
Tensor tensor_create(Arena *arena, Elem elem, int rank, const int64_t *shape);
Tensor tensor_copy(Arena *arena, const Tensor *t);
/* Without data; the type must be static. */
Tensor tensor_of_type(const Type *type);
Type tensor_type(const Tensor *t);
int64_t tensor_product(const Tensor *t, int begin, int end);
int64_t tensor_elements(const Tensor *t);
size_t tensor_bytes(const Tensor *t);
/* False if a dimension is negative or the size is beyond TENSOR_MAX_ELEMENTS. */
bool shape_is_sane(int rank, const int64_t *shape);
#define TENSOR_MAX_ELEMENTS ((int64_t)1 << 34)

/* The stored element i, whatever its type. */
double tensor_get(const Tensor *t, int64_t i);
/* The same for integer and bool tensors, exactly. */
int64_t tensor_get_int(const Tensor *t, int64_t i);
/* Converts as a C cast does, but to bool as value != 0. */
void tensor_set_int(Tensor *t, int64_t i, int64_t value);

/* f32 from quantized; any other tensor is returned as it is. */
Tensor tensor_dequantize(Arena *arena, const Tensor *t);
/* u8 from f32. */
Tensor tensor_quantize(Arena *arena, const Tensor *t, const Quant *quant);

#endif
