#include "compiler/import/onnx/tensor.h"

#include "compiler/import/onnx/onnx.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { NOT_HELD = -1 };

static const struct {
    const char *name;
    int stored;
} types[] = {
    {"undefined", NOT_HELD},  {"float", STORED_F32},     {"uint8", STORED_U8},
    {"int8", STORED_I8},      {"uint16", STORED_U16},    {"int16", STORED_I16},
    {"int32", STORED_I32},    {"int64", STORED_I64},     {"string", NOT_HELD},
    {"bool", STORED_BOOL},    {"float16", STORED_F16},   {"double", STORED_F64},
    {"uint32", STORED_U32},   {"uint64", NOT_HELD},      {"complex64", NOT_HELD},
    {"complex128", NOT_HELD}, {"bfloat16", STORED_BF16},
};

bool onnx_stored_type(int64_t number, StoredType *type) {
    if (number < 0 || number >= COUNT(types) || types[number].stored == NOT_HELD)
        return false;
    *type = (StoredType)types[number].stored;
    return true;
}

bool onnx_computed_type(int64_t number, StoredType *type) {
    return onnx_stored_type(number, type) &&
           (stored_elem(*type) == ELEM_F32 || stored_size(*type) == elem_size(stored_elem(*type)));
}

const char *onnx_type_name(int64_t number) {
    return number >= 0 && number < COUNT(types) ? types[number].name : "a type of 8 bits or fewer";
}

static const char *type_problem(OnnxReader *r, int64_t number) {
    return arena_printf(r->arena, "holds %s, which qcc does not compute with",
                        onnx_type_name(number));
}

static const char *rank_problem(OnnxReader *r, size_t rank) {
    return arena_printf(r->arena, "has rank %zu, beyond the limit of %d", rank, MAX_RANK);
}

static const char *external_field(const Onnx__Tensor *proto, const char *key) {
    for (size_t i = 0; i < proto->n_external; i++)
        if (strcmp(stored_text(proto->external[i]->key), key) == 0)
            return stored_text(proto->external[i]->value);
    return NULL;
}

static bool external_number(const Onnx__Tensor *proto, const char *key, int64_t *value) {
    const char *text = external_field(proto, key);
    if (!text)
        return true;
    char *end;
    *value = strtoll(text, &end, 10);
    return *text && !*end && *value >= 0;
}

static bool read_range(OnnxReader *r, const char *path, int64_t offset, int64_t size, Bytes *out) {
    FILE *stream = file_open(path, r->diag);
    if (!stream)
        return false;
    bool read = size <= file_size(path) - offset && fseeko(stream, offset, SEEK_SET) == 0;
    if (read) {
        uint8_t *data = arena_alloc(r->arena, (size_t)size, 1);
        *out = (Bytes){data, fread(data, 1, (size_t)size, stream)};
        read = out->size == (size_t)size;
    }
    fclose(stream);
    return read || diag_file_error(r->diag, path,
                                   "is truncated: the model needs %" PRId64
                                   " bytes at offset %" PRId64 "; export or download it again",
                                   size, offset);
}

static bool read_external(OnnxReader *r, const Onnx__Tensor *proto, int64_t size, Bytes *out) {
    const char *location = external_field(proto, "location");
    int64_t offset = 0;
    if (!location || !external_number(proto, "offset", &offset) ||
        !external_number(proto, "length", &size))
        return diag_error(r->diag, "the tensor '%s' has a damaged reference to external data",
                          stored_text(proto->name));
    const char *path = stored_side_path(&r->side, location, size, r->diag);
    return path && read_range(r, path, offset, size, out);
}

/* The low bytes of each entry. */
static Bytes narrowed(Arena *arena, const void *entries, size_t count, size_t width, size_t size) {
    uint8_t *data = arena_alloc(arena, count, size);
    for (size_t i = 0; i < count; i++)
        memcpy(data + i * size, (const uint8_t *)entries + i * width, size);
    return (Bytes){data, count * size};
}

static Bytes inline_bytes(Arena *arena, const Onnx__Tensor *proto, StoredType type) {
    size_t size = stored_size(type);
    if (proto->has_raw && proto->raw.len)
        return (Bytes){proto->raw.data, proto->raw.len};
    if (type == STORED_F32)
        return (Bytes){(const uint8_t *)proto->floats, proto->n_floats * size};
    if (type == STORED_F64)
        return (Bytes){(const uint8_t *)proto->doubles, proto->n_doubles * size};
    if (type == STORED_I64)
        return (Bytes){(const uint8_t *)proto->int64s, proto->n_int64s * size};
    if (type == STORED_U32)
        return narrowed(arena, proto->uint64s, proto->n_uint64s, sizeof(uint64_t), size);
    return narrowed(arena, proto->int32s, proto->n_int32s, sizeof(int32_t), size);
}

bool onnx_read_tensor(OnnxReader *r, const Onnx__Tensor *proto, SourceTensor *out) {
    enum { EXTERNAL = 1 };
    *out = (SourceTensor){stored_text(proto->name), {.rank = RANK_UNKNOWN}};
    StoredType type = STORED_F32;
    if (!onnx_stored_type(proto->type, &type))
        out->problem = type_problem(r, proto->type);
    if (proto->n_dims > MAX_RANK)
        out->problem = rank_problem(r, proto->n_dims);
    if (out->problem)
        return true;
    Tensor *t = NEW(r->arena, Tensor);
    if (!stored_shape(t, proto->n_dims, proto->dims))
        return diag_error(r->diag, "the tensor '%s' has an impossible shape", out->name);
    int64_t size = tensor_elements(t) * (int64_t)stored_size(type);
    Bytes bytes = inline_bytes(r->arena, proto, type);
    if (proto->location == EXTERNAL && !read_external(r, proto, size, &bytes))
        return false;
    if (!stored_tensor(r->arena, type, bytes, t))
        return diag_error(r->diag,
                          "the tensor '%s' has %zu bytes of data, but its shape needs %" PRId64,
                          out->name, bytes.size, size);
    out->type = tensor_type(t);
    out->value = t;
    return true;
}

static Dim read_extent(Arena *arena, const Onnx__Extent *extent) {
    /* Exporters write these for any free extent, so two of them need not be equal. */
    static const char *const anonymous[] = {"", "?", "*", "-1", "None", "unk", "dynamic", NULL};
    if (extent->has_value && extent->value >= 0)
        return dim_of(extent->value);
    if (attr_choice(anonymous, stored_text(extent->name)) >= 0)
        return dim_of(EXTENT_FREE);
    return dim_symbol(arena, extent->name);
}

SourceTensor onnx_read_declaration(OnnxReader *r, const Onnx__Declaration *proto) {
    SourceTensor out = {stored_text(proto->name), {.rank = RANK_UNKNOWN}};
    const Onnx__TensorType *tensor = proto->type ? proto->type->tensor : NULL;
    StoredType type = STORED_F32;
    if (proto->type && !tensor)
        out.problem = "is a sequence, a map or an optional, not a tensor";
    if (!tensor)
        return out;
    if (!onnx_computed_type(tensor->type, &type))
        out.problem = type_problem(r, tensor->type);
    out.type.elem = stored_elem(type);
    out.stored = stored_stand_in(type);
    if (tensor->shape && tensor->shape->n_extents > MAX_RANK)
        out.problem = rank_problem(r, tensor->shape->n_extents);
    else if (tensor->shape)
        for (out.type.rank = 0; out.type.rank < (int)tensor->shape->n_extents; out.type.rank++)
            out.type.dim[out.type.rank] =
                read_extent(r->arena, tensor->shape->extents[out.type.rank]);
    return out;
}
