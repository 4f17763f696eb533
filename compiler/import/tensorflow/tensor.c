/* TensorFlow's element types, shapes and stored tensors. */
#include "compiler/import/tensorflow/graph.h"
#include "compiler/import/tensorflow/tensorflow.h"

#include <string.h>

bool tf_stored_type(int64_t number, StoredType *type) {
    static const struct {
        Tf__Type number;
        StoredType type;
    } types[] = {
        {TF__TYPE__DT_FLOAT, STORED_F32},  {TF__TYPE__DT_DOUBLE, STORED_F64},
        {TF__TYPE__DT_HALF, STORED_F16},   {TF__TYPE__DT_BFLOAT16, STORED_BF16},
        {TF__TYPE__DT_INT8, STORED_I8},    {TF__TYPE__DT_UINT8, STORED_U8},
        {TF__TYPE__DT_INT16, STORED_I16},  {TF__TYPE__DT_UINT16, STORED_U16},
        {TF__TYPE__DT_INT32, STORED_I32},  {TF__TYPE__DT_UINT32, STORED_U32},
        {TF__TYPE__DT_INT64, STORED_I64},  {TF__TYPE__DT_BOOL, STORED_BOOL},
        {TF__TYPE__DT_QINT8, STORED_I8},   {TF__TYPE__DT_QUINT8, STORED_U8},
        {TF__TYPE__DT_QINT32, STORED_I32},
    };
    for (int i = 0; i < COUNT(types); i++)
        if (types[i].number == number) {
            *type = types[i].type;
            return true;
        }
    return false;
}

const char *tf_type_name(int64_t number) {
    const ProtobufCEnumValue *known =
        protobuf_c_enum_descriptor_get_value(&tf__type__descriptor, (int)number);
    return known && number ? known->name : "an unknown type";
}

static const char *type_problem(Arena *arena, int64_t number) {
    return arena_printf(arena, "holds %s, which qcc does not support", tf_type_name(number));
}

SourceTensor tf_declare(Arena *arena, const char *name, int64_t type, const Tf__Shape *shape) {
    SourceTensor t = {name, {.rank = RANK_UNKNOWN}};
    StoredType stored;
    if (!tf_stored_type(type, &stored)) {
        t.problem = type_problem(arena, type);
        return t;
    }
    t.type.elem = stored_elem(stored);
    t.stored = stored_stand_in(stored);
    if (shape && shape->n_dim > MAX_RANK)
        t.problem = "has too many axes";
    else if (shape && !shape->unknown_rank)
        t.type.rank = (int)shape->n_dim;
    for (int i = 0; shape && i < t.type.rank; i++)
        t.type.dim[i] = dim_of(shape->dim[i]->size < 0 ? EXTENT_FREE : shape->dim[i]->size);
    return t;
}

/* The list that holds a type's values, each in the low bytes of its entry. */
typedef struct {
    const void *items;
    size_t count, stride;
} ValueList;

#define VALUE_LIST(t, field) ((ValueList){(t)->field, (t)->n_##field, sizeof *(t)->field})

static ValueList value_list(const Tf__Tensor *t, StoredType type) {
    switch (type) {
    case STORED_F32:
        return VALUE_LIST(t, float_val);
    case STORED_F64:
        return VALUE_LIST(t, double_val);
    case STORED_F16:
    case STORED_BF16:
        return VALUE_LIST(t, half_val);
    case STORED_I64:
        return VALUE_LIST(t, int64_val);
    case STORED_U32:
        return VALUE_LIST(t, uint32_val);
    case STORED_BOOL:
        return VALUE_LIST(t, bool_val);
    default:
        return VALUE_LIST(t, int_val);
    }
}

/* A short list repeats its last value, and an empty one means zeros. */
static Bytes list_bytes(Arena *arena, ValueList list, size_t count, size_t size) {
    uint8_t *data = arena_alloc(arena, count, size);
    for (size_t i = 0; list.count && i < count; i++)
        memcpy(data + i * size,
               (const char *)list.items + (i < list.count ? i : list.count - 1) * list.stride,
               size);
    return (Bytes){data, count * size};
}

const char *tf_read_tensor(Arena *arena, const Tf__Tensor *stored, int64_t *spare_bytes,
                           Tensor *out) {
    StoredType type;
    if (!tf_stored_type(stored->dtype, &type))
        return type_problem(arena, stored->dtype);
    const Tf__Shape *shape = stored->tensor_shape;
    if (shape && shape->n_dim > MAX_RANK)
        return "has too many axes";
    *out = (Tensor){.rank = shape ? (int)shape->n_dim : 0};
    for (int i = 0; shape && i < out->rank; i++)
        out->shape[i] = shape->dim[i]->size;
    if (!shape_is_sane(out->rank, out->shape))
        return "has an impossible shape";
    Bytes bytes = {stored->tensor_content.data, stored->tensor_content.len};
    if (!bytes.size) {
        ValueList list = value_list(stored, type);
        /* Where the type is converted, both forms take room. */
        size_t size = stored_size(type), held = elem_size(stored_elem(type));
        size_t each = size == held && type != STORED_BOOL ? size : size + held;
        int64_t added = (tensor_elements(out) - (int64_t)list.count) * (int64_t)each;
        if (added < 0)
            return "has more values than its shape holds";
        if (added > *spare_bytes)
            return "is too large for a tensor whose values are not in the file";
        *spare_bytes -= added;
        bytes = list_bytes(arena, list, (size_t)tensor_elements(out), size);
    }
    return stored_tensor(arena, type, bytes, out) ? NULL : "has data that does not fit its shape";
}
