#include "compiler/import/stored.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void *allocate(void *arena, size_t size) {
    return arena_alloc(arena, size, 1);
}

static void leave_to_arena(void *arena, void *memory) {
    (void)arena;
    (void)memory;
}

void *stored_message(Arena *arena, const ProtobufCMessageDescriptor *schema, Bytes bytes) {
    ProtobufCAllocator allocator = {allocate, leave_to_arena, arena};
    return protobuf_c_message_unpack(schema, &allocator, bytes.size, bytes.data);
}

static bool read_varint(Bytes bytes, uint64_t *at, uint64_t *value) {
    *value = 0;
    for (int shift = 0; shift < 64 && *at < bytes.size; shift += 7) {
        uint8_t byte = bytes.data[(*at)++];
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* Whether the outermost fields run past the end. */
static bool is_cut_short(Bytes bytes) {
    enum { VARINT = 0, SIZED = 2 };
    uint64_t at = 0, tag, value;
    while (at < bytes.size) {
        if (!read_varint(bytes, &at, &tag) || !read_varint(bytes, &at, &value))
            return at == bytes.size;
        if ((tag & 7) != VARINT && (tag & 7) != SIZED)
            return false;
        if ((tag & 7) == SIZED && value > bytes.size - at)
            return true;
        at += (tag & 7) == SIZED ? value : 0;
    }
    return false;
}

void *stored_message_file(Arena *arena, const ProtobufCMessageDescriptor *schema, const char *path,
                          const char *what, Diag *diag) {
    Arena *file = arena_create();
    Bytes bytes;
    bool read = file_read(file, path, &bytes, diag);
    void *message = read ? stored_message(arena, schema, bytes) : NULL;
    if (read && !message) {
        if (is_cut_short(bytes))
            diag_file_error(diag, path, "the %s is truncated: it breaks off after %zu bytes", what,
                            bytes.size);
        else
            diag_file_error(diag, path, "the %s is damaged: it does not parse", what);
        diag_note(diag, "export or download it again");
    }
    arena_free(file);
    return message;
}

static const struct {
    const char *name;
    size_t size;
    Elem elem;
} stored_types[] = {
    [STORED_F32] = {"f32", 4, ELEM_F32},   [STORED_F16] = {"f16", 2, ELEM_F32},
    [STORED_BF16] = {"bf16", 2, ELEM_F32}, [STORED_F64] = {"f64", 8, ELEM_F32},
    [STORED_I8] = {"i8", 1, ELEM_I8},      [STORED_U8] = {"u8", 1, ELEM_U8},
    [STORED_I16] = {"i16", 2, ELEM_I32},   [STORED_U16] = {"u16", 2, ELEM_I32},
    [STORED_I32] = {"i32", 4, ELEM_I32},   [STORED_U32] = {"u32", 4, ELEM_I64},
    [STORED_I64] = {"i64", 8, ELEM_I64},   [STORED_BOOL] = {"bool", 1, ELEM_BOOL},
};

Elem stored_elem(StoredType type) {
    return stored_types[type].elem;
}

size_t stored_size(StoredType type) {
    return stored_types[type].size;
}

const char *stored_name(StoredType type) {
    return stored_types[type].name;
}

static float from_half(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                 : exponent     ? ldexpf((float)(1024 + fraction), exponent - 25)
                                : ldexpf((float)fraction, -24);
    return bits >> 15 ? -size : size;
}

static float float_of(StoredType type, uint64_t bits) {
    if (type == STORED_F16)
        return from_half(bits);
    union {
        uint64_t wide_bits;
        double wide;
        uint32_t bits;
        float value;
    } number = {.wide_bits = type == STORED_BF16 ? bits << 16 : bits};
    return type == STORED_F64 ? (float)number.wide : number.value;
}

bool stored_tensor(Arena *arena, StoredType type, Bytes bytes, Tensor *t) {
    size_t size = stored_size(type), count = (size_t)tensor_elements(t);
    t->elem = stored_elem(type);
    if (bytes.size != count * size)
        return false;
    if (count && size == elem_size(t->elem) && type != STORED_BOOL) {
        bool aligned = (uintptr_t)bytes.data % size == 0;
        t->data = aligned ? (void *)bytes.data : arena_copy(arena, bytes.data, bytes.size);
        return true;
    }
    *t = tensor_create(arena, t->elem, t->rank, t->shape);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, bytes.data + i * size, size);
        if (t->elem == ELEM_F32)
            ((float *)t->data)[i] = float_of(type, bits);
        else
            tensor_set_int(t, (int64_t)i, type == STORED_I16 ? (int16_t)bits : (int64_t)bits);
    }
    return true;
}

static bool climbs(Arena *arena, const char *name) {
    return *name == '/' || strstr(arena_printf(arena, "/%s/", name), "/../");
}

static bool is_inside(const char *path, const char *folder) {
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

const char *stored_side_path(Arena *arena, const char *folder, const char *name, Diag *diag) {
    const char *path = path_join(arena, folder, name);
    char real_folder[PATH_MAX], real[PATH_MAX];
    if (climbs(arena, name))
        diag_error(diag, "its weights file '%s' is outside the model's folder", name);
    else if (!realpath(folder, real_folder) || !realpath(path, real))
        diag_error(diag, "cannot open its weights file '%s': %s", path, strerror(errno));
    else if (!is_inside(real, real_folder))
        diag_error(diag, "its weights file '%s' is a link to outside the model's folder", name);
    else if (!path_is_file(real))
        diag_error(diag, "its weights file '%s' is not a regular file", name);
    else
        return path;
    diag_note(diag, "keep the model and a real copy of that file together in one folder");
    return NULL;
}
