#include "compiler/import/stored.h"

#include "compiler/data/array.h"
#include "compiler/import/wire_scan.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void *allocate(void *arena, size_t size) {
    return arena_alloc(arena, size, 1);
}

static void leave_to_arena(void *arena, void *memory) {
    (void)arena;
    (void)memory;
}

static void *unpack(Arena *arena, const ProtobufCMessageDescriptor *schema, Bytes bytes) {
    ProtobufCAllocator allocator = {allocate, leave_to_arena, arena};
    return protobuf_c_message_unpack(schema, &allocator, bytes.size, bytes.data);
}

void *stored_message(Arena *arena, const ProtobufCMessageDescriptor *schema, Bytes bytes) {
    return wire_scan(arena, schema, bytes) ? NULL : unpack(arena, schema, bytes);
}

void *stored_message_from(Arena *arena, const ProtobufCMessageDescriptor *schema, const char *path,
                          Bytes bytes, const char *what, Diag *diag) {
    const char *fault = wire_scan(arena, schema, bytes);
    void *message = fault ? NULL : unpack(arena, schema, bytes);
    if (!message) {
        diag_file_error(diag, path, "the %s %s", what, fault ? fault : WIRE_DAMAGED);
        diag_note(diag, "export or download it again");
    }
    return message;
}

void *stored_message_file(Arena *arena, const ProtobufCMessageDescriptor *schema, const char *path,
                          const char *what, Diag *diag) {
    Arena *file = arena_create();
    Bytes bytes;
    void *message = file_read(file, path, &bytes, diag)
                        ? stored_message_from(arena, schema, path, bytes, what, diag)
                        : NULL;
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

const char *stored_stand_in(StoredType type) {
    return stored_elem(type) == ELEM_F32 && type != STORED_F32 ? stored_name(type) : NULL;
}

bool stored_shape(Tensor *t, size_t rank, const int64_t *shape) {
    if (rank > MAX_RANK)
        return false;
    t->rank = (int)rank;
    for (int i = 0; i < t->rank; i++)
        t->shape[i] = shape[i];
    return shape_is_sane(t->rank, t->shape);
}

static float float_of(StoredType type, uint64_t bits) {
    if (type == STORED_F16)
        return (float)half_value((uint16_t)bits);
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

static const char *path_inside(Arena *arena, const char *folder, const char *name, Diag *diag) {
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

/* Tied weights may share a range, but many tensors on one would multiply a small file. */
const char *stored_side_path(SideFiles *side, const char *name, int64_t bytes, Diag *diag) {
    enum { MAX_READS = 16 };
    const char *path = path_inside(side->arena, side->folder, name, diag);
    struct stat status = {0};
    if (!path || !file_check_fetched(path, diag))
        return NULL;
    stat(path, &status);
    const char *identity =
        arena_printf(side->arena, "%ju %ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    int64_t *read = map_get(&side->read, identity);
    if (!read) {
        read = NEW(side->arena, int64_t);
        map_put(side->arena, &side->read, identity, read);
        LIST_PUSH(side->arena, side->paths, path);
    }
    *read += bytes < status.st_size ? bytes : status.st_size;
    if (*read / MAX_READS <= status.st_size)
        return path;
    diag_error(diag, "its tensors read the weights file '%s' more than %d times over", name,
               MAX_READS);
    return NULL;
}
