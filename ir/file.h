/* Whole files and paths. */
#ifndef QCC_IR_FILE_H
#define QCC_IR_FILE_H

#include "ir/arena.h"
#include "ir/diag.h"

#include <stdint.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

/* Reads a regular file. A NUL, not counted in the size, follows the data. */
bool file_read(Arena *arena, const char *path, Bytes *out, Diag *diag);
/* The same for a file that qcc has just made, which is no input for the read log. */
bool file_read_own(Arena *arena, const char *path, Bytes *out, Diag *diag);

/* A file that appears at `path` whole, on commit, or not at all. */
typedef struct {
    FILE *stream;
    const char *path, *temporary;
} NewFile;

bool new_file_open(Arena *arena, const char *path, NewFile *file, Diag *diag);
/* Closes the stream. Reports any earlier write error too, and then leaves `path` as it was. */
bool new_file_commit(NewFile *file, Diag *diag);
void new_file_discard(NewFile *file);

bool path_is_folder(const char *path);
bool path_is_file(const char *path);
/* Like mkdir -p. */
bool path_make_folders(Arena *arena, const char *path, Diag *diag);
/* Whether `what`, as in "the report", could be written once its folders are made. Makes nothing. */
bool path_can_write(Arena *arena, const char *path, const char *what, Diag *diag);
const char *path_join(Arena *arena, const char *folder, const char *name);
/* "." for a bare name. */
const char *path_folder(Arena *arena, const char *path);
const char *path_base(const char *path);
/* Ignores case; `extension` includes the dot. */
bool path_has_extension(const char *path, const char *extension);
/* A tensor's name as a file name: each character outside A-Za-z0-9_.- becomes '_'. */
const char *path_safe_name(Arena *arena, const char *name);

#endif
