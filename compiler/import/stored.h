/* What the readers of all formats share: protobuf files, stored numbers and side files. */
#ifndef QCC_COMPILER_IMPORT_STORED_H
#define QCC_COMPILER_IMPORT_STORED_H

#include "ir/file.h"
#include "ir/map.h"
#include "ir/type.h"

#include <protobuf-c/protobuf-c.h>

/* The message, made in `arena`, or NULL if it is malformed or beyond the limits. Its bytes fields
 * are aligned copies. The schema must not be recursive. */
void *stored_message(Arena *arena, const ProtobufCMessageDescriptor *schema, Bytes bytes);
/* The same for the bytes of a file, saying what is wrong. `what` is as in "ONNX model". */
void *stored_message_from(Arena *arena, const ProtobufCMessageDescriptor *schema, const char *path,
                          Bytes bytes, const char *what, Diag *diag);
/* Reads the file too. */
void *stored_message_file(Arena *arena, const ProtobufCMessageDescriptor *schema, const char *path,
                          const char *what, Diag *diag);

static inline const char *stored_text(const char *optional) {
    return optional ? optional : "";
}

/* The element types that files hold; each is read as the nearest Elem. */
typedef enum {
    STORED_F32,
    STORED_F16,
    STORED_BF16,
    STORED_F64,
    STORED_I8,
    STORED_U8,
    STORED_I16,
    STORED_U16,
    STORED_I32,
    STORED_U32,
    STORED_I64,
    STORED_BOOL,
} StoredType;

Elem stored_elem(StoredType type);
size_t stored_size(StoredType type);
/* As in "bf16". */
const char *stored_name(StoredType type);
/* That name if f32 stands in for the type, else NULL. */
const char *stored_stand_in(StoredType type);
/* False if the shape is not sane, or beyond the limit on ranks. */
bool stored_shape(Tensor *t, size_t rank, const int64_t *shape);
/* Sets the element type and data of `t`, whose shape is set and sane, from little-endian bytes.
 * Shares them where it can. False if their size does not fit the shape. */
bool stored_tensor(Arena *arena, StoredType type, Bytes bytes, Tensor *t);

/* The files that a model names. */
typedef struct {
    Arena *arena;
    const char *folder;
    Strings *paths; /* gains each file once */
    Map read;       /* how many bytes, by the file's identity */
} SideFiles;

/* The path of a file of which up to `bytes` are about to be read. NULL after an error if it is no
 * regular file inside the folder, or has been read too often. */
const char *stored_side_path(SideFiles *side, const char *name, int64_t bytes, Diag *diag);

#endif
